"""A sensor for a range wider than the radio's sample rate."""

from collections.abc import Callable, Container, Iterable
from typing import TYPE_CHECKING, Any

import pmt
from gnuradio import gr

from ...core.levels import calibrated, calibrated_signal
from ...core.plans import ranges_hz
from ...core.records import Signal, Sweep
from ...core.settings import DEFAULT_PFA, Settings, values_for
from ...core.sweep_settings import SweepSettings
from ...runtime.errors import first_error
from ...runtime.internals import hier_block
from ...runtime.sinks import publish, publish_signal, typed_sink
from ...specsense_python import Channel
from ..sensor import sensor
from . import airtime
from .controller import sweep_controller
from .hops import HopPlan, channels_in, hop_share, plan_hops
from .joiner import SweepJoiner
from .look import Surroundings, look_beside, retuning_of
from .settling import Retuning
from .signals import SweepSignals
from .stitching import MOST_BINS

if TYPE_CHECKING:
    from ...sources.radios.radio import radio_source

MAX_DWELL_FRAMES = 1000
# For a source of which nothing is known: an RTL-SDR's default transfer of 55 ms, and its tuner.
USUAL_SETTLING_S = 0.08
# As in lib/features/feature_extractor.cc. Past it, a hop would be forgotten before its next visit.
MEMORY_BINS = 1 << 22

_OCCUPANCY, _SIGNALS = pmt.intern("occupancy"), pmt.intern("signals")
# The sensor within does not have these, or has others.
_OWN_SETTINGS = ("sweep", "dwell_frames", "bands", "channel_width", "plan", "spectrum_bins")


def _check(rate_hz: float, settings: SweepSettings, usable_share: float | None) -> None:
    if not rate_hz > 0:
        raise ValueError(f"the sample rate is {rate_hz}: give a positive number of Hz")
    if not 1 <= settings.dwell_frames <= MAX_DWELL_FRAMES:
        raise ValueError(
            f"a dwell of {settings.dwell_frames} frames was asked for: use 1 to {MAX_DWELL_FRAMES}"
        )
    if settings.baseline:
        raise ValueError(
            "a baseline is for one tuning, and a sweep measures its own noise floor: leave out the baseline"
        )
    if usable_share is not None and not 0 < usable_share <= 1:
        raise ValueError(f"the usable share is {usable_share}: give a share of the span, up to 1")
    if settings.settling is not None and not 0 <= settings.settling <= 60:
        raise ValueError(f"settling is {settings.settling} s: use 0 to 60")


def _look_beside_hops(
    radio: "radio_source", channels: list[Channel], share: float, retuning: Retuning
) -> Surroundings:
    def hops_for(usable_share: float) -> HopPlan:
        hops = plan_hops(channels, radio.rate_hz, hop_share(usable_share))
        for center_hz in hops.centers_hz:
            radio.check_frequency(center_hz)
        return hops

    return look_beside(radio, hops_for, share, retuning)


