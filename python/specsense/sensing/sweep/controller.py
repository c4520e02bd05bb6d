"""The block that steps a radio through a sweep's hops, and says which samples belong to which."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ...runtime.counting import SampleCount
from ...runtime.errors import ReportsErrors, ends_run_on_error
from ...specsense_python import LagMeter
from .hops import HopPlan

# Declared as a decimation, this makes GNU Radio put a buffer of twice as many samples before us.
BUFFER_HINT_SAMPLES = 1 << 16
# A source reads its messages between calls. After a command we look once, then one call may still
# be under way; samples from the call after that show that the command has been carried out.
ARRIVALS_UNTIL_TUNED = 3
TUNING_TOLERANCE = 1e-3  # Of the sample rate

_COMMAND, _RX_FREQ = pmt.intern("command"), pmt.intern("rx_freq")


def freq_command(center_hz: float) -> Any:
    """The one shape that both gr-soapy and gr-uhd take."""
    return pmt.dict_add(pmt.make_dict(), pmt.intern("freq"), pmt.from_double(center_hz))


class sweep_controller(ReportsErrors, gr.basic_block):
    """Passes every sample on, tagged for `psd`, and sends `freq` commands to the source.

    It needs no tag from the source. One that names another frequency shows that the retune
    failed, and that visit stays unknown. `tune`, if given, is called in place of a command.
    """

    def __init__(
        self,
        hops: HopPlan,
        samp_rate: float,
        dwell_samples: int,
        settling: float,
        tune: Callable[[float], object] | None = None,
    ) -> None:
        super().__init__("specsense_sweep_controller", in_sig=[np.complex64], out_sig=[np.complex64])
        self.failed_retunes = 0
        self._hops, self._rate_hz, self._tune = hops, samp_rate, tune
        self._dwell_samples, self._settling_s = dwell_samples, settling
        self._lag, self._count = LagMeter(), SampleCount()
        self._visit = -1
        self._settling = False
        self._phase_end: float = 0  # The sample at which settling or the dwell ends
        self._newest = self._commanded_at = self._arrivals = 0
        self._mistuned, self._must_tune = False, True
        self.set_relative_rate(1, BUFFER_HINT_SAMPLES)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.message_port_register_out(_COMMAND)

    def start(self) -> bool:
        # No sample is older than this, whereas the first to arrive may be late already.
        self._lag.measure_s(self._count.position / self._rate_hz, time.monotonic(), keeping_up=False)
        # A restart empties the buffers, with the tags in them, so the visit cannot go on.
        self._settling, self._phase_end, self._must_tune = False, self._count.position, True
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1]

    @ends_run_on_error
    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        position, waiting, room = self._count.position, len(inputs[0]), len(outputs[0])
        self._watch_arrivals(position + waiting, keeping_up=waiting <= min(room, BUFFER_HINT_SAMPLES))
        if position >= self._phase_end:
            self._next_phase(position)
        count = int(min(waiting, room, self._phase_end - position))
        for tag in self._count.tags(self, count):
            if not pmt.eq(tag.key, _RX_FREQ):
                self.add_item_tag(0, self._count.written_offset(self, tag.offset), tag.key, tag.value)
            elif tag.offset >= self._commanded_at and pmt.is_real(tag.value):
                off_hz = abs(pmt.to_double(tag.value) - self._center_hz)
                self._mistuned = off_hz > TUNING_TOLERANCE * self._rate_hz
        outputs[0][:count] = inputs[0][:count]
        self.consume(0, count)
        self._count.position += count
        return count

    @property
    def _center_hz(self) -> float:
        return self._hops.centers_hz[self._visit % len(self._hops.centers_hz)]

    def _watch_arrivals(self, newest: int, keeping_up: bool) -> None:
        backlog_s = self._lag.measure_s(newest / self._rate_hz, time.monotonic(), keeping_up)
        if self._phase_end == math.inf:
            if newest > self._newest or not self._arrivals:
                self._arrivals += 1
            if self._arrivals >= ARRIVALS_UNTIL_TUNED:
                # What waits in the driver now was captured before the retune, or may have been.
                self._phase_end = newest + round((backlog_s + self._settling_s) * self._rate_hz)
        self._newest = newest

    def _next_phase(self, position: int) -> None:
        if self._settling and not self._mistuned:
            self._tag(position, "specsense_settling", False)
            self._settling, self._phase_end = False, position + self._dwell_samples
            return
        if self._mistuned:
            self.failed_retunes += 1
        self._visit += 1
        sweep, hop = divmod(self._visit, len(self._hops.centers_hz))
        self._tag(position, "specsense_hop", {"hop": hop, "sweep": sweep, "width_hz": self._hops.width_hz})
        if len(self._hops.centers_hz) == 1 and not (self._must_tune or self._mistuned):
            self._phase_end = position + self._dwell_samples
            return
        self._tag(position, "rx_freq", self._center_hz)
        self._tag(position, "specsense_settling", True)
        self._settling, self._mistuned, self._phase_end = True, False, math.inf
        self._commanded_at, self._arrivals, self._must_tune = self._newest, 0, False
        try:
            self._retune()
        except Exception as error:
            raise RuntimeError(f"the sweep cannot retune the radio: {error}") from error

    def _retune(self) -> None:
        if self._tune:
            self._tune(self._center_hz)
        elif pmt.is_null(self.message_subscribers(_COMMAND)):
            raise RuntimeError("connect the sweep's command port to the source")
        else:
            self.message_port_pub(_COMMAND, freq_command(self._center_hz))

    def _tag(self, position: int, key: str, value: object) -> None:
        self.add_item_tag(0, self._count.written_offset(self, position), pmt.intern(key), pmt.to_pmt(value))
