"""Events as SigMF annotations."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ...core.files import numbered_names
from ...core.records import Frame, Signal
from ..base import Context, FileOutput, Option
from ..event_spool import EventSource, EventSpool


@dataclass(eq=False, kw_only=True)
class Annotations(FileOutput):
    """Each transmission that lasts `min_duration` seconds or more, beside the samples if there is a file."""

    option = Option("--sigmf", "FILE", "write the transmissions as annotations in a SigMF metadata file")
    written_at_end = True

    min_duration: float = 0

    def check(self, context: Context) -> None:
        from sigmf.sigmffile import get_sigmf_filenames

        from .annotation_file import AnnotationFile

        typed, self.path = self.path, Path(get_sigmf_filenames(self.path)["meta_fn"])
        own = context.recording.files if context.recording else []
        is_own = self.path.exists() and any(map(self.path.samefile, filter(os.path.exists, own)))
        if self.append and not self.overwrite and not is_own:
            self.path = next(name for name in numbered_names(self.path) if not name.exists())
        self._file = AnnotationFile(self.path, context.recording, self.overwrite or (is_own and self.append))
        context.targets.reserve(
            self.path, self.overwrite or is_own, "--append or --overwrite", is_input=is_own
        )
        context.targets.keep_from_others(self._file.paths[1])
        if self.path != typed:
            context.notify(f"Annotations go to {self.path}.")

    def open(self, context: Context) -> None:
        self._spool = EventSpool(self.path)
        self._source = EventSource(self._add, self.min_duration)

    def write(self, record: Frame) -> None:
        self._source(record)
        self._file(record)

    def _add(self, sensor_name: str, signal: Signal) -> None:
        self._spool.add(signal.sample_start, signal.low_hz, self._file.annotation_of(signal))

    def close(self) -> None:
        with closing(self._spool):
            if self._source.is_used:
                self._source.close()
                self._file.save(self._spool.in_order())

    def abandon(self) -> None:
        self._spool.close()
