"""gr-soapy's and gr-uhd's sources behind the same few calls."""

from typing import Any

from . import soapy_library
from .devices import UHD_DRIVER, device_text

Ranges = list[tuple[float, float]]

# An RTL-SDR's transfers last 55 ms by default, and each retune would wait for several.
_STREAM_ARGUMENTS = {"rtlsdr": "bufflen=32768,buffers=60"}
# These leave their analogue filter as it was when the sample rate is set.
_NEEDS_BANDWIDTH = ("plutosdr", "lime", "bladerf")


def nearest_within(ranges: Ranges, wanted: float) -> float:
    """The wanted value if a range holds it, else the next one up, else the highest."""
    above = [max(low, wanted) for low, high in ranges if high >= wanted]
    return min(above) if above else max((high for _, high in ranges), default=wanted)


def _soapy_ranges(ranges: list[Any]) -> Ranges:
    return [(each.minimum(), each.maximum()) for each in ranges]


class SoapyDriver:
    command_port = "cmd"

    def __init__(self, arguments: dict[str, str]) -> None:
        from gnuradio import soapy

        self._name = arguments.get("driver", "")
        if self._name == soapy_library.SIMULATED_DRIVER and not soapy_library.load_simulated_driver():
            raise RuntimeError("it was not built; install SoapySDR's headers, then gr-specsense again")
        stream_arguments = _STREAM_ARGUMENTS.get(self._name, "")
        self.block = soapy.source(device_text(arguments), "fc32", 1, "", stream_arguments, [""], [""])

    def rates_hz(self) -> Ranges:
        return _soapy_ranges(self.block.get_sample_rate_range(0))

    def frequencies_hz(self) -> Ranges:
        return _soapy_ranges(self.block.get_frequency_range(0))

    def gains_db(self) -> Ranges:
        return _soapy_ranges([self.block.get_gain_range(0)])

    def antennas(self) -> list[str]:
        return list(self.block.list_antennas(0))

    def set_rate(self, rate_hz: float) -> float:
        self.block.set_sample_rate(0, rate_hz)
        if self._name in _NEEDS_BANDWIDTH:
            widths = _soapy_ranges(self.block.get_bandwidth_range(0))
            self.block.set_bandwidth(0, nearest_within(widths, rate_hz))
        return self.block.get_sample_rate(0)

    def set_frequency(self, center_hz: float) -> float:
        self.block.set_frequency(0, center_hz)
        return self.block.get_frequency(0)

    def set_gain(self, gain_db: float) -> None:
        if self.block.has_gain_mode(0):
            self.block.set_gain_mode(0, False)
        self.block.set_gain(0, gain_db)

    def set_antenna(self, name: str) -> None:
        self.block.set_antenna(0, name)


class UhdDriver:
    command_port = "command"

    def __init__(self, arguments: dict[str, str]) -> None:
        from gnuradio import uhd

        address = device_text({key: value for key, value in arguments.items() if key != "driver"})
        self.block = uhd.usrp_source(address, uhd.stream_args(cpu_format="fc32", channels=[0]))

    def rates_hz(self) -> Ranges:
        return []  # UHD takes any rate, and picks a clock and the nearest rate that it can make

    def frequencies_hz(self) -> Ranges:
        limits = self.block.get_freq_range(0)
        return [(limits.start(), limits.stop())]

    def gains_db(self) -> Ranges:
        limits = self.block.get_gain_range(0)
        return [(limits.start(), limits.stop())]

    def antennas(self) -> list[str]:
        return list(self.block.get_antennas(0))

    def set_rate(self, rate_hz: float) -> float:
        self.block.set_samp_rate(rate_hz)
        return self.block.get_samp_rate()

    def set_frequency(self, center_hz: float) -> float:
        self.block.set_center_freq(center_hz, 0)
        return self.block.get_center_freq(0)

    def set_gain(self, gain_db: float) -> None:
        self.block.set_gain(gain_db, 0)

    def set_antenna(self, name: str) -> None:
        self.block.set_antenna(name, 0)


def open_driver(arguments: dict[str, str]) -> SoapyDriver | UhdDriver:
    return UhdDriver(arguments) if arguments.get("driver") == UHD_DRIVER else SoapyDriver(arguments)
