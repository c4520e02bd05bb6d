"""A real broker on loopback."""

import getpass
import os
import queue
import shutil
import socket
import subprocess
import threading

import pytest
from gnuradio.specsense.outputs.mqtt import broker as broker_module
from paho.mqtt import client as paho

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
SAVING_EACH_CHANGE = (
    "persistence true",
    "autosave_on_changes true",
    "autosave_interval 1",
    "max_queued_messages 0",
)


class Mosquitto:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder, self.url, self.process = folder, f"mqtt://127.0.0.1:{self.port}", None
        self.clients = []

    def start(self, *access, keeping=SAVING_EACH_CHANGE):
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", *keeping]
        lines += [f"persistence_location {self.folder}/", *(access or ["allow_anonymous true"])]
        (self.folder / "conf").write_text("\n".join(lines) + "\n")
        self.process = subprocess.Popen(
            [MOSQUITTO, "-c", self.folder / "conf"], stderr=subprocess.PIPE, text=True
        )
        assert any("running" in line for line in self.process.stderr), "mosquitto did not start"
        threading.Thread(target=self.process.stderr.read, daemon=True).start()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """As its service manager does, so that it saves what it holds."""
        self.process.terminate()
        self.process.wait()

    def _connected(self, client):
        client.reconnect_delay_set(0.3, 0.3)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self.clients.append(client)
        return client

    def subscribe(self, prepare=lambda client: None, topic="#"):
        """A subscriber with a lasting session, as a collector has. Returns its queue."""
        messages, subscribed = queue.Queue(), threading.Event()
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, "collector", clean_session=False)
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: messages.put((message.topic, message.payload))
        prepare(client)
        self._connected(client)
        assert subscribed.wait(30)
        return messages

    def publish(self, messages, qos=1, retain=False):
        """Each is a topic and a payload. It returns when the broker has them all."""
        client = self._connected(paho.Client(paho.CallbackAPIVersion.VERSION2))
        for sent in [client.publish(topic, payload, qos, retain) for topic, payload in messages]:
            sent.wait_for_publish(120)
        client.disconnect()

    def close(self):
        for client in self.clients:
            client.disconnect()
            client.loop_stop()
        if self.process:
            self.kill()


@pytest.fixture
def broker(tmp_path, monkeypatch):
    if not MOSQUITTO:
        pytest.skip("mosquitto is not installed")
    monkeypatch.setattr(broker_module, "RECONNECT_S", (0.1, 0.1))
    for name in ("USERNAME", "PASSWORD", "CA_FILE", "CERT_FILE", "KEY_FILE"):
        monkeypatch.delenv(f"SPECSENSE_MQTT_{name}", raising=False)
    server = Mosquitto(tmp_path)
    yield server
    server.close()
