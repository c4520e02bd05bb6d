"""`specsense live` and `specsense scan -`, run as a user runs them."""

import json
import os
import pty
import signal
import subprocess
import threading
from datetime import datetime, timezone

import numpy as np
import pytest
from live_support import FAST_SIM, FM_STATIONS_MHZ, SIM, busy_mhz, live

from specsense_cli.main import main
from support import band_signal, cli, noise

FM = ("--channel-width", "200k", "--channel-anchor", "100k", "--pfa", "1e-7")


def test_it_senses_for_the_duration_and_dates_the_records():
    started = datetime.now(timezone.utc)
    done, records = live(FAST_SIM, "--freq", "95M", "--gain", "20", "--duration", "0.5", *FM)
    assert done.returncode == 0, done.stderr
    assert len(records) == 50 and "at a gain of 20 dB" in done.stderr
    assert busy_mhz(records[10]) == [94.9]
    assert datetime.fromisoformat(records[0]["time"][:-1] + "+00:00") > started


def test_a_sweep_ends_with_its_table_and_revisit_time(tmp_path):
    log = tmp_path / "sweep.jsonl"
    done = cli("live", "--device", FAST_SIM, "--sweep", "88M:108M", "--duration", "1", "--jsonl", log, *FM)
    assert done.returncode == 0, done.stderr
    assert "in 13 hops" in done.stdout and "revisit time" in done.stdout
    assert sum(line.endswith("#" * 20) for line in done.stdout.splitlines()) == len(FM_STATIONS_MHZ)
    assert busy_mhz(json.loads(log.read_text().splitlines()[-1])) == FM_STATIONS_MHZ


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_leaves_every_output_whole(stop, tmp_path):
    command = ["specsense", "live", "--device", SIM, "--jsonl", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(20)]
        process.send_signal(stop)
        lines += process.stdout.readlines()
    assert process.returncode == 0
    assert lines[-1].endswith("\n") and all(json.loads(line)["state"] for line in lines)


@pytest.mark.parametrize("fault", ["stall_after", "vanish_after"])
def test_a_lost_radio_ends_the_run_with_what_was_sensed(fault, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("gnuradio.specsense.sources.radios.radio.STALL_S", 0.5)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    log = tmp_path / "log.jsonl"
    assert main(["live", "--device", f"{FAST_SIM},{fault}=0.2", "--jsonl", str(log)]) == 1
    printed = capsys.readouterr()
    assert "the radio has given no samples" in printed.err and "Power dBFS" in printed.out
    assert len(log.read_text().splitlines()) in (19, 20)


def test_a_driver_that_never_returns_ends_the_run_too():
    done, records = live(f"{FAST_SIM},hang_after=4")
    assert done.returncode == 1 and "no samples" in done.stderr and records


def test_a_terminal_gets_the_panel_with_names_as_plain_text(tmp_path):
    plan = tmp_path / "plan.csv"
    plan.write_text("name,center,width\n[/bold]Jazz,99.5e6,200e3\nQuiet,100.1e6,200e3\n")
    screen, terminal = pty.openpty()
    command = ["specsense", "live", "--device", SIM, "--plan", plan]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
    with subprocess.Popen(command, stdout=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"Quiet" not in shown:
            shown += os.read(screen, 1 << 16)
        process.terminate()
    os.close(screen)
    assert process.returncode == 0
    assert b"Ctrl-C stops" in shown and b"99.500 MHz [/bold]Jazz" in shown


def test_a_pipe_is_reported_while_it_is_still_open():
    iq = 0.02 * (noise(1 << 18) + band_signal(1 << 18, 3, 20))
    samples = np.round(127.5 + 127 * iq.view(np.float32)).astype(np.uint8).tobytes()
    command = ["specsense", "scan", "-", "--format", "cu8", "--rate", "1.6M", "--freq", "100M"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        threading.Thread(target=lambda: (process.stdin.write(samples), process.stdin.flush())).start()
        line = process.stdout.readline().decode()
        process.communicate()
    assert "99.550 MHz 100%" in line and process.returncode == 0


def test_an_output_that_fails_ends_the_run(monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert main(["live", "--device", SIM, "--jsonl", "/dev/full"]) == 1
    assert "No space left" in capsys.readouterr().err


def test_a_sweep_is_suggested_and_its_missing_unit_is_named(monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert main(["live", "--device", FAST_SIM, "--plan", "fm-us", "--duration", "0.01"]) == 0
    assert "--sweep 88M:108M covers all" in capsys.readouterr().out
    assert main(["live", "--device", FAST_SIM, "--sweep", "88:108"]) == 2
    assert "cannot tune to 98 Hz" in capsys.readouterr().err
