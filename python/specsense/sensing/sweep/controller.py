"""The block that steps a radio through a sweep's hops, and says which samples belong to which."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ...runtime.counting import SampleCount
from ...runtime.errors import ReportsErrors, ends_run_on_error
from .hops import MAX_HOPS, HopPlan
from .settling import Arrivals, Retuning, is_elsewhere

# Declared as a decimation, this makes GNU Radio put a buffer of twice as many samples before us.
# That is two of a HackRF's transfers.
BUFFER_HINT_SAMPLES = 1 << 17
# A source reads its messages between calls. After a command we look once, then one call may still
# be under way; samples from the call after that show that the command has been carried out.
ARRIVALS_UNTIL_TUNED = 3
# A tuner may have a gap in its range, so only failures that outlast two sweeps end the run.
LEAST_FATAL_FAILURES = 20

_COMMAND, _RX_FREQ = pmt.intern("command"), pmt.intern("rx_freq")


def freq_command(center_hz: float) -> Any:
    """The one shape that both gr-soapy and gr-uhd take."""
    return pmt.dict_add(pmt.make_dict(), pmt.intern("freq"), pmt.from_double(center_hz))


class sweep_controller(ReportsErrors, gr.basic_block):
    """Passes every sample on, tagged for `psd`, and retunes the source after each visit.

    It needs no tag from the source. A retune has failed if `tune` raises RuntimeError, or if the radio
    tells of another frequency. That visit stays unknown, and the next sweep tries again.
    """

    def __init__(self, hops: HopPlan, samp_rate: float, dwell_samples: int, retuning: Retuning) -> None:
        super().__init__("specsense_sweep_controller", in_sig=[np.complex64], out_sig=[np.complex64])
        self.failed_retunes = 0
        self.failed_visits: deque[tuple[int, int]] = deque(maxlen=2 * MAX_HOPS)  # Sweep and hop
        self._hops, self._rate_hz, self._retuning = hops, samp_rate, retuning
        self._dwell_samples = dwell_samples
        self._timing, self._count = Arrivals(samp_rate, retuning), SampleCount()
        self._visit = -1
        self._settling = False
        self._phase_end: float = 0  # The sample at which settling or the dwell ends
        self._tuned_at: float | None = None  # By the host's clock, the sample that was in the air then
        self._newest = self._commanded_at = self._arrivals = self._errors_in_a_row = 0
        self._mistuned, self._must_tune = False, True
        self.set_relative_rate(1, BUFFER_HINT_SAMPLES)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.message_port_register_out(_COMMAND)

    def start(self) -> bool:
        # No sample is older than this, whereas the first to arrive may be late already.
        self._timing.sample_in_the_air(self._count.position)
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
            if self._tuned_at is not None:
                return 0  # The samples that wait bring another call at once, which sees what came meanwhile
        count = int(min(waiting, room, self._phase_end - position))
        for tag in self._count.tags(self, count):
            if not pmt.eq(tag.key, _RX_FREQ):
                self.add_item_tag(0, self._count.written_offset(self, tag.offset), tag.key, tag.value)
            elif (
                tag.offset >= self._commanded_at and pmt.is_real(tag.value) and not self._retuning.reads_back
            ):
                self._mistuned = self._errors_in_a_row > 0 or self._is_elsewhere(pmt.to_double(tag.value))
        outputs[0][:count] = inputs[0][:count]
        self.consume(0, count)
        self._count.position += count
        return count

    @property
    def _center_hz(self) -> float:
        return self._hops.centers_hz[self._visit % len(self._hops.centers_hz)]

    def _is_elsewhere(self, tuned_hz: float) -> bool:
        return is_elsewhere(tuned_hz, self._center_hz, self._rate_hz)

    def _watch_arrivals(self, newest: int, keeping_up: bool) -> None:
        in_the_air = self._timing.sample_in_the_air(newest, keeping_up)
        if newest > self._newest and self._tuned_at is None:
            self._timing.note_lateness(in_the_air - newest)
        if self._tuned_at is not None:
            self._settle_after(self._tuned_at, newest)
        elif self._phase_end == math.inf:
            if newest > self._newest or not self._arrivals:
                self._arrivals += 1
            if self._arrivals >= ARRIVALS_UNTIL_TUNED:
                self._settle_after(in_the_air, newest)
        self._newest = newest

    def _settle_after(self, tuned_at: float, newest: int) -> None:
        self._phase_end, self._tuned_at = self._timing.first_settled(tuned_at, newest), None

    def _next_phase(self, position: int) -> None:
        if self._settling and not self._mistuned:
            self._tag(position, "specsense_settling", False)
            self._settling, self._phase_end = False, position + self._dwell_samples
            return
        if self._mistuned:
            self.failed_retunes += 1
            self.failed_visits.append(divmod(self._visit, len(self._hops.centers_hz)))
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
        if self._retuning.tune:
            self._call(self._retuning.tune)
        elif pmt.is_null(self.message_subscribers(_COMMAND)):
            raise RuntimeError("the sweep cannot retune the radio: connect the sweep's command port to it")
        else:
            self.message_port_pub(_COMMAND, freq_command(self._center_hz))

    def _call(self, tune: Callable[[float], Any]) -> None:
        try:
            tuned_hz = tune(self._center_hz)
        except Exception as error:
            self._mistuned = True
            self._errors_in_a_row += 1
            most_errors = max(LEAST_FATAL_FAILURES, 2 * len(self._hops.centers_hz))
            if self._errors_in_a_row > most_errors or not isinstance(error, RuntimeError):
                raise RuntimeError(f"the sweep cannot retune the radio: {error}") from error
        else:
            self._errors_in_a_row = 0
            self._mistuned = self._retuning.reads_back and self._is_elsewhere(tuned_hz)
        self._tuned_at = self._timing.sample_in_the_air(self._newest)

    def _tag(self, position: int, key: str, value: object) -> None:
        self.add_item_tag(0, self._count.written_offset(self, position), pmt.intern(key), pmt.to_pmt(value))
