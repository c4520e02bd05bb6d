"""A `summary` message as a reading. Its figures must be possible together, as well as each alone."""

import msgspec
import numpy as np

from ... import BUSY, FREE, STATE_NAMES, UNKNOWN
from ...analysis.activity import Activity, Runs
from ...analysis.readings import Reading
from ...analysis.summaries import tally_of
from ...analysis.tally import Tally
from ...core.records import CALIBRATED_KEYS, Keys, Summary
from ...core.settings import DEFAULT_PFA
from ...outputs.jsonl.lines import MAX_DB
from ...outputs.mqtt.summary import FIGURES, MOST_RUNS, MOST_SHARE
from ..store.periods import MINUTE_S
from .messages import (
    MOST_CHANNELS,
    Column,
    Detail,
    Malformed,
    Oversized,
    ToldActivity,
    ToldRuns,
    ToldSummary,
    check_time,
    parsed_time,
)

# The store keeps each minute of a summary apart. This lets in a day of 64 channels and their spectrum.
MOST_CELLS = 500_000  # Minutes, times channels and bins
# Figures are rounded, and frames that the host's clock dates may overlap a little.
SLACK_SHARE, SLACK_S = 0.02, 1e-3
MOST_FIGURE = 1e12  # A count, or a run's length in seconds
# Higher levels are taken as this. The store's 32-bit sums hold 385 dB, of which a day's seconds take 50.
HIGHEST_DB = 300.0
_STATE_CODES = {name: code for code, name in enumerate(STATE_NAMES)}
_LEVEL_ENDINGS = ("_db", "_dbm", "_dbuv_m")
_CALIBRATED_PAIRS = [(key, f"peak_{key}") for key in CALIBRATED_KEYS]
# Each time, and the one of which it is a part.
_PARTS = (("air_s", "busy_s"), ("snr_measured_s", "busy_s"), ("busy_s", "observed_s"))


def _require(holds: object, fault: str) -> None:
    if not (holds.all() if isinstance(holds, np.ndarray) else holds):
        raise Malformed(fault)


def _array(column: Column, size: int, key: str) -> np.ndarray:
    if not isinstance(column, list):
        return np.full(size, np.nan if column is None else column)
    _require(len(column) == size, f"its {key} has {len(column)} values in place of {size}")
    return np.array(column, float)


def _plain_figures(message: ToldSummary) -> Keys:
    """What follows from duty cycles alone. The rest is unknown."""
    bands = message.bands
    duty = np.array([band.duty_cycle for band in bands], float)
    observed_s = np.array([band.observed_s for band in bands])
    # A band that was observed and has no duty cycle was busy whenever it could be judged.
    air_s = np.nan_to_num(duty, nan=1) * observed_s
    figures = {key: np.full(len(bands), np.nan if key.endswith(_LEVEL_ENDINGS) else 0.0) for key in FIGURES}
    figures |= {"observed_s": observed_s, "watched_s": observed_s, "visits": observed_s / message.frame_s}
    figures |= {"air_s": air_s, "busy_s": air_s, "unjudged_s": np.isnan(duty) * observed_s}
    for key, peak_key in _CALIBRATED_PAIRS:
        figures[key] = np.array([getattr(band, key) for band in bands], float)
        if np.isnan(figures[key]).all():
            del figures[key], figures[peak_key]
    return figures


def _plain_detail(message: ToldSummary) -> Detail:
    return Detail(
        duration_s=message.period_s,
        frames=max(round(message.period_s / message.frame_s), 1),
        clipped_frames=0,
        shortest_frame_s=message.frame_s,
        longest_frame_s=message.frame_s,
        gain_db=None,
        pfa=DEFAULT_PFA,
        clear_bands=[],
        figures={},
    )


def _told_figures(detail: Detail, size: int) -> Keys:
    absent = {key for pair in _CALIBRATED_PAIRS if pair[0] not in detail.figures for key in pair}
    missing = sorted(FIGURES.keys() - absent - detail.figures.keys())
    _require(not missing, f"its figures lack {', '.join(missing)}")
    return {key: _array(detail.figures[key], size, key) for key in FIGURES if key not in absent}


def _check_figures(figures: Keys, length_s: float) -> None:
    slack_s = SLACK_SHARE * length_s + SLACK_S
    for key, values in figures.items():
        if key.endswith(_LEVEL_ENDINGS):
            _require(~(np.abs(values) >= MAX_DB), f"its {key} is impossible")
            figures[key] = np.minimum(values, HIGHEST_DB)
        elif key.startswith("longest"):  # It may have begun in an earlier period. With no run, it is null
            _require(~((values < 0) | (values > MOST_FIGURE)), f"its {key} is impossible")
        else:
            most = length_s + slack_s if key.endswith("_s") else MOST_FIGURE
            _require((values >= 0) & (values <= most), f"its {key} is negative, missing or too large")
    for part, whole in _PARTS:
        _require(figures[part] <= figures[whole] + slack_s, f"its {part} is more than its {whole}")
    for part, whole in reversed(_PARTS):
        figures[part] = np.minimum(figures[part], figures[whole])


