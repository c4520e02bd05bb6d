"""Exports of the store, which a process of their own makes, and the recordings of alerts."""

import csv
import io
import os
import socket
import sys
import tempfile
import time
from urllib.parse import urlsplit

import pytest
from gnuradio.specsense.station.store.rows import Alert
from page_support import add_recording, station
from station_support import signal
from survey_support import MIDNIGHT


def wait_until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def table(running, path):
    reply = running.request(path)
    assert (reply.status, reply.headers.get_content_disposition()) == (200, "attachment"), reply.text
    return list(csv.DictReader(io.StringIO(reply.body.decode("utf-8-sig"))))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def test_files_are_made_for_the_chosen_span_and_leave_nothing_behind(monitor, scratch):
    monitor.hear("####", start_s=MIDNIGHT)
    monitor.hear("#...", start_s=MIDNIGHT + 600)
    monitor.intake.signals("roof", "first", "", [signal(1, "end", 0, 1), signal(2, "end", 600, 600.25)])
    monitor.commit()

    def fetch(get, name):
        result = get(f"/download/{name}")
        wait_until(lambda: not list(scratch.iterdir()))
        return result

    later = "?from=2025-03-01T00:05:00Z&sensor=roof"
    (total,) = fetch(lambda path: table(monitor, path), f"statistics.csv{later}")
    assert float(total["duty_cycle"]) == 0.25
    (event,) = fetch(lambda path: table(monitor, path), f"events.csv{later}")
    assert event["start"].startswith("2025-03-01T00:10:00")
    assert "<title>roof</title>" in fetch(monitor.request, "report.html").text
    empty = fetch(monitor.request, "events.csv?from=2026-01-01")
    assert (empty.status, "2025-03-01" in empty.text, str(scratch.parent) in empty.text) == (404, True, False)
    assert monitor.request("/download/events.csv?to=never").status == 400
    assert monitor.request("/download/station.db").status == 404


@pytest.mark.parametrize("ending", ["the client leaves", "the page closes"])
def test_one_export_runs_at_a_time_and_ends_when_it_is_not_wanted(tmp_path, scratch, monkeypatch, ending):
    endless, told = tmp_path / "endless", tmp_path / "told"
    endless.write_text(f'#!/bin/sh\necho "$$ $SPECSENSE_TOKEN" >"{told}"\nexec sleep 600\n')
    endless.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(endless))
    monkeypatch.setenv("SPECSENSE_TOKEN", "secret")
    with socket.socket() as client, station(tmp_path) as running:
        client.connect(("127.0.0.1", urlsplit(running.url).port))
        client.sendall(
            b"GET /download/events.csv HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\n\r\n"
        )
        wait_until(lambda: told.exists() and told.read_text())
        (process,) = told.read_text().split()  # It was not given the token
        assert running.request("/download/report.html", Authorization="Bearer secret").status == 429
        assert running.request("/api/channels", Authorization="Bearer secret").status == 200
        if ending == "the client leaves":
            client.close()
            wait_until(lambda: not list(scratch.iterdir()))
    assert not list(scratch.iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(int(process), 0)


def test_only_recordings_that_alerts_name_are_given(monitor, tmp_path):
    folder, odd = tmp_path / "recordings", 'né "w"\r\nX: #1'
    for name in (odd, "unnamed"):
        add_recording(folder, name)
    add_recording(tmp_path, "outside")
    for suffix in (".sigmf-meta", ".sigmf-data"):
        (folder / f"link{suffix}").symlink_to(tmp_path / f"outside{suffix}")
    for number, name in enumerate([odd, "../outside", str(tmp_path / "outside"), "link", "gone", "x" * 300]):
        alert = Alert(key=name, sensor="roof", kind="new_emitter", time_s=-number, text="", recording=name)
        monitor.intake.alert(alert)
    monitor.commit()
    (meta, data), *others = [each["recording_files"] for each in monitor.api("alerts")]
    assert others == [[]] * 5
    assert monitor.request(f"/{meta}").text == "{}"
    reply = monitor.request(f"/{data}")
    assert (reply.body, reply.headers.get_filename(), "x" in reply.headers) == (
        b"samples",
        f"{odd}.sigmf-data",
        False,
    )
    for name in ("unnamed", "..%2Foutside", "../outside", "link", "gone", "%00"):
        assert monitor.request(f"/recordings/{name}.sigmf-data").status == 404
