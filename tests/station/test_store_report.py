"""`report` on a store."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gnuradio.specsense.outputs.base import Output
from gnuradio.specsense.outputs.jsonl import Log
from gnuradio.specsense.station import store_replay
from gnuradio.specsense.station.store.database import connect
from gnuradio.specsense.station.store.periods import Periods
from gnuradio.specsense.station.store.rows import Alert
from gnuradio.specsense.station.store_replay import replay_store
from station_support import opened, readings, signal
from survey_support import MIDNIGHT, command, read_csv, records, write

STATES = np.random.default_rng(0).choice(3, (720, 3), p=(0.6, 0.3, 0.1))  # Two hours, in frames of 10 s
AIR = np.arange(200)[:, None] % 50 < 29


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def fill(store, states=STATES, frame_s=10, period_s=60, **options):
    for reading in readings(states, frame_s=frame_s, period_s=period_s, **options):
        reading.signals = None
        store.add_reading(reading)


@pytest.fixture
def roof():
    with opened("roof.db") as store:
        fill(store)
        signals = [signal(0, "end", 10, 11), signal(1, "end", 3000, 4000), signal(2, "update", 7000, 7200)]
        store.add_signals("roof", "first", "", signals)
    return "roof.db"


def table(option, *arguments):
    assert command("report", *arguments, option, "t.csv", "--overwrite") == 0
    return read_csv("t.csv")


def figures(rows):
    texts = ("scope", "start", "end", "name", "sensor", "busy_hour_start")
    numbers = [[float(value or "nan") for key, value in row.items() if key not in texts] for row in rows]
    return [[row[key] for key in texts] for row in rows], np.array(numbers)


def page(*arguments):
    assert command("report", *arguments, "--report", "r.html", "--overwrite") == 0
    return Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--period 15min",
        "--period 1h",
        "--from 2025-03-01T00:20Z --to 2025-03-01T02:50+01:00 --period 10min",
        "--last 30min",
        "--last 30min --to 2025-03-01T01:00",
    ],
)
def test_a_store_gives_the_statistics_of_a_log_of_the_same_frames(roof, options):
    write(Log("roof.jsonl"), records(STATES, 10, MIDNIGHT, sensor="roof"))
    stored, logged = (figures(table("--stats", name, *options.split())) for name in (roof, "roof.jsonl"))
    assert stored[0] == logged[0]
    if "--from" in options or "--last" in options:  # A store knows how long the first run had gone on
        stored, logged = ((None, each[1][:, :8]) for each in (stored, logged))
    np.testing.assert_allclose(stored[1], logged[1], rtol=1e-4)


def test_a_span_has_the_signals_that_were_on_the_air_in_it(roof, capfd):
    assert [row["duration_s"] for row in table("--events", roof)] == ["1", "1000", "200"]
    assert "no end time yet for 1 signal" in capfd.readouterr().err
    (row,) = table("--events", roof, "--from", "2025-03-01T01:00", "--to", "2025-03-01T01:01")
    assert (row["start"], row["sensor"], row["heard_by"]) == ("2025-03-01T00:50:00.000000Z", "roof", "")
    assert len(table("--events", roof, "--min-duration", "2")) == 2
    assert table("--events", roof, "--from", "2025-03-01T00:05", "--to", "2025-03-01T00:06") == []


def test_a_store_is_read_as_of_its_last_commit_while_it_is_written():
    with opened("roof.db") as store:
        fill(store, np.ones((6, 1)))
        store.commit()
        fill(store, np.zeros((6, 1)), start_s=MIDNIGHT + 60)
        assert table("--stats", "roof.db")[0]["duty_cycle"] == "1"
        store.commit()
        assert table("--stats", "roof.db")[0]["duty_cycle"] == "0.5"


def test_each_range_of_a_monitor_has_its_picture_its_gain_and_its_lines():
    with opened("roof.db") as store:
        for watch, hz, gain_db in (("FM", 100e6, 10), ("ISM", 434e6, 40)):
            keys = {
                "center_hz": hz,
                "low_hz": [hz],
                "gain_db": gain_db,
                "spectrum_db": np.full(8, -gain_db, float),
            }
            fill(store, np.ones((12, 1)), watch=watch, **keys)
        store.describe("roof", place="<b>Mast</b>", latitude=51.5, longitude=-0.125, device="driver=rtlsdr")
        store.add_alert(
            Alert(key="a", sensor="roof", kind="new_emitter", time_s=MIDNIGHT + 5, text="<i>New.")
        )
        store.add_alert(Alert(key="b", sensor="roof", kind="silent", time_s=MIDNIGHT + 500, text="Later."))
    text = page("roof.db", "--rtl-power", "p.csv", "--picture", "p.png", "--to", "2025-03-01T00:02")
    assert re.findall('alt="Spectrogram: (.*?) to', text) == ["99.5 MHz", "433.5 MHz"]
    assert text.count('alt="Spectrum, duty') == 2 and Path("p.png").stat().st_size > 10_000
    assert "&lt;b&gt;Mast&lt;/b&gt; (51.5° N, 0.125° W)" in text and "driver=rtlsdr" in text
    assert "&lt;i&gt;New.<td class=t>New emitter" in text and "Later." not in text
    lines = [line.split(", ") for line in Path("p.csv").read_text().splitlines()]
    assert [(line[2], line[6]) for line in lines] == [("99500000", "-10.00"), ("433500000", "-40.00")] * 2
    rows = table("--stats", "roof.db", "--period", "2min")
    assert [(row["gain_db"], row["power_db"]) for row in rows] == [("10", "-60"), ("40", "-60")] * 2


def test_counts_are_whole_where_readings_were_cut_at_the_minute():
    with opened("roof.db") as store:
        fill(store, np.ones((30, 1)), frame_s=7, period_s=50)
    rows = table("--stats", "roof.db", "--period", "1min")
    assert [row["visits"] for row in rows] == ["9", "9", "9", "4", "30"]
    assert [row["on_count"] for row in rows] == ["1", "0", "0", "0", "1"]


class Lengths(Output):
    needed_spectrum_bins = 1

    def __init__(self):
        self.seen_s = set()

    def write_period(self, sensor, tally):
        self.seen_s.add(tally.period_s)


@pytest.mark.parametrize(("days", "length_s"), [(1, 60), (7, 600), (30, 3600), (365, 86400)])
def test_a_picture_gets_periods_no_shorter_than_it_can_show(days, length_s):
    with opened("roof.db") as store:
        for start_s in (MIDNIGHT, MIDNIGHT + days * 86400 - 60):
            fill(store, np.ones((6, 1)), start_s=start_s)
    replay_store("roof.db", [picture := Lengths()], pytest.fail)
    assert max(picture.seen_s) == length_s  # The last minute is not yet rolled up


def test_what_was_rolled_up_or_dropped_is_told(capfd):
    with opened("roof.db") as store:
        for day in range(3):
            fill(store, np.ones((120, 1)), start_s=MIDNIGHT + day * 86400)
        store.add_signals("roof", "first", "", [signal(n, "end", 86400 * n, 86400 * n + 1) for n in range(3)])
    with closing(connect(Path("roof.db"), writes=True)) as database, database:
        periods = Periods(database)
        assert periods.drop_oldest(3) and periods.drop_oldest(1)
        database.execute("DELETE FROM events WHERE id < 3")
    rows = table("--stats", "roof.db", "--period", "10min")
    assert [row["observed_s"] for row in rows] == ["1200", "600", "600", "2400"]
    told = capfd.readouterr().err
    assert "dropped everything from before 2025-03-02T00:00:00Z" in told
    assert "Before 2025-03-02T00:20:00Z, the store has only one summary for each hour" in told
    assert "signals that ended before 2025-03-03T00:00:01Z" in told
    table("--stats", "roof.db", "--from", "2025-03-03T00:01")
    assert capfd.readouterr().err == ""


def test_of_too_many_events_the_strongest_are_boxed_and_all_are_counted(monkeypatch):
    monkeypatch.setattr(store_replay, "MOST_READ_EVENTS", 2)
    with opened("roof.db") as store:
        fill(store, np.ones((6, 1)))
        store.add_signals("roof", "first", "", [signal(n, "end", n, n + 0.5) for n in range(9)])
        strong = signal(9, "end", 20, 20.1, low_hz=100.02e6, width_hz=2e3, snr_db=61.0, peak_snr_db=63.0)
        store.add_signals("roof", "first", "", [strong])
    text = page("roof.db")
    assert "2 of the strongest signals boxed, out of 10" in text and ">61.0" in text


def hub(count):
    with opened("hub.db", fuses=True) as store:
        for number in range(count):
            fill(store, AIR * (number != 2), 1, 10, sensor=f"s{number}", spectrum_db=np.full(8, -90.0))
            if number != 2:
                store.add_signals(f"s{number}", "first", "", [signal(0, "end", 0, 29, snr_db=10.0 + number)])
        store.describe("s1", place="Yard")
    return "hub.db"


def test_a_hubs_store_gives_the_fused_figures_and_each_transmission_once():
    rows = table("--stats", hub(3), "--period", "10min")
    assert [(row["sensor"], round(float(row["duty_cycle"]), 3)) for row in rows] == 2 * [
        ("s0", 0.58),
        ("s1", 0.58),
        ("s2", 0),
        ("", 0.58),
    ]
    (row,) = table("--events", "hub.db")
    assert (row["sensor"], row["heard_by"]) == (
        "s1",
        "s1: -40.0 dBFS, SNR 11.0 dB; s0: -40.0 dBFS, SNR 10.0 dB",
    )
    assert [(row["sensor"], row["snr_db"]) for row in table("--events", "hub.db", "--sensor", "s0")] == [
        ("s0", "10")
    ]
    assert [row["duty_cycle"] for row in table("--stats", "hub.db", "--sensor", "s2")] == ["0"]
    text = page("hub.db")
    assert re.findall(r"Hz\. (1 signal boxed|No signal)", text) == ["1 signal boxed"] * 2 + ["No signal"]
    assert text.count("<tr tabindex") == 1 and "<b>1</b>each counted once" in text and ">Yard" in text


def test_a_hub_of_many_sensors_has_one_picture_and_a_table_of_all(capfd):
    assert command("report", hub(8), "--picture", "p.png") == 2 and "give --sensor" in capfd.readouterr().err
    text = page("hub.db")
    assert text.count("<img") == 1 and "<b>58.0%</b>" in text and "and 3 more" in text and "--sensor" in text


def test_a_monitor_that_was_renamed_is_one_sensor():
    with opened("roof.db") as store:
        fill(store, np.ones((6, 1)), sensor="old")
        fill(store, np.zeros((6, 1)), sensor="new", start_s=MIDNIGHT + 60)
    assert [(row["sensor"], row["duty_cycle"]) for row in table("--stats", "roof.db")] == [("new", "0.5")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--from 2026-01-01", "between 2025-03-01T00:00:00Z and 2025-03-01T02:00:00Z"),
        ("--from 2025-03-02 --to 2025-03-01", "earlier than --to"),
        ("--from 2025-03-01 --last 1h", "give one of them"),
        ("--from yesterday", "is not a time"),
        ("--sensor yard", "choose from roof"),
        ("--stats s.csv --period 90", "whole minutes"),
        ("a.jsonl", "report it alone"),
        ("--stats roof.db --overwrite", "is an input too"),
        ("--rtl-power link --overwrite", "is an input too"),
        ("--events roof.db-wal --overwrite", "a part of the store"),
    ],
)
def test_what_cannot_be_done_is_refused_and_changes_nothing(roof, arguments, message, folder, capfd):
    (folder / "link").symlink_to(roof)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert command("report", roof, *arguments.split()) == 2
    assert message in capfd.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_empty_store_a_damaged_one_and_another_programs_are_refused(roof, capfd):
    with opened("new.db"), closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE things (name)")
    Path("cut.db").write_bytes(Path(roof).read_bytes()[:30_000])
    for name, message in (
        ("new.db", "holds no reading"),
        ("other.db", "is not a store"),
        ("cut.db", "damaged"),
    ):
        assert command("report", name) == 2 and message in capfd.readouterr().err
