"""A hub's process, and messages for it."""

import json
import re
import subprocess
import threading
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from gnuradio.specsense.core.times import format_time
from gnuradio.specsense.outputs.jsonl.lines import signal_keys
from survey_support import MIDNIGHT

GUIDE = Path(__file__).parents[1] / "docs" / "hub.md"
_DIRECT = build_opener(ProxyHandler({}))


def documented_settings():
    """The lines of the guide's mosquitto.conf that say what the broker keeps."""
    return re.findall(
        r"^(?:persistence|autosave_\w+|max_queued_\w+|message_size_limit) \w+$", GUIDE.read_text(), re.M
    )


def wait_until(holds, patience_s=120):
    deadline_s = time.monotonic() + patience_s
    while not (result := holds()):
        assert time.monotonic() < deadline_s, "it did not come about"
        time.sleep(0.05)
    return result


class HubProcess:
    def __init__(self, url, store, *options):
        words = ["specsense", "hub", "--mqtt", url, "--store", store, "--listen", "127.0.0.1:0", *options]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.told = []
        self._listener = threading.Thread(target=self.told.extend, args=[self.process.stderr], daemon=True)
        self._listener.start()
        found = re.search(r"http://\S+", self.process.stdout.readline())
        self.url = found and found[0].rstrip("/")

    def wait_to_be_told(self, text, times=1):
        wait_until(
            lambda: sum(text in line for line in self.told) >= times or self.process.poll() is not None
        )
        assert sum(text in line for line in self.told) >= times, self.told

    def text(self, path):
        with _DIRECT.open(f"{self.url}/{path}", timeout=120) as answer:
            return answer.read().decode()

    def get(self, name):
        return json.loads(self.text(f"api/{name}"))

    def counts(self):
        return self.get("status")["counters"]

    def status(self):
        """Waits for its end."""
        self.process.wait(120)
        self._listener.join()
        return self.process.returncode

    def stop(self):
        self.process.terminate()
        return self.status()

    def kill(self):
        self.process.kill()
        self.status()


def head(sensor, elapsed_s, run="first", day_s=MIDNIGHT):
    when = None if day_s is None else format_time(day_s + elapsed_s)
    return {"version": 1, "sensor": sensor, "run": run, "time": when, "elapsed_s": elapsed_s, "lost": 0}


def plain_summary(sensor, elapsed_s, duty_cycles=(0.5,), **options):
    """Ten seconds, with only the keys that every program must write."""
    bands = [
        {"low_hz": 100e6 + 25e3 * index, "high_hz": 100e6 + 25e3 * (index + 1)}
        | {"state": "busy" if duty else "free", "duty_cycle": duty, "observed_s": 10}
        for index, duty in enumerate(duty_cycles)
    ]
    body = {"period_s": 10, "frame_s": 0.01, "dropped_frames": 0, "gaps": 0, "bands": bands}
    return head(sensor, elapsed_s, **options) | body


def signals_message(sensor, sequence, *signals, **options):
    return head(sensor, 0, **options) | {"sequence": sequence, "signals": list(map(signal_keys, signals))}


def on_topic(topic, message):
    return f"specsense/{message['sensor']}/{topic}", json.dumps(message)
