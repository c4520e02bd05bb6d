"""The real command, with a real broker on loopback."""

import json
import signal as os_signal
import subprocess
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.specsense.outputs.mqtt import broker as broker_module
from gnuradio.specsense.outputs.mqtt.connection import Address
from gnuradio.specsense.station.hub import session
from gnuradio.specsense.station.hub.messages import MOST_BYTES
from gnuradio.specsense.station.publisher import StationPublisher
from gnuradio.specsense.station.store.reader import StoreReader
from gnuradio.specsense.station.store.writer import Store
from hub_support import documented_settings, on_topic, plain_summary, signals_message, wait_until
from station_support import readings, signal
from survey_support import MIDNIGHT, command

from support import FRAME, RATE, band_signal, keyed, noise

SENSORS, STEP_S = 100, 5


def test_a_hundred_sensors_outlast_a_crash_of_the_broker_and_one_of_the_hub(broker, start_hub, tmp_path):
    """In each step, all hear one transmission together, and each hears one of its own."""
    steps = readings(np.tile([[1, 0], [0, 0]], (30, 1)), frame_s=1 / 2, period_s=STEP_S)

    def send(step):
        start_s = STEP_S * step
        for number, publisher in enumerate(publishers):
            together = signal(2 * step, "end", start_s + 1, start_s + 1.5)
            alone = signal(2 * step + 1, "end", start_s + 2, start_s + 2.5, low_hz=200e6 + 1e6 * number)
            publisher.on_reading(replace(steps[step], sensor=f"s{number}", signals=[together, alone]))

    def saved_steps():
        with StoreReader(tmp_path / "hub.db") as reader:
            return sum(len(event.hearings) for event in reader.events()) / 2 / SENSORS

    def wait_for_the_broker():
        wait_until(lambda: not any(each.broker._unconfirmed for each in publishers))

    broker.start(keeping=documented_settings())
    hub = start_hub()
    broker.process.send_signal(os_signal.SIGUSR1)  # In place of waiting for it to save the hub's session
    wait_until((tmp_path / "mosquitto.db").exists)
    with ExitStack() as stack:
        publishers = [stack.enter_context(StationPublisher(broker.url, f"s{n}")) for n in range(SENSORS)]
        send(0)
        wait_until(lambda: hub.counts()["messages"] > 2 * SENSORS)
        # With the hub held up, the broker alone has these when it dies.
        hub.process.send_signal(os_signal.SIGSTOP)
        send(1)
        wait_for_the_broker()
        broker.kill()
        hub.process.send_signal(os_signal.SIGCONT)
        send(2)
        broker.start(keeping=documented_settings())
        wait_until(lambda: saved_steps() == 3)
        assert hub.counts()["repeated"] > 0
        taken = hub.counts()["messages"]
        send(3)
        wait_until(lambda: hub.counts()["messages"] > taken + 10)
        hub.kill()
        send(4)
        wait_for_the_broker()
        broker.stop()
        broker.start(keeping=documented_settings())
        hub = start_hub()
        send(5)
        wait_for_the_broker()
        leaving = [threading.Thread(target=each.__exit__) for each in publishers]
        stack.pop_all()
    for thread in leaving:
        thread.start()
    wait_until(lambda: [each["connection"] for each in hub.get("sensors")] == ["offline"] * SENSORS)
    wait_until(lambda: saved_steps() == len(steps))
    assert hub.counts()["malformed"] == 0 and hub.stop() == 0
    assert sum(each.lost for each in publishers) == 0
    with StoreReader(tmp_path / "hub.db") as reader:
        for name in [None, *(each.name for each in reader.sensors())]:
            tally = reader.tally(sensor=name)
            assert [*tally["observed_s"], *tally["air_s"]] == pytest.approx([30, 30, 15, 0], abs=1e-4), name
        assert [each.facts["lost_messages"] for each in reader.sensors()] == [0] * SENSORS
        heard_by = sorted(len(each.hearings) for each in reader.events())
        assert heard_by == [1] * SENSORS * len(steps) + [SENSORS] * len(steps)
        assert sum(each.count for each in reader.emitters()) == len(heard_by)


def test_a_deaf_sensor_dilutes_nothing_and_one_transmission_is_one_event(broker, start_hub, tmp_path):
    count = 100 * FRAME
    only_two_hear = band_signal(count, 3, 20) * keyed(count, [(30 * FRAME, 88 * FRAME)])
    all_hear = band_signal(count, 11, 16) * keyed(count, [(40 * FRAME, 60 * FRAME)])
    broker.start()
    hub = start_hub()
    scans = []
    for seed, (name, air) in enumerate(
        {"near": only_two_hear + 4 * all_hear, "far": only_two_hear + 2 * all_hear, "deaf": all_hear}.items()
    ):
        (0.01 * (noise(count, 10 + seed) + air)).astype(np.complex64).tofile(tmp_path / f"{name}.cf32")
        words = ["scan", tmp_path / f"{name}.cf32", "--rate", RATE, "--freq", "100M", "--bands", 16]
        words += ["--integration", FRAME / RATE, "--start-time", "2025-03-01T00:00:00Z"]
        words += ["--mqtt", broker.url, "--name", name]
        scans.append(subprocess.Popen(["specsense", *map(str, words)], stdout=subprocess.DEVNULL))
    assert [each.wait(120) for each in scans] == [0, 0, 0]
    wait_until(lambda: [each["connection"] for each in hub.get("sensors")] == ["offline"] * 3)
    assert hub.stop() == 0
    hub = start_hub()
    duty_cycles = [each["duty_cycle"] for each in hub.get("channels")]
    assert duty_cycles == pytest.approx([{3: 0.58, 11: 0.2}.get(band, 0) for band in range(16)], abs=0.01)
    assert hub.get("channels?sensor=deaf")[3]["duty_cycle"] < 0.02
    events = sorted(hub.get("events"), key=lambda each: each["center_hz"])
    assert [len(each["hearings"]) for each in events] == [2, 3]
    levels_db = {each["sensor"]: each["snr_db"] for each in events[1]["hearings"]}
    assert levels_db == pytest.approx({"near": 28, "far": 22, "deaf": 16}, abs=2)


