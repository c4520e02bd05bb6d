"""A source of the samples that another thread makes."""

import threading
from collections import deque
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .errors import WORK_DONE
from .internals import post

QUEUED_PUTS = 64

_WAKE = pmt.intern("wake")

Tags = dict[str, Any]


class queue_source(gr.sync_block):
    """`put` waits while the queue is full. Its tags go on its first sample."""

    def __init__(self) -> None:
        super().__init__("specsense_queue_source", None, [np.complex64])
        self._queue: deque[tuple[np.ndarray, Tags]] = deque()
        self._changed = threading.Condition()
        self._is_closed = self._is_stopped = False
        self.has_ended = False  # For good, as when a Head after it has had enough
        self.message_port_register_in(_WAKE)
        self.set_msg_handler(_WAKE, self.wake)

    def wake(self, _: Any) -> None:
        """A source that gave nothing rests until a message comes."""

    def put(self, samples: np.ndarray, tags: Tags) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._queue) < QUEUED_PUTS or self._is_stopped)
            if not self._is_stopped:
                self._queue.append((samples, tags))
        post(self, _WAKE)

    def close(self) -> None:
        self._is_closed = True
        post(self, _WAKE)

    def start(self) -> bool:
        self.has_ended = self._is_closed = self._is_stopped = False
        return True

    def stop(self) -> bool:
        self.has_ended = self.detail().done()
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
        return True

    def work(self, _: Any, outputs: list[np.ndarray]) -> int:
        output, count, is_closed = outputs[0], 0, self._is_closed
        with self._changed:
            while self._queue and count < len(output):
                samples, tags = self._queue.popleft()
                for key, value in tags.items():
                    self.add_item_tag(0, self.nitems_written(0) + count, pmt.intern(key), value)
                now, later = np.split(samples, [len(output) - count])
                output[count : count + len(now)] = now
                count += len(now)
                if len(later):
                    self._queue.appendleft((later, {}))
            self._changed.notify_all()
        return WORK_DONE if is_closed and not count else count
