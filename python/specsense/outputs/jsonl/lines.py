"""A record as one line of strict JSON, and back."""

import math

import numpy as np
import orjson
from msgspec.structs import replace

from ... import BUSY, STATE_NAMES
from ...analysis.signals import rounded
from ...analysis.summaries import tally_of
from ...core.records import Frame, Keys, Signal, Summary, arrays_of, keys_of, kind_of, record_of, stated_keys
from ...core.times import NS, format_time, parse_time_ns

LOG_VERSION = 1
LATEST_S = 1e11
MAX_HZ = 1e15
# Past what samples of 32 bits can hold, and far within what can be summed.
MAX_DB = 1000
# Rounding must not take a busy band off the air.
LEAST_AIRTIME = 1e-4
_STATE_CODES = {name: code for code, name in enumerate(STATE_NAMES)}
_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE


def iso_time(time: tuple[int, float] | None) -> str | None:
    return None if time is None else format_time(*time)


def signal_keys(signal: Signal) -> Keys:
    keys = stated_keys(rounded(signal))
    keys["time"] = iso_time(keys["time"])
    return keys


def line_of(record: Frame | Summary) -> bytes:
    document = keys_of(replace(record, signals=None) if record.signals else record)
    document.update(time=iso_time(record.time), version=LOG_VERSION)
    if record.signals:
        document["signals"] = list(map(signal_keys, record.signals))
    if isinstance(record, Frame):
        document["state"] = [STATE_NAMES[state] for state in record.state.tolist()]
        document["airtime"] = np.maximum(record.airtime, LEAST_AIRTIME * (record.airtime > 0))
    elif not record.unjudged_s.any():  # A reader works these out, and a day's log stays small
        del document["air_s"], document["unjudged_s"]
    for key, numbers in arrays_of(type(record)).items():
        if numbers.decimals is not None and key in document:
            document[key] = document[key].astype(float).round(numbers.decimals)
    return orjson.dumps(document, option=_JSON_OPTIONS)


def is_whole(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except ValueError:
        return False
    return True


def record_in(document: Keys) -> Frame | Summary:
    """From a parsed line. Anything may be raised if that is no record."""
    document.pop("version", None)
    for dated in (document, *(document.get("signals") or ())):
        if dated["time"] is not None:
            seconds, rest_ns = divmod(parse_time_ns(dated["time"]), NS)
            dated["time"] = (seconds, rest_ns / NS)
    kind = kind_of(document)
    for key in (arrays_of(kind).keys() & document.keys()) - {"state"}:
        document[key] = np.array(document[key], float)
    if kind is not Summary:
        document["state"] = np.frombuffer(bytes(map(_STATE_CODES.__getitem__, document["state"])), np.uint8)
        document.setdefault("elapsed_s", document["sample_start"] / document["rate_hz"])
    record = record_of(document)
    if not _is_possible(record) or not all(map(is_possible_signal, record.signals or ())):
        raise ValueError("the record is broken")
    return record


def is_possible_signal(signal: Signal) -> bool:
    levels_db = (signal.power_db, signal.snr_db, signal.peak_snr_db, signal.power_dbm, signal.field_dbuv_m)
    return (
        0 <= signal.start_s <= signal.end_s < LATEST_S
        and -MAX_HZ < signal.low_hz <= signal.high_hz < MAX_HZ
        and abs(signal.center_hz) < MAX_HZ
        and 0 <= signal.bandwidth_hz < MAX_HZ
        and 1 / MAX_HZ < signal.rate_hz < MAX_HZ
        and 0 <= signal.sample_start <= signal.sample_end < 1 << 63
        and 0 <= signal.step_s < LATEST_S
        and abs(signal.elapsed_s) < LATEST_S
        and all(abs(level_db or 0) < MAX_DB for level_db in levels_db)
    )


def _is_possible(record: Frame | Summary) -> bool:
    width_hz = record.high_hz - record.low_hz
    if not (0 <= record.start_s < LATEST_S and 1e-9 < record.length_s < 1e10):
        return False
    if not ((width_hz > 0) & (width_hz < MAX_HZ)).all() or len(record.name or width_hz) != len(width_hz):
        return False
    if isinstance(record, Summary):
        return (tally_of(record).period_s or 0) > 0
    on_air = record.airtime[record.state == BUSY]
    shapes = [None if each is None else each.shape for each in (record.spectrum_db, record.spectrum_dbm)]
    return (
        record.sample_count > 0
        and math.isfinite(record.center_hz)
        and (record.spectrum_db is None or record.spectrum_db.ndim == 1)
        and (shapes[1] in (None, shapes[0]))
        and ((on_air >= 0) & (on_air <= 1)).all()
    )