class sweep_sensor(hier_block):
    """IQ in; one `occupancy` message a sweep out. Connect `command` to the source's command port.

    `signals` has a message after the sweep in which a transmission is first seen, and one when it has
    ended. `pfa` is per channel per sweep. Given a `radio_source` as `radio`, it needs no commands: it takes
    a look around at once, and later retunes that radio as fast as it allows. The other keywords are the
    fields of `SweepSettings`, or go to `sensor`. Keep the radio's gain fixed.

    A program that retunes the radio itself, and tags the samples as `sweep_controller` does, gives its
    `failed_visits`. The sweep then has no controller.
    """

    def __init__(
        self,
        samp_rate: float,
        low_freq: float,
        high_freq: float,
        bands: int | None = None,
        pfa: float = DEFAULT_PFA,
        *,
        other_ranges: Iterable[tuple[float, float]] = (),
        live: bool = True,
        radio: "radio_source | None" = None,
        tune: Callable[[float], object] | None = None,
        usable_share: float | None = None,
        failed_visits: Container[tuple[int, int]] | None = None,
        most_spectrum_bins: int = MOST_BINS,
        **keywords: Any,
    ) -> None:
        chosen = values_for(SweepSettings, keywords)
        ranges = [(low_freq, high_freq), *ranges_hz(other_ranges, "sweep")]
        settings = SweepSettings(sweep=ranges, bands=bands, pfa=pfa, **chosen)
        _check(samp_rate, settings, usable_share)
        keywords = {key: value for key, value in keywords.items() if key not in chosen}
        layout = bands, settings.channel_width, settings.channel_anchor, settings.plan
        self.ranges_hz = settings.sweep
        self.channels = channels_in(settings.sweep, samp_rate, *layout)
        retuning = Retuning(USUAL_SETTLING_S if settings.settling is None else settings.settling, tune=tune)
        if radio:
            retuning = retuning_of(radio, settings.settling)
            seen = _look_beside_hops(radio, self.channels, usable_share or radio.usable_share, retuning)
            usable_share, keywords = (
                seen.usable_share,
                {"gain": radio.gain_db, "looks": seen.looks} | keywords,
            )
        self.hops = plan_hops(self.channels, samp_rate, hop_share(usable_share))
        self.dwell_frames, self._live = settings.dwell_frames, live
        self._missed_sweeps, self._levels = 0, settings.level_scale()
        spectrum_bins = settings.spectrum_bins and max(settings.spectrum_bins, airtime.SPECTRUM_BINS)
        of_hops = vars(settings) | {"plan": self.channels, "bands": None, "channel_width": None}
        of_hops |= {"settling": retuning.settling_s, "spectrum_bins": spectrum_bins or airtime.SPECTRUM_BINS}
        self.sensor = sensor(
            samp_rate,
            self.hops.centers_hz[0],
            live=live,
            other_centers=self.hops.centers_hz,
            usable_share=usable_share or 1,
            **values_for(Settings, of_hops),
            **keywords,
        )
        described = settings.described()
        self.describe(**{key: described[key] for key in _OWN_SETTINGS})
        self.set_pfa(pfa)
        self.fft_size, self.frame_samples = self.sensor.fft_size, self.sensor.frame_samples
        if len(self.hops.centers_hz) * self.fft_size > MEMORY_BINS:
            raise ValueError(
                f"{len(self.hops.centers_hz)} hops of {self.fft_size} bins are more than the {MEMORY_BINS} "
                "bins whose noise floor can be kept: narrow the sweep, or widen the channels"
            )
        self._controllers = []
        if failed_visits is None:
            dwell_samples = self.dwell_frames * self.frame_samples
            self.controller = sweep_controller(self.hops, samp_rate, dwell_samples, retuning)
            self._controllers, failed_visits = [self.controller], self.controller.failed_visits
        join = SweepJoiner(
            self.channels,
            self.hops,
            min(settings.spectrum_bins, self.fft_size),
            self._publish,
            SweepSignals(self.hops, samp_rate / self.fft_size, self._announce, settings.sweep),
            failed_visits,
            most_spectrum_bins,
        )
        self.joiner = typed_sink(join, name="specsense_sweep_joiner")
        self.joiner.message_port_register_out(_OCCUPANCY)
        self.joiner.message_port_register_out(_SIGNALS)

        super().__init__(
            "specsense_sweep_sensor", gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        )
        self.connect(self, *self._controllers, self.sensor)
        self.msg_connect(self.sensor, "occupancy", self.joiner, "in")
        for block, port in (
            (self.joiner, "occupancy"),
            (self.joiner, "signals"),
            *((each, "command") for each in self._controllers),
        ):
            self.message_port_register_hier_out(port)
            self.msg_connect(block, port, self, port)

    def _publish(self, record: Sweep) -> None:
        record.dropped_frames += self._missed_sweeps
        self._missed_sweeps += not publish(
            self.joiner, _OCCUPANCY, calibrated(record, self._levels), self._live
        )

    def _announce(self, signal: Signal) -> None:
        publish_signal(self.joiner, _SIGNALS, calibrated_signal(signal, self._levels), self._live)

    def describe(self, **facts: Any) -> None:
        self.sensor.describe(**facts)

    @property
    def error(self) -> Exception | None:
        """Why the sweep ended the run, if it did."""
        return first_error(*self._controllers, self.joiner, self.sensor)

    def dropped_frames(self) -> int:
        return self.sensor.dropped_frames() + self._missed_sweeps

    def set_pfa(self, pfa: float) -> None:
        # Any frame of a visit can make a channel busy, so the frames share its false alarms.
        self.sensor.set_pfa(max(pfa / self.dwell_frames, min(pfa, 1e-9)))
        self.describe(pfa=pfa)
