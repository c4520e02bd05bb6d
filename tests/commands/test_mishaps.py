"""Slips and accidents that must lose nothing."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tomli
from gnuradio import specsense
from gnuradio.specsense.core.times import parse_time_ns
from live_support import FAST_SIM, SIM
from survey_support import command, read_csv

from support import FRAME, RATE, ROOT, band_signal, cli, noise

COUNT = 12 * FRAME
IQ = 0.05 * (noise(COUNT) + band_signal(COUNT, 11, 20) * (np.arange(COUNT) // FRAME % 6 >= 3))
SETTINGS = ["--rate", RATE, "--freq", "100M", "--integration", FRAME / RATE, "--pfa", "1e-6"]
FILES = {
    "--jsonl": "a.jsonl.gz",
    "--rtl-power": "power.csv",
    "--events": "events.csv",
    "--stats": "stats.csv",
    "--report": "a.html",
    "--sigmf": "a.sigmf-meta",
}
EVERY_OUTPUT = [word for pair in FILES.items() for word in pair]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gnuradio.specsense.outputs.report.page.picture_png", lambda *_: b"png")  # It is slow
    IQ.astype(np.complex64).tofile("air.cf32")
    return tmp_path


def scan(*arguments, file="air.cf32"):
    return command("scan", file, *SETTINGS, *arguments)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def start_live(*arguments):
    """Returns once it is sensing."""
    run = subprocess.Popen(["specsense", "live", "--device", SIM, *arguments], stdout=subprocess.PIPE)
    assert any(b" s  " in line for line in run.stdout)
    return run


def test_a_second_run_on_any_output_is_refused_and_the_first_loses_nothing(folder, capfd):
    os.symlink("a.jsonl.gz", "link.jsonl.gz")
    with start_live(*EVERY_OUTPUT) as first:
        for pair in [*FILES.items(), ("--jsonl", "link.jsonl.gz"), ("--stats", "events.csv")]:
            for option in ("--append", "--overwrite"):
                assert scan(*pair, option) == 2
                assert "another run is writing" in capfd.readouterr().err
        with pytest.raises(ValueError, match="another run"):
            specsense.jsonl_sink("a.jsonl.gz")
        first.terminate()
        first.communicate()
    assert first.returncode == 0
    with gzip.open("a.jsonl.gz") as file:
        frames = [json.loads(line) for line in file]
    assert frames[0]["sample_start"] == 0 and all(each["clock"] == "host" for each in frames)
    assert sorted(os.listdir()) == sorted([*FILES.values(), "air.cf32", "link.jsonl.gz"])


def test_a_run_that_was_killed_keeps_no_other_from_its_files():
    with start_live(*EVERY_OUTPUT, "--append") as first:
        first.kill()
    Path(f".{first.pid}.events.csv").write_text("A draft, as if it had been killed while it wrote one")
    assert scan(*EVERY_OUTPUT, "--append") == 0
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_the_same_command_can_be_restarted_with_append(folder):
    assert scan(*EVERY_OUTPUT, "--append") == 0
    first, events, statistics = contents(folder), read_csv("events.csv"), read_csv("stats.csv")
    (folder / "power.csv").write_bytes(first["power.csv"] + first["power.csv"][:90])  # As a crash leaves it
    assert scan(*EVERY_OUTPUT, "--append") == 0
    second = contents(folder)
    assert gzip.decompress(second["a.jsonl.gz"]) == 2 * gzip.decompress(first["a.jsonl.gz"])
    assert second["power.csv"] == 2 * first["power.csv"]
    assert (read_csv("events.csv"), read_csv("stats.csv")) == (2 * events, 2 * statistics) and len(
        events
    ) == 2
    assert second["a-2.html"] == second["a.html"] == first["a.html"]
    assert second["a-2.sigmf-meta"] == second["a.sigmf-meta"] == first["a.sigmf-meta"]


def test_a_log_that_is_damaged_in_the_middle_loses_no_byte(folder, capfd):
    log = folder / "a.jsonl.gz"
    assert scan("--jsonl", log) == 0
    whole = log.read_bytes()
    log.write_bytes(damaged := whole[:-8] + bytes(4) + whole[-4:] + whole)
    words = ["scan", "-", "--format", "cf32", *SETTINGS, "--jsonl", log, "--append"]
    assert cli(*words, input="").returncode == 2
    assert log.read_bytes() == damaged and len(os.listdir()) == 2
    assert scan("--jsonl", log, "--append") == 0
    assert "original is kept" in capfd.readouterr().err
    assert (folder / "a.jsonl.damaged").read_bytes() == damaged
    assert gzip.decompress(log.read_bytes()) == 2 * gzip.decompress(whole)


def test_the_parts_of_a_rotated_log_are_claimed_too():
    assert scan("--jsonl", "a.jsonl", "--rotate", "1h", "--stats", "a.00001.jsonl") == 0
    assert len(read_csv("a.00001.jsonl")) == 16 and os.path.getsize("a.00002.jsonl")
    with start_live("--jsonl", "a.jsonl", "--rotate", "1GB") as first:
        status = scan("--jsonl", "a.00003.jsonl", "--overwrite")
        first.terminate()
        first.communicate()
    assert status == 2


def test_an_input_that_proves_damaged_replaces_no_table(folder):
    packed = gzip.compress(np.tile(IQ.astype(np.complex64), 12).tobytes(), 1)
    (folder / "air.cf32.gz").write_bytes(packed[:-8] + bytes(4) + packed[-4:])
    (folder / "s.csv").write_text("yesterday\n")
    (folder / "e.csv").write_text("yesterday\n")
    assert scan("--stats", "s.csv", "--events", "e.csv", "--overwrite", file="air.cf32.gz") == 2
    assert (folder / "s.csv").read_text() == (folder / "e.csv").read_text() == "yesterday\n"
    assert scan("--events", "new.csv", file="air.cf32.gz") == 2 and not os.path.exists("new.csv")


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_the_files_do_not_depend_on_standard_error(redirection):
    done = subprocess.run(f"specsense scan air.cf32 --rate 1M --stats s.csv {redirection}", shell=True)
    assert done.returncode == 0 and len(read_csv("s.csv")) == 16


def test_a_pipe_that_nobody_reads_holds_up_no_file():
    os.mkfifo("unread")
    words = ["specsense", "scan", "air.cf32", *map(str, SETTINGS), "--events", "unread", "--stats", "s.csv"]
    with subprocess.Popen(words) as run:
        while not os.path.exists("s.csv"):
            assert run.poll() is None
        assert len(read_csv("unread")) == 2
    assert run.returncode == 0


@pytest.mark.parametrize("option", ["--jsonl", "--rtl-power", "--events", "--stats"])
def test_nothing_is_appended_to_a_file_of_another_kind(option, folder):
    (folder / "notes.csv").write_text("mast,height\nroof,12")
    assert scan(option, "notes.csv", "--append") == 2
    assert (folder / "notes.csv").read_text() == "mast,height\nroof,12"


@pytest.mark.parametrize(
    ("arguments", "samples"),
    [
        ([], 0),
        ([], FRAME // 2),
        (["--pfa", "1e-6", "--bands", "99999"], COUNT),
        (["--mqtt", "mqtt://"], COUNT),
    ],
)
def test_a_refused_input_leaves_every_old_output_alone(arguments, samples, folder):
    for name in FILES.values():
        (folder / name).write_text("yesterday\n")
    before = contents(folder)
    words = ["scan", "-", "--format", "cf32", *SETTINGS, *EVERY_OUTPUT, "--overwrite", *arguments]
    done = subprocess.run(
        ["specsense", *map(str, words)], input=before["air.cf32"][: 8 * samples], capture_output=True
    )
    assert done.returncode == 2 and contents(folder) == before


@pytest.mark.parametrize("to_stdout", [[], ["--jsonl", "-"]])
def test_a_reader_that_leaves_does_not_end_a_survey(to_stdout):
    words = ["specsense", "live", "--device", SIM, "--duration", "2.5", "--stats", "s.csv", *to_stdout]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        run.stdout.readline()
        run.stdout.close()
        told = run.stderr.read()
    assert run.returncode == 1 and told.count("has closed it") == 1 and "Traceback" not in told
    row = read_csv("s.csv")[0]
    assert np.diff([parse_time_ns(row[key]) for key in ("start", "end")]) > 2.4e9


def test_a_reader_that_leaves_ends_a_run_that_was_only_for_it():
    with subprocess.Popen(["specsense", "live", "--device", FAST_SIM], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.stdout.close()
    assert run.returncode == 1


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_under_one_output_costs_the_others_nothing(capfd):
    assert scan("--jsonl", "/dev/full", "--events", "e.csv", "--stats", "s.csv") == 1
    printed = capfd.readouterr()
    assert "/dev/full: No space left" in printed.err and "12 frames" in printed.out
    assert (len(read_csv("e.csv")), len(read_csv("s.csv"))) == (2, 16)


def test_no_output_needs_a_home_or_a_temporary_folder(folder):
    nowhere = dict.fromkeys(("HOME", "TMPDIR", "SQLITE_TMPDIR"), "/dev/null/none")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "MPL"))}
    done = cli("scan", "air.cf32", *SETTINGS, *EVERY_OUTPUT, "--period", "10ms", env=environment | nowhere)
    assert done.returncode == 0 and "atplotlib" not in done.stderr, done.stderr
    assert sorted(os.listdir()) == sorted([*FILES.values(), "air.cf32", "a.sigmf-data"])


def test_names_that_are_not_utf_8_are_read_and_written(folder):
    name = os.fsdecode(b"T\xfcr")
    shutil.copy("air.cf32", f"{name}.cf32")
    renamed = [word if word.startswith("--") else name + word for word in EVERY_OUTPUT]
    strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    done = cli("scan", f"{name}.cf32", *SETTINGS, *renamed, "--name", name, "--title", name, env=strict)
    assert done.returncode == 0, done.stderr
    assert read_csv(f"{name}events.csv")[0]["sensor"] == "T\ufffdr"
    assert scan("--jsonl", f"{name}.jsonl") == 0
    done = cli("report", f"{name}.jsonl", "--stats", f"{name}.csv", "--report", f"{name}.html", env=strict)
    assert done.returncode == 0, done.stderr
    assert read_csv(f"{name}.csv")[0]["sensor"] == "T\ufffdr"


@pytest.mark.parametrize(
    "twice",
    [
        ("--model", "energy", "--model", "field"),
        ("--jsonl", "a.jsonl", "--jsonl=b.jsonl"),
        ("--plan", "pmr446", "--plan", "airband"),
        ("--freq", "99M"),
    ],
)
def test_an_option_given_twice_is_refused_by_name(twice, capfd):
    assert scan(*twice) == 2
    assert f"{twice[0]} is given twice" in capfd.readouterr().err


def test_an_option_may_be_repeated_where_nothing_is_dropped(capfd):
    ignored = ["--ignore", "99.5M:99.51M", "--ignore", "100.49M:100.5M"]
    assert scan("--freq", "100e6", "--bands", 16, *ignored) == 0
    assert capfd.readouterr().out.count("unknown") == 2


def test_the_version_is_that_of_the_project():
    version = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").stdout == f"specsense {version}\n"
