"""A store with its page on a loopback port, and something to show on it."""

import base64
import http.client
import json
import time
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import numpy as np
from gnuradio.specsense.station.intake import Intake
from gnuradio.specsense.station.store.rows import Alert
from gnuradio.specsense.station.web import presence
from gnuradio.specsense.station.web.server import Page
from station_support import opened, readings, signal
from survey_support import MIDNIGHT, grid

HOSTILE = '<img src=x onerror="window.hacked=1"><b>%{x}</b> & "q" \\ ' + "W" * 40
NOISE_DB, CARRIER_DB, CARRIER_HZ = -90, -50, 100.0125e6


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Station:
    def __init__(self, page, intake):
        self.page, self.intake, self.url = page, intake, page.url

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(self.url).port, timeout=120)
        try:
            connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def api(self, name, **parameters):
        query = urlencode({key.rstrip("_"): value for key, value in parameters.items()})
        reply = self.request(f"/api/{name}?{query}")
        assert reply.status == 200, reply.text
        return json.loads(reply.body, parse_constant=_refuse)

    def hear(self, *rows, start_s=None, frame_s=0.25, **options):
        """Each row is a band's frames, as for `grid`. With no `start_s`, they end about now."""
        start_s = int(time.time() - len(rows[0]) * frame_s) if start_s is None else start_s
        for reading in readings(grid(*rows), start_s=start_s, frame_s=frame_s, **options):
            self.intake.reading(reading)
        self.commit()

    def commit(self):
        self.intake.commit(time.time())


def _refuse(constant):
    raise AssertionError(f"{constant} is no JSON")


@contextmanager
def station(folder, fuses=False, listen="127.0.0.1:0", title="roof", **options):
    path = folder / "station.db"
    with opened(path, fuses=fuses) as store, Page(listen, path, title, **options) as page:
        yield Station(page, Intake(store, [page]))


def spectrum_db():
    """Of the span of `readings`, with one carrier in its first channel."""
    levels_db = np.full(400, NOISE_DB, np.float32)
    levels_db[201:209] = CARRIER_DB
    return levels_db


def cells(packed):
    steps = np.frombuffer(base64.b64decode(packed["cells"]), np.uint8).reshape(-1, packed["columns"])
    return np.where(steps > 0, packed["least"] + (steps - 1.0) * packed["step"], np.nan)


def add_recording(folder, name):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.sigmf-meta").write_text("{}")
    (folder / f"{name}.sigmf-data").write_bytes(b"samples")


def fill(hub, recordings):
    """Three sensors, of which one has a hostile name and one sends no spectrum."""
    start_s = int(time.time()) - 8
    rows, names = ("#" * 32, "#." * 16, "." * 32, "?" * 32), [HOSTILE, "Tower", "Ground", "Edge"]
    watches = [{"name": HOSTILE, "low_hz": 99.9e6, "high_hz": 100.2e6, "is_swept": False, "share": 1}]
    for sensor, snr_db in ((HOSTILE, 30.0), ("mast", 20.0), ("shed", 10.0)):
        if sensor == "shed":
            hub.hear(*rows, sensor=sensor, start_s=start_s, names=names)
        else:
            hub.intake.describe(sensor, place=HOSTILE, device=HOSTILE, watches=watches, reopenings=2)
            hub.hear(
                *rows, sensor=sensor, start_s=start_s, names=names, watch=HOSTILE, spectrum_db=spectrum_db()
            )
        since_s, levels = start_s - MIDNIGHT, {"snr_db": snr_db, "power_db": snr_db - 80}
        heard = [
            signal(1, "end", since_s, since_s + 8, channels=[HOSTILE], **levels),
            signal(2, "end", since_s + 2, since_s + 2.25, 100.025e6, **levels),
        ]
        hub.intake.signals(sensor, "first", HOSTILE, heard)
    add_recording(recordings, "new #1")
    where = {"center_hz": CARRIER_HZ, "bandwidth_hz": 25e3, "recording": "new #1"}
    hub.intake.alert(
        Alert(key="1", sensor=HOSTILE, kind="new_emitter", time_s=start_s, text=HOSTILE, **where)
    )
    hub.intake.alert(
        Alert(key="2", sensor="shed", kind="silent", time_s=start_s - 60, text="shed is silent.")
    )
    hub.commit()


class Clock:
    """Takes the place of the module `time` in `presence`, so that a test decides how much of it passes."""

    def __init__(self, monkeypatch):
        self.now_s = int(time.time())
        monkeypatch.setattr(presence, "time", self)

    def time(self):
        return self.now_s

    monotonic = time

    def hear(self, running, *rows, length_s=1, **options):
        """One reading that takes that long. Each row is one band's state."""
        self.now_s += length_s
        running.hear(*rows, start_s=self.now_s - length_s, frame_s=length_s, **options)
