"""The signals that the commands print and write, from samples."""

import json
import signal
import subprocess

import numpy as np
import pytest
from gnuradio import specsense
from live_support import FAST_SIM, FM_STATIONS_MHZ, chain, run_until
from survey_support import command, read_csv

from support import FRAME, RATE, band_signal, cli, noise

COUNT = 200 * FRAME
SETTINGS = ["--rate", RATE, "--freq", "100M", "--integration", FRAME / RATE]
# Four bursts of 80 ms at 100.224 MHz, and a signal at 99.712 MHz that never ends.
BURSTS = band_signal(COUNT, 11, 20) * (np.arange(COUNT) // (10 * FRAME) % 5 == 1)
IQ = (0.01 * (noise(COUNT) + BURSTS + band_signal(COUNT, 3, 15))).astype(np.complex64)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IQ.tofile("a.cf32")
    return tmp_path


def scan(*arguments):
    return command("scan", "a.cf32", *SETTINGS, *arguments)


def table_in(printed, columns=(0, 3, 6, 8)):
    """The centre in MHz, the count, the duty in percent and the SNR of each row."""
    lines = printed[printed.index("Centre MHz") :].splitlines()[1:]
    rows = [line.split() for line in lines if line.startswith(" ")]
    return np.array([[float(row[index].rstrip("%")) for index in columns] for row in rows]).T


def test_with_no_band_option_scan_lists_the_signals_and_its_outputs_keep_their_bands(capfd):
    assert scan("--stats", "s.csv") == 0
    center_mhz, count, duty, snr_db = table_in(printed := capfd.readouterr().out)
    assert center_mhz == pytest.approx([99.712, 100.224], abs=0.002) and count.tolist() == [1, 4]
    assert duty == pytest.approx([100, 20], abs=1) and snr_db == pytest.approx([15, 20], abs=1.5)
    assert "5 signals in 200 frames" in printed and len(read_csv("s.csv")) == 16


@pytest.mark.parametrize("option", [("--bands", 16), ("--channel-width", "64k"), ("--plan", "fm-us")])
def test_with_a_band_option_it_lists_the_bands(option, capfd):
    assert scan(*option) == 0
    assert "From MHz" in (printed := capfd.readouterr().out) and "Centre" not in printed


def test_under_a_plans_table_it_tells_of_the_signals_that_are_off_the_plan(folder, capfd):
    (folder / "plan.csv").write_text("name,low_hz,high_hz\nA,100.15e6,100.3e6\n")
    assert scan("--plan", "plan.csv") == 0
    assert "Found 5 signals, with 1 outside these channels, at 99.71" in capfd.readouterr().out


@pytest.mark.parametrize("is_observed", [True, False])
def test_it_says_that_there_were_no_signals_only_if_it_could_look(is_observed, capfd):
    (0.01 * is_observed * noise(20 * FRAME)).astype(np.complex64).tofile("a.cf32")
    assert scan() == 0
    assert ("No signals were found." in capfd.readouterr().out) == is_observed


def test_a_pipelines_totals_have_the_emitters():
    recording = specsense.open_recording("a.cf32", rate_hz=RATE, center_hz=100e6)
    steady, bursts = specsense.Pipeline(recording).run().emitters()
    assert (steady.count, bursts.count) == (1, 4)
    assert (bursts.first_seen_s, bursts.last_seen_s) == pytest.approx((0.08, 1.36), abs=0.002)


@pytest.mark.parametrize("dating", [[], ["--start-time", "2025-03-01T14:30:00.1234567Z"]])
@pytest.mark.parametrize("options", [[], ["--period", "100ms"], ["--rotate", "20kB"]])
@pytest.mark.parametrize("name", [[], ["--name", "a"]])
def test_a_log_gives_the_events_of_its_scan(name, options, dating):
    assert scan(*name, "--jsonl", "a.jsonl", "--events", "e.csv", *options, *dating) == 0
    assert command("report", "a.jsonl", "--events", "again.csv") == 0
    assert read_csv("again.csv") == read_csv("e.csv") and len(read_csv("e.csv")) == 5


def test_kill_9_loses_only_the_signals_that_are_still_open():
    words = ["specsense", "scan", "-", "--format", "cf32", *map(str, SETTINGS), "--events", "e.csv"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as run:
        run.stdin.write(IQ.tobytes() + IQ[: 10 * FRAME].tobytes() * 10)
        run.stdin.flush()
        while len(read_csv("e.csv")) < 4:
            assert run.poll() is None
        run.send_signal(signal.SIGKILL)
    starts_s = [float(row["start"]) for row in read_csv("e.csv")]
    assert starts_s == pytest.approx([0.08, 0.48, 0.88, 1.28], abs=0.002)


def test_a_sweep_of_the_fm_band_has_each_station_once():
    files = ["--events", "e.csv", "--jsonl", "a.jsonl"]
    done = cli("live", "--device", FAST_SIM, "--sweep", "88M:108M", "--duration", "8", *files)
    assert done.returncode == 0, done.stderr
    center_mhz, count = table_in(done.stdout, (0, 3))
    assert center_mhz == pytest.approx(FM_STATIONS_MHZ, abs=0.005) and (count == 1).all()
    assert "Duty" not in done.stdout, "a sweep watches too little to tell"
    rows = read_csv("e.csv")
    assert [float(row["bandwidth_hz"]) for row in rows] == pytest.approx(8 * [150e3], rel=0.08)
    with open("a.jsonl") as log:
        assert "signals" not in json.loads(log.readline()), "the first sweep only learns"


def test_the_sweeps_port_announces_each_television_channel_whole():
    radio = specsense.radio_source(f"{FAST_SIM},stale=0.01", 2.4e6)
    sweep = specsense.sweep_sensor(radio.rate_hz, 470e6, 534e6, settling=0.02, live=False)
    top = chain(radio, sweep)
    top.msg_connect(sweep, "command", radio, "command")
    told = run_until(top, sweep, lambda told: len(told) == 4, "signals")
    assert [each["phase"] for each in told] == 4 * ["begin"]
    assert [each["center_hz"] for each in told] == pytest.approx([482e6, 498e6, 506e6, 522e6], abs=50e3)
    assert [each["bandwidth_hz"] for each in told] == pytest.approx(4 * [0.99 * 7.61e6], rel=0.01)
    assert [each["snr_db"] for each in told] == pytest.approx([20, 12, 25, 15], abs=2)
