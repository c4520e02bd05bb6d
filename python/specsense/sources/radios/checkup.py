"""What `specsense doctor` says of drivers and radios."""

from collections.abc import Iterator

from . import devices, opening, usb
from .drivers import open_driver
from .profiles import profile_of

COMMON_DRIVERS = ("rtlsdr", "hackrf", "airspy")

Finding = tuple[str, str, str]  # ok, note or FAULT; the subject; the detail


def findings() -> Iterator[Finding]:
    installed = devices.installed_drivers()
    listed = ", ".join(sorted(installed)) or "none"
    if missing := [driver for driver in COMMON_DRIVERS if driver not in installed]:
        names = " or ".join(profile_of(driver).name for driver in missing)
        yield (
            "note",
            "Drivers",
            (f"{listed}; there is no driver for {names}. Fix: {opening.how_to_install(*missing)}"),
        )
    else:
        yield "ok", "Drivers", listed
    yield from dict.fromkeys(_radios()) or [
        ("note", "Radio", "none is plugged in; you can still scan recordings")
    ]


def _radios() -> Iterator[Finding]:
    found, plugged_in = devices.find_radios(), usb.plugged_in()
    drivers = [devices.parse_device(each.device)["driver"] for each in found]
    for (device, label), driver in zip(found, drivers, strict=True):
        if driver not in devices.local_drivers():  # Opening it might search the network, or load its FPGA
            yield "ok", "Radio", f"--device {device} ({label}) is plugged in"
            continue
        try:
            open_driver(devices.parse_device(device))
            yield "ok", "Radio", f"--device {device} ({label}) opens"
        except RuntimeError as error:
            is_busy = any(radio.is_busy for radio in plugged_in if radio.driver == driver)
            yield _problem(opening.cause_of(devices.parse_device(device), error), is_busy)
    for radio in plugged_in:
        if sum(each.driver == radio.driver for each in plugged_in) > drivers.count(radio.driver):
            missing = opening.missing_driver(radio.driver)
            if cause := missing or radio.obstacle():
                yield _problem(cause, radio.is_busy and not missing)
            elif radio.driver not in drivers:
                yield _problem(
                    f"the {profile_of(radio.driver).name} is plugged in, but {_unseen(radio.driver)}"
                )
    if opening.share_a_serial(found):
        yield "note", "Radio", opening.ONE_SERIAL


def _unseen(driver: str) -> str:
    if driver == devices.UHD_DRIVER:
        return "UHD does not find it: install uhd-host, and run `sudo uhd_images_downloader`"
    return "its driver does not find it: replug it, or try another port"


def _problem(cause: str, is_busy: bool = False) -> Finding:
    """A radio that another program is using is not a fault of the installation."""
    return "note" if is_busy else "FAULT", "Radio", cause
