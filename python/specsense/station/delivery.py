"""Hands records to outputs, so that one which is slow or has failed costs the others nothing."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ..core.records import Frame, Summary
from ..outputs.base import Output

# Five seconds of the default frames, which outlasts a slow disk's pauses.
QUEUE_RECORDS = 512
TURN_RECORDS = 64  # Taken from a queue at a time
REFRESH_S = 0.1

OnFailure = Callable[[Output, Exception], object]


class OutputError(RuntimeError):
    """Some outputs failed. The others are complete."""

    def __init__(self, failures: dict[Output, Exception]) -> None:
        super().__init__("; ".join(f"{output} failed: {error}" for output, error in failures.items()))
        self.failures = failures


class _Queue:
    """One output's records, and the thread that writes them."""

    def __init__(self, output: Output, batch: int, fail: OnFailure) -> None:
        self.output = output
        self.missed = 0
        self._batch, self._fail = batch, fail
        self._records: deque[Frame | Summary] = deque()
        self._changed = threading.Condition()
        self._accepting = True
        self.thread = threading.Thread(target=self._serve, name=f"specsense {output}", daemon=True)

    def put(self, record: Frame | Summary, wait: bool) -> None:
        with self._changed:
            while wait and self._accepting and len(self._records) >= QUEUE_RECORDS:
                self._changed.wait()
            if not self._accepting:
                return
            if len(self._records) >= QUEUE_RECORDS:
                self.missed += 1
                return
            if self.missed and isinstance(record, Frame):
                record = replace(record, dropped_frames=record.dropped_frames + self.missed)
            self._records.append(record)
            if len(self._records) >= self._batch:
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
        except Exception as error:
            self.end()
            self._records.clear()
            self._fail(self.output, error)


class Delivery:
    """Call it with each record. If `live`, a full queue loses records; otherwise it is waited for.

    An output's thread is woken for `batch` records at a time, since each waking costs more than a record.
    """

    def __init__(self, outputs: Sequence[Output], live: bool, batch: int, on_failure: OnFailure) -> None:
        self.failures: dict[Output, Exception] = {}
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
        return bool(self._wanted) and all(output in self.failures for output in self._wanted)

    def missed(self) -> dict[Output, int]:
        return {queue.output: queue.missed for queue in self._queues if queue.missed}

    def _fail(self, output: Output, error: Exception) -> None:
        if output not in self.failures:
            self.failures[output] = error
            self._on_failure(output, error)

    def finish(self) -> None:
        """Closes each output once its queue is empty, so that one which hangs holds up no other."""
        for queue in self._queues:
            queue.end()
        for closes_last in (False, True):
            waiting = deque(queue for queue in self._queues if queue.output.closes_last == closes_last)
            while waiting:
                queue = waiting.popleft()
                queue.thread.join(REFRESH_S)
                if queue.thread.is_alive():
                    waiting.append(queue)
                    continue
                try:
                    queue.output.close()
                except Exception as error:
                    self._fail(queue.output, error)
