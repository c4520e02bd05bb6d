"""The connection between the two processes, which keeps neither waiting for the other."""

import pickle
import queue
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

# Readings of a thousand channels take about 200 kB each, so this outlasts a disk that is stuck for minutes.
MOST_QUEUED = 300


class Outbox:
    """Sends from a thread of its own. While the other end takes nothing, what does not fit is dropped."""

    def __init__(self, connection: Connection) -> None:
        self.dropped = 0
        self._connection = connection
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="specsense outbox", daemon=True)
        self._thread.start()

    @property
    def is_empty(self) -> bool:
        return self._queue.empty()

    def __call__(self, message: object) -> None:
        if self._queue.qsize() < MOST_QUEUED:
            self._queue.put(pickle.dumps(message))
        else:
            self.dropped += 1

    def close(self) -> None:
        """Returns when all is sent, or the other end has gone."""
        self._queue.put(None)
        self._thread.join()

    def _serve(self) -> None:
        with suppress(OSError):
            while (data := self._queue.get()) is not None:
                self._connection.send_bytes(data)
