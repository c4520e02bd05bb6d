"""Stores of version 1 open whole, and are written on. Each has 13 minutes of two channels."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gnuradio.specsense.station.alerts.rules import AlertRules
from gnuradio.specsense.station.alerts.watchman import Watchman
from gnuradio.specsense.station.intake import Intake
from gnuradio.specsense.station.store.reader import StoreReader
from station_support import opened, readings, signal
from survey_support import MIDNIGHT


@pytest.mark.parametrize(("kind", "sensors", "alerts"), [("monitor", 1, ["new_emitter"]), ("hub", 2, [])])
def test_a_store_of_version_1(tmp_path, kind, sensors, alerts):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((Path(__file__).parents[1] / "stored" / f"{kind}.db.gz").read_bytes()))
    with StoreReader(path) as reader:
        assert [each.facts["place"] for each in reader.sensors()] == ["Zürich"] * sensors
        assert reader.tally().duty_cycle == pytest.approx([0.25, 0.5])
        own = reader.tally(sensor="roof")
        assert own.calibrated_figures()["power_dbm"] == pytest.approx([-100, -80])
        assert [each.mean_db for each in own.spectra.values()] == [pytest.approx([-90, -70])]
        assert [len(each.hearings) for each in reader.events()] == [sensors] * 2
        assert next(reader.events()).hearings[0].signal == signal(3, "end", 181, 182)

    (later,) = readings(
        np.ones((20, 2)), period_s=60, frame_s=1, start_s=MIDNIGHT + 780, names=["a", "b"], gain_db=20.0
    )
    with opened(path, fuses=kind == "hub") as store:
        intake = Intake(store)
        intake.listeners.append(Watchman(intake, AlertRules(learning_s=30)))
        intake.reading(replace(later, signals=[signal(20, "end", 781, 782)]))
    with StoreReader(path) as reader:
        assert reader.tally()["air_s"] == pytest.approx([215, 410])
        assert [each.count for each in reader.emitters()] == [3]
        assert [each.kind for each in reader.alerts()] == alerts
