"""The sensor's answer beside the truth, for each band of each frame."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.specsense import Pipeline, Settings
from gnuradio.specsense.core.records import Frame
from gnuradio.specsense.sources.files.recording import Recording

from ..data.annotations import Box, open_annotated
from ..simulation.samples import Simulation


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


def _sense(recording: Recording, options: dict[str, Any]) -> tuple[list[Frame], float]:
    """The records, and the width of a bin."""
    records: list[Frame] = []
    pipeline = Pipeline(recording, Settings(**options), [records.append])
    pipeline.run()
    return records, recording.rate_hz / pipeline.fft_size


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
    for box in boxes:
        share = box.overlap(*spans.T)
        rows = np.flatnonzero(share)
        shared_hz = np.minimum(high_hz[rows], box.high_hz) - np.maximum(low_hz[rows], box.low_hz)
        touched[rows] |= ~(shared_hz < -bin_hz)
        inside = shared_hz >= min(2 * bin_hz, box.high_hz - box.low_hz)
        busy[rows] |= inside & (share[rows, None] >= 0.5)
        # A carrier's SNR is that of its peak, in a bin of a 1,024-point FFT.
        signal_hz = shared_hz if box.high_hz > box.low_hz else 1.5 * records[0].rate_hz / 1024
        in_band = 10 ** (box.snr_db / 10) * share[rows, None] * signal_hz / (high_hz - low_hz)[rows]
        snr[rows] += np.where(inside, in_band, 0)
    snr_db = np.where(np.isnan(snr), measured_db, 10 * np.log10(np.maximum(snr, 1e-9)))
    bands_hz = np.column_stack([low_hz[0], high_hz[0]])
    frames_s = spans / records[0].rate_hz
    return Cells(frames_s, bands_hz, state, airtime, probability, snr_db, busy, ~touched)


def sense_annotated(path: str | os.PathLike[str], **sensor_options: Any) -> Cells:
    recording, boxes = open_annotated(path)
    records, bin_hz = _sense(recording, sensor_options)
    return _cells(records, boxes, bin_hz)


def sense_simulation(simulation: Simulation, **sensor_options: Any) -> Cells:
    with tempfile.TemporaryDirectory() as folder:
        return sense_annotated(simulation.save(Path(folder, "scene")), **sensor_options)
