"""Hands records to outputs, so that one which is slow or has failed costs the others nothing."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ..core.records import Frame, Summary
from ..outputs.base import Output

# Five seconds of the default frames, which outlasts a slow disk's pauses.
QUEUE_RECORDS = 512
TURN_RECORDS = 64  # Taken from a queue at a time
REFRESH_S = 0.1
QUIET_WAIT_S = 1.0  # For an output, before the wait is explained

OnFailure = Callable[[Output, Exception], object]


class Failures(list[tuple[Output, Exception]]):
    """Each output that failed, with its first error."""

    def include(self, output: Output) -> bool:
        return any(output is each for each, _ in self)


class OutputError(RuntimeError):
    """Some outputs failed. The others are complete."""

    def __init__(self, failures: Failures) -> None:
        super().__init__("; ".join(f"{output} failed: {error}" for output, error in failures))
        self.failures = failures


class _Queue:
    """One output's records, and the thread that writes them."""

    def __init__(self, output: Output, batch: int, fail: OnFailure) -> None:
        self.output = output
        self.missed = 0
        self.is_awaited = False  # The user has been told so
        self._batch, self._fail = batch, fail
        self._records: deque[Frame | Summary] = deque()
        self._changed = threading.Condition()
        self._accepting = True
        self._room: float = QUEUE_RECORDS
        self.thread = threading.Thread(target=self._serve, name=f"specsense {output}", daemon=True)

    def put(self, record: Frame | Summary, wait: bool) -> None:
        with self._changed:
            while wait and self._accepting and len(self._records) >= self._room:
                self._changed.wait()
            if not self._accepting:
                return
            if len(self._records) >= self._room:
                self.missed += 1
                return
            if self.missed and isinstance(record, Frame):
                record = replace(record, dropped_frames=record.dropped_frames + self.missed)
            self._records.append(record)
            if len(self._records) >= self._batch:
                self._changed.notify_all()

    def make_room(self) -> None:
        with self._changed:
            self._room = math.inf
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self._accepting = False
            self._changed.notify_all()

    def _serve(self) -> None:
        try:
            self.output.refresh()
            while self._accepting or self._records:
                with self._changed:
                    self._changed.wait_for(
                        lambda: len(self._records) >= self._batch or not self._accepting, REFRESH_S
                    )
                    records = [self._records.popleft() for _ in range(min(len(self._records), TURN_RECORDS))]
                    self._changed.notify_all()
                for record in records:
                    self.output.write(record)
                self.output.refresh()
        except BaseException as error:  # Even sys.exit() must not leave the sensor waiting
            self.end()
            self._records.clear()
            self._fail(self.output, error if isinstance(error, Exception) else RuntimeError(repr(error)))


class Delivery:
    """Call it with each record. If `live`, a full queue loses records; otherwise it is waited for.

    An output's thread is woken for `batch` records at a time, since each waking costs more than a record.
    """

    def __init__(self, outputs: Sequence[Output], live: bool, batch: int, on_failure: OnFailure) -> None:
        self.failures = Failures()
        self._live, self._on_failure = live, on_failure
        self._queues = [_Queue(output, batch, self._fail) for output in outputs]
        self._wanted = [output for output in outputs if not output.is_view] or list(outputs)
        for queue in self._queues:
            queue.thread.start()

    def __call__(self, record: Frame | Summary) -> None:
        for queue in self._queues:
            queue.put(record, wait=not (self._live or queue.output.is_view))

    @property
    def is_pointless(self) -> bool:
        """Whether every output that the run is for has failed."""
        return bool(self._wanted) and all(map(self.failures.include, self._wanted))

    def missed(self) -> list[tuple[Output, int]]:
        return [(queue.output, queue.missed) for queue in self._queues if queue.missed]

    def _fail(self, output: Output, error: Exception) -> None:
        if not self.failures.include(output):
            self.failures.append((output, error))
            self._on_failure(output, error)

    def stop_waiting(self) -> None:
        """For a run that is ending, whose last few records must not be held up by a stalled output."""
        for queue in self._queues:
            queue.make_room()

    def finish(self, notify: Callable[[str], object], input_is_damaged: bool = False) -> None:
        """Closes the outputs in order, each once its queue is empty. One that hangs is soon passed over."""
        for queue in self._queues:
            queue.end()
        waiting = sorted(self._queues, key=lambda queue: queue.output.may_hang)
        explain_at_s = time.monotonic() + QUIET_WAIT_S
        while waiting:
            late = time.monotonic() > explain_at_s
            ready = (each for each in waiting if late and not each.thread.is_alive())
            queue = next(ready, waiting[0])
            queue.thread.join(REFRESH_S)
            if not queue.thread.is_alive():
                waiting.remove(queue)
                self._close(queue.output, abandon=input_is_damaged and queue.output.written_at_end)
            elif late and not queue.is_awaited:
                queue.is_awaited = True
                notify(f"Waiting for {queue.output} to take its last records.")

    def _close(self, output: Output, abandon: bool) -> None:
        try:
            (output.abandon if abandon else output.close)()
        except Exception as error:
            self._fail(output, error)
