"""A survey's figures in words, for the page and the terminal alike."""

import math
from collections.abc import Iterator

from ..analysis.surveys import Survey, Surveys
from ..analysis.tally import MAX_CHANNELS
from ..core.records import Keys
from ..core.times import format_time
from ..core.units import counted, format_seconds
from .level_wording import level_cautions

NOTHING = "–"
# A sweep's visits differ a little in length without that being worth a remark.
SAME_FRAME_RATIO = 1.25


def length(seconds: float) -> str:
    if not math.isfinite(seconds):
        return NOTHING
    if seconds < 120:
        return format_seconds(seconds)
    return f"{seconds / 60:.3g} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def percent(share: float) -> str:
    if math.isnan(share):
        return "unknown"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def moment(time_s: float, dated: bool, timespec: str = "seconds") -> str:
    if not math.isfinite(time_s):
        return NOTHING
    return format_time(time_s, 0, timespec).replace("T", " ")[:-1] if dated else f"{length(time_s)} in"


def frame_length(survey: Survey) -> str:
    shortest_s, longest_s = survey.tally.shortest_frame_s, survey.tally.longest_frame_s
    if longest_s > SAME_FRAME_RATIO * shortest_s:
        return f"{length(shortest_s)} to {length(longest_s)}"
    return length(longest_s or math.nan)


def span(survey: Survey) -> str:
    tally = survey.tally
    duration = length(tally.end_s - tally.start_s)
    if not tally.dated:
        return f"{duration}, undated"
    return f"{moment(tally.start_s, True)} to {moment(tally.end_s, True)} UTC ({duration})"


def _covers_a_time_twice(survey: Survey) -> bool:
    tally = survey.tally
    if not tally.dated or survey.timeline.left_out_undated:
        return False
    return bool(tally["observed_s"].max(initial=0) > 1.01 * (tally.end_s - tally.start_s))


def never_free(count: int) -> str:
    return (
        f"No duty cycle is given for {counted(count, 'channel')} that could be judged busy but hardly ever "
        "free. This happens at the edge of the span or beside a strong signal."
    )


def origin(run: Keys) -> str:
    """The file or the radio that was sensed."""
    return str(run.get("input") or run.get("device") or "")


def listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]}, {names[1]} and others"


def how_made(run: Keys) -> str:
    """The facts on which a survey's figures depend most."""
    patterns = {
        "input": "from {}",
        "device": "from the radio {}",
        "gain_db": "at a gain of {} dB",
        "recorded_gain": "recorded at a gain of {} dB",
        "level_offset": "with the level offset {}",
        "antenna_factor": "with the antenna factor {}",
        "model": "with the model {}",
        "baseline": "with the baseline {}",
        "pfa": "at a false-alarm rate of {}",
        "version": "by gr-specsense {}",
        "store": "into the store {}",
    }
    parts = [pattern.format(run[key]) for key, pattern in patterns.items() if run.get(key) is not None]
    return f"Sensed {', '.join(parts)}."


def _merging_cautions(surveys: Surveys) -> Iterator[str]:
    yield (
        "A channel that several sensors watch is busy while any of them finds it busy. The false-alarm rate "
        "is divided among them."
    )
    undated = sum(not each.tally.dated or each.timeline.left_out_undated for each in surveys.sensors)
    if undated > 1:
        yield (
            "The undated logs of different sensors are assumed to begin at the same time. If they did not, "
            "scan each recording again with --start-time."
        )
    if undated and surveys.whole.tally.dated:
        yield (
            "Undated logs cannot be aligned with dated ones, so their time is added to that of the dated "
            "logs."
        )
    if surveys.is_out_of_order:
        yield (
            "Some records came out of order, so their time is added to the other sensors' and not merged "
            "with it. Give each sensor's log once, as a file."
        )


def cautions(surveys: Surveys) -> Iterator[str]:
    whole, sensors = surveys.whole, surveys.sensors
    tally = whole.tally
    if tally.longest_frame_s > SAME_FRAME_RATIO * tally.shortest_frame_s:
        yield "The frames differ in length. Short bursts look longer in the longer frames."
    if tally.clipped_frames:
        yield f"Clipping in {tally.clipped_frames} of {tally.frames} frames. Clipping causes false signals."
    if unseen := int((tally["observed_s"] == 0).sum()):
        yield (
            f"{unseen} of {len(tally.bands)} channels were never observed, or could not be judged. "
            "They are unknown, not free."
        )
    if one_sided := int(tally.never_free.sum()):
        yield never_free(one_sided)
    yield from level_cautions(tally, is_merged=len(sensors) > 1)
    if any(map(_covers_a_time_twice, sensors)):
        yield "One sensor's records cover some times twice, and count twice: look for a copy of a log."
    if len(sensors) > 1:
        yield from _merging_cautions(surveys)
    if whole.timeline.left_out_undated:
        yield "Undated logs count in the totals, but not in the busy hour or the pictures over time."
    if tally.index.overflowed:
        yield f"Only the first {MAX_CHANNELS} channels are counted."


def hz_decimals(values_hz: list[float], narrowest_hz: float, scale: float) -> int:
    """Enough to tell the bands apart, and up to two more where that makes the values exact."""
    least = max(0, 1 - math.floor(math.log10(narrowest_hz / scale)))
    for decimals in range(least, least + 3):
        if all(abs(round(hz / scale, decimals) * scale - hz) < 0.01 for hz in values_hz):
            return decimals
    return least + 1
