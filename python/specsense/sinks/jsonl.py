"""Logs: one record a line, in strict JSON."""

import os
import sys
from datetime import datetime, timedelta
from typing import BinaryIO

import numpy as np
import orjson

from .. import STATE_NAMES
from .records import Record, record_sink

LOG_VERSION = 1
_DECIMALS = {"probability": 4, "power_db": 2, "snr_db": 2, "spectrum_db": 1}


def iso_time(time: tuple[int, float] | None) -> str | None:
    if time is None:
        return None
    moment = datetime(1970, 1, 1) + timedelta(seconds=time[0]) + timedelta(seconds=time[1])
    return moment.isoformat(timespec="microseconds") + "Z"


def json_line(record: Record) -> bytes:
    document = record | {
        "time": iso_time(record["time"]),
        "state": [STATE_NAMES[state] for state in record["state"].tolist()],
        "version": LOG_VERSION,
    }
    for key in _DECIMALS.keys() & record.keys():
        document[key] = np.round(record[key].astype(float), _DECIMALS[key])
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


class JsonlWriter:
    """Hands each record to the system at once, so that a crash loses none before it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file: BinaryIO = sys.stdout.buffer if path == "-" else open(path, "wb")  # noqa: SIM115

    def __call__(self, record: Record) -> None:
        self._file.write(json_line(record))
        self._file.flush()

    def close(self) -> None:
        if self._file is not sys.stdout.buffer:
            self._file.close()


class jsonl_sink(record_sink):
    """Writes the messages on `in` to a log; `-` is standard output."""

    def __init__(self, path: str | os.PathLike[str] = "-") -> None:
        super().__init__(JsonlWriter(path), name="specsense_jsonl_sink")
