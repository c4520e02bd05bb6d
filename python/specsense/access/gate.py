"""Holds a transmitter's samples back until the channel picker allows them."""

import math
import time
from dataclasses import replace

import numpy as np
import pmt
from gnuradio import gr

from ..runtime.errors import WORK_DONE, ReportsErrors, ends_run_on_error
from ..runtime.internals import on_senders_end
from ..specsense_python import input_has_ended, keep_thread_state
from .backlog import Backlog, Tag
from .bursts import BurstMaker
from .grants import Grant, HostClock, SampleClock

_GRANT = pmt.intern("grant")
# Bursts rise and fall over this many samples, since a hard edge splatters into other channels.
RAMP_SAMPLES = 128
# The backlog holds this much, or two grants if that is more: one to send and one to follow it.
READ_AHEAD_S = 0.1
# GNU Radio ends a block that waits for input once its source has ended, whatever it still holds.
# So the gate looks for a grant this often, which costs a grant of 20 ms a twentieth at most.
POLL_S = 0.001
# A call from the scheduler costs several polls, so a gate that is shut returns only after this many.
POLLS_PER_CALL = 20
# A packet that fits a grant only with no delay at all would wait for ever. This many grants in a
# row, each over half whole, are a few seconds: more than a passing load on the machine explains.
MOST_MISSED_GRANTS = 100


