"""The folder of a monitor's recordings, in which the oldest give way to the new."""

from collections.abc import Callable
from contextlib import suppress

from ...outputs.extracts.folder import DATA, DRAFT, META, Folder
from .station_file import Recordings


class RecordingsFolder(Folder):
    """It removes only files whose names and metadata are those of an extract."""

    def __init__(self, recordings: Recordings, on_removal: Callable[[set[str]], object]) -> None:
        super().__init__(recordings.folder, recordings.quota_bytes, notify=lambda _: None)
        self._on_removal = on_removal
        self._outdated = [each for each in self._named_as_extracts() if each.suffix == DRAFT]  # Of a crash

    def recount(self) -> None:
        """Before each recording, since files may have been taken away, or the folder itself."""
        self.prepare()
        self._outdated = []

    def take_room(self, size_bytes: int, promised_bytes: int = 0) -> bool:
        room_bytes = self._quota_bytes - self._promised_bytes - size_bytes - promised_bytes
        if self._used_bytes > room_bytes:
            self._remove_down_to(room_bytes)
        return super().take_room(size_bytes, promised_bytes)

    def _remove_down_to(self, room_bytes: float) -> None:
        removed = set()
        for meta in sorted(
            each for each in self._extracts() if each.suffix == META
        ):  # Names begin with the time
            if self._used_bytes <= room_bytes:
                break
            for path in (meta, meta.with_suffix(DATA)):
                with suppress(FileNotFoundError):
                    self._used_bytes -= path.stat().st_size
                    path.unlink()
            removed.add(meta.stem)
        if removed:
            self._on_removal(removed)