def _spectra(detail: Detail) -> list[Keys]:
    for each in detail.spectra:
        levels = [each.power_db, each.peak_power_db]
        if each.power_dbm or each.peak_power_dbm:
            levels += [each.power_dbm or [], each.peak_power_dbm or []]
        _require(len(set(map(len, levels))) == 1, "the levels of a spectrum differ in number")
        _require(each.low_hz < each.high_hz, "a spectrum has no width")
    return [
        {
            key: np.minimum(np.array(value, float), HIGHEST_DB) if isinstance(value, list) else value
            for key, value in each.items()
        }
        for each in msgspec.to_builtins(detail.spectra)
    ]


def _runs(told: ToldRuns, tally: Tally) -> Runs:
    band, length_s = np.array(told.band, int), tally.end_s - tally.start_s
    start_s, end_s, share = (_array(getattr(told, key), len(band), key) for key in Runs._fields[1:])
    _require(band < len(tally.bands), "its activity is in a band that it does not have")
    is_within = (start_s >= -SLACK_S) & (start_s <= end_s) & (end_s <= length_s + SLACK_S)
    _require(is_within & (share >= 0) & (share <= MOST_SHARE), "its activity has an impossible time or share")
    start_s, end_s = (tally.start_s + each.clip(0, length_s) for each in (start_s, end_s))
    return Runs(band, start_s, end_s, share)


def _activity(told: ToldActivity | None, tally: Tally) -> Activity:
    if not told:
        return Activity.of_tally(tally)
    kinds = told.observed, told.clear, told.faint
    if sum(len(each.band) for each in kinds) > MOST_RUNS:
        raise Oversized(f"its activity has more than {MOST_RUNS} stretches of time")
    observed, clear, faint = (_runs(each, tally) for each in kinds)
    size, slack_s = len(tally.bands), SLACK_SHARE * (tally.end_s - tally.start_s) + SLACK_S
    errors_s = [
        observed.seconds(size) - tally["observed_s"],
        clear.seconds(size) + faint.seconds(size) - tally["air_s"],
    ]
    # As when a clock was set back. Fusing by such times could call a band free that nobody observed.
    if np.abs(errors_s).max() > slack_s:
        return Activity.of_tally(tally)
    observed = observed.where(tally["observed_s"][observed.band] > 0)
    return Activity(tally.bands, observed, clear, faint, told.step_s)


def _tally(message: ToldSummary, detail: Detail, now_s: float) -> Tally:
    bands, time = message.bands, parsed_time(message.time, now_s)
    check_time(time[0] + detail.duration_s, now_s)
    cells = len(bands) + sum(len(each.power_db) for each in detail.spectra)
    if len(bands) > MOST_CHANNELS or cells * detail.duration_s / MINUTE_S > MOST_CELLS:
        raise Oversized("it has too many channels, or too long a period for so many")
    low_hz, high_hz = np.array([(band.low_hz, band.high_hz) for band in bands]).T
    _require(low_hz < high_hz, "a band has no width")
    _require(detail.clipped_frames <= detail.frames, "more of its frames clipped than it has")
    _require(time[0] + detail.duration_s > time[0], "it has no length")
    figures = _told_figures(detail, len(bands)) if message.detail else _plain_figures(message)
    _check_figures(figures, max(message.period_s, detail.duration_s))
    summary = Summary(
        time=time,
        elapsed_s=None,
        low_hz=low_hz,
        high_hz=high_hz,
        name=[band.name or "" for band in bands],
        duration_s=detail.duration_s,
        period_s=message.period_s,
        frames=detail.frames,
        clipped_frames=detail.clipped_frames,
        frame_s=detail.longest_frame_s,
        shortest_frame_s=detail.shortest_frame_s,
        mean_duty_cycle=None,
        duty_cycle=np.zeros(0),  # A tally works it out
        spectra=_spectra(detail),
        gain_db=detail.gain_db,
        **figures,
    )
    tally = tally_of(summary)
    _require(len(set(tally.bands)) == len(bands), "it has the same band twice")
    return tally


def reading_of(message: ToldSummary, now_s: float) -> Reading:
    """For a message that has bands. Raises Malformed."""
    detail = message.detail or _plain_detail(message)
    tally = _tally(message, detail, now_s)
    state = np.array([_STATE_CODES[band.state] for band in message.bands], np.uint8)
    state[(state == FREE) & (tally["observed_s"] == 0)] = UNKNOWN
    _require(
        max(detail.clear_bands, default=0) < len(state), "its clear_bands names a band that it does not have"
    )
    is_clear = np.zeros(len(state), bool)
    is_clear[detail.clear_bands] = True
    signals = None if message.open_signals is None else [each.checked(now_s) for each in message.open_signals]
    return Reading(
        sensor=message.sensor,
        run=str(message.run),
        watch=message.watch,
        tally=tally,
        activity=_activity(detail.activity, tally),
        state=state,
        is_clear=is_clear & (state == BUSY),
        pfa=detail.pfa,
        signals=signals,
        dropped_frames=message.dropped_frames,
        gaps=message.gaps,
    )
