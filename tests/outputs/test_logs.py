"""Every kind of log gives the same survey."""

import json
from contextlib import closing

import numpy as np
import pytest
import survey_support
from gnuradio.specsense.outputs.jsonl import Log
from gnuradio.specsense.outputs.jsonl.reader import LogReader
from survey_support import MIDNIGHT, command, grid, measured, news, read_csv, records, write_log

STATES = np.random.default_rng(0).choice(3, (750, 3), p=(0.6, 0.3, 0.1))
ENTRIES = list(records(STATES, 10, MIDNIGHT, names=["a", "b", "c"]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(path, entries, **options):
    survey_support.write(Log(path, **options), entries)


def statistics(*arguments):
    assert command("report", *arguments, "--stats", "stats.csv", "--overwrite") == 0
    return read_csv("stats.csv")


def numbers(rows):
    texts = {"scope", "start", "end", "name", "busy_hour_start", "sensor"}
    return np.array([[float(row[key] or "nan") for key in sorted(row.keys() - texts)] for row in rows])


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    log = write_log(tmp_path_factory.mktemp("plain") / "a.jsonl", ENTRIES)
    assert command("report", log, "--period", "15min", "--stats", log.with_suffix(".csv")) == 0
    return read_csv(log.with_suffix(".csv"))


@pytest.mark.parametrize(
    ("name", "options", "files"),
    [
        ("a.jsonl.gz", {}, 1),
        ("a.jsonl", {"rotate": 3600}, 3),
        ("a.jsonl.gz", {"rotate_bytes": 5000}, None),
        ("a.jsonl", {"period": 60}, 1),
        ("a.jsonl.gz", {"period": 60, "rotate": 1800}, 5),
    ],
)
def test_every_kind_of_log_gives_the_same_figures(name, options, files, folder, expected):
    write(name, ENTRIES, **options)
    count = len(list(folder.iterdir()))
    assert count == files if files else count > 2
    found = statistics(name, "--period", "15min")
    np.testing.assert_allclose(numbers(found), numbers(expected), rtol=1e-3)
    assert [row["name"] for row in found] == ["a", "b", "c"] * 10
    assert float(found[-1]["duty_cycle"]) == pytest.approx(
        (STATES[:, 2] == 1).sum() / (STATES[:, 2] < 2).sum()
    )


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_a_log_cut_anywhere_is_read_and_appended_to(name, folder):
    path, sizes = folder / name, []
    with closing(Log(path)) as log:
        for record in survey_support.typed(ENTRIES[:4]):
            log.write(record)
            sizes.append(path.stat().st_size)
    data = path.read_bytes()
    for size in [*sizes, *range(sizes[0], len(data), 23)]:
        path.write_bytes(data[:size])
        kept = [record.sample_start for record in LogReader(path)]
        assert sum(end <= size for end in sizes) <= len(kept) <= sum(end <= size + 8 for end in sizes)
        write(path, ENTRIES[9:10], append=True)
        log = LogReader(path)
        assert [record.sample_start for record in log] == [*kept, ENTRIES[9]["sample_start"]]
        assert not log.notes


def test_a_day_of_summaries_takes_a_few_megabytes(folder):
    states = np.random.default_rng(1).random((3000, 16)) < 0.3
    write("a.jsonl", measured(3000, {}, 0.1, MIDNIGHT, states=states), period=60)
    assert (folder / "a.jsonl").stat().st_size / 5 * 1440 < 3e6


def test_sensors_are_told_apart_and_merged():
    write_log("roof.jsonl", records(grid("####", "...."), 1, MIDNIGHT))
    write_log("later.jsonl", records(grid("####", "...."), 1, MIDNIGHT + 60))
    write_log("yard.jsonl", records(grid("#...", "????"), 1, MIDNIGHT + 1))
    write("x.jsonl", records(grid("...."), 1, MIDNIGHT + 500, sensor="mast"))
    rows = statistics("yard.jsonl", "roof.jsonl", "x.jsonl", "./roof.jsonl")
    assert [
        (row["sensor"], row["duty_cycle"], row["watched_s"]) for row in rows if row["low_hz"] == "100000000"
    ] == [
        ("roof", "1", "4"),
        ("yard", "0.25", "4"),
        ("mast", "0", "4"),
        ("", "0.4444444", "9"),
    ]
    assert [(row["sensor"], row["watched_s"]) for row in statistics("later.jsonl", "roof.jsonl")] == [
        ("roof", "8")
    ] * 2


def test_broken_lines_are_left_out_and_told(folder, capfd):
    lines = write_log(folder / "a.jsonl", ENTRIES[:3]).read_text().splitlines()
    changes = [{"state": ["busy"]}, {"rate_hz": 0}, {"time": 5}, {"power_db": "x"}, {"low_hz": [1]}]
    broken = [json.dumps(json.loads(lines[1]) | change) for change in changes]
    (folder / "a.jsonl").write_text("\r\n".join([lines[0], *broken, "[]", "", lines[2], lines[2][:50]]))
    assert statistics("a.jsonl")[0]["end"] == "2025-03-01T00:00:30.000000Z"
    assert "6, from line 2" in (told := capfd.readouterr().err) and "cut short" in told


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no complete record"),
        ("name,low,high\n", "not a log"),
        ('{"version":2}\n', "update gr-specsense"),
    ],
)
def test_what_is_no_log_is_refused(text, message, folder, capfd):
    (folder / "a.jsonl").write_text(text)
    assert command("report", "a.jsonl") == 2
    assert message in capfd.readouterr().err
    assert len(list(folder.iterdir())) == 1


