"""The width of a receiver's filter, from the noise that it passes."""

import numpy as np

GROUPS = 64
FEWEST_SPECTRA = 3  # With fewer, a centred signal would pass for the filter
MIDDLE_GROUPS = 8  # A filter that is narrower than this eighth of the span is not measured
FLAT_DB, EDGE_DB = 1.0, 3.0  # What is used of a narrow filter, and where it ends
# Every receiver's noise falls by EDGE_DB somewhere beyond this share of its span.
USUAL_SHARE = 0.85


def narrower_share(spectra: np.ndarray, told_share: float) -> float | None:
    """The share of the span that the filter passes, if that is clearly less than the radio told.

    The spectra are rows, taken at different tunings. Signals lie at another place in each, and the filter
    at the same. If the converter's own noise hides the filter, nothing is found.
    """
    if len(spectra) < FEWEST_SPECTRA:
        return None
    groups = np.median(spectra.reshape(len(spectra), GROUPS, -1), axis=2)
    levels_db = 10 * np.log10(np.maximum(groups, np.finfo(np.float32).tiny))
    middle = slice((GROUPS - MIDDLE_GROUPS) // 2, (GROUPS + MIDDLE_GROUPS) // 2)

    def against_middle(rows_db: np.ndarray) -> np.ndarray:
        return rows_db - np.median(rows_db[..., middle], axis=-1, keepdims=True)

    # The quietest of each group is wrong where one tuning has a gap between signals, and the median where
    # most tunings have a signal in the middle. So the filter ends only where both fall, on both sides.
    shape_db = np.maximum(against_middle(levels_db.min(axis=0)), np.median(against_middle(levels_db), axis=0))
    outward_db = np.maximum(shape_db, shape_db[::-1])[GROUPS // 2 :]

    def share_within(loss_db: float) -> float:
        return float((np.flatnonzero(outward_db >= -loss_db)[-1] + 1) / len(outward_db))

    return share_within(FLAT_DB) if share_within(EDGE_DB) < min(told_share, USUAL_SHARE) else None
