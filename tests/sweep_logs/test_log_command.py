"""`specsense scan` on sweep logs, from files and pipes, to every output."""

import csv
import json
import lzma
import os
import signal
import subprocess

import numpy as np
import pytest
from gnuradio import specsense
from PIL import Image
from standin_support import FM_STATIONS, environment, needs_rtl_power
from sweep_log_support import Log, Station, ended_signals, sensed, share

from support import RATE, cli, flat_signal, noise, scan

RASTER = ("--channel-width", "400k", "--channel-anchor", "200k")
LOG = Log(stations=[Station(445e6, 300e3, 15), Station(433.4e6, 200e3, 20, lambda sweep: sweep % 6 < 3)])


@pytest.fixture
def log_file(tmp_path):
    (path := tmp_path / "night.csv").write_text(LOG.text())
    return path


def duty_by_mhz(rows):
    duty = np.mean([np.array(row["state"]) == "busy" for row in rows], axis=0)
    return {
        (low + high) / 2e6: each
        for low, high, each in zip(rows[0]["low_hz"], rows[0]["high_hz"], duty, strict=True)
        if each
    }


def test_every_output_is_written_and_the_own_ones_read_back(log_file, tmp_path):
    names = {
        "jsonl": "a.jsonl",
        "events": "e.csv",
        "stats": "s.csv",
        "report": "r.html",
        "picture": "p.png",
        "rtl-power": "own.csv",
    }
    done = cli("scan", log_file, *RASTER, *(f"--{key}={tmp_path / name}" for key, name in names.items()))
    assert done.returncode == 0 and not done.stderr, done.stderr
    assert "40 kHz per bin" in done.stdout and "50.0%" in done.stdout
    with open(tmp_path / "e.csv") as file:
        assert sorted(float(row["duration_s"]) for row in csv.DictReader(file)) == [30] * 5 + [300]
    with open(tmp_path / "s.csv") as file:
        rows = list(csv.DictReader(file))
    assert {float(row["observed_s"]) for row in rows} == {300}
    assert sorted(float(row["duty_cycle"]) for row in rows)[-3:] == [0, 0.5, 1]
    assert "night.csv" in (tmp_path / "r.html").read_text()
    with Image.open(tmp_path / "p.png") as picture:
        assert picture.width > 1000
    assert cli("report", tmp_path / "a.jsonl", "--events", tmp_path / "again.csv").returncode == 0
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "e.csv").read_text()
    assert duty_by_mhz(scan(tmp_path / "own.csv", *RASTER)) == {433.4: 0.5, 445: 1}


def test_the_rtl_power_file_of_a_recording_reads_back(tmp_path):
    count = int(3 * RATE)
    (noise(count) + flat_signal(count, 0.125, 0.1875, 10)).astype(np.complex64).tofile(tmp_path / "air.cf32")
    recording = specsense.open_recording(tmp_path / "air.cf32", rate_hz=RATE, center_hz=100e6)
    specsense.Pipeline(recording, None, [specsense.outputs.RtlPower(tmp_path / "own.csv")]).run()
    records = sensed(tmp_path, (tmp_path / "own.csv").read_text())
    assert records[0].time is None and len(records) >= 3
    assert {tuple(np.flatnonzero(each.state)) for each in records} == {(10,)}


def test_a_pipe_and_a_compressed_file_give_what_the_file_gives(log_file, tmp_path):
    (packed := tmp_path / "night.csv.xz").write_bytes(lzma.compress(log_file.read_bytes()))
    runs = [scan(packed, *RASTER), scan("-", "--format", "sweep", *RASTER, input=LOG.text())]
    assert duty_by_mhz(runs[0]) == {433.4: 0.5, 445: 1}
    for key in ("state", "time", "power_db"):
        assert [row[key] for row in runs[0]] == [row[key] for row in runs[1]]


def test_a_silent_pipe_gives_its_records_and_ctrl_c_loses_none(tmp_path):
    command = ["specsense", "scan", "-", "--format", "sweep", "--jsonl", "-", "--events", tmp_path / "e.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write("".join(list(LOG.lines())[:100]))
        process.stdin.flush()
        sweeps = [json.loads(process.stdout.readline())["sweep"] for _ in range(9)]
        process.send_signal(signal.SIGINT)
        sweeps += [json.loads(line)["sweep"] for line in process.stdout]
        assert process.wait() == 0 and sweeps == list(range(10))
    assert len((tmp_path / "e.csv").read_text().splitlines()) == 1 + 3


def test_a_named_pipe_is_read_and_one_without_a_writer_can_be_stopped(log_file, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    waiting = specsense.Pipeline(pipe)
    assert waiting.run(tick=waiting.stop).frames == 0
    with subprocess.Popen(["cp", log_file, pipe]):
        assert specsense.Pipeline(pipe).run().frames == LOG.sweeps


def test_a_file_that_is_stopped_early_is_no_success(tmp_path):
    (path := tmp_path / "long.csv").write_text(Log(sweeps=4).text() * 1500)
    pipeline = specsense.Pipeline(path, None, [lambda record: pipeline.stop()])
    with pytest.raises(RuntimeError, match="stopped before the end"):
        pipeline.run()


def test_a_damaged_archive_leaves_no_result(tmp_path):
    packed = bytearray(lzma.compress(Log(sweeps=700).text().encode(), preset=0))
    packed[-200] ^= 0xFF
    (tmp_path / "night.csv.xz").write_bytes(packed)
    done = cli("scan", tmp_path / "night.csv.xz", "--stats", tmp_path / "s.csv")
    assert done.returncode == 2 and "is damaged" in done.stderr and not (tmp_path / "s.csv").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--extract", "bursts"), "--extract needs samples"),
        (("--sigmf", "notes"), "--sigmf needs samples"),
        (("--rate", "2M"), "leave out --rate"),
        (("--events", "night.csv", "--overwrite"), "input"),
    ],
)
def test_what_a_log_cannot_serve_is_refused_and_nothing_is_written(log_file, tmp_path, options, cause):
    done = cli("scan", log_file, *options, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
    assert list(tmp_path.iterdir()) == [log_file] and log_file.read_text() == LOG.text()


@needs_rtl_power
@pytest.mark.parametrize("options", ["-f 88M:108M:25k -e 3", "-f 88M:108M:10k -c 30% -1"])
def test_a_log_of_the_real_rtl_power(tmp_path, options):
    """Uncropped, it has leakage around each station and aliases of some, and none of that is busy."""
    command = ["rtl_power", "-g", "30", "-i", "1", *options.split()]
    text = subprocess.run(command, env=environment("rtlsdr"), capture_output=True, check=True).stdout
    records = sensed(tmp_path, text, channel_width=200e3, channel_anchor=100e3)
    busy, stations_hz = share(records, specsense.BUSY), [each.center_hz for each in FM_STATIONS]
    assert [busy.pop(round(hz)) for hz in stations_hz] == [1] * len(stations_hz)
    assert len(busy) == 92 and np.mean(list(busy.values())) < 0.01
    assert np.mean(list(share(records, specsense.FREE).values())) > 0.8
    assert sorted(each.center_hz for each in ended_signals(records)) == pytest.approx(stations_hz, abs=15e3)
