"""A sensor for a range wider than the radio's sample rate."""

from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr

from ...core.plans import PlanSource
from ...runtime.internals import hier_block
from ...runtime.sinks import Record, record_sink
from ...specsense_python import pdu_from_record, publish_paced
from ..sensor import sensor
from .controller import sweep_controller
from .hops import plan_hops, sweep_channels
from .joiner import SweepJoiner

DEFAULT_DWELL_FRAMES, MAX_DWELL_FRAMES = 3, 1000
DEFAULT_SETTLING_S = 0.08
# As in lib/features/feature_extractor.cc. Past it, a hop would be forgotten before its next visit.
MEMORY_BINS = 1 << 22

_OCCUPANCY = pmt.intern("occupancy")


class sweep_sensor(hier_block):
    """IQ in; one `occupancy` message a sweep out. Connect `command` to the source's command port.

    `pfa` is per channel per sweep. Other keywords go to `sensor`. Keep the radio's gain fixed.
    """

    def __init__(
        self,
        samp_rate: float,
        low_freq: float,
        high_freq: float,
        bands: int | None = None,
        pfa: float = 1e-3,
        *,
        channel_width: float | None = None,
        channel_anchor: float = 0,
        plan: PlanSource = None,
        dwell_frames: int = DEFAULT_DWELL_FRAMES,
        settling: float = DEFAULT_SETTLING_S,
        spectrum_bins: int = 0,
        live: bool = True,
        tune: Callable[[float], object] | None = None,
        **sensor_options: Any,
    ) -> None:
        if not samp_rate > 0:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        if not 1 <= dwell_frames <= MAX_DWELL_FRAMES:
            raise ValueError(f"a visit of {dwell_frames} frames was asked for: use 1 to {MAX_DWELL_FRAMES}")
        if sensor_options.get("baseline"):
            raise ValueError("a baseline is for one tuning, and a sweep finds its own floor: leave it out")
        self.channels = sweep_channels(
            low_freq, high_freq, samp_rate, bands, channel_width, channel_anchor, plan
        )
        self.hops = plan_hops(self.channels, samp_rate)
        self.dwell_frames, self._live = dwell_frames, live
        self._missed_sweeps = 0
        self.sensor = sensor(
            samp_rate,
            self.hops.centers_hz[0],
            pfa=pfa,
            plan=self.channels,
            settling=settling,
            spectrum_bins=spectrum_bins,
            live=live,
            other_centers=self.hops.centers_hz,
            **sensor_options,
        )
        self.set_pfa(pfa)
        self.fft_size, self.frame_samples = self.sensor.fft_size, self.sensor.frame_samples
        if len(self.hops.centers_hz) * self.fft_size > MEMORY_BINS:
            raise ValueError(
                f"{len(self.hops.centers_hz)} hops of {self.fft_size} bins are more than the "
                f"{MEMORY_BINS} bins that can be remembered: narrow the sweep, or widen the channels"
            )
        self.controller = sweep_controller(
            self.hops, samp_rate, dwell_frames * self.frame_samples, settling, tune
        )
        join = SweepJoiner(self.channels, self.hops, min(spectrum_bins, self.fft_size), self._publish)
        self.joiner = record_sink(join, name="specsense_sweep_joiner")
        self.joiner.message_port_register_out(_OCCUPANCY)

        super().__init__(
            "specsense_sweep_sensor", gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        )
        self.connect(self, self.controller, self.sensor)
        self.msg_connect(self.sensor, "occupancy", self.joiner, "in")
        for block, port in ((self.joiner, "occupancy"), (self.controller, "command")):
            self.message_port_register_hier_out(port)
            self.msg_connect(block, port, self, port)

    def _publish(self, record: Record) -> None:
        record["dropped_frames"] += self._missed_sweeps
        sender = self.joiner.to_basic_block()
        self._missed_sweeps += not publish_paced(sender, _OCCUPANCY, pdu_from_record(record), self._live)

    @property
    def error(self) -> Exception | str | None:
        """Why the sweep ended the run, if it did."""
        return self.controller.error or self.joiner.error or self.sensor.error

    def dropped_frames(self) -> int:
        return self.sensor.dropped_frames() + self._missed_sweeps

    def set_pfa(self, pfa: float) -> None:
        # Any frame of a visit can make a channel busy, so the frames share its false alarms.
        self.sensor.set_pfa(max(pfa / self.dwell_frames, min(pfa, 1e-9)))
