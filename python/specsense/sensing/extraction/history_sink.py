"""The block that keeps a stream's history."""

from collections.abc import Callable

import numpy as np
import pmt
from gnuradio import gr

from ...core.resolution import USUAL_FFT_SIZE
from ...runtime.counting import SampleCount
from ...runtime.errors import WORK_DONE, ReportsErrors, ends_run_on_error
from ...runtime.internals import byte_sink
from ...specsense_python import StreamFollower, input_has_ended, sensor_position
from .history import Break, Moment, SampleHistory

_TIME = pmt.intern("rx_time")


class history_sink(ReportsErrors, byte_sink):
    """Appends its input to a history, with the breaks that a sensor sees in the same tags.

    `on_samples` is called after each, and tells whether more are wanted.
    """

    def __init__(
        self,
        history: SampleHistory,
        follow_tags: bool = True,
        on_samples: Callable[[], bool] = lambda: True,
    ) -> None:
        super().__init__("specsense_history_sink", history.sample_bytes)
        self._history, self._on_samples = history, on_samples
        self._count = SampleCount()
        self._stream = StreamFollower(history.rate_hz, 0, USUAL_FFT_SIZE, follow_tags, follow_tags)
        self._was_interrupted = False
        self._tuning = 0.0, history.rate_hz

    def start(self) -> bool:
        position = sensor_position(self.to_basic_block())
        if position is None and self._was_interrupted:
            self.fail(
                RuntimeError(
                    "after a restart the samples cannot be matched with the sensor's: connect this block "
                    "and one sensor to the same output, or create both again"
                )
            )
        if position is not None:
            self._count.position = position
        if self._count.position or self._history.end:
            self._history.resume_at(self._count.position)
        self._history.set_complete(False)
        return True

    def stop(self) -> bool:
        self._was_interrupted = not input_has_ended(self.to_basic_block())
        self._history.set_complete(True)
        return True

    @ends_run_on_error
    def work(self, data: np.ndarray) -> int:
        if self.error:
            return WORK_DONE
        if not self._history.wait_for_room():
            return 0
        count = len(data) // self._history.sample_bytes
        self._history.append(data, self._breaks(self._count.tags(self, count), count))
        self._count.position += count
        return count if self._on_samples() else WORK_DONE

    def _breaks(self, tags: list[gr.tag_t], count: int) -> list[Break]:
        breaks = []
        self._stream.arrive(self._count.position, self._count.position + count, tags)
        for offset in sorted({tag.offset for tag in tags}):
            if self._stream.advance(offset):
                frame = self._stream.take_frame(offset, 1)
                is_retune = (frame.center_hz, frame.rate_hz) != self._tuning
                is_dated = frame.time or any(tag.offset == offset and pmt.eq(tag.key, _TIME) for tag in tags)
                moment = Moment(frame.elapsed_s, frame.time) if is_dated else None
                breaks.append(Break(offset, is_retune, moment=moment))
                self._tuning = frame.center_hz, frame.rate_hz
                self._history.rate_hz = max(self._history.rate_hz, frame.rate_hz)
        return breaks
