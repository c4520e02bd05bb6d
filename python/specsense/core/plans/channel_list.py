"""From a file to its channels: the kind of list, then its units, then each channel's edges."""

import csv
import math
import re
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from ...specsense_python import MAX_BANDS, Channel
from . import modes
from .bookmarks import json_entries, xml_entries
from .entries import MAX_NAME_LENGTH, Entry, at
from .reading import ListReading
from .table import find_table, table_entries

MAX_PLAN_BYTES = 4 << 20
HIGHEST_HZ = 3e12  # The top of the radio spectrum


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_PLAN_BYTES + 1)
    if len(data) > MAX_PLAN_BYTES:
        raise ValueError(f"{path} is too large for a plan: the limit is {MAX_PLAN_BYTES >> 20} MiB")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise ValueError(f'{path} is not text: export it from its program, or save it as "CSV UTF-8"')
    return text


def _read_entries(path: Path) -> tuple[list[Entry], str]:
    """The entries, and the delimiter, which hints at the decimal mark."""
    text, delimiter = read_text(path), ","
    try:
        if re.match(r'\s*(\{\s*["}]|\[\s*[{\]])', text):
            found = json_entries(text, path)
        elif re.match(r"\s*<[?!\w]", text):
            found = xml_entries(text, path)
        else:
            table = find_table(text, path)
            found, delimiter = table_entries(text, table, path), table.delimiter
        entries = list(islice(found, MAX_BANDS + 1))
    except csv.Error as error:
        raise ValueError(f"{path} is not CSV: {error}") from None
    if len(entries) > MAX_BANDS:
        raise ValueError(f"{path} has too many channels: the limit is {MAX_BANDS}")
    return entries, delimiter


def _name(text: str) -> str:
    """On one line, and without the control codes that a terminal would obey."""
    name = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"the name is too long: the limit is {MAX_NAME_LENGTH} characters")
    return name


def _channel(entry: Entry, frequencies_hz: list[float], width_hz: float | None) -> Channel:
    if max(map(abs, frequencies_hz)) > HIGHEST_HZ:
        raise ValueError(f"{entry.frequencies[-1].text!r} is above any radio frequency: check its unit")
    if len(frequencies_hz) == 2:
        low_hz, high_hz = frequencies_hz
    else:
        (center_hz,) = frequencies_hz
        width_hz = width_hz or modes.mode_width_hz(entry.mode, center_hz)
        if not entry.is_centered:
            center_hz = modes.center_hz(entry.mode, center_hz, width_hz)
        low_hz, high_hz = center_hz - width_hz / 2, center_hz + width_hz / 2
    if not 0 < high_hz - low_hz < math.inf:
        texts = [cell.text for cell in (*entry.frequencies, entry.width) if cell]
        raise ValueError(f"{' and '.join(texts)} leave the channel no width: correct them, or remove the row")
    return Channel(low_hz, high_hz, _name(entry.name))


def _without_blanks(entries: list[Entry]) -> list[Entry]:
    """Programs write 0 for a width that is not set, and for the frequency of an empty memory."""
    entries = [each._replace(width=None) if each.width and each.width.is_zero else each for each in entries]
    if any(each.frequencies[0].sign == "-" for each in entries):  # Among offsets, 0 is a frequency
        return entries
    return [each for each in entries if each.width or not all(cell.is_zero for cell in each.frequencies)]


def read_channel_list(path: Path, default_width_hz: float | None = None) -> list[Channel]:
    """A channel's width is the list's, or else the default, or else that of its mode."""
    entries, delimiter = _read_entries(path)
    reading = ListReading(_without_blanks(entries), delimiter)
    channels = []
    for entry in reading.entries:
        frequencies_hz = [float(hz) for hz in reading.frequencies_hz(entry)]
        width_hz = float(reading.width_hz(entry) or 0) or default_width_hz
        with at(entry.place):
            channels.append(_channel(entry, frequencies_hz, width_hz))
    if not channels:
        raise ValueError(f"{path} lists no channels that are in use: add one, or enable one")
    return channels
