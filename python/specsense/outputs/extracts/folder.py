"""The folder that extracts go to: whose files are in it, and how much room is left."""

import json
import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...core.files import errors_named, numbered_names
from ...core.targets import Targets, claimed

DATA, META, DRAFT = ".sigmf-data", ".sigmf-meta", ".sigmf-part"
MARK = "specsense:extract"  # The key by which an extract's metadata is known
_NAME = re.compile(r"[\dTZs.]+_-?[\d.]+M_[\d.]+k(-\d+)?\.sigmf-(data|meta|part)")
RECOUNT_S = 1.0  # While it is full, it looks this often whether files have been taken away


class Folder:
    """Nothing in it is ever replaced, and only `overwrite` removes anything: the extracts of earlier runs."""

    def __init__(self, path: Path, quota_bytes: float, notify: Callable[[str], object]) -> None:
        self.path, self._quota_bytes, self._notify = path, quota_bytes, notify
        self.refused = 0
        self._used_bytes = self._promised_bytes = 0
        self._counted_s, self._counted_change_ns = -math.inf, 0
        self._outdated: list[Path] = []

    def _named_as_extracts(self) -> list[Path]:
        return [each for each in self.path.glob("*.sigmf-*") if _NAME.fullmatch(each.name)]

    def _extracts(self) -> list[Path]:
        """Those whose metadata says that they are. A name alone could be any file's."""
        found = []
        for meta in self._named_as_extracts():
            with suppress(OSError, ValueError, LookupError, TypeError):
                if meta.suffix == META and MARK in json.loads(meta.read_bytes())["global"]:
                    found += [meta.with_suffix(DATA), meta]
        return found

    def reserve(self, targets: Targets, append: bool, overwrite: bool) -> None:
        path = self.path
        if os.path.lexists(path) and not path.is_dir():
            raise ValueError(f"{path} is not a folder: name one for the extracts")
        if not path.parent.is_dir():
            raise ValueError(f"there is no folder {path.parent} to make {path.name} in")
        if not os.access(path if path.exists() else path.parent, os.W_OK | os.X_OK):
            raise ValueError(f"{path} cannot be written: check its permissions, or name another folder")
        targets.keep_from_others(path)
        targets.enter_context(claimed(path))
        earlier = [] if append and not overwrite else self._extracts()
        if earlier and not overwrite:
            raise ValueError(
                f"{path} already contains extracts: name another folder, or give --append or --overwrite"
            )
        if any(map(targets.is_input, earlier)):
            raise ValueError(f"the input is one of the extracts in {path}: name another folder")
        self._outdated = earlier
        if overwrite:  # A crash leaves drafts
            drafts = (each for each in self._named_as_extracts() if each.suffix == DRAFT)
            self._outdated += [each for each in drafts if not targets.is_input(each)]

    def prepare(self) -> None:
        """Once the input has proved good."""
        self.path.mkdir(exist_ok=True)
        for path in self._outdated:
            path.unlink(missing_ok=True)
        self._count()

    def _count(self) -> None:
        self._used_bytes, self._counted_s = 0, time.monotonic()
        self._counted_change_ns = self.path.stat().st_mtime_ns
        for path in self._named_as_extracts():
            with suppress(FileNotFoundError):
                self._used_bytes += path.stat().st_size

    def _may_have_changed(self) -> bool:
        """Counting a full folder takes long, so it is done only when a name has come or gone."""
        is_due = time.monotonic() > self._counted_s + RECOUNT_S
        return is_due and self.path.stat().st_mtime_ns != self._counted_change_ns

    def take_room(self, size_bytes: int, promised_bytes: int = 0) -> bool:
        """For bytes that are written now, and for others that will be. Tells whether there was room."""
        wanted_bytes = self._promised_bytes + size_bytes + promised_bytes
        if self._used_bytes + wanted_bytes > self._quota_bytes and self._may_have_changed():
            self._count()
        if self._used_bytes + wanted_bytes <= self._quota_bytes:
            self._used_bytes += size_bytes
            self._promised_bytes += promised_bytes
            return True
        if not self.refused:
            self._notify(
                f"{self.path} has reached its quota of {self._quota_bytes / 1e6:g} MB. Extracting resumes "
                "when you remove files from it; --extract-quota sets a larger quota."
            )
        self.refused += 1
        return False

    def keep_promise(self, promised_bytes: int, size_bytes: int) -> None:
        self._promised_bytes -= promised_bytes
        self._used_bytes += size_bytes

    def new_draft(self, stem: str) -> Path:
        """A hidden file, so that whoever takes files away takes none that is unfinished."""
        path = next(
            each for each in numbered_names(self.path / f".{stem}{DRAFT}") if not os.path.lexists(each)
        )
        path.touch(exist_ok=False)
        return path

    def publish(self, draft: Path, stem: str, metadata: bytes) -> str:
        """The metadata comes last, so a recording that has any is whole. Gives its name."""
        for path in numbered_names(self.path / (stem + DATA)):
            if not os.path.lexists(path) and not os.path.lexists(path.with_suffix(META)):
                break
        draft.rename(path)
        with errors_named(path.with_suffix(META)), path.with_suffix(META).open("xb") as file:
            file.write(metadata)
        return path.stem
