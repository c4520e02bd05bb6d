"""Logs: one record a line, in strict JSON."""

import os

import numpy as np
import orjson

from .. import STATE_NAMES
from ..analysis.batches import length_s, start_s
from ..analysis.meter import Periods
from ..analysis.summaries import spectra_of, summary_of
from ..analysis.tally import Tally
from ..core.times import format_time
from ..runtime.closing import closing_sink
from ..runtime.sinks import Record
from .log_file import LogFile

LOG_VERSION = 1
_DECIMALS = {"probability": 4, "power_db": 2, "snr_db": 2, "spectrum_db": 1}
_AIRTIME_DECIMALS = 4
_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE


def iso_time(time: tuple[int, float] | None) -> str | None:
    return None if time is None else format_time(*time)


def json_line(record: Record) -> bytes:
    document = record | {"time": iso_time(record["time"]), "version": LOG_VERSION}
    if "state" in record:
        document["state"] = [STATE_NAMES[state] for state in record["state"].tolist()]
    for key in _DECIMALS.keys() & record.keys():
        document[key] = record[key].astype(float).round(_DECIMALS[key])
    if "airtime" in record:
        airtime = record["airtime"].astype(float)
        # Rounding must not take a busy band off the air.
        least = 10.0**-_AIRTIME_DECIMALS * (airtime > 0)
        document["airtime"] = np.maximum(airtime, least).round(_AIRTIME_DECIMALS)
    return orjson.dumps(document, option=_JSON_OPTIONS)


class JsonlWriter:
    """Writes each record, or with `period_s` one summary a period. The rest is `LogFile`'s."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        append: bool = False,
        period_s: float | None = None,
        rotate_s: float = 0,
        rotate_bytes: float = 0,
        sensor_name: str | None = None,
        keep_spectrum: bool = True,
    ) -> None:
        self._periods = Periods(period_s, self._write_summary) if period_s else None
        self._sensor = {"sensor": sensor_name} if sensor_name else {}
        self._keep_spectrum = keep_spectrum
        self._file = LogFile(path, append, rotate_s, rotate_bytes)

    def __call__(self, record: Record) -> None:
        if "spectrum_db" in record and not self._keep_spectrum:
            record = {key: value for key, value in record.items() if key != "spectrum_db"}
        if self._periods:
            self._periods(record)
        else:
            self._file.write(json_line(record | self._sensor), start_s(record) + length_s(record) / 2)

    def _write_summary(self, tally: Tally) -> None:
        spectra = {"spectra": spectra_of(tally)} if tally.spectra else {}
        line = json_line(summary_of(tally) | spectra | self._sensor)
        self._file.write(line, (tally.start_s + tally.end_s) / 2)

    def close(self) -> None:
        try:
            if self._periods:
                self._periods.close()
        finally:
            self._file.close()


class jsonl_sink(closing_sink):
    """Writes the messages on `in` to a log; `-` is standard output.

    Flowgraphs are run again and again, so it appends unless told otherwise. `period` and `rotate`
    are in seconds, and 0 turns them off.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = "-",
        append: bool = True,
        period: float = 0,
        rotate: float = 0,
        sensor_name: str = "",
    ) -> None:
        writer = JsonlWriter(path, append, period, rotate, sensor_name=sensor_name)
        super().__init__(writer, name="specsense_jsonl_sink")
