"""The inside of a block that cuts signals out of a stream.

A block with a stream input ends with its stream, before the sensor's last messages come. So one block
keeps the samples, and another, which has only message ports, does the cutting.
"""

import math
from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr

from ...runtime.errors import first_error
from ...runtime.internals import hier_block, post, waiting_messages
from ...runtime.sinks import record_sink
from .cutter import Cutter
from .history import SampleHistory
from .history_sink import history_sink

# The sensor reads the same buffer, so it may be behind by all of that, and by the frames in its own buffers:
# 256 of them at low rates. With 1 s for news of a faint signal, and 64 frames of 10 ms, 3 s is ample.
DEFAULT_HISTORY_S, SENSOR_BUFFER_SAMPLES = 3.0, 1 << 22
WAKE_S, WAKE_SAMPLES = 0.1, 1 << 19  # The listener looks at the history after the shorter of these

_IN, _WAKE = pmt.intern("in"), pmt.intern("wake")


class listener(record_sink):
    """A subclass hears each message, and says how far the signals that are on the air may be cut."""

    cutter: Cutter

    def __init__(self, history: SampleHistory, hear: Callable[[Any], object], name: str) -> None:
        super().__init__(hear, name=name)
        self.history = history
        self.lost_bursts = 0
        self._woken_at = 0
        self.message_port_register_in(_WAKE)
        self.set_msg_handler(_WAKE, self.catch_up)

    def horizon(self, newest: int) -> int:
        raise NotImplementedError

    def report_loss(self, message: str) -> None:
        self.lost_bursts += 1
        self.logger.warn(f"{message}; if the flowgraph was not interrupted, raise `history`")

    def warn(self, message: str) -> None:
        self.logger.warn(message)

    def wake(self) -> bool:
        """From the stream's thread. Tells whether more samples are wanted."""
        if abs(self.history.end - self._woken_at) >= min(WAKE_S * self.history.rate_hz, WAKE_SAMPLES):
            self._woken_at = self.history.end
            if not self.to_basic_block().nmsgs(_WAKE):
                post(self, _WAKE)
        return True

    def handle(self, message: Any) -> None:
        super().handle(message)
        self.catch_up()

    def catch_up(self, _: Any = None) -> None:
        """It returns only when all that has ended is cut, since the next message may end this block."""
        try:
            while not self.error:
                newest, is_complete = self.history.end, self.history.is_complete
                # No sample is let go while a message waits that may ask for it.
                for message in waiting_messages(self, _IN):
                    super().handle(message)
                self.cutter.advance(self.horizon(newest))
                self.history.move_on(newest)
                if is_complete or not self.cutter.awaits_samples:
                    return
                self.history.wait_beyond(newest)
        except Exception as error:
            self.end_run(error)

    def start(self) -> bool:
        self.history.set_reader(True)
        return True

    def stop(self) -> bool:
        self.history.set_reader(False)
        return True


def history_for(samp_rate: float, history_s: float, margin_s: float, live: bool) -> SampleHistory:
    if not 0 < samp_rate <= 1e12:
        raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
    if not 0 < history_s < math.inf:
        raise ValueError(f"the history is {history_s} s: give a positive time")
    return SampleHistory("cf32", samp_rate, history_s + margin_s, SENSOR_BUFFER_SAMPLES, live)


class cutting_block(hier_block):
    def __init__(self, name: str, outputs: int, port: str, inside: listener, follow_tags: bool) -> None:
        size = gr.sizeof_gr_complex
        super().__init__(name, gr.io_signature(1, 1, size), gr.io_signature(outputs, outputs, size * outputs))
        self._listener = inside
        self._sink = history_sink(inside.history, follow_tags, inside.wake)
        self.connect(self, self._sink)
        self.message_port_register_hier_in(port)
        self.msg_connect(self, port, inside, "in")

    @property
    def error(self) -> Exception | None:
        """Why the block ended the run, if it did."""
        return first_error(self._listener, self._sink)

    def lost_bursts(self) -> int:
        """How often a burst, or a part of one, could not be given."""
        return self._listener.lost_bursts
