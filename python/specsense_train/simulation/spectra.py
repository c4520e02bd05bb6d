"""A scene as the sensor's front end would measure it, drawn with no samples between.

The cost does not grow with the FFTs in a frame, so long integration can be trained on
and rare false alarms counted. DC, images and clicks are drawn as the front end leaves
them. Clipping and quantisation need samples, and are left out.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from gnuradio.specsense.specsense_python import CELL_BINS, SLICE_VALUES_PER_BIN

from .framing import Framing, Measured, estimator
from .physics import Link, ReceiverModel, click_powers, linear
from .scene import NONE_DB, Scene
from .waveforms import CARRIER, NOISE_LIKE, Waveform, waveform

STRIP_BINS = 1 << 21
MEASURED_FFTS = 8  # Strips of up to this many FFTs are measured; longer ones are their sums
MAX_TABLE_FFT = 2048
CELL_VARIANCE = 1.9 / CELL_BINS  # Of noise in one FFT, since a Hann window correlates the bins
DC_NOTCH = (0.78, 0.5, 0.78)  # Taking out DC takes this much of the noise around it
# A click is blanked from about 4.5 times the energy of 8 samples of noise, and down to once that.
BLANKED_ENERGY, LEFT_ENERGY = 28, 8
SHORTEST_BLANKED_FFT = 256


@lru_cache(maxsize=48)
def _noise_strip(fft_count: int, seed: int) -> np.ndarray:
    """Spectra of white noise, end to end. Any stretch of it is such a spectrum too."""
    rng = np.random.default_rng([seed, fft_count])
    if fft_count > MEASURED_FFTS:
        first, second = fft_count // 2, (fft_count + 1) // 2
        shifted = np.roll(_noise_strip(second, seed), rng.integers(STRIP_BINS // 8, STRIP_BINS // 2))
        strip = first * _noise_strip(first, seed) + second * shifted
    else:
        count = STRIP_BINS // 4096 * estimator(4096).frame_samples(fft_count)
        noise = rng.standard_normal(2 * count, np.float32).view(np.complex64)
        strip = estimator(4096).spectra(noise, fft_count).ravel()
    return strip / np.float32(strip.mean(dtype=float))


def white_noise(rng: np.random.Generator, frames: int, framing: Framing, seed: int = 0) -> np.ndarray:
    """[frames, bins] with mean 1. Each is the mean of two stretches, so that extremes do not recur."""

    def stretches(fft_count: int) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(_noise_strip(fft_count, seed), framing.fft_size)
        return windows[rng.integers(len(windows), size=frames)] * np.float32(fft_count / framing.fft_count)

    half = framing.fft_count // 2
    return stretches(half) + stretches(framing.fft_count - half) if half else stretches(1)


@lru_cache(maxsize=1024)
def _periodogram_sums(wave: Waveform, fft_size: int) -> np.ndarray:
    """Running sums over successive FFTs of the waveform, so that any average is a difference."""
    samples = wave.samples[: max(fft_size * 128, 1 << 13)]
    halves = [estimator(fft_size).spectra(samples[start:], 1) for start in (0, fft_size // 2)]
    rows = np.stack([halves[0][: len(halves[1])], halves[1]], axis=1).reshape(-1, fft_size)
    return np.concatenate([np.zeros((1, fft_size)), np.cumsum(rows, axis=0, dtype=float)])


def _line(offset: float, fft_size: int) -> np.ndarray:
    """Density of a tone of unit power, as the Hann window spreads it."""
    distance = np.arange(fft_size) - fft_size // 2 - offset * fft_size + 1e-4
    return fft_size / 1.5 * (np.sin(np.pi * distance[0]) / (np.pi * distance * (1 - distance**2))) ** 2


def _modulated(link: Link, framing: Framing, frames: int) -> tuple[slice, np.ndarray, bool]:
    """Bins, their density for unit power by frame, and whether noise must still be drawn on it."""
    if link.emitter.modulation == CARRIER:
        return slice(None), _line(link.center, framing.fft_size)[None], False
    wave = waveform(link.emitter.modulation, link.emitter.variant)
    stretch = link.width / wave.bandwidth
    wanted_size = stretch * framing.fft_size
    table_size = int(np.clip(8 * round(2 ** (round(2 * np.log2(wanted_size)) / 2) / 8), 16, MAX_TABLE_FFT))
    sums = _periodogram_sums(wave, table_size)
    rows = len(sums) - 1
    noise_like = link.emitter.modulation in NOISE_LIKE or wanted_size > 1.3 * MAX_TABLE_FFT
    if noise_like or framing.fft_count > rows // 2:
        table, noise_like = sums[-1:] / rows, True
    else:
        first = link.rng.integers(rows - framing.fft_count, size=frames)
        table = np.maximum(sums[first + framing.fft_count] - sums[first], 0) / framing.fft_count
    position = (framing.frequencies - link.center) / stretch * table_size + table_size // 2
    bins = slice(*np.searchsorted(position, [0, table_size - 1]))
    left = position[bins].astype(int)
    right_share = (position[bins] - left).astype(np.float32)
    # The table ends where the waveform's own span does; fade out, or that edge would show.
    taper = np.minimum(1, 4 * (1 - np.abs(2 * position[bins] / table_size - 1))).astype(np.float32) ** 4
    table = table.astype(np.float32) / np.float32(stretch)
    return bins, (table[:, left] * (1 - right_share) + table[:, left + 1] * right_share) * taper, noise_like


def _cell_means(bins: np.ndarray) -> np.ndarray:
    whole = bins.shape[-1] // CELL_BINS * CELL_BINS
    means = bins[..., :whole].reshape(-1, CELL_BINS) @ np.full(CELL_BINS, 1 / CELL_BINS, np.float32)
    return means.reshape(*bins.shape[:-1], whole // CELL_BINS)


def _by_bin(cells: np.ndarray, fft_size: int) -> np.ndarray:
    return cells[..., np.minimum(np.arange(fft_size) // CELL_BINS, cells.shape[-1] - 1)]


class Expected:
    """The mean of a scene's spectra and slices, as a sum of parts.

    Each part is a spectrum with a level for each row of each frame: the window across the frame's
    start, and then its slices.
    """

    def __init__(self, scene: Scene, links: list[Link], framing: Framing) -> None:
        self.framing, self._scene = framing, scene
        self._edges_s = framing.row_edges_s(scene)
        self.shape = (framing.frames_in(scene), len(framing.row_weights))
        model = ReceiverModel(scene)
        self._response = model.response(framing.frequencies)
        self._floor = self._response + model.converter_noise
        middles_s = np.maximum(self._edges_s[1:] + self._edges_s[:-1], 0) / 2
        levels = model.levels(middles_s[-1], links)(middles_s)
        whole, front, spur, flutter = (each.reshape(self.shape) for each in levels)
        self._gain = whole * front
        self.has_dc = scene.receiver.dc_db > NONE_DB
        # [frame, bin]: the part that fluctuates as noise does, and the part that does not.
        self.random, self.steady = np.zeros((2, self.shape[0], framing.fft_size), np.float32)
        self._row_levels: list[np.ndarray] = []
        self._cell_spectra: list[np.ndarray] = []

        for link in links:
            self._add_link(link)
        noise = (
            self._in_frames(self._gain)[:, None] * self._response
            + self._in_frames(whole)[:, None] * model.converter_noise
        )
        self.signal_over_noise = (self.random + self.steady) / noise.astype(np.float32)
        if self._row_levels:  # What only the window across a frame's start holds
            rows = self.rows()
            new = rows[1:, 0] * (rows[1:, 0] > 3 * rows[:-1, -1]) / framing.fft_count
            self.signal_over_noise[1:] += _by_bin(new, framing.fft_size) / noise[1:]
        self._add(self.random, self._gain * flutter, self._response)
        self._add(self.random, self._gain * spur, self._floor * model.humps(framing.frequencies))
        self._add(self.random, whole, np.full(framing.fft_size, model.converter_noise))
        if model.lines:
            lines = sum(power * _line(offset, framing.fft_size) for offset, power in model.lines)
            self._add(self.steady, self._gain * spur, lines * self._floor)
        if scene.receiver.click_rate_hz:
            self._add_clicks()

    def rows(self, frames: Sequence[int] | slice = slice(None)) -> np.ndarray:
        """[frame, row, cell]."""
        levels = np.stack(self._row_levels, -1)[frames].astype(np.float32)
        cells = levels.reshape(-1, levels.shape[2]) @ np.array(self._cell_spectra, np.float32)
        return cells.reshape(*levels.shape[:2], -1)

    def _in_frames(self, levels: np.ndarray) -> np.ndarray:
        return levels @ self.framing.row_weights

    def _add(self, part: np.ndarray, levels: np.ndarray, spectrum: np.ndarray) -> None:
        part += np.outer(self._in_frames(levels).astype(np.float32), spectrum.astype(np.float32))
        self._add_to_rows(levels, spectrum)

    def _add_to_rows(self, levels: np.ndarray, spectrum: np.ndarray) -> None:
        self._row_levels.append(levels)
        self._cell_spectra.append(_cell_means(spectrum))

    def _per_sample(self, times_s: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The sum of the weights of what happens in each row, over the row's length."""
        sums = np.histogram(times_s, self._edges_s, weights=weights)[0]
        return (sums / np.diff(self._edges_s * self._scene.rate_hz)).reshape(self.shape)

    def _add_link(self, link: Link) -> None:
        framing, f = self.framing, self.framing.frequencies
        on = link.on_share(self._edges_s).reshape(self.shape)
        inside = np.abs(f - link.center) <= max(link.width, 1 / framing.fft_size) / 2 + 1e-9
        if not on.any() or not inside.any():
            return
        path = self._response * link.channel(f)
        path = (path / path[inside].mean()).astype(np.float32)
        power = linear(link.snr_db) * link.width * self._floor[inside].mean() * self._gain
        levels = power * on * link.fading(self._edges_s[1:]).reshape(self.shape) ** 2
        in_frames = self._in_frames(levels).astype(np.float32)
        bins, density, noise_like = _modulated(link, framing, self.shape[0])
        density = (density * path[bins]).astype(np.float32)
        (self.random if noise_like else self.steady)[:, bins] += in_frames[:, None] * density
        mean_density = np.zeros(framing.fft_size, np.float32)
        mean_density[bins] = density.mean(axis=0)
        self._add_to_rows(levels, mean_density)
        if (skirts := link.skirts(f) * path).any():
            self._add(self.random, levels, skirts)
        # Each edge of a burst splatters, with a skirt that falls as 1/f² or, with a ramp, faster.
        switches_s = link.bursts[(link.bursts > 0) & (link.bursts < self._scene.duration_s)]
        if len(switches_s) and link.snr_db > 5:
            distance = np.maximum(
                np.abs((f - link.center + 0.5) % 1 - 0.5), max(link.width / 2, 2 / framing.fft_size)
            )
            softness = 1 + (2 * distance * link.emitter.ramp_s * self._scene.rate_hz) ** 2
            edges = self._per_sample(switches_s, link.rng.gamma(3, 1 / 3, len(switches_s)))
            self._add(
                self.steady,
                power * edges,
                path / (2 * np.sin(np.pi * np.minimum(distance, 0.5)) * softness) ** 2,
            )

    def _add_clicks(self) -> None:
        """What the blanker leaves. Each click has a colour, which three shapes stand for."""
        rx, f = self._scene.receiver, self.framing.frequencies
        rng = np.random.default_rng([self._scene.seed, 4])
        lengths_s = np.diff(self._edges_s).reshape(self.shape)
        energies = rx.click_samples * click_powers(rx.click_db, rng, 1000)
        if self.framing.fft_size >= SHORTEST_BLANKED_FFT:
            energies = np.where(energies > BLANKED_ENERGY, LEFT_ENERGY, energies)
        for index in range(3):
            counts = rng.poisson(rx.click_rate_hz * lengths_s / 3)
            sums = counts * energies.mean() + np.sqrt(counts) * (
                rng.choice(energies, self.shape) - energies.mean()
            )
            colour = 1 + np.cos(2 * np.pi * (2 * f + index / 3))
            self._add(
                self.steady, self._gain * sums / (lengths_s * self._scene.rate_hz), colour * self._response
            )


