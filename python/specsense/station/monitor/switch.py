"""The block that takes the radio from visit to visit, and hands each watch's sensor its own samples."""

import time
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ...core.resolution import USUAL_FFT_SIZE
from ...runtime.counting import SampleCount
from ...runtime.errors import WORK_CALLED_PRODUCE, WORK_DONE, ReportsErrors, ends_run_on_error
from ...runtime.internals import sample_router
from ...sensing.sweep.controller import BUFFER_HINT_SAMPLES, LEAST_FATAL_FAILURES
from ...sensing.sweep.joiner import PAUSE
from ...sensing.sweep.look import retuning_of
from ...sensing.sweep.settling import Arrivals, is_elsewhere
from ...sources.radios.radio import radio_source
from ...specsense_python import HostTime, StreamFollower
from .catching_up import CatchingUp
from .schedule import Schedule, Visit
from .stays import Stays
from .watches import Post

_RX_FREQ, _RX_TIME = pmt.intern("rx_freq"), pmt.intern("rx_time")


class watch_switch(ReportsErrors, sample_router):
    """It has an output for each post of the schedule. Call `prepare` before each start.

    The radio streams on through retunes. Each sensor's stream has holes, so its turns are stamped with UTC,
    and each ends in a frame that is marked as settling, which tells the sensor that the turn is over.
    Drivers cannot be trusted to change their rate as they stream, so for that the flowgraph ends.
    """

    def __init__(
        self, radio: radio_source, schedule: Schedule, stays: Stays | None, settling_s: float | None
    ) -> None:
        super().__init__("specsense_watch_switch", len(schedule.posts))
        self.gaps = 0  # The radio's own, and not those between turns
        self.clock: str | None = "host"
        self._radio, self._schedule, self._stays, self._settling_s = radio, schedule, stays, settling_s
        self._ports = {post: port for port, post in enumerate(schedule.posts)}
        self._given = dict.fromkeys(schedule.posts, 0)  # Samples, through restarts
        self._elapsed_s, self._failures_in_a_row = 0.0, 0
        self._visits = schedule.visits(lambda: self._elapsed_s)
        self._visit = next(self._visits)
        self._closing: tuple[Post, int] | None = None  # With the samples that its last frame still lacks
        self._gain_text = radio.gain_text
        self.set_relative_rate(1, BUFFER_HINT_SAMPLES)
        self.set_tag_propagation_policy(gr.TPP_DONT)

    @property
    def wants_another_rate(self) -> bool:
        return self._visit.post.rate_hz != self._rate_hz

    def prepare(self) -> None:
        radio, post = self._radio, self._visit.post
        if radio.rate_hz != post.rate_hz:
            radio.set_samp_rate(post.rate_hz)
        self._rate_hz = post.rate_hz
        self._arrivals = Arrivals(post.rate_hz, retuning_of(radio, self._settling_s))
        self._stream = StreamFollower(post.rate_hz, 0, USUAL_FFT_SIZE)
        self._count = SampleCount()
        self._newest = 0
        self._tuned_at: float | None = None
        self._dwell_start = self._dwell_end = 0.0
        self._has_begun = self._is_dwelling = self._schedule.never_retunes
        self._must_stamp = False
        if self._schedule.never_retunes:  # It was tuned before the stream began
            self._dwell_end = self._visit.samples
        self._catching_up = CatchingUp(radio.timing.transfer_s)

    @ends_run_on_error
    def general_work(self, samples: np.ndarray, outputs: list[np.ndarray]) -> int:
        position, room = self._count.position, len(outputs[0])
        self._watch_arrivals(position + len(samples), len(samples) <= min(room, BUFFER_HINT_SAMPLES))
        if not (self._catching_up.is_done or self._schedule.never_retunes):
            return self._pass_backlog(len(samples))
        if self._closing:
            return self._close_turn(outputs)
        if not self._has_begun:
            if self.wants_another_rate:
                return WORK_DONE
            self._begin_visit()
            return 0  # The samples that wait bring another call at once, which sees what came meanwhile
        if not self._is_dwelling and position >= self._dwell_start and not self._visit.has_failed:
            self._is_dwelling = True
            self._tag("specsense_settling", False)
        if position >= self._dwell_end:
            self._end_visit()
            return 0
        tags = self._count.tags(self, len(samples))
        phase_end = self._dwell_end if self._is_dwelling else self._dwell_start
        end = min([phase_end, *(tag.offset for tag in tags if tag.offset > position)])
        count = int(min(len(samples), room, end - position))
        self._hand_on(samples[:count], tags, outputs)
        return self._consume(count)

    def _pass_backlog(self, count: int) -> int:
        """Only the radio's own time is kept, which it may not tell again."""
        self._catching_up.arrive(self._newest / self._rate_hz, time.monotonic())
        stamps = [tag for tag in self._count.tags(self, count) if pmt.eq(tag.key, _RX_TIME)]
        self._stream.arrive(self._count.position, self._newest, stamps)
        self._stream.advance(self._newest)
        return self._consume(count)

    def _consume(self, count: int) -> int:
        self.consume(0, count)
        self._count.position += count
        self._elapsed_s += count / self._rate_hz
        return WORK_CALLED_PRODUCE

    def _watch_arrivals(self, newest: int, keeping_up: bool) -> None:
        in_the_air = self._arrivals.sample_in_the_air(newest, keeping_up)
        if self._tuned_at is not None:
            self._dwell_start, self._tuned_at = self._arrivals.first_settled(self._tuned_at, newest), None
            self._dwell_start += round(self._visit.wait_s * self._rate_hz)
            self._dwell_end = self._dwell_start + (0 if self._visit.has_failed else self._visit.samples)
        elif newest > self._newest:
            self._arrivals.note_lateness(in_the_air - newest)
        self._newest = newest

    def _begin_visit(self) -> None:
        visit = self._visit
        self._has_begun, self._is_dwelling = True, False
        self._must_stamp = not visit.hop
        if visit.hop is not None:
            self._tag_hop(visit.post, visit.hop, visit.sweep)
            self._tag("rx_freq", visit.center_hz)
            self._tag("specsense_settling", True)
        if self._gain_text != visit.post.gain_text:
            self._radio.set_gain(visit.post.watch.gain)
            self._gain_text = visit.post.gain_text
        self._retune(visit)
        self._tuned_at = self._arrivals.sample_in_the_air(self._newest)

    def _retune(self, visit: Visit) -> None:
        """A visit that fails is unknown, and the next round tries again."""
        try:
            tuned_hz = self._radio.retune(visit.center_hz)
            visit.has_failed = is_elsewhere(tuned_hz, visit.center_hz, self._rate_hz)
            self._failures_in_a_row = 0
        except RuntimeError:
            visit.has_failed = True
            self._failures_in_a_row += 1
            hops = visit.post.hops
            if self._failures_in_a_row > max(LEAST_FATAL_FAILURES, 2 * len(hops.centers_hz) if hops else 0):
                raise
        if visit.has_failed and visit.hop is not None:
            visit.post.failed_visits.append((visit.sweep, visit.hop))

    def _end_visit(self) -> None:
        ended, self._visit = self._visit, next(self._visits)
        goes_on = self._visit.post is ended.post and not (ended.is_parked or self._visit.is_parked)
        if goes_on and ended.hop is None and not ended.has_failed:
            self._dwell_end += self._visit.samples
            return
        self._has_begun = False
        if self._stays:
            self._stays.end()
        if not (goes_on or ended.is_parked or (ended.has_failed and ended.hop is None)):
            self._closing = ended.post, ended.post.sensor.frame_samples
            self._tag("specsense_settling", True, ended.post)
            if ended.hop is not None:
                self._tag_hop(ended.post, 0, PAUSE)

    def _close_turn(self, outputs: list[np.ndarray]) -> int:
        """That frame is never sensed, so it takes none of the radio's time."""
        assert self._closing
        post, lacking = self._closing
        count = min(lacking, len(outputs[0]))
        self._give(post, np.zeros(count, np.complex64), outputs)
        self._closing = (post, lacking - count) if lacking > count else None
        return WORK_CALLED_PRODUCE

    def _hand_on(self, samples: np.ndarray, tags: list[gr.tag_t], outputs: list[np.ndarray]) -> None:
        visit, position, is_alone = self._visit, self._count.position, self._schedule.never_retunes
        for tag in tags if is_alone else ():  # Its sensor follows the radio's time by itself
            if tag.offset == position:
                self.add_item_tag(0, self.nitems_written(0), tag.key, tag.value)
        utc = self._date(position, tags)
        if self._stays and self._is_dwelling and visit.hop is None:
            self._stays.add(visit, samples, self._given[visit.post], utc)
        if not visit.is_parked and (self._is_dwelling or visit.hop is not None):
            if self._must_stamp and not is_alone:
                self._tag("rx_time", pmt.make_tuple(pmt.from_uint64(utc[0]), pmt.from_double(utc[1])))
                self._must_stamp = False
            self._give(visit.post, samples, outputs)

    def _date(self, position: int, tags: list[gr.tag_t]) -> tuple[int, float]:
        """A radio tags its tuning after an overflow, and some do after a retune, which is no gap."""
        means_overflow = self._is_dwelling or self._radio.driver.profile.shares_handle
        telling = [tag for tag in tags if pmt.eq(tag.key, _RX_TIME)]
        for tag in tags:
            if pmt.eq(tag.key, _RX_FREQ) and means_overflow:
                tag.value = pmt.from_double(0)
                telling.append(tag)
        shows_loss = self._stream.arrive(position, self._newest, telling, HostTime.now())
        if self._stream.advance(position) or shows_loss:
            self.gaps += 1
            self._must_stamp = True
            if self._stays:
                self._stays.end()
        frame = self._stream.take_frame(position, 1)
        self.clock = frame.clock
        return frame.time

    def _give(self, post: Post, samples: np.ndarray, outputs: list[np.ndarray]) -> None:
        outputs[self._ports[post]][: len(samples)] = samples
        self.produce(self._ports[post], len(samples))
        self._given[post] += len(samples)

    def _tag_hop(self, post: Post, hop: int, sweep: int) -> None:
        assert post.hops
        self._tag("specsense_hop", {"hop": hop, "sweep": sweep, "width_hz": post.hops.width_hz}, post)

    def _tag(self, key: str, value: Any, post: Post | None = None) -> None:
        """On the next sample that the post gets, which by default is the one that is visited."""
        if post or not self._visit.is_parked:
            port = self._ports[post or self._visit.post]
            value = value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)
            self.add_item_tag(port, self.nitems_written(port), pmt.intern(key), value)
