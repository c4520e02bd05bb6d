"""A model's scores of bands in simulated traffic, beside their truth."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from gnuradio.specsense.sensing.model import open_session, run_graph
from gnuradio.specsense.specsense_python import Calibration, Mode

from ..data.examples import examples_in
from ..data.labels import BURST, NEARBY, UNSURE
from ..networks.spec import ModelSpec
from .idle_scores import pool_bands, score_in_batches

WIDTHS = (3, 15, 63, 255, 1023)
FFT_SIZES, FFT_SIZE_SHARES = (64, 256, 1024, 4096), (0.05, 0.15, 0.7, 0.1)
BANDS_KEPT = 16  # Of each width in a frame, so that narrow bands do not outvote wide ones


class Bands(NamedTuple):
    """Those of one width in one frame."""

    conditions: tuple[float, float, float, int]  # Averages, depth, FFT size and width
    scores: np.ndarray
    labels: np.ndarray


@dataclass
class TrafficBands:
    parts: list[Bands]

    @staticmethod
    def join(many: Sequence["TrafficBands"]) -> "TrafficBands":
        return TrafficBands([part for each in many for part in each.parts])

    def idle_evidence(self, table: Calibration) -> dict[int, np.ndarray]:
        """By width, for the bands that hold neither a transmitter nor its skirts."""
        found = defaultdict(list)
        for conditions, scores, labels in self.parts:
            if len(idle := scores[labels <= NEARBY]):
                found[conditions[-1]].append(table.at(*conditions).evidence(idle))
        return {width: np.concatenate(parts) for width, parts in found.items()}

    def sample(self, table: Calibration, most: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Conditions, evidence, and whether each is busy, for some bands whose truth is plain."""
        rows = []
        for index in rng.permutation(len(self.parts))[: most // (BANDS_KEPT // 2)]:
            conditions, scores, labels = self.parts[index]
            kept = rng.permutation(np.flatnonzero(labels != UNSURE))[:BANDS_KEPT]
            evidence = table.at(*conditions).evidence(scores[kept])
            rows.append((np.tile(conditions, (len(kept), 1)), evidence, labels[kept] >= BURST))
        return [np.concatenate(column) for column in zip(*rows, strict=True)]


def score_traffic(graph: bytes, spec: ModelSpec, scenes: int, seed: Sequence[int]) -> TrafficBands:
    score, rng, parts = partial(run_graph, open_session(graph)), np.random.default_rng(seed), []
    for _ in range(scenes):
        fft_size = spec.fft_size or int(rng.choice(FFT_SIZES, p=FFT_SIZE_SHARES))
        examples = examples_in(Mode.estimated, rng, fft_size, spec.planes, gain_steps=False)
        scores = score_in_batches(score, examples.features, examples.context)
        widths = [width for width in WIDTHS if width < fft_size]
        for width, pooled in zip(widths, pool_bands(scores, spec.pooling, widths), strict=True):
            labels = (
                examples.labels[:, : pooled.shape[1] * (width + 1)]
                .reshape(*pooled.shape, -1)[..., 1:]
                .max(axis=2)
            )
            parts += [
                Bands((*np.exp(context).tolist(), width), *row)  # type: ignore[arg-type]
                for context, *row in zip(examples.context, pooled, labels, strict=True)
            ]
    return TrafficBands(parts)
