"""What goes into a store comes out again, at any age."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.specsense.analysis.activity import Activity
from gnuradio.specsense.analysis.tally import Tally
from gnuradio.specsense.station.store import periods
from gnuradio.specsense.station.store.coding import activity_from
from gnuradio.specsense.station.store.reader import StoreReader
from gnuradio.specsense.station.store.rows import Alert
from gnuradio.specsense.station.store.writer import Store
from station_support import opened, readings, signal
from survey_support import MIDNIGHT, grid


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a #1?.db"


def minutes(count, bands, seed=0, sensor="roof", every=1):
    """A reading of a minute for each `every` minutes, with sums that hardly compress."""
    random = np.random.default_rng(seed)
    (first,) = readings(np.ones((1, bands)), sensor, period_s=60, frame_s=60)
    for minute in range(0, count * every, every):
        tally = Tally.sum_of([first.tally])
        tally.bands, tally.sums = first.tally.bands, tally.sums * random.uniform(0.5, 1, tally.sums.shape)
        tally["observed_s"][:] = 60
        tally.start_s, tally.end_s = MIDNIGHT + 60 * minute, MIDNIGHT + 60 * (minute + 1)
        yield replace(first, tally=tally, activity=Activity.of_tally(tally))


def test_a_tally_comes_back_with_its_levels_names_and_spectrum(path):
    levels = {"power_dbm": np.array([-90.0, -70]), "spectrum_db": np.linspace(-90, -60, 8), "gain_db": 20.7}
    taken = readings(grid("#.?" * 100, "##." * 100), names=["a", "<b>"], **levels)
    with opened(path) as store:
        for reading in taken:
            store.add_reading(reading)
    truth = Tally.sum_of(each.tally for each in taken)
    with StoreReader(path) as reader:
        tally, (sensor,) = reader.tally(), reader.sensors()
    assert (tally.bands, tally.frames, tally.gain_db) == (truth.bands, 300, 20.7)
    assert (sensor.name, sensor.first_seen_s, sensor.last_seen_s) == ("roof", MIDNIGHT, MIDNIGHT + 3)
    for name, figure in (truth.figures() | truth.calibrated_figures()).items():
        np.testing.assert_allclose((tally.figures() | tally.calibrated_figures())[name], figure, rtol=1e-5)
    ((key, spectrum),) = truth.spectra.items()
    np.testing.assert_allclose(tally.spectra[key].mean_db, spectrum.mean_db, atol=1e-3)
    assert [each.name for each in path.parent.iterdir()] == [path.name]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_any_span_is_the_sum_of_its_minutes_in_whatever_order_they_came(path, is_shuffled):
    taken, random = list(minutes(450, 3, every=7)), np.random.default_rng(1)
    with opened(path) as store:
        for number in random.permutation(450) if is_shuffled else range(450):
            store.add_reading(taken[number])
            if number % 40 == 0:
                store.commit()
    with StoreReader(path) as reader:
        assert len(list(reader.tallies())) < 30
        for first, last in np.sort(random.integers(0, 3200, (20, 2))).tolist():
            span_s = MIDNIGHT + 60 * first, MIDNIGHT + 60 * (last + 8)
            within = [each.tally for each in taken if span_s[0] <= each.tally.start_s < span_s[1]]
            for longest_s in (600, 86400):
                parts = list(reader.tallies(*span_s, longest_s=longest_s))
                assert all(each.period_s <= longest_s for each in parts)
                np.testing.assert_allclose(Tally.sum_of(parts).sums, Tally.sum_of(within).sums, rtol=1e-4)


def test_a_full_store_drops_detail_and_keeps_the_totals(path):
    air_s, largest = 0, 0
    with opened(path, size_bytes=20e6) as store:
        for reading in minutes(900, 1000):
            store.add_reading(reading)
            store.commit()
            air_s += reading.tally["air_s"]
            largest = max(largest, sum(each.stat().st_size for each in path.parent.iterdir()))
        store.add_reading(late := next(minutes(1, 1000)))
    assert 10e6 < largest <= 20e6
    with StoreReader(path) as reader:
        np.testing.assert_allclose(reader.tally()["air_s"], air_s + late.tally["air_s"], rtol=1e-4)
        oldest_s = reader.usage().oldest_s
        assert oldest_s["minutes"] > oldest_s["hours"] == MIDNIGHT
        assert reader.tally(MIDNIGHT + 60, MIDNIGHT + 120).end_s >= MIDNIGHT + 600


def test_a_lower_limit_shrinks_the_file(path):
    with opened(path) as store:
        for reading in minutes(700, 1000):
            store.add_reading(reading)
    assert path.stat().st_size > 25e6
    Store(path, size_bytes=20e6).close()
    assert path.stat().st_size < 20e6


def test_a_hub_fuses_what_comes_late_and_across_a_restart(path):
    half = np.arange(200)[:, None] < 100
    for name, states in {
        "early": half,
        "deaf": 0 * half,
        "late": ~half & (np.arange(200)[:, None] < 150),
    }.items():
        with opened(path, fuses=True) as store:
            for reading in readings(states, name, period_s=7, frame_s=0.5, start_s=MIDNIGHT + 30):
                store.add_reading(reading)
    with StoreReader(path) as reader:
        assert reader.tally()["observed_s"] == pytest.approx([100])
        assert reader.tally().duty_cycle == pytest.approx([0.75], abs=1e-3)
        assert reader.tally(sensor="late").duty_cycle == pytest.approx([0.25], abs=1e-3)


def test_a_signal_is_one_event_of_one_emitter_however_often_it_is_told(path):
    story = [signal(1, "begin", 1, 1.1, width_hz=3e3), signal(1, "update", 1, 5), signal(1, "end", 1, 9)]
    others = [
        signal(2, "end", 20, 22, 100.001e6),
        signal(3, "begin", 4, 5, 200e6),
        signal(3, "merged", 4, 5, 200e6),
    ]
    with opened(path) as store:
        for each in [*story, *others, *story, others[0]]:
            store.add_signals("roof", "first", "", [each])
    with StoreReader(path) as reader:
        (emitter,), events = reader.emitters(), list(reader.events())
        assert [each.hearings[0].signal for each in events] == [story[-1], others[0]]
        assert reader.latest_events(MIDNIGHT + 10, emitter=emitter.id) == events[1:]
    assert (emitter.count, emitter.first_seen_s, emitter.last_seen_s) == (2, MIDNIGHT + 1, MIDNIGHT + 22)
    assert (emitter.airtime_s, emitter.center_hz, emitter.bandwidth_hz) == pytest.approx(
        (10, 100_012_700, 25e3)
    )


def test_an_open_signal_ends_where_it_was_last_heard(path):
    first, second, third = readings(np.zeros((300, 1)))
    with opened(path) as store:
        store.add_reading(
            replace(first, signals=[signal(number, "update", 0, 1, number * 1e8) for number in (1, 2)])
        )
        store.add_reading(replace(second, watch="another", signals=[]))
        store.add_reading(replace(third, signals=[signal(2, "update", 0, 3, 2e8)]))
    for still_open in (True, False):
        with StoreReader(path) as reader:
            assert [(each.end_s - MIDNIGHT, each.is_open) for each in reader.events()] == [
                (1, False),
                (3, still_open),
            ]
        Store(path).close()


def test_packets_that_three_sensors_heard_are_one_event_each(path):
    with opened(path, fuses=True) as store:
        for name, late_s, snr_db in (("a", 0, 10), ("b", 0.03, 25), ("c", -0.02, 5)):
            packets = [
                signal(n, "end", 1 + 0.1 * n + late_s, 1.01 + 0.1 * n + late_s, snr_db=snr_db)
                for n in range(9)
            ]
            store.add_signals(name, "first", "", packets)
        store.add_signals("c", "first", "", [signal(50, "end", 30, 31), signal(51, "end", 1, 1.01, 101e6)])
    with StoreReader(path) as reader:
        heard = sorted([(one.sensor, one.signal.snr_db) for one in each.hearings] for each in reader.events())
        assert heard[:9] == [[("b", 25), ("a", 10), ("c", 5)]] * 9 and list(map(len, heard[9:])) == [1, 1]
        assert [each.count for each in reader.emitters()] == [10, 1]


def test_an_alert_is_new_once_and_facts_add_up(path):
    alert = Alert(key="k", sensor="roof", kind="new_emitter", time_s=MIDNIGHT, text="It is new.")
    for is_new, facts in (
        (True, {"place": "Roof", "trouble": "None"}),
        (False, {"trouble": None, "device": "x"}),
    ):
        with opened(path) as store:
            assert store.add_alert(alert) == is_new
            store.describe("roof", **facts)
    with StoreReader(path) as reader:
        assert reader.alerts() == [alert] and reader.sensors()[0].facts == {"place": "Roof", "device": "x"}


def test_what_is_not_this_stations_store_is_refused_and_left_alone(tmp_path):
    (tmp_path / "text.db").write_text("Some notes, which are not to be lost. " * 9)
    Store(tmp_path / "hub.db", fuses=True).close()
    Store(tmp_path / "newer.db").close()
    for name, script in {"other.db": "CREATE TABLE mine (x)", "newer.db": "PRAGMA user_version = 2"}.items():
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.executescript(script)
    causes = {"text.db": "not a store", "other.db": "not a store", "newer.db": "version 2"}
    for name, cause in causes.items():
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ValueError, match=cause):
            Store(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(ValueError, match="store of a hub"):
        Store(tmp_path / "hub.db")
    with opened(tmp_path / "busy.db"), pytest.raises(ValueError, match="another run is writing"):
        Store(tmp_path / "busy.db")


def test_bursts_with_short_gaps_stay_apart_and_pieces_of_a_carrier_do_not(path):
    with opened(path, fuses=True) as store:
        for n in range(5):
            for name in "ab":
                store.add_signals(name, "first", "", [signal(n, "end", 1.4 * n, 1.4 * n + 1.2)])
        store.add_signals("a", "first", "", [signal(9, "update", 0, 30, 200e6)])
        store.add_signals(
            "b", "first", "", [signal(10 + n, "end", 10 * n, 10 * n + 3, 200e6) for n in range(3)]
        )
    with StoreReader(path) as reader:
        assert [len(each.hearings) for each in reader.events()] == [2] * 5 + [4]


def test_what_fails_part_of_the_way_is_taken_back(path):
    first, second = readings(np.ones((200, 1)))
    with opened(path) as store:
        with store.all_or_nothing():
            store.add_reading(first)
        with pytest.raises(KeyError), store.all_or_nothing():
            store.add_reading(second)
            raise KeyError
    with StoreReader(path) as reader:
        assert reader.tally()["observed_s"] == pytest.approx([1])


def test_a_time_that_is_told_again_and_again_is_fused_once_and_takes_bounded_room(path, monkeypatch):
    monkeypatch.setattr(periods, "MOST_RUNS", 600)
    (reading,) = readings(np.arange(100)[:, None] % 4 < [1, 2], period_s=60, frame_s=0.6)
    with opened(path, fuses=True) as store:
        for _ in range(50):
            store.add_reading(reading)
    with closing(sqlite3.connect(path)) as database:
        (data,) = database.execute("SELECT activity FROM periods WHERE activity NOT NULL").fetchone()
    assert activity_from(data)[0].size <= 600
    with StoreReader(path) as reader:
        assert reader.tally()["observed_s"] == pytest.approx([60, 60])
        assert reader.tally().duty_cycle == pytest.approx([0.25, 0.5], abs=0.01)
