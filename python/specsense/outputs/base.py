"""What every output is, and the block that lets a flowgraph write to one."""

import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ..analysis.surveys import Surveys
from ..analysis.tally import Tally
from ..analysis.transmissions import Transmission
from ..core.files import is_stream, numbered_names
from ..core.targets import Targets, holds_data
from ..runtime.sinks import typed_sink

if TYPE_CHECKING:
    from ..sources.files.recording import Recording

# As fine as a picture across a page can show.
PICTURE_SPECTRUM_BINS = 1024


class Option(NamedTuple):
    """The option that asks for an output. Its value is the output's first argument."""

    flag: str
    metavar: str
    help: str


class SampleStream(NamedTuple):
    """The samples that the sensor takes."""

    format: str
    rate_hz: float
    frame_samples: int
    is_swept: bool


class ListedAlert(NamedTuple):
    time_s: float
    sensor: str
    kind: str
    text: str
    recording: str


@dataclass
class Replay:
    """What the reader of logs or of a store works out, once for all outputs. It is whole when they close."""

    surveys: Surveys
    gives_events: bool = False  # They come through `write_event`, so the signals in records are to be left
    joins_sensors: bool = False  # An event may have been heard by several
    notes: list[str] = field(default_factory=list)
    # The rest is a store's.
    event_count: int | None = None  # A picture is given only the most prominent
    places: dict[str, str] = field(default_factory=dict)  # By the sensor's name
    alerts: list[ListedAlert] | None = None  # The latest first


@dataclass
class Context:
    """What an output is told of the run."""

    targets: Targets = field(default_factory=Targets)
    recording: "Recording | None" = None
    live: bool = False
    sensor_name: str = ""
    notify: Callable[[str], object] = print
    stream: SampleStream | None = None
    replay: Replay | None = None


class Output:
    """Its methods are called in this order, and never two at once."""

    option: ClassVar[Option | None] = None
    takes_summaries: ClassVar[bool] = False
    from_logs: ClassVar[bool] = False  # The `report` command offers it too
    is_view: ClassVar[bool] = False  # It keeps nothing, so a run does not go on for its sake
    written_at_end: ClassVar[bool] = False  # So it is abandoned if the input turns out to be damaged
    needs_signals: ClassVar[bool] = True  # They are looked for only if some output does
    is_spent = False  # It has served one run, and holds that run's figures
    sample_sink: Any = None  # A block that `open` may make, to be given the sensor's samples too

    @property
    def needed_spectrum_bins(self) -> int:
        """How fine a spectrum it needs in each record."""
        return 0

    @property
    def may_hang(self) -> bool:
        """Whether closing it waits for another program. Such outputs are closed last."""
        return False

    def check(self, context: Context) -> None:
        """Raises ValueError if it could not be written. It changes nothing."""

    def open(self, context: Context) -> None:
        """Every output has passed its check. The input may still be refused, so it replaces nothing."""

    def write(self, record: Any) -> None:
        """Takes a `Frame`, a `Sweep` or, if it says so, a `Summary`. Other outputs share that record."""
        raise NotImplementedError

    def write_period(self, sensor: str, tally: Tally) -> None:
        """Takes a store's period in place of records. One of all sensors as one has no sensor's name."""
        raise ValueError(f"{self} cannot be written from a store")

    def write_event(self, event: Transmission) -> None:
        """After the last record or period, in no order, if the replay `gives_events`."""

    def refresh(self) -> None:
        """Called several times a second between records, whether or not any come."""

    def check_records(self) -> None:
        """After the last record of some logs: raises ValueError if they held nothing that it can use."""

    def close(self) -> None:
        """Finishes what it writes. If no record came, it leaves everything as it was."""

    def abandon(self) -> None:
        """In place of `close`, if the input proves bad and it is `written_at_end`: undoes what it wrote."""

    def __str__(self) -> str:
        return type(self).__name__


@dataclass(eq=False)
class FileOutput(Output):
    """A file that holds data is refused, unless `append` or `overwrite` is set."""

    path: Any
    _: KW_ONLY
    append: bool = False
    overwrite: bool = False

    can_append: ClassVar[bool] = False  # If not, `append` gives the file the next free number

    def __post_init__(self) -> None:
        if self.path == "-":
            raise ValueError("only a log can go to standard output: name a file")
        self.path = Path(self.path)

    @property
    def may_hang(self) -> bool:
        return bool(self.path) and is_stream(self.path)

    @property
    def continues_file(self) -> bool:
        """Whether an earlier run's file is added to."""
        return self.append and self.can_append and holds_data(self.path)

    def check(self, context: Context) -> None:
        if self.append and not self.overwrite and not self.can_append and holds_data(self.path):
            self.path = next(name for name in numbered_names(self.path) if not holds_data(name))
            context.notify(f"An earlier run's file is kept, so this one writes {self.path}.")
        context.targets.reserve(self.path, self.append or self.overwrite, "--append or --overwrite")

    def __str__(self) -> str:
        return os.fspath(self.path)


class output_sink(typed_sink):
    """Writes the messages on `in` to an output. A flowgraph may stop and start it again."""

    def __init__(self, output: Output, name: str) -> None:
        super().__init__(output.write, name=name)
        self.output, self.takes_summaries = output, output.takes_summaries
        self._targets: Targets | None = None
        # The file is claimed only while the flowgraph runs, so a block that is never run holds up no other.
        with Targets() as targets:
            output.check(Context(targets))

    def start(self) -> bool:
        try:
            with Targets() as targets:
                context = Context(targets, notify=self.logger.info)
                self.output.check(context)
                self.output.open(context)
                self._targets = targets.pop_all()
        except Exception as error:
            self.end_run(error)
        return True

    def stop(self) -> bool:
        targets, self._targets = self._targets, None
        if targets:
            try:
                with targets:
                    self.output.close()
            except Exception as error:  # GNU Radio calls this from a destructor
                self.fail(error)
        return True
