"""Logs as their writers, crashes and spreadsheets leave them."""

import gzip
import re
import time
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from gnuradio.specsense.sources.sweep_logs import lines
from gnuradio.specsense.sources.sweep_logs.log import is_sweep_log, open_sweep_log
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sweep_log_support import START, Log, hackrf_log

SMALL = Log(range(430_000_000, 438_000_000, 2_000_000), bins=16, sweeps=8)
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


class Read:
    def __init__(self, folder, content, **options):
        path, self.notes = folder / "log.csv", []
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        batches = list(open_sweep_log(path, **options).sweeps(lambda: False, self.notes.append))
        self.layouts = [each.layout for each in batches for _ in each.times]
        self.levels_db = [10 * np.log10(row) for each in batches for row in each.power]
        self.times = [moment for each in batches for moment in each.times]


def truth_db(log):
    return np.array([each[np.argsort(log.lows_hz)].ravel() for each in log.levels_db()])


def assert_levels(read, expected_db):
    np.testing.assert_allclose(np.array(read.levels_db), expected_db, atol=0.006)


@with_files
@given(st.integers(1, 6), st.sampled_from([1, 5, 16, 50]), st.integers(1, 5), st.booleans(), st.randoms())
def test_rows_in_any_order_give_the_sweeps_that_were_written(tmp_path, hops, bins, sweeps, twice, random):
    log = Log(430e6 + 2e6 * np.arange(hops), bins=bins, sweeps=sweeps, last_twice=twice)
    rows = list(log.lines())
    text = "".join(
        row for at in range(0, len(rows), hops) for row in random.sample(rows[at : at + hops], hops)
    )
    read = Read(tmp_path, text)
    assert_levels(read, truth_db(log))
    assert read.layouts[0].low_hz[0] == 430e6 and read.layouts[0].high_hz[-1] == 430e6 + 2e6 * hops


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(", ", ";").replace(".", ","),
        lambda text: text.replace(", ", "\t"),
        lambda text: re.sub(r"[^,\n ]+", r'"\g<0>"', text).replace(", ", ","),
        lambda text: text.replace("\n", ",,,\n"),
        lambda text: (
            "Dachantenne für 70 cm\n\ndate, time, low, high, step, samples, dB\n".encode("cp1252")
            + text.encode()
        ),
        lambda text: text.replace("2025-03-01", "01.03.2025"),
        lambda text: re.sub(r"14:(\d\d:\d\d)", r"2:\1 PM", text),
        lambda text: text.replace("\n", "\n3 total sweeps completed, 3.00 sweeps/second\n", 5),
        lambda text: text.rstrip(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, saved):
    read = Read(tmp_path, saved(SMALL.text()))
    assert_levels(read, truth_db(SMALL))
    assert read.times[0].start_s == START.timestamp() and not read.notes


