"""The population of receivers and of air that the shipped models learn from.

Scenes here run at one sample a second, so a frequency in Hz is a share of the sample rate.
What the air may do and what a receiver may do are kept apart: a lasting feature that
could be either would be a false alarm that no threshold removes.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .scene import NONE_DB, Emitter, Receiver, Scene, Spur
from .spectra import Framing
from .waveforms import CARRIER, MODULATIONS, VARIANTS

# Peaks, over the floor in their own bin. A line between these two may be called either way.
STRONGEST_SPUR_DB, WEAKEST_CARRIER_DB = 1.0, 4.5
STRONGEST_HUMP_DB = -0.5
WEAKEST_STEADY_DB, WEAKEST_BURST_DB = -13.0, -14.0
# Faint signals come at one rate in every scene. Otherwise a network learns to suspect
# the free bands of a busy span, and its false alarms grow with the traffic.
FAINT_SIGNALS, FAINT_STEADY_SHARE = 4.5, 0.58
PACKETS_PER_FRAME = 0.6
_MODULATION_ODDS = {"ofdm": 4, "qpsk": 2, "fm": 3, "gmsk": 2, "2fsk": 1.5, CARRIER: 2}
_MODULATION_SHARES = np.cumsum([_MODULATION_ODDS.get(name, 0.7) for name in MODULATIONS])

Timing = dict[str, Any]  # Keys of an Emitter


class Dice:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_between(self, low: float, high: float) -> float:
        return math.exp(self.between(math.log(low), math.log(high)))

    def count(self, low: int, high: int) -> int:
        return int(self.between(low, high + 1))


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
        rx.converter_noise_db = dice.between(-70, -30)
    if dice.chance(0.4):
        rx.edge_lift_db = dice.between(-2, 2.5)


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
    for _ in range(dice.count(1, 3) * dice.chance(0.3 * dirt)):
        width = dice.log_between(0.004, 0.1)
        spurs.append(Spur(dice.between(-0.5, 0.5), STRONGEST_HUMP_DB - dice.between(4, 10), width))
    return spurs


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
    if dice.chance(0.08):
        rx.gain_step_db, rx.gain_step_s = dice.between(-25, 25), dice.between(0, frames) * framing.samples
    return rx


def _timing(dice: Dice, frame_s: float, frames: int, steady_share: float) -> Timing:
    if dice.chance(steady_share):
        return {}
    if dice.chance(0.4):  # One long transmission, which may begin before the scene or outlast it
        start_s, stop_s = sorted(dice.between(-0.15, 1.2) * frames * frame_s for _ in range(2))
        return {"start_s": max(start_s, 0), "stop_s": max(stop_s, frame_s)}
    on = dice.log_between(0.5, 5)
    off = on * dice.log_between(1, 6)
    lengths = {"on_s": on, "off_s": off, "start_s": dice.between(-on, off + 2)}
    # Slots that are long beside a frame switch as good as between frames.
    slotted = dice.chance(0.6)
    times_s = {key: (math.ceil(each) if slotted else each) * frame_s for key, each in lengths.items()}
    return times_s | {"periodic": slotted}


def _packet_timing(dice: Dice, frame_s: float, frame: int) -> Timing:
    """One short transmission, at a frequency that has shown no other, which reaches into that frame."""
    length = dice.count(1, 3)
    start = frame - dice.count(0, length - 1) * dice.chance(0.5) + dice.between(-0.5, 0.5) * dice.chance(0.3)
    return {"start_s": start * frame_s, "stop_s": (start + length) * frame_s}


def _weakest_db(emitter: Emitter, framing: Framing, frames: int) -> float:
    """The SNR below which it could not be seen, or could be the receiver's own."""
    width = emitter.bandwidth_hz
    bins = max(width * framing.fft_size, 2)
    from_start = not emitter.on_s and emitter.start_s < 0.5 * framing.samples
    length = min(emitter.stop_s / framing.samples, frames) - emitter.start_s / framing.samples
    looks = framing.averages * (min(length, 4) if length > 3.5 and not emitter.on_s else 1)
    limits_db = [10 * math.log10(2.2 / math.sqrt(looks * bins / 2)), WEAKEST_BURST_DB]
    if from_start:
        limits_db.append(WEAKEST_STEADY_DB)
        limits_db.append(min(3, -10.5 + 20 * math.log10(max(width, 0.01) / 0.08)))  # Wide and weak is ripple
        limits_db.append(WEAKEST_CARRIER_DB - 13 * math.log10(bins / 2))  # Narrow and weak is a spur
        if abs(emitter.offset_hz) < 0.01 + 3 / framing.fft_size and width < 0.06:  # Or flicker noise
            limits_db.append(12 if width < 0.018 else 4)
    else:
        limits_db.append(WEAKEST_CARRIER_DB - 3 - 13 * math.log10(bins / 2))
    if width > 0.3:
        limits_db.append(-7 if width < 0.7 else 3)
    return max(limits_db)


