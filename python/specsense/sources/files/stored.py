"""A file on disk as the formats see it: the same bytes, whether or not it is compressed."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .compression import COMPRESSED_SUFFIXES, Opener, UnpackedFile, compression_of, decompressor
from .notes import Notes

HEAD_BYTES = 1 << 16
# So much of a compressed file is unpacked when it is opened. It exceeds a default frame (10 ms of cf32
# at 20 MS/s is 1.6 MB), so the size of a file that is shorter than one frame is known.
PROBED_BYTES = 2 << 20


def first_file(paths: Iterable[Path]) -> Path | None:
    # Unlike Path.is_file, this takes a name that a suffix has made too long for one that is absent.
    return next((path for path in paths if os.path.isfile(path)), None)


def plain_or_compressed(path: Path) -> list[Path]:
    return [Path(f"{path}{suffix}") for suffix in ("", *COMPRESSED_SUFFIXES)]


class StoredFile:
    def __init__(self, path: Path, notes: Notes) -> None:
        self.path, self._notes = path, notes
        self.inner_path = path  # Less a suffix such as .gz: what tells the format, and names a sidecar
        self.known_size: int | None = path.stat().st_size
        self._unpack: Callable[[], Any] | None = None
        with path.open("rb") as file:
            self.head = file.read(HEAD_BYTES)
        compression = compression_of(self.head)
        if path.suffix.lower() in COMPRESSED_SUFFIXES:
            self.inner_path = path.with_suffix("")
            if self.head and not compression:
                raise ValueError(
                    f"{path} is damaged, or is not compressed: "
                    f"if it was unpacked already, take {path.suffix} off its name"
                )
        if compression:
            self.unpack_with(*decompressor(path, compression))

    def unpack_with(
        self, opener: Opener, damage: tuple[type[Exception], ...], size: int | None = None
    ) -> None:
        """From now on the bytes are those that `opener` gives, such as one member of an archive."""
        path, notes = self.path, self._notes
        self._unpack = lambda: UnpackedFile(path, opener, damage, notes)
        with self.open() as file:
            start = file.read(PROBED_BYTES)
        self.head = start[:HEAD_BYTES]
        self.known_size = len(start) if len(start) < PROBED_BYTES else size

    @property
    def is_packed(self) -> bool:
        return self._unpack is not None

    @property
    def suffix(self) -> str:
        """In lower case, and that of the inner name."""
        return self.inner_path.suffix.lower()

    def open(self) -> Any:
        """A binary file. Read it from start to end, since a compressed one goes back slowly."""
        return self._unpack() if self._unpack else self.path.open("rb")

    def measure_size(self) -> int:
        """In bytes. This may take a pass through a compressed file, which `known_size` never does."""
        if self.known_size is None:
            with self.open() as file:
                self.known_size = file.seek(0, io.SEEK_END)
        return self.known_size

    def bytes_from(self, offset: int) -> bytes:
        """As many as `head` has, or fewer at the end."""
        if not offset:
            return self.head
        with self.open() as file:
            file.seek(offset)
            return file.read(HEAD_BYTES)
