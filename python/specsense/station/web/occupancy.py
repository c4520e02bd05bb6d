"""The picture of occupancy: each channel's duty cycle in each period of a span."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...analysis.duty import duty_cycle
from ...analysis.ranges import distant_ranges
from ...analysis.tally import Tally
from ..store.periods import DAY_S, LENGTHS_S
from .grids import packed_grid
from .lookups import Lookups
from .query import Query
from .site import Site

# Each row is a period to read, which takes about a millisecond for each 1,000 channels.
MOST_ROWS, MOST_CELLS = 200, 400_000
_TIMES = ("air_s", "busy_s", "observed_s", "unjudged_s")  # As `duty_cycle` takes them


def _row_s(length_s: float, channels: int) -> int:
    """The shortest of the store's periods that gives few enough rows, or else some days."""
    most_rows = max(min(MOST_ROWS, MOST_CELLS // channels), 1)
    days_s = math.ceil(length_s / most_rows / DAY_S) * DAY_S
    return next((each for each in LENGTHS_S if each * most_rows >= length_s), days_s)


def _duty_by_row(
    tallies: Iterable[Tally], total: Tally, first_row: int, row_s: int, rows: int
) -> tuple[np.ndarray, float]:
    """By row, then by the columns of `total`; and the longest period, which fills all rows that it spans."""
    longest_s = 0.0
    times_s = np.zeros((len(_TIMES), rows, len(total.bands)), np.float32)
    for tally in tallies:
        kept, columns = total.index.place(tally.bands)
        first = max(math.floor(tally.start_s / row_s) - first_row, 0)
        end = max(math.ceil(tally.end_s / row_s) - first_row, 0)
        times_s[:, first:end, columns] += np.array([tally[name][kept] for name in _TIMES])[:, None]
        longest_s = max(longest_s, tally.period_s or 0)
    return duty_cycle(*times_s), longest_s


def _busiest(duty: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Of each group of channels. A group that was not wholly observed never shows as free."""
    busiest = np.fmax.reduceat(duty, firsts, axis=1)
    is_partial = np.logical_or.reduceat(np.isnan(duty), firsts, axis=1)
    return np.where(is_partial & (busiest < 0.01), np.nan, busiest)


def _outer_hz(total: Tally, shown: list[int]) -> tuple[float, float]:
    """The edges of half as many channels again on each side, however far away those are."""
    order, more = total.order(), math.ceil(len(shown) / 2)
    first, last = max(order.index(shown[0]) - more, 0), min(order.index(shown[-1]) + more, len(order) - 1)
    return total.bands[order[first]][0], total.bands[order[last]][1]


def occupancy(site: Site, reader: Lookups, query: Query) -> dict[str, Any]:
    total = reader.tally(query.start_s, query.end_s, query.sensor)
    bands, order = total.bands, query.channels_of(total)
    start_s, end_s = max(query.start_s, total.start_s), min(query.end_s, total.end_s)
    if not order or start_s >= end_s:
        return {"grid": None}
    row_s = _row_s(end_s - start_s, len(bands))
    first_row = math.floor(start_s / row_s)
    rows = math.ceil(end_s / row_s) - first_row
    tallies = reader.tallies(query.start_s, query.end_s, query.sensor, row_s)
    duty, longest_period_s = _duty_by_row(tallies, total, first_row, row_s, rows)
    duty = duty[:, order]
    group_size = math.ceil(len(order) / query.columns)
    firsts = np.arange(0, len(order), group_size)
    groups = [[bands[each] for each in order[first : first + group_size]] for first in firsts]
    ranges = distant_ranges(np.array([bands[each][:2] for each in order]))
    return {
        "span_s": [start_s, end_s],
        # The columns at which another range of frequencies begins.
        "breaks": [round(int(each.min()) / group_size) for each in ranges[1:]],
        "outer_hz": _outer_hz(total, order),
        "group_size": group_size,
        "longest_period_s": longest_period_s,
        "low_hz": [group[0][0] for group in groups],
        "high_hz": [max(band[1] for band in group) for group in groups],
        "names": [group[0][2] if len(group) == 1 else "" for group in groups],
        # Low duty cycles matter most, so the bytes hold square roots: the first step is 0.002%.
        "grid": {"start_s": first_row * row_s, "row_s": row_s}
        | packed_grid(np.sqrt(np.maximum(_busiest(duty, firsts), 0)), 0, 1),
    }
