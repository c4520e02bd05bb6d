"""The survey as one HTML page that needs nothing else."""

from dataclasses import dataclass, field

from ...analysis.surveys import Surveys
from ...core.files import readable
from ...core.records import Frame, Summary
from ..base import PICTURE_SPECTRUM_BINS, FileOutput, Option
from ..picture.fonts import font_list_beside


@dataclass(eq=False, kw_only=True)
class Report(FileOutput):
    """Pictures and a table of the channels. `notes` are shown as cautions."""

    option = Option("--report", "FILE.html", "one page with pictures and a channel table")
    takes_summaries = from_logs = written_at_end = True

    title: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._surveys = Surveys()

    @property
    def needed_spectrum_bins(self) -> int:
        return PICTURE_SPECTRUM_BINS

    def write(self, record: Frame | Summary) -> None:
        self._surveys(record)

    def close(self) -> None:
        self._surveys.flush()
        if not any(survey.tally.frames for survey in self._surveys.sensors):
            return
        with font_list_beside(self.path):
            from .page import write_report

            title = readable(self.title or "Spectrum occupancy survey")
            write_report(self.path, self._surveys.whole, self._surveys.sensors, title, self.notes)
