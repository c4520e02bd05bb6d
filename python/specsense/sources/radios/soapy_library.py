"""The calls of SoapySDR that gr-soapy does not pass on."""

import ctypes
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

SIMULATED_DRIVER = "specsense_sim"
# Users put this folder on SOAPY_SDR_PLUGIN_PATH, so it must not move.
DRIVER_FOLDER = Path(__file__).parents[2] / "live"

_RECEIVE = 1
_LOG_ERROR, _LOG_WARNING, _LOG_OVERFLOW = 3, 4, 9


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
    library.SoapySDRDevice_getHardwareInfo.restype = _Kwargs
    library.SoapySDR_getLoaderResult.restype = _Kwargs
    return library


def _as_dict(pairs: _Kwargs) -> dict[str, str]:
    return {pairs.keys[i].decode(): pairs.values[i].decode(errors="replace") for i in range(pairs.size)}


def _taken(pairs: _Kwargs) -> dict[str, str]:
    """For what the caller must free."""
    values = _as_dict(pairs)
    _library().SoapySDRKwargs_clear(ctypes.byref(pairs))
    return values


def installed_drivers() -> set[str]:
    find_devices("driver=null")  # Any search loads the modules, and this one asks no real driver
    count, drivers = ctypes.c_size_t(), set()
    paths = _library().SoapySDR_listModules(ctypes.byref(count))
    for path in paths[: count.value]:
        errors = _taken(_library().SoapySDR_getLoaderResult(path))
        drivers |= {driver for driver, error in errors.items() if not error}
    _library().SoapySDRStrings_clear(ctypes.byref(paths), count)
    return drivers


def find_devices(arguments: str = "") -> list[dict[str, str]]:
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

    def hardware_info(self) -> dict[str, str]:
        return _taken(_library().SoapySDRDevice_getHardwareInfo(self._device))

    def set_frequency(self, center_hz: float) -> None:
        channel, hz = ctypes.c_size_t(0), ctypes.c_double(center_hz)
        if _library().SoapySDRDevice_setFrequency(self._device, _RECEIVE, channel, hz, None):
            raise _last_error()


def _last_error() -> RuntimeError:
    return RuntimeError(_library().SoapySDRDevice_lastError().decode(errors="replace"))


def log_only_warnings() -> None:
    _library().SoapySDR_setLogLevel(_LOG_WARNING)


_errors_of_thread: dict[int, list[str]] = {}
_handler_lock = threading.Lock()


@ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)
def _keep_errors(level: int, message: bytes) -> None:
    errors, text = _errors_of_thread.get(threading.get_ident()), message.decode(errors="replace")
    if errors is not None and level <= _LOG_ERROR:
        errors.append(text)
    else:
        print(text, end="" if level == _LOG_OVERFLOW else "\n", file=sys.stderr, flush=True)


@contextmanager
def logged_errors_raised() -> Iterator[None]:
    """The HackRF's driver only logs a failed retune, and then reports the frequency that was asked for.

    The handler is not left in place, since the drivers' own threads would then wait for Python.
    """
    errors: list[str] = []
    with _handler_lock:
        _errors_of_thread[threading.get_ident()] = errors
        _library().SoapySDR_registerLogHandler(_keep_errors)
    try:
        yield
    finally:
        with _handler_lock:
            del _errors_of_thread[threading.get_ident()]
            if not _errors_of_thread:
                _library().SoapySDR_registerLogHandler(None)
    if errors:
        raise RuntimeError(errors[0])
