"""The whole sensor, as one block."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from gnuradio import gr

from .. import __version__
from ..core import resolution
from ..core.plans import narrowest_hz
from ..core.records import Signal, signal_of
from ..core.samples import SAMPLE_BYTES
from ..core.settings import DEFAULT_PFA, Settings
from ..core.units import format_hz
from ..runtime.errors import first_error
from ..runtime.internals import hier_block
from ..specsense_python import Look, psd
from .baseline import load_baseline
from .inference import detector
from .model import load_model
from .stages import features, make_decide, plan_for

if TYPE_CHECKING:
    from ..sources.radios.radio import radio_source


class sensor(hier_block):
    """IQ in; one `occupancy` message a frame out. Frequencies are in Hz, times in seconds.

    The other keywords are the fields of `Settings`, and docs/blocks.md has each one. The `command` port
    takes `freq`, `rate` and `gain`. Given a `radio_source` as `radio`, it takes a look around at once.
    """

    def __init__(
        self,
        samp_rate: float,
        center_freq: float = 0,
        bands: int | None = None,
        integration: float | None = None,
        pfa: float = DEFAULT_PFA,
        *,
        gain: float | None = None,
        follow_tags: bool = True,
        live: bool = False,
        format: str = "cf32",
        stall_limit: float = 30,
        other_centers: Iterable[float] = (),
        usable_share: float = 1.0,
        radio: "radio_source | None" = None,
        looks: Iterable[Look] = (),
        **other_settings: Any,
    ) -> None:
        if not 0 < samp_rate <= 1e12:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        if format not in SAMPLE_BYTES:
            raise ValueError(f"unknown format {format!r}: use one of {', '.join(SAMPLE_BYTES)}")
        settings = Settings(bands=bands, integration=integration, pfa=pfa, **other_settings)
        self.model = load_model(settings.model, settings.provider)
        self.plan = plan_for(self.model, settings)
        if not self.plan.bands_at(center_freq, samp_rate):
            raise ValueError(
                f"no whole channel of {format_hz(self.plan.raster_width_hz)} lies in the span of "
                f"{format_hz(samp_rate)}: use narrower channels, or another anchor"
            )
        band_hz = narrowest_hz(self.plan, samp_rate, [center_freq, *other_centers])
        self.fft_size = (
            resolution.whole_bins("fft_size", settings.fft_size or 0)
            or self.model.metadata["fft_size"]
            or resolution.choose_fft_size(samp_rate, band_hz, integration)
        )
        integration = integration or resolution.default_integration_s(samp_rate, self.fft_size)
        resolution.check_resolution(samp_rate, band_hz, self.fft_size, integration)
        self.baseline = load_baseline(settings.baseline) if settings.baseline else None
        if self.baseline:
            self.baseline.check_tuning(samp_rate, center_freq)

        self.psd = psd(
            samp_rate,
            center_freq,
            self.fft_size,
            integration,
            window=self.model.metadata["window"],
            overlap=self.model.metadata["overlap"],
            format=format,
            settling=settings.settling,
            follow_tags=follow_tags,
            live=live,
            correct=True,
        )
        if radio:
            gain = radio.gain_db if gain is None else gain
            usable_share = min(usable_share, radio.usable_share)
        if radio and not self.baseline:  # Which tells the floor better than a look can
            from .sweep.look import look_around

            seen = look_around(radio)
            usable_share, looks = min(usable_share, seen.usable_share), seen.looks
        self.psd.set_usable_share(usable_share)
        self.usable_share = usable_share
        if gain is not None:
            self.psd.set_gain(gain)
        self.frame_samples = self.psd.frame_samples()
        frame_s = self.frame_samples / samp_rate
        self.features = features(self.fft_size, self.model, settings.fixed_gain, self.baseline)
        self.features.add_looks(list(looks))
        self.detector = detector(self.fft_size, self.model, live_frame_time=frame_s if live else 0)
        self.decide = make_decide(
            self.fft_size, self.model, self.plan, settings, live=live, stall_limit=stall_limit
        )
        super().__init__(
            "specsense_sensor", gr.io_signature(1, 1, SAMPLE_BYTES[format]), gr.io_signature(0, 0, 0)
        )
        self._wire()
        self._run = {"version": __version__} | settings.described()
        self.describe(
            model=self.model.name,
            model_sha256=self.model.sha256,
            fft_size=self.fft_size,
            integration=frame_s,
            gain_db=gain,
            usable_share=usable_share,
        )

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
        self.msg_connect(self, "command", self.psd, "command")
        for name in ("occupancy", "signals"):
            self.message_port_register_hier_out(name)
            self.msg_connect(self.decide, name, self, name)

    def describe(self, **facts: Any) -> None:
        """Adds to `run`, which says how the records were made, and which the next one carries."""
        self._run |= facts
        self.decide.set_run(self._run)

    @property
    def error(self) -> Exception | None:
        """Why the sensor ended the run, if it did."""
        return first_error(self.detector, self.decide)

    def dropped_frames(self) -> int:
        return self.decide.dropped_frames()

    def last_signals(self) -> list[Signal]:
        """Those that the end of the stream ended. They went to the `signals` port, but are in no frame."""
        return list(map(signal_of, self.decide.last_signals()))

    def set_center_freq(self, center_freq: float) -> None:
        self.psd.set_center_freq(center_freq)

    def set_samp_rate(self, samp_rate: float) -> None:
        self.psd.set_samp_rate(samp_rate)

    def set_gain(self, gain_db: float) -> None:
        self.psd.set_gain(gain_db)
        self.describe(gain_db=gain_db)

    def set_pfa(self, pfa: float) -> None:
        self.decide.set_pfa(pfa)
        self.describe(pfa=pfa)

    def set_hold(self, on_hold: float, off_hold: float) -> None:
        self.decide.set_hold(on_hold, off_hold)
        self.describe(on_hold=on_hold, off_hold=off_hold)
