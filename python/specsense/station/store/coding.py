"""Tallies, activities and signals as bytes: MessagePack, whose arrays are little-endian numbers."""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import msgpack

from ...analysis.activity import Activity, Runs
from ...analysis.power import PowerSums
from ...analysis.tally import PEAKS, SUMS, SpectrumKey, Tally
from ...core.levels import Reference
from ...core.records import Band, Signal

# The names stand here, so that a change to those classes cannot change the format.
_EXTENT = ("start_s", "end_s", "frames", "clipped_frames", "shortest_frame_s", "longest_frame_s")
_RUN_TYPES = ("<i4", "<f8", "<f8", "<f4")
_SIGNAL_KEYS = (
    *("id", "phase", "time", "elapsed_s", "duration_s", "step_s", "sample_start", "sample_count"),
    *("low_hz", "high_hz", "center_hz", "bandwidth_hz", "power_db", "snr_db", "peak_snr_db"),
    *("tuned_hz", "rate_hz", "channels", "gain_db", "power_dbm", "field_dbuv_m"),
)
_FASTEST = 1  # Measured numbers hardly compress, whatever the effort
_ENCODER = msgpack.Encoder(enc_hook=lambda number: number.item())  # For NumPy's numbers


def _packed(keys: dict[str, Any]) -> bytes:
    return zlib.compress(_ENCODER.encode(keys), _FASTEST)


def _unpacked(data: bytes) -> dict[str, Any]:
    return msgpack.decode(zlib.decompress(data))


def _floats(values: Any) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def _array(data: bytes, rows: int | None = None) -> np.ndarray:
    values = np.frombuffer(data, "<f4").astype(float)
    return values.reshape(rows, -1) if rows else values


@lru_cache(maxsize=256)
def _bands(data: bytes) -> list[Band]:
    """Equal lists are one object, by which tallies know that they can be added as they are."""
    return msgpack.decode(data, type=list[Band])


def _sums(sums: PowerSums) -> bytes:
    return _floats([sums.power_s, sums.observed_s, sums.peak])


def tally_data(tally: Tally) -> bytes:
    return _packed(
        {key: float(getattr(tally, key)) for key in _EXTENT}
        | {name: _floats(tally[name]) for name in (*SUMS, *PEAKS)}
        | {
            "bands": _ENCODER.encode(tally.bands),
            "gains_db": tally.gains_db.astype("<f8").tobytes(),
            "calibrated": {key: _sums(sums) for key, sums in tally.calibrated.items()},
            "spectra": [
                [float(key.low_hz), float(key.high_hz), *key.reference, _sums(sums)]
                for key, sums in tally.spectra.items()
            ],
        }
    )


def tally_from(data: bytes) -> Tally:
    keys = _unpacked(data)
    tally = Tally(_bands(keys["bands"]))
    for key in _EXTENT:
        setattr(tally, key, keys[key])
    tally.dated, tally.frames, tally.clipped_frames = True, int(tally.frames), int(tally.clipped_frames)
    for name in (*SUMS, *PEAKS):
        tally[name][:] = _array(keys[name])
    tally.gains_db = np.frombuffer(keys["gains_db"], "<f8").copy()
    tally.calibrated = {key: PowerSums(*_array(sums, 3)) for key, sums in keys["calibrated"].items()}
    for low_hz, high_hz, unit, gain_db, sums_data in keys["spectra"]:
        sums = PowerSums(*_array(sums_data, 3))
        tally.spectra[SpectrumKey(low_hz, high_hz, len(sums.peak), Reference(unit, gain_db))] = sums
    return tally


def activity_data(activity: Activity, pfa: float) -> bytes:
    runs = [
        [column.astype(kind).tobytes() for column, kind in zip(each, _RUN_TYPES, strict=True)]
        for each in (activity.observed, activity.clear, activity.faint)
    ]
    bands = _ENCODER.encode(activity.bands)
    return _packed({"bands": bands, "runs": runs, "step_s": float(activity.step_s), "pfa": float(pfa)})


def activity_from(data: bytes) -> tuple[Activity, float]:
    """With the false-alarm rate."""
    keys = _unpacked(data)
    observed, clear, faint = (Runs(*map(np.frombuffer, each, _RUN_TYPES)) for each in keys["runs"])
    return Activity(_bands(keys["bands"]), observed, clear, faint, keys["step_s"]), keys["pfa"]


def signal_data(signal: Signal) -> bytes:
    """A list, which takes half the room of a map."""
    return _ENCODER.encode([getattr(signal, key) for key in _SIGNAL_KEYS])


def signal_from(data: bytes) -> Signal:
    keys = dict(zip(_SIGNAL_KEYS, msgpack.decode(data), strict=True))
    keys["time"] = tuple(keys["time"])
    return Signal(**keys)
