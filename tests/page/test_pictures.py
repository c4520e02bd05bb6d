"""The data of the live view and of the picture of occupancy."""

import time

import numpy as np
import pytest
from gnuradio.specsense.station.web.history import History
from gnuradio.specsense.station.web.traces import Axis, Spread
from page_support import CARRIER_DB, CARRIER_HZ, NOISE_DB, cells, spectrum_db, station
from station_support import readings, signal
from survey_support import MIDNIGHT, grid

SECOND = "#" * 4


def test_values_are_spread_by_their_highest_and_leave_gaps():
    low_hz, high_hz = np.array([0, 0.5, 3, -5, 20, 4.2]), np.array([0.5, 1, 5.5, -1, 30, 4.3])
    spread = Spread(low_hz, high_hz, Axis(0, 7, 7))(np.array([1, 2, 3, 9, 9, 4]))
    np.testing.assert_array_equal(spread, [2, np.nan, np.nan, 3, 4, 3, np.nan])


def test_the_waterfall_has_the_carrier_its_signal_and_the_gap(monitor):
    for start_s in (MIDNIGHT, MIDNIGHT + 7):
        monitor.hear(SECOND * 3, "." * 12, start_s=start_s, spectrum_db=spectrum_db())
    monitor.intake.signals("roof", "first", "", [signal(1, "end", 8, 10), signal(2, "end", 8, 10, 300e6)])
    monitor.commit()
    live = monitor.api("live", window=10, columns=20)
    assert (live["low_hz"], live["high_hz"], live["unit"], live["is_current"]) == (
        100e6,
        100.05e6,
        "dBFS",
        False,
    )
    row = [NOISE_DB] + [CARRIER_DB] * 8 + [NOISE_DB] * 11
    assert live["spectrum"]["mean_db"] == live["spectrum"]["peak_db"] == row
    assert (live["waterfall"]["start_s"], live["waterfall"]["row_s"]) == (MIDNIGHT, 1)
    np.testing.assert_allclose(
        cells(live["waterfall"]), [row] * 3 + [[np.nan] * 20] * 4 + [row] * 3, atol=0.2
    )
    assert [each["center_hz"] for each in live["signals"] + live["present"]] == [CARRIER_HZ] * 2
    zoomed = monitor.api("live", low="100.005M", high="100.02M", columns=3)
    assert zoomed["spectrum"]["mean_db"] == [CARRIER_DB] * 3


def test_the_spectrum_marks_the_signals_of_its_reading_before_they_are_saved(monitor):
    monitor.hear(SECOND, start_s=MIDNIGHT)
    (reading,) = readings(grid(SECOND), start_s=MIDNIGHT + 1, frame_s=0.25)
    reading.signals = [signal(1, "end", 1, 1.1), signal(2, "end", 1.5, 1.6), signal(3, "end", 1, 2, 300e6)]
    monitor.intake.reading(reading)
    assert monitor.api("live")["present"] == [{"center_hz": CARRIER_HZ, "bandwidth_hz": 25e3}]


def test_each_row_holds_a_turn_unless_the_window_is_short(monitor):
    watches = [{"name": name, "low_hz": 100e6, "high_hz": 100.025e6, "is_swept": False} for name in "ab"]
    monitor.intake.describe("roof", watches=watches)
    for turn in (*range(8), *range(12, 14)):
        monitor.hear(SECOND, start_s=MIDNIGHT + 4 * turn, watch="a")
        monitor.hear("." * 12, start_s=MIDNIGHT + 4 * turn + 1, watch="b")
    observed = {
        window_s: "".join(
            np.where(
                cells(monitor.api("live", window=window_s, columns=1)["waterfall"])[:, 0] > -70, "#", " "
            )
        )
        for window_s in (10, 60)
    }
    assert observed == {10: "     #   #", 60: " ########    ##"}


def test_calibrated_levels_are_in_dbm_and_are_not_mixed_with_others(monitor):
    monitor.hear(SECOND, start_s=MIDNIGHT, spectrum_db=spectrum_db())
    levels = {
        "spectrum_db": spectrum_db(),
        "spectrum_dbm": spectrum_db() - 20,
        "power_dbm": np.array([-80.0]),
    }
    monitor.hear(SECOND, start_s=MIDNIGHT + 1, **levels)
    live = monitor.api("live", window=10, columns=1)
    assert (live["unit"], live["spectrum"]["peak_db"]) == ("dBm", [CARRIER_DB - 20])
    np.testing.assert_allclose(cells(live["waterfall"])[-2:, 0], [np.nan, CARRIER_DB - 20], atol=0.2)


