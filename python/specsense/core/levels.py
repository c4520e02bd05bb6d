"""From dBFS to dBm and to field strength. docs/levels.md has the rules."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from ..specsense_python import LevelCurve, LevelScale
from .records import Frame, Signal

# No receiver or antenna is near this, so a larger number is a slip, such as a frequency.
MAX_DB = 300
_DECIBELS = re.compile(
    r"'?([-+]?\s*(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?)\s*(?:db(?:m|/m)?)?", re.IGNORECASE
)

LevelSource = float | str | os.PathLike[str] | None
AnyFrame = TypeVar("AnyFrame", bound=Frame)


class LevelRow(NamedTuple):
    hz: float | None  # None for every frequency
    gain_db: float | None
    db: float


class Reference(NamedTuple):
    """What levels are relative to. Only those with the same one may share a mean, a peak or a colour."""

    unit: str
    gain_db: float | None = None


DBM = Reference("dBm")


def full_scale(gain_db: float | None) -> Reference:
    return Reference("dBFS", gain_db)


def to_draw(dbfs: np.ndarray, dbm: np.ndarray | None, gain_db: float | None) -> tuple[Reference, np.ndarray]:
    """dBm, unless that would leave out something that was measured."""
    if dbm is not None and (np.isnan(dbm) <= np.isnan(dbfs)).all():
        return DBM, dbm
    return full_scale(gain_db), dbfs


def _number_in(text: str) -> float | None:
    match = _DECIBELS.fullmatch(re.sub("[−–]", "-", text).strip())
    return float("".join(match[1].split()).replace(",", ".")) if match else None


def _checked(level_db: float) -> float:
    if not abs(level_db) <= MAX_DB:
        raise ValueError(
            f"{level_db:g} dB is not a plausible level: give a number from -{MAX_DB} to {MAX_DB}"
        )
    return level_db


def parse_db(text: str) -> float:
    if (level_db := _number_in(text)) is None:
        raise ValueError(f"{text!r} is not a level: write it as -31.5 or -31.5 dB")
    return _checked(level_db)


def parse_db_or_file(text: str) -> float | str | None:
    """Companion gives an empty text for a setting that is left out."""
    return text or None if _number_in(text) is None else parse_db(text)


def _rows_of(source: float | str | os.PathLike[str], of_antenna: bool) -> list[LevelRow]:
    if not isinstance(source, str | os.PathLike):
        return [LevelRow(None, None, _checked(float(source)))]
    from .level_table import ANTENNA_FACTORS, OFFSETS, read_level_table  # Its libraries are slow to load

    return read_level_table(Path(source), ANTENNA_FACTORS if of_antenna else OFFSETS).levels


def _curves(rows: Iterable[LevelRow]) -> list[LevelCurve]:
    by_gain: dict[float | None, list[LevelRow]] = defaultdict(list)
    for row in sorted(set(rows), key=lambda each: (each.gain_db or 0, each.hz or 0)):
        by_gain[row.gain_db].append(row)
    return [
        LevelCurve(
            [row.hz for row in points if row.hz is not None],
            [row.db for row in points],
            math.nan if gain_db is None else gain_db,
        )
        for gain_db, points in by_gain.items()
    ]


def level_scale(level_offset: LevelSource, antenna_factor: LevelSource = None) -> LevelScale:
    """Each is a number of dB, or a table's file, or None."""
    offsets = [] if level_offset is None else _curves(_rows_of(level_offset, of_antenna=False))
    factors = None if antenna_factor is None else _curves(_rows_of(antenna_factor, of_antenna=True))[0]
    return LevelScale(offsets, factors)


def calibrated_signal(signal: Signal, scale: LevelScale) -> Signal:
    """With the levels that follow from its `power_db`, centre and gain, as `decide` would give them."""
    if not scale.gives_dbm():
        return signal
    scale.set_gain(math.nan if signal.gain_db is None else signal.gain_db)
    power_db = math.nan if signal.power_db is None else signal.power_db
    dbm, field = (power_db + offset(signal.center_hz) for offset in (scale.to_dbm, scale.to_field))
    return replace(
        signal, power_dbm=None if math.isnan(dbm) else dbm, field_dbuv_m=None if math.isnan(field) else field
    )


def calibrated(record: AnyFrame, scale: LevelScale) -> AnyFrame:
    """The same for a record that was put together after `decide`, such as a sweep, and for its signals."""
    if not scale.gives_dbm():
        return record
    scale.set_gain(math.nan if record.gain_db is None else record.gain_db)
    centers_hz = (record.low_hz + record.high_hz) / 2
    levels = {"power_dbm": record.power_db + scale.to_dbm(centers_hz)}
    if scale.gives_field():
        levels["field_dbuv_m"] = record.power_db + scale.to_field(centers_hz)
    if record.spectrum_db is not None:
        middles_hz = np.linspace(*record.edges_hz, 2 * len(record.spectrum_db) + 1)[1::2]
        levels["spectrum_dbm"] = record.spectrum_db + scale.to_dbm(middles_hz)
    return replace(
        record,
        signals=record.signals and [calibrated_signal(each, scale) for each in record.signals],
        **{key: level.astype(np.float32) for key, level in levels.items()},
    )