def test_summaries_give_no_shorter_periods(capfd):
    write("a.jsonl", ENTRIES[:20], period=60)
    assert command("report", "a.jsonl", "--stats", "s.csv", "--period", "90") == 2
    assert "a multiple" in capfd.readouterr().err


def test_events_and_band_powers_come_from_a_log_too(folder):
    write_log("a.jsonl", records(grid(".##.", "....")))
    assert command("report", "a.jsonl", "--events", "e.csv", "--rtl-power", "p.csv") == 0
    assert [(row["start"], row["duration_s"]) for row in read_csv("e.csv")] == [("0.01", "0.02")]
    expected = "1970-01-01, 00:00:00, 100000000, 100050000, 25000.00, 4, -62.97, -80.00, -80.00\n"
    assert (folder / "p.csv").read_text() == expected


def test_a_log_that_was_rotated_later_is_read_whole():
    write("a.jsonl", ENTRIES[:300])
    write("a.jsonl", ENTRIES[300:], rotate=3600)
    assert float(statistics("a.jsonl")[0]["visits"]) == (STATES[:, 0] != 2).sum()


def test_a_time_that_is_logged_twice_is_told(capfd):
    for told in (False, True):
        write("a.jsonl", ENTRIES, append=True)
        statistics("a.jsonl")
        assert ("twice" in capfd.readouterr().err) == told


def test_a_log_with_a_date_in_its_name_is_no_rotated_part(folder):
    write("a.20250301.jsonl", ENTRIES)
    write("a.jsonl", ENTRIES[:300], rotate=86400)
    assert (folder / "a.00001.jsonl").exists()
    assert float(statistics("a.jsonl")[0]["visits"]) == (STATES[:300, 0] != 2).sum()


def test_a_folder_in_place_of_logs_is_explained(capfd):
    assert command("report", ".") == 2
    assert "name the logs in it" in capfd.readouterr().err


def test_a_chosen_time_has_its_frames_the_signals_on_the_air_and_the_runs_facts(folder):
    told = [
        (5, 0, "begin", 5, 6),
        (7, 1, "end", 6, 7),
        (10, 2, "end", 9, 9.8),
        (12, 3, "end", 11, 12),
        (25, 4, "end", 24, 25),
    ]
    entries = measured(30, {frame: [news(*keys, day_s=MIDNIGHT)] for frame, *keys in told}, start_s=MIDNIGHT)
    entries[0]["run"]["input"] = "morning.cf32"
    write("a.jsonl", entries)
    span = "--from", "2025-03-01T00:00:10Z", "--to", "2025-03-01T00:00:15Z"
    assert statistics("a.jsonl", *span, "--events", "e.csv", "-o", "a.html")[0]["visits"] == "5"
    assert [(row["start"][17:19], row["duration_s"]) for row in read_csv("e.csv")] == [
        ("05", "10"),
        ("11", "1"),
    ]
    assert "Sensed from morning.cf32" in (folder / "a.html").read_text("utf-8")
    assert statistics("a.jsonl", "--last", "7s")[0]["start"] == "2025-03-01T00:00:23.000000Z"


def test_a_summary_that_a_chosen_time_cuts_counts_whole():
    write("a.jsonl", ENTRIES[:30], period=60)
    (row, *_) = statistics("a.jsonl", "--from", "2025-03-01T00:01:50", "--to", "2025-03-01T00:03")
    assert (row["start"][11:19], row["end"][11:19]) == ("00:01:00", "00:03:00")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.jsonl --to 2025-02-01", "between 2025-03-01T00:00:00Z and 2025-03-01T00:00:30Z"),
        ("a.jsonl undated.jsonl --sensor roof", "choose from a, undated"),
        ("undated.jsonl --from 2025-03-01", "no dated record"),
        ("undated.jsonl --last 1h", "no dated record"),
    ],
)
def test_a_choice_that_leaves_nothing_is_explained(arguments, message, folder, capfd):
    write("a.jsonl", ENTRIES[:3])
    write("undated.jsonl", records(grid("#.")))
    assert command("report", *arguments.split(), "--rtl-power", "p.csv", "--events", "e.csv") == 2
    assert message in capfd.readouterr().err and len(list(folder.iterdir())) == 2
