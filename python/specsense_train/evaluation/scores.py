"""A model's figures of merit, from its answers on some recordings."""

import math
from dataclasses import dataclass

import numpy as np
from gnuradio.specsense import BUSY, FREE, UNKNOWN

from .boxes import Matches
from .cells import Cells
from .rates import Rate, rate_of

SNR_STEP_DB, SNR_RANGE_DB = 3, (-18, 21)
BOX_SNR_STEP_DB, BOX_SNR_RANGE_DB = 6, (-12, 30)
PROBABILITY_BINS = 10
TABLE_RATES = (0.001, 0.01, 0.05, 0.1)
ROC_RATES = np.union1d(np.logspace(-4, 0, 81).round(12), TABLE_RATES)
# With fewer recordings their spread says little, so each band of each, or each box, is a group of its own.
FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Answers:
    """What the sensor called some cells."""

    busy: Rate
    unknown: Rate
    free: Rate


@dataclass(frozen=True)
class BoxScores:
    precision: Rate
    recall: Rate
    recall_by_snr_db: dict[float, Rate]


@dataclass(frozen=True)
class Scores:
    model: str
    when_busy: Answers
    when_free: Answers
    when_busy_by_snr_db: dict[float, Answers]
    roc: np.ndarray  # [point, (false alarms, PD)]
    reliability: np.ndarray  # [bin, (mean probability, share busy, cells)]
    boxes: BoxScores | None  # None if the sensor was told to list no signals

    @property
    def pd(self) -> float:
        return self.when_busy.busy.share

    @property
    def false_alarms(self) -> float:
        return self.when_free.busy.share

    @property
    def calibration_error(self) -> float:
        given, found, cells = self.reliability.T
        return float(np.average(np.abs(given - found), weights=cells))

    def pd_at(self, false_alarms: float) -> float:
        """On the ROC curve."""
        return float(np.interp(false_alarms, *self.roc.T)) if len(self.roc) else math.nan


def _steps(snr_db: np.ndarray, step_db: float, range_db: tuple[float, float]) -> dict[float, np.ndarray]:
    """The members of each step. The first and the last take all beyond them."""
    steps = np.clip(np.round(snr_db / step_db) * step_db, *range_db) + 0.0
    return {float(step): steps == step for step in np.unique(steps[~np.isnan(steps)])}


def _roc(probability: np.ndarray, busy: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Cells with equal probabilities are passed in equal shares, and those with none come last."""
    if not busy.any() or not free.any():
        return np.empty((0, 2))
    rank = np.unique(-np.nan_to_num(probability, nan=-1), return_inverse=True)[1]
    false_alarms, pd = (np.append(0, np.bincount(rank, each).cumsum()) / each.sum() for each in (free, busy))
    return np.column_stack([ROC_RATES, np.interp(ROC_RATES, false_alarms, pd)])


def _reliability(probability: np.ndarray, busy: np.ndarray) -> np.ndarray:
    bins = np.minimum(probability * PROBABILITY_BINS, PROBABILITY_BINS - 1).astype(int)
    members = [bins == index for index in np.unique(bins)]
    return np.array([(probability[each].mean(), busy[each].mean(), each.sum()) for each in members])


def _groups(shapes: list[tuple[int, ...]]) -> np.ndarray:
    """A number for each cell or box of each recording, the same for those of one group."""
    if len(shapes) >= FEWEST_GROUPS:
        return np.repeat(np.arange(len(shapes)), [math.prod(shape) for shape in shapes])
    return np.concatenate(
        [
            np.broadcast_to(np.arange(shape[-1]) * FEWEST_GROUPS + index, shape).ravel()
            for index, shape in enumerate(shapes)
        ]
    )


def _box_scores(parts: list[Matches]) -> BoxScores:
    found, snr_db, right = (
        np.concatenate(each) for each in zip(*(vars(p).values() for p in parts), strict=True)
    )
    groups = _groups([part.found.shape for part in parts])
    steps = _steps(snr_db, BOX_SNR_STEP_DB, BOX_SNR_RANGE_DB)
    return BoxScores(
        rate_of(right, _groups([part.right.shape for part in parts])),
        rate_of(found, groups),
        {step: rate_of(found[chosen], groups[chosen]) for step, chosen in steps.items()},
    )


def scores_of(model: str, parts: list[Cells]) -> Scores:
    state, probability, snr_db, busy, free = (
        np.concatenate([getattr(part, name).ravel() for part in parts])
        for name in ("state", "probability", "snr_db", "busy", "free")
    )
    observed, groups = (busy | free) & ~np.isnan(probability), _groups([part.state.shape for part in parts])
    if not observed.any():
        raise ValueError("no band of any frame was observed, so there is nothing to score")

    def answers(chosen: np.ndarray) -> Answers:
        return Answers(*(rate_of(state[chosen] == each, groups[chosen]) for each in (BUSY, UNKNOWN, FREE)))

    # A signal that could not be measured goes in the lowest step. Left out, its misses would not show.
    snr_db = np.where(np.isnan(snr_db), SNR_RANGE_DB[0], snr_db)
    steps = _steps(np.where(busy, snr_db, np.nan), SNR_STEP_DB, SNR_RANGE_DB)
    matches = [part.matches for part in parts if part.matches]
    return Scores(
        model,
        answers(busy),
        answers(free),
        {step: answers(chosen) for step, chosen in steps.items()},
        _roc(probability, busy, free),
        _reliability(probability[observed], busy[observed]),
        _box_scores(matches) if matches else None,
    )
