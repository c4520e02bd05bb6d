"""`specsense calibrate`, and the levels that its table then gives."""

from pathlib import Path

import numpy as np
import pytest
from live_support import FAST_SIM, live
from survey_support import command, read_csv

from support import RATE, cli, fm_signal, keyed, noise, scan, tone

COUNT, CARRIER = 1 << 19, 0.125
FILE = ("--rate", RATE, "--freq", "100M")
KNOWN = ("--carrier", 100e6 + CARRIER * RATE, "--power", "-50dBm")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def generator(hz, dbm):
    return f"{FAST_SIM},antenna_on=false,carrier={hz},carrier_dbm={dbm}"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("levels") / "levels.csv"
    for gain_db in (20, 40):
        for hz in (88e6, 108e6):
            options = ("--carrier", hz, "--power", -80, "--gain", gain_db, "--duration", 0.3, "--out", path)
            done = cli("calibrate", "--device", generator(hz, -80), *options)
            assert done.returncode == 0, done.stderr
    assert len(read_csv(path)) == 4
    return path


@pytest.mark.parametrize("gain_db", [20, 40])
@pytest.mark.parametrize(
    "tuning",
    [("--freq", "96M", "--duration", 0.3), ("--sweep", "88M:108M", "--duration", 6)],
    ids=["fixed", "sweep"],
)
def test_a_carrier_reads_within_half_a_decibel_at_two_gains(table, gain_db, tuning):
    """At another power than the table was made with, and between its frequencies."""
    options = ("--gain", gain_db, "--channel-width", "200k", "--level-offset", table, "--events", "e.csv")
    done, records = live(generator(96.4e6, -86.5), *tuning, *options)
    assert done.returncode == 0, done.stderr
    last = next(record for record in reversed(records) if "busy" in record["state"])
    assert last["power_dbm"][last["low_hz"].index(96.3e6)] == pytest.approx(-86.5, abs=0.5)
    event = max(read_csv("e.csv"), key=lambda row: float(row["power_db"]))
    assert (float(event["power_dbm"]), float(event["gain_db"])) == (pytest.approx(-86.5, abs=0.5), gain_db)


def test_a_gain_that_the_table_lacks_is_refused_and_replaces_nothing(table):
    Path("e.csv").write_text("kept")
    done, records = live(FAST_SIM, "--gain", 30, "--level-offset", table, "--events", "e.csv", "--overwrite")
    assert (done.returncode, records, Path("e.csv").read_text()) == (2, [], "kept")
    assert "gains of 20, 40 dB, not 30" in done.stderr


def recorded(iq):
    (iq + 0.003 * noise(len(iq))).astype(np.complex64).tofile("a.cf32")
    return "a.cf32"


def test_a_recording_gives_a_table_by_the_gain_that_it_was_made_at():
    # 60 ppm off, and half-way between two bins.
    name = recorded(tone(COUNT, CARRIER + 6.5 / 1024, 0.1))
    assert command("calibrate", name, *FILE, *KNOWN, "--recorded-gain", 30) == 0
    assert Path("levels.csv").read_text() == "frequency_hz,gain_db,offset_db\n100128000,30,-30\n"
    done = cli("scan", name, *FILE, "--level-offset", "levels.csv")
    assert done.returncode == 2 and "--recorded-gain" in done.stderr
    last = scan(name, *FILE, "--level-offset", "levels.csv", "--recorded-gain", 30)[-1]
    assert max(last["power_dbm"]) == pytest.approx(-50, abs=0.05)


FAULTS = {
    "no carrier was found": lambda: tone(COUNT, -CARRIER, 0.1),
    "dB over the noise, and 20 dB are needed": lambda: tone(COUNT, CARRIER, 0.001),
    "not steady": lambda: tone(COUNT, CARRIER, 0.1) * (1 - 0.3 * keyed(COUNT, [(300_000, 330_000)])),
    "not a pure tone": lambda: tone(COUNT, CARRIER, 0.1) + 0.1 * fm_signal(COUNT, CARRIER + 0.015, 17),
    "too few samples": lambda: tone(20_000, CARRIER, 0.1),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_carrier_that_will_not_do_is_refused(cause, capfd):
    assert command("calibrate", recorded(FAULTS[cause]()), *FILE, *KNOWN) == 2
    assert cause in capfd.readouterr().err and not Path("levels.csv").exists()


@pytest.mark.parametrize(
    ("dbm", "options", "cause"),
    [
        (-55, (), "clipping"),
        (-80, ("--freq", "100M"), "clear of both"),
        (-80, ("--freq", "98.9M"), "clear of both"),
    ],
)
def test_a_radio_that_clips_or_is_badly_tuned_is_refused(dbm, options, cause):
    done = cli("calibrate", "--device", generator(100e6, dbm), "--carrier", "100M", "--power", dbm, *options)
    assert done.returncode == 2 and cause in done.stderr and not Path("levels.csv").exists()


def test_a_file_that_is_no_table_is_left_alone(capfd):
    Path("notes.csv").write_text("name,center\nA,100M\n")
    name = recorded(tone(COUNT, CARRIER, 0.1))
    assert command("calibrate", name, *FILE, *KNOWN, "--out", "notes.csv", "--overwrite") == 2
    assert "no header row" in capfd.readouterr().err
    assert Path("notes.csv").read_text() == "name,center\nA,100M\n"
