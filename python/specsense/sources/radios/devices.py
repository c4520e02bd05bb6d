"""Naming radios, and finding the ones that are plugged in."""

from contextlib import suppress

from . import soapy_library
from .soapy_library import SIMULATED_DRIVER

UHD_DRIVER = "uhd"
_UHD_KEYS = {"type", "addr", "resource"}
_DRIVER_OF = {"rtl": "rtlsdr", "rtl-sdr": "rtlsdr", "pluto": "plutosdr", "limesdr": "lime", "usrp": "uhd"}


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
    if "driver" in arguments:
        driver = arguments["driver"].lower()
        arguments["driver"] = _DRIVER_OF.get(driver, driver)
    return arguments


def device_text(arguments: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in arguments.items())


def find_radios() -> dict[str, str]:
    """The label of each real radio, by the text that opens it."""
    found: list[dict[str, str]] = []
    with suppress(ImportError):
        # A sound card is a SoapySDR device too.
        found += [each for each in soapy_library.find_devices() if each.get("driver") != "audio"]
    with suppress(ImportError, RuntimeError):
        from gnuradio import uhd

        # Without a type, UHD would broadcast on every network.
        for usrp in uhd.find(uhd.device_addr("type=b200")):
            found.append(parse_device(usrp.to_string()))
    names = (device_text({key: each[key] for key in ("driver", "serial") if each.get(key)}) for each in found)
    return {
        name: each.get("label") or each.get("product", "") for name, each in zip(names, found, strict=True)
    }


def radio_list(radios: dict[str, str]) -> str:
    """What to type for each radio that can be opened."""
    with suppress(ImportError):
        if soapy_library.load_simulated_driver():
            radios = radios | {f"driver={SIMULATED_DRIVER}": "a simulated radio"}
    lines = [f"  --device {name}  ({label})" for name, label in radios.items()]
    return "\n".join(["These can be opened:", *lines]) if lines else "No radio can be seen."


def only_radio() -> str:
    radios = find_radios()
    if len(radios) > 1:
        raise ValueError(f"there are {len(radios)} radios, so choose one. {radio_list(radios)}")
    if not radios:
        raise RuntimeError(
            "no radio was found: check its cable, and that its SoapySDR module is installed. "
            + radio_list(radios)
        )
    return next(iter(radios))
