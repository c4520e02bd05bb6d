"""The calls of SoapySDR that gr-soapy does not pass on: listing radios, and loading a driver."""

import ctypes
from functools import cache
from pathlib import Path

SIMULATED_DRIVER = "specsense_sim"
# Users put this folder on SOAPY_SDR_PLUGIN_PATH, so it must not move.
DRIVER_FOLDER = Path(__file__).parents[2] / "live"


class _Kwargs(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("keys", ctypes.POINTER(ctypes.c_char_p)),
        ("values", ctypes.POINTER(ctypes.c_char_p)),
    )


@cache
def _library() -> ctypes.CDLL:
    from gnuradio.soapy import soapy_python

    # Through gr-soapy's own module, so that it is the very SoapySDR that the source uses.
    library = ctypes.CDLL(soapy_python.__file__)
    library.SoapySDRDevice_enumerateStrArgs.restype = ctypes.POINTER(_Kwargs)
    return library


def find_devices(arguments: str = "") -> list[dict[str, str]]:
    count = ctypes.c_size_t()
    found = _library().SoapySDRDevice_enumerateStrArgs(arguments.encode(), ctypes.byref(count))
    devices = [
        {each.keys[i].decode(): each.values[i].decode(errors="replace") for i in range(each.size)}
        for each in found[: count.value]
    ]
    _library().SoapySDRKwargsList_clear(found, count)
    return devices


def load_simulated_driver() -> bool:
    """Tell whether it is there. It is installed within the package, where SoapySDR does not look."""
    wanted = f"driver={SIMULATED_DRIVER}"
    # The search also loads the system's drivers, which SoapySDR skips once one is loaded by hand.
    if not find_devices(wanted):
        for module in DRIVER_FOLDER.glob(f"*{SIMULATED_DRIVER}.*"):
            _library().SoapySDR_loadModule(bytes(module))
    # SoapySDR may remember the first search, so this one differs from it.
    return bool(find_devices(wanted + ",loaded=true"))
