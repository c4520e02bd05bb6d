"""A period's tally as a record, for logs and messages, and back."""

import numpy as np

from ..core.levels import DBM, full_scale
from ..core.records import CALIBRATED_KEYS, Keys, Summary, arrays_of
from ..core.units import linear
from .gains import SEVERAL, gain_mark
from .power import PowerSums
from .tally import PEAKS, SUMS, SpectrumKey, Tally

# The summary has these as the tally has them. Its other figures are means, and in dB.
_PLAIN_KEYS = [key for key in (*SUMS, *PEAKS) if key in arrays_of(Summary)]


def summary_of(tally: Tally, with_spectra: bool = True) -> Summary:
    order = tally.order()
    low_hz, high_hz, names = zip(*(tally.bands[band] for band in order), strict=True)
    values = {key: tally[key] for key in _PLAIN_KEYS} | tally.figures() | tally.calibrated_figures()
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
        gain_db=tally.gain_db,
        **arrays,
    )


def _spectra_of(tally: Tally) -> list[Keys]:
    """A period has one gain, so a span has one spectrum in each unit."""
    by_span: dict[tuple[float, float, int], Keys] = {}
    for key, sums in sorted(tally.spectra.items(), key=lambda item: item[0][:3]):
        entry = by_span.setdefault(key[:3], {"low_hz": key.low_hz, "high_hz": key.high_hz})
        entry.setdefault("observed_s", float(sums.observed_s.max()))
        name = "power_dbm" if key.reference == DBM else "power_db"
        entry[name], entry[f"peak_{name}"] = sums.mean_db.round(1), sums.peak_db.round(1)
    return list(by_span.values())


def _add_levels(tally: Tally, summary: Summary) -> None:
    observed_s = tally["observed_s"]
    gains_db = np.where(np.isnan(summary.power_db), SEVERAL, gain_mark(summary.gain_db))
    tally.gains_db = np.where(observed_s > 0, gains_db, np.nan)
    for key in CALIBRATED_KEYS:
        if (mean_db := getattr(summary, key)) is not None:
            peak_db = getattr(summary, f"peak_{key}")
            tally.calibrated[key] = PowerSums.of_means(mean_db, peak_db, observed_s)
    for each in summary.spectra or ():
        for name, reference in (("power_db", full_scale(summary.gain_db)), ("power_dbm", DBM)):
            if name == "power_db" or name in each:
                mean_db, peak_db = (np.array(each[key], float) for key in (name, f"peak_{name}"))
                span = SpectrumKey(float(each["low_hz"]), float(each["high_hz"]), len(mean_db), reference)
                tally.spectra[span] = PowerSums.of_means(mean_db, peak_db, each["observed_s"])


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
    _add_levels(tally, summary)
    return tally
