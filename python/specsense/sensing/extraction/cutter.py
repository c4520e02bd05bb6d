"""Follows the news of signals, and cuts each one's samples out of a history."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from ...core.records import Signal
from ...core.units import format_hz
from .burst import Burst, SamplesGone
from .choice import Choice
from .filters import Passband, at_rate_of, has_outgrown
from .history import SampleHistory

# The sensor tells of a faint signal up to 1 s after its start, and of an end up to 0.5 s after it.
START_NEWS_S, END_NEWS_S = 1.0, 0.5
DEFAULT_MARGIN_S, LONGEST_MARGIN_S = 0.002, 10
NO_SAMPLES = np.empty(0, np.complex64)
AFTER_ALL = 1 << 63  # A sample that no stream reaches

Take = Callable[[Burst, np.ndarray, bool], object]  # With some samples, and whether they are its last


def check_margin(margin_s: float) -> None:
    if not 0 <= margin_s <= LONGEST_MARGIN_S:
        raise ValueError(f"the margin is {margin_s} s: use 0 to {LONGEST_MARGIN_S}")


def margin_samples(signal: Signal, margin_s: float) -> int:
    """The margin starts where the signal may, which is known only to a step."""
    return math.ceil((margin_s + signal.step_s) * signal.rate_hz)


@dataclass
class _Job:
    signal: Signal
    burst: Burst | None = None
    parts: int = 0
    passband: Passband | None = None  # Of the last part
    resume: int | None = None  # Where the next burst starts, once the signal's own start has been passed
    lacks_start: bool = False
    held: list[tuple[Burst, np.ndarray, bool]] = field(default_factory=list)  # Until its length is wanted
    is_wanted: bool = False


@dataclass(eq=False)
class Cutter:
    """Tell it the news with `hear`, and call `advance` as the stream goes on."""

    history: SampleHistory
    take: Take
    on_loss: Callable[[str], object]
    passband_for: Callable[[Signal], Passband]
    margin_s_for: Callable[[Passband], float]
    choice: Choice = field(default_factory=Choice)
    step_s: float = 0.25  # A signal that goes on is cut this much at a time
    warn: Callable[[str], object] = lambda _: None  # Of settings that defeat their purpose

    def __post_init__(self) -> None:
        self._jobs: dict[int, _Job] = {}
        self.too_wide = 0  # The signals of which the rate that was asked for holds only a part

    def hear(self, signal: Signal) -> None:
        job = self._jobs.setdefault(signal.id, _Job(signal))
        if signal.phase != "merged":
            job.signal = signal
        elif job.parts:  # What has been cut may be in no other burst, so it is finished
            end = max(signal.sample_end, job.signal.sample_end)
            job.signal = replace(job.signal, phase="end", sample_count=end - job.signal.sample_start)
        else:
            del self._jobs[signal.id]

    @property
    def awaits_samples(self) -> bool:
        """Whether a signal has ended whose last samples have not come yet."""
        return any(not job.signal.is_open for job in self._jobs.values())

    def advance(self, horizon: int) -> None:
        """Cuts the signals that have ended, and the others up to the sample that they have surely reached."""
        for job in sorted(self._jobs.values(), key=lambda job: job.signal.sample_start):
            if self._advance(job, horizon):
                del self._jobs[job.signal.id]

    def finish(self) -> None:
        """For a stream that will not go on: cuts what there is of every signal."""
        self.history.set_complete(True)
        for job in self._jobs.values():
            count = min(job.signal.sample_count, self.history.end - job.signal.sample_start)
            job.signal = replace(job.signal, phase="end", sample_count=count)
        self.advance(self.history.end)

    def _advance(self, job: _Job, horizon: int) -> bool:
        """Tells whether the job is done."""
        signal = job.signal
        reached = horizon if signal.is_open else signal.sample_end
        if self.history.is_complete and reached - self.history.end > signal.step_s * signal.rate_hz:
            return False  # The flowgraph has stopped with the sensor ahead, and the rest comes if it goes on
        verdict = job.is_wanted or self.choice.takes_length(
            (reached - signal.sample_start) / signal.rate_hz, not signal.is_open
        )
        if verdict is False:
            self._jobs[signal.id] = _Job(signal)
            return not signal.is_open
        if verdict and not job.is_wanted:
            job.is_wanted = True
            while job.held:
                self.take(*job.held.pop(0))
        while job.burst or self._begin(job, reached):
            if not self._cut(job, reached):
                return False
        return not signal.is_open and self._is_over(job, reached)

    def _is_over(self, job: _Job, reached: int) -> bool:
        """A remainder within the uncertainty of a signal's end is no part of it."""
        if job.resume is None:
            return self.history.is_complete and job.signal.sample_start >= self.history.end
        return reached - job.resume <= job.signal.step_s * job.signal.rate_hz or (
            self.history.is_complete and job.resume >= self.history.end
        )

    def _begin(self, job: _Job, reached: int) -> bool:
        signal = job.signal
        start = signal.sample_start if job.resume is None else job.resume
        if start >= self.history.end or self._is_over(job, reached):
            return False
        if signal.is_open and start >= reached:  # Its measurements improve meanwhile
            return False
        if not self.choice.takes_band(signal):
            job.resume, job.lacks_start = reached, True
            return False
        oldest, stretch = self.history.start, self.history.stretch_at(start)
        if start < oldest or stretch.is_missing:
            kept = oldest if start < oldest else int(stretch.end)
            self._report(signal, "some of its samples" if kept < reached else "its samples")
            job.resume, job.lacks_start = kept, True
            return self._begin(job, reached)
        passband = self._passband(job)
        readable_from = max(stretch.start, oldest)
        if job.resume is None:
            start = max(start - margin_samples(signal, self.margin_s_for(passband)), readable_from)
        after_break = stretch if stretch.start > signal.sample_start else None
        job.burst = Burst(signal, passband, job.parts, start, readable_from, job.lacks_start, after_break)
        job.parts, job.lacks_start = job.parts + 1, False
        return True

    def _passband(self, job: _Job) -> Passband:
        signal, passband = job.signal, self.passband_for(job.signal)
        if job.passband:
            return at_rate_of(job.passband, passband)
        if passband.decimation > 1 and 2 * passband.pass_hz < signal.bandwidth_hz:
            if not self.too_wide:
                self.warn(
                    f"the signal at {format_hz(signal.center_hz, 7)} is {format_hz(signal.bandwidth_hz, 3)} "
                    f"wide, and a rate of {format_hz(passband.rate_hz, 4)} keeps only "
                    f"{format_hz(2 * passband.pass_hz, 3)} of it: ask for a higher rate, or leave the rate "
                    "unset"
                )
            self.too_wide += 1
        return passband

    def _cut(self, job: _Job, reached: int) -> bool:
        """Tells whether the burst is finished."""
        signal, burst = job.signal, job.burst
        assert burst
        if burst.position < reached and has_outgrown(signal, burst.first_signal):
            return self._finish(job, burst, burst.position)
        burst.signal = signal
        newest = self.history.end  # Read first, so that the stretch knows every break before it
        stretch = self.history.stretch_at(burst.sample_start)
        end = (
            reached if signal.is_open else reached + margin_samples(signal, self.margin_s_for(burst.passband))
        )
        end = until = int(min(end, stretch.end))
        if stretch.end == math.inf:
            until = min(end, newest - burst.reach)
        is_last = until == end and (not signal.is_open or end == stretch.end)
        if not is_last and burst.count and until - burst.position < self.step_s * signal.rate_hz:
            return False
        try:
            for samples in burst.cut(self.history, until, stretch.end):
                self._give(job, burst, samples, False)
        except SamplesGone:
            self._report(signal, "some of its samples")
            job.lacks_start = True
            # The oldest samples would be gone again at once, and leave a trail of scraps.
            return self._finish(job, burst, self.history.end)
        if not is_last:
            return False
        if end == stretch.end and stretch.ends_in_retune:  # What follows is another band's
            return self._finish(job, burst, AFTER_ALL)
        return self._finish(job, burst, end)

    def _finish(self, job: _Job, burst: Burst, resume: int) -> bool:
        if burst.count:
            job.passband = burst.passband
            self._give(job, burst, NO_SAMPLES, True)
        else:
            job.parts -= 1
        job.burst, job.resume = None, resume
        return True

    def _give(self, job: _Job, burst: Burst, samples: np.ndarray, is_last: bool) -> None:
        if job.is_wanted:
            self.take(burst, samples, is_last)
        else:
            job.held.append((burst, samples, is_last))

    def _report(self, signal: Signal, what: str) -> None:
        self.on_loss(
            f"the signal at {format_hz(signal.center_hz, 7)} from sample {signal.sample_start} "
            f"lacks {what}, which are not in the history"
        )
