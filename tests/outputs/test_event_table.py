"""`--events`, and the signals that logs keep for it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import gr, specsense
from gnuradio.specsense.analysis import period_signals
from gnuradio.specsense.outputs import Annotations, Events, Log
from gnuradio.specsense.outputs.base import Context
from gnuradio.specsense.outputs.jsonl.reader import LogReader
from live_support import run_until
from survey_support import MIDNIGHT, command, grid, measured, news, read_csv, records, typed, write

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def traffic(day_s=None, count=60, seed=0):
    """Signals with untidy figures. Some outlast periods, parts or the run, and some are merged."""
    rng, by_frame = np.random.default_rng(seed), {index: [] for index in range(count)}
    for number in range(100):
        start_s, length_s = rng.uniform(0, count), (30 if number % 2 else 0.1) * rng.random()
        keys = {"low_hz": rng.uniform(99e6, 101e6), "day_s": day_s, "power_db": rng.normal(-40)}
        by_frame[int(start_s)].append(news(number, "begin", start_s, start_s + min(length_s, 1e-3), **keys))
        if (end_s := start_s + length_s) < count:
            by_frame[int(end_s)].append(
                news(number, "end" if number % 7 else "merged", start_s, end_s, **keys)
            )
    return measured(count, by_frame, start_s=day_s, sensor="roof")


def reported(*logs):
    assert command("report", *logs, "--events", "again.csv", "--overwrite") == 0
    return read_csv("again.csv")


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_a_row_has_the_measurements_after_the_columns_of_version_1():
    signal = news(0, "end", 0.25, 0.7500004, 1e8 + 0.4, day_s=MIDNIGHT, channels=["=a", 'b,"c"'], snr_db=None)
    write(Events("e.csv"), measured(1, {0: [signal]}, start_s=MIDNIGHT, sensor="@roof"))
    assert Path("e.csv").read_text().splitlines() == [
        (STORED / "frames.events.csv").read_text().splitlines()[0]
        + ",center_hz,bandwidth_hz,power_db,snr_db,gain_db,power_dbm,field_dbuv_m,heard_by",
        "2025-03-01T00:00:00.250000Z,2025-03-01T00:00:00.750000Z,0.5,100000000,100025000,"
        '"\'=a; b,""c""",23,0.0003333,250000,500000,\'@roof,4,100012500,25000,-40,,,,,',
    ]


def test_rows_are_on_disk_as_signals_end_and_in_order_of_start_at_the_end():
    by_frame = {0: [news(0, "begin", 0.5, 1)], 1: [news(1, "end", 1.25, 1.5)], 2: [news(0, "end", 0.5, 2)]}
    table, context, seen = Events("e.csv"), Context(), []
    with context.targets:
        table.check(context)
        table.open(context)
        assert not os.path.exists("e.csv")
        for record in typed(measured(3, by_frame)):
            table.write(record)
            seen.append([row["start"] for row in read_csv("e.csv")])
        table.close()
    assert seen == [[], ["1.25"], ["1.25", "0.5"]]
    assert [row["start"] for row in read_csv("e.csv")] == ["0.5", "1.25"] and os.listdir() == ["e.csv"]


@pytest.mark.parametrize(
    "edit", [bytes, bytes.rstrip, lambda data: b"\xef\xbb\xbf" + data.replace(b"\r", b"")]
)
def test_a_table_of_version_1_keeps_its_rows_when_it_is_appended_to(edit):
    stored = (STORED / "frames.events.csv").read_bytes().replace(b",,13.25", b',"Two\nlines, ""A""",13.25')
    Path("old.csv").write_bytes(stored)
    Path("e.csv").write_bytes(edit(stored))
    write(Events("new.csv"), traffic())
    for _ in range(2):
        write(Events("e.csv", append=True), traffic())
    empty = dict.fromkeys(
        (
            "center_hz",
            "bandwidth_hz",
            "power_db",
            "snr_db",
            "gain_db",
            "power_dbm",
            "field_dbuv_m",
            "heard_by",
        ),
        "",
    )
    assert read_csv("e.csv") == [row | empty for row in read_csv("old.csv")] + 2 * read_csv("new.csv")


