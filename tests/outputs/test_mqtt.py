"""Against real brokers, which these tests start on loopback."""

# ruff: noqa: F811 (the fixture is imported)

import json
import subprocess

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.outputs.mqtt.publisher import MqttPublisher, mqtt_sink
from live_support import FAST_SIM, chain
from mqtt_support import broker  # noqa: F401
from msgspec.structs import replace
from survey_support import MIDNIGHT, frame_of, measured, news, typed

from support import FRAME, RATE, band_signal, cli, noise, source_of


def until_offline(messages):
    """The JSON messages by topic, up to the sensor's farewell."""
    received = {}
    while (message := messages.get(timeout=30))[1] != b"offline":
        if not message[0].endswith("/status"):
            received.setdefault(message[0], []).append(json.loads(message[1]))
    return received


def record(index, *states):
    edges_hz = 1e5 * np.arange(len(states) + 1)
    snr_db = np.full(len(states), np.nan, np.float32)
    edges = {"low_hz": edges_hz[:-1], "high_hz": edges_hz[1:]}
    place = {"elapsed_s": index / 100, "sample_start": 1000 * index, "sample_count": 1000}
    return frame_of(states, snr_db=snr_db, rate_hz=1e5, **place, **edges)


def test_the_block_publishes_changes_and_summaries(broker):
    broker.start()
    messages = broker.subscribe()
    iq = noise(40 * FRAME)
    iq[30 * FRAME :] += band_signal(10 * FRAME, 5, 20)
    sensor = specsense.sensor(RATE, integration=FRAME / RATE, pfa=1e-7)
    sink = mqtt_sink(broker.url + "/site/a", "roof", period=20 * FRAME / RATE)
    top = chain(source_of(iq), sensor)
    top.msg_connect(sensor, "occupancy", sink, "in")
    top.run()
    received = until_offline(messages)
    start, arrival = received["site/a/roof/changes"]
    assert [band["state"] for band in start["changes"]] == ["free"] * 16
    assert (arrival["sensor"], arrival["sequence"], arrival["elapsed_s"]) == ("roof", 1, 30 * FRAME / RATE)
    assert [(band["low_hz"], band["state"]) for band in arrival["changes"]] == [(-3 / 16 * RATE, "busy")]
    assert [each["bands"][5]["duty_cycle"] for each in received["site/a/roof/summary"]] == [0, 0.5]


def test_duty_is_airtime_and_a_missing_snr_is_null(broker):
    broker.start()
    messages = broker.subscribe()
    publisher = MqttPublisher(broker.url, "roof")
    publisher.broker.connect(wait=True)
    for index, (state, airtime) in enumerate([(1, 0.25), (2, np.nan), (0, 0)]):
        publisher(replace(record(index, state), airtime=np.array([airtime], np.float32)))
    publisher.close()
    received = until_offline(messages)
    assert [each["changes"][0]["snr_db"] for each in received["specsense/roof/changes"]] == [None] * 3
    assert received["specsense/roof/summary"][0]["bands"][0]["duty_cycle"] == 0.125


def test_signals_are_published_as_they_begin_and_end(broker):
    broker.start()
    messages = broker.subscribe()
    publisher = MqttPublisher(broker.url, "roof")
    publisher.broker.connect(wait=True)
    by_frame = {
        0: [news(number, "begin", 0.5, 1, day_s=MIDNIGHT) for number in range(3)],
        1: [news(0, "update", 0.5, 2, day_s=MIDNIGHT)],
        2: [news(1, "merged", 0.5, 3, day_s=MIDNIGHT), news(2, "end", 0.5, 2.5, day_s=MIDNIGHT)],
    }
    for each in typed(measured(4, by_frame, start_s=MIDNIGHT)):
        publisher(each)
    publisher.close()
    received = until_offline(messages)["specsense/roof/signals"]
    assert [each["sequence"] for each in received] == [0, 1, 2]
    assert [[(s["id"], s["phase"], s["duration_s"]) for s in each["signals"]] for each in received] == [
        [(0, "begin", 0.5), (1, "begin", 0.5), (2, "begin", 0.5)],
        [(1, "merged", 2.5), (2, "end", 2)],
        [(0, "end", 3.5)],
    ]
    assert received[0]["signals"][0]["time"] == "2025-03-01T00:00:00.500000Z"


