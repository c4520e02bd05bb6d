"""A log of another program's sweeps as a pipeline's source."""

import threading
from collections.abc import Sequence
from typing import Any

from ..analysis.totals import Totals
from ..core.settings import Settings
from ..core.sweep_settings import SweepSettings
from ..outputs.base import Output
from ..outputs.extracts import Extracts
from ..outputs.sigmf import Annotations
from ..sensing.logged_sweeps.sensor import LogSensor
from ..sources.sweep_logs.log import SweepLog
from .feeds import FILE_BATCH_RECORDS, Feed, Sensing


class LogFeed(Feed):
    def __init__(self, log: SweepLog, live: bool) -> None:
        if live and not log.is_pipe:
            raise ValueError("--live is for sweeps that a program is piping in now: give - as the file")
        self._log, self.live, self.rate_hz = log, live, 0
        self.batch_records = 1 if log.is_pipe else FILE_BATCH_RECORDS
        self._error: BaseException | None = None

    def files(self) -> list[Any]:
        return [self._log.path or "/dev/stdin"]

    def check_outputs(self, outputs: Sequence[Output]) -> None:
        for output in outputs:
            if isinstance(output, Annotations | Extracts):
                raise ValueError(
                    f"{output.option.flag} needs samples, and a sweep log has only levels: "
                    "--events lists its transmissions"
                )

    def make_sensor(self, settings: Settings) -> LogSensor:
        if isinstance(settings, SweepSettings):
            raise ValueError("a sweep log cannot be swept again: give settings without a sweep")
        sensing = LogSensor(settings, may_wait=not self._log.is_pipe)
        sensing.describe(input=self._log.name)
        return sensing

    def resolution(self, sensing: Any) -> tuple[int, int]:
        return 0, 0

    def stream(self, frame_samples: int) -> None:
        return None

    def sense(self, sensing: Any, run: Sensing) -> None:
        """The log is read in a thread of its own, so that this one is free for `is_over` and Ctrl-C."""
        stop = threading.Event()

        def read() -> None:
            try:
                sensing.run(self._log.sweeps(stop.is_set, run.notify), run.take, run.notify)
            except BaseException as error:
                self._error = error

        reader = threading.Thread(target=read, name="specsense sweep log", daemon=True)
        reader.start()
        try:
            while reader.is_alive() and not run.is_over():
                reader.join(run.tick_s)
        finally:
            stop.set()
            run.stop_waiting()
            reader.join()  # It senses what it has read, which is little
        if self._error:
            raise self._error

    @property
    def input_is_damaged(self) -> bool:
        return isinstance(self._error, ValueError)

    def check_end(self, totals: Totals, frame_samples: int, stopped: bool) -> None:
        # A pipe has no other end. For a file, success would let `scan FILE && rm FILE` go on.
        if stopped and not self._log.is_pipe and not self._log.is_whole:
            raise RuntimeError(f"stopped before the end of {self._log}: the outputs cover only a part")
