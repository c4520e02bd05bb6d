"""Makes bursts of waiting samples, each within a grant."""

import numpy as np
import pmt

from .backlog import EOB, SOB, Backlog, Packet, Tag, TaggedQueue
from .grants import HostClock, SampleClock

# A UHD sink takes these for a whole burst only from its first sample.
BURST_START_TAGS = ("tx_time", "tx_freq", "tx_command")


class BurstMaker:
    """Moves samples from the backlog to `ready`, unchanged but for the shift to their channel.

    A burst's ramps are extra samples, which hold its first and last values. A packet is one burst.
    A stream's burst lasts while there are samples and grants, so its end is not known at its start.
    Its length tags each promise what is sure so far, and the falling ramp.
    """

    def __init__(self, backlog: Backlog, clock: HostClock | SampleClock, ramp_samples: int, length_tag: str):
        self.ready = TaggedQueue()
        self.in_stream = False
        self._backlog, self._clock, self._length_tag = backlog, clock, length_tag
        self._rise = np.sin(np.pi / 2 * (np.arange(ramp_samples) + 0.5) / max(ramp_samples, 1)) ** 2
        # Even with no ramp, a stream's tx_eob needs a sample to lie on.
        self._stream_fall = self._rise[::-1] if ramp_samples else np.zeros(1)
        self._cycles_per_sample = self._next_cycles_per_sample = 0.0
        self._started_at = self._promised_until = 0
        self._last_sample = 0j
        self._interrupted = False

    def interrupt(self) -> None:
        """A stream's burst ends now. A packet that has begun is within its grant, and is finished."""
        self._interrupted = True

    def shift_by(self, cycles_per_sample: float) -> None:
        self._next_cycles_per_sample = cycles_per_sample

    def burst_samples(self, packet_samples: int) -> int:
        return packet_samples + 2 * len(self._rise)

    def make(self, space: int, input_ended: bool) -> None:
        """Adds to `ready` what may go next, if anything. A stream adds about `space` samples."""
        if self.in_stream:
            self._continue_stream(space, input_ended)
        elif packet := self._backlog.packet():
            self._send_packet(packet)
        else:
            self._start_stream()

    def _send_packet(self, packet: Packet) -> None:
        if packet.length is None or packet.length > len(self._backlog):
            return
        if self.burst_samples(packet.length) <= self._clock.room():
            self._open(packet.length, self.burst_samples(packet.length), self._rise[::-1])

    def _start_stream(self) -> None:
        ramps = len(self._rise) + len(self._stream_fall)
        count = min(self._backlog.stream_samples(), self._clock.room() - ramps)
        if count > 0:
            self._open(1, count + ramps)
            self.in_stream, self._interrupted = True, False

    def _continue_stream(self, space: int, input_ended: bool) -> None:
        fall = len(self._stream_fall)
        room = 0 if self._interrupted else self._clock.room() - fall
        allowed = min(self._backlog.stream_samples(), room)
        promised = self._promised_until - self.ready.added
        if allowed > 0 and promised > fall:
            self._pass(min(allowed, promised - fall, space))
        elif allowed > fall:
            # Samples take the place that was kept for the ramp, and a new length tag follows.
            self._pass(fall)
            self._pass(1, self._promise(allowed))
        elif self._interrupted or not self._worth_waiting(room > fall, input_ended):
            # Zeros keep the length tag true if the burst is cut short.
            tail = np.pad(self._last_sample * self._stream_fall, (0, promised - fall))
            self._add(tail, [Tag(promised - 1, EOB, pmt.PMT_T)])
            self.in_stream = False

    def _worth_waiting(self, has_room: bool, input_ended: bool) -> bool:
        if has_room and input_ended:
            return False
        return self._clock.can_wait(for_grant=not has_room)

    def _open(self, count: int, promised: int, fall: np.ndarray | None = None) -> None:
        """The rising ramp and `count` samples. With `fall`, that is the whole burst."""
        samples, tags = self._backlog.take(count)
        self._started_at, self._cycles_per_sample = self.ready.added, self._next_cycles_per_sample
        self._last_sample = samples[-1]
        tags = [
            tag if tag.key in BURST_START_TAGS and not tag.offset else _delayed(tag, len(self._rise))
            for tag in tags
        ]
        tags = [Tag(0, SOB, pmt.PMT_T), *self._promise(promised), *tags]
        parts = [samples[0] * self._rise, samples]
        if fall is not None:
            parts.append(samples[-1] * fall)
            tags.append(Tag(promised - 1, EOB, pmt.PMT_T))
        self._add(np.concatenate(parts), tags)

    def _promise(self, count: int) -> list[Tag]:
        self._promised_until = self.ready.added + count
        return [Tag(0, self._length_tag, pmt.from_long(count))] if self._length_tag else []

    def _pass(self, count: int, own_tags: list[Tag] | None = None) -> None:
        samples, tags = self._backlog.take(count)
        self._last_sample = samples[-1]
        self._add(samples, (own_tags or []) + tags)

    def _add(self, samples: np.ndarray, tags: list[Tag]) -> None:
        if self._cycles_per_sample:
            index = self.ready.added - self._started_at + np.arange(len(samples))
            samples = samples * np.exp(2j * np.pi * self._cycles_per_sample * index)
        self.ready.add(samples, tags)


def _delayed(tag: Tag, count: int) -> Tag:
    return tag._replace(offset=tag.offset + count)
