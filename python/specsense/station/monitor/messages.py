"""What the radio's process tells the main one, besides each `Reading`, and each `Alert` that is recorded."""

from typing import Any, NamedTuple


class Alive(NamedTuple):
    """Sent several times a second, so that a driver that has hung is noticed."""


class Opened(NamedTuple):
    device: str
    watches: list[dict[str, Any]]  # As a sensor's fact of that name
    lines: list[str]  # The same for people


class Notice(NamedTuple):
    text: str


class Removed(NamedTuple):
    """These have given way to newer ones."""

    recordings: set[str]


class Failed(NamedTuple):
    text: str
    is_mistake: bool  # Of the station file, so that another try would end in the same way