class transmit_gate(ReportsErrors, gr.basic_block):
    """Sends its input in tagged bursts while a message on `grant` is in force, and holds it otherwise.

    A packet starts at `length_tag` or tx_sob, and is sent whole. Other samples are a stream, which is
    cut to fit the grants. Each burst has a ramp of `ramp_samples` added at either end.

    With `center_freq`, it also shifts the signal to the granted channel, for a transmitter that
    stays at that frequency. With `shared_clock`, its output sample n is the sensor's sample n, as
    in a simulation: grants run out by count alone, and there are zeros between bursts.
    `idle_zeros` gives those to a radio too.
    """

    def __init__(
        self,
        samp_rate: float,
        center_freq: float | None = None,
        shared_clock: bool = False,
        *,
        length_tag: str = "packet_len",
        ramp_samples: int = RAMP_SAMPLES,
        idle_zeros: bool = False,
    ) -> None:
        if not 0 < samp_rate < math.inf:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        if not (ramp_samples >= 0 and float(ramp_samples).is_integer()):
            raise ValueError(f"ramp_samples is {ramp_samples}: give a whole number, 0 or more")
        super().__init__("specsense_transmit_gate", in_sig=[np.complex64], out_sig=[np.complex64])
        self._rate_hz, self._center_hz = samp_rate, center_freq
        self._idle_zeros = idle_zeros or shared_clock
        self._clock = SampleClock(samp_rate) if shared_clock else HostClock(samp_rate)
        self._backlog = Backlog(length_tag)
        self._bursts = BurstMaker(self._backlog, self._clock, int(ramp_samples), length_tag)
        self._grant = Grant()
        self._grant_samples = self._missed_grants = 0
        self._grant_is_new = self._picker_ended = False
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.message_port_register_in(_GRANT)
        self.set_msg_handler(_GRANT, self.handle_grant)
        on_senders_end(self, self.handle_picker_end)

    def start(self) -> bool:
        self._picker_ended = False
        return True

    def handle_picker_end(self, _: pmt.pmt_base) -> None:
        self._picker_ended = True

    def handle_grant(self, message: pmt.pmt_base) -> None:
        try:
            grant = Grant.from_message(message)
        except ValueError:
            self.logger.warn("the gate has closed, because it received a message that is not a grant")
            grant = replace(self._grant, transmit=False)
        shift = 0 if self._center_hz is None else (grant.freq_hz - self._center_hz) / self._rate_hz
        if not abs(shift) < 0.5:  # A channel outside the transmitter's span would alias onto another
            grant = replace(grant, transmit=False)
        if not grant.transmit or abs(grant.freq_hz - self._grant.freq_hz) > 0:
            self._bursts.interrupt()
        if grant.transmit:
            self._bursts.shift_by(shift)
            self._grant_samples = round(grant.length_s * self._rate_hz)
        self._grant, self._grant_is_new = grant, grant.transmit
        self._clock.follow(grant)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._holds_samples() or self._idle_zeros or self._picker_ended else 1]

    @ends_run_on_error
    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        keep_thread_state()
        taken = self._read(inputs[0])
        input_ended = input_has_ended(self.to_basic_block())
        written = self._write(outputs[0], input_ended)
        if written:
            return written
        if self._has_finished(input_ended):
            return WORK_DONE
        if self._idle_zeros and not self._in_burst():
            written = self._clock.step(len(outputs[0]))
            outputs[0][:written] = 0
            self._clock.advance(written, in_burst=False)
        if not (written or taken):
            self._wait()
        return written

    def _wait(self) -> None:
        time.sleep(POLL_S)
        if self._idle_zeros or self._in_burst():
            return
        for _ in range(POLLS_PER_CALL):
            if not (self._clock.has_run_out() and self.to_basic_block().empty_p(_GRANT)):
                return
            time.sleep(POLL_S)

    def _in_burst(self) -> bool:
        return self._bursts.in_stream or len(self._bursts.ready) > 0

    def _holds_samples(self) -> bool:
        return self._in_burst() or len(self._backlog) > 0

    def _read(self, samples: np.ndarray) -> int:
        capacity = max(math.ceil(READ_AHEAD_S * self._rate_hz), 2 * self._grant_samples)
        count = min(len(samples), capacity - len(self._backlog))
        if count <= 0:
            return 0
        first = self.nitems_read(0)
        tags = [
            Tag(tag.offset - first, pmt.write_string(tag.key), tag.value, tag.srcid)
            for tag in self.get_tags_in_window(0, 0, count)
        ]
        had_gaps = self._backlog.has_gaps
        self._backlog.add(samples[:count], tags)
        if self._backlog.has_gaps and not had_gaps:
            self.logger.warn(
                "samples between packets are sent as a stream: do the length tags count samples?"
            )
        self.consume(0, count)
        return count

    def _write(self, output: np.ndarray, input_ended: bool) -> int:
        written, ready = 0, self._bursts.ready
        while space := self._clock.step(len(output) - written):
            if not len(ready):
                if not self._bursts.in_stream:
                    self._check_packet()
                self._bursts.make(space, input_ended)
                if not len(ready):
                    break
                self._missed_grants = 0
            samples, tags = ready.take(min(space, len(ready)))
            output[written : written + len(samples)] = samples
            first = self.nitems_written(0) + written
            for tag in tags:
                self.add_item_tag(0, first + tag.offset, pmt.intern(tag.key), tag.value, tag.source)
            self._clock.advance(len(samples), in_burst=True)
            written += len(samples)
            if not (len(ready) or self._bursts.in_stream):
                break  # So that a refusal is heard before the next burst, and an error loses none of this one
        return written

    def _check_packet(self) -> None:
        """Raises if what is next would wait for ever."""
        if not (self._grant.transmit and len(self._backlog)):
            return
        packet = self._backlog.packet()
        length = (packet.length or len(self._backlog)) if packet else 1
        needed, room = self._bursts.burst_samples(length), self._clock.room()
        if self._grant_is_new and self._grant_samples / 2 < room < needed:
            self._missed_grants += 1
        self._grant_is_new = False
        if needed > self._grant_samples:
            cause = f"a grant lasts {self._grant_samples:,} samples"
        elif self._missed_grants >= MOST_MISSED_GRANTS:
            cause = (
                f"{MOST_MISSED_GRANTS} grants in a row came too late for it, the last with {room:,} samples "
                "left"
            )
        else:
            return
        subject = "a burst" if not packet else "a packet" if packet.length else "a packet with no tx_eob yet"
        raise ValueError(
            f"{subject} needs {needed:,} samples with its ramps, but {cause}: "
            "raise the picker's talk_frames, or send shorter packets"
        )

    def _has_finished(self, input_ended: bool) -> bool:
        if self._in_burst():
            return False
        held, packet = len(self._backlog), self._backlog.packet()
        if input_ended and packet and (packet.length or math.inf) > held:
            raise ValueError(f"the input ended {held:,} samples into a packet, which was not sent")
        if input_ended and not held:
            return True
        if self._picker_ended and self.to_basic_block().empty_p(_GRANT) and self._clock.has_run_out():
            self.logger.warn(
                "the channel picker has ended, so the rest of the input is not sent; "
                "with shared_clock, the gate's output must lead to the sensor"
            )
            return True
        return False
