"""The draws that a scene's seed fixes, which its samples and its spectra share.

Frequencies here are in cycles a sample, and power densities are over the mid-band floor.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .scene import NONE_DB, Emitter, Scene
from .waveforms import CARRIER, FADING_DOPPLER, NOISE_LIKE, rayleigh_fading

# A tone of unit power peaks at this density in a 1,024-point Hann FFT.
LINE_DENSITY = 1024 / 1.5
MAX_BURSTS = 100_000
MOST_KNOTS = 100_000  # After these, a level's wander repeats
MAX_CLICKS, CLICK_SCATTER_DB = 1_000_000, 3
RIPPLES, ECHOES = 12, 6
RICIAN_SHARE = 0.35  # Of the amplitude that is scattered, and so fades


def linear(db: float) -> float:
    return 0.0 if db <= NONE_DB else 10 ** (db / 10)


def wander(rng: np.random.Generator, end_s: float, step_s: float) -> Callable[[np.ndarray], np.ndarray]:
    """A slow random walk about 0, of about unit deviation and never beyond 2.5, as a function of time."""
    if not step_s > 0:
        raise ValueError("a level that wanders needs a wander_time_s above 0")
    knots = np.clip(rng.standard_normal(int(min(end_s / step_s + 2, MOST_KNOTS))), -2.5, 2.5)

    def at(times_s: np.ndarray) -> np.ndarray:
        share, before = np.modf(times_s / step_s % len(knots))
        left, right = (knots.take(before.astype(int) + each, mode="wrap") for each in (0, 1))
        return left + share * (right - left)

    return at


def click_powers(typical_db: float, rng: np.random.Generator, count: int) -> np.ndarray:
    return 10 ** ((typical_db + CLICK_SCATTER_DB * rng.standard_normal(count)) / 10)


class Levels(NamedTuple):
    whole: np.ndarray
    front_end: np.ndarray  # All but the converter's noise
    spurs: np.ndarray
    noise: np.ndarray  # The front end's own


class ReceiverModel:
    def __init__(self, scene: Scene) -> None:
        self.settings = scene.receiver
        self._rate_hz = scene.rate_hz
        self._rng = rng = np.random.default_rng([scene.seed, 0])
        self._cycles = self.settings.ripple_cycles * rng.uniform(0.1, 1, (RIPPLES, 1))
        # Ripple from the baseband filters is even about DC; that from the antenna's cable is not.
        self._phases = rng.uniform(0, 2 * np.pi, (RIPPLES, 1)) * (rng.random() < 0.75)
        self._weights = rng.standard_normal(RIPPLES) ** 3
        self._weights *= self.settings.ripple_db * np.sqrt(2 / np.sum(self._weights**2))
        self._flicker_power = rng.uniform(1, 2.2)
        self.converter_noise = linear(self.settings.converter_noise_db)
        self.lines = [
            (spur.offset_hz / scene.rate_hz, linear(spur.level_db) / LINE_DENSITY)
            for spur in self.settings.spurs
            if not spur.width_hz
        ]

    def response(self, f: np.ndarray) -> np.ndarray:
        """Power gain of the front end."""
        rx = self.settings
        shape_db = rx.tilt_db * f + rx.edge_lift_db * (2 * f) ** 4
        if rx.ripple_db:
            angles = (2 * np.pi * self._cycles * f + self._phases).astype(np.float32)
            shape_db = shape_db + self._weights @ np.cos(angles)
        gain = np.exp(shape_db * (np.log(10) / 10))
        if rx.passband:
            gain /= 1 + np.exp(
                np.minimum(2 * rx.filter_order * np.log(np.abs(2 * f) / rx.passband + 1e-9), 40)
            )
        if rx.dc_blocker_hz:
            gain *= 1 / (1 + (rx.dc_blocker_hz / self._rate_hz / (np.abs(f) + 1e-9)) ** 2)
        return gain

    def floor(self, f: np.ndarray) -> np.ndarray:
        return self.response(f) + self.converter_noise

    def humps(self, f: np.ndarray) -> np.ndarray:
        """Flicker noise around DC and smeared spurs, over the floor."""
        rx = self.settings
        from_flicker = np.abs(f * self._rate_hz - rx.flicker_offset_hz) / rx.flicker_width_hz
        total = linear(rx.flicker_db) / (1 + from_flicker**self._flicker_power)
        for spur in rx.spurs:
            if spur.width_hz:
                distance = (f * self._rate_hz - spur.offset_hz) / (spur.width_hz / 2)
                total = total + linear(spur.level_db) / (1 + distance * distance)
        return total

    def levels(self, end_s: float, links: "list[Link]") -> Callable[[np.ndarray], Levels]:
        """Power gains as a function of time, up to `end_s`."""
        rx = self.settings
        depths_db = rx.wander_db, rx.front_end_wander_db, rx.spur_wander_db
        walks = [wander(self._rng, end_s, rx.wander_time_s) if each else np.zeros_like for each in depths_db]
        flutter_phase = self._rng.random() if rx.flutter_db and rx.flutter_period_s else None
        strongest = max(links, key=lambda link: linear(link.snr_db) * link.width) if links else None

        def at(times_s: np.ndarray) -> Levels:
            whole_db, front_db, spur_db = (
                db * walk(times_s) for db, walk in zip(depths_db, walks, strict=True)
            )
            whole_db += rx.gain_step_db * (times_s >= rx.gain_step_s)
            front_db -= rx.dip_db * ((times_s >= rx.dip_start_s) & (times_s < rx.dip_stop_s))
            if rx.agc_db and strongest:
                front_db -= rx.agc_db * _ducking(times_s, strongest.bursts, rx.agc_release_s)
            noise_db = np.zeros(len(times_s))
            if flutter_phase is not None:
                noise_db = rx.flutter_db * (
                    np.round((times_s / rx.flutter_period_s + flutter_phase) % 1) - 0.5
                )
            return Levels(*(10 ** (each / 10) for each in (whole_db, front_db, spur_db, noise_db)))

        return at

    def clicks(self, duration_s: float) -> tuple[np.ndarray, np.ndarray]:
        """When each click comes, and its power while it lasts."""
        rx = self.settings
        if rx.click_rate_hz * duration_s > MAX_CLICKS:
            raise ValueError(f"the scene has over {MAX_CLICKS} clicks: lower click_rate_hz")
        count = self._rng.poisson(rx.click_rate_hz * duration_s)
        return self._rng.uniform(0, duration_s, count), click_powers(rx.click_db, self._rng, count)


def _ducking(times_s: np.ndarray, bursts: np.ndarray, release_s: float) -> np.ndarray:
    """1 during a burst, and decaying after it."""
    if not len(bursts):
        return np.zeros(len(times_s))
    latest = np.searchsorted(bursts[:, 0], times_s, "right") - 1
    since_s = np.maximum(times_s - bursts[latest, 1], 0)
    return np.where(latest >= 0, np.exp(-since_s / max(release_s, 1e-30)), 0)


@dataclass(frozen=True)
class Transmission:
    """A span of time and frequency that is truly busy."""

    start_s: float
    stop_s: float
    low_hz: float  # As offsets from the centre
    high_hz: float
    modulation: str
    snr_db: float


class Link:
    """One emitter, and the channel from it to the receiver."""

    def __init__(self, scene: Scene, index: int) -> None:
        self.emitter = emitter = scene.emitters[index]
        self.rng = np.random.default_rng([scene.seed, 1, index])
        self._rate_hz = scene.rate_hz
        self.center = emitter.offset_hz / scene.rate_hz
        # A carrier has no bandwidth of its own; its SNR is that of its peak in a 1,024-point FFT.
        self.width = (
            1 / LINE_DENSITY if emitter.modulation == CARRIER else emitter.bandwidth_hz / scene.rate_hz
        )
        self.snr_db = (
            emitter.snr_db
            - 10 * emitter.path_loss_exponent * np.log10(emitter.distance)
            + emitter.shadowing_db * self.rng.standard_normal()
        )
        timing = np.random.default_rng([scene.seed, 2, abs(emitter.group)]) if emitter.group else self.rng
        self.bursts = _bursts(emitter, scene.duration_s, timing)
        record = rayleigh_fading()
        self._echoes = record[self.rng.integers(len(record), size=ECHOES)]
        self._delays_s = emitter.delay_spread_s * self.rng.exponential(size=(ECHOES, 1))
        self._fading_start = self.rng.uniform(0, len(record))

    @property
    def is_filtered(self) -> bool:
        """Whether the modulator leaves next to no sidelobes."""
        modulation, variant = self.emitter.modulation, self.emitter.variant
        return modulation in NOISE_LIKE and (modulation != "ofdm" or variant % 3 == 0)

    def channel(self, f: np.ndarray) -> np.ndarray:
        """Power gain over frequency: multipath, and the comb of a signal's pilots."""
        gain = np.ones(len(f))
        offset_hz = (f - self.center) * self._rate_hz
        if self.emitter.delay_spread_s:
            phases = (2 * np.pi * self._delays_s * offset_hz).astype(np.float32)
            gain = np.abs(self._echoes @ (np.cos(phases) + 1j * np.sin(phases))) ** 2 / ECHOES + 0.03
        if self.emitter.pilot_spacing_hz:
            gain *= 1 + 1.5 * np.cos(np.pi * offset_hz / self.emitter.pilot_spacing_hz) ** 4
        return gain

    def skirts(self, f: np.ndarray) -> np.ndarray:
        """Density of spectral regrowth and phase noise, for a signal of unit power."""
        if max(self.emitter.leakage_db, self.emitter.phase_noise_db) <= NONE_DB:
            return np.zeros(len(f))
        distance = np.abs(f - self.center) / self.width
        regrowth = 2 * np.maximum(1.5 - distance, 0) ** 2 * 1.5 / self.width
        reach = max(self.width, 0.004)
        phase_noise = 1 / (np.pi * reach * (1 + ((f - self.center) / reach) ** 2))
        return linear(self.emitter.leakage_db) * regrowth + linear(self.emitter.phase_noise_db) * phase_noise

    def fading(self, times_s: np.ndarray) -> np.ndarray:
        """Amplitude gain over time."""
        if not self.emitter.doppler_hz:
            return np.ones(len(times_s))
        record = rayleigh_fading()
        position = self._fading_start + times_s * self.emitter.doppler_hz / FADING_DOPPLER
        scattered = record[position.astype(int) % len(record)]
        return np.abs(np.sqrt(1 - RICIAN_SHARE**2) + RICIAN_SHARE * scattered)

    def on_share(self, edges_s: np.ndarray) -> np.ndarray:
        """The share of each interval between those times for which the emitter is on."""
        if not len(self.bursts):
            return np.zeros(len(edges_s) - 1)
        ends = np.cumsum(self.bursts[:, 1] - self.bursts[:, 0])
        on_time_s = np.column_stack([np.concatenate([[0], ends[:-1]]), ends])
        return np.diff(np.interp(edges_s, self.bursts.ravel(), on_time_s.ravel())) / np.diff(edges_s)

    def transmissions(self) -> list[Transmission]:
        half_hz = 0 if self.emitter.modulation == CARRIER else self.emitter.bandwidth_hz / 2
        low_hz = max(self.emitter.offset_hz - half_hz, -self._rate_hz / 2)
        high_hz = min(self.emitter.offset_hz + half_hz, self._rate_hz / 2)
        return [
            Transmission(start_s, stop_s, low_hz, high_hz, self.emitter.modulation, float(self.snr_db))
            for start_s, stop_s in self.bursts.tolist()
            if low_hz <= high_hz
        ]


def links_of(scene: Scene) -> list[Link]:
    """New ones each time, since making samples or spectra uses up their draws."""
    return [Link(scene, index) for index in range(len(scene.emitters))]


def _bursts(emitter: Emitter, duration_s: float, rng: np.random.Generator) -> np.ndarray:
    """[burst, (start, stop)] in seconds."""
    end_s = min(emitter.stop_s, duration_s)
    if not emitter.on_s:
        edges_s = np.array([[emitter.start_s, end_s]], float)
    else:
        count = int(1.5 * max(end_s - emitter.start_s, 0) / (emitter.on_s + emitter.off_s)) + 8
        if count > 1.5 * MAX_BURSTS:
            raise ValueError(f"an emitter has over {MAX_BURSTS} bursts: lengthen on_s or off_s")
        lengths_s = np.tile([emitter.on_s, emitter.off_s], count).astype(float)
        if not emitter.periodic:
            lengths_s *= rng.gamma(3, 1 / 3, len(lengths_s))
        edges_s = (emitter.start_s + np.cumsum(lengths_s) - lengths_s).reshape(-1, 2)
    edges_s = np.clip(edges_s, 0, end_s)
    return edges_s[edges_s[:, 1] > edges_s[:, 0]]
