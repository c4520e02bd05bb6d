"""Choosing a radio and opening it, and saying what to do when that fails."""

import sys
from contextlib import suppress
from pathlib import Path

from . import devices, soapy_library, usb
from .devices import UHD_DRIVER, Found
from .drivers import Driver, open_driver
from .profiles import profile_of, profiles
from .soapy_library import SIMULATED_DRIVER

NOT_FOUND = "no such radio was found: check its cable, and how it is named"
ONE_SERIAL = (
    "Radios that share a serial number cannot be told apart, and only the first is opened. To give an "
    "RTL-SDR its own, plug it in alone, run `rtl_eeprom -s 00000002`, and replug it."
)
_INDEX_KEYS = ("index", "rtl")  # The second is gr-osmosdr's


def only_radio() -> str:
    radios = devices.find_radios()
    if len(radios) > 1:
        raise ValueError(f"there are {len(radios)} radios, so choose one. {_listing(radios)}")
    if radios:
        return radios[0].device
    causes = [missing_driver(radio.driver) or radio.obstacle() for radio in usb.plugged_in()]
    cause = ". Also, ".join(dict.fromkeys(filter(None, causes))) or (
        "no radio was found: check its cable, and run `specsense doctor`. A radio on a network must be named"
    )
    raise RuntimeError(f"{cause}. {_listing(radios)}")


def open_named(device: str) -> Driver:
    arguments = devices.parse_device(device)
    arguments.pop("ppm", None)  # The tuner corrects it, and the driver must not do so again
    try:
        arguments = _narrowed(arguments)
        return open_driver(arguments)
    except (RuntimeError, LookupError, ImportError) as error:
        cause = cause_of(arguments, error)
    raise RuntimeError(f"cannot open {device}: {cause}. {_listing(devices.find_radios())}")


def missing_driver(driver: str) -> str:
    """The cause and what to do, or nothing if it is installed."""
    if driver == SIMULATED_DRIVER:
        with suppress(ImportError):
            if soapy_library.load_simulated_driver():
                return ""
    installed = devices.installed_drivers()
    if driver in installed:
        return ""
    if driver not in profiles():
        return (
            f"no driver of that name is installed, only {', '.join(sorted(installed)) or 'the simulated one'}"
        )
    return f"the {profile_of(driver).name}'s driver is not installed: {how_to_install(driver)}"


def how_to_install(*drivers: str) -> str:
    packages = " ".join(profile_of(driver).package for driver in drivers).strip()
    in_conda = Path(sys.base_prefix, "conda-meta").is_dir()
    installer = "conda install -c conda-forge" if in_conda else "sudo apt install"
    return f"run `{installer} {packages}`" if packages else profile_of(drivers[0]).install


def cause_of(arguments: dict[str, str], error: Exception) -> str:
    """Drivers say no more than that they could not open the radio, so USB is asked why."""
    driver = arguments.get("driver", "")
    if driver and (missing := missing_driver(driver)):
        return missing
    plugged_in = [radio for radio in usb.plugged_in() if radio.driver == driver]
    if obstacle := next(filter(None, (radio.obstacle() for radio in plugged_in)), ""):
        return obstacle
    named: dict[str, str] = {key: value for key, value in arguments.items() if key in ("driver", "serial")}
    said = " ".join(str(error).split())
    if "No devices found" in said or (driver in devices.local_drivers() and not devices.search(named)):
        return NOT_FOUND
    if driver == UHD_DRIVER and "image" in said:
        return f"{said} Debian has that program in uhd-host"
    return said


def _narrowed(arguments: dict[str, str]) -> dict[str, str]:
    """Arguments that SoapySDR takes for just one radio, with no search of other drivers."""
    index = next((arguments[key] for key in _INDEX_KEYS if key in arguments), None)
    if "rtl" in arguments:
        arguments = {"driver": "rtlsdr"} | arguments
    if "driver" not in arguments:
        found = devices.search(arguments)
        if not found:
            raise RuntimeError("no such radio was found: name its driver too, as in driver=rtlsdr")
        arguments = {"driver": found[0]["driver"]} | arguments
    if arguments["driver"] != "rtlsdr" or index is None:
        return arguments
    # Debian's module would take no notice of an index, and open the first dongle.
    dongles = devices.search({"driver": "rtlsdr"})
    if not index.isdecimal() or int(index) >= len(dongles):
        raise RuntimeError(f"there is no dongle with the index {index}")
    dongle, rest = (
        dongles[int(index)],
        {key: value for key, value in arguments.items() if key not in _INDEX_KEYS},
    )
    if "index" in dongle:
        return rest | {"index": dongle["index"]}
    if any(earlier["serial"] == dongle["serial"] for earlier in dongles[: int(index)]):
        raise RuntimeError("this driver chooses a dongle only by its serial number")
    return rest | {"serial": dongle["serial"]}


def share_a_serial(radios: list[Found]) -> bool:
    return len({each.device for each in radios}) < len(radios)


def _listing(radios: list[Found]) -> str:
    """What to type for each radio."""
    lines = [f"  --device {device}  ({label})" for device, label in dict(radios).items()]
    if not missing_driver(SIMULATED_DRIVER):
        lines.append(f"  --device driver={SIMULATED_DRIVER}  (a simulated radio)")
    if not lines:
        return "No radio was found."
    return "\n".join(["These radios were found:", *lines, *([ONE_SERIAL] if share_a_serial(radios) else [])])
