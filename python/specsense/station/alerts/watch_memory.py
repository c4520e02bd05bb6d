"""How long a range has been learnt, and its usual noise floor."""

import numpy as np
from msgspec import Struct

from ...analysis.readings import Reading
from ...analysis.tally import Tally

# A wait for a reading counts as learning up to this, beyond twice the reading's own length.
LONGEST_TURN_S = 60.0
# The floor is this quantile of the spectrum, so it shows while three quarters of a range are in use.
FLOOR_QUANTILE = 0.25
# A rise must last this long, and for three readings, so that traffic which fills the range is none.
RISEN_S, RISEN_READINGS = 20.0, 3
RECOVERED_S = 600.0  # So that a floor which hovers about the limit raises one alert
LEAST_MEMORY_S = 3600.0
# However short the learning time, it holds so many sweeps, which can each take longer than that.
LEARNT_VISITS = 4


def setting_of(tally: Tally) -> list[float | None]:
    """With another range or gain, other things are usual."""
    return [min(band[0] for band in tally.bands), max(band[1] for band in tally.bands), tally.gain_db]


def floor_db(tally: Tally) -> float | None:
    """In dBFS a hertz, from the part of the spectrum that the channels span."""
    low_hz, high_hz, _ = setting_of(tally)
    densities_db = []
    for key, sums in tally.spectra.items():
        if key.reference.unit == "dBFS":
            bin_hz = (key.high_hz - key.low_hz) / key.bins
            centers_hz = key.low_hz + bin_hz * (np.arange(key.bins) + 0.5)
            is_inside = (centers_hz > low_hz) & (centers_hz < high_hz) & np.isfinite(sums.mean_db)
            densities_db += (sums.mean_db[is_inside] - 10 * np.log10(bin_hz)).tolist()
    return float(np.quantile(densities_db, FLOOR_QUANTILE)) if densities_db else None


class WatchMemory(Struct):
    """It is kept in the store."""

    setting: list[float | None]
    latest_s: float
    learnt_s: float = 0
    learnt_visits: float = 0
    learning_ended_s: float | None = None
    usual_floor_db: float | None = None
    risen_since_s: float | None = None
    risen_readings: int = 0
    alerted_until_s: float | None = None

    def is_learning(self, time_s: float) -> bool:
        return self.learning_ended_s is None or time_s < self.learning_ended_s

    def advance(self, reading: Reading, learning_s: float) -> float:
        """Gives the time that the reading stands for. That for which the station was down does not count."""
        tally = reading.tally
        step_s = min(max(tally.end_s - self.latest_s, 0), LONGEST_TURN_S + 2 * (tally.end_s - tally.start_s))
        self.latest_s, self.learnt_s = tally.end_s, self.learnt_s + step_s
        lacked_visits = learning_s > 0 and self.learnt_visits < LEARNT_VISITS
        self.learnt_visits += float(tally["visits"].max())
        if self.learnt_s < learning_s or (lacked_visits and self.learnt_visits < LEARNT_VISITS):
            self.learning_ended_s = None
        elif self.learning_ended_s is None:
            self.learning_ended_s = tally.end_s - min(
                self.learnt_s - learning_s, 0 if lacked_visits else step_s
            )
        return step_s

    def new_rise_db(
        self, level_db: float, step_s: float, learning_s: float, least_rise_db: float
    ) -> float | None:
        """Takes the floor of the latest reading. Gives its rise, once, when that calls for an alert."""
        now_s = self.latest_s
        usual_db = level_db if self.usual_floor_db is None else self.usual_floor_db
        rise_db = level_db - usual_db
        # A mean of all so far, and later a moving one. A rise that stays so becomes usual in the end.
        memory_s = max(learning_s, LEAST_MEMORY_S)
        is_risen = rise_db >= least_rise_db and not self.is_learning(now_s)
        weight = step_s / (memory_s if is_risen else min(max(self.learnt_s, step_s, 1e-9), memory_s))
        self.usual_floor_db = usual_db + min(weight, 1) * rise_db
        was_alerted = self.alerted_until_s is not None and now_s - step_s < self.alerted_until_s
        if was_alerted and rise_db >= least_rise_db / 2:
            self.alerted_until_s = now_s + RECOVERED_S
        if not is_risen:
            self.risen_since_s, self.risen_readings = None, 0
            return None
        self.risen_since_s, self.risen_readings = self.risen_since_s or now_s, self.risen_readings + 1
        if was_alerted or now_s - self.risen_since_s < RISEN_S or self.risen_readings < RISEN_READINGS:
            return None
        self.alerted_until_s = now_s + RECOVERED_S
        return rise_db