def test_pieces_may_end_anywhere(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 37)
    assert_levels(Read(tmp_path, SMALL.text().replace("\n", "\r\n").encode("utf-16")), truth_db(SMALL))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("name,frequency\nTower,118.1\n", "is not a log of rtl_power"),
        (SMALL.text().replace("2025-03-01", "3/1/2025"), "line 1: the date '3/1/2025' may have"),
        (SMALL.text().replace(" 14:", " "), "line 1: the time '30:00' is incomplete"),
        (SMALL.text().replace("125000.00", "1000.00"), "has 17 levels, and its frequencies call for 2000"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        Read(tmp_path, text)


def test_a_sweep_that_never_ends_is_refused(tmp_path):
    with pytest.raises(ValueError, match="over 16,384 rows"):
        Read(tmp_path, Log(1e6 * np.arange(20_000), 1e6, bins=1, sweeps=1).text())


def test_a_log_is_known_by_its_lines_and_a_recording_is_not_taken_for_one(tmp_path):
    (tmp_path / "night.txt").write_text(SMALL.text())
    (tmp_path / "air.cu8").write_bytes(np.random.default_rng(0).bytes(100_000))
    assert is_sweep_log(tmp_path / "night.txt") and not is_sweep_log(tmp_path / "air.cu8")
    assert is_sweep_log("-", "sweep") and not is_sweep_log(tmp_path / "night.txt", "cu8")


@pytest.mark.parametrize(
    "mark", ["nan", "-nan", "-inf", "inf", "-1.#J", "1.#R", "-nan(ind)", "#NAME?", "-999"]
)
def test_a_mark_for_no_level_is_no_level(tmp_path, mark):
    rows, expected_db = list(SMALL.lines()), truth_db(SMALL)
    fields = rows[5].split(", ")
    rows[5] = ", ".join([*fields[:9], mark, *fields[10:]])
    expected_db[1, 16 + 3] = np.nan
    assert_levels(Read(tmp_path, "".join(rows)), expected_db)


@with_files
@given(st.integers(1, 100))
def test_a_cut_last_line_gives_no_wrong_level(tmp_path, cut):
    log = hackrf_log(2400, 2420, sweeps=4)
    levels_db, expected_db = np.array(Read(tmp_path, log.text()[:-cut]).levels_db), truth_db(log)
    known = ~np.isnan(levels_db)
    assert known.sum() >= expected_db.size - 5
    np.testing.assert_allclose(levels_db[known], expected_db[known], atol=0.006)


@pytest.mark.parametrize("lost", [0, 1, 3, 4, 12, 15])
def test_a_lost_row_costs_only_its_own_hop(tmp_path, lost):
    rows, expected_db = list(SMALL.lines()), truth_db(SMALL)
    expected_db.reshape(-1, 16)[lost] = np.nan
    assert_levels(Read(tmp_path, "".join(rows[:lost] + rows[lost + 1 :])), expected_db)


def test_a_line_that_a_crash_cut_is_left_out_with_a_note(tmp_path):
    rows, expected_db = list(SMALL.lines()), truth_db(SMALL)
    rows[13] = rows[13][:120]
    expected_db.reshape(-1, 16)[13:15] = np.nan
    read = Read(tmp_path, "".join(rows))
    assert_levels(read, expected_db)
    assert len(read.notes) == 1 and "1 line that could not be read, beginning with line 14" in read.notes[0]


def test_a_log_that_begins_within_a_sweep_falls_into_step(tmp_path):
    expected_db = truth_db(SMALL)
    expected_db[0, :32] = np.nan
    assert_levels(Read(tmp_path, "".join(list(SMALL.lines())[2:])), expected_db)


@pytest.mark.parametrize("sweeps", [1, 2, 5])
@pytest.mark.parametrize("change", [{"bins": 32}, {"lows_hz": [88e6, 90e6]}, {"lows_hz": [430.1e6, 432.1e6]}])
def test_runs_with_other_settings_may_follow_in_one_file(tmp_path, sweeps, change):
    first = replace(SMALL, sweeps=sweeps)
    second = replace(SMALL, start=START + timedelta(hours=1), **change)
    read = Read(tmp_path, first.text() + second.text())
    for levels_db, expected_db in zip(read.levels_db, [*truth_db(first), *truth_db(second)], strict=True):
        np.testing.assert_allclose(levels_db, expected_db, atol=0.006)
    assert [index for index, each in enumerate(read.times) if each.is_last] == [sweeps - 1, sweeps + 7]


def test_sweeps_with_one_stamp_share_its_second(tmp_path):
    times = Read(
        tmp_path, re.sub(r"\.\d{6}", "", hackrf_log(2400, 2420, sweeps=13, sweep_s=0.25).text())
    ).times
    assert [each.elapsed_s for each in times] == [index / 4 for index in range(13)]
    assert {each.length_s for each in times} == {0.25}


@pytest.mark.parametrize("before", [1, 4])
@pytest.mark.parametrize("hours", [5, -5])
def test_a_pause_is_not_time_that_was_observed(tmp_path, before, hours):
    later = replace(SMALL, start=START + timedelta(hours=hours))
    times = Read(tmp_path, replace(SMALL, sweeps=before).text() + later.text()).times
    assert {each.length_s for each in times} == {10}
    assert [each.pauses for each in times] == [0] * before + [1] * 8
    assert times[before].start_s == later.start.timestamp()
    assert (np.diff([each.elapsed_s for each in times]) >= 10).all()


def test_times_are_local_and_go_on_through_the_end_of_summer_time(tmp_path, zone):
    zone("CET-1CEST,M3.5.0,M10.5.0/3")
    summer = replace(SMALL, start=datetime(2025, 10, 26, 2), sweep_s=900, sweeps=4)
    times = Read(tmp_path, summer.text() + replace(summer, sweeps=6).text()).times
    midnight_s = datetime(2025, 10, 26, tzinfo=timezone.utc).timestamp()
    assert [each.start_s - midnight_s for each in times] == [900 * index for index in range(10)]


def test_a_log_from_1970_is_undated(tmp_path, zone):
    zone("JST-9")
    times = Read(tmp_path, replace(SMALL, start=datetime(1970, 1, 1)).text()).times
    assert not times[0].is_dated and times[1].start_s == 10


def test_each_writer_has_its_first_bin_where_its_fft_puts_it(tmp_path):
    head, levels = (
        "2025-03-01, 14:30:00, 100000000, 100800000, 100000.00, 64",
        "-1, -2, -3, -4, -5, -5, -7, -8",
    )

    def first_center_hz(row, **options):
        layout = Read(tmp_path, f"{row}\n", **options).layouts[0]
        return layout.low_hz[0] + layout.bin_hz[0] / 2

    assert first_center_hz(f"{head}, {levels}") == 100.05e6
    assert first_center_hz(f"{head}, {levels}", ppm=10) == pytest.approx(100.05e6 + 1000.5, abs=0.01)
    assert first_center_hz(f"{head}, {levels}, -8") == 100e6  # rtl_power
    assert first_center_hz(f"{head}, {levels}.123456") == 100e6  # soapy_power
    cropped = head.replace("100000000, 100800000", "100100000, 100700000")
    assert first_center_hz(f"{cropped}, {levels}, -8") == 100e6  # It has more levels than its edges say


@pytest.mark.parametrize("descending", [False, True])
def test_a_log_that_was_sorted_by_frequency_is_refused(tmp_path, descending):
    rows = sorted(SMALL.text().splitlines(True), key=lambda row: float(row.split(",")[2]), reverse=descending)
    with pytest.raises(ValueError, match="sorted by frequency"):
        Read(tmp_path, "".join(rows))
