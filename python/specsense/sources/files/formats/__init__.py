"""One module for each kind of recording that describes itself. Every module here is found by its presence.

A module has the two functions of `Format`. It sees a compressed file as if it were unpacked, and need not
deal with typed options, the file's name or the playing of samples. All are imported whenever a file is
opened, so one that needs a heavy library imports it within `read`.
"""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from ..contents import Contents, Given
from ..notes import Notes
from ..stored import StoredFile


class Format(Protocol):
    def recognises(self, file: StoredFile) -> bool:
        """Judges quickly, by `file.head`, `file.suffix` or a file beside it."""

    def read(self, file: StoredFile, given: Given, notes: Notes) -> Contents:
        """Says where the samples lie and what is known of them, or raises a ValueError that says why not."""


@cache
def all_formats() -> list[Format]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [cast(Format, import_module(f".{name}", __name__)) for name in names]