def test_it_waits_for_its_broker_drops_junk_and_tells_of_silence(broker, start_hub, monkeypatch):
    hub = start_hub("--silence", "1", is_awaited=False)
    hub.wait_to_be_told("Cannot reach")
    assert hub.get("sensors") == []
    broker.start(keeping=[])
    hub.wait_to_be_told("Connected")
    alerts = broker.subscribe(topic="specsense/+/alerts")
    broker.publish(
        [
            ("specsense/roof/summary", b"{"),
            ("specsense/roof/summary", b" " * (MOST_BYTES + 1)),
            ("specsense/roof/changes", b"not read"),
            on_topic("summary", plain_summary("roof", 0, day_s=None)),
            on_topic("signals", signals_message("roof", 0, signal(0, "begin", 0, 1))),
        ]
    )
    told = json.loads(alerts.get(timeout=120)[1])
    assert (told["sensor"], told["alert"]["kind"]) == ("roof", "silent")
    assert [each["kind"] for each in hub.get("alerts")] == ["silent"]
    assert [each["is_open"] for each in hub.get("events")] == [False]
    assert [each["connection"] for each in hub.get("sensors")] == ["offline"]
    expected = {"messages": 4, "malformed": 1, "oversized": 1, "undated": 1}
    assert {key: count for key, count in hub.counts().items() if count} == expected
    assert "specsense_hub_malformed_total 1" in hub.text("metrics")

    # This broker saves nothing, so the hub must be back before the station's backlog is.
    monkeypatch.setattr(broker_module, "HOLD_S", 3)
    with StationPublisher(broker.url, "mast") as publisher:
        wait_until(lambda: publisher.broker.connected)
        broker.kill()
        for reading in readings(np.ones((30, 1)), frame_s=1, start_s=MIDNIGHT):
            publisher.on_reading(reading)
        broker.start(keeping=[])
    wait_until(lambda: [each["observed_s"] for each in hub.get("channels")] == [30])
    hub.wait_to_be_told("persistence")
    assert hub.stop() == 0


def test_a_session_holds_few_messages_and_gets_again_what_it_did_not_acknowledge(broker, monkeypatch):
    monkeypatch.setattr(session, "INBOX_BYTES", 1000)
    broker.start(keeping=[])
    address, told = Address.of_url(broker.url), []
    with session.Session(address, "hub", told.append) as first:
        wait_until(lambda: told)
        broker.publish(("specsense/a/summary", f"{number:100}") for number in range(session.WINDOW + 100))
        wait_until(lambda: len(first._inbox) == 10)
        taken = [first.next(60) for _ in range(session.WINDOW)]  # Far more than mosquitto's own window
        first.acknowledge(each.receipt for each in taken[:50])
        taken += [first.next(60) for _ in range(50)]
        assert first._inbox_bytes <= 1000
    assert [int(each.payload) for each in taken] == list(range(session.WINDOW + 50))
    with session.Session(address, "hub", told.append) as second:
        again = [int(second.next(60).payload) for _ in range(100)]
    # The last acknowledgements may be lost with the connection, which only makes repeats.
    assert 0 < again[0] <= 50 and again == list(range(again[0], again[0] + 100))


def test_wrong_credentials_end_it_and_right_ones_come_from_the_environment(
    broker, tmp_path, monkeypatch, capsys
):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "hub", "right"], check=True)
    broker.start(f"password_file {tmp_path / 'users'}")
    assert command("hub", "--mqtt", broker.url, "--store", tmp_path / "a.db", "--listen", "127.0.0.1:0") == 2
    assert "SPECSENSE_MQTT_PASSWORD" in capsys.readouterr().err
    monkeypatch.setenv("SPECSENSE_MQTT_USERNAME", "hub")
    monkeypatch.setenv("SPECSENSE_MQTT_PASSWORD", "right")
    told = []
    with session.Session(Address.of_url(broker.url), "hub", told.append):
        assert wait_until(lambda: told)[0].startswith("Connected")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--mqtt", "http://127.0.0.1", "not a broker's URL"),
        ("--mqtt", "mqtt://127.0.0.1:port", "not a broker's URL"),
        ("--mqtt", "mqtt://me:secret@127.0.0.1", "SPECSENSE_MQTT_PASSWORD"),
        ("--size", "1MB", "at least"),
        ("--listen", "nonsense:port", "nonsense"),
        ("--store", "monitor.db", "store of a monitor"),
        ("--store", "missing/hub.db", "missing"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_store(option, value, cause, broker, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with closing(Store("monitor.db")):
        pass
    options = {"--mqtt": broker.url, "--store": "hub.db", "--listen": "127.0.0.1:0", option: value}
    assert command("hub", *(word for pair in options.items() for word in pair)) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "hub.db").exists()