def _impair(dice: Dice, emitter: Emitter, frame_s: float) -> None:
    width = emitter.bandwidth_hz
    emitter.ramp_s = dice.log_between(0.3, 10) / max(width, 0.01) * dice.chance(0.6)
    if emitter.snr_db > 20:
        emitter.leakage_db = dice.between(-50, -26) if width and dice.chance(0.4) else NONE_DB
        emitter.phase_noise_db = dice.between(-50, -24) if dice.chance(0.35) else NONE_DB
    if emitter.snr_db > 3 and dice.chance(0.3):
        emitter.doppler_hz = dice.log_between(0.005, 0.3) / frame_s
    if width > 0.45 or (width > 0.015 and dice.chance(0.3)):
        emitter.delay_spread_s = dice.log_between(0.5 if width > 0.45 else 0.1, 4) / width
    if emitter.modulation == "ofdm" and width > 0.1 and dice.chance(0.4):
        emitter.pilot_spacing_hz = width / dice.log_between(8, 200)


def _emitter(
    dice: Dice,
    framing: Framing,
    frames: int,
    slot: tuple[float, float],
    timing: Timing,
    faint: bool = False,
) -> Emitter:
    offset, width = slot
    modulation = MODULATIONS[np.searchsorted(_MODULATION_SHARES, dice.between(0, _MODULATION_SHARES[-1]))]
    if width > 0.2:
        modulation = "ofdm" if width > 0.5 or dice.chance(0.5) else modulation
    is_line = modulation in ("am", "ook", CARRIER)
    if is_line and width > 0.1:
        modulation, is_line = "qpsk", False
    # A narrow signal on DC cannot be told from the receiver's own spike.
    clearance = max(5 / framing.fft_size, 0.005)
    if abs(offset) < clearance and (is_line or width < max(8 / framing.fft_size, 0.003)):
        offset = math.copysign(clearance, offset)
    variant = dice.count(0, VARIANTS - 1)
    emitter = Emitter(modulation, offset, width * (modulation != CARRIER), variant=variant, **timing)
    weakest_db = _weakest_db(emitter, framing, frames)
    if faint:
        emitter.snr_db = weakest_db + dice.between(0, 9)
    else:
        emitter.snr_db = dice.between(weakest_db + 7, 30) if dice.chance(0.75) else dice.between(30, 58)
    if modulation == CARRIER:
        emitter.snr_db += 10 * math.log10(1024 / framing.fft_size) + 1.5
    _impair(dice, emitter, framing.samples)
    return emitter


def _faint_emitters(dice: Dice, framing: Framing, frames: int, watched: Sequence[int]) -> list[Emitter]:
    scale = framing.fft_size / 1024
    count = dice.rng.poisson(FAINT_SIGNALS * scale**0.5)
    timings = [_timing(dice, framing.samples, frames, FAINT_STEADY_SHARE) for _ in range(count)]
    for frame in watched:
        count = dice.rng.poisson(PACKETS_PER_FRAME * scale**0.5)
        timings += [_packet_timing(dice, framing.samples, frame) for _ in range(count)]
    emitters = []
    for timing in timings:
        bins = (
            dice.log_between(16, 100) if dice.chance(0.6) else dice.log_between(3, 200 * max(scale, 1) ** 0.5)
        )
        slot = dice.between(-0.5, 0.5), min(bins / framing.fft_size, 0.2)
        emitters.append(_emitter(dice, framing, frames, slot, timing, faint=True))
    return emitters


def _slots(dice: Dice, fft_size: int) -> list[tuple[float, float]]:
    """Centres and widths of signals, on a raster or anywhere."""
    narrowest = 3 / fft_size
    if dice.chance(0.5):
        count = round(dice.log_between(5, max(6, min(fft_size / 12, 200))))
        load = min(dice.log_between(0.05, 0.8), 20 / count)
        shift = dice.between(0, 1) * dice.chance(0.5) if dice.chance(0.8) else 0.5
        return [
            ((channel + 0.5 + shift) / count - 0.5, max(narrowest, dice.between(0.25, 0.98) / count))
            for channel in range(count - bool(shift))
            if dice.chance(load)
        ]
    count = round(dice.log_between(1, min(12, fft_size / 16)))
    return [
        (
            dice.between(-0.5, 0.5) * dice.chance(0.93),
            dice.log_between(narrowest, max(0.3 / count**0.5, narrowest)),
        )
        for _ in range(count)
    ]


