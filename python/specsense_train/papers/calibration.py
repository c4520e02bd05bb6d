"""The calibration of a paper's network, on the data that it is meant for."""

import numpy as np
from gnuradio.specsense.sensing.model import CALIBRATION_AXES
from gnuradio.specsense.specsense_python import Calibration
from scipy.optimize import minimize

from ..exporting.calibrate import RATES
from ..exporting.probability import MAX_EVIDENCE
from ..exporting.tails import extend_tails, measure_tail
from .store import Row


def calibration_table(scored: dict[float, tuple[np.ndarray, np.ndarray]]) -> Row:
    """A model file's table, from the scores of idle and of busy bands at each number of averages.

    These networks have no memory and one width of band, so the other axes have a single point.
    """
    tails = np.array([measure_tail(idle, RATES) for idle, _ in scored.values()], float)
    thresholds = extend_tails(tails[:, 0], tails[:, 1], RATES)
    rows = [
        [*row, *_probability_line(row, *scores)]
        for row, scores in zip(thresholds, scored.values(), strict=True)
    ]
    return {
        "axes": dict.fromkeys(CALIBRATION_AXES, (1,)) | {"averages": list(scored)},
        "rates": RATES.tolist(),
        "table": np.ravel(rows).tolist(),
    }


def _probability_line(thresholds: np.ndarray, idle: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """The offset and slope from evidence to the logit of "busy", were that as likely as "free"."""
    scale = Calibration("mean", [[1]] * len(CALIBRATION_AXES), RATES, [*thresholds, 0, 1]).at(1, 1, 1, 1)
    signed = [
        (sign, scale.evidence(scores[:50_000]).clip(-MAX_EVIDENCE, MAX_EVIDENCE))
        for sign, scores in ((1, idle), (-1, busy))
    ]

    def loss(line: np.ndarray) -> float:
        return sum(np.logaddexp(0, sign * (line[0] + line[1] * evidence)).mean() for sign, evidence in signed)

    return minimize(loss, [0, 1], bounds=[(None, None), (0.01, None)]).x
