"""gr-soapy's and gr-uhd's sources behind the same few calls."""

from typing import Any

from ...specsense_python import repeat_guard
from . import soapy_library
from .devices import UHD_DRIVER, device_text
from .profiles import profile_of
from .ranges import Ranges

FULL_SCALE_OF_BYTES = 127  # As in the HackRF module's own conversion


def _soapy_ranges(ranges: list[Any]) -> Ranges:
    return [(each.minimum(), each.maximum()) for each in ranges]


class SoapyDriver:
    command_port = "cmd"

    def __init__(self, arguments: dict[str, str]) -> None:
        from gnuradio import blocks, soapy

        name, text = arguments.get("driver", ""), device_text(arguments)
        self.profile = profile_of(name)
        if name == soapy_library.SIMULATED_DRIVER:
            soapy_library.load_simulated_driver()
        sample_type = "sc8" if self.profile.read_whole_transfers else "fc32"
        self.block = soapy.source(text, sample_type, 1, "", self.profile.stream_arguments, [""], [""])
        self.chain = [self.block]  # It ends in complex floats
        if self.profile.read_whole_transfers:
            self.block.set_output_multiple(self.profile.transfer_samples)
            self.chain.append(blocks.interleaved_char_to_complex(True, FULL_SCALE_OF_BYTES))
            self.chain.append(repeat_guard(self.profile.transfer_samples, self.profile.queued_transfers))
        self._handle = soapy_library.Handle(text) if self.profile.shares_handle else None
        if self.profile.crashes_on_logging:
            soapy_library.set_log_level(soapy_library.LOG_CRITICAL)

    def hardware(self) -> str:
        """Such as R820T or RSP1A. Not every gr-soapy passes it on."""
        return self._handle.hardware() if self._handle else ""

    def rates_hz(self) -> Ranges:
        return _soapy_ranges(self.block.get_sample_rate_range(0))

    def set_rate(self, rate_hz: float) -> float:
        self.block.set_sample_rate(0, rate_hz)
        return self.block.get_sample_rate(0)

    def filters_hz(self) -> Ranges:
        return _soapy_ranges(self.block.get_bandwidth_range(0))

    def set_filter(self, width_hz: float) -> None:
        self.block.set_bandwidth(0, width_hz)

    def filter_hz(self) -> float:
        """Zero if the driver does not tell."""
        return self.block.get_bandwidth(0)

    def frequencies_hz(self) -> Ranges:
        return _soapy_ranges(self.block.get_frequency_range(0))

    def set_frequency(self, center_hz: float) -> float:
        """Through the block, which may then tag the stream. Other Python threads wait meanwhile."""
        self.block.set_frequency(0, center_hz)
        return self.block.get_frequency(0)

    def set_frequency_quietly(self, center_hz: float) -> float:
        """Where it can, past the block: with no tag, and while other Python threads run."""
        if not self._handle:
            return self.set_frequency(center_hz)
        self._handle.set_frequency(center_hz)
        return self.block.get_frequency(0)

    def fix_gain(self) -> None:
        if self.block.has_gain_mode(0):
            self.block.set_gain_mode(0, False)

    def gain_range(self) -> tuple[float, float]:
        return _soapy_ranges([self.block.get_gain_range(0)])[0]

    def set_gain(self, gain_db: float) -> None:
        self.block.set_gain(0, gain_db)

    def gain_db(self) -> float:
        return self.block.get_gain(0)

    def stage_names(self) -> list[str]:
        return list(self.block.list_gains(0))

    def stage_range(self, name: str) -> tuple[float, float]:
        return _soapy_ranges([self.block.get_gain_range(0, name)])[0]

    def set_stage(self, name: str, value: float) -> None:
        self.block.set_gain(0, name, value)

    def antennas(self) -> list[str]:
        return list(self.block.list_antennas(0))

    def set_antenna(self, name: str) -> None:
        self.block.set_antenna(0, name)


class UhdDriver:
    command_port = "command"

    def __init__(self, arguments: dict[str, str]) -> None:
        from gnuradio import uhd

        address = device_text({key: value for key, value in arguments.items() if key != "driver"})
        self.profile = profile_of(UHD_DRIVER)
        self.block = uhd.usrp_source(address, uhd.stream_args(cpu_format="fc32", channels=[0]))
        self.chain = [self.block]

    def hardware(self) -> str:
        return ""

    def rates_hz(self) -> Ranges:
        return []  # UHD takes any rate, and picks a clock and the nearest rate that it can make

    def set_rate(self, rate_hz: float) -> float:
        self.block.set_samp_rate(rate_hz)
        return self.block.get_samp_rate()

    def filters_hz(self) -> Ranges:
        return [_uhd_range(self.block.get_bandwidth_range(0))]

    def set_filter(self, width_hz: float) -> None:
        self.block.set_bandwidth(width_hz, 0)

    def filter_hz(self) -> float:
        return self.block.get_bandwidth(0)

    def frequencies_hz(self) -> Ranges:
        return [_uhd_range(self.block.get_freq_range(0))]

    def set_frequency(self, center_hz: float) -> float:
        self.block.set_center_freq(center_hz, 0)
        return self.block.get_center_freq(0)

    set_frequency_quietly = set_frequency

    def fix_gain(self) -> None:
        pass  # UHD starts with automatic gain off

    def gain_range(self) -> tuple[float, float]:
        return _uhd_range(self.block.get_gain_range(0))

    def set_gain(self, gain_db: float) -> None:
        self.block.set_gain(gain_db, 0)

    def gain_db(self) -> float:
        return self.block.get_gain(0)

    def stage_names(self) -> list[str]:
        return list(self.block.get_gain_names(0))

    def stage_range(self, name: str) -> tuple[float, float]:
        return _uhd_range(self.block.get_gain_range(name, 0))

    def set_stage(self, name: str, value: float) -> None:
        self.block.set_gain(value, name, 0)

    def antennas(self) -> list[str]:
        return list(self.block.get_antennas(0))

    def set_antenna(self, name: str) -> None:
        self.block.set_antenna(name, 0)


def _uhd_range(limits: Any) -> tuple[float, float]:
    return limits.start(), limits.stop()


Driver = SoapyDriver | UhdDriver


def open_driver(arguments: dict[str, str]) -> Driver:
    return UhdDriver(arguments) if arguments.get("driver") == UHD_DRIVER else SoapyDriver(arguments)
