"""The scores that a model gives to idle bands, on white noise or on simulated receivers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
from gnuradio.specsense.inference import BATCH_BINS
from gnuradio.specsense.specsense_python import FeatureExtractor

from ..simulation.random_scenes import idle_scene
from ..simulation.spectra import Framing, draw_spectra, white_noise

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]
Population = Literal["white", "receivers", "humps"]  # The last are receivers, of which some have humps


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
) -> Iterator[np.ndarray]:
    """Scores of fresh starts at those depths, in groups of [sequence, depth, bin]."""
    group_size = max(1, 8 * BATCH_BINS // (len(depths) * framing.fft_size))
    for done in range(0, sequences, group_size):
        inputs = []
        for _ in range(min(group_size, sequences - done)):
            if population != "white":
                spectra = draw_spectra(
                    idle_scene(rng, framing, depths[-1], population == "humps"), [], framing, noise_seed
                )
            else:
                spectra = white_noise(rng, depths[-1], framing, noise_seed)
            extractor = FeatureExtractor(framing.fft_size, list(planes))
            inputs.append(extractor.extract(spectra, framing.averages, [depth - 1 for depth in depths]))
        features, context = map(np.concatenate, zip(*inputs, strict=True))
        yield score_in_batches(score, features, context).reshape(len(inputs), len(depths), -1)
