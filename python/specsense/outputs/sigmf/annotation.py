"""A signal as a SigMF annotation."""

from typing import Any

from ... import __version__
from ...core.records import Signal
from ...core.units import format_hz

GENERATOR = "gr-specsense"
EXTENSION = {"name": "specsense", "version": "1.2.0", "optional": True}
MAX_LABEL_LENGTH = 20


def _strength(signal: Signal) -> str:
    if signal.snr_db is not None:
        return f"SNR {signal.snr_db:.1f} dB"
    if signal.peak_snr_db is not None:
        return f"peak SNR {signal.peak_snr_db:.1f} dB"
    return "SNR too low to measure"


def annotation(signal: Signal, first_index: int) -> dict[str, Any]:
    """`first_index` is the number that the recording gives its first sample."""
    names = signal.channels
    label = " to ".join(dict.fromkeys([names[0], names[-1]])) if names else format_hz(signal.center_hz, 7)
    power = [] if signal.power_dbm is None else [f"{signal.power_dbm:.1f} dBm"]
    levels = {
        "specsense:power_db": signal.power_db,
        "specsense:snr_db": signal.snr_db,
        "specsense:peak_snr_db": signal.peak_snr_db,
        "specsense:gain_db": signal.gain_db,
        "specsense:power_dbm": signal.power_dbm,
        "specsense:field_dbuv_m": signal.field_dbuv_m,
    }
    return {
        "core:sample_start": first_index + signal.sample_start,
        "core:sample_count": signal.sample_count,
        "core:freq_lower_edge": signal.low_hz,
        "core:freq_upper_edge": signal.high_hz,
        "core:label": label[:MAX_LABEL_LENGTH],
        "core:comment": "; ".join([*names, *power, _strength(signal)]),
        "core:generator": f"{GENERATOR} {__version__}",
        "specsense:channels": names,
        "specsense:frame_s": signal.step_s,
        "specsense:center_hz": signal.center_hz,
        "specsense:bandwidth_hz": signal.bandwidth_hz,
    } | {key: level_db for key, level_db in levels.items() if level_db is not None}
