"""`scan` as a command: pipes, exit statuses, and the safety of files."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
import sigmf
from gnuradio.specsense.core.times import parse_time_ns
from gnuradio.specsense.outputs.jsonl.reader import LogReader
from gnuradio.specsense.outputs.line_file import Lines
from gnuradio.specsense.outputs.tables import write_rows
from survey_support import command, read_csv

from support import FRAME, RATE, RECORDINGS, band_signal, cli, needs_recordings, noise

COUNT = 12 * FRAME
BURST = (np.arange(COUNT) >= 6 * FRAME) & (np.arange(COUNT) < 9 * FRAME)
IQ = (0.05 * (noise(COUNT) + band_signal(COUNT, 11, 20) * BURST)).astype(np.complex64)
SETTINGS = ["--rate", RATE, "--freq", "100M", "--integration", FRAME / RATE, "--pfa", "1e-6"]
PIPED = ["specsense", "scan", "-", "--format", "cf32", *map(str, SETTINGS)]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
USERS_NOTE = {"core:sample_start": 7 * FRAME, "core:sample_count": 5, "core:label": "mine"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IQ.tofile("a.cf32")
    return tmp_path


def scan(*arguments, file="a.cf32"):
    return command("scan", file, *SETTINGS, *arguments)


def logged(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


def test_a_pipe_in_odd_pieces_gives_what_the_file_gives():
    assert scan("--jsonl", "file.jsonl") == 0
    data = b"header!" + IQ.tobytes()
    with subprocess.Popen(
        [*PIPED, "--header-bytes", "7", "--jsonl", "pipe.jsonl"], bufsize=0, **PIPES
    ) as run:
        for start in range(0, len(data), 4093):
            run.stdin.write(data[start : start + 4093])
        run.communicate()
    assert run.returncode == 0
    for key in ("sample_start", "state", "power_db"):
        assert [each[key] for each in logged("pipe.jsonl")] == [each[key] for each in logged("file.jsonl")]


def test_a_short_pipe_is_bad_input():
    done = subprocess.run(PIPED, input=IQ[:100].tobytes(), capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"shorter than one frame" in done.stderr


def test_a_closed_pipe_ends_the_run_with_a_message():
    with (
        open("/dev/zero") as endless,
        subprocess.Popen([*PIPED, "--jsonl", "-"], **PIPES | {"stdin": endless}) as run,
    ):
        assert json.loads(run.stdout.readline())["state"] == ["unknown"] * 16
        run.stdout.close()
        note, error = run.stderr.read().splitlines()
        assert b"--live" in note
        assert error == b"specsense: the program that was reading the output has closed it"
    assert run.returncode == 1


def test_a_radios_pipe_is_dated_by_the_host():
    before_ns = time.time_ns()
    done = subprocess.run([*PIPED, "--live", "--jsonl", "-"], input=IQ.tobytes(), capture_output=True)
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["clock"] for each in records] == ["host"] * 12
    assert before_ns < parse_time_ns(records[0]["time"]) < time.time_ns()
    assert scan("--live") == 2


def test_a_file_that_is_stopped_part_way_is_no_success(monkeypatch, capfd):
    os.truncate("a.cf32", 1 << 36)  # Sparse
    sent = []
    monkeypatch.setattr(
        "gnuradio.specsense.outputs.statistics.Statistics.refresh",
        lambda self: self._surveys.sensors and not sent and sent.append(os.kill(os.getpid(), signal.SIGINT)),
    )
    assert scan("--stats", "a.csv") == 1
    assert "stopped after 0% of a.cf32" in capfd.readouterr().err
    assert len(read_csv("a.csv")) == 16


@pytest.mark.parametrize(("signals", "status"), [(1, 0), (2, 130)])
def test_one_ctrl_c_while_the_outputs_are_written_loses_none(signals, status, monkeypatch):
    def interrupted(*arguments):
        for _ in range(signals):
            signal.raise_signal(signal.SIGINT)
        write_rows(*arguments)

    monkeypatch.setattr("gnuradio.specsense.outputs.statistics.write_rows", interrupted)
    assert scan("--events", "e.csv", "--stats", "s.csv") == status
    assert os.path.exists("s.csv") == (status == 0)
    assert len(read_csv("e.csv")) == 1


@pytest.mark.parametrize(("log", "stop"), [("a.jsonl.gz", signal.SIGKILL), ("a.jsonl", signal.SIGHUP)])
def test_a_signal_leaves_the_log_whole(log, stop, folder):
    def hear_hangups():  # The tests themselves may run under nohup
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    words = [*PIPED, "--jsonl", log, "--events", "events.csv"]
    with subprocess.Popen(words, preexec_fn=hear_hangups, **PIPES) as run:
        run.stdin.write(IQ.tobytes() * 11)
        run.stdin.flush()
        while not os.path.exists(log) or sum(1 for _ in Lines(folder / log)) <= 125:
            assert run.poll() is None
        run.send_signal(stop)
        run.wait()
    starts = [record.sample_start for record in LogReader(folder / log)]
    assert len(starts) > 125
    assert starts == list(range(0, len(starts) * FRAME, FRAME))
    if stop == signal.SIGHUP:
        assert run.returncode == 0
        assert len(read_csv("events.csv")) >= 10


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros(COUNT), "never change"),
        (np.full(COUNT, np.nan), "NaN"),
        (np.where(np.arange(COUNT) % 1000, IQ, np.inf), "NaN"),
        (IQ.real, "real, not IQ"),
    ],
)
def test_what_cannot_be_sensed_is_unknown(samples, message, capfd):
    samples.astype(np.complex64).tofile("a.cf32")
    assert scan("--jsonl", "a.jsonl", "--stats", "a.csv", "--report", "a.html", "--rtl-power", "p.csv") == 0
    assert {state for record in logged("a.jsonl") for state in record["state"]} == {"unknown"}
    assert {row["duty_cycle"] for row in read_csv("a.csv")} == {""}
    assert message in capfd.readouterr().out


@pytest.mark.parametrize(("size", "message"), [(0, "is empty"), (8 * FRAME - 3, "shorter than one frame")])
def test_input_with_no_whole_frame_is_refused_before_any_output(size, message, capfd):
    os.truncate("a.cf32", size)
    assert scan("--jsonl", "a.jsonl") == 2
    assert message in capfd.readouterr().err
    assert os.listdir() == ["a.cf32"]


@pytest.mark.parametrize(
    ("count", "options", "frame_samples", "fft_size"),
    [
        (10_239, [], 9728, 1024),
        (8192, [], 8192, 1024),
        (2000, [], 1792, 512),
        (2000, ["--fft-size", 1024], 1536, 1024),
        (2000, ["--bands", 256], 1536, 1024),
        (64, [], 64, 64),
    ],
)
def test_a_file_under_the_default_frame_is_one_shorter_frame(count, options, frame_samples, fft_size, capfd):
    IQ[6 * FRAME :][:count].tofile("a.cf32")
    assert command("scan", "a.cf32", "--rate", RATE, *options, "--jsonl", "a.jsonl") == 0
    [record] = logged("a.jsonl")
    assert record["sample_count"] == frame_samples and "unknown_reason" not in record
    assert f"({fft_size}-point FFT)" in capfd.readouterr().out
    if count > 64 and "--bands" not in options:
        assert record["state"][11] == "busy"


@pytest.mark.parametrize(
    ("count", "options", "advice"),
    [
        (63, [], "a longer recording"),
        (1000, ["--bands", 256], "wider bands"),
        (1000, ["--fft-size", 1024], "a smaller --fft-size"),
        (60, ["--model", "paper"], "cannot use a smaller FFT"),
        (8192, ["--integration", "10ms"], "a shorter --integration"),
    ],
)
def test_a_file_too_short_for_what_was_asked_is_refused(count, options, advice, capfd):
    IQ[:count].tofile("a.cf32")
    assert command("scan", "a.cf32", "--rate", RATE, *options) == 2
    error = capfd.readouterr().err
    assert "shorter than one frame" in error and advice in error


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("option", ["--jsonl", "--events", "--stats", "--rtl-power", "--report"])
def test_a_full_disk_is_a_failure_with_a_message(option, capfd, monkeypatch):
    monkeypatch.setattr("gnuradio.specsense.outputs.report.page.picture_png", lambda *_: b"png")  # It is slow
    assert scan(option, "/dev/full") == 1
    assert "/dev/full: No space left" in capfd.readouterr().err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_told_once(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:
        done = subprocess.run([*PIPED[:2], "a.cf32", *PIPED[3:]], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"specsense: No space left on device\n")


@pytest.mark.parametrize("option", ["--jsonl", "--events", "--stats", "--rtl-power", "--report"])
def test_no_output_replaces_an_input_nor_a_file_unasked(option, folder):
    plan = folder / "plan.csv"
    plan.write_text("name,center,width\nx,100M,50k\n")
    os.link("a.cf32", "alias")
    assert scan(option, "alias", "--overwrite") == 2
    assert scan(option, plan, "--plan", plan, "--overwrite") == 2
    assert scan(option, plan) == 2
    assert (folder / "a.cf32").read_bytes() == IQ.tobytes()
    assert plan.read_text().startswith("name")


def test_logs_are_appended_to_or_replaced_on_request(folder):
    assert scan("--jsonl", "a.jsonl") == scan("--jsonl", "a.jsonl", "--append") == 0
    assert len(logged("a.jsonl")) == 24
    assert scan("--jsonl", "a.jsonl", "--overwrite") == 0
    assert len(logged("a.jsonl")) == 12
    (folder / "notes.txt").write_text("mine")
    assert scan("--jsonl", "notes.txt", "--append") == scan("--jsonl", "x", "--events", "./x") == 2
    assert (folder / "notes.txt").read_text() == "mine"


def test_names_appear_in_every_output(folder, capfd):
    name = "=Tür <b>"
    (folder / "plan.csv").write_text(f"name,center,width\n{name},100.224M,64k\nFar,200M,64k\n", "utf-8")
    files = [
        "--jsonl",
        "a.jsonl",
        "--events",
        "e.csv",
        "--stats",
        "s.csv",
        "--sigmf",
        "out",
        "--report",
        "a.html",
    ]
    assert scan("--plan", "plan.csv", "--start-time", "2025-03-01T14:30Z", *files) == 0
    assert name in capfd.readouterr().out
    assert logged("a.jsonl")[0]["name"] == [name, "Far"]
    [event] = read_csv("e.csv")
    assert event["channels"] == "'" + name
    assert abs(parse_time_ns(event["start"]) - parse_time_ns("2025-03-01T14:30:00.048Z")) < 250e3
    assert [(row["name"], row["duty_cycle"]) for row in read_csv("s.csv")] == [
        ("'" + name, "0.25"),
        ("Far", ""),
    ]
    assert [each["core:label"] for each in sigmf.sigmffile.fromfile("out").get_annotations()] == [name]
    assert "=Tür &lt;b&gt;" in (folder / "a.html").read_text("utf-8")


@pytest.mark.parametrize("header_bytes", [0, 5])
def test_annotations_are_valid_and_lie_on_their_samples(header_bytes, folder):
    (folder / "a.cf32").write_bytes(bytes(header_bytes) + IQ.tobytes())
    arguments = ["--sigmf", "out.sigmf-meta", "--header-bytes", header_bytes]
    assert [scan(*arguments), scan(*arguments), scan(*arguments, "--overwrite")] == [0, 2, 0]
    found = sigmf.sigmffile.fromfile("out")
    found.validate()
    np.testing.assert_array_equal(found.read_samples(), IQ)
    [event] = found.get_annotations()
    start, count = event["core:sample_start"], event["core:sample_count"]
    assert (start, start + count) == pytest.approx((6 * FRAME, 9 * FRAME), abs=FRAME / 32)
    edges_hz = event["core:freq_lower_edge"], event["core:freq_upper_edge"]
    assert edges_hz == pytest.approx((100_198_400, 100_249_600), abs=1e3)  # Four fifths of its band
    assert (folder / "a.cf32").read_bytes()[header_bytes:] == IQ.tobytes()


@pytest.mark.parametrize("header_bytes", [0, 8])
def test_a_rerun_keeps_what_was_drawn_and_the_last_copy_of_the_samples(header_bytes, folder):
    arguments = ["--sigmf", "out", "--header-bytes", header_bytes, "--overwrite"]
    meta, data = folder / "out.sigmf-meta", folder / "out.sigmf-data"
    assert scan(*arguments) == 0
    first = json.loads(meta.read_text())
    meta.write_text(json.dumps(first | {"annotations": [*first["annotations"], USERS_NOTE]}))
    assert scan(*arguments) == 0
    assert json.loads(meta.read_text())["annotations"] == [*first["annotations"], USERS_NOTE]
    os.remove("a.cf32")
    IQ[::-1].tofile("a.cf32")  # The next capture, under the same name
    assert scan(*arguments) == scan("--sigmf", "-") == 2
    assert data.read_bytes() == IQ.tobytes()[header_bytes:]


def test_the_users_own_annotations_are_kept(folder):
    info = {
        "core:datatype": "cf32_le",
        "core:version": "1.2.0",
        "core:sample_rate": RATE,
        "core:author": "Me",
    }
    own = {
        "global": info,
        "captures": [{"core:sample_start": 0, "core:frequency": 1e8}],
        "annotations": [USERS_NOTE],
    }
    for name in ("own", "other"):
        IQ.tofile(f"{name}.sigmf-data")
        (folder / f"{name}.sigmf-meta").write_text(json.dumps(own))
    assert scan("--sigmf", "other", "--overwrite", file="own") == 2
    assert scan("--sigmf", "own", "--freq", "99M", file="own") == 2
    assert [scan("--sigmf", "own", *more, file="own") for more in ([], [], ["--overwrite"])] == [0, 2, 0]
    assert scan("--sigmf", "copy", file="own") == 0
    for name in ("own", "copy"):
        found = json.loads((folder / f"{name}.sigmf-meta").read_text())
        sigmf.validate.validate(found)
        assert found["global"].items() >= (info | {"core:version": found["global"]["core:version"]}).items()
        assert found["annotations"][1:] == [USERS_NOTE]
    assert json.loads((folder / "other.sigmf-meta").read_text()) == own


def test_rtl_power_has_a_tone_at_its_frequency_and_level(folder):
    (0.001 * noise(COUNT) + 0.1 * np.exp(2j * np.pi * 0.125 * np.arange(COUNT))).astype("c8").tofile("a.cf32")
    assert scan("--rtl-power", "p.csv") == 0
    date, clock, low_hz, high_hz, step_hz, _, *levels = (
        (folder / "p.csv").read_text().rstrip("\n").split(", ")
    )
    assert (date, clock, low_hz, high_hz, step_hz) == (
        "1970-01-01",
        "00:00:00",
        "99488000",
        "100512000",
        "1000.00",
    )
    assert (len(levels), levels[-1]) == (1025, levels[-2])
    power = 10 ** (np.array(levels[:-1], float) / 10)
    assert int(low_hz) + 1000 * power.argmax() == 100_128_000
    assert 10 * np.log10(power.sum()) == pytest.approx(-20, abs=0.1)


@needs_recordings
def test_every_real_recording_scans_whole():
    for entry in json.loads((RECORDINGS / "manifest.json").read_text()):
        options = ["--format", entry["datatype"], "--header-bytes", entry["header_bytes"]]
        options += ["--rate", entry["sample_rate"] or 1e6, "--freq", entry["center_freq"] or 0]
        options *= entry["container"] != "sigmf"
        assert command("scan", RECORDINGS / entry["path"], *options, "--jsonl", "a.jsonl", "--overwrite") == 0
        records = logged("a.jsonl")
        assert len(records) == entry["n_samples"] // records[0]["sample_count"], entry["path"]
        assert not any("unknown_reason" in record for record in records[1:]), entry["path"]


@needs_recordings
def test_a_few_events_cover_the_annotations_of_the_nb_iot_recording():
    path = RECORDINGS / "jupyter_notebooks/V16-beacon-NB-IoT-uplink.sigmf-meta"
    assert command("scan", path, "--events", "e.csv") == 0
    keys = ("sample_start", "sample_count", "low_hz", "high_hz")
    start, count, low_hz, high_hz = np.array(
        [[float(row[key]) for key in keys] for row in read_csv("e.csv")]
    ).T
    assert len(start) <= 30
    for box in json.loads(path.read_text("utf-8"))["annotations"]:
        middle = box["core:sample_start"] + box["core:sample_count"] / 2
        middle_hz = (box["core:freq_lower_edge"] + box["core:freq_upper_edge"]) / 2
        assert (
            (start <= middle) & (middle < start + count) & (low_hz <= middle_hz) & (middle_hz <= high_hz)
        ).any()


def test_a_spectrum_is_no_finer_than_the_fft(folder):
    IQ.tofile("fine.cf32")
    assert command("scan", "fine.cf32", *SETTINGS, "--jsonl", "fine.jsonl", "--spectrum-bins", 10**11) == 0
    assert len(json.loads((folder / "fine.jsonl").read_text().splitlines()[0])["spectrum_db"]) == 1024


@pytest.mark.parametrize("arguments", [("demo", "--out"), ("evaluate", "--plot")])
def test_a_name_that_no_picture_can_have_is_refused_before_the_work(arguments, capfd):
    assert command(*arguments, "result") == 2
    output = capfd.readouterr()
    assert ".png" in output.err and not output.out


@pytest.mark.parametrize(
    "command",
    [["scan", "-", "--format", "cu8", "--rate", "1M", "--baseline"], ["simulate", "--out", "air"]],
)
def test_an_endless_file_is_refused_at_its_limit(command, tmp_path):
    done = cli(*command, "/dev/zero", cwd=tmp_path, input="", timeout=60)
    assert done.returncode == 2 and "/dev/zero" in done.stderr
