"""Several sensors' logs as one, against the plain OR of known states."""

import gzip
import os
import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from gnuradio.specsense.analysis.merging import Merger
from gnuradio.specsense.analysis.surveys import MAX_SENSORS, Surveys
from gnuradio.specsense.outputs.jsonl import Log
from survey_support import MIDNIGHT, command, grid, measured, news, read_csv, records, typed, write

from support import RECORDINGS

AIR = np.arange(200)[:, None] % 50 < 29  # 58%


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def log(name, states, frame_s=1, start_s=MIDNIGHT, period=None, **keys):
    write(Log(f"{name}.jsonl", period=period), records(states, frame_s, start_s, sensor=name, **keys))
    return f"{name}.jsonl"


def merged(*arguments, scope="total"):
    assert command("report", *arguments, "--stats", "s.csv", "--overwrite") == 0
    return [row for row in read_csv("s.csv") if (row["sensor"], row["scope"]) == ("", scope)]


def column(rows, key):
    return np.array([float(row[key] or "nan") for row in rows])


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"clock": "host"},
        {"start_s": None},
        {"period": 10},
        {"period": 3600},
        {"sweep": 0, "span_hz": 1e6, "revisit_s": 1.0, "dwell_s": np.array([0.01])},
    ],
    ids=["frames", "host clocks", "undated", "summaries", "long summaries", "sweeps"],
)
def test_a_deaf_sensor_does_not_dilute_what_two_heard(kind, capfd):
    (row,) = merged(log("roof", AIR, **kind), log("yard", AIR, **kind), log("deaf", 0 * AIR, **kind))
    assert float(row["duty_cycle"]) == pytest.approx(0.58, abs=1e-3)
    assert float(row["observed_s"]) == pytest.approx(200, abs=0.01)
    assert (row["visits"], row["on_count"], row["power_db"], row["snr_db"]) == ("200", "4", "", "20")
    told = capfd.readouterr()
    assert "Mean occupancy: 58.0%" in told.out and "out of order" not in told.err
    assert ("assumed to begin at the same time" in told.err) == ("start_s" in kind)


