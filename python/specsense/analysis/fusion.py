"""Several sensors as one. A channel is busy if any finds it so, and free only if one observed it.

False alarms would add up over N sensors, so they share the rate. A clear decision counts whole. So do a
sensor's faint ones, where it has more of them than chance explains. The others count by 1/N.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import BUSY, FREE, UNKNOWN
from ..core.records import Band
from .activity import Activity, Runs
from .duty import ratio
from .gains import SEVERAL
from .power import PowerSums
from .readings import Reading, Share
from .tally import BandIndex, Tally

# Chance gives a Poisson count with a mean of at most m = visits x pfa. It exceeds 3 m + 4 in under
# one slot in 10,000, for any m.
CHANCE_FACTOR, CHANCE_COUNT = 3, 4
FINEST_STEP_S = 1e-3  # A tenth of the default frame
# Over all sensors and bands, which takes about 0.2 s. Host clocks need 240 cells a minute.
MOST_CELLS, LEAST_CELLS_A_BAND = 1 << 22, 240


class Cells(NamedTuple):
    """The fused time of some bands, in seconds, by band and then by cell."""

    columns: np.ndarray
    start_s: float
    step_s: float
    observed_s: np.ndarray
    air_s: np.ndarray


class Fused(NamedTuple):
    tally: Tally  # Levels and counts are those of the sensor that heard each channel best. It has no spectra
    cells: list[Cells]


def beyond_chance(faint_s: np.ndarray, tally: Tally, pfa: float) -> np.ndarray:
    """The tally's bands whose faint time on the air is more than false alarms explain."""
    count = faint_s * ratio(tally["visits"], tally["observed_s"])
    return count > CHANCE_FACTOR * pfa * tally["visits"] + CHANCE_COUNT


@dataclass
class _Witness:
    """A sensor's share, with the columns of all sensors' bands."""

    tally: Tally
    activity: Activity
    counted: Runs
    doubtful: Runs
    observes: np.ndarray

    @classmethod
    def of(cls, share: Share, index: BandIndex) -> "_Witness":
        tally, activity = share.tally.moved_to(index), share.activity.placed(index)
        faint, size = activity.faint, len(index.bands)
        is_real = beyond_chance(faint.seconds(size), tally, share.pfa)[faint.band]
        counted = Runs(*map(np.concatenate, zip(activity.clear, faint.where(is_real), strict=True)))
        return cls(tally, activity, counted, faint.where(~is_real), activity.observed.seconds(size) > 0)


def _fused_cells(
    witnesses: list[_Witness], columns: np.ndarray, start_s: float, step_s: float, cells: int
) -> Cells:
    observed, air, duty, doubtful, observers = np.zeros((5, len(columns), cells))
    for witness in witnesses:
        rows = np.flatnonzero(witness.observes[columns])
        row_of = np.full(len(witness.observes), -1)
        row_of[columns[rows]] = np.arange(len(rows))
        own_observed, own_air, own_doubtful = (
            runs._replace(band=row_of[runs.band])
            .where(row_of[runs.band] >= 0)
            .raster(len(rows), start_s, step_s, cells)
            for runs in (witness.activity.observed, witness.counted, witness.doubtful)
        )
        # A time that it told of twice counts once.
        own_air, own_doubtful = (each / np.maximum(own_observed, 1) for each in (own_air, own_doubtful))
        own_observed = np.minimum(own_observed, 1)
        observed[rows], air[rows] = np.maximum(observed[rows], own_observed), np.maximum(air[rows], own_air)
        per_observed = np.divide(1, own_observed, out=np.zeros_like(own_observed), where=own_observed > 0)
        # Where it can see a band busy but never free, the time that it observed is no fair sample.
        # Nor is a sliver of a frame.
        is_fair = ~witness.tally.never_free[columns[rows], None] & (own_observed * step_s >= FINEST_STEP_S)
        duty[rows] = np.maximum(duty[rows], own_air * per_observed * is_fair)
        doubtful[rows] += own_doubtful * per_observed
        observers[rows] += own_observed > 0
    air = np.maximum(air, duty * observed) + observed * doubtful / np.maximum(observers, 1)
    return Cells(columns, start_s, step_s, observed * step_s, np.minimum(air, observed) * step_s)


