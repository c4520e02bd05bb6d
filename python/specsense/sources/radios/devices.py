"""Naming radios, and finding the ones that are plugged in."""

from contextlib import suppress
from typing import NamedTuple

from . import soapy_library, usb
from .profiles import profiles
from .soapy_library import SIMULATED_DRIVER

UHD_DRIVER = "uhd"
_UHD_KEYS = {"type", "addr", "resource"}
_DRIVER_OF = {"rtl": "rtlsdr", "rtl-sdr": "rtlsdr", "pluto": "plutosdr", "limesdr": "lime", "usrp": "uhd"}
_LOCAL_WITHOUT_PROFILE = {"airspyhf", "fcdpp", "miri", "osmosdr", "xtrx"}


class Found(NamedTuple):
    device: str  # The text that opens it
    label: str


def parse_device(text: str) -> dict[str, str]:
    """Read `driver=rtlsdr,serial=1`, a bare driver such as `hackrf`, or UHD's `type=b200`."""
    arguments: dict[str, str] = {}
    for part in filter(str.strip, text.split(",")):
        key, equals, value = (each.strip() for each in part.partition("="))
        if not key or (not equals and "driver" in arguments):
            raise ValueError(f"{text!r} does not name a radio: write it as driver=rtlsdr,serial=00000001")
        arguments |= {key: value} if equals else {"driver": key}
    if "driver" not in arguments and _UHD_KEYS & arguments.keys():
        arguments["driver"] = UHD_DRIVER
    if "driver" not in arguments and "remote" in arguments:
        arguments["driver"] = "remote"
    if "driver" in arguments:
        driver = arguments["driver"].lower()
        arguments["driver"] = _DRIVER_OF.get(driver, driver)
    return arguments


def device_text(arguments: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in arguments.items())


def installed_drivers() -> set[str]:
    """Those of SoapySDR, and UHD if GNU Radio has it."""
    drivers = set()
    with suppress(ImportError):
        drivers = soapy_library.installed_drivers() - {UHD_DRIVER, SIMULATED_DRIVER}
    with suppress(ImportError):
        from gnuradio import uhd  # noqa: F401

        drivers.add(UHD_DRIVER)
    return drivers


def local_drivers() -> list[str]:
    """The installed drivers that are known to search no network."""
    local = {driver for driver, profile in profiles().items() if not profile.searches_network}
    return sorted(installed_drivers() & (local | _LOCAL_WITHOUT_PROFILE))


def search(arguments: dict[str, str]) -> list[dict[str, str]]:
    """SoapySDR would ask every driver unless one is named, so each local one is asked by name."""
    drivers = [arguments["driver"]] if "driver" in arguments else local_drivers()
    return [
        each
        for driver in drivers
        for each in soapy_library.find_devices(device_text(arguments | {"driver": driver}))
    ]


def find_radios() -> list[Found]:
    """The real radios on this machine. Two that their driver cannot tell apart have the same `device`."""
    found, installed = search({}), installed_drivers()
    if UHD_DRIVER in installed:
        from gnuradio import uhd

        with suppress(RuntimeError):
            # Without a type, UHD would broadcast on every network.
            found += [parse_device(usrp.to_string()) for usrp in uhd.find(uhd.device_addr("type=b200"))]
    unasked = installed - {*local_drivers(), UHD_DRIVER}
    for radio in usb.plugged_in():
        if radio.driver in unasked:
            found.append({"driver": radio.driver, "label": profiles()[radio.driver].name})
    return [Found(_name_of(each, found), each.get("label") or each.get("product", "")) for each in found]


def _name_of(radio: dict[str, str], among: list[dict[str, str]]) -> str:
    # Newer RTL-SDR modules take an index, and Debian 12's only a serial number.
    by_index = "index" in radio and _has_twin(radio, among)
    return device_text(
        {key: radio[key] for key in ("driver", "index" if by_index else "serial") if radio.get(key)}
    )


def _has_twin(radio: dict[str, str], among: list[dict[str, str]]) -> bool:
    return sum(all(each.get(key) == radio.get(key) for key in ("driver", "serial")) for each in among) > 1