def test_a_table_of_version_3_gains_the_column_of_hearers():
    heading = (STORED / "frames.events.csv").read_text().splitlines()[0]
    heading += ",center_hz,bandwidth_hz,power_db,snr_db,gain_db,power_dbm,field_dbuv_m"
    Path("e.csv").write_text(f"{heading}\n0,1,1,2,4,,9,1,0,1,roof,3,3,2,-7,8,20,-60,47\n")
    for name in "ab":
        write(Log(f"{name}.jsonl"), measured(1, {0: [news(0, "end", 0.25, 0.5)]}))
    assert command("report", "a.jsonl", "b.jsonl", "--events", "e.csv", "--append") == 0
    assert [(row["version"], row["field_dbuv_m"], row["heard_by"]) for row in read_csv("e.csv")] == [
        ("3", "47", ""),
        ("4", "", "a: -40.0 dBFS, SNR 20.0 dB; b: -40.0 dBFS, SNR 20.0 dB"),
    ]


def test_a_row_that_a_full_disk_cut_short_is_dropped_before_more_are_added():
    write(Events("e.csv"), traffic())
    rows = read_csv("e.csv")
    os.truncate("e.csv", os.path.getsize("e.csv") - 40)
    write(Events("e.csv", append=True), traffic())
    assert read_csv("e.csv") == rows[:-1] + rows


@pytest.mark.parametrize("day_s", [None, MIDNIGHT])
@pytest.mark.parametrize("options", [{}, {"rotate": 7}, {"period": 5}, {"period": 2, "rotate": 20}])
def test_every_kind_of_log_gives_the_events_of_its_run(options, day_s):
    write(Events("e.csv"), traffic(day_s))
    write(Log("a.jsonl", **options), traffic(day_s))
    assert reported("a.jsonl") == read_csv("e.csv") and len(read_csv("e.csv")) > 80


@pytest.mark.parametrize("options", [{}, {"period": 5}])
def test_a_run_that_was_killed_keeps_its_open_signals_when_another_is_appended(options):
    for day_s in (MIDNIGHT, MIDNIGHT + 100):
        steady = measured(20, {0: [news(0, "begin", 0.5, 1, day_s=day_s)]}, start_s=day_s)
        write(Log("a.jsonl", append=True, **options), steady)
        lines = Path("a.jsonl").read_text().splitlines(keepends=True)
        Path("a.jsonl").write_text("".join(lines[: -1 if options else -5]))
    assert [row["duration_s"] for row in reported("a.jsonl")] == ["14.5", "14.5"]


@pytest.mark.parametrize("options", [{}, {"period": 1}])
def test_a_rotated_part_alone_has_the_signals_that_were_on_the_air_in_it(options):
    write(Log("a.jsonl", rotate=3, **options), measured(9, {0: [news(0, "begin", 0.5, 1)]}))
    assert [(row["start"], row["end"]) for row in reported("a.00002.jsonl")] == [("0.5", "6")]
    assert [(row["start"], row["end"]) for row in reported("a.00001.jsonl", "a.00003.jsonl")] == [
        ("0.5", "9")
    ]


def test_a_period_with_very_many_signals_takes_several_lines_and_loses_none(monkeypatch):
    monkeypatch.setattr(period_signals, "MAX_SIGNALS", 10)
    write(Events("e.csv"), traffic())
    write(Log("a.jsonl", period=60), traffic())
    lines = lines_of("a.jsonl")
    assert all(sum(each["phase"] == "end" for each in line["signals"]) < 16 for line in lines[:-1])
    assert sum(line["frames"] for line in lines) == 60 and len(lines) > 5
    assert reported("a.jsonl", "--period", "1min") == read_csv("e.csv")


def test_summaries_leave_out_short_signals_on_request():
    write(Events("e.csv", min_duration=10), traffic())
    write(Log("a.jsonl", period=5, min_duration=10), traffic())
    assert reported("a.jsonl") == read_csv("e.csv") and 10 < len(read_csv("e.csv")) < 50


