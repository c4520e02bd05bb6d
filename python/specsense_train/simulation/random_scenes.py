"""The population of air that the shipped models learn from.

Scenes here run at one sample a second, so a frequency in Hz is a share of the sample rate.
What the air may do and what a receiver may do are kept apart: a lasting feature that
could be either would be a false alarm that no threshold removes.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .dice import Dice
from .framing import Framing
from .random_receivers import random_receiver
from .scene import NONE_DB, Emitter, Receiver, Scene
from .waveforms import CARRIER, MODULATIONS, VARIANTS

WEAKEST_CARRIER_DB = 5.5  # Its peak, over the floor in its own bin
WEAKEST_STEADY_DB, WEAKEST_BURST_DB = -9.0, -14.0
# Faint signals come at one rate in every scene. Otherwise a network learns to suspect
# the free bands of a busy span, and its false alarms grow with the traffic.
FAINT_SIGNALS, FAINT_STEADY_SHARE = 4.0, 0.45
BURSTS_PER_FRAME, PACKETS_PER_FRAME = 0.95, 0.45
_MODULATION_ODDS = {"ofdm": 4, "qpsk": 2, "fm": 3, "gmsk": 2, "2fsk": 1.5, CARRIER: 2}
_MODULATION_SHARES = np.cumsum([_MODULATION_ODDS.get(name, 0.7) for name in MODULATIONS])

Timing = dict[str, Any]  # Keys of an Emitter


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


def _burst_timing(dice: Dice, frame_s: float, frame: int) -> Timing:
    """One short transmission, at a frequency that has shown no other, which reaches into that frame."""
    length = dice.count(1, 3)
    start = frame - dice.count(0, length - 1) * dice.chance(0.5) + dice.between(-0.5, 0.5) * dice.chance(0.3)
    return {"start_s": start * frame_s, "stop_s": (start + length) * frame_s}


def _packet_timing(dice: Dice, framing: Framing, frame: int) -> Timing:
    """One transmission far shorter than a frame, which may lie across the frame's start."""
    length = dice.log_between(max(framing.fft_size / 12, framing.samples / 200), framing.samples / 2)
    middle = (
        dice.between(-0.25, 0.25) * framing.fft_size if dice.chance(0.3) else dice.between(0, framing.samples)
    )
    start = max(frame * framing.samples + middle - length / 2, 0)
    return {"start_s": start, "stop_s": start + length}


def _slot_timing(dice: Dice, framing: Framing, frames: int) -> Timing:
    """Time slots or packets, several to a frame or nearly."""
    on = dice.log_between(max(framing.fft_size / 6, framing.samples / 60), framing.samples / 2)
    off = on * dice.log_between(0.3, 30)
    start = dice.between(-on, off) + dice.between(0, frames) * framing.samples * dice.chance(0.3)
    return {"start_s": start, "on_s": on, "off_s": off, "periodic": dice.chance(0.5)}


def _weakest_db(emitter: Emitter, framing: Framing, frames: int) -> float:
    """The SNR below which it could not be seen, or could be the receiver's own."""
    width = emitter.bandwidth_hz
    bins = max(width * framing.fft_size, 2)
    from_start = not emitter.on_s and emitter.start_s < 0.5 * framing.samples < emitter.stop_s
    length = min(emitter.stop_s / framing.samples, frames) - emitter.start_s / framing.samples
    looks = framing.averages * (min(length, 4) if length > 3.5 and not emitter.on_s else 1)
    limits_db = [10 * math.log10(2.2 / math.sqrt(looks * bins / 2)), WEAKEST_BURST_DB]
    burst = emitter.on_s or emitter.stop_s - emitter.start_s
    if burst < framing.samples / 2:  # One slice must show it
        slice_samples = framing.samples / len(framing.row_weights)
        looks = framing.row_averages[-1] * max(1, burst / slice_samples) * max(bins, 8) / 2
        diluted_db = 10 * math.log10(max(1, slice_samples / burst) * max(1, 8 / bins))
        # A rise of the whole span by a few dB is the floor's flutter.
        limits_db.append(diluted_db + (2.5 if width > 0.4 else 10 * math.log10(3.5 / math.sqrt(looks))))
    if from_start:
        limits_db.append(WEAKEST_STEADY_DB)
        limits_db.append(min(3, -8 + 20 * math.log10(max(width, 0.01) / 0.08)))  # Wide and weak is ripple
        limits_db.append(WEAKEST_CARRIER_DB - 10 * math.log10(bins / 2))  # Narrow and weak is a spur
        if abs(emitter.offset_hz) < 0.01 + 3 / framing.fft_size and width < 0.06:  # Or flicker noise
            limits_db.append(14 if width < 0.018 else 4)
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
        emitter.phase_noise_db = dice.between(-50, -20) if dice.chance(0.35) else NONE_DB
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
    if not offset:  # No transmitter is on the very frequency that the receiver is tuned to
        offset = dice.log_between(0.15, 4) / framing.samples * (1 if dice.chance(0.5) else -1)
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
        bursts, packets = dice.rng.poisson(scale**0.5 * np.array([BURSTS_PER_FRAME, PACKETS_PER_FRAME]))
        timings += [_burst_timing(dice, framing.samples, frame) for _ in range(bursts)]
        timings += [_packet_timing(dice, framing, frame) for _ in range(packets)]
    emitters = []
    for timing in timings:
        bins = (
            dice.log_between(16, 100) if dice.chance(0.6) else dice.log_between(3, 200 * max(scale, 1) ** 0.5)
        )
        slot = dice.between(-0.5, 0.5), min(bins / framing.fft_size, 0.2)
        is_packet = timing.get("stop_s", math.inf) - timing.get("start_s", 0) < framing.samples / 2
        emitters.append(
            _emitter(dice, framing, frames, slot, timing, faint=not is_packet or dice.chance(0.75))
        )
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
            dice.between(-0.5, 0.5) * dice.chance(0.9),
            dice.log_between(narrowest, max(0.3 / count**0.5, narrowest)),
        )
        for _ in range(count)
    ]


