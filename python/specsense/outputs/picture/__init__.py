"""A spectrogram with the transmissions boxed, as a PNG file. The report shows the same."""

from dataclasses import dataclass

from ...analysis.tally import Tally
from ...analysis.transmissions import Transmission
from ...core.files import is_stream, readable, written_whole
from ...core.records import Frame, Summary
from ..base import PICTURE_SPECTRUM_BINS, Context, FileOutput, Option
from .air import Air
from .fonts import font_list_beside


@dataclass(eq=False, kw_only=True)
class Picture(FileOutput):
    """One panel for each sensor and tuning. Signals shorter than `min_duration` seconds get no box."""

    option = Option("--picture", "FILE.png", "draw a spectrogram, with a box around each transmission")
    takes_summaries = from_logs = written_at_end = True

    title: str | None = None
    min_duration: float = 0

    @property
    def needed_spectrum_bins(self) -> int:
        return PICTURE_SPECTRUM_BINS

    def check(self, context: Context) -> None:
        if self.path.suffix.lower() != ".png" and not is_stream(self.path):
            raise ValueError(f"the picture is a PNG file, so end its name in .png: {self.path} does not")
        super().check(context)

    def open(self, context: Context) -> None:
        self._air, self._notify = Air(context.recording, self.min_duration, context.replay), context.notify

    def write(self, record: Frame | Summary) -> None:
        self._air(record)

    def write_period(self, sensor: str, tally: Tally) -> None:
        self._air.add_period(sensor, tally)

    def write_event(self, event: Transmission) -> None:
        self._air.add_event(event)

    def close(self) -> None:
        if not self._air.is_used:
            return
        self._air.close()
        with font_list_beside(self.path):
            from .drawing import sheet_png

            data = sheet_png(self._air.panels(), readable(self.title or ""))
        with written_whole(self.path) as draft:
            draft.write_bytes(data)
        for note in self._air.notes:
            self._notify(f"{self.path}: {note}")
