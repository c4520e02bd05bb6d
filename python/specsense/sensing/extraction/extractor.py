"""Each signal's samples, as PDUs."""

import math
from dataclasses import dataclass, field

import numpy as np
import pmt

from ...core.records import CALIBRATED_KEYS, Keys, Signal, signal_of
from ...specsense_python import c32vector, pdu_from_record, publish_paced
from .burst import Burst
from .choice import Choice, Range, SpanCheck
from .cutter import DEFAULT_MARGIN_S, END_NEWS_S, Cutter, check_margin
from .filters import check_out_rate, passband_for, tell_of_rounding
from .history import SampleHistory
from .listener import DEFAULT_HISTORY_S, cutting_block, history_for, listener

LARGEST_PIECE_SAMPLES = 1 << 20  # 8 MiB, of which 256 may wait for a slow receiver
# How far the sensor is usually behind, at most: 64 frames, and the buffer before it.
SENSOR_LAG_S, SENSOR_LAG_SAMPLES = 0.7, 1 << 19

_BURSTS = pmt.intern("bursts")


@dataclass
class _Unsent:
    parts: list[np.ndarray] = field(default_factory=list)
    count: int = 0
    pieces_sent: int = 0


def _metadata(burst: Burst, piece: int, sample_start: int, is_last: bool) -> Keys:
    signal, passband, dated = burst.signal, burst.passband, burst.dated(sample_start)
    return {
        "id": signal.id,
        "part": burst.part,
        "piece": piece,
        "last": is_last,
        "center_hz": passband.center_hz,
        "bandwidth_hz": signal.bandwidth_hz,
        "passband_hz": 2 * passband.pass_hz,
        "rate_hz": passband.rate_hz,
        "decimation": passband.decimation,
        "sample_start": sample_start,
        "time": dated.time,
        "elapsed_s": dated.elapsed_s,
        "signal_start": signal.sample_start,
        "signal_count": signal.sample_count,
        "lacks_start": burst.lacks_start,
        "power_db": signal.power_db,
        "snr_db": signal.snr_db,
        "channels": signal.channels,
    } | {key: level for key in CALIBRATED_KEYS if (level := getattr(signal, key)) is not None}


class _publisher(listener):
    def __init__(
        self,
        history: SampleHistory,
        choice: Choice,
        out_rate_hz: float | None,
        margin_s: float,
        piece_s: float,
        live: bool,
    ) -> None:
        self.cutter = Cutter(
            history,
            self._take,
            self.report_loss,
            lambda signal: passband_for(signal, out_rate_hz),
            lambda _: margin_s,
            choice,
            warn=self.warn,
        )
        super().__init__(history, self._hear, "specsense_burst_cutter")
        self._check_span = SpanCheck(choice.center_hz, self.warn)
        self._is_deaf = True  # It has had no message, and has not said so
        self._piece_s, self._live = piece_s, live
        self._unsent: dict[Burst, _Unsent] = {}
        self.message_port_register_out(_BURSTS)

    def _read(self, keys: Keys) -> Signal:
        return signal_of(keys)

    def _hear(self, signal: Signal) -> None:
        self._is_deaf = False
        self._check_span(signal.tuned_hz, signal.rate_hz)
        self.cutter.hear(signal)

    def stop(self) -> bool:
        if self._is_deaf and self.history.end:
            self._is_deaf = False
            self.warn("no signal was reported: the band was empty, or the sensor was made with signals=False")
        return super().stop()

    def horizon(self, newest: int) -> int:
        """Had a signal ended before this sample, the sensor would have said so."""
        return newest - SENSOR_LAG_SAMPLES - round((SENSOR_LAG_S + END_NEWS_S) * self.history.rate_hz)

    def _take(self, burst: Burst, samples: np.ndarray, is_last: bool) -> None:
        unsent = self._unsent.setdefault(burst, _Unsent())
        unsent.parts.append(samples)
        unsent.count += len(samples)
        size = math.ceil(min(self._piece_s * burst.passband.rate_hz, LARGEST_PIECE_SAMPLES))
        if unsent.count <= size and not is_last:  # Some are kept back, so that the last piece is not empty
            return
        rest = np.concatenate(unsent.parts)
        while len(rest) > size or (is_last and len(rest)):
            piece, rest = rest[:size], rest[size:]
            start = burst.sample_start + unsent.pieces_sent * size * burst.passband.decimation
            self._publish(_metadata(burst, unsent.pieces_sent, start, not len(rest)), piece)
            unsent.pieces_sent += 1
        unsent.parts, unsent.count = [rest], len(rest)
        if is_last:
            del self._unsent[burst]

    def _publish(self, metadata: Keys, samples: np.ndarray) -> None:
        message = pmt.cons(pmt.car(pdu_from_record(metadata)), c32vector(samples))
        if not publish_paced(self.to_basic_block(), _BURSTS, message, self._live) and self._live:
            self.lost_bursts += 1
            self.logger.warn(
                "a block that receives the bursts is far behind, and misses a piece of signal "
                f"{metadata['id']}"
            )


class burst_extractor(cutting_block):
    """IQ and a sensor's `signals` in; each signal's samples out, as PDUs on `bursts`.

    Give it the same stream as the sensor. Frequencies are in Hz, times in seconds, and each range is
    (low, high). docs/extracting.md has each parameter, and the keys of a PDU.
    """

    def __init__(
        self,
        samp_rate: float,
        *,
        out_rate: float | None = None,
        margin: float = DEFAULT_MARGIN_S,
        freq_range: Range | None = None,
        width_range: Range | None = None,
        length_range: Range | None = None,
        piece: float = 1.0,
        history: float = DEFAULT_HISTORY_S,
        follow_tags: bool = True,
        live: bool = False,
    ) -> None:
        check_margin(margin)
        samples = history_for(samp_rate, history, margin, live)
        check_out_rate(out_rate, samp_rate)
        if not piece > 0:
            raise ValueError(f"the length of a piece is {piece} s: give a positive time")
        choice = Choice.of(freq_range, width_range, length_range)
        publisher = _publisher(samples, choice, out_rate, margin, piece, live)
        tell_of_rounding(out_rate, samp_rate, publisher.warn)
        super().__init__("specsense_burst_extractor", 0, "signals", publisher, follow_tags)
        self.message_port_register_hier_out("bursts")
        self.msg_connect(publisher, "bursts", self, "bursts")
