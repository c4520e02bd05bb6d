"""Duty cycles come from airtime, runs from states, and an SNR may be missing."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import survey_support
from gnuradio import specsense
from gnuradio.specsense.core.records import record_of
from gnuradio.specsense.outputs.display.history import History
from gnuradio.specsense.outputs.jsonl import Log
from gnuradio.specsense.outputs.jsonl.reader import LogReader
from survey_support import MIDNIGHT, command, grid, read_csv, records, with_airtime, write_log

from specsense_train.evaluation.cells import Cells
from specsense_train.evaluation.scores import scores_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(path, entries, **options):
    survey_support.write(Log(path, **options), entries)


def bursts():
    """Band 0 is on for a quarter of 4 frames in 8 observed, and two of those have an SNR. Band 1 has none."""
    states = grid("###..??#..", "#.........", "??????????")
    entries = list(with_airtime(records(states, 1, MIDNIGHT, gaps=0, dropped_frames=0), 0.25))
    for index, record in enumerate(entries):
        record["snr_db"][:2] = {0: 10, 7: 20}.get(index, np.nan), np.nan
    return entries


@pytest.mark.parametrize("period_s", [None, 2, 5])
def test_frames_and_their_summaries_give_both_airtime_and_runs(period_s):
    write("a.jsonl", bursts(), period=period_s)
    assert command("report", "a.jsonl", "--stats", "s.csv") == 0
    first, faint, unknown = read_csv("s.csv")
    expected = {
        "duty_cycle": 1 / 8,
        "mean_duty_cycle": (1 / 8 + 1 / 40) / 2,
        "on_count": 2,
        "mean_on_s": 2,
        "longest_on_s": 3,
        "mean_off_s": 2,
        "snr_db": round(10 * np.log10((10 + 100) / 2), 2),
        "peak_snr_db": 20,
    }
    assert {key: float(first[key]) for key in expected} == pytest.approx(expected)
    assert (faint["duty_cycle"], faint["snr_db"], faint["peak_snr_db"]) == ("0.025", "", "")
    assert unknown["duty_cycle"] == ""


@pytest.mark.parametrize("period_s", [None, 60])
def test_the_busy_hour_is_that_of_the_most_airtime(period_s):
    entries = list(records(grid("#" * 60 + "." * 60 + "#." * 30), 60, MIDNIGHT))
    write("a.jsonl", [*with_airtime(entries[:60], 0.1), *with_airtime(entries[60:], 0.8)], period=period_s)
    assert command("report", "a.jsonl", "--stats", "s.csv") == 0
    [row] = read_csv("s.csv")
    assert row["busy_hour_start"].startswith("2025-03-01T01:59")
    assert float(row["busy_hour_duty_cycle"]) == pytest.approx(0.4)


def test_the_block_and_the_display_count_airtime():
    block, history = specsense.statistics(), History(10, 1e9)
    for record in bursts():
        block.handle(specsense.pdu_from_record(record))
        history(record_of(record))
    np.testing.assert_allclose(block.totals()["duty_cycle"], [1 / 8, 1 / 40, np.nan])
    np.testing.assert_allclose(block.totals()["mean_on_s"], [2, 1, np.nan])
    np.testing.assert_allclose(history.take_picture().duty_cycle, [1 / 8, 1 / 40, np.nan])


def test_a_log_carries_airtime_reason_gain_and_missing_snr(folder):
    write("a.jsonl", with_airtime(records(grid("#", "#", ".", "?")), [0.123456, 1e-6, 0, 0], gain_db=20.5))
    document = json.loads((folder / "a.jsonl").read_text())
    assert document["airtime"] == [0.1235, 0.0001, 0, None]
    assert document["snr_db"] == [20, 20, None, None]
    [record] = LogReader(folder / "a.jsonl")
    assert (record.reason, record.gain_db) == ([None, None, None, "overload"], 20.5)
    np.testing.assert_array_equal(record.airtime, [0.1235, 0.0001, 0, np.nan])
    np.testing.assert_array_equal(record.snr_db, [20, 20, np.nan, np.nan])


@pytest.mark.parametrize("airtime", [[None], [1.5], [-1], [0.5, 0.5], "x", None])
def test_a_line_with_a_broken_airtime_is_left_out(airtime, folder):
    good, bad = with_airtime(records(grid("##")), 0.5)
    log = LogReader(write_log(folder / "a.jsonl", [good, bad | {"airtime": airtime}]))
    assert len(list(log)) == 1 and "from line 2" in log.notes[0]


def test_no_output_shows_nan_for_a_missing_snr(folder, capfd):
    write("a.jsonl", bursts())
    assert command("report", "a.jsonl", "--report", "a.html", "--events", "e.csv", "--stats", "s.csv") == 0
    faint = list(with_airtime(records(grid(".#."), gaps=0), 0.5, snr_db=np.array([np.nan], np.float32)))
    for output in (specsense.outputs.Events("faint.csv"), specsense.outputs.Annotations("out")):
        survey_support.write(output, faint)
    assert [row["peak_snr_db"] for row in read_csv("faint.csv")] == [""]
    [annotation] = json.loads((folder / "out.sigmf-meta").read_text())["annotations"]
    assert annotation["core:comment"] == "SNR too low to measure"
    page = re.sub(r'base64,[^"]*|<script>.*', "", (folder / "a.html").read_text(), flags=re.S)
    printed = "".join(capfd.readouterr())
    assert "12.5%" in page and "12.5%" in printed
    for text in (page, printed, (folder / "e.csv").read_text(), (folder / "s.csv").read_text()):
        assert not re.search(r"\b(nan|inf)\b", text, re.I)


def test_a_faint_event_does_not_go_on_through_unknown_frames():
    more = {"snr_db": np.array([np.nan], np.float32), "probability": np.array([0.7], np.float32)}
    write("a.jsonl", with_airtime(records(grid("#.#?#"), 1), 1, **more))
    assert command("report", "a.jsonl", "--events", "e.csv") == 0
    assert [row["duration_s"] for row in read_csv("e.csv")] == ["3", "1"]


def test_an_evaluation_puts_signals_without_an_snr_in_its_lowest_step():
    state, busy = grid("#..#?"), grid("####.") == 1
    probability = np.array([[0.9, 0.1, 0.1, 0.9, np.nan]]).T
    snr_db = np.array([[np.nan, np.nan, np.nan, 9, np.nan]]).T
    cells = Cells(np.zeros((5, 2)), np.zeros((1, 2)), state, state == 1, probability, snr_db, busy, ~busy)
    steps = scores_of("model", [cells]).when_busy_by_snr_db
    assert {snr_db: each.busy.share for snr_db, each in steps.items()} == {-18: pytest.approx(1 / 3), 9: 1}


@pytest.mark.parametrize("log", ["frames.jsonl.gz", "summaries.jsonl"])
def test_a_log_without_airtime_gives_what_the_release_that_wrote_it_gave(log, folder, capfd):
    """The logs, and what is expected of them, were written by version 0.1.0."""
    kind = log.partition(".")[0]
    outputs = {"--stats": f"{kind}.stats.csv"}
    if kind == "frames":
        outputs["--events"] = "frames.events.csv"
    shutil.copy(STORED / log, log)
    assert command("report", log, "--period", "1s", *(part for pair in outputs.items() for part in pair)) == 0
    heading, *rows = (STORED / outputs["--stats"]).read_text().splitlines()
    assert (folder / outputs["--stats"]).read_text().splitlines() == [
        f"{heading},gain_db,power_dbm,peak_power_dbm,field_dbuv_m,peak_field_dbuv_m",
        *(f"{row.removesuffix(',1')},2,,,,," for row in rows),
    ]
    if name := outputs.get("--events"):
        for now, then in zip(read_csv(name), read_csv(STORED / name), strict=True):
            assert list(now.items())[: len(then)] == list((then | {"version": "4"}).items())
            assert now["power_db"] == now["snr_db"] == ""
    assert capfd.readouterr().out.startswith((STORED / f"{kind}.txt").read_text())
