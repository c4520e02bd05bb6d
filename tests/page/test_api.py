"""The JSON endpoints and the metrics, over loopback HTTP."""

import gzip
import json
import math

import pytest
from gnuradio.specsense.station.store.rows import Alert
from gnuradio.specsense.station.web import metrics
from page_support import HOSTILE, Clock, fill
from prometheus_client.parser import text_string_to_metric_families
from station_support import signal
from survey_support import MIDNIGHT

LISTS = ("emitters", "channels", "sensors", "events", "alerts")


def samples(running):
    reply = running.request("/metrics")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    found = {}
    for family in text_string_to_metric_families(reply.text):
        for sample in family.samples:
            found.setdefault(sample.name.removeprefix("specsense_"), []).append(sample)
    return found


def test_an_empty_store_gives_empty_arrays(monitor):
    assert [monitor.api(name) for name in LISTS] == [[]] * len(LISTS)
    assert monitor.api("live")["spectrum"] is None
    assert monitor.api("occupancy")["grid"] is None
    assert samples(monitor)["store_limit_bytes"][0].value == 1e9


def test_channels_have_their_states_and_figures(monitor, monkeypatch):
    clock = Clock(monkeypatch)
    monitor.hear("..##", "#...", "????", start_s=clock.now_s - 1, names=["a", "b", "c"])
    busy, free, unseen = monitor.api("channels")
    assert (busy["name"], busy["low_hz"], busy["high_hz"]) == ("a", 100e6, 100.025e6)
    assert (busy["state"], busy["duty_cycle"], busy["observed_s"]) == ("busy", 0.5, 1)
    assert (free["state"], free["duty_cycle"]) == ("free", 0.25)
    assert (unseen["state"], unseen["duty_cycle"], unseen["power_db"]) == ("unknown", None, None)
    assert monitor.api("channels", low="100.03M", high="100.04M") == [free]


def test_old_recordings_give_figures_but_no_present_state(hub):
    hub.hear("##..", "....", start_s=MIDNIGHT, sensor="near")
    hub.hear("....", "....", start_s=MIDNIGHT, sensor="deaf")
    assert [(each["state"], each["duty_cycle"]) for each in hub.api("channels")] == [
        ("unknown", 0.5),
        ("unknown", 0),
    ]
    assert hub.api("channels", sensor="deaf")[0]["duty_cycle"] == 0
    assert hub.api("channels", from_="2025-03-01T00:01:00Z") == []
    assert hub.request("/healthz").status == 200
    assert [(each["is_flowing"], each["is_current"]) for each in hub.api("sensors")] == [(True, False)] * 2


def test_emitters_and_events_are_chosen_by_time_sensor_and_number(hub):
    for sensor, signals in {
        "near": [
            signal(1, "end", 1, 2, snr_db=30.0),
            signal(2, "end", 100, 101),
            signal(3, "end", 200, 201, 200e6),
        ],
        "far": [signal(1, "end", 1, 2, snr_db=None, power_db=None)],
    }.items():
        hub.intake.describe(sensor, place="a mast")
        hub.intake.signals(sensor, "first", "", signals)
    hub.commit()
    first, second = hub.api("emitters")
    assert (first["center_hz"], first["bandwidth_hz"], first["count"]) == (100.0125e6, 25e3, 2)
    assert (first["first_seen"], first["last_seen"]) == (
        "2025-03-01T00:00:01.000000Z",
        "2025-03-01T00:01:41.000000Z",
    )
    assert hub.api("emitters", sensor="far") == hub.api("emitters", limit=1) == [first]
    assert hub.api("emitters", from_="2025-03-01T01:02:00+01:00") == [second]
    events = hub.api("events")
    assert [each["start"][11:19] for each in events] == ["00:03:20", "00:01:40", "00:00:01"]
    assert [(each["sensor"], each["snr_db"]) for each in events[-1]["hearings"]] == [
        ("near", 30),
        ("far", None),
    ]
    assert hub.api("events", sensor="far") == hub.api("events", to="2025-03-01T00:01Z") == events[-1:]
    assert hub.api("events", emitter=first["id"]) == events[1:]
    assert hub.api("events", limit=2) == events[:2]


