"""What lies under the cursor, in words. It needs no Qt."""

import math
from collections.abc import Iterator

import numpy as np

from ... import STATE_NAMES
from ...core.records import Signal
from ...core.units import format_hz, format_seconds
from .. import wording
from .history import MAX_COLUMNS, ROWS, Picture

MAX_NAME_LENGTH = 24


def _index(share: float, count: int) -> int:
    return min(max(int(share * count), 0), count - 1)


def _column(picture: Picture, place: float) -> int:
    low_hz, high_hz = picture.span_hz
    return _index((place - low_hz) / (high_hz - low_hz), MAX_COLUMNS)


def _hz(picture: Picture, place: float) -> float:
    return float(picture.folding.hz(np.array(place)))


def _frequency(picture: Picture, hz: float) -> str:
    """No finer than a tenth of a column."""
    shown_hz = float(np.diff(picture.folding.ranges_hz).sum())
    return format_hz(round(hz, 1 - math.ceil(math.log10(shown_hz / MAX_COLUMNS))))


def _level(picture: Picture, level_db: float) -> str:
    return "not observed" if math.isnan(level_db) else f"{level_db:.1f} {picture.unit}"


def _signal(picture: Picture, signal: Signal) -> str:
    words = (
        f"signal at {_frequency(picture, signal.center_hz)}, {format_hz(signal.bandwidth_hz, 3)} wide, "
        f"{wording.length(signal.duration_s)}"
    )
    if signal.power_dbm is not None:
        words += f", {signal.power_dbm:.1f} dBm"
    if signal.field_dbuv_m is not None:
        words += f", {signal.field_dbuv_m:.1f} dBµV/m"
    return words if signal.snr_db is None else f"{words}, SNR {signal.snr_db:.0f} dB"


def at_frequency(picture: Picture, place: float) -> Iterator[str]:
    column, record, hz = _column(picture, place), picture.record, _hz(picture, place)
    yield _frequency(picture, hz)
    yield _level(picture, picture.level_db[column])
    if not math.isnan(picture.peak_db[column]):
        yield f"peak {_level(picture, picture.peak_db[column])}"
    for band in np.flatnonzero((record.low_hz <= hz) & (hz < record.high_hz))[:1]:
        name = record.name[band][:MAX_NAME_LENGTH] if record.name else ""
        yield f"{name or 'band'} {STATE_NAMES[record.state[band]]}"
        if record.field_dbuv_m is not None and not math.isnan(record.field_dbuv_m[band]):
            yield f"{record.field_dbuv_m[band]:.1f} dBµV/m"
        yield f"duty {wording.percent(picture.duty_cycle[band])}"


def in_waterfall(picture: Picture, place: float, ago_s: float, gaps: np.ndarray) -> Iterator[str]:
    """`gaps` widens the boxes as they are drawn. Of those at the cursor, the smallest is described."""
    yield _frequency(picture, _hz(picture, place))
    yield f"{format_seconds(round(max(ago_s, 0), 2))} ago"
    yield _level(
        picture, picture.waterfall_db[::-1][_index(ago_s / picture.history_s, ROWS), _column(picture, place)]
    )
    low_hz, high_hz, newest_s, oldest_s = (picture.boxes + gaps).T
    inside = (low_hz <= place) & (place <= high_hz) & (newest_s <= ago_s) & (ago_s <= oldest_s)
    if inside.any():
        areas = np.where(inside, (high_hz - low_hz) * (oldest_s - newest_s), np.inf)
        yield _signal(picture, picture.signals[areas.argmin()])
