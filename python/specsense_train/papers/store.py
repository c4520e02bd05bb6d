"""A folder of finished cells and checkpoints, so that an experiment can be stopped and taken up again."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.specsense.core.files import written_whole

FORMAT_VERSION = 1

Row = dict[str, Any]


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as partial:
        partial.write_text(json.dumps(value, indent=1, allow_nan=False) + "\n")


def seed_for(*names: object) -> int:
    """A seed that depends only on what it is for, never on the order in which cells are run."""
    return zlib.crc32(repr(names).encode())


def rng_for(*names: object) -> np.random.Generator:
    return np.random.default_rng(seed_for(*names))


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def checkpoint(self, name: str) -> Path:
        (self.folder / "checkpoints").mkdir(parents=True, exist_ok=True)
        return self.folder / "checkpoints" / f"{name}.pt"

    def cached(self, name: str, recipe: Row, compute: Callable[[], Row]) -> Row:
        """The cell's stored result if the same recipe made it, else a new one."""
        path = self.folder / "cells" / f"{name}.json"
        key = {"version": FORMAT_VERSION, "recipe": recipe}
        if path.exists():
            try:
                stored = json.loads(path.read_text())
            except ValueError as error:
                raise ValueError(f"{path} is damaged ({error}); delete it to run that cell again") from None
            if stored["key"] == key:
                return stored["result"]
        result = compute()
        write_json(path, {"key": key, "result": result})
        return result