@pytest.mark.parametrize("period_s", [5, 60, 90])
def test_totals_and_periods_are_the_or_of_the_sensors(period_s):
    states = np.random.default_rng(0).choice([FREE, BUSY, UNKNOWN], (3, 360, 4), p=[0.5, 0.2, 0.3])
    states[1, :150] = states[2, 250:] = UNKNOWN
    logs = (
        log("a", states[0], 0.5),
        log("b", states[1, 150:], 0.5, MIDNIGHT + 75),
        log("c", states[2, :250], 0.5),
    )
    busy, seen = (states == BUSY).any(axis=0), (states != UNKNOWN).any(axis=0)
    for scope, count in (("total", 1), ("period", 180 // period_s)):
        rows = merged(*logs, "--period", period_s, scope=scope)
        busy_s, seen_s = (0.5 * each.reshape(count, -1, 4).sum(axis=1).ravel() for each in (busy, seen))
        np.testing.assert_allclose(column(rows, "observed_s"), seen_s, atol=0.01)
        np.testing.assert_allclose(column(rows, "duty_cycle"), busy_s / seen_s, atol=0.002)


def test_frames_that_straddle_minutes_count_once():
    logs = [log(name, np.ones((30, 1)), 7, MIDNIGHT + offset_s) for name, offset_s in (("a", 0), ("b", 3))]
    assert column(merged(*logs), "observed_s") == pytest.approx([213], abs=0.01)
    rows = merged(*logs, "--period", "1min", scope="period")
    assert column(rows, "observed_s") == pytest.approx([60, 60, 60, 33], abs=0.01)
    assert all(row["visits"].isdigit() for row in rows)


def test_each_sensors_own_rows_are_those_of_its_log_alone():
    logs = log("roof", AIR), log("yard", ~AIR, 0.7, period=10)
    merged(*logs, "--period", "20s")
    together = read_csv("s.csv")
    for name in logs:
        merged(name, "--period", "20s")
        alone = read_csv("s.csv")
        assert [row for row in together if row["sensor"] == Path(name).stem] == alone
        merged(*logs, "--period", "20s", "--sensor", Path(name).stem)
        assert read_csv("s.csv") == alone


def test_the_busy_hour_is_that_of_the_sensors_as_one():
    minutes = np.arange(240)[:, None]
    early, late = (minutes >= 100) & (minutes < 130), (minutes >= 130) & (minutes < 160)
    (row,) = merged(log("a", early, 60), log("b", late, 60))
    assert (row["busy_hour_start"], row["busy_hour_duty_cycle"]) == ("2025-03-01T01:40:00.000000Z", "1")


def test_levels_in_full_scale_are_kept_only_where_one_sensor_observed():
    rows = merged(log("a", grid("##", "##")), log("b", grid("??", "##"), start_s=MIDNIGHT + 600))
    assert [row["power_db"] for row in rows] == ["-60", ""]


def test_sensors_are_told_apart_within_one_file(folder, capfd):
    logs = [log("roof", AIR), log("deaf", 0 * AIR)]
    (folder / "all.jsonl").write_bytes(b"no record\n".join(Path(name).read_bytes() for name in logs))
    assert merged("all.jsonl") == merged(*logs)
    assert capfd.readouterr().err.count("are not records") == 1


def test_sensors_that_follow_one_another_through_a_pipe_get_a_caution(folder, capfd):
    data = b"".join(Path(log(name, AIR)).read_bytes() for name in "ab")
    os.mkfifo("pipe")
    writer = threading.Thread(target=(folder / "pipe").write_bytes, args=[data], daemon=True)
    writer.start()
    assert column(merged("pipe"), "observed_s") == pytest.approx([400], abs=0.01)
    assert "out of order" in (told := capfd.readouterr().err) and "through one pipe" in told


def test_undated_runs_that_were_appended_are_merged_in_turn():
    for name, runs in (("a", ("##..", "....")), ("b", ("##..", "...#"))):
        for marks in runs:
            write(Log(f"{name}.jsonl", append=True), records(grid(marks), 1, sensor=name))
    (row,) = merged("a.jsonl", "b.jsonl")
    assert (row["observed_s"], row["duty_cycle"]) == ("8", "0.375")


def test_an_undated_log_is_added_to_dated_ones_with_a_caution(capfd):
    (row,) = merged(log("a", grid("####")), log("b", grid("...."), start_s=None))
    assert row["duty_cycle"] == "0.5" and "cannot be aligned with dated ones" in capfd.readouterr().err


@pytest.mark.parametrize("stored", [Path(__file__).parents[1] / "stored", RECORDINGS.with_name("stored")])
@pytest.mark.parametrize("name", ["frames.jsonl.gz", "summaries.jsonl"])
def test_an_old_log_merged_with_its_twin_is_itself(stored, name):
    if not stored.is_dir():
        pytest.skip("../shared/stored is absent")
    shutil.copy(stored / name, name)
    merged(name)
    alone = read_csv("s.csv")
    text = (
        gzip.decompress(Path(name).read_bytes()).decode() if name.endswith(".gz") else Path(name).read_text()
    )
    Path("twin.jsonl").write_text(re.sub(r'"sensor": ?"', '"sensor":"twin of ', text))
    rows = merged(name, "twin.jsonl")
    for key in ("duty_cycle", "observed_s", "on_count"):
        np.testing.assert_allclose(column(rows, key), column(alone, key), atol=1e-3)


def test_a_hundred_sensors_are_merged_and_too_many_refused(capfd):
    logs = [log(f"s{number}", np.arange(8)[:, None] == number % 4) for number in range(MAX_SENSORS + 1)]
    assert merged(*logs[:100], "--events", "e.csv")[0]["duty_cycle"] == "0.5"
    assert command("report", *logs) == 2 and "too many sensors" in capfd.readouterr().err


def test_a_slot_is_given_up_as_soon_as_the_next_begins():
    fused = []
    merger = Merger(fused.append)
    sensors = (typed(records(np.ones((30, 1)), 10, MIDNIGHT, sensor=name)) for name in "ab")
    for index, pair in enumerate(zip(*sensors, strict=True)):
        for record in pair:
            merger(record)
        assert len(fused) == index // 6


def test_the_picture_of_a_short_merged_survey_keeps_its_times():
    surveys = Surveys(merges=True)
    sensors = (typed(records(grid(marks), 1, MIDNIGHT, sensor=marks)) for marks in ("#.......", "......#."))
    for record in sorted((each for sensor in sensors for each in sensor), key=lambda each: each.start_s):
        surveys(record)
    surveys.flush()
    edges_s, duty = surveys.whole.timeline.grid(500)
    at = np.searchsorted(edges_s, MIDNIGHT + 0.5 + np.arange(8)) - 1
    np.testing.assert_allclose(duty[at, 0], [1, 0, 0, 0, 0, 0, 1, 0], atol=0.01)


def events(**heard):
    """Each sensor has a list of signals: a start, an end, an SNR, and perhaps a frequency."""
    for name, signals in heard.items():
        by_frame = {}
        for number, (start_s, end_s, snr_db, *low_hz) in enumerate(signals):
            signal = news(number, "end", start_s, end_s, *low_hz, day_s=MIDNIGHT, snr_db=snr_db)
            by_frame.setdefault(int(end_s), []).append(signal)
        write(Log(f"{name}.jsonl"), measured(100, by_frame, start_s=MIDNIGHT, sensor=name))
    assert command("report", *(f"{name}.jsonl" for name in heard), "--events", "e.csv") == 0
    return [
        (
            float(row["start"][17:-1]),
            float(row["duration_s"]),
            row["sensor"],
            re.findall(r"(\w+):", row["heard_by"]),
        )
        for row in read_csv("e.csv")
    ]


def test_one_transmission_heard_by_three_is_one_row_with_each_ones_level():
    found = events(
        a=[(1, 1.1, 9), (5, 5.1, 9)], b=[(1.02, 1.12, 21), (5, 5.1, 7, 101e6)], c=[(0.97, 1.07, 15)]
    )
    assert found == [(1.02, 0.1, "b", ["b", "c", "a"]), (5, 0.1, "a", ["a"]), (5, 0.1, "b", ["b"])]
    assert read_csv("e.csv")[0]["heard_by"] == (
        "b: -40.0 dBFS, SNR 21.0 dB; c: -40.0 dBFS, SNR 15.0 dB; a: -40.0 dBFS, SNR 9.0 dB"
    )


def test_a_train_of_packets_is_paired_although_a_sensor_missed_some():
    starts_s = [1, 1.1, 1.2, 1.3]
    found = events(
        a=[(each, each + 0.01, 10) for each in starts_s],
        b=[(each - 0.003, each + 0.007, 20) for each in starts_s[1::2]],
    )
    assert [(start_s, sensors) for start_s, _, _, sensors in found] == [
        (1, ["a"]),
        (1.097, ["b", "a"]),
        (1.2, ["a"]),
        (1.297, ["b", "a"]),
    ]


def test_a_long_transmission_that_its_best_hearer_had_in_pieces_keeps_its_length():
    assert events(a=[(2, 90, 10)], b=[(10, 12, 20), (50, 51, 15)]) == [(2, 88, "b", ["b", "a"])]
