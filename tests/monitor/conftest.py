import json
import re
import subprocess
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from live_support import PATIENCE_S


class Monitor:
    """The real command, on a free port."""

    def __init__(self, file, *arguments, **options):
        self._log = file.with_name(f"monitor-{time.monotonic_ns()}.log")
        with self._log.open("w") as log:
            command = ["specsense", "monitor", file, "--listen", "127.0.0.1:0", *arguments]
            self.process = subprocess.Popen(command, stderr=log, **options)

    @property
    def said(self):
        return self._log.read_text()

    def until(self, answer, may_end=False):
        """Gives the first answer that is true."""
        end_s = time.monotonic() + PATIENCE_S
        while not (found := answer()):
            assert time.monotonic() < end_s and (may_end or self.process.poll() is None), self.said
            time.sleep(0.1)
        return found

    def fetch(self, path):
        url = self.until(lambda: re.search(r"http://[\d.:]+", self.said))[0]
        try:
            with build_opener(ProxyHandler({})).open(url + path, timeout=PATIENCE_S) as answer:
                return answer.status, answer.read()
        except HTTPError as error:
            return error.code, error.read()

    def api(self, name):
        return json.loads(self.fetch(f"/api/{name}")[1])

    @property
    def sensor(self):
        return self.api("sensors")[0]

    @property
    def is_healthy(self):
        return self.fetch("/healthz")[0] == 200

    @property
    def radio_process(self):
        pid = self.process.pid
        return int(self.until(Path(f"/proc/{pid}/task/{pid}/children").read_text))

    def status(self, signal=None):
        if signal:
            self.process.send_signal(signal)
        status = self.process.wait(PATIENCE_S)
        assert "Traceback" not in self.said
        return status


@pytest.fixture
def start(tmp_path):
    started = []

    def start(text, *arguments, **options):
        (file := tmp_path / "station.toml").write_text(text)
        started.append(Monitor(file, *arguments, **options))
        return started[-1]

    yield start
    for monitor in started:
        monitor.process.kill()
        monitor.process.wait()
