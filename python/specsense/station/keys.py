"""Reading the tables of a station file, so that every mistake is named by its key."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

Value = TypeVar("Value")


@contextmanager
def named(key: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(f"{key}: {error.filename}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def key_name(table: str, key: str, title: str = "") -> str:
    name = f"{table}.{key}" if table else key
    return f'{name} (of "{title}")' if title else name


def parsed(value: Any, parse: Callable[[str], Value]) -> Value:
    """A number is read as if it were typed, so that 200e3 and "200k" take the same parser."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("give one number, or text in quotes")
    try:
        return parse(str(value))
    except ValueError as error:
        if str(error).startswith("invalid literal"):  # From int
            raise ValueError(f"{value!r} is not a whole number") from None
        if str(error).startswith("could not convert"):  # From float
            raise ValueError(f"{value!r} is not a number") from None
        raise


def within(
    low: float, high: float, parse: Callable[[str], float] = float, unit: str = ""
) -> Callable[[str], float]:
    def parse_within(text: str) -> float:
        if not low <= (value := parse(text)) <= high:
            raise ValueError(f"{text} is out of range: use {low:g} to {high:g}{unit}")
        return value

    return parse_within


class Table:
    """`where` is its place in messages, as in `watch[2]`, and `title` is the name that it gives itself."""

    def __init__(self, values: dict[str, Any], where: str = "", title: str = "") -> None:
        self.values, self._where, self._title = values, where, title

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def name_of(self, key: str) -> str:
        return key_name(self._where, key, self._title)

    def mistake(self, key: str, text: str) -> ValueError:
        return ValueError(f"{self.name_of(key)}: {text}")

    def allow(self, known: Iterable[str], elsewhere: Mapping[str, Iterable[str]]) -> None:
        """`elsewhere` has the keys of the other tables, each under the words for its place."""
        known = list(known)
        for key in (each for each in self.values if each not in known):
            if places := [place for place, keys in elsewhere.items() if key in keys]:
                raise self.mistake(key, f"this key belongs {' or '.join(places)}")
            likely = difflib.get_close_matches(key.lower(), known, 1)
            advice = f"did you mean {likely[0]}?" if likely else f"use {', '.join(known)}"
            raise self.mistake(key, f"there is no such key; {advice}")

    def get(self, key: str, parse: Callable[[str], Value], default: Any = None) -> Value:
        with named(self.name_of(key)):
            return parsed(self.values[key], parse) if key in self.values else default

    def text(self, key: str, default: str = "", longest: int = 200) -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str):
            raise self.mistake(key, "give text in quotes")
        if key in self.values and not value.strip():
            raise self.mistake(key, "it is empty")
        if len(value) > longest or any(letter < " " for letter in value):
            raise self.mistake(key, f"give one line of at most {longest} characters")
        return value.strip()

    def switch(self, key: str, default: bool) -> bool:
        if not isinstance(value := self.values.get(key, default), bool):
            raise self.mistake(key, "give true or false, without quotes")
        return value

    def table(self, key: str) -> "Table":
        if not isinstance(values := self.values.get(key, {}), dict):
            raise self.mistake(key, f"give one table, headed [{key}]")
        return Table(values, key)
