"""The calls of SoapySDR that gr-soapy does not pass on."""

import ctypes
import weakref
from functools import cache
from pathlib import Path

SIMULATED_DRIVER = "specsense_sim"
# Users put this folder on SOAPY_SDR_PLUGIN_PATH, so it must not move.
DRIVER_FOLDER = Path(__file__).parents[2] / "live"

LOG_CRITICAL, LOG_WARNING = 2, 4
_RECEIVE = 1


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
    library.SoapySDRDevice_makeStrArgs.restype = ctypes.c_void_p
    library.SoapySDRDevice_lastError.restype = ctypes.c_char_p
    library.SoapySDR_listModules.restype = ctypes.POINTER(ctypes.c_char_p)
    library.SoapySDRDevice_getHardwareKey.restype = ctypes.c_void_p
    library.SoapySDR_getLoaderResult.restype = _Kwargs
    return library


def _as_dict(pairs: _Kwargs) -> dict[str, str]:
    return {pairs.keys[i].decode(): pairs.values[i].decode(errors="replace") for i in range(pairs.size)}


def installed_drivers() -> set[str]:
    find_devices("driver=null")  # Any search loads the modules, and this one asks no real driver
    count, drivers = ctypes.c_size_t(), set()
    paths = _library().SoapySDR_listModules(ctypes.byref(count))
    for path in paths[: count.value]:
        errors = _library().SoapySDR_getLoaderResult(path)
        drivers |= {driver for driver, error in _as_dict(errors).items() if not error}
        _library().SoapySDRKwargs_clear(ctypes.byref(errors))
    _library().SoapySDRStrings_clear(ctypes.byref(paths), count)
    return drivers


def find_devices(arguments: str) -> list[dict[str, str]]:
    count = ctypes.c_size_t()
    found = _library().SoapySDRDevice_enumerateStrArgs(arguments.encode(), ctypes.byref(count))
    devices = [_as_dict(each) for each in found[: count.value]]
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


class Handle:
    """A second handle on a radio that is open, which SoapySDR gives for the same arguments.

    gr-soapy's bindings hold Python's global lock through a call, and ctypes lets go of it.
    """

    def __init__(self, arguments: str) -> None:
        self._device = ctypes.c_void_p(_library().SoapySDRDevice_makeStrArgs(arguments.encode()))
        if not self._device:
            raise _last_error()
        weakref.finalize(self, _library().SoapySDRDevice_unmake, self._device)

    def hardware(self) -> str:
        text = ctypes.c_void_p(_library().SoapySDRDevice_getHardwareKey(self._device))
        key = ctypes.string_at(text).decode(errors="replace") if text else ""
        _library().SoapySDR_free(text)
        return key

    def set_frequency(self, center_hz: float) -> None:
        channel, hz = ctypes.c_size_t(0), ctypes.c_double(center_hz)
        if _library().SoapySDRDevice_setFrequency(self._device, _RECEIVE, channel, hz, None):
            raise _last_error()


def _last_error() -> RuntimeError:
    return RuntimeError(_library().SoapySDRDevice_lastError().decode(errors="replace"))


def set_log_level(level: int) -> None:
    """For the whole process."""
    _library().SoapySDR_setLogLevel(level)
