"""The classical energy detectors that the sensor is compared with. They differ in their noise floor.

Their thresholds are set in hindsight, to give the false-alarm rate on the very noise that is scored.
"""

from collections.abc import Sequence

import numpy as np

from .grid import (
    BUSY,
    DC_BIN,
    FRAME_SAMPLES,
    FREE,
    MAX_FILE_CELLS,
    PFA,
    Decisions,
    band_means,
    sliding,
    spectra,
)
from .truth import Scene

FLAT, SHAPED, TRACKED = "flat floor", "shaped floor", "tracked floor"
SHAPED_OR_TRACKED, ORACLE = "shaped or tracked", "oracle"
# Each detector calls a band busy if any of its statistics passes its threshold.
DETECTORS = {
    FLAT: [FLAT],
    SHAPED: [SHAPED],
    TRACKED: [TRACKED],
    SHAPED_OR_TRACKED: [SHAPED, TRACKED],
    ORACLE: [ORACLE],
}
TRACKED_FRAMES = 32
WHITE_NOISE_SPREAD = 0.046  # The relative standard deviation of a band's energy in one frame

Statistics = dict[str, np.ndarray]  # Each is [frame, band]


def spectra_without_dc(samples: np.ndarray) -> np.ndarray:
    power = spectra(samples)
    power[:, DC_BIN - 3 : DC_BIN + 4] = np.median(power[:, DC_BIN - 11 : DC_BIN + 12], axis=1, keepdims=True)
    return power


def over_flat_floor(power: np.ndarray) -> np.ndarray:
    """The floor is the frame's median band."""
    energy = band_means(power)
    return energy / np.median(energy, axis=1, keepdims=True)


def over_shaped_floor(power: np.ndarray) -> np.ndarray:
    """The floor is a morphological opening of the spectrum, which removes what is under 2.5 bands wide."""
    smooth = sliding(power, 17, np.mean)
    return band_means(power / sliding(sliding(smooth, 161, np.min), 161, np.max))


def over_tracked_floor(power: np.ndarray) -> np.ndarray:
    """The floor is the median of the band's own recent frames."""
    energy = band_means(power)
    result = np.ones_like(energy)
    for frame in range(2, len(energy)):
        ratio = energy[frame] / np.median(energy[max(0, frame - TRACKED_FRAMES) : frame], axis=0)
        result[frame] = ratio / np.median(ratio)  # A change of gain moves all bands alike
    return result


def over_true_floor(power: np.ndarray, noise_power: np.ndarray) -> np.ndarray:
    """The floor and its spread are measured on the noise alone. The result is in standard deviations."""
    shape = sliding(noise_power.mean(0), 5, np.mean)
    noise_energy = band_means(noise_power / shape)
    level = np.median(noise_energy, axis=1, keepdims=True)
    spread = max(WHITE_NOISE_SPREAD, np.std(noise_energy[:, 2:-2] / level))  # Without the roll-off
    return (band_means(power / shape) / level - 1) / spread


def statistics_of(scene: Scene) -> Statistics:
    power = spectra_without_dc(scene.samples)
    result = {
        FLAT: over_flat_floor(power),
        SHAPED: over_shaped_floor(power),
        TRACKED: over_tracked_floor(power),
    }
    if scene.noise is not None:
        result[ORACLE] = over_true_floor(power, spectra_without_dc(scene.noise))
    return result


def hindsight_threshold(
    scenes: Sequence[Scene], statistics: Sequence[Statistics], name: str, pfa: float
) -> float:
    """The value that the share `pfa` of noise cells exceeds, with recordings weighted as in the score."""
    idle = [
        each[name][:, bands].ravel()
        for scene, each in zip(scenes, statistics, strict=True)
        if (bands := [truth.band for truth in scene.truths if truth.case == "noise"])
    ]
    values = np.concatenate(idle)
    weights = np.concatenate([np.full(len(cells), min(1, MAX_FILE_CELLS / len(cells))) for cells in idle])
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), (1 - pfa) * weights.sum())])


def decide(statistics: Statistics, thresholds: dict[str, float]) -> Decisions | None:
    if not thresholds.keys() <= statistics.keys():
        return None
    busy = np.any([statistics[name] > threshold for name, threshold in thresholds.items()], axis=0)
    start_samples = np.arange(len(busy)) * FRAME_SAMPLES
    return Decisions(start_samples, start_samples + FRAME_SAMPLES, np.where(busy, BUSY, FREE))


def reference_decisions(scenes: Sequence[Scene]) -> dict[str, list[Decisions | None]]:
    """Each detector's decisions on each scene. The oracle has None where the true floor is not known."""
    statistics = [statistics_of(scene) for scene in scenes]
    result = {}
    for detector, names in DETECTORS.items():
        thresholds = {name: hindsight_threshold(scenes, statistics, name, PFA / len(names)) for name in names}
        result[detector] = [decide(each, thresholds) for each in statistics]
    return result
