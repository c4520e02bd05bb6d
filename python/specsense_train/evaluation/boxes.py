"""The signals that the sensor lists, matched with the true ones as boxes in time and frequency."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gnuradio.specsense.core.records import Signal

from ..data.annotations import Box

LEAST_OVERLAP = 0.5  # Intersection over union
# A carrier has no width, and no box can be told more finely than the FFT sees it. So each is
# widened to the main lobe of its window, and lengthened to the window itself.
LEAST_BINS = 4


@dataclass(frozen=True)
class Matches:
    found: np.ndarray  # For each true box
    snr_db: np.ndarray  # Its own, or NaN
    right: np.ndarray  # For each listed signal


def _padded(edges: Sequence[Sequence[float]], least: np.ndarray) -> np.ndarray:
    """[box, (time, frequency), (low, high)]."""
    boxes = np.array(edges, float).reshape(-1, 2, 2)
    half = np.maximum(boxes[..., 1] - boxes[..., 0], least) / 2
    return boxes.mean(axis=2, keepdims=True) + half[..., None] * [-1, 1]


def _pairs(truth: np.ndarray, listed: np.ndarray) -> list[tuple[float, int, int]]:
    """Those that overlap enough. `listed` is in order of its starts."""
    pairs = []
    areas = np.diff(listed).prod(axis=(1, 2))
    for index, box in enumerate(truth):
        # One that starts further off than the true one is long cannot share half of their union.
        (start, end), area = box[0], np.diff(box).prod()
        near = np.arange(*listed[:, 0, 0].searchsorted([start - (end - start) - 1, end]))
        sides = np.minimum(listed[near, :, 1], box[:, 1]) - np.maximum(listed[near, :, 0], box[:, 0])
        shared = np.maximum(sides, 0).prod(axis=1)
        overlaps = shared / (area + areas[near] - shared)
        enough = overlaps >= LEAST_OVERLAP
        pairs += [(each, index, other) for each, other in zip(overlaps[enough], near[enough], strict=True)]
    return pairs


def match_boxes(truth: Sequence[Box], signals: Sequence[Signal], fft_size: int, rate_hz: float) -> Matches:
    """One to one, the best overlaps first.

    An annotation without frequencies cannot be found, and a signal within its time is not called wrong.
    """
    boxes = [box for box in truth if box.low_hz <= box.high_hz]
    least = np.array([fft_size, LEAST_BINS * rate_hz / fft_size])
    listed = _padded(
        [(each.sample_start, each.sample_end, each.low_hz, each.high_hz) for each in signals], least
    )
    listed = np.asfortranarray(listed[listed[:, 0, 0].argsort()])
    found, right = np.zeros(len(boxes), bool), np.zeros(len(listed), bool)
    for _, index, other in sorted(_pairs(_padded([box[:4] for box in boxes], least), listed), reverse=True):
        if not (found[index] or right[other]):
            found[index] = right[other] = True
    judged = np.ones(len(listed), bool)
    for box in truth:
        if not box.low_hz <= box.high_hz:
            judged &= (listed[:, 0, 1] <= box.start) | (listed[:, 0, 0] >= box.end)
    return Matches(found, np.array([box.snr_db for box in boxes]), right[judged | right])
