"""A sensor for a range wider than the radio's sample rate."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pmt
from gnuradio import gr

from ...core.records import Signal, Sweep
from ...core.settings import DEFAULT_PFA, Settings, values_for
from ...core.sweep_settings import SweepSettings
from ...runtime.errors import first_error
from ...runtime.internals import hier_block
from ...runtime.sinks import publish, publish_signal, typed_sink
from ..sensor import sensor
from .controller import sweep_controller
from .hops import plan_hops, sweep_channels
from .joiner import SweepJoiner
from .signals import SweepSignals

MAX_DWELL_FRAMES = 1000
# As in lib/features/feature_extractor.cc. Past it, a hop would be forgotten before its next visit.
MEMORY_BINS = 1 << 22

_OCCUPANCY, _SIGNALS = pmt.intern("occupancy"), pmt.intern("signals")
# The sensor within does not have these, or has others.
_OWN_SETTINGS = ("sweep", "dwell_frames", "bands", "channel_width", "plan")


class sweep_sensor(hier_block):
    """IQ in; one `occupancy` message a sweep out. Connect `command` to the source's command port.

    `signals` has a message after the sweep in which a transmission is first seen, and one when it has
    ended. `pfa` is per channel per sweep. The other keywords are the fields of `SweepSettings`, or go to
    `sensor`. Keep the radio's gain fixed.
    """

    def __init__(
        self,
        samp_rate: float,
        low_freq: float,
        high_freq: float,
        bands: int | None = None,
        pfa: float = DEFAULT_PFA,
        *,
        live: bool = True,
        tune: Callable[[float], object] | None = None,
        **keywords: Any,
    ) -> None:
        chosen = values_for(SweepSettings, keywords)
        settings = SweepSettings(sweep=(low_freq, high_freq), bands=bands, pfa=pfa, **chosen)
        dwell_frames = settings.dwell_frames
        if not samp_rate > 0:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        if not 1 <= dwell_frames <= MAX_DWELL_FRAMES:
            raise ValueError(f"a visit of {dwell_frames} frames was asked for: use 1 to {MAX_DWELL_FRAMES}")
        if settings.baseline:
            raise ValueError("a baseline is for one tuning, and a sweep finds its own floor: leave it out")
        self.channels = sweep_channels(
            low_freq,
            high_freq,
            samp_rate,
            bands,
            settings.channel_width,
            settings.channel_anchor,
            settings.plan,
        )
        self.hops = plan_hops(self.channels, samp_rate)
        self.dwell_frames, self._live = dwell_frames, live
        self._missed_sweeps = 0
        of_hops = replace(settings, plan=self.channels, bands=None, channel_width=None)
        self.sensor = sensor(
            samp_rate,
            self.hops.centers_hz[0],
            live=live,
            other_centers=self.hops.centers_hz,
            **values_for(Settings, vars(of_hops)),
            **{key: value for key, value in keywords.items() if key not in chosen},
        )
        described = settings.described()
        self.describe(**{key: described[key] for key in _OWN_SETTINGS})
        self.set_pfa(pfa)
        self.fft_size, self.frame_samples = self.sensor.fft_size, self.sensor.frame_samples
        if len(self.hops.centers_hz) * self.fft_size > MEMORY_BINS:
            raise ValueError(
                f"{len(self.hops.centers_hz)} hops of {self.fft_size} bins are more than the "
                f"{MEMORY_BINS} bins that can be remembered: narrow the sweep, or widen the channels"
            )
        self.controller = sweep_controller(
            self.hops, samp_rate, dwell_frames * self.frame_samples, settings.settling, tune
        )
        signals = SweepSignals(self.hops, samp_rate / self.fft_size, self._announce)
        join = SweepJoiner(
            self.channels, self.hops, min(settings.spectrum_bins, self.fft_size), self._publish, signals
        )
        self.joiner = typed_sink(join, name="specsense_sweep_joiner")
        self.joiner.message_port_register_out(_OCCUPANCY)
        self.joiner.message_port_register_out(_SIGNALS)

        super().__init__(
            "specsense_sweep_sensor", gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        )
        self.connect(self, self.controller, self.sensor)
        self.msg_connect(self.sensor, "occupancy", self.joiner, "in")
        for block, port in (
            (self.joiner, "occupancy"),
            (self.joiner, "signals"),
            (self.controller, "command"),
        ):
            self.message_port_register_hier_out(port)
            self.msg_connect(block, port, self, port)

    def _publish(self, record: Sweep) -> None:
        record.dropped_frames += self._missed_sweeps
        self._missed_sweeps += not publish(self.joiner, _OCCUPANCY, record, self._live)

    def _announce(self, signal: Signal) -> None:
        publish_signal(self.joiner, _SIGNALS, signal, self._live)

    def describe(self, **facts: Any) -> None:
        self.sensor.describe(**facts)

    @property
    def error(self) -> Exception | None:
        """Why the sweep ended the run, if it did."""
        return first_error(self.controller, self.joiner, self.sensor)

    def dropped_frames(self) -> int:
        return self.sensor.dropped_frames() + self._missed_sweeps

    def set_pfa(self, pfa: float) -> None:
        # Any frame of a visit can make a channel busy, so the frames share its false alarms.
        self.sensor.set_pfa(max(pfa / self.dwell_frames, min(pfa, 1e-9)))
        self.describe(pfa=pfa)