def _wide_carrier(dice: Dice, framing: Framing, frames: int) -> list[Emitter]:
    """Cellular or television, whose load may come and go in parts of its width."""
    width = dice.between(0.15, 0.6) if dice.chance(0.6) else dice.between(0.6, 0.97)
    offset = dice.between(-0.55, 0.55) * (1 if width < 0.7 else 0.5) * dice.chance(0.65)
    timing = _timing(dice, framing.samples, frames, 0.6)
    carrier = _emitter(dice, framing, frames, (offset, width), timing, faint=dice.chance(0.3))
    if width > 0.8 and carrier.start_s > framing.samples and dice.chance(0.4):
        carrier.delay_spread_s = 0
    loads = []
    for _ in range(
        dice.count(1, 4) * (carrier.modulation == "ofdm" and not carrier.on_s and dice.chance(0.5))
    ):
        share = dice.between(0.1, 1)
        load = replace(carrier, bandwidth_hz=share * width, snr_db=carrier.snr_db + dice.between(-6, 6))
        load.offset_hz += dice.between(-0.5, 0.5) * (1 - share) * width
        load.on_s, load.off_s = (framing.samples * dice.log_between(0.3, 4) for _ in range(2))
        loads.append(load)
    return [carrier, *loads]


def _broadcast_band(dice: Dice, framing: Framing, frames: int) -> list[Emitter]:
    """A crowded raster of steady stations, most of them far away, with little floor left between."""
    count = round(dice.log_between(20, min(120, framing.fft_size / 10)))
    modulation = "fm" if dice.chance(0.6) else "gmsk"
    stations = []
    for channel in dice.rng.permutation(count)[: min(50, round(dice.between(0.3, 0.65) * count))].tolist():
        width = dice.between(0.5, 1.3) / count
        station = Emitter(
            modulation, (channel + 0.5) / count - 0.5, width, variant=dice.count(0, VARIANTS - 1)
        )
        station.snr_db = _weakest_db(station, framing, frames) + dice.log_between(2, 40) - 2
        stations.append(station)
    return stations


def random_scene(
    rng: np.random.Generator, framing: Framing, frames: int, watched: Sequence[int] | None = None
) -> Scene:
    """If only some frames will be looked at, naming them saves simulating packets in the rest."""
    dice = Dice(rng)
    receiver = random_receiver(rng, framing, frames) if dice.chance(0.94) else Receiver()
    emitters = _faint_emitters(dice, framing, frames, range(frames) if watched is None else watched)
    if dice.chance(0.07) and framing.fft_size >= 512:
        emitters = emitters[::2] + _broadcast_band(dice, framing, frames)
    elif dice.chance(0.62):
        slots = _slots(dice, framing.fft_size)
        if dice.chance(0.3):
            for _ in range(1 + dice.chance(0.25)):
                emitters += _wide_carrier(dice, framing, frames)
            slots = slots[:: dice.count(1, 6)]
        steady_share = dice.between(0, 1.2)
        for slot in slots:
            timing = _timing(dice, framing.samples, frames, steady_share)
            emitters.append(_emitter(dice, framing, frames, slot, timing))
    return Scene(1, 0, frames * framing.samples, int(rng.integers(1 << 62)), receiver, emitters)


def fill_span(rng: np.random.Generator, scene: Scene, framing: Framing, frames: int) -> None:
    """Add a signal wider than the span. Only a gain that is known to be steady tells it from a step."""
    dice = Dice(rng)
    scene.receiver.gain_step_db = 0
    scene.receiver.wander_db = min(scene.receiver.wander_db, 0.15)
    start = dice.count(1, max(1, frames // 2))
    stop = dice.count(start + 1, frames) if dice.chance(0.25) else math.inf
    snr_db = dice.between(0, 10) if dice.chance(0.5) else dice.between(10, 40)
    emitter = Emitter(
        "ofdm", 0, dice.between(0.9, 1.6), snr_db, 0, start * framing.samples, stop * framing.samples
    )
    emitter.delay_spread_s = dice.log_between(0.05, 3) * dice.chance(0.55)
    scene.emitters = [*scene.emitters[: dice.count(0, 8)], emitter]


def idle_scene(rng: np.random.Generator, framing: Framing, frames: int, humps: bool = False) -> Scene:
    """A receiver alone. Its humps of pick-up, which look just like faint signals, may be left out."""
    receiver = random_receiver(rng, framing, frames)
    receiver.spurs = [spur for spur in receiver.spurs if humps or not spur.width_hz]
    return Scene(1, 0, frames * framing.samples, int(rng.integers(1 << 62)), receiver)
