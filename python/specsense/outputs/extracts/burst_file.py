"""One burst as a SigMF recording."""

import os
import re
from pathlib import Path

import numpy as np
import orjson

from ... import __version__
from ...core.files import errors_named
from ...core.records import Keys
from ...core.times import format_time
from ...core.units import without_minus_zero
from ...sensing.extraction.burst import Burst
from ..base import Context
from ..sigmf.annotation import EXTENSION, GENERATOR
from .folder import MARK, Folder

DATATYPES = {"cf32": "cf32_le", "cu8": "cu8"}
SIGMF_VERSION = "1.2.0"
METADATA_GROWTH_BYTES = 512  # The final measurements may take more digits than the first
# 8 bits are scaled so that the peak of the start is 3 dB under full scale, where rtl_433 needs no setting.
CU8_PEAK, CU8_START_SAMPLES = 0.7, 1 << 18


def _plain(number: float, decimals: int) -> str:
    return np.format_float_positional(without_minus_zero(number, decimals), decimals, trim="-")


def _stem(burst: Burst) -> str:
    """Names sort by time. rtl_433 reads a number before M as the centre, and one before k as the rate."""
    start = burst.dated(burst.sample_start)
    moment = (
        re.sub("[-:]", "", format_time(*start.time)) if start.time else f"{max(start.elapsed_s, 0):013.6f}s"
    )
    return f"{moment}_{_plain(burst.passband.center_hz / 1e6, 4)}M_{_plain(burst.passband.rate_hz / 1e3, 3)}k"


def _known(keys: Keys) -> Keys:
    return {key: value for key, value in keys.items() if value is not None}


def _rounded(value_db: float | None) -> float | None:
    return round(value_db, 2) if value_db is not None and np.isfinite(value_db) else None


class BurstFile:
    def __init__(self, folder: Folder, burst: Burst, datatype: str, context: Context) -> None:
        self._folder, self._burst, self._datatype, self._context = folder, burst, datatype, context
        self._draft: Path | None = None
        self._scale = 1.0 if datatype == "cf32" else 0.0  # Until the start has been seen
        self._unscaled: list[np.ndarray] = []
        self._count = self._metadata_bytes = 0
        self._is_cut_short = False

    def write(self, samples: np.ndarray) -> None:
        if self._scale:
            self._append(samples)
            return
        self._unscaled.append(samples)
        if sum(map(len, self._unscaled)) >= CU8_START_SAMPLES:
            self._choose_scale()

    def _choose_scale(self) -> None:
        samples, self._unscaled = np.concatenate(self._unscaled), []
        peak = float(np.abs(samples[np.isfinite(samples)]).max(initial=0))
        self._scale = CU8_PEAK / peak if peak else 1.0
        self._append(samples)

    def _append(self, samples: np.ndarray) -> None:
        if self._is_cut_short or not len(samples):
            return
        data = samples
        if self._datatype == "cu8":
            values = np.nan_to_num(samples.view(np.float32) * self._scale)
            data = np.clip(np.rint(128 * values + 127.5), 0, 255).astype(np.uint8)
        promised_bytes = 0 if self._draft else len(self._metadata()) + METADATA_GROWTH_BYTES
        if not self._folder.take_room(data.nbytes, promised_bytes):
            self._is_cut_short = True
            return
        self._metadata_bytes += promised_bytes
        self._draft = self._draft or self._folder.new_draft(_stem(self._burst))
        # It is not kept open, since hundreds of signals may be on the air at once.
        with errors_named(self._draft), self._draft.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(data.data)
        self._count += len(samples)

    def finish(self) -> str | None:
        """Gives the recording's name, if there is one."""
        if self._unscaled:
            self._choose_scale()
        if not self._draft:
            return None
        metadata = self._metadata()
        name = self._folder.publish(self._draft, _stem(self._burst), metadata)
        self._folder.keep_promise(self._metadata_bytes, len(metadata))
        return name

    def _metadata(self) -> bytes:
        burst, passband, recording = self._burst, self._burst.passband, self._context.recording
        start = burst.dated(burst.sample_start)
        origin = {
            "input": recording.name if recording and recording.path else None,
            "sensor": self._context.sensor_name or None,
            "id": burst.signal.id,
            "part": burst.part,
            "sample_start": burst.sample_start,
            "elapsed_s": start.elapsed_s,
            "decimation": passband.decimation,
            "passband_hz": 2 * passband.pass_hz,
            "scale": self._scale,
            "lacks_start": burst.lacks_start,
            "cut_short": self._is_cut_short,
        }
        description = {
            "core:datatype": DATATYPES[self._datatype],
            "core:sample_rate": passband.rate_hz,
            "core:version": SIGMF_VERSION,
            "core:recorder": f"{GENERATOR} {__version__}",
            "core:extensions": [EXTENSION],
            MARK: _known(origin),
        }
        capture = {
            "core:sample_start": 0,
            "core:frequency": passband.center_hz,
            "core:datetime": format_time(*start.time) if start.time else None,
        }
        keys = {"global": description, "captures": [_known(capture)], "annotations": self._annotations()}
        return orjson.dumps(keys, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)

    def _annotations(self) -> list[Keys]:
        """Where the signal lies between the margins."""
        burst, signal = self._burst, self._burst.signal
        start, end = (
            min(max(round((sample - burst.sample_start) / burst.passband.decimation), 0), self._count)
            for sample in (signal.sample_start, burst.position if signal.is_open else signal.sample_end)
        )
        annotation = {
            "core:sample_start": start,
            "core:sample_count": end - start,
            "core:freq_lower_edge": signal.low_hz,
            "core:freq_upper_edge": signal.high_hz,
            "specsense:power_db": _rounded(signal.power_db),
            "specsense:snr_db": _rounded(signal.snr_db),
            "specsense:gain_db": signal.gain_db,
            "specsense:power_dbm": _rounded(signal.power_dbm),
            "specsense:field_dbuv_m": _rounded(signal.field_dbuv_m),
        }
        return [_known(annotation)]
