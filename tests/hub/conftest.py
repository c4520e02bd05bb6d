import json
from contextlib import closing

import pytest
from gnuradio.specsense.outputs.mqtt.broker import Broker
from gnuradio.specsense.station.hub.receiver import Receiver
from gnuradio.specsense.station.intake import Intake, Listener
from gnuradio.specsense.station.store.reader import StoreReader
from gnuradio.specsense.station.store.writer import Store
from hub_support import HubProcess
from mqtt_support import broker  # noqa: F401


class Desk(Listener):
    """A hub's store and its receiver, with no broker."""

    def __init__(self, path):
        self.path, self.readings, self.told = path, [], []
        self.open()

    def open(self):
        self.store = Store(self.path, fuses=True)
        self.intake = Intake(self.store, [self])
        self.receiver = Receiver(self.intake, self.told.append)
        self.counts = self.receiver.counts

    def close(self):
        self.store.close()

    def on_reading(self, reading):
        self.readings.append(reading)

    def take(self, topic, message, sensor="roof", **options):
        payload = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.receiver.take(sensor, topic, payload, **options)

    def saved(self, question):
        """Closing fuses all that is due."""
        self.close()
        self.open()
        with StoreReader(self.path) as reader:
            return question(reader)

    def facts(self):
        return self.saved(lambda reader: {each.name: each.facts for each in reader.sensors()})


@pytest.fixture
def desk(tmp_path):
    with closing(Desk(tmp_path / "hub.db")) as opened:
        yield opened


@pytest.fixture
def sent(monkeypatch):
    """The topics and payloads that publishers send, which reach no broker."""
    messages = []
    monkeypatch.setattr(Broker, "connect", lambda *_, **__: None)
    monkeypatch.setattr(Broker, "connected", True)
    monkeypatch.setattr(Broker, "close", lambda _: 0)
    monkeypatch.setattr(Broker, "send", lambda _, topic, payload, **__: not messages.append((topic, payload)))
    return messages


@pytest.fixture
def start_hub(broker, tmp_path):  # noqa: F811
    started = []

    def start(*options, url=broker.url, is_awaited=True):
        started.append(hub := HubProcess(url, tmp_path / "hub.db", *options))
        if is_awaited:
            hub.wait_to_be_told("Connected")
        return hub

    yield start
    for hub in started:
        hub.kill()