def test_summaries_of_a_sensor_that_measures_no_signals_keep_its_joined_bands():
    write(Log("a.jsonl", period=2), records(grid(".###.#"), 1))
    assert [(row["start"], row["end"], row["power_db"]) for row in reported("a.jsonl")] == [
        ("1", "4", ""),
        ("5", "6", ""),
    ]


def test_summaries_that_are_added_to_an_old_log_give_their_events(capfd):
    shutil.copy(STORED / "summaries.jsonl", "old.jsonl")
    for name in ("old.jsonl", "new.jsonl"):
        write(Log(name, period=2, append=True), traffic(MIDNIGHT))
        assert command("report", name, "--events", f"{name}.csv") == 0
        assert ("which list no signals" in capfd.readouterr().err) == (name == "old.jsonl")
    assert read_csv("old.jsonl.csv") == read_csv("new.jsonl.csv") != []


def test_sensors_without_a_name_get_their_logs_only_if_there_are_several():
    for name, marks in (("a.jsonl", "#..."), ("b.jsonl", "...#")):
        write(Log(name), records(grid(marks), 1))
    assert command("report", "a.jsonl", "b.jsonl", "--events", "e.csv") == 0
    assert [row["sensor"] for row in read_csv("e.csv")] == ["a", "b"]


@pytest.mark.parametrize("option", ["--overwrite", "--append"])
def test_old_summaries_have_no_events_and_the_table_is_left_as_it_was(option, capfd):
    shutil.copy(STORED / "frames.events.csv", "e.csv")
    assert command("report", STORED / "summaries.jsonl", "--events", "e.csv", option) == 2
    assert "kept without them" in capfd.readouterr().err
    assert Path("e.csv").read_bytes() == (STORED / "frames.events.csv").read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        *({"phase": "over"}, {"time": 5}, {"duration_s": -1}, {"duration_s": 1e300}, {"low_hz": 2e8}),
        *(
            {"center_hz": None},
            {"rate_hz": 0},
            {"sample_start": 1 << 63},
            {"power_db": 1e9},
            {"channels": [1]},
        ),
    ],
)
def test_a_line_with_a_broken_signal_is_left_out(change, folder):
    write(Log("a.jsonl"), measured(2, {1: [news(0, "end", 0.5, 1)]}))
    good, bad = lines_of("a.jsonl")
    bad["signals"][0] |= change
    Path("a.jsonl").write_text(f"{json.dumps(good)}\n{json.dumps(bad)}\n")
    log = LogReader(folder / "a.jsonl")
    assert len(list(log)) == 1 and "from line 2" in log.notes[0]


def test_a_signal_takes_a_few_hundred_bytes_of_a_log():
    write(Log("a.jsonl", period=60), traffic(MIDNIGHT))
    [line] = lines_of("a.jsonl")
    assert len(json.dumps(line["signals"], separators=",:")) / len(line["signals"]) < 370


def test_annotations_have_the_measurements_and_are_in_order():
    write(Events("e.csv"), traffic())
    write(Annotations("out"), traffic())
    annotations = json.loads(Path("out.sigmf-meta").read_text())["annotations"]
    keys = ("center_hz", "bandwidth_hz", "power_db", "snr_db", "peak_snr_db", "frame_s")
    assert [[each[f"specsense:{key}"] for key in keys] for each in annotations] == [
        [float(row[key]) for key in keys] for row in read_csv("e.csv")
    ]


def test_the_statistics_block_sends_each_periods_signals():
    by_frame = {0: [news(0, "begin", 0.5, 1)], 1: [news(1, "end", 1, 1.5)], 2: [news(0, "end", 0.5, 2.25)]}
    block, top = specsense.statistics(2), gr.top_block()
    for record in measured(7, by_frame):
        block.to_basic_block()._post(pmt.intern("in"), specsense.pdu_from_record(record))
    summaries = run_until(top, block, lambda summaries: len(summaries) == 3, "statistics")
    told = [[(each["id"], each["phase"], each["duration_s"]) for each in one["signals"]] for one in summaries]
    assert told == [[(1, "end", 0.5), (0, "update", 1.5)], [(0, "end", 1.75)], []]