def _wide_carrier(dice: Dice, framing: Framing, frames: int) -> list[Emitter]:
    """Cellular or television, whose load may come and go in parts of its width."""
    width = dice.between(0.15, 0.6) if dice.chance(0.6) else dice.between(0.6, 0.97)
    offset = dice.between(-0.55, 0.55) * (1 if width < 0.7 else 0.5) * dice.chance(0.65)
    timing = (
        _slot_timing(dice, framing, frames)
        if dice.chance(0.25)
        else _timing(dice, framing.samples, frames, 0.6)
    )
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


def _crowded_raster(dice: Dice, framing: Framing, frames: int) -> list[Emitter]:
    """Channels side by side, with only narrow guard gaps, over all of the span or a part of it."""
    pitch = dice.log_between(max(12 / framing.fft_size, 0.009), 0.07)
    count = int(0.92 / pitch) if dice.chance(0.5) else dice.count(3, min(9, int(0.9 / pitch)))
    first = dice.between(-0.47, 0.47 - count * pitch) + pitch / 2
    width, load = pitch * dice.between(0.5, 0.85), dice.between(0.65, 1)
    weakest_db, strongest_db = (5, dice.between(15, 40)) if count > 9 else (3, dice.between(35, 58))
    modulation = str(dice.rng.choice(["ofdm", "qpsk", "fm", "gmsk"], p=[0.5, 0.25, 0.15, 0.1]))
    variant, steady_share = 3 * dice.chance(0.5), dice.between(0.5, 2)
    return [
        Emitter(
            modulation,
            first + channel * pitch,
            width,
            # Weak channels between strong ones are the hard case.
            strongest_db - dice.between(0, 8)
            if count <= 9 and channel % 2 == 0
            else dice.between(weakest_db, min(strongest_db, 35)),
            variant,
            **_timing(dice, framing.samples, frames, steady_share),
        )
        for channel in range(count)
        if dice.chance(load)
    ]


def _tuned_station(dice: Dice, framing: Framing, frames: int) -> list[Emitter]:
    """A narrow station on the centre, as when the radio is tuned to its channel."""
    slot = 0, dice.log_between(2 / framing.fft_size, max(0.03, 4 / framing.fft_size))
    return [_emitter(dice, framing, frames, slot, _timing(dice, framing.samples, frames, 0.4))]


def _keyed_carrier(dice: Dice, framing: Framing, frames: int) -> list[Emitter]:
    """On-off keying with hard edges, which splatters over the whole span."""
    chip = max(framing.fft_size * dice.log_between(0.3, 3), framing.samples / 60)
    timing = _timing(dice, framing.samples, frames, 0.2)
    spell = {key: timing[key] for key in ("start_s", "stop_s") if key in timing}
    peak_db = dice.between(25, 68) + 10 * math.log10(1024 / framing.fft_size)
    return [Emitter(CARRIER, dice.between(-0.45, 0.45), 0, peak_db, on_s=chip, off_s=chip, **spell)]  # type: ignore[arg-type]


def _span_wide_packets(dice: Dice, framing: Framing, frames: int, watched: Sequence[int]) -> list[Emitter]:
    """Replies to a radar, or wireless data, as wide as the span or wider."""
    slot = dice.between(-0.1, 0.1), dice.between(0.6, 1.4)
    timings = [_packet_timing(dice, framing, frame) for frame in watched if dice.chance(0.6)]
    return [_emitter(dice, framing, frames, slot, timing, faint=dice.chance(0.6)) for timing in timings]


