"""Runs Debian's own radio drivers, and its rtl_power, over the stand-ins in standins/.

    subprocess.run(["specsense", "live", "--device", "driver=hackrf"], env=environment("hackrf"))

The stand-ins take the place of librtlsdr, libhackrf and libairspy through LD_PRELOAD, so they work only in
a new process. Their filters, retune times and transfers are models, and their samples come in real time.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
SOURCES, BUILD = ROOT / "tests" / "standins", ROOT / "build" / "standins"
COMPILE = ["g++", "-std=c++17", "-O3", "-Wall", "-Wextra", "-shared", "-fPIC", "-pthread"]


class Station(NamedTuple):
    """Flat noise that is always on. Its SNR is within its own width."""

    center_hz: float
    width_hz: float
    snr_db: float


class Hardware(NamedTuple):
    module: str  # SoapySDR's
    usb_id: str
    kernel_driver: str


FM_STATIONS = [
    Station(mhz * 1e6, 150e3, snr_db)
    for mhz, snr_db in {
        88.5: 25,
        91.1: 20,
        94.9: 28,
        97.3: 18,
        99.5: 22,
        100.7: 25,
        104.3: 20,
        107.7: 18,
    }.items()
]
HF_STATION = Station(7.3e6, 9e3, 25)  # An RTL-SDR hears it only by direct sampling
TELEVISION = Station(506e6, 7.61e6, 20)  # On the air only if it is given in `stations`
HARDWARE = {
    "rtlsdr": Hardware("librtlsdrSupport.so", "0bda:2838", "dvb_usb_rtl28xxu"),
    "hackrf": Hardware("libHackRFSupport.so", "1d50:6089", "hackrf"),
    "airspy": Hardware("libairspySupport.so", "1d50:60a1", "airspy"),
}
RADIOS = list(HARDWARE)


def has_modules() -> bool:
    """A conda environment has a SoapySDR of its own, which does not load the system's modules."""
    modules = {path.name for path in Path("/usr/lib").glob("*/SoapySDR/modules*/*.so")}
    in_conda = Path(sys.base_prefix, "conda-meta").is_dir()
    return not in_conda and all(each.module in modules for each in HARDWARE.values())


with suppress(ImportError):  # Benchmarks run without pytest
    import pytest

    needs_standins = pytest.mark.skipif(not has_modules(), reason="Debian's SoapySDR modules are not in use")
    needs_rtl_power = pytest.mark.skipif(
        not (has_modules() and shutil.which("rtl_power")), reason="Debian's rtl_power is not in use"
    )


def environment(
    radio: str,
    *,
    stations: Iterable[Station] = (),
    filter_hz: float | None = None,
    failing_tunes: Iterable[int] = (),
    unplug_s: float | None = None,
    open_fault: str = "",
    count: int = 1,
    crystal_ppm: float = 0,
    floor_step: tuple[float, float] | None = None,
    log: Path | None = None,
) -> dict[str, str]:
    """The environment of a process to which `radio`, and no other, is plugged in.

    stations       On the air besides FM_STATIONS and HF_STATION
    filter_hz      The width of a steep filter in place of the radio's own, of which the driver does not tell
    failing_tunes  Which tunes fail, counted from 1. Opening a radio_source makes the first
    unplug_s       The time from the first sample until the radio is gone
    open_fault     "busy", "permission", or "kernel" for a kernel driver in the way
    count          How many are plugged in. RTL-SDRs share one serial number
    crystal_ppm    The error of the tuning; positive if it is too high
    floor_step     (Hz, dB): at tunings above that frequency, the receiver's noise is that much higher
    log            A file that gets a line for each setting; `settings_in` reads it
    """
    on_air = [*FM_STATIONS, HF_STATION, *stations]
    variables = {
        "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library()}".strip(),
        "SPECSENSE_USB_ROOT": usb_root(HARDWARE[radio], open_fault, count),
        "STANDIN_RADIO": radio,
        "STANDIN_STATIONS": ",".join(":".join(map(str, station)) for station in on_air),
        "STANDIN_FILTER_HZ": filter_hz,
        "STANDIN_FAILING_TUNES": ",".join(map(str, failing_tunes)),
        "STANDIN_UNPLUG_S": unplug_s,
        "STANDIN_OPEN_FAULT": open_fault,
        "STANDIN_COUNT": count,
        "STANDIN_PPM": crystal_ppm,
        "STANDIN_FLOOR_STEP": floor_step and ":".join(map(str, floor_step)),
        "STANDIN_LOG": log,
    }
    return os.environ | {name: str(value) for name, value in variables.items() if value is not None}


def settings_in(log: Path) -> dict[str, list[float]]:
    """Each value that the radio was given, in order, by names such as `tune_hz` and `lna_db`."""
    settings: dict[str, list[float]] = {}
    for name, value in map(str.split, log.read_text().splitlines()):
        settings.setdefault(name, []).append(float(value))
    return settings


@cache
def library() -> Path:
    """Compiled when its sources have changed."""
    sources = sorted(SOURCES.iterdir())
    digest = hashlib.sha256(b"".join([*map(Path.read_bytes, sources), *map(str.encode, COMPILE)]))
    built = BUILD / f"standins-{digest.hexdigest()[:12]}.so"
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests run in several processes
        if not built.exists():
            units, unfinished = [path for path in sources if path.suffix == ".cc"], BUILD / "unfinished.so"
            subprocess.run([*COMPILE, *units, "-lfftw3f", "-o", unfinished], check=True)
            unfinished.rename(built)
    return built


def usb_root(hardware: Hardware, open_fault: str = "", count: int = 1) -> Path:
    """A folder with what Linux would show of these radios under /sys and /dev."""
    root = BUILD / f"usb-{hardware.usb_id.replace(':', '')}-{open_fault}-{count}"
    holder = {"busy": "usbfs", "kernel": hardware.kernel_driver}.get(open_fault)
    root.mkdir(parents=True, exist_ok=True)
    with open(root / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for port in range(1, count + 1):
            device, node = root / f"sys/bus/usb/devices/1-{port}", root / f"dev/bus/usb/001/{port + 1:03}"
            if node.exists():
                continue
            (interface := device / f"1-{port}:1.0").mkdir(parents=True, exist_ok=True)
            vendor, product = hardware.usb_id.split(":")
            for name, value in {
                "idVendor": vendor,
                "idProduct": product,
                "busnum": 1,
                "devnum": port + 1,
            }.items():
                (device / name).write_text(f"{value}\n")
            if holder:
                (interface / "driver").symlink_to(f"../../../drivers/{holder}")
            node.parent.mkdir(parents=True, exist_ok=True)
            node.touch()
    return root
