"""The sensor's answer beside the truth, for each band of each frame."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.specsense import Pipeline, Settings
from gnuradio.specsense.core.records import Frame, Signal
from gnuradio.specsense.outputs.base import Output
from gnuradio.specsense.sources.files.recording import Recording

from ..data.annotations import Box, open_annotated
from ..simulation.samples import Simulation
from .boxes import Matches, match_boxes


@dataclass(frozen=True)
class Cells:
    """[frame, band]. A cell that a signal only grazes is neither busy nor free."""

    frames_s: np.ndarray  # [frame, (start, stop)]
    bands_hz: np.ndarray  # [band, (low, high)], in the first frame
    state: np.ndarray
    airtime: np.ndarray
    probability: np.ndarray
    snr_db: np.ndarray  # The true one where that is known, else the sensor's, which may be NaN
    busy: np.ndarray
    free: np.ndarray
    matches: Matches | None = None  # Of the signals that were listed


class _Collector(Output):
    """An output, unlike a function, makes the pipeline look for signals."""

    def __init__(self) -> None:
        self.records: list[Frame] = []
        self.signals: dict[int, Signal] = {}

    def write(self, record: Frame) -> None:
        self.records.append(record)
        self.signals |= {each.id: each for each in record.signals or ()}


def _cells(records: list[Frame], boxes: list[Box], bin_hz: float) -> Cells:
    # A raster may hold one channel more at one tuning than at another.
    count = min(len(record.state) for record in records)
    state, probability, measured_db, low_hz, high_hz = (
        np.array([getattr(record, key)[:count] for record in records])
        for key in ("state", "probability", "snr_db", "low_hz", "high_hz")
    )
    airtime = np.array([record.airtime[:count] for record in records])
    spans = np.array([(r.sample_start, r.sample_start + r.sample_count) for r in records])
    busy, touched, snr = np.zeros(state.shape, bool), np.zeros(state.shape, bool), np.zeros(state.shape)
    starts, ends = spans.T.copy()
    for box in boxes:
        rows = slice(ends.searchsorted(box.start, "right"), starts.searchsorted(box.end))
        share = box.overlap(starts[rows], ends[rows])[:, None]
        shared_hz = np.minimum(high_hz[rows], box.high_hz) - np.maximum(low_hz[rows], box.low_hz)
        touched[rows] |= ~(shared_hz < -bin_hz)
        inside = shared_hz >= min(2 * bin_hz, box.high_hz - box.low_hz)
        busy[rows] |= inside & (share >= 0.5)
        # A carrier's SNR is that of its peak, in a bin of a 1,024-point FFT.
        signal_hz = shared_hz if box.high_hz > box.low_hz else 1.5 * records[0].rate_hz / 1024
        in_band = 10 ** (box.snr_db / 10) * share * signal_hz / (high_hz - low_hz)[rows]
        snr[rows] += np.where(inside, in_band, 0)
    snr_db = np.where(np.isnan(snr), measured_db, 10 * np.log10(np.maximum(snr, 1e-9)))
    bands_hz = np.column_stack([low_hz[0], high_hz[0]])
    frames_s = spans / records[0].rate_hz
    return Cells(frames_s, bands_hz, state, airtime, probability, snr_db, busy, ~touched)


def sense(recording: Recording, truth: list[Box], **sensor_options: Any) -> Cells:
    heard = _Collector()
    pipeline = Pipeline(recording, Settings(**sensor_options), [heard])
    pipeline.run()
    cells = _cells(heard.records, truth, recording.rate_hz / pipeline.fft_size)
    if not pipeline.settings.signals:
        return cells
    signals = [each for each in heard.signals.values() if each.phase != "merged"]
    return replace(cells, matches=match_boxes(truth, signals, pipeline.fft_size, recording.rate_hz))


def sense_simulation(simulation: Simulation, **sensor_options: Any) -> Cells:
    with tempfile.TemporaryDirectory() as folder:
        return sense(*open_annotated(simulation.save(Path(folder, "scene"))), **sensor_options)
