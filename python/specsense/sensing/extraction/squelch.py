"""One channel's samples while it is busy, as a tagged stream."""

import math

import numpy as np
import pmt

from ...core.records import Frame, Keys, record_of
from ...runtime.queue_source import Tags, queue_source
from .burst import Burst
from .choice import SpanCheck
from .cutter import DEFAULT_MARGIN_S, Cutter, check_margin
from .filters import RATE_PER_BANDWIDTH, Passband, check_out_rate, decimation_for, tell_of_rounding
from .history import SampleHistory
from .listener import DEFAULT_HISTORY_S, cutting_block, history_for, listener
from .spells import BusySpells

STOP_EDGE = 0.625  # In channel widths from the centre. The filter is flat over the channel, up to 0.5
STEP_S = 0.02  # Short enough for listening


def _start_tags(burst: Burst) -> Tags:
    """tags_to_pdu reads them in this order, and stops at the start of the burst."""
    tags = {
        "rx_freq": pmt.from_double(burst.passband.center_hz),
        "rx_rate": pmt.from_double(burst.passband.rate_hz),
        "sample_start": pmt.from_uint64(burst.sample_start),
    }
    if time := burst.dated(burst.sample_start).time:
        tags["rx_time"] = pmt.make_tuple(pmt.from_uint64(time[0]), pmt.from_double(time[1]))
    return tags | {"burst": pmt.PMT_T, "squelch_sob": pmt.PMT_NIL}


class _channel_watch(listener):
    def __init__(
        self, history: SampleHistory, center_hz: float, width_hz: float, least_rate_hz: float, margin_s: float
    ) -> None:
        self.cutter = Cutter(
            history,
            self._take,
            self.report_loss,
            lambda spell: Passband.around(spell, width_hz / 2, STOP_EDGE * width_hz, least_rate_hz),
            lambda _: margin_s,
            step_s=STEP_S,
            warn=self.warn,
        )
        self._spells = BusySpells(center_hz, width_hz, margin_s, self.cutter.hear)
        super().__init__(history, self._hear, "specsense_channel_watch")
        self._check_span = SpanCheck((center_hz - width_hz / 2, center_hz + width_hz / 2), self.warn)
        self.source = queue_source()
        self._kept: np.ndarray | None = None

    def _read(self, keys: Keys) -> Frame:
        record = record_of(keys)
        if type(record) is not Frame:
            raise ValueError("the squelch takes the occupancy messages of a sensor that does not sweep")
        if record.run and not record.run.get("signals"):
            raise ValueError("the squelch needs a sensor that finds signals: leave out signals=False")
        return record

    def _hear(self, frame: Frame) -> None:
        self._check_span(frame.center_hz, frame.rate_hz)
        self.history.date_by(frame)
        self._spells(frame)

    def wake(self) -> bool:
        return super().wake() and not self.source.has_ended

    def horizon(self, newest: int) -> int:
        return self._spells.horizon

    def _take(self, burst: Burst, samples: np.ndarray, is_last: bool) -> None:
        """The newest sample is kept back, since it may turn out to be the one that takes the end's tags."""
        if self._kept is None:
            self.source.put(samples[:1], _start_tags(burst))
            self._kept, samples = samples[:0], samples[1:]
        samples = np.concatenate([self._kept, samples])
        if len(samples) > 1:
            self.source.put(samples[:-1], {})
        self._kept = samples[-1:]
        if is_last:
            last = self._kept if len(self._kept) else np.zeros(1, np.complex64)
            self.source.put(last, {"burst": pmt.PMT_F, "squelch_eob": pmt.PMT_NIL})
            self._kept = None

    def stop(self) -> bool:
        self.catch_up()
        self._spells.close()
        self.catch_up()
        self.source.close()
        return super().stop()


class channel_squelch(cutting_block):
    """IQ and a sensor's `occupancy` in; one channel's samples out, but only while a signal is in it.

    The channel is shifted to 0 Hz, filtered, and decimated to `rate_hz`. Each burst has the tags
    `squelch_sob`, `squelch_eob` and `burst`. Give it the same stream as the sensor.
    """

    def __init__(
        self,
        samp_rate: float,
        channel_freq: float,
        channel_width: float,
        *,
        out_rate: float | None = None,
        margin: float = DEFAULT_MARGIN_S,
        history: float = DEFAULT_HISTORY_S,
        follow_tags: bool = True,
        live: bool = False,
    ) -> None:
        check_margin(margin)
        samples = history_for(samp_rate, history, margin, live)
        if not math.isfinite(channel_freq):
            raise ValueError(f"the channel's frequency is {channel_freq}: give a number of Hz")
        if not 0 < channel_width <= samp_rate:
            raise ValueError(f"the channel's width is {channel_width} Hz: use above 0, up to the sample rate")
        least_rate_hz = RATE_PER_BANDWIDTH * channel_width if out_rate is None else out_rate
        check_out_rate(least_rate_hz, samp_rate)
        self.rate_hz = samp_rate / decimation_for(samp_rate, least_rate_hz)
        watch = _channel_watch(samples, channel_freq, channel_width, least_rate_hz, margin)
        tell_of_rounding(out_rate, samp_rate, watch.warn)
        super().__init__("specsense_channel_squelch", 1, "occupancy", watch, follow_tags)
        self.connect(watch.source, self)
