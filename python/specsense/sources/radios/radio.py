"""One source block for every radio, and a watch on whether it still gives samples."""

import dataclasses
import time

from gnuradio import gr

from ...core.units import format_hz
from ...runtime.internals import hier_block
from . import devices
from .drivers import open_driver
from .gains import Gain, apply_gain, parse_gain
from .profiles import Timing
from .ranges import at_most, check, nearest_within
from .soapy_library import SIMULATED_DRIVER
from .tuner import Tuner

DEFAULT_CENTER_HZ = 100e6
SIMULATED_STALE_S = 0.04  # The simulated radio's default
STALL_S, FIRST_SAMPLE_S = 3.0, 10.0


class radio_source(hier_block):
    """A SoapySDR or UHD receiver at a fixed gain. The `command` port takes a dict with `freq`.

    With no `device`, it opens the only radio there is. `gain` is in dB, or gives stages as in
    "LNA=16,VGA=20". `ppm` is the error of the radio's crystal. `for_sweep` chooses the rate and the
    filter that sweep fastest.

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
    ) -> None:
        self.device = device.strip() or devices.only_radio()
        self._arguments, self._for_sweep = devices.parse_device(self.device), for_sweep
        arguments = self._arguments
        try:
            self.driver = open_driver(arguments)
        except (RuntimeError, LookupError) as error:
            no_match = "no match" in str(error) or "No devices found" in str(error)
            reason = "no such radio was found" if no_match else " ".join(str(error).split())
            raise RuntimeError(
                f"cannot open {self.device}: {reason}. {devices.radio_list(devices.find_radios())}"
            ) from None
        self._tuner = Tuner(self.driver, self._arguments, ppm or 0)
        super().__init__(
            "specsense_radio_source", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, gr.sizeof_gr_complex)
        )
        self.connect(self.driver.block, self)
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self.driver.block, self.driver.command_port)

        if antenna and antenna not in self.driver.antennas():
            raise ValueError(
                f"the radio has no antenna {antenna!r}: use {' or '.join(self.driver.antennas())}"
            )
        if antenna:
            self.driver.set_antenna(antenna)
        profile = self.driver.profile
        best_rate_hz = (for_sweep and profile.sweep_rate_hz) or profile.rate_hz
        self.set_samp_rate(samp_rate or nearest_within(self.driver.rates_hz(), best_rate_hz))
        if center_freq is None:
            center_freq = nearest_within(self._tuner.ranges_hz, DEFAULT_CENTER_HZ)
        self.set_center_freq(center_freq)
        self.set_gain(gain)

    @property
    def center_hz(self) -> float:
        return self._tuner.center_hz

    @property
    def timing(self) -> Timing:
        profile, arguments = self.driver.profile, self._arguments
        timing = profile.timing(self.rate_hz)
        if arguments.get("driver") != SIMULATED_DRIVER:
            return timing
        transfer_s = float(arguments.get("transfer", profile.transfer_samples)) / self.rate_hz
        return dataclasses.replace(
            timing,
            settling_s=profile.settling_s + float(arguments.get("stale", SIMULATED_STALE_S)),
            queue_s=profile.queue_s + transfer_s,
            transfer_s=transfer_s,
        )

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
        if filter_share := (self._for_sweep and profile.sweep_filter_share) or profile.filter_share:
            driver.set_filter(at_most(driver.filters_hz(), filter_share * self.rate_hz))
        self.usable_share = min(profile.usable_share, driver.filter_hz() / self.rate_hz or 1.0)

    def set_gain(self, gain: Gain | str | None) -> None:
        if isinstance(gain, str):
            gain = parse_gain(gain) if gain.strip() else None
        if self._tuner.samples_directly:
            self.gain_db, self.gain_text = 0.0, "0 dB, since direct sampling passes the tuner by"
        else:
            self.gain_db, self.gain_text = apply_gain(self.driver, gain)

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
