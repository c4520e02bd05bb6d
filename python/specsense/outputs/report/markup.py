"""The page's tables and images as HTML. Each cell holds the number that it sorts by."""

import base64
import math
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from .. import wording

Column = tuple[str, Any, Callable[[Any], str]]  # Heading, values, and how to write one


def size_of(text: str) -> int:
    """In bytes, as the page is written."""
    return len(text.encode(errors="replace"))


def _cell(value: Any, write: Callable[[Any], str]) -> str:
    if isinstance(value, str):
        return f"<td class=t>{escape(value)}"
    if value is None or not math.isfinite(value):
        return f"<td>{write(math.nan if value is None else value)}"
    # UTC in seconds takes 16 digits to tell microseconds apart.
    return f"<td data-v={value:.{16 if abs(value) > 1e9 else 9}g}>{escape(write(value))}"


def row(columns: list[Column], index: int, attributes: str = "") -> str:
    cells = "".join(_cell(values[index], write) for _, values, write in columns)
    return f"<tr{attributes}>{cells}</tr>\n"


def rows_within(most_bytes: int, indices: Iterable[int], make: Callable[[int], str]) -> dict[int, str]:
    """The first of those rows, for as long as there is room."""
    rows = {}
    for index in indices:
        text = make(index)
        most_bytes -= size_of(text)
        if most_bytes < 0:
            break
        rows[index] = text
    return rows


def table(attributes: str, columns: list[Column], rows: Iterable[str]) -> str:
    head = "".join(
        f"<th scope=col{' class=t' if write is str else ''}><button>{escape(heading)}</button></th>"
        for heading, _, write in columns
    )
    body = "".join(rows)
    return f"<div class=wide><table {attributes}><thead><tr>{head}</tr></thead><tbody>{body}</table></div>"


def in_decibels(value: float) -> str:
    return wording.NOTHING if math.isnan(value) else f"{value:.1f}"


def image(png: bytes, description: str, size: tuple[int, int] | None = None) -> str:
    sizes = " width={} height={}".format(*size) if size else ""
    data = base64.b64encode(png).decode()
    return f'<img alt="{escape(description)}"{sizes} src="data:image/png;base64,{data}">'
