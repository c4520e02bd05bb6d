"""Where the radio goes next: each watch has its share of the time, and a recording may ask for a stop."""

import math
import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...sensing.sweep.joiner import PAUSE
from .watches import Post

SHORTEST_TURN_S = 0.25  # A watch whose share is less waits some cycles, since a retune may take 80 ms
# Cycles vary by this share. With steady ones, a beacon whose period is a multiple might never be heard.
CYCLE_SCATTER = 0.25
# For the same reason a lone sweep waits for up to that share of its length, or of this if it is longer.
LONGEST_BEACON_S = 2.0


@dataclass(eq=False)
class Visit:
    """One tuning, at the rate and the gain of a watch."""

    post: Post
    center_hz: float
    samples: float
    hop: int | None = None  # Of a sweep
    sweep: int = 0
    wait_s: float = 0  # Beyond the radio's settling
    is_parked: bool = False  # For a recording, so that no sensor gets the samples
    has_failed: bool = False  # The radio could not be tuned


class Schedule:
    """Watches take turns in order. A sweep is never broken off, and what it overruns it later gives back."""

    def __init__(self, posts: list[Post], cycle_s: float) -> None:
        self.posts, self._cycle_s = posts, cycle_s
        self._parkings: deque[Visit] = deque()
        self._sweeps = dict.fromkeys(posts, 0)
        self._dice, self._sweep_s = random.Random(0), 0.0

    @property
    def never_retunes(self) -> bool:
        return len(self.posts) == 1 and not self.posts[0].hops

    def park(self, post: Post, center_hz: float, length_s: float) -> Visit:
        """From any thread. It comes after a turn, and only one does, so that the watches are not starved."""
        self._parkings.append(visit := Visit(post, center_hz, round(length_s * post.rate_hz), is_parked=True))
        return visit

    def visits(self, clock_s: Callable[[], float]) -> Iterator[Visit]:
        """Ask for the next when one has ended. The clock counts the radio's time, with that of retunes."""
        if self.never_retunes:
            yield Visit(self.posts[0], self.posts[0].center_hz, math.inf)
        owed_s = dict.fromkeys(self.posts, 0.0)
        while True:
            cycle_s = self._cycle_s * self._dice.uniform(1 - CYCLE_SCATTER, 1 + CYCLE_SCATTER)
            for post in self.posts:
                # What a watch could not use, as when its retune failed, is not saved up.
                owed_s[post] = min(owed_s[post], SHORTEST_TURN_S) + post.watch.share * cycle_s
                if owed_s[post] >= SHORTEST_TURN_S:
                    end_s = clock_s() + owed_s[post]
                    yield from self._turn(post, end_s, clock_s)
                    owed_s[post] = end_s - clock_s()
                    if self._parkings:
                        yield self._parkings.popleft()

    def _turn(self, post: Post, end_s: float, clock_s: Callable[[], float]) -> Iterator[Visit]:
        frame_samples = post.sensor.frame_samples
        if not post.hops:
            frames = math.ceil((end_s - clock_s()) * post.rate_hz / frame_samples)
            yield Visit(post, post.center_hz, frames * frame_samples)
            return
        samples = post.sensor.dwell_frames * frame_samples
        while (began_s := clock_s()) < end_s:
            wait_s = self._dice.uniform(0, CYCLE_SCATTER) * min(self._sweep_s, LONGEST_BEACON_S)
            for hop, center_hz in enumerate(post.hops.centers_hz):
                yield Visit(post, center_hz, samples, hop, self._sweeps[post], wait_s=0 if hop else wait_s)
            if len(self.posts) == 1:
                self._sweep_s = clock_s() - began_s - wait_s
            self._sweeps[post] = (self._sweeps[post] + 1) % PAUSE