def draw(
    expected: Expected, rng: np.random.Generator, watched: Sequence[int], noise_seed: int = 0
) -> Measured:
    """Only the watched frames' slices get noise, since the others' serve just to find pauses."""
    framing, random, steady = expected.framing, expected.random, expected.steady
    rows = expected.rows() + np.float32(1e-12)
    mean_rows = framing.row_weights.astype(np.float32) @ rows
    noise = white_noise(rng, len(rows), framing, noise_seed)
    # A packet fills few of the FFTs, and so varies more than a steady signal of its mean power.
    unevenness = np.sqrt(framing.row_weights.astype(np.float32) @ rows**2) / mean_rows
    if unevenness.max() > 1.1:
        exponent = _by_bin(unevenness, framing.fft_size)
        noise = noise**exponent / np.exp(exponent * (exponent - 1) / np.float32(2 * framing.averages + 2))
    # A steady part beats with the noise, which adds to the variance but not to the mean.
    spread = np.sqrt(random * (random + 2 * steady))
    spectra = np.maximum(random + steady + (noise - 1) * spread, 1e-3 * random)
    if expected.has_dc:
        spectra[:, framing.fft_size // 2 - 1 :][:, :3] *= DC_NOTCH

    # How a sum of gamma variables divides among them is independent of the sum.
    watched = list(watched)
    share = _cell_means(spread[watched]) / _cell_means(random[watched] + steady[watched])
    variance = (CELL_VARIANCE / framing.row_averages[:, None]).astype(np.float32) * share[:, None] ** 2 / 9
    roots = 1 - variance + np.sqrt(variance) * rng.standard_normal(variance.shape, np.float32)
    rows[watched] *= np.maximum(roots, 0.05) ** 3
    boundaries = rows[:, 0].copy()
    rows *= (_cell_means(spectra) / (framing.row_weights.astype(np.float32) @ rows))[:, None]
    rows[:, 0] = boundaries
    slices = np.zeros((len(rows), SLICE_VALUES_PER_BIN * framing.fft_size), np.float32)
    slices[:, : rows[0].size] = rows.reshape(len(rows), -1)
    return Measured(framing, spectra, slices)
