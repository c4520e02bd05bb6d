"""Which levels a table shows, and what must be said of those that it lacks."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..analysis.emitters import Emitter
from ..analysis.tally import Tally
from ..analysis.totals import BandTotal
from ..core.records import CALIBRATED_KEYS, Signal
from ..core.units import counted

Levels = Sequence[float | None] | np.ndarray | None


def level_columns(dbfs: Levels, dbm: Levels, field: Levels) -> dict[str, np.ndarray]:
    """By heading, with NaN for no level. dBm takes the place of dBFS if every row that has one has both."""
    columns = {
        heading: np.array(levels, float)
        for heading, levels in (("Power dBFS", dbfs), ("Power dBm", dbm), ("Field dBµV/m", field))
        if levels is dbfs or (levels is not None and not np.isnan(np.array(levels, float)).all())
    }
    if "Power dBm" in columns and (np.isnan(columns["Power dBm"]) <= np.isnan(columns["Power dBFS"])).all():
        del columns["Power dBFS"]
    return columns


def levels_of(rows: Sequence[Signal | Emitter | BandTotal]) -> dict[str, np.ndarray]:
    return level_columns(*([getattr(row, key) for row in rows] for key in ("power_db", *CALIBRATED_KEYS)))


def level_cautions(tally: Tally, is_merged: bool = False) -> Iterator[str]:
    observed_s = tally["observed_s"]
    dbm, field = tally.calibrated.get("power_dbm"), tally.calibrated.get("field_dbuv_m")
    if mixed := int(tally.has_several_gains.sum()):
        how = "by more than one sensor, or at more than one gain" if is_merged else "at more than one gain"
        yield f"No mean in dBFS is given for {counted(mixed, 'channel')} observed {how}."
    if not dbm:
        return
    if lacking := int(((observed_s > 0) & (dbm.observed_s == 0)).sum()):
        yield (
            f"No level in dBm is given for {counted(lacking, 'channel')} with no offset at their frequency "
            "and gain: `specsense calibrate` adds one."
        )
    if partial := int(((dbm.observed_s > 0) & (dbm.observed_s < 0.999 * observed_s)).sum()):
        yield (
            f"The levels in dBm of {counted(partial, 'channel')} cover only the time for which an offset "
            "was known."
        )
    if field and (lacking := int(((dbm.observed_s > 0) & (field.observed_s == 0)).sum())):
        yield f"No field strength is given for {counted(lacking, 'channel')} with no antenna factor."
