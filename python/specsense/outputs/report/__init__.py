"""The survey as one HTML page that needs nothing else."""

from dataclasses import dataclass, field

from ...analysis.surveys import Surveys
from ...analysis.tally import Tally
from ...analysis.transmissions import Transmission
from ...core.files import readable
from ...core.records import Frame, Summary
from ..base import PICTURE_SPECTRUM_BINS, Context, FileOutput, Option, Replay
from ..picture.air import Air
from ..picture.fonts import font_list_beside


@dataclass(eq=False, kw_only=True)
class Report(FileOutput):
    """Pictures, and tables of the signals and the channels. `notes` are shown as cautions."""

    option = Option(
        "--report", "FILE.html", "write an HTML report with pictures and tables of the signals and channels"
    )
    takes_summaries = from_logs = written_at_end = True

    title: str | None = None
    min_duration: float = 0
    notes: list[str] = field(default_factory=list)

    @property
    def needed_spectrum_bins(self) -> int:
        return PICTURE_SPECTRUM_BINS

    def open(self, context: Context) -> None:
        self._replay, self._feeds_surveys = context.replay or Replay(Surveys()), not context.replay
        self._surveys, self._air = (
            self._replay.surveys,
            Air(context.recording, self.min_duration, context.replay),
        )

    def write(self, record: Frame | Summary) -> None:
        if self._feeds_surveys:
            self._surveys(record)
        self._air(record)

    def write_period(self, sensor: str, tally: Tally) -> None:
        self._air.add_period(sensor, tally)

    def write_event(self, event: Transmission) -> None:
        self._air.add_event(event)

    def close(self) -> None:
        self._surveys.flush()
        if not any(survey.tally.frames for survey in self._surveys.sensors):
            return
        self._air.close()
        with font_list_beside(self.path):
            from .page import write_report

            title = readable(self.title or "Spectrum occupancy survey")
            write_report(self.path, self._replay, self._air, title, self.notes)
