"""Turns each recording into scenes: its noise alone, its noise with added signals, and the whole file."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .added_signals import added_signal_scenes
from .grid import BAND_BINS, BANDS, DC_BIN, FRAME_SAMPLES, sliding, spectra
from .manifest import Recording
from .truth import Scene, Truth

MIN_NOISE_FRAMES = 4
MIN_CLEAN_BANDS = 5
MIN_REAL_SNR_DB = 8  # The label of a fainter signal is too uncertain to score


def joined_noise(recording: Recording, samples: np.ndarray) -> np.ndarray:
    """The noise spans, each cut to whole frames so that no join falls inside a frame."""
    parts = [
        samples[start : start + (end - start) // FRAME_SAMPLES * FRAME_SAMPLES]
        for start, end in recording.noise_spans
    ]
    return np.concatenate(parts) if parts else samples[:0]


def clean_bands(noise: np.ndarray) -> list[int]:
    """The bands with no steady spectral line. A line might be a real carrier, so its band is not scored."""
    if len(noise) < MIN_NOISE_FRAMES * FRAME_SAMPLES:
        return []
    power = spectra(noise)
    mean = (power / np.median(power, axis=1, keepdims=True)).mean(0)
    # A line is 1.5 dB above its surroundings, plus a margin for the scatter of a short average.
    line = mean / sliding(mean, 65, np.median) > 1.4 + 1.6 / np.sqrt(len(power))
    line[DC_BIN - 8 : DC_BIN + 9] = False  # A detector must cope with the DC offset
    line = sliding(line, 5, np.max)
    return [band for band in range(BANDS) if not line[band * BAND_BINS : (band + 1) * BAND_BINS].any()]


def whole_scene(recording: Recording, samples: np.ndarray, bands: Sequence[int]) -> Scene:
    """The file as it was recorded: its labelled signals are busy, and the pauses between them are free."""
    truths = [
        Truth("pause", band, start, end)
        for start, end in recording.noise_spans
        if end - start >= FRAME_SAMPLES
        for band in bands
    ]
    for signal in recording.signals:
        if signal.snr_db < MIN_REAL_SNR_DB:
            continue
        low, high = (BANDS * (0.5 + edge) for edge in recording.edges_cycles(signal))
        for band in range(BANDS):
            # A band is busy if the signal covers half of it, or if it contains 60% of a narrow signal.
            if min(high, band + 1) - max(low, band) > min(0.5, 0.6 * (high - low)):
                truths.append(Truth("signal", band, *signal.samples))
    return Scene(recording.path, samples, None, truths)


def make_scenes(recordings: Iterable[tuple[Recording, np.ndarray]], seed: int) -> Iterator[Scene]:
    rng = np.random.default_rng(seed)
    for recording, samples in recordings:
        noise = joined_noise(recording, samples)
        bands = clean_bands(noise)
        if len(bands) >= MIN_CLEAN_BANDS:
            yield Scene(recording.path, noise, noise, [Truth("noise", band, 0, len(noise)) for band in bands])
            yield from added_signal_scenes(recording.path, noise, bands, rng)
        if recording.signals and len(samples) >= 2 * FRAME_SAMPLES:
            yield whole_scene(recording, samples, bands)