def test_alerts_and_sensors_keep_their_names(hub, tmp_path):
    fill(hub, tmp_path)
    newest, older = hub.api("alerts")
    assert (newest["sensor"], newest["text"], newest["kind"]) == (HOSTILE, HOSTILE, "new_emitter")
    assert newest["time"].endswith("Z")
    assert hub.api("alerts", sensor="shed") == hub.api("alerts", to=newest["time"]) == [older]
    (sensor,) = hub.api("sensors", sensor=HOSTILE)
    assert (sensor["place"], sensor["reopenings"], sensor["trouble"]) == (HOSTILE, 2, None)
    assert hub.api("sensors", to="2020-01-01") == []


@pytest.mark.parametrize("name", LISTS)
def test_a_bad_parameter_gets_a_sentence(monitor, name):
    for query, words in {
        "from=yesterday": "In the parameter from, 'yesterday' is not a time",
        "to=2025-02-30": "In the parameter to",
        "from=2025-03-02&to=2025-03-01": "must be before",
        "limit=0": "whole number from 1",
        "limit=-1": "whole number from 1",
        "limit=%C2%B2": "whole number from 1",
        "limit=9999999": "whole number from 1",
        "limit=1&limit=2": "given twice",
        "sensor=%27%20OR%201=1--%00%ff": "There is no sensor",
        "token=secret": "no parameter 'token'",
        f"limit={'9' * 5000}": "longer than",
    }.items():
        reply = monitor.request(f"/api/{name}?{query}")
        assert (reply.status, reply.headers.get_content_type()) == (400, "text/plain")
        assert words in reply.text
        assert reply.text.endswith(".\n")


def test_large_answers_are_compressed_for_those_who_ask(monitor):
    monitor.hear(*["#..."] * 50, start_s=MIDNIGHT)
    reply = monitor.request("/api/channels", Accept_Encoding="gzip")
    assert reply.headers["content-encoding"] == "gzip"
    assert json.loads(gzip.decompress(reply.body)) == monitor.api("channels")


def test_a_store_that_has_gone_is_said_to_have(monitor):
    monitor.intake.store.path.rename(monitor.intake.store.path.with_name("moved"))
    reply = monitor.request("/api/emitters")
    monitor.intake.store.path.with_name("moved").rename(monitor.intake.store.path)
    assert (reply.status, reply.text) == (503, "The store cannot be read. Is its file still there?\n")


def test_metrics_tell_of_sensors_channels_alerts_and_messages(hub, tmp_path, monkeypatch):
    Clock(monkeypatch)
    fill(hub, tmp_path)
    hub.intake.describe('two\nlines"} 1', reopenings="many")
    hub.intake.alert(Alert(key="3", sensor="shed", kind="made up", time_s=0, text=""))
    hub.commit()
    found = samples(hub)
    up = {each.labels["sensor"]: each.value for each in found["sensor_up"]}
    assert up == {HOSTILE: 1, "mast": 1, "shed": 1, 'two\nlines"} 1': 0}
    assert found["channel_state"][0].labels == {
        "low_hz": "100000000",
        "high_hz": "100025000",
        "name": HOSTILE,
    }
    for name, values in {"channel_state": [1, 0, 0], "channel_duty_cycle": [1, 0.5, 0]}.items():
        assert [each.value for each in found[name]] == pytest.approx([*values, math.nan], nan_ok=True)
    raised = {each.labels["kind"]: each.value for each in found["alerts_total"] if each.value}
    assert raised == {"new_emitter": 1, "silent": 1, "other": 1}
    assert (found["hub_messages_total"][0].value, found["hub_malformed_total"][0].value) == (7, 2)
    assert 0 < found["store_used_bytes"][0].value < 1e6


def test_metrics_have_a_bounded_number_of_series(monitor):
    monitor.hear(*["#..."] * (metrics.MOST_CHANNELS + 5))
    found = samples(monitor)
    assert len(found["channel_state"]) == len(found["channel_duty_cycle"]) == metrics.MOST_CHANNELS
    assert found["channels"][0].value == metrics.MOST_CHANNELS + 5
