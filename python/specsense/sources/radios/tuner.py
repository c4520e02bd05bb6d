"""Tuning a radio: its range, its crystal's error, and retunes that fail."""

import threading
from collections.abc import Callable
from contextlib import suppress

from ...core.units import format_hz
from .devices import device_text
from .drivers import Driver
from .ranges import check, holds

TRIES = 3  # A USB error seldom comes twice in a row, and a radio that has gone is left to the stall watch
MAX_PPM = 1000


def crystal_error(ppm: float, in_device: str | None) -> float:
    """From the parameter, or from `ppm=` in the device's text."""
    if in_device is not None:
        try:
            ppm, other = float(in_device), ppm
        except ValueError:
            raise ValueError(f"ppm={in_device} is not a number") from None
        if other and other != ppm:
            raise ValueError(f"the tuning error is given as both {other:g} and {ppm:g} ppm: give it once")
    if not abs(ppm) <= MAX_PPM:
        raise ValueError(f"the tuning error is {ppm:g} ppm: use -{MAX_PPM} to {MAX_PPM}")
    return ppm


class Tuner:
    """Takes and gives true frequencies.

    It corrects the crystal's error itself, by asking for another frequency. Few drivers have a
    correction, and SoapySDR resets the RTL-SDR's at each retune.
    """

    def __init__(self, driver: Driver, arguments: dict[str, str], ppm: float) -> None:
        self._driver, self._arguments, self._lock = driver, arguments, threading.Lock()
        self.scale = 1 + ppm * 1e-6  # A true frequency over the radio's own
        self.center_hz = 0.0
        direct_hz = driver.profile.direct_sampling_hz
        branch = arguments.get("direct_samp", "0") if direct_hz else "0"
        if branch not in ("0", "1", "2"):  # The driver would only log it, and go on with the tuner
            raise ValueError(f"direct_samp={branch} names no input: use 2 for the Q branch, or 1 for I")
        self.samples_directly = branch != "0"
        # Debian's module reports the tuner's range even while the tuner is passed by.
        self.ranges_hz = (
            [(0.0, direct_hz)] if direct_hz and self.samples_directly else driver.frequencies_hz()
        )

    def can_tune(self, center_hz: float) -> bool:
        return holds(self.ranges_hz, center_hz)

    def check(self, center_hz: float) -> None:
        if not self.can_tune(center_hz):
            check("tune to", center_hz, self.ranges_hz, format_hz, self._advice(center_hz))

    def retune(self, center_hz: float) -> float:
        return self._try(self._driver.set_frequency_quietly, center_hz)

    def tune(self, center_hz: float, quietly: bool = False) -> float:
        set_frequency = self._driver.set_frequency_quietly if quietly else self._driver.set_frequency
        for _ in range(TRIES - 1):
            with suppress(RuntimeError):
                return self._try(set_frequency, center_hz)
        return self._try(set_frequency, center_hz)

    def _try(self, set_frequency: Callable[[float], float], center_hz: float) -> float:
        self.check(center_hz)
        with self._lock:
            try:
                self.center_hz = set_frequency(center_hz / self.scale) * self.scale
            except RuntimeError as error:
                raise RuntimeError(
                    f"the radio failed to tune to {format_hz(center_hz)} ({error}): check its cable and power"
                ) from None
            return self.center_hz

    def _advice(self, center_hz: float) -> str:
        direct_hz = self._driver.profile.direct_sampling_hz
        if self.samples_directly:
            return ". That is with direct sampling: leave out direct_samp to use the tuner"
        if not direct_hz or not 0 <= center_hz <= direct_hz:
            return ""
        # It is not turned on unasked: most dongles have nothing wired there, and every band would be free.
        device = device_text(self._arguments | {"direct_samp": "2"})
        return (
            f". If the dongle is wired for direct sampling, like an RTL-SDR Blog V3, give --device {device}"
        )
