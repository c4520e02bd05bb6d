"""The population of receivers that the shipped models learn from, at one sample a second."""

import math

import numpy as np

from .dice import Dice
from .framing import Framing
from .scene import NONE_DB, Receiver, Scene, Spur

# Peaks, over the floor in their own bin. Anything stronger is a signal, unless a baseline has it.
STRONGEST_SPUR_DB, STRONGEST_HUMP_DB = 1.5, 0.0


def _filter(dice: Dice, rx: Receiver) -> None:
    kind = dice.rng.random()
    if kind < 0.35:  # A decimator's, which turns down only at the edges
        rx.passband, rx.filter_order = dice.between(0.82, 1.1), dice.log_between(3, 25)
        rx.converter_noise_db = dice.between(-40, -8)
    elif kind < 0.65:  # Analogue, falling to the converter's own noise
        rx.passband, rx.filter_order = dice.between(0.55, 0.9), dice.log_between(2.5, 9)
        rx.converter_noise_db = dice.between(-25, -5)
    elif kind < 0.77:  # Gentle, so that the floor is a dome
        rx.passband, rx.filter_order = dice.between(0.4, 0.9), dice.between(1, 2.8)
        rx.converter_noise_db = dice.between(-15, -6)
    elif kind < 0.87:  # In software, with a deep stop band
        rx.passband, rx.filter_order = dice.between(0.6, 0.92), dice.log_between(10, 80)
        # A brick wall with a shallow stop band is what a multiplex looks like.
        rx.converter_noise_db = dice.between(-70, -30 if rx.filter_order < 30 else -50)
    if dice.chance(0.4):
        rx.edge_lift_db = dice.between(-2, 2.5) if dice.chance(0.8) else dice.between(2.5, 6.5)
    if dice.chance(0.1):
        rx.dc_blocker_hz = dice.log_between(0.0005, 0.008)


def _spurs(dice: Dice, fft_size: int, dirt: float) -> list[Spur]:
    to_reference_db = 10 * math.log10(1024 / fft_size)

    def line(offset: float, top_db: float) -> Spur:
        return Spur(offset, top_db - dice.between(0, 6) + to_reference_db)

    def comb(least_teeth: float, most_teeth: float) -> np.ndarray:
        spacing = 1 / dice.log_between(least_teeth, most_teeth)
        return np.arange(dice.between(0, spacing) - 0.5, 0.5, spacing)

    spurs = []
    if dice.chance(0.35 + 0.6 * dirt):
        count = dice.count(1, min(fft_size // 64, 20))
        spurs += [line(dice.between(-0.5, 0.5), STRONGEST_SPUR_DB) for _ in range(count)]
    if dice.chance(0.3 * dirt) and fft_size >= 256:  # A clock's harmonics
        top_db = STRONGEST_SPUR_DB - dice.between(0, 4)
        spurs += [line(offset, top_db) for offset in comb(6, min(40, fft_size / 16))]
    if dice.chance(0.35 * dirt):  # A switching supply's, smeared by its jitter
        top_db, width = STRONGEST_HUMP_DB - dice.between(0.5, 4), dice.log_between(0.005, 0.022)
        spurs += [Spur(offset, top_db - dice.between(0, 5), width) for offset in comb(5, 16)]
    for _ in range(dice.count(1, 4) * dice.chance(0.08 + 0.5 * dirt)):
        width = dice.log_between(0.004, 0.15)
        spurs.append(Spur(dice.between(-0.5, 0.5), STRONGEST_HUMP_DB - dice.between(4, 10), width))
    return spurs


def add_clicks(dice: Dice, rx: Receiver) -> None:
    """From a rare spark to a switching supply's thousands, which hold up to half of the noise."""
    rx.click_samples = dice.count(1, 12)
    rx.click_rate_hz = dice.log_between(1e-5, 4e-3)
    power_share = dice.log_between(0.01, 0.6)
    rx.click_db = min(10 * math.log10(power_share / (rx.click_rate_hz * rx.click_samples)), 34)


def _add_gain_changes(dice: Dice, rx: Receiver, frame_s: float, frames: int) -> None:
    if dice.chance(0.06):
        rx.gain_step_db, rx.gain_step_s = dice.between(-25, 25), dice.between(0, frames) * frame_s
    elif dice.chance(0.04):
        rx.dip_db, rx.dip_start_s = dice.between(3, 22), dice.between(1, frames) * frame_s
        rx.dip_stop_s = rx.dip_start_s + dice.log_between(0.3, 20) * frame_s


def random_receiver(rng: np.random.Generator, framing: Framing, frames: int) -> Receiver:
    dice = Dice(rng)
    dirt = rng.random() ** 3  # A poorly shielded receiver has every kind of pick-up at once
    rx = Receiver(spurs=_spurs(dice, framing.fft_size, dirt))
    _filter(dice, rx)
    if dice.chance(0.6):
        rx.tilt_db = dice.between(-1, 1) * dice.log_between(0.5, 4)
    if dice.chance(0.75):
        rx.ripple_cycles = dice.log_between(2, 35)
        rx.ripple_db = dice.between(0.1, 1) * (0.12 + 0.88 * dirt) * min(0.9, 1.55 / rx.ripple_cycles**0.5)
    if dice.chance(0.8):
        rx.dc_db = dice.between(-5, 40) if dice.chance(0.85) else dice.between(40, 72)
    if dice.chance(0.55):
        rx.flicker_width_hz = dice.log_between(0.0005, 0.012)
        rx.flicker_offset_hz = dice.between(-0.004, 0.004) * dice.chance(0.4)
        rx.flicker_db = 6 - 10 * math.log10(rx.flicker_width_hz / 0.012) - dice.between(0, 13)
    rx.image_db = dice.between(-55, -26) if dice.chance(0.7) else NONE_DB
    rx.wander_time_s = framing.samples * dice.log_between(0.5, 20)
    rx.wander_db = dice.log_between(0.05, 1.5) * dice.chance(0.6)
    rx.front_end_wander_db = dice.log_between(0.03, 0.45) * dice.chance(0.4)
    rx.spur_wander_db = dice.between(0, 0.7) * dice.chance(0.5)
    if dice.chance(0.06):
        rx.flutter_db, rx.flutter_period_s = (
            dice.between(0.5, 4.5),
            framing.samples * dice.log_between(0.2, 1.5),
        )
    if dice.chance(0.2):
        add_clicks(dice, rx)
    _add_gain_changes(dice, rx, framing.samples, frames)
    return rx


def hold_gain(rx: Receiver) -> None:
    """For counting false alarms: a step in every few short scenes is far more than any radio makes."""
    rx.gain_step_db = rx.dip_db = rx.agc_db = 0


def idle_scene(rng: np.random.Generator, framing: Framing, frames: int) -> Scene:
    receiver = random_receiver(rng, framing, frames)
    hold_gain(receiver)
    return Scene(1, 0, frames * framing.samples, int(rng.integers(1 << 62)), receiver)
