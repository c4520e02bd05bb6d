"""Every output has the calibrated levels, and none mixes levels that cannot be compared."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from extraction_support import run_extractor
from gnuradio import specsense
from gnuradio.specsense.analysis.emitters import Emitters
from gnuradio.specsense.core.levels import DBM, full_scale
from gnuradio.specsense.core.records import signal_of
from gnuradio.specsense.outputs import Events, Log, RtlPower, Statistics
from gnuradio.specsense.outputs.display.history import History
from gnuradio.specsense.outputs.mqtt.publisher import MqttPublisher
from gnuradio.specsense.outputs.picture.air import Air
from gnuradio.specsense.sources.files.recording import open_recording
from survey_support import MIDNIGHT, command, news, read_csv, records, typed, write

from specsense_cli.views import LineView, PanelView
from support import FRAME, RATE, keyed, noise, sense, source_of, tone

STORED = Path(__file__).parents[1] / "stored"
# A carrier of -20 dBFS, in band 9. With these it is at -50 dBm, and 67 dB over 1 µV/m.
IQ = 0.003 * noise(40 * FRAME) + tone(40 * FRAME, 0.09375, 0.1) * keyed(40 * FRAME, [(4 * FRAME, 36 * FRAME)])
LEVELS = {"level_offset": -30, "antenna_factor": 10}
DBM_NEAR, FIELD_NEAR = pytest.approx(-50, abs=0.15), pytest.approx(67, abs=0.15)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def frames():
    return typed(sense(IQ, center_freq=100e6, spectrum_bins=1024, **LEVELS))


def test_every_file_of_a_scan_and_of_its_summaries(capfd):
    IQ.tofile("a.cf32")
    options = "--rate 1.024M --freq 100M --level-offset -30 --antenna-factor 10 --events e.csv --stats s.csv"
    more = "--jsonl a.jsonl --period 1 --spectrum-bins 64 --sigmf m --extract x --rtl-power r.csv"
    assert command("scan", "a.cf32", *options.split(), *more.split(), "--report", "r.html") == 0
    table = capfd.readouterr().out
    assert "Power dBm  Field dBµV/m" in table and "-50.0          67.0" in table
    assert (
        command("report", "a.jsonl", "--events", "e2.csv", "--stats", "s2.csv", "--rtl-power", "r2.csv") == 0
    )
    assert "Power dBm" in capfd.readouterr().out
    for name in ("e.csv", "e2.csv"):
        [event] = read_csv(name)
        assert (float(event["power_dbm"]), float(event["field_dbuv_m"])) == (DBM_NEAR, FIELD_NEAR)
    for name in ("s.csv", "s2.csv"):
        row = {key: float(cell) for key, cell in read_csv(name)[-7].items() if "_db" in key and cell}
        assert (row["peak_power_dbm"], row["peak_field_dbuv_m"]) == (DBM_NEAR, FIELD_NEAR)
        assert row["power_dbm"] == pytest.approx(row["power_db"] - 30, abs=0.011)
    for name in ("r.csv", "r2.csv"):
        levels_db = np.array(Path(name).read_text().split(", ")[6:-1], float)
        assert 10 * np.log10((10 ** (levels_db / 10)).sum()) == pytest.approx(row["power_dbm"], abs=0.1)
    for path in (Path("m.sigmf-meta"), next(Path("x").glob("*.sigmf-meta"))):
        [marked] = json.loads(path.read_text())["annotations"]
        assert (marked["specsense:power_dbm"], marked["specsense:field_dbuv_m"]) == (DBM_NEAR, FIELD_NEAR)
    page = Path("r.html").read_text()
    assert page.count("Power dBm") == page.count("Field dBµV/m") == 2 and "Power dBFS" not in page


def test_an_extracted_burst():
    sensor = specsense.sensor(RATE, 100e6, **LEVELS)
    [burst] = run_extractor(source_of(IQ), sensor, specsense.burst_extractor(RATE))
    assert (burst["power_dbm"], burst["field_dbuv_m"]) == (DBM_NEAR, FIELD_NEAR)


def test_mqtt(frames, monkeypatch):
    sent = {"changes": [], "signals": [], "summary": []}
    publisher = MqttPublisher("127.0.0.1")
    monkeypatch.setattr(
        publisher.broker, "send", lambda topic, body, **_: not sent[topic].append(json.loads(body))
    )
    for record in frames:
        publisher(record)
    publisher.close()
    on = next(each for body in sent["changes"] for each in body["changes"] if each["state"] == "busy")
    for each in (on, sent["signals"][-1]["signals"][-1]):
        assert (each["power_dbm"], each["field_dbuv_m"]) == (DBM_NEAR, FIELD_NEAR)
    assert sent["summary"][0]["bands"][9]["power_dbm"] == pytest.approx(-50 + 10 * np.log10(0.8), abs=0.15)


@pytest.mark.parametrize(("view", "text"), [(LineView, "-50 dBm"), (PanelView, "-50.0")])
def test_the_terminal_views(frames, view, text, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("specsense_cli.views.LINE_PERIOD_S", 0)
    shown = view(file := io.StringIO())
    for record in frames[:20]:
        shown.write(record)
    shown.refresh()
    shown.close()
    assert text in file.getvalue() and "dBm" in file.getvalue()


@pytest.mark.parametrize("from_samples", [False, True])
def test_the_picture_shows_the_noise_in_dbm_per_hertz(frames, from_samples):
    IQ.tofile("a.cf32")
    air = Air(open_recording("a.cf32", None, RATE, 100e6) if from_samples else None)
    for record in frames:
        air(record)
    [panel] = air.panels()
    assert panel.reference == DBM and ("samples" in panel.source) == from_samples
    assert np.nanmedian(panel.density_db) == pytest.approx(10 * np.log10(0.003**2 / RATE) - 30, abs=1)


def run_at(gain_db, start_s, has_offset=False, low_hz=None):
    """Two seconds of a channel at -90 dBm, from a receiver whose offset is -50 dB less its gain."""
    power_db = np.full(1, -40 + (gain_db or 0), np.float32)
    keys = {"gain_db": gain_db, "power_db": power_db, "spectrum_db": np.repeat(power_db, 4)}
    if has_offset:
        keys |= {"power_dbm": np.full(1, -90, np.float32), "spectrum_dbm": np.full(4, -90, np.float32)}
    return list(records(np.ones((20, 1)), 0.1, MIDNIGHT + start_s, low_hz, sensor="roof", **keys))


@pytest.mark.parametrize("period", [None, 60])
@pytest.mark.parametrize(
    ("runs", "expected", "caution"),
    [
        ([(10, False), (10, False)], ("10", "-30", "-30", ""), ""),
        ([(10, False), (30, False)], ("", "", "", ""), "more than one gain"),
        ([(None, False), (0, False)], ("", "", "", ""), "more than one gain"),
        ([(10, True), (30, True)], ("", "", "", "-90"), "more than one gain"),
        (
            [(10, False), (10, True)],
            ("10", "-30", "-30", "-90"),
            "only the time for which an offset was known",
        ),
        ([(10, True), (30, False)], ("", "", "", "-90"), "only the time for which an offset was known"),
    ],
)
def test_an_appended_log_has_no_mean_over_levels_that_differ_in_kind(runs, expected, caution, period, capfd):
    for index, (gain_db, has_offset) in enumerate(runs):
        write(Log("a.jsonl", append=True, period=period), run_at(gain_db, 2 * index, has_offset))
    assert command("report", "a.jsonl", "--stats", "s.csv") == 0
    [row] = read_csv("s.csv")
    assert tuple(row[key] for key in ("gain_db", "power_db", "peak_power_db", "power_dbm")) == expected
    said = capfd.readouterr().err
    assert (caution in said if caution else not said) and row["observed_s"] == "4"


def test_channels_that_each_had_one_gain_keep_their_levels():
    write(Statistics("s.csv"), run_at(10, 0) + run_at(30, 2, low_hz=[433e6]))
    assert [(row["gain_db"], row["power_db"]) for row in read_csv("s.csv")] == [("10", "-30"), ("30", "-10")]


def test_a_period_is_told_in_parts_when_the_gain_changes():
    write(Log("a.jsonl", period=60, spectrum_bins=4), run_at(10, 0) + run_at(30, 2))
    lines = list(map(json.loads, Path("a.jsonl").read_text().splitlines()))
    found = [(each["gain_db"], each["power_db"], each["spectra"][0]["power_db"][0]) for each in lines]
    assert found == [(10, [-30], -30), (30, [-10], -10)]


def test_older_summaries_have_the_gain_of_their_run():
    for index, gain_db in enumerate((10, 30)):
        entries = run_at(None, 60 * index)
        write(
            Log("a.jsonl", period=60, append=True), [entries[0] | {"run": {"gain_db": gain_db}}, *entries[1:]]
        )
    assert command("report", "a.jsonl", "--stats", "s.csv") == 0
    assert read_csv("s.csv")[0]["power_db"] == ""


@pytest.mark.parametrize(("first_has_offset", "levels"), [(True, ["-90.00"] * 2), (False, ["-30.00"] * 4)])
def test_an_rtl_power_file_keeps_one_unit(first_has_offset, levels, capsys):
    write(RtlPower("r.csv"), run_at(10, 0, first_has_offset) + run_at(10, 2, not first_has_offset))
    assert [line.split(", ")[6] for line in Path("r.csv").read_text().splitlines()] == levels
    assert ("leaves out 20 records" in capsys.readouterr().out) == first_has_offset


def test_an_emitter_that_was_heard_at_two_gains_has_only_its_level_in_dbm():
    emitters = Emitters()
    for number, gain_db in enumerate((10, 30)):
        emitters(signal_of(news(number, "end", number, number + 0.5, gain_db=gain_db, power_dbm=-90.0)))
        [emitter] = emitters
        assert emitter.power_db == (None if number else pytest.approx(-40))
    assert (emitter.count, emitter.power_dbm) == (2, pytest.approx(-90))


@pytest.mark.parametrize("has_offset", [False, True])
def test_pictures_and_the_display_hold_no_peak_from_another_gain(has_offset):
    air, history = Air(), History(10, 30)
    later = [each | {"elapsed_s": each["elapsed_s"] + 2} for each in run_at(10, 2, has_offset)]
    for record in typed(run_at(30, 0, has_offset) + later):
        air(record)
        history(record)
    references = [panel.reference for panel in air.panels()]
    assert references == ([DBM] if has_offset else [full_scale(30), full_scale(10)])
    picture = history.take_picture()
    assert picture.unit == ("dBm" if has_offset else "dBFS")
    assert np.nanmax(picture.waterfall_db) == picture.peak_db.max() == (-90 if has_offset else -30)


def test_older_tables_keep_their_rows_when_they_are_added_to():
    Path("s.csv").write_bytes((STORED / "frames.stats.csv").read_bytes())
    write(Statistics("s.csv", append=True), run_at(10, 0, has_offset=True))
    *rows, new = read_csv("s.csv")
    empty = dict.fromkeys(("gain_db", "power_dbm", "peak_power_dbm", "field_dbuv_m", "peak_field_dbuv_m"), "")
    assert (
        rows == [row | empty for row in read_csv(STORED / "frames.stats.csv")] and new["power_dbm"] == "-90"
    )
    heading = (STORED / "frames.events.csv").read_text().splitlines()[0]
    Path("e.csv").write_text(
        f"{heading},center_hz,bandwidth_hz,power_db,snr_db\n0,1,1,2,4,,9,1,0,1,,2,3,2,-7,8\n"
    )
    write(Events("e.csv", append=True), run_at(10, 0))
    assert Path("e.csv").read_text().splitlines()[1] == "0,1,1,2,4,,9,1,0,1,,2,3,2,-7,8,,,,"