def test_a_sensor_without_spectra_shows_its_channels_in_each_range(hub):
    hub.hear(SECOND, "....", "????", SECOND, low_hz=[100e6, 100.025e6, 100.05e6, 400e6], sensor="plain")
    hub.hear(SECOND, sensor="fine", spectrum_db=spectrum_db())
    live = hub.api("live", sensor="plain", columns=3)
    assert [(each["low_hz"], each["high_hz"]) for each in live["ranges"]] == [
        (100e6, 100.075e6),
        (400e6, 400.025e6),
    ]
    assert (live["is_of_channels"], live["spectrum"]["mean_db"][0]) == (True, -60)
    assert hub.api("live", sensor="plain", low="100.03M", columns=9)["spectrum"]["mean_db"][::8] == [
        -80,
        None,
    ]
    assert hub.api("live", sensor="plain", range=1)["low_hz"] == 400e6
    assert not hub.api("live", sensor="fine")["is_of_channels"]


def test_after_a_restart_the_waterfall_comes_from_the_store(tmp_path):
    start_s = int(time.time()) // 60 * 60 - 180
    with station(tmp_path) as before:
        before.hear("#" * 30, start_s=start_s, frame_s=1, period_s=30, spectrum_db=spectrum_db())
    with station(tmp_path) as after:
        assert after.api("live", columns=1)["spectrum"]["peak_db"] == [CARRIER_DB]
        after.hear("#" * 8, start_s=start_s + 120, frame_s=1, spectrum_db=spectrum_db() - 10)
        waterfall = after.api("live", window=600, columns=1)["waterfall"]
    first = round((start_s - waterfall["start_s"]) / waterfall["row_s"])
    seen = cells(waterfall)[first + np.array([-4, 0, 20, 60, 120, 140]) // int(waterfall["row_s"]), 0]
    np.testing.assert_allclose(
        seen, [np.nan, CARRIER_DB, CARRIER_DB, np.nan, CARRIER_DB - 10, np.nan], atol=0.2
    )


def test_the_history_stays_within_its_memory_with_many_sensors():
    history, (reading,) = History(1e6), readings(grid(SECOND), spectrum_db=np.zeros(20_000, np.float32))
    for number in range(500):
        reading.sensor = f"sensor {number % 100}"
        history.add(reading)
    kept = [history.traces(f"sensor {number}") for number in range(100)]
    assert all(kept)
    assert 0.8e6 < sum(trace.peak_db.nbytes for each in kept for _, trace in each) < 1e6


def test_occupancy_shows_what_was_not_observed_apart_from_what_was_free(monitor):
    monitor.hear("#...", "....", "????", "....", start_s=MIDNIGHT, names=list("abcd"))
    monitor.hear(SECOND, "....", "....", "....", start_s=MIDNIGHT + 120, names=list("abcd"))
    answer = monitor.api("occupancy")
    assert (answer["names"], answer["grid"]["start_s"], answer["grid"]["row_s"]) == (
        list("abcd"),
        MIDNIGHT,
        60,
    )
    expected = [[0.25, 0, np.nan, 0], [np.nan] * 4, [1, 0, 0, 0]]
    np.testing.assert_allclose(cells(answer["grid"]) ** 2, expected, atol=0.005)
    grouped = cells(monitor.api("occupancy", columns=2)["grid"]) ** 2
    np.testing.assert_allclose(grouped, [[0.25, np.nan], [np.nan] * 2, [1, 0]], atol=0.005)
    zoomed = monitor.api("occupancy", from_="2025-03-01T00:02Z", high="100.025M")
    assert (zoomed["names"], zoomed["grid"]["rows"], zoomed["outer_hz"]) == (["a"], 1, [100e6, 100.05e6])


@pytest.mark.parametrize(("days", "row_s"), [(1, 600), (7, 3600), (30, 86400), (1000, 6 * 86400)])
def test_a_longer_span_has_longer_rows(monitor, days, row_s):
    for start_s in (MIDNIGHT - days * 86400, MIDNIGHT):
        monitor.hear("##..", start_s=start_s)
    packed = monitor.api("occupancy")["grid"]
    assert (packed["row_s"], packed["rows"] <= 201) == (row_s, True)
    duty = cells(packed)[:, 0] ** 2
    assert [*duty[[0, -1]], np.isnan(duty[1:-1]).all()] == pytest.approx([0.5, 0.5, True], abs=0.01)


def test_malformed_watches_from_a_broker_fall_back_to_the_channels(hub):
    for watches in ("text", [None], [{"name": "a", "low_hz": 2, "high_hz": 1, "is_swept": False}], 5):
        hub.intake.describe("roof", watches=watches)
        hub.hear(SECOND)
        assert hub.api("live")["ranges"] == [{"name": "", "low_hz": 100e6, "high_hz": 100.025e6}]
