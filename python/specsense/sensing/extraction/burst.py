"""One unbroken run of a signal's samples, with one filter and one rate."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from ...core.records import Signal
from .filters import Passband
from .history import Stretch

STEP_SAMPLES = 1 << 17  # Filtered at a time, which fit in the processor's cache
STEP_REACHES = 16  # Each step reads the filter's reach twice over, so a long filter needs long steps
STEPS_AT_ONCE, MOST_THREADS = 32, 8

_threads = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_THREADS), "specsense filters")


def _in_parallel(convert: Callable[[int], np.ndarray], positions: range) -> Iterator[np.ndarray]:
    if len(positions) > 1:
        with suppress(RuntimeError):  # A pool takes no work once the main thread has ended
            return _threads.map(convert, positions)
    return map(convert, positions)


def starting_at(signal: Signal, sample: int) -> Signal:
    later_s, time = (sample - signal.sample_start) / signal.rate_hz, signal.time
    if time:
        whole_s, fraction_s = divmod(time[1] + later_s, 1)
        time = time[0] + int(whole_s), fraction_s
    return replace(signal, sample_start=sample, elapsed_s=signal.elapsed_s + later_s, time=time)


class History(Protocol):
    format: str

    def read(self, start: int, end: int) -> np.ndarray | None: ...


class SamplesGone(Exception):
    """The history no longer holds the next samples."""


@dataclass(eq=False)
class Burst:
    """Output k stands for input `sample_start + k * decimation`: the filters' delay is taken out."""

    signal: Signal  # The latest news of it
    passband: Passband
    part: int  # From 0. A signal goes on in a new burst after a break, or when it outgrows the filter
    sample_start: int
    readable_from: int  # The filters take zeros for what lies before
    lacks_start: bool  # Some of the signal's samples before this burst are in no burst
    after_break: Stretch | None  # Where it lies, if the stream has broken since the signal's start
    count: int = 0

    def __post_init__(self) -> None:
        self.first_signal = self.signal
        self._converter = self.passband.downconverter()

    @property
    def position(self) -> int:
        """The input that the next output stands for."""
        return self.sample_start + self.count * self.passband.decimation

    @property
    def reach(self) -> int:
        return self._converter.reach

    def dated(self, sample: int) -> Signal:
        """With the `time` and `elapsed_s` of that input. After a gap of unknown length it has no `time`."""
        if not self.after_break:
            return starting_at(self.signal, sample)
        if not self.after_break.moment:
            return replace(starting_at(self.signal, sample), time=None)
        elapsed_s, time = self.after_break.moment
        resumed = replace(self.signal, sample_start=self.after_break.start, elapsed_s=elapsed_s, time=time)
        return starting_at(resumed, sample)

    def cut(self, history: History, until: int, readable_to: float) -> Iterator[np.ndarray]:
        """The outputs for the inputs before `until`. The filters take zeros from `readable_to` on."""
        decimation = self.passband.decimation
        step = math.ceil(max(STEP_SAMPLES, STEP_REACHES * self.reach) / decimation) * decimation

        def convert(position: int) -> np.ndarray:
            count = math.ceil(min(until - position, step) / decimation)
            start, end = position - self.reach, position + (count - 1) * decimation + self.reach + 1
            first, last = max(start, self.readable_from), int(min(end, readable_to))
            data = history.read(first, last)
            if data is None:
                raise SamplesGone
            index = first - self.sample_start
            return self._converter.convert(data, history.format, index, first - start, end - last)

        while self.position < until:
            for samples in _in_parallel(convert, range(self.position, until, step)[:STEPS_AT_ONCE]):
                self.count += len(samples)
                yield samples
