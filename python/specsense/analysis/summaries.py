"""A period's tally as a record, for logs and messages, and back."""

import numpy as np

from ..core.records import Keys, Summary, arrays_of
from ..core.units import decibels, linear
from .duty import ratio
from .tally import PEAKS, SUMS, Spectrum, Tally

# The summary has these as the tally has them. Its other figures are means, and in dB.
_PLAIN_KEYS = [key for key in (*SUMS, *PEAKS) if key in arrays_of(Summary)]


def summary_of(tally: Tally, with_spectra: bool = True) -> Summary:
    order = tally.order()
    low_hz, high_hz, names = zip(*(tally.bands[band] for band in order), strict=True)
    values = {key: tally[key] for key in _PLAIN_KEYS} | tally.figures()
    arrays: Keys = {key: values[key][order] for key in arrays_of(Summary).keys() & values.keys()}
    observed = tally.longest_frame_s > 0
    return Summary(
        time=(int(tally.start_s), tally.start_s % 1) if tally.dated else None,
        elapsed_s=None if tally.dated else tally.start_s,
        duration_s=round(tally.end_s - tally.start_s, 7),
        period_s=tally.period_s,
        frames=tally.frames,
        clipped_frames=tally.clipped_frames,
        frame_s=tally.longest_frame_s if observed else None,
        shortest_frame_s=tally.shortest_frame_s if observed else None,
        mean_duty_cycle=round(tally.mean_duty_cycle, 6),
        low_hz=np.array(low_hz),
        high_hz=np.array(high_hz),
        name=list(names) if any(names) else None,
        spectra=_spectra_of(tally) if with_spectra and tally.spectra else None,
        **arrays,
    )


def _spectra_of(tally: Tally) -> list[Keys]:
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


def tally_of(summary: Summary) -> Tally:
    tally = Tally(summary.bands)
    for key in _PLAIN_KEYS:
        tally[key][:] = np.nan_to_num(getattr(summary, key))
    tally["power_s"][:] = linear(summary.power_db) * tally["observed_s"]
    tally["snr_s"][:] = linear(summary.snr_db) * tally["snr_measured_s"]
    tally["peak_power"][:] = linear(summary.peak_power_db)
    tally["peak_snr"][:] = linear(summary.peak_snr_db)
    tally.dated, tally.start_s = summary.time is not None, summary.start_s
    tally.end_s, tally.period_s = tally.start_s + summary.duration_s, summary.period_s
    tally.frames, tally.clipped_frames = summary.frames, summary.clipped_frames
    if summary.frame_s and summary.shortest_frame_s:
        tally.shortest_frame_s, tally.longest_frame_s = summary.shortest_frame_s, summary.frame_s
    for each in summary.spectra or ():
        power, peak = (linear(np.array(each[key], float)) for key in ("power_db", "peak_power_db"))
        observed_s = (power > 0) * each["observed_s"]
        span = float(each["low_hz"]), float(each["high_hz"]), len(power)
        tally.spectra[span] = Spectrum(power * observed_s, observed_s, peak.reshape(power.shape))
    return tally
