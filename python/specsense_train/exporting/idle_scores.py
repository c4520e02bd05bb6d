"""The scores that a model gives to idle bands, on white noise or on simulated receivers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
from gnuradio.specsense.sensing.inference import BATCH_BINS
from gnuradio.specsense.specsense_python import Calibration, Mode

from ..networks.spec import ModelSpec
from ..simulation.dice import Dice
from ..simulation.framing import Framing, measure
from ..simulation.modes import BASELINE_FFTS, features_in, suit_receiver
from ..simulation.random_receivers import add_clicks, idle_scene
from ..simulation.rendering import render
from ..simulation.scene import Scene
from ..simulation.spectra import Expected, draw

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]
Population = Literal["white", "receivers", "clicks"]  # The last are receivers that all have clicks
# Clicks meet the real blanker in scenes of up to this many samples.
MOST_RENDERED_SAMPLES = {"receivers": 150_000, "clicks": 3_000_000}


def score_in_batches(score: Scorer, features: np.ndarray, context: np.ndarray) -> np.ndarray:
    step = max(1, BATCH_BINS // features.shape[2])
    return np.concatenate(
        [score(features[i : i + step], context[i : i + step]) for i in range(0, len(context), step)]
    )


def pool_bands(scores: np.ndarray, pooling: str, widths: Sequence[int]) -> list[np.ndarray]:
    """For each width, [frame, band]. As in the sensor, the bin on each band's edge is left out."""
    terms = np.exp(np.clip(scores, -60, 60)) if pooling == "log_mean_exp" else scores
    pooled = []
    for width in widths:
        pitch = max(width + 1, 4)
        bands = terms[:, : terms.shape[1] // pitch * pitch].reshape(-1, pitch)
        weights = np.zeros(pitch, np.float32)
        weights[1 : width + 1] = 1 / width
        mean = (bands @ weights).reshape(len(terms), -1)
        pooled.append(np.log(mean) if pooling == "log_mean_exp" else mean)
    return pooled


def idle_scores(
    score: Scorer,
    planes: Sequence[str],
    framing: Framing,
    depths: Sequence[int],
    sequences: int,
    population: Population,
    rng: np.random.Generator,
    noise_seed: int,
    mode: Mode = Mode.estimated,
) -> Iterator[np.ndarray]:
    """Scores of fresh starts at those depths, in groups of [sequence, depth, bin]."""
    frames, wanted = depths[-1], [depth - 1 for depth in depths]
    white = Scene(1, 0, frames * framing.samples)
    white_expected = Expected(white, [], framing)

    def features() -> tuple[np.ndarray, np.ndarray]:
        if population == "white":
            return features_in(
                mode, white, draw(white_expected, rng, wanted, noise_seed), planes, wanted, rng
            )[:2]
        scene = idle_scene(rng, framing, frames)
        suit_receiver(scene, mode, rng)
        if population == "clicks":
            add_clicks(Dice(rng), scene.receiver)
        affordable = frames * framing.samples <= MOST_RENDERED_SAMPLES[population]
        if scene.receiver.click_rate_hz and affordable and mode in (Mode.estimated, Mode.fixed_gain):
            measured = measure(render(scene, []), framing)
        else:
            measured = draw(Expected(scene, [], framing), rng, wanted, noise_seed)
        return features_in(mode, scene, measured, planes, wanted, rng)[:2]

    group_size = max(1, 8 * BATCH_BINS // (len(depths) * framing.fft_size))
    for done in range(0, sequences, group_size):
        inputs = [features() for _ in range(min(group_size, sequences - done))]
        scores = score_in_batches(score, *map(np.concatenate, zip(*inputs, strict=True)))
        yield scores.reshape(len(inputs), len(depths), -1)


def idle_evidence(
    score: Scorer,
    spec: ModelSpec,
    table: Calibration,
    framing: Framing,
    widths: Sequence[int],
    depths: Sequence[int],
    sequences: int,
    population: Population,
    mode: Mode,
    seed: Sequence[int],
) -> list[np.ndarray]:
    """For each width, the evidence that the sensor would find in each of those idle bands."""
    found: list[list[np.ndarray]] = [[] for _ in widths]
    rng = np.random.default_rng(seed)
    for scores in idle_scores(score, spec.planes, framing, depths, sequences, population, rng, seed[0], mode):
        for depth, frames in zip(depths, scores.swapaxes(0, 1), strict=True):
            if mode == Mode.baseline:
                depth += BASELINE_FFTS // framing.fft_count
            for parts, width, pooled in zip(
                found, widths, pool_bands(frames, spec.pooling, widths), strict=True
            ):
                parts.append(
                    table.at(framing.averages, depth, framing.fft_size, width, mode).evidence(pooled).ravel()
                )
    return [np.concatenate(parts) for parts in found]
