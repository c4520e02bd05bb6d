"""The parameters of a request."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ...analysis.tally import Tally
from ...core.times import NS, parse_time_ns
from ...core.units import parse_hz, parse_seconds

SPAN = ("from", "to", "sensor")
LONGEST_VALUE = 1000  # Characters
MOST_COLUMNS = 2048
SHORTEST_WINDOW_S, LONGEST_WINDOW_S = 10, 86400


class BadRequest(Exception):
    """Its text is a sentence for whoever asked."""

    def __init__(self, text: str, status: int = 400) -> None:
        super().__init__(text)
        self.status = status


@dataclass(frozen=True)
class Query:
    start_s: float = -math.inf
    end_s: float = math.inf
    sensor: str | None = None
    limit: int = 0
    emitter: int | None = None
    low_hz: float = -math.inf
    high_hz: float = math.inf
    # These are for the pictures.
    columns: int = 1024
    window_s: float = 120
    range_number: int = 0

    def channels_of(self, tally: Tally) -> list[int]:
        """By frequency, the columns of those that reach into the range."""
        bands = tally.bands
        return [
            each for each in tally.order() if self.low_hz < bands[each][1] and bands[each][0] < self.high_hz
        ]


def _time_s(text: str) -> float:
    return parse_time_ns(text) / NS


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) <= most):
            raise ValueError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return parse


def _window_s(text: str) -> float:
    if not SHORTEST_WINDOW_S <= parse_seconds(text) <= LONGEST_WINDOW_S:
        raise ValueError(f"{text!r} is not a time from {SHORTEST_WINDOW_S} s to {LONGEST_WINDOW_S} s")
    return parse_seconds(text)


def parse_query(
    pairs: Iterable[tuple[str, str]], names: tuple[str, ...], limit: int = 0, most: int = 0
) -> Query:
    """Only `names` are allowed. `limit` is the default of that parameter, and `most` its largest value."""
    parsers: dict[str, tuple[str, Callable[[str], Any]]] = {
        "from": ("start_s", _time_s),
        "to": ("end_s", _time_s),
        "sensor": ("sensor", str),
        "limit": ("limit", _whole_number(1, most)),
        "emitter": ("emitter", _whole_number(0, 2**63 - 1)),
        "low": ("low_hz", parse_hz),
        "high": ("high_hz", parse_hz),
        "columns": ("columns", _whole_number(1, MOST_COLUMNS)),
        "window": ("window_s", _window_s),
        "range": ("range_number", _whole_number(0, 2**16)),
    }
    values: dict[str, Any] = {}
    for name, text in pairs:
        if max(len(name), len(text)) > LONGEST_VALUE:
            raise BadRequest(f"A parameter is longer than {LONGEST_VALUE} characters.")
        if name not in names:
            raise BadRequest(f"There is no parameter {name!r} here. It takes {', '.join(names) or 'none'}.")
        key, parse = parsers[name]
        if key in values:
            raise BadRequest(f"The parameter {name} is given twice: give it once.")
        try:
            values[key] = parse(text)
        except ValueError as error:
            raise BadRequest(f"In the parameter {name}, {error}.") from None
    query = Query(limit=values.pop("limit", limit), **values)
    if query.start_s >= query.end_s:
        raise BadRequest("The time in `from` must be before the one in `to`.")
    if query.low_hz >= query.high_hz:
        raise BadRequest("The frequency in `low` must be below the one in `high`.")
    return query
