"""The commands of docs/guide-*.md, run as they are written. tests/grc has the test of the fifth guide."""

import csv
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest
from live_support import PATIENCE_S

from support import ROOT

FM_STATIONS_MHZ = {88.5, 91.1, 94.9, 97.3, 99.5, 100.7, 104.3, 107.7}


@pytest.fixture(autouse=True)
def project_folder(tmp_path, monkeypatch):
    (tmp_path / "run").write_text('#!/bin/sh\nexec "$@"\n')  # The tests are in its environment already
    (tmp_path / "run").chmod(0o755)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def text_of(guide):
    return (ROOT / f"docs/guide-{guide}.md").read_text()


def commands_of(guide):
    return re.findall(r"```sh\n(.*?)```", text_of(guide), re.DOTALL)


def run(*blocks):
    done = subprocess.run(["bash", "-e"], input="".join(blocks), text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(command):
    """Starts a command that runs until the reader stops it."""
    shell = ["bash", "-c", f"exec {command}"]
    with subprocess.Popen(shell, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        watchdog = threading.Timer(2 * PATIENCE_S, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def wait_for(process, pattern):
    lines = []
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found
        lines.append(line)
    pytest.fail(f"the command ended without printing {pattern}:\n{''.join(lines[-40:])}")


def rows_of(path):
    with open(path) as file:
        return list(csv.DictReader(file))


def heard(path, center_mhz):
    return [row for row in rows_of(path) if abs(float(row["center_hz"]) / 1e6 - center_mhz) < 0.05]


def signal_table(text):
    """The centre in MHz, the count and the duty cycle in percent, from each row of a closing summary."""
    rows = re.findall(r"^ +(\d+\.\d+) +[\d.]+ kHz +(\d+) +[\d.]+ m?s +([\d.]+)%", text, re.MULTILINE)
    return [tuple(map(float, row)) for row in rows]


def test_the_capture_has_the_signals_that_the_guide_shows(tmp_path):
    simulate, scan, extract = commands_of("capture")
    printed, shown = signal_table(run(simulate, scan)), signal_table(text_of("capture"))
    assert shown == signal_table((ROOT / "README.md").read_text())
    assert len(printed) == len(shown) == 6  # So neither the DC offset nor the IQ image has a row
    for (center_mhz, count, duty), expected in zip(printed, shown, strict=True):
        assert center_mhz == pytest.approx(expected[0], abs=0.03)
        assert count == pytest.approx(expected[1], abs=1)
        assert duty == pytest.approx(expected[2], abs=10)
    assert len(rows_of("runs/capture.csv")) == sum(count for _, count, _ in printed)
    assert (tmp_path / "runs/capture.png").read_bytes().startswith(b"\x89PNG")

    run(extract)
    assert len(list(tmp_path.glob("runs/bursts/*_433.7*.sigmf-data"))) == 4
    assert len(list(tmp_path.glob("runs/bursts/*.sigmf-data"))) == 4


def test_the_survey_finds_the_stations_and_the_bursts(tmp_path):
    run(*commands_of("survey"))
    channels = rows_of("runs/fm.csv")
    busy = {
        round((float(row["low_hz"]) + float(row["high_hz"])) / 2e6, 1)
        for row in channels
        if float(row["duty_cycle"] or 0) > 0.5
    }
    # A loaded machine may finish only two sweeps, and then one false alarm or lost hop decides a channel.
    assert len(channels) == 100
    assert len(busy & FM_STATIONS_MHZ) >= 5 and len(busy - FM_STATIONS_MHZ) <= 5
    assert "Mean occupancy" in (tmp_path / "runs/fm.html").read_text()
    assert sum(bool(heard("runs/ism.csv", center_mhz)) for center_mhz in (433.42, 433.92, 434.52)) >= 2


def test_the_station_serves_its_page_and_records_the_intruder(tmp_path):
    describe, start, report = commands_of("station")
    run(describe)
    with running(f"{start.strip()} --listen 127.0.0.1:0") as monitor:  # Port 8080 may be in use
        url = wait_for(monitor, r"http://127\.0\.0\.1:\d+")[0]
        recording = wait_for(monitor, r"\d{8}T[\d.]+Z_434\.[12]\d*M_[\d.]+[kM]")[0]
        with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE_S) as page:
            assert page.headers.get_content_type() == "text/html"
        monitor.terminate()
        last_words, _ = monitor.communicate()
        assert monitor.returncode == 0, last_words
    assert (tmp_path / f"runs/roof-recordings/{recording}.sigmf-data").stat().st_size > 0

    run(report)
    assert "not on the list" in (tmp_path / "runs/roof.html").read_text()
    assert heard("runs/roof.csv", 434.2)


@pytest.mark.skipif(not shutil.which("grcc"), reason="this GNU Radio has no GRC")
def test_the_flowgraph_prints_the_packets_that_it_decodes(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))  # Qt keeps the window's size there
    *prepare, editor, compile_it, start = "".join(commands_of("decoder")).splitlines(keepends=True)
    assert editor == "./run gnuradio-companion runs/packet_receiver.grc\n"
    run(*prepare, compile_it)  # With the next command, this is what F6 does
    with running(start) as flowgraph:
        payloads = [bytes.fromhex(wait_for(flowgraph, r"^0000:(( \w\w){16})")[1]) for _ in range(25)]
    assert all(re.fullmatch(rb"packet \d{8}\.", payload) for payload in payloads)
    assert len(set(payloads)) == 25