def test_a_broker_that_is_killed_and_restarted_loses_no_change(broker):
    broker.start()
    messages = broker.subscribe()
    publisher = MqttPublisher(broker.url, "roof", backlog=1000)
    publisher.broker.connect(wait=True)
    states = {}

    def collect(count):
        while len(states) < count:
            topic, payload = messages.get(timeout=30)
            if topic.endswith("changes"):
                message = json.loads(payload)
                states[message["sequence"]] = message["changes"][0]["state"]

    for index in range(400):
        if index == 50:
            collect(50)
            broker.kill()
        if index == 350:
            broker.start()
        publisher(record(index, index % 2))
    publisher.close()
    collect(400)
    assert publisher.lost == 0
    assert list(states.items()) == [(index, ("free", "busy")[index % 2]) for index in range(400)]


def test_past_the_backlog_changes_are_counted_and_the_state_is_put_right(broker):
    publisher = MqttPublisher(broker.url, "roof", backlog=10)
    for index in range(15):
        publisher(record(index, index % 2, 0))
    publisher(record(15, 0, 1))
    assert publisher.lost == 4
    broker.start()
    messages = broker.subscribe()
    publisher.broker.connect(wait=True)
    assert publisher.broker._wait(lambda: not publisher.broker._unconfirmed)
    publisher(record(16, 0, 1))
    publisher.close()
    last = until_offline(messages)["specsense/roof/changes"][-1]
    assert (last["sequence"], last["lost"]) == (10, 4)
    assert [band["state"] for band in last["changes"]] == ["free", "busy"]


def test_the_command_uses_tls_and_credentials_from_the_environment(broker, tmp_path, monkeypatch):
    key, certificate, passwords = (tmp_path / name for name in ("key", "certificate", "passwords"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "sensor", "right"], check=True)
    broker.start(f"keyfile {key}", f"certfile {certificate}", f"password_file {passwords}")
    messages = broker.subscribe(lambda c: (c.tls_set(str(certificate)), c.username_pw_set("sensor", "right")))
    url = broker.url.replace("mqtt", "mqtts")

    with pytest.raises(RuntimeError, match="certificate"):
        MqttPublisher(url).broker.connect(wait=True)
    for name, value in {"CA_FILE": certificate, "USERNAME": "sensor", "PASSWORD": "wrong"}.items():
        monkeypatch.setenv(f"SPECSENSE_MQTT_{name}", str(value))
    with pytest.raises(RuntimeError, match="refused the connection"):
        MqttPublisher(url).broker.connect(wait=True)
    monkeypatch.setenv("SPECSENSE_MQTT_PASSWORD", "right")
    done = cli("live", "--device", FAST_SIM, "--duration", "0.2", "--mqtt", url, "--name", "roof")
    assert done.returncode == 0, done.stderr
    assert until_offline(messages)["specsense/roof/summary"][0]["bands"][4]["duty_cycle"] > 0.9


def test_a_broker_that_is_not_there_is_named(broker):
    with pytest.raises(RuntimeError, match=f"cannot reach the MQTT broker at 127.0.0.1:{broker.port}"):
        MqttPublisher(broker.url).broker.connect(wait=True)


@pytest.mark.parametrize(
    ("url", "name", "cause"),
    [
        ("mqtt://me:secret@127.0.0.1", "a", "SPECSENSE_MQTT_PASSWORD"),
        ("http://127.0.0.1", "a", "not a broker's URL"),
        ("mqtt://127.0.0.1/a/#", "a", "not a broker's URL"),
        ("mqtt://127.0.0.1", "a/+", "leave out"),
    ],
)
def test_bad_addresses_are_refused_before_any_connection(url, name, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        MqttPublisher(url, name)
    assert "secret" not in str(caught.value)
