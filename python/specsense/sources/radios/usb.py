"""The radios that Linux sees on USB, and what keeps one from being opened. No driver is needed for this."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .profiles import profile_of, profiles

CLAIMED_BY_PROGRAM = "usbfs"  # The kernel's driver for an interface that libusb has claimed


class UsbRadio(NamedTuple):
    driver: str
    node: Path
    holders: frozenset[str]  # The kernel's drivers for its interfaces

    @property
    def is_busy(self) -> bool:
        return CLAIMED_BY_PROGRAM in self.holders

    def obstacle(self) -> str:
        """The cause and what to do, or nothing. Some libraries push a kernel driver aside, so try first."""
        profile = profile_of(self.driver)
        if not self.node.exists():
            return f"the {profile.name} has no file {self.node}: in a container, pass /dev/bus/usb through"
        if not os.access(self.node, os.R_OK | os.W_OK):
            return (
                f"you have no permission to use the {profile.name} at {self.node}: run "
                "`sudo usermod -aG plugdev $USER`, log in again, and replug it. "
                "If that does not help, install its udev rules"
            )
        if self.is_busy:
            return (
                f"the {profile.name} is busy: close the program that is using it; `sudo fuser -v "
                f"{self.node}` shows which one"
            )
        if (module := profile.kernel_driver) in self.holders:
            return (
                f"the kernel's driver {module} has claimed the {profile.name}: run `sudo modprobe -r "
                f"{module}`, and put the line `blacklist {module}` in /etc/modprobe.d/radio.conf to stop it "
                "from loading again"
            )
        return ""


def plugged_in() -> list[UsbRadio]:
    root = Path(os.environ.get("SPECSENSE_USB_ROOT", os.sep))
    driver_of = {usb_id: driver for driver, profile in profiles().items() for usb_id in profile.usb_ids}
    radios = []
    for device in sorted(root.glob("sys/bus/usb/devices/*")):
        with suppress(OSError):  # Interfaces are listed here too, and have none of these files
            vendor, product, bus, number = (
                (device / name).read_text().strip() for name in ("idVendor", "idProduct", "busnum", "devnum")
            )
            if driver := driver_of.get(f"{vendor}:{product}"):
                links = (interface / "driver" for interface in device.glob("*:*"))
                holders = frozenset(link.readlink().name for link in links if link.is_symlink())
                radios.append(UsbRadio(driver, root / f"dev/bus/usb/{int(bus):03}/{int(number):03}", holders))
    return radios
