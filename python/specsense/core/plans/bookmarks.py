"""Bookmarks and band plans in JSON or XML, as SDR++, OpenWebRX, SDR# and CubicSDR keep them."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import msgspec

from .cells import Cell, parse_cell
from .entries import Entry, at

_SDRPP_MODES = dict(enumerate(["NFM", "WFM", "AM", "DSB", "USB", "CW", "LSB", "RAW"]))


class _Item(msgspec.Struct):
    """A bookmark or a band, of SDR++ or OpenWebRX."""

    name: str = ""
    frequency: float | None = None
    bandwidth: float | None = None
    mode: int | str = ""
    modulation: str = ""
    underlying: str | None = None  # The mode that carries a digital one
    start: float | None = None
    end: float | None = None
    lower_bound: float | None = None
    upper_bound: float | None = None


class _SdrppFile(msgspec.Struct):
    bookmarks: dict[str, _Item] | None = None  # An export
    lists: "dict[str, _SdrppFile]" = {}  # The frequency manager's own file
    bands: list[_Item] = []  # A band plan

    def items(self) -> Iterator[_Item]:
        for each in (self, *self.lists.values()):
            for name, item in (each.bookmarks or {}).items():
                yield msgspec.structs.replace(item, name=name)
        yield from self.bands


def _refusal(path: Path, programs: str, cause: str) -> ValueError:
    return ValueError(f"{path} is not a bookmark file of {programs} ({cause}): export it again, or use CSV")


def _hz_cell(hz: float) -> Cell:
    return parse_cell(f"{hz:f}", 1)


def _json_entry(item: _Item, place: str) -> Entry:
    for edges_hz in ([item.frequency], [item.start, item.end], [item.lower_bound, item.upper_bound]):
        frequencies = [_hz_cell(hz) for hz in edges_hz if hz is not None]
        if len(frequencies) == len(edges_hz):
            mode = _SDRPP_MODES.get(item.mode, "") if isinstance(item.mode, int) else item.mode
            width = _hz_cell(item.bandwidth) if item.bandwidth else None
            return Entry(place, item.name, frequencies, width, item.underlying or item.modulation or mode)
    raise ValueError("it has no frequency: add one, or remove the entry")


def json_entries(text: str, path: Path) -> Iterator[Entry]:
    try:
        document = msgspec.json.decode(text, type=list[_Item] | _SdrppFile, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _refusal(path, "SDR++ or OpenWebRX", str(error)) from None
    for number, item in enumerate(document if isinstance(document, list) else document.items(), 1):
        place = f"{path}, entry {number}"
        with at(place):
            entry = _json_entry(item, place)
        yield entry


def _xml_entry(element: ElementTree.Element, place: str) -> Entry:
    def text(tag: str) -> str:
        return element.findtext(tag, element.get(tag, "")).strip()

    def cell(tag: str) -> Cell:
        return parse_cell(text(tag) or "0", 1)

    if element.tag == "MemoryEntry":
        return Entry(place, text("Name"), [cell("Frequency")], cell("FilterBandwidth"), text("DetectorType"))
    if element.tag == "RangeEntry":
        return Entry(place, element.text or "", [cell("minFrequency"), cell("maxFrequency")])
    width = cell("bandwidth")
    if text("type") in ("USB", "LSB"):  # CubicSDR counts the unused sideband too
        width = _hz_cell(float(width.hz(".")) / 2)
    return Entry(place, unquote(text("user_label")), [cell("frequency")], width, text("type"))


def xml_entries(text: str, path: Path) -> Iterator[Entry]:
    if "<!ENTITY" in text:  # A few of them can expand to gigabytes
        raise _refusal(path, "SDR# or CubicSDR", "it defines XML entities")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise _refusal(path, "SDR# or CubicSDR", str(error)) from None
    # CubicSDR's recent modems and view ranges are not bookmarks.
    elements = [*root.iter("MemoryEntry"), *root.iter("RangeEntry"), *root.iterfind("modems/group/modem")]
    if not elements:
        raise _refusal(path, "SDR# or CubicSDR", f"<{root.tag}> contains no bookmarks")
    for number, element in enumerate(elements, 1):
        place = f"{path}, entry {number}"
        with at(place):
            entry = _xml_entry(element, place)
        yield entry
