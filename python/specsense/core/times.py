"""UTC in ISO 8601, as files and people write it."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

NS = 10**9
_EPOCH = datetime(1970, 1, 1)
_ISO = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)(?:[T _](\d\d):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?"
    r" ?(?:Z|UTC|([-+])(\d\d):?(\d\d)?Z?)?",
    re.IGNORECASE,
)


def parse_time_ns(text: str) -> int:
    """Nanoseconds since 1970. A time with no zone is UTC.

    `datetime.fromisoformat` drops nanoseconds, and before Python 3.11 refuses them and the Z.
    """
    try:
        match = _ISO.fullmatch(text.strip())
        if not match:
            raise ValueError
        year, month, day, hour, minute, second = (int(part) for part in match.groups("0")[:6])
        leap = second == 60
        moment = datetime(year, month, day, hour, minute, second - leap)
    except ValueError:
        raise ValueError(f"{text!r} is not a time: write it as 2025-03-01T14:30:00Z") from None
    zone_s = (3600 * int(match[9] or 0) + 60 * int(match[10] or 0)) * (-1 if match[8] == "-" else 1)
    seconds = (moment - _EPOCH) // timedelta(seconds=1) + leap - zone_s
    return seconds * NS + int((match[7] or "")[:9].ljust(9, "0"))


@lru_cache(maxsize=64)
def _whole_second(seconds: int) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).isoformat()


def format_time(seconds: float, fraction_s: float = 0, timespec: str = "microseconds") -> str:
    if isinstance(seconds, int) and timespec == "microseconds":  # As each record and signal has it
        more_s, microseconds = divmod(round(fraction_s * 1e6), 10**6)
        return f"{_whole_second(seconds + more_s)}.{microseconds:06}Z"
    moment = _EPOCH + timedelta(seconds=seconds) + timedelta(seconds=fraction_s)
    return moment.isoformat(timespec=timespec) + "Z"


def format_time_ns(time_ns: int) -> str:
    return format_time(time_ns // NS, time_ns % NS / NS)