def _all_cells(witnesses: list[_Witness], start_s: float, end_s: float) -> Iterator[Cells]:
    """Each band in the finest steps that all of its observers allow."""
    length_s = max(end_s - start_s, FINEST_STEP_S)
    observed_bands = sum(int(each.observes.sum()) for each in witnesses)
    most_cells = max(MOST_CELLS // max(observed_bands, 1), LEAST_CELLS_A_BAND)
    steps_s = np.max([each.observes * max(each.activity.step_s, FINEST_STEP_S) for each in witnesses], axis=0)
    counts = np.clip(np.round(ratio(np.full(len(steps_s), length_s), steps_s)), 1, most_cells)
    for count in np.unique(counts[steps_s > 0]).astype(int).tolist():
        yield _fused_cells(witnesses, np.flatnonzero(counts == count), start_s, length_s / count, count)


def _of_the_best(tallies: list[Tally], bands: list[Band]) -> Tally:
    """For each band, the sums of the sensor that heard it longest, or else observed it longest."""
    merit = [each["air_s"] + 1e-9 * (each["observed_s"] + 1e-3 * each["unjudged_s"]) for each in tallies]
    best, fused = np.argmax(merit, axis=0), Tally(bands)
    for number, tally in enumerate(tallies):
        columns = np.flatnonzero(best == number)
        fused.sums[:, columns], fused.peaks[:, columns] = tally.sums[:, columns], tally.peaks[:, columns]
        fused.gains_db[columns] = tally.gains_db[columns]
        for key, sums in tally.calibrated.items():
            empty = PowerSums(*np.zeros((3, len(bands))))
            fused.calibrated[key] = fused.calibrated.get(key, empty) + sums.moved(
                columns, columns, len(bands)
            )
        fused.add_extent(tally)
    # Full scale is another level at each receiver.
    fused.gains_db[np.sum([each["observed_s"] > 0 for each in tallies], axis=0) > 1] = SEVERAL
    return fused


def _retime(tally: Tally, observed_s: np.ndarray, air_s: np.ndarray) -> None:
    """Its means stay as they were."""
    stretch = np.nan_to_num(ratio(observed_s, tally["observed_s"]), nan=1)
    tally["unjudged_s"][:] = np.maximum(tally["unjudged_s"] + tally["observed_s"] - observed_s, 0)
    busy_s = np.minimum(air_s * np.nan_to_num(ratio(tally["busy_s"], tally["air_s"]), nan=1), observed_s)
    for name in ("watched_s", "visits", "power_s"):
        tally[name][:] *= stretch
    tally["observed_s"][:], tally["air_s"][:], tally["busy_s"][:] = observed_s, air_s, busy_s
    for name, most_s in (("longest_off_s", observed_s - busy_s), ("snr_measured_s", busy_s)):
        kept = np.minimum(np.nan_to_num(ratio(most_s, tally[name]), nan=1), 1)
        tally[name][:] *= kept
    tally["snr_s"][:] *= kept


def fuse(shares: Sequence[Share]) -> Fused:
    """One share for each sensor, of the same slot of time. Bands are one if their edges and names agree."""
    index = BandIndex()
    for share in shares:
        index.place(share.tally.bands)
    witnesses = [_Witness.of(share, index) for share in shares]
    tally = _of_the_best([each.tally for each in witnesses], index.bands)
    cells = list(_all_cells(witnesses, tally.start_s, tally.end_s))
    observed_s, air_s = np.zeros((2, len(index.bands)))
    for each in cells:
        observed_s[each.columns], air_s[each.columns] = each.observed_s.sum(axis=1), each.air_s.sum(axis=1)
    _retime(tally, observed_s, air_s)
    return Fused(tally, cells)


def present_states(readings: Sequence[Reading]) -> tuple[list[Band], np.ndarray]:
    """Each band's state, from the latest reading of each sensor's ranges.

    Among several observers, a faint decision that chance explains makes a band unknown, and never free.
    """
    index = BandIndex()
    places = [index.place(each.tally.bands) for each in readings]
    observers, busy, certain = np.zeros((3, len(index.bands)), int)
    for reading, (kept, columns) in zip(readings, places, strict=True):
        tally, is_busy = reading.tally, reading.state == BUSY
        faint_s = reading.activity.faint.seconds(len(tally.bands))
        observers[columns] += (reading.state != UNKNOWN)[kept]
        busy[columns] += is_busy[kept]
        certain[columns] += (reading.is_clear | (is_busy & beyond_chance(faint_s, tally, reading.pfa)))[kept]
    # Two false alarms at once have a chance of (N pfa)^2 / 2, and so on: a majority is never chance.
    is_busy = (certain > 0) | (2 * busy > observers)
    states = np.where(is_busy, BUSY, np.where((busy == 0) & (observers > 0), FREE, UNKNOWN))
    return index.bands, states.astype(np.uint8)
