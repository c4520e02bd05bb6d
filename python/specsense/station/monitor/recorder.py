"""Records the samples of the signal that raised an alert."""

import math
import queue
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ...core.records import Signal
from ...core.samples import SAMPLE_BYTES
from ...outputs.base import Context
from ...outputs.extracts.burst_file import BurstFile
from ...sensing.extraction.burst import Burst, SamplesGone, starting_at
from ...sensing.extraction.filters import passband_for
from ...specsense_python import Channel
from ..store.rows import Alert
from .messages import Notice, Removed
from .recordings import RecordingsFolder
from .schedule import Schedule
from .station_file import Recordings
from .stays import Stay, Stays
from .watch_readings import WatchReadings
from .watches import Post, center_within

LEAD_S = 0.1  # Of what came before the start, from which a decoder learns the noise
SPARE_S = 0.25  # The oldest samples are about to leave the history
SAME_START_S = 0.05  # The measurement of a start may have improved since the alert
MOST_AT_ONCE = 16  # Each may park the radio
MOST_QUOTA_SHARE = 0.25  # For one recording, so that a wide signal does not displace all the others
STEP_S = 0.1

Job = Iterator[None]  # Yields while it waits for samples


class Recorder:
    """`run` is for a thread of its own, so that a slow disk holds up no samples. It sends each alert back."""

    def __init__(
        self,
        recordings: Recordings,
        schedule: Schedule,
        stays: Stays,
        readings: dict[Post, WatchReadings],
        send: Callable[[object], object],
    ) -> None:
        self._recordings, self._schedule, self._stays, self._readings = recordings, schedule, stays, readings
        self._history, self._send = stays.history, send
        self._folder = RecordingsFolder(recordings, lambda names: send(Removed(names)))
        self._asked: queue.SimpleQueue[Alert] = queue.SimpleQueue()
        self._is_stopped = False

    def record(self, alert: Alert) -> None:
        self._asked.put(alert)

    def stop(self) -> None:
        """Once the samples have ended. `run` finishes the recordings that have begun, and returns."""
        self._stays.end()
        self._is_stopped = True

    def run(self) -> None:
        jobs: list[Job] = []
        while jobs or not self._is_stopped:
            while not self._asked.empty():
                alert = self._asked.get()
                if len(jobs) < MOST_AT_ONCE:
                    jobs.append(self._job(alert))
                else:
                    self._send(Notice(f"An alert is not recorded, since {MOST_AT_ONCE} others are waiting."))
            jobs = [each for each in jobs if self._advance(each)]
            time.sleep(STEP_S)

    def _advance(self, job: Job) -> bool:
        """Tells whether it goes on. A recording is not worth the end of the run."""
        try:
            return next(job, "done") is None
        except Exception as error:
            self._send(Notice(f"An alert could not be recorded: {error}"))
            return False

    def _job(self, alert: Alert) -> Job:
        post = next(each for each in self._readings if each.watch.name == alert.watch)
        if not post.hops and (found := self._from_start(post, alert)):
            yield from self._write(alert, *found)
            return
        parking = None
        if post.hops:
            parking = self._schedule.park(post, self._center_for(post, alert), self._recordings.length_s)

        def will_do(stay: Stay) -> bool:
            is_wanted = stay.visit is parking if parking else stay.visit.post is post
            return is_wanted and stay.end > self._oldest(post)

        while not (stay := next(filter(will_do, self._stays.latest()), None)):
            if parking and parking.has_failed:
                raise RuntimeError("the radio failed to tune to its frequency")
            if self._is_stopped:
                return
            yield
        latest = min(stay.end, self._history.end) - self._recordings.length_s * post.rate_hz
        start = round(max(stay.start, self._oldest(post), latest))
        yield from self._write(alert, stay, _as_told(alert, stay, start), None)

    def _oldest(self, post: Post) -> float:
        return self._history.start + SPARE_S * post.rate_hz if self._history.start else 0

    @staticmethod
    def _center_for(post: Post, alert: Alert) -> float:
        assert alert.center_hz is not None and alert.bandwidth_hz is not None
        band = Channel(alert.center_hz - alert.bandwidth_hz, alert.center_hz + alert.bandwidth_hz)
        return center_within([band], post.rate_hz, post.usable_hz) or alert.center_hz

    def _from_start(self, post: Post, alert: Alert) -> tuple[Stay, Signal, int] | None:
        """The alert's signal, if the history still holds its start, and its number."""
        center_hz = alert.center_hz or 0
        alike = [
            each
            for each in self._readings[post].latest_signals().values()
            if abs(each.start_s - alert.time_s) <= SAME_START_S and each.low_hz <= center_hz <= each.high_hz
        ]
        if not (signal := min(alike, key=lambda each: abs(each.start_s - alert.time_s), default=None)):
            return None
        for stay in self._stays.latest():
            if stay.visit.post is post and stay.sensor_start <= signal.sample_start:
                signal = _in_history(signal, stay)
                is_held = self._oldest(post) <= signal.sample_start < stay.end
                return (stay, signal, signal.id) if is_held else None
        return None

    def _write(self, alert: Alert, stay: Stay, signal: Signal, number: int | None) -> Job:
        """`signal` is numbered as the history is. `number` is the sensor's for it, if that saw it begin."""
        post, passband = stay.visit.post, passband_for(signal)
        readable_from = round(max(stay.start, self._oldest(post)))
        lead = 0 if number is None else round(LEAD_S * post.rate_hz)
        start = max(signal.sample_start - lead, readable_from)
        lacks_start = number is None or signal.sample_start < stay.start + post.sensor.frame_samples
        burst = Burst(signal, passband, 0, start, readable_from, lacks_start, after_break=None)
        most_samples = (
            MOST_QUOTA_SHARE * self._recordings.quota_bytes / SAMPLE_BYTES["cf32"] * passband.decimation
        )
        end = min(signal.sample_start + self._recordings.length_s * post.rate_hz, start + most_samples)
        self._folder.recount()
        file = BurstFile(self._folder, burst, "cf32", Context(sensor_name=alert.sensor))
        try:
            while True:
                newest = self._history.end  # Read first, so that it is the stay's if that has not ended
                stay_end = stay.end
                until = min(end, stay_end, newest - burst.reach if stay_end == math.inf else math.inf)
                for samples in burst.cut(self._history, math.floor(until), stay_end):
                    file.write(samples)
                if until >= min(end, stay_end):
                    break
                yield
        except SamplesGone:
            self._send(Notice("A recording was cut short, since writing it fell behind the radio."))
        if number is not None and (latest := self._readings[post].latest_signals().get(number)):
            burst.signal = _in_history(latest, stay)
        if name := file.finish():
            self._send(replace(alert, recording=name))


def _in_history(signal: Signal, stay: Stay) -> Signal:
    return replace(signal, sample_start=signal.sample_start - stay.sensor_start + stay.start)


def _as_told(alert: Alert, stay: Stay, start: int) -> Signal:
    """A signal in the alert's band from that sample on. It may be off the air by then, so it has no level."""
    assert alert.center_hz is not None and alert.bandwidth_hz is not None
    (sample, time), post = stay.dated, stay.visit.post
    signal = Signal(
        id=0,
        phase="update",
        time=time,
        elapsed_s=(sample - start) / post.rate_hz,
        duration_s=0,
        step_s=0,
        sample_start=sample,
        sample_count=0,
        low_hz=alert.center_hz - alert.bandwidth_hz / 2,
        high_hz=alert.center_hz + alert.bandwidth_hz / 2,
        center_hz=alert.center_hz,
        bandwidth_hz=alert.bandwidth_hz,
        power_db=None,
        snr_db=None,
        peak_snr_db=None,
        tuned_hz=stay.visit.center_hz,
        rate_hz=post.rate_hz,
        gain_db=post.gain_db,
    )
    return starting_at(signal, start)
