"""A row's date and time, which the writers give in local time with no zone."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

_DATES = (
    re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"),
    re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})"),
)
_TIME = re.compile(r"(\d\d?):(\d\d):(\d\d)(\.\d+)? ?([AP]M)?")
# A machine without a clock starts there, and `--rtl-power` counts undated input from there.
UNDATED_YEAR = 1970


class Stamp(NamedTuple):
    """Seconds since 1970 in UTC. The two differ only in the hour that comes twice when summer time ends."""

    earlier_s: float
    later_s: float
    is_dated: bool


def _date_of(text: str) -> tuple[int, int, int]:
    for pattern in _DATES:
        if match := pattern.fullmatch(text):
            return int(match["year"]), int(match["month"]), int(match["day"])
    raise ValueError(f"the date {text[:20]!r} may have its day or its month first: write it as 2025-03-01")


@lru_cache(maxsize=16)
def parse_stamp(date: str, time: str) -> Stamp:
    year, month, day = _date_of(date.strip())
    if not (match := _TIME.fullmatch(time.strip())):
        raise ValueError(f"the time {time.strip()[:20]!r} is incomplete: write it as 14:30:00")
    hour, minute, second = map(int, match.groups()[:3])
    if match[5]:
        hour = hour % 12 + 12 * (match[5] == "PM")
    moment, fraction_s = datetime(year, month, day, hour, minute, second), float(match[4] or 0)
    if not UNDATED_YEAR <= year < 3000:
        raise ValueError(f"the year {year} is not plausible")
    if year == UNDATED_YEAR:
        since_s = (moment - datetime(year, 1, 1)).total_seconds() + fraction_s
        return Stamp(since_s, since_s, is_dated=False)
    earlier_s, later_s = sorted(moment.replace(fold=fold).timestamp() + fraction_s for fold in (0, 1))
    return Stamp(earlier_s, later_s, is_dated=True)
