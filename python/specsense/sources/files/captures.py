"""A file's captures, with what was typed laid over them."""

from itertools import pairwise

from ...core.times import NS, parse_time_ns
from .contents import Capture
from .notes import Notes

# The sensor takes an earlier time for a radio's count from zero.
EARLIEST_NS, LATEST_NS = parse_time_ns("1980-01-01"), parse_time_ns("3000-01-01")


def tuned(captures: list[Capture], center_hz: float | None, ppm: float, notes: Notes) -> list[Capture]:
    """Moves every centre so that the first is the one given."""
    own = [capture.center_hz for capture in captures]
    stated = [hz for hz in own if hz is not None]
    if center_hz is not None:
        own = [center_hz if hz is None else hz - stated[0] + center_hz for hz in own]
        if len(set(stated)) > 1:
            notes.add("--freq sets the first capture's centre; the others keep their distance from it.")
    elif len(stated) < len(own):
        where = " for some captures" if stated else ""
        notes.add(
            f"No centre frequency is known{where}, so frequencies are offsets from the centre; --freq sets "
            "it."
        )
    return [
        capture._replace(center_hz=None if hz is None else hz + hz * ppm / 1e6)
        for capture, hz in zip(captures, own, strict=True)
    ]


def with_rates(captures: list[Capture], rate_hz: float, notes: Notes) -> list[Capture]:
    """Gives each capture a rate, in the file's own proportions, so that the first has the one given."""
    first_hz = captures[0].rate_hz or rate_hz
    own = [capture.rate_hz or first_hz for capture in captures]
    if rate_hz != first_hz:
        if len(set(own)) > 1:
            notes.add("--rate sets the first capture's rate; the others keep their ratio to it.")
        own = [hz / first_hz * rate_hz for hz in own]
    return [capture._replace(rate_hz=float(hz)) for capture, hz in zip(captures, own, strict=True)]


def _own_start_ns(captures: list[Capture]) -> int | None:
    """The first sample's time, counted back from the first capture that has one."""
    elapsed_s = 0.0
    for capture, following in pairwise([*captures, captures[-1]]):
        if capture.time_ns is not None:
            return max(0, capture.time_ns - round(elapsed_s * NS))
        assert capture.rate_hz
        elapsed_s += (following.sample_start - capture.sample_start) / capture.rate_hz
    return None


def dated(captures: list[Capture], start_ns: int | None) -> list[Capture]:
    """Moves every time so that the first sample has the one given. Each capture has its rate by now."""
    captures = [
        each if 0 <= (each.time_ns or 0) < LATEST_NS else each._replace(time_ns=None) for each in captures
    ]
    own_ns = _own_start_ns(captures)
    if start_ns is None:
        return [captures[0]._replace(time_ns=own_ns), *captures[1:]]
    shift_ns = start_ns - (own_ns or 0)
    return [captures[0]._replace(time_ns=start_ns)] + [
        each if each.time_ns is None else each._replace(time_ns=max(0, each.time_ns + shift_ns))
        for each in captures[1:]
    ]
