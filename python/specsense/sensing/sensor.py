"""The whole sensor, as one block."""

import os
from collections.abc import Iterable

from gnuradio import gr

from ..core import resolution
from ..core.plans import PlanSource, narrowest_hz
from ..core.samples import SAMPLE_BYTES
from ..core.units import format_hz
from ..runtime.internals import hier_block
from ..specsense_python import decide_block, psd
from .baseline import Baseline, load_baseline
from .inference import detector
from .model import DEFAULT_PROVIDER, load_model
from .stages import ModelSource, features, plan_for


class sensor(hier_block):
    """IQ in; one `occupancy` message a frame out. Frequencies are in Hz, times in seconds.

    The `command` port takes `freq`, `rate` and `gain`. docs/blocks.md has each parameter.
    """

    def __init__(
        self,
        samp_rate: float,
        center_freq: float = 0,
        bands: int | None = None,
        integration: float | None = None,
        pfa: float = 1e-3,
        *,
        channel_width: float | None = None,
        channel_anchor: float = 0,
        plan: PlanSource = None,
        ignore: Iterable[tuple[float, float]] = (),
        fft_size: int | None = None,
        model: ModelSource = None,
        provider: str = DEFAULT_PROVIDER,
        baseline: Baseline | str | os.PathLike[str] | None = None,
        gain: float | None = None,
        fixed_gain: bool = False,
        on_hold: float = 0,
        off_hold: float = 0,
        settling: float = 0.05,
        follow_tags: bool = True,
        live: bool = False,
        spectrum_bins: int = 0,
        format: str = "cf32",
        stall_limit: float = 30,
        other_centers: Iterable[float] = (),
    ) -> None:
        if not 0 < samp_rate <= 1e12:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        if format not in SAMPLE_BYTES:
            raise ValueError(f"unknown format {format!r}: use one of {', '.join(SAMPLE_BYTES)}")
        fft_size = fft_size and resolution.whole_bins("fft_size", fft_size)
        self.model = load_model(model, provider)
        self.plan = plan_for(self.model, bands, channel_width, channel_anchor, plan, ignore)
        if not self.plan.bands_at(center_freq, samp_rate):
            raise ValueError(
                f"no whole channel of {format_hz(self.plan.raster_width_hz)} lies in the span of "
                f"{format_hz(samp_rate)}: use narrower channels, or another anchor"
            )
        band_hz = narrowest_hz(self.plan, samp_rate, [center_freq, *other_centers])
        self.fft_size = (
            fft_size
            or self.model.metadata["fft_size"]
            or resolution.choose_fft_size(samp_rate, band_hz, integration)
        )
        integration = integration or resolution.default_integration_s(samp_rate, self.fft_size)
        resolution.check_resolution(samp_rate, band_hz, self.fft_size, integration)
        if baseline:
            baseline = load_baseline(baseline)
            baseline.check_tuning(samp_rate, center_freq)

        self.psd = psd(
            samp_rate,
            center_freq,
            self.fft_size,
            integration,
            window=self.model.metadata["window"],
            overlap=self.model.metadata["overlap"],
            format=format,
            settling=settling,
            follow_tags=follow_tags,
            live=live,
            correct=True,
        )
        if gain is not None:
            self.psd.set_gain(gain)
        self.frame_samples = self.psd.frame_samples()
        self.features = features(self.fft_size, self.model, fixed_gain, baseline)
        self.detector = detector(
            self.fft_size, self.model, live_frame_time=live * self.frame_samples / samp_rate
        )
        self.decide = decide_block(
            self.fft_size,
            self.plan,
            self.model.calibration,
            pfa,
            on_hold,
            off_hold,
            resolution.whole_bins("spectrum_bins", spectrum_bins),
            live,
            stall_limit,
        )
        super().__init__(
            "specsense_sensor", gr.io_signature(1, 1, SAMPLE_BYTES[format]), gr.io_signature(0, 0, 0)
        )
        self._wire()

    def _wire(self) -> None:
        self.connect(self, self.psd)
        for port in (0, 1):
            self.connect((self.psd, port), (self.features, port))
            self.connect((self.features, port), (self.detector, port))
        self.connect((self.psd, 2), (self.features, 2))
        for port, source in enumerate(
            [(self.detector, 0), (self.psd, 0), (self.features, 2), (self.features, 3), (self.psd, 2)]
        ):
            self.connect(source, (self.decide, port))
        self.message_port_register_hier_in("command")
        self.message_port_register_hier_out("occupancy")
        self.msg_connect(self, "command", self.psd, "command")
        self.msg_connect(self.decide, "occupancy", self, "occupancy")

    @property
    def error(self) -> str | None:
        """Why the sensor ended the run, if it did."""
        return self.detector.error or self.decide.error

    def dropped_frames(self) -> int:
        return self.decide.dropped_frames()

    def set_center_freq(self, center_freq: float) -> None:
        self.psd.set_center_freq(center_freq)

    def set_samp_rate(self, samp_rate: float) -> None:
        self.psd.set_samp_rate(samp_rate)

    def set_gain(self, gain_db: float) -> None:
        self.psd.set_gain(gain_db)

    def set_pfa(self, pfa: float) -> None:
        self.decide.set_pfa(pfa)

    def set_hold(self, on_hold: float, off_hold: float) -> None:
        self.decide.set_hold(on_hold, off_hold)