def _strong_channel(dice: Dice, framing: Framing, frames: int) -> Emitter:
    """A clean transmitter nearby, whose spectrum ends where its channel does."""
    modulation, variant = ("ofdm", 3 * dice.chance(0.5)) if dice.chance(0.6) else ("qpsk", dice.count(0, 2))
    width = dice.log_between(max(0.008, 4 / framing.fft_size), 0.1)
    timing = _timing(dice, framing.samples, frames, 0.7)
    return Emitter(modulation, dice.between(-0.48, 0.48), width, dice.between(30, 56), variant, **timing)


def _neighbours(dice: Dice, framing: Framing, frames: int, emitters: list[Emitter]) -> list[Emitter]:
    """Weak signals right beside strong ones, which must not be taken for their skirts."""
    found = []
    for strong in [each for each in emitters if each.snr_db > 25 and 0 < each.bandwidth_hz < 0.2][:4]:
        if dice.chance(0.5):
            continue
        width = max(strong.bandwidth_hz * dice.log_between(0.5, 1.5), 3 / framing.fft_size)
        gap = max(width * dice.log_between(0.1, 0.8), 4 / framing.fft_size)
        offset = strong.offset_hz + ((strong.bandwidth_hz + width) / 2 + gap) * (
            1 if dice.chance(0.5) else -1
        )
        if abs(offset) < 0.5:
            weak = _emitter(
                dice,
                framing,
                frames,
                (offset, width),
                _timing(dice, framing.samples, frames, 0.6),
                faint=True,
            )
            weak.snr_db += dice.between(0, 20)
            found.append(weak)
    return found


def _traffic(dice: Dice, framing: Framing, frames: int) -> list[Emitter]:
    slots, emitters = _slots(dice, framing.fft_size), []
    if dice.chance(0.33):
        for _ in range(1 + dice.chance(0.25)):
            emitters += _wide_carrier(dice, framing, frames)
        slots = slots[:: dice.count(1, 6)]
    steady_share = dice.between(0, 1.2)
    for slot in slots:
        slotted = dice.chance(0.12)
        timing = (
            _slot_timing(dice, framing, frames)
            if slotted
            else _timing(dice, framing.samples, frames, steady_share)
        )
        emitters.append(_emitter(dice, framing, frames, slot, timing))
    return emitters


def random_scene(
    rng: np.random.Generator, framing: Framing, frames: int, watched: Sequence[int] | None = None
) -> Scene:
    """If only some frames will be looked at, naming them saves simulating packets in the rest."""
    dice, watched = Dice(rng), range(frames) if watched is None else watched
    receiver = random_receiver(rng, framing, frames) if dice.chance(0.94) else Receiver()
    emitters = _faint_emitters(dice, framing, frames, watched)
    kind = rng.random()
    if kind < 0.05 and framing.fft_size >= 512:
        emitters = emitters[::2] + _broadcast_band(dice, framing, frames)
    elif kind < 0.15 and framing.fft_size >= 256:
        emitters = emitters[::2] + _crowded_raster(dice, framing, frames)
    elif kind < 0.2:
        emitters += _span_wide_packets(dice, framing, frames, watched)
    elif kind < 0.24:
        emitters += _keyed_carrier(dice, framing, frames)
    elif kind < 0.68:
        emitters += _traffic(dice, framing, frames)
    if dice.chance(0.12):
        emitters.append(_strong_channel(dice, framing, frames))
    if kind > 0.2:
        emitters += _neighbours(dice, framing, frames, emitters)
    if dice.chance(0.12):
        emitters += _tuned_station(dice, framing, frames)
    if dice.chance(0.1) and any(each.snr_db > 35 for each in emitters):
        receiver.agc_db, receiver.agc_release_s = (
            dice.between(3, 22),
            framing.samples * dice.log_between(0.3, 5),
        )
    return Scene(1, 0, frames * framing.samples, int(rng.integers(1 << 62)), receiver, emitters)


def fill_span(rng: np.random.Generator, scene: Scene, framing: Framing, frames: int) -> None:
    """Add a signal wider than the span. Only a gain that is known to be steady tells it from a step."""
    dice = Dice(rng)
    scene.receiver.wander_db = min(scene.receiver.wander_db, 0.15)
    start = dice.count(1, max(1, frames // 2))
    stop = dice.count(start + 1, frames) if dice.chance(0.25) else math.inf
    snr_db = dice.between(0.5, 10) if dice.chance(0.5) else dice.between(10, 40)
    emitter = Emitter(
        "ofdm", 0, dice.between(0.9, 1.6), snr_db, 0, start * framing.samples, stop * framing.samples
    )
    emitter.delay_spread_s = dice.log_between(0.05, 3) * dice.chance(0.55)
    scene.emitters = [*scene.emitters[: dice.count(0, 8)], emitter]
