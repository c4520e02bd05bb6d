"""A period's tally as a record, for logs and messages, and back."""

import numpy as np

from ..runtime.sinks import Record
from .batches import bands_of, start_s
from .tally import Spectrum, Tally, decibels, linear, ratio

SUMMARY = "summary"
_PLAIN_KEYS = ("observed_s", "watched_s", "visits", "on_count", "off_count", "longest_on_s", "longest_off_s")
# A tally can be rebuilt from these figures, and from the two sums that weigh them.
BAND_KEYS = ("duty_cycle", *_PLAIN_KEYS, "power_db", "peak_power_db", "snr_db", "peak_snr_db")
_WEIGHT_KEYS = ("busy_s", "snr_measured_s")


def summary_of(tally: Tally) -> Record:
    order, figures = tally.order(), tally.figures()
    low_hz, high_hz, names = zip(*(tally.bands[band] for band in order), strict=True)
    observed = tally.longest_frame_s > 0
    summary: Record = {
        "kind": SUMMARY,
        "time": (int(tally.start_s), tally.start_s % 1) if tally.dated else None,
        "elapsed_s": None if tally.dated else tally.start_s,
        "duration_s": round(tally.end_s - tally.start_s, 7),
        "period_s": tally.period_s,
        "frames": tally.frames,
        "clipped_frames": tally.clipped_frames,
        "frame_s": tally.longest_frame_s if observed else None,
        "shortest_frame_s": tally.shortest_frame_s if observed else None,
        "mean_duty_cycle": round(tally.mean_duty_cycle, 6),
        "low_hz": np.array(low_hz),
        "high_hz": np.array(high_hz),
    }
    if any(names):
        summary["name"] = list(names)
    summary |= {key: figures[key][order].round(2 if key.endswith("_db") else 7) for key in BAND_KEYS}
    return summary | {key: tally[key][order].round(7) for key in _WEIGHT_KEYS}


def spectra_of(tally: Tally) -> list[Record]:
    return [
        {
            "low_hz": low_hz,
            "high_hz": high_hz,
            "observed_s": float(spectrum.observed_s.max()),
            "power_db": decibels(ratio(spectrum.power_s, spectrum.observed_s)).round(1),
            "peak_power_db": decibels(spectrum.peak).round(1),
        }
        for (low_hz, high_hz, _), spectrum in sorted(tally.spectra.items())
    ]


def tally_of(summary: Record) -> Tally:
    tally = Tally(bands_of(summary))
    values = {key: np.array(summary[key], float).reshape(len(tally.bands)) for key in BAND_KEYS}
    for key in _PLAIN_KEYS:
        tally[key][:] = np.nan_to_num(values[key])
    tally["air_s"][:] = np.nan_to_num(values["duty_cycle"]) * tally["observed_s"]
    for key in _WEIGHT_KEYS:
        # A stored summary without them counted whole frames, each of which had an SNR.
        seconds = np.array(summary.get(key, tally["air_s"]), float)
        tally[key][:] = np.nan_to_num(seconds.reshape(len(tally.bands)))
    tally["power_s"][:] = linear(values["power_db"]) * tally["observed_s"]
    tally["snr_s"][:] = linear(values["snr_db"]) * tally["snr_measured_s"]
    tally["peak_power"][:], tally["peak_snr"][:] = (
        linear(values["peak_power_db"]),
        linear(values["peak_snr_db"]),
    )
    tally.dated, tally.start_s = summary["time"] is not None, float(start_s(summary))
    tally.end_s, tally.period_s = tally.start_s + summary["duration_s"], float(summary["period_s"])
    if not (0 < tally.end_s - tally.start_s < 1e10 and tally.period_s > 0):
        raise ValueError("a summary has no length")
    tally.frames, tally.clipped_frames = int(summary["frames"]), int(summary["clipped_frames"])
    if summary["frame_s"]:
        tally.shortest_frame_s = float(summary["shortest_frame_s"])
        tally.longest_frame_s = float(summary["frame_s"])
    for each in summary.get("spectra", ()):
        power, peak = (linear(np.array(each[key], float)) for key in ("power_db", "peak_power_db"))
        observed_s = (power > 0) * each["observed_s"]
        span = float(each["low_hz"]), float(each["high_hz"]), len(power)
        tally.spectra[span] = Spectrum(power * observed_s, observed_s, peak.reshape(power.shape))
    return tally
