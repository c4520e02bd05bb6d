"""One source block for every radio, and a watch on whether it still gives samples."""

import time
from collections.abc import Callable

from gnuradio import gr

from ...core.units import format_hz
from ...runtime.internals import hier_block
from . import devices
from .drivers import Ranges, nearest_within, open_driver

DEFAULT_RATE_HZ, DEFAULT_CENTER_HZ = 2.4e6, 100e6
DEFAULT_GAIN_SHARE = 0.6
STALL_S, FIRST_SAMPLE_S = 3.0, 10.0


class radio_source(hier_block):
    """A SoapySDR or UHD receiver at a fixed gain. The `command` port takes a dict with `freq`.

    With no `device`, it opens the only radio there is. `rate_hz`, `center_hz` and `gain_db`
    hold what the radio was set to, which may differ from what was asked.
    """

    def __init__(
        self,
        device: str = "",
        samp_rate: float | None = None,
        center_freq: float | None = None,
        gain: float | None = None,
        antenna: str = "",
    ) -> None:
        self.device = device.strip() or devices.only_radio()
        arguments = devices.parse_device(self.device)
        try:
            self.driver = open_driver(arguments)
        except (RuntimeError, LookupError) as error:
            no_match = "no match" in str(error) or "No devices found" in str(error)
            reason = "no such radio was found" if no_match else " ".join(str(error).split())
            raise RuntimeError(
                f"cannot open {self.device}: {reason}. {devices.radio_list(devices.find_radios())}"
            ) from None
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
        self.set_samp_rate(samp_rate or nearest_within(self.driver.rates_hz(), DEFAULT_RATE_HZ))
        if center_freq is None:
            center_freq = nearest_within(self.driver.frequencies_hz(), DEFAULT_CENTER_HZ)
        self.set_center_freq(center_freq)
        low_db, high_db = self.driver.gains_db()[0]
        self.set_gain(round(low_db + DEFAULT_GAIN_SHARE * (high_db - low_db)) if gain is None else gain)

    def check_frequency(self, center_hz: float) -> None:
        _check("tune to", center_hz, self.driver.frequencies_hz(), format_hz)

    def set_samp_rate(self, samp_rate: float) -> None:
        _check("sample at", samp_rate, self.driver.rates_hz(), format_hz)
        self.rate_hz = self.driver.set_rate(samp_rate)

    def set_center_freq(self, center_freq: float) -> None:
        self.check_frequency(center_freq)
        self.center_hz = self.driver.set_frequency(center_freq)

    def set_gain(self, gain: float) -> None:
        _check("take a gain of", gain, self.driver.gains_db(), "{:g} dB".format)
        self.driver.set_gain(gain)
        self.gain_db = gain

    def samples_given(self) -> int:
        """Ask only once the flowgraph has started."""
        return self.driver.block.nitems_written(0)


def _check(action: str, value: float, ranges: Ranges, show: Callable[[float], str]) -> None:
    if ranges and not any(low <= value <= high for low, high in ranges):
        choices = ", ".join(
            show(low) if low == high else f"{show(low)} to {show(high)}" for low, high in ranges
        )
        raise ValueError(f"the radio cannot {action} {show(value)}: it takes {choices}")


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
