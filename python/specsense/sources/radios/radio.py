"""One source block for every radio, and a watch on whether it still gives samples."""

import time
import weakref

from gnuradio import gr

from ...core.units import format_hz
from ...runtime.internals import hier_block
from . import devices, opening
from .gains import Gain, GainSet, apply_gain, parse_gain
from .profiles import Timing
from .ranges import at_most, check, nearest_within
from .relay import BUFFER_SAMPLES, command_relay
from .soapy_library import SIMULATED_DRIVER
from .tuner import Tuner, crystal_error

DEFAULT_CENTER_HZ = 100e6
SIMULATED_STALE_S = 0.04  # The simulated radio's default
STALL_S, FIRST_SAMPLE_S = 3.0, 10.0


class radio_source(hier_block):
    """A SoapySDR or UHD receiver at a fixed gain. The `command` port takes a dict with `freq`.

    With no `device`, it opens the only radio there is. `gain` is in dB, or gives stages as in
    "LNA=16,VGA=20". `ppm` is the error of the radio's crystal. `for_sweep` chooses the rate that
    sweeps fastest. `takes_commands=False` saves a copy of every sample, for a sensor that is given this
    block as its `radio`.

    `rate_hz`, `center_hz`, `gain_db` and `gain_text` hold what the radio was set to, which may differ
    from what was asked. `usable_share` is the part of the rate, around the centre, that lies inside
    the filter and is free of strong aliases. `timing` tells how long a retune takes to show.
    """

    def __init__(
        self,
        device: str = "",
        samp_rate: float | None = None,
        center_freq: float | None = None,
        gain: Gain | str | None = None,
        antenna: str = "",
        ppm: float | None = None,
        for_sweep: bool = False,
        takes_commands: bool = True,
    ) -> None:
        self.device = device.strip() or opening.only_radio()
        self._arguments = devices.parse_device(self.device)
        self.ppm = crystal_error(ppm or 0, self._arguments.get("ppm"))
        self.driver = opening.open_named(self.device)
        self._tuner = Tuner(self.driver, self._arguments, self.ppm)
        super().__init__(
            "specsense_radio_source", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, gr.sizeof_gr_complex)
        )
        if antenna:
            self.set_antenna(antenna)
        self.set_samp_rate(samp_rate or self.best_rate_hz(for_sweep))
        if center_freq is None:
            center_freq = nearest_within(self._tuner.ranges_hz, DEFAULT_CENTER_HZ)
        self.set_center_freq(center_freq)
        self.set_gain(gain)
        guards_commands = takes_commands and self.driver.profile.tune_can_throw
        self._wire(with_relay=guards_commands or bool(self.ppm) or self._gain_set.lost_at_stop)

    def _wire(self, with_relay: bool) -> None:
        source, port = self.driver.block, self.driver.command_port
        self.message_port_register_hier_in("command")
        # Weakly, so that the radio is closed as soon as this block is dropped.
        self._relay = command_relay(source, self._tuner, weakref.proxy(self)) if with_relay else None
        if self._relay:
            self.connect(*self.driver.chain, self._relay, self)
            self.msg_connect(self, "command", self._relay, "command")
            self.msg_connect(self._relay, "others", source, port)
        else:
            self.connect(*self.driver.chain, self)
            self.msg_connect(self, "command", source, port)

    @property
    def center_hz(self) -> float:
        return self._tuner.center_hz

    @property
    def timing(self) -> Timing:
        profile, arguments = self.driver.profile, self._arguments
        settling_s, transfer_samples = profile.settling_s, float(profile.transfer_samples)
        if arguments.get("driver") == SIMULATED_DRIVER:
            settling_s += float(arguments.get("stale", SIMULATED_STALE_S))
            transfer_samples = float(arguments.get("transfer", transfer_samples))
        queued_samples = profile.queued_transfers * transfer_samples + (BUFFER_SAMPLES if self._relay else 0)
        queue_s = profile.queue_s + queued_samples / self.rate_hz
        return Timing(settling_s, queue_s, transfer_s=transfer_samples / self.rate_hz)

    def best_rate_hz(self, for_sweep: bool) -> float:
        profile = self.driver.profile
        return nearest_within(
            self.driver.rates_hz(), (for_sweep and profile.sweep_rate_hz) or profile.rate_hz
        )

    def set_antenna(self, antenna: str) -> None:
        if antenna not in (antennas := self.driver.antennas()):
            raise ValueError(f"the radio has no antenna {antenna!r}: use {' or '.join(antennas)}")
        self.driver.set_antenna(antenna)

    def can_tune(self, center_hz: float) -> bool:
        return self._tuner.can_tune(center_hz)

    def check_frequency(self, center_hz: float) -> None:
        self._tuner.check(center_hz)

    def retune(self, center_hz: float) -> float:
        """One try, at once, from the calling thread. Gives the frequency that the radio reports.

        A failure raises RuntimeError, and the samples go on. The stream may get no tag.
        """
        return self._tuner.retune(center_hz)

    def set_center_freq(self, center_freq: float) -> None:
        """A failure is tried again, and raises RuntimeError only if it lasts."""
        self._tuner.tune(center_freq)

    def set_samp_rate(self, samp_rate: float) -> None:
        driver, profile = self.driver, self.driver.profile
        check("sample at", samp_rate, driver.rates_hz(), format_hz)
        if samp_rate < profile.lowest_rate_hz:
            raise ValueError(
                f"at {format_hz(samp_rate)} the {profile.name}'s filter lets in stations from outside "
                f"the span: give a rate of {format_hz(profile.lowest_rate_hz)} or more"
            )
        self.rate_hz = driver.set_rate(samp_rate)
        if filter_share := profile.filter_share:
            driver.set_filter(at_most(driver.filters_hz(), filter_share * self.rate_hz))
        self.usable_share = min(profile.usable_share, driver.filter_hz() / self.rate_hz or 1.0)

    def set_gain(self, gain: Gain | str | None) -> None:
        if isinstance(gain, str):
            gain = parse_gain(gain) if gain.strip() else None
        if self._tuner.samples_directly:
            self._gain_set = GainSet(0.0, "0 dB, since direct sampling bypasses the tuner")
        else:
            self._gain_set = apply_gain(self.driver, gain)
        self._gain, self.gain_db, self.gain_text = gain, self._gain_set.db, self._gain_set.text

    def restore_gain(self) -> None:
        if self._gain_set.lost_at_stop:
            apply_gain(self.driver, self._gain)

    def samples_given(self) -> int:
        """Ask only once the flowgraph has started."""
        return self.driver.block.nitems_written(0)


class StallWatch:
    """Sources wait for ever for a radio that has gone. Call `check` several times a second."""

    def __init__(self, radio: radio_source) -> None:
        self._radio = radio
        self._samples = 0
        self._silent_s = 0.0
        self._checked_s = time.monotonic()

    def check(self) -> None:
        now_s, samples = time.monotonic(), self._radio.samples_given()
        # A long wait between calls means that this process was paused, not the radio.
        waited_s = min(now_s - self._checked_s, STALL_S / 4)
        self._silent_s = self._silent_s + waited_s if samples == self._samples else 0
        self._checked_s, self._samples = now_s, samples
        if self._silent_s > (STALL_S if samples else FIRST_SAMPLE_S):
            raise RuntimeError(
                f"the radio has given no samples for {self._silent_s:.0f} s: check its cable and power"
            )
