"""A reading as the keys of a `summary` message. docs/live.md explains them, and a hub reads them back."""

import math

import numpy as np

from ... import STATE_NAMES
from ...analysis.activity import Activity, Runs
from ...analysis.power import PowerSums
from ...analysis.readings import Reading
from ...analysis.summaries import summary_of
from ...analysis.tally import Tally
from ...core.records import CALIBRATED_KEYS, Band, Keys, Signal, Summary, arrays_of
from ..jsonl.lines import signal_keys

# A log's figures for each band, with their decimals. The edges are in `bands`, and the duty cycle follows.
FIGURES = {
    key: numbers.decimals
    for key, numbers in arrays_of(Summary).items()
    if key not in ("low_hz", "high_hz", "duty_cycle")
}
# At about 25 bytes each. Ten seconds of 16 channels fit, even if each changes in every other frame.
MOST_RUNS = 8192
FINEST_CELLS = 8 * MOST_RUNS  # Over all bands. Coarsening starts here, since most cells join a neighbour
MOST_SHARE = 2  # Of a stretch. Frames that the host's clock dates may overlap, and must still add up
MOST_BINS = 1024  # Of each spectrum: as fine as a page can show
# In one message, at about 400 bytes each. So many names of channels take as much room as a signal does.
MOST_SIGNALS, NAMES_PER_SIGNAL = 2000, 16


def weight_of(signal: Signal) -> float:
    return 1 + len(signal.channels) / NAMES_PER_SIGNAL


def _bounded(activity: Activity, length_s: float) -> Activity:
    """Coarsened until it fits a message, or until one step is all of its time.

    Times that are finer than its own step are of no use to a hub, and are mostly a host clock's jitter.
    """
    if activity.size <= MOST_RUNS and not activity.step_s:
        return activity
    # Powers of two, so that coarsening it again later divides no step.
    step_s = max(2.0 ** math.ceil(math.log2(length_s * len(activity.bands) / FINEST_CELLS)), activity.step_s)
    while (coarse := activity.coarsened(step_s)).size > MOST_RUNS and step_s < length_s:
        step_s *= 2
    return coarse if coarse.size < activity.size else activity


class Gathering:
    """The time that one summary will tell of. Its memory does not grow with that time."""

    def __init__(self) -> None:
        self.tally = Tally()
        self._activities: list[Activity] = []
        self._new_runs = 0

    def add(self, tally: Tally, activity: Activity) -> None:
        self.tally.add(tally)
        self._activities.append(activity)
        self._new_runs += activity.size
        if self._new_runs > FINEST_CELLS:
            self._activities, self._new_runs = [self.activity()], 0

    def activity(self) -> Activity:
        if not self._activities:
            return Activity.of_tally(self.tally)
        return _bounded(Activity.joined(self._activities), self.tally.end_s - self.tally.start_s)


def band_keys(band: Band, state: int) -> Keys:
    low_hz, high_hz, name = band
    named = {"name": name} if name else {}
    return named | {"low_hz": low_hz, "high_hz": high_hz, "state": STATE_NAMES[state]}


def _column(values: np.ndarray, decimals: int | None) -> np.ndarray | float:
    """One number stands for a list in which all are the same. NaN is written as null."""
    values = values.astype(float).round(decimals or 0)
    if len(values) and ((values == values[0]).all() or np.isnan(values).all()):
        return float(values[0])
    return values


def _run_keys(runs: Runs, start_s: float) -> Keys:
    return {
        "band": runs.band.astype(int),
        "start_s": _column(runs.start_s - start_s, 6),
        "end_s": _column(runs.end_s - start_s, 6),
        "share": _column(np.clip(runs.share, 0, MOST_SHARE), 6),
    }


def _with_coarse_spectra(tally: Tally) -> Tally:
    coarse = Tally.sum_of([tally])
    coarse.spectra = {}
    for key, sums in tally.spectra.items():
        firsts = np.linspace(0, key.bins, min(key.bins, MOST_BINS), endpoint=False).round().astype(int)
        sizes = np.diff(firsts, append=key.bins)
        power_s, observed_s = (
            np.add.reduceat(each, firsts) / sizes for each in (sums.power_s, sums.observed_s)
        )
        peak = np.maximum.reduceat(sums.peak, firsts)
        coarse.spectra[key._replace(bins=len(firsts))] = PowerSums(power_s, observed_s, peak)
    return coarse


def _detail(reading: Reading) -> Keys:
    tally, activity = reading.tally, reading.activity
    summary = summary_of(_with_coarse_spectra(tally))
    as_told = np.argsort(tally.order())  # A log has its bands in order of frequency
    detail: Keys = {
        "duration_s": summary.duration_s,
        "frames": summary.frames,
        "clipped_frames": summary.clipped_frames,
        "shortest_frame_s": summary.shortest_frame_s,
        "longest_frame_s": summary.frame_s,
        "gain_db": summary.gain_db,
        "pfa": reading.pfa,
        "clear_bands": np.flatnonzero(reading.is_clear),
        "figures": {
            key: _column(values[as_told], decimals)
            for key, decimals in FIGURES.items()
            if (values := getattr(summary, key)) is not None
        },
        "spectra": summary.spectra or [],
    }
    if activity.size <= MOST_RUNS:
        detail["activity"] = {"step_s": activity.step_s} | {
            kind: _run_keys(getattr(activity, kind), tally.start_s) for kind in ("observed", "clear", "faint")
        }
    return detail


def summary_keys(reading: Reading, period_s: float, frame_s: float) -> Keys:
    """The tally must have one gain, and the activity must have its bands. Only open signals are told."""
    tally = reading.tally
    columns = {"duty_cycle": tally.duty_cycle.round(4), "observed_s": tally["observed_s"].round(4)} | {
        key: tally.calibrated[key].mean_db.round(1) for key in CALIBRATED_KEYS if key in tally.calibrated
    }
    bands = list(map(band_keys, tally.bands, reading.state.tolist()))
    for key, values in columns.items():
        for band, value in zip(bands, values.tolist(), strict=True):
            band[key] = value
    keys = {
        "period_s": round(period_s, 6),
        "frame_s": frame_s,
        "dropped_frames": reading.dropped_frames,
        "gaps": reading.gaps,
        "bands": bands,
    }
    still_open = [each for each in reading.signals or () if each.is_open]
    if reading.signals is not None and sum(map(weight_of, still_open)) <= MOST_SIGNALS:
        keys["open_signals"] = list(map(signal_keys, still_open))
    if bands:
        keys["detail"] = _detail(reading)
    return keys
