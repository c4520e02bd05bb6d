"""Whatever a message holds, the hub goes on, and its store stays sound."""

import copy
import json
import math
import sqlite3
import time
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from gnuradio.specsense.core.times import format_time
from gnuradio.specsense.outputs.mqtt.summary import MOST_RUNS, MOST_SIGNALS
from gnuradio.specsense.station.hub import receiver
from gnuradio.specsense.station.hub.messages import MOST_BYTES, MOST_CHANNELS
from gnuradio.specsense.station.publisher import StationPublisher
from gnuradio.specsense.station.store import events
from gnuradio.specsense.station.store.rows import Alert
from hub_support import plain_summary
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from station_support import readings, signal
from survey_support import MIDNIGHT, grid

GONE = object()


@pytest.fixture
def good(sent):
    """A whole message of each kind, by topic."""
    levels = {"power_dbm": np.full(2, -70.0), "spectrum_db": np.full(3, -80.0)}
    (reading,) = readings(grid("#.##", "..#?"), faint=np.array([False, True]), **levels)
    watches = [{"name": "FM", "low_hz": 88e6, "high_hz": 108e6, "is_swept": True, "share": 1}]
    with StationPublisher("127.0.0.1", "roof") as publisher:
        publisher.on_reading(
            replace(reading, signals=[signal(0, "end", 0, 0.01), signal(1, "update", 0, 0.04)])
        )
        publisher.on_alert(Alert(key="a", sensor="roof", kind="unlisted", time_s=MIDNIGHT, text="A."), True)
        publisher.on_facts("roof", {"place": "Roof", "latitude": 52.0, "watches": watches})
    messages = {topic: json.loads(payload) for topic, payload in sent if topic != "changes"}
    return messages | {"plain": plain_summary("roof", 0, [0.5, 0])}


def altered(message, path, value):
    message = parent = copy.deepcopy(message)
    for key in path[:-1]:
        parent = parent[key]
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return message


def paths_in(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [each for key in keys for each in [(*path, key), *paths_in(value[key], (*path, key))]]


def topic_of(kind):
    return "summary" if kind == "plain" else kind


FAULTS = [
    ("plain", "version", 2, "malformed"),
    ("plain", "sensor", "cellar", "malformed"),
    ("plain", "run", "x" * 1000, "malformed"),
    ("plain", "time", None, "undated"),
    ("plain", "time", "1999-12-31T23:59:59Z", "malformed"),
    ("plain", "time", format_time(time.time() + 2 * 86400), "malformed"),
    ("plain", "time", "yesterday", "malformed"),
    ("plain", "time", 1_740_787_200, "malformed"),
    *(("plain", "period_s", each, "malformed") for each in (-10, 0, 5, 1e9, math.nan, math.inf, "10", GONE)),
    ("plain", "bands", {}, "malformed"),
    ("plain", "bands.0.duty_cycle", 1.01, "malformed"),
    ("plain", "bands.0.observed_s", 11, "malformed"),
    ("plain", "bands.0.state", "idle", "malformed"),
    ("plain", "bands.0.high_hz", 99e6, "malformed"),
    ("plain", "bands.1", plain_summary("roof", 0)["bands"][0], "malformed"),
    ("plain", "bands", plain_summary("roof", 0, [0] * (MOST_CHANNELS + 1))["bands"], "oversized"),
    ("summary", "sequence", -1, "malformed"),
    ("summary", "detail.figures.air_s", [0.01], "malformed"),
    ("summary", "detail.figures.air_s", [[0.01], [0.01]], "malformed"),
    ("summary", "detail.figures.air_s", 0.04, "malformed"),
    ("summary", "detail.figures.visits", None, "malformed"),
    ("summary", "detail.figures.busy_s", GONE, "malformed"),
    ("summary", "detail.figures.peak_power_dbm", GONE, "malformed"),
    ("summary", "detail.figures.power_db", 1e30, "malformed"),
    ("summary", "detail.clear_bands", [2], "malformed"),
    ("summary", "detail.activity.clear.band.0", 2, "malformed"),
    ("summary", "detail.activity.clear.band.0", -1, "malformed"),
    ("summary", "detail.activity.clear.end_s", 1e6, "malformed"),
    ("summary", "detail.activity.clear.share", None, "malformed"),
    ("summary", "detail.activity.clear.band", [0] * MOST_RUNS, "oversized"),
    ("summary", "detail.spectra.0.peak_power_db", [-80], "malformed"),
    ("summary", "open_signals.0.duration_s", -1, "malformed"),
    ("signals", "signals.1.duration_s", 1e10, "malformed"),
    ("signals", "signals.1.id", 2**63, "malformed"),
    ("signals", "signals.1.rate_hz", 0, "malformed"),
    ("signals", "signals.1.time", None, "undated"),
    ("alerts", "alert.sensor", "cellar", "malformed"),
    ("alerts", "alert.time_s", 1e300, "malformed"),
    ("alerts", "alert.text", "x" * 10_000, "malformed"),
    ("facts", "facts.latitude", 91, "malformed"),
    ("facts", "facts.place", {"a": 1}, "malformed"),
    ("facts", "facts.watches.0.low_hz", "low", "malformed"),
]


def test_each_fault_is_counted_and_nothing_of_its_message_is_stored(desk, good):
    faults = [
        *FAULTS,
        ("signals", "signals", good["signals"]["signals"] * MOST_SIGNALS, "malformed"),
        ("facts", "facts.watches", good["facts"]["facts"]["watches"] * 1000, "malformed"),
    ]
    for kind, path, value, counter in faults:
        before = dict(desk.counts)
        keys = [int(key) if key.isdigit() else key for key in path.split(".")]
        desk.take(topic_of(kind), altered(good[kind], keys, value))
        assert [key for key in before if desk.counts[key] != before[key]] == ["messages", counter], (
            kind,
            path,
        )
    assert len(desk.told) == 3 and desk.facts() == {}
    for kind, message in good.items():
        desk.take(topic_of(kind), message)
    assert desk.counts["messages"] == sum(desk.counts.values()) == 5 and len(desk.readings) == 2


def test_what_is_no_message_is_counted(desk, good):
    nested = (
        json.dumps(good["plain"]).encode().replace(b"{", b'{"x":' + b"[" * 10**6 + b"]" * 10**6 + b",", 1)
    )
    junk = [
        b"null",
        b"[]",
        b"{",
        b"\xff\xfe",
        b'{"sensor":"\xff"}',
        b'{"run":"\\ud800"}',
        b"[" * 10**6,
        nested,
    ]
    for topic in receiver.TOPICS:
        for payload in [*junk, b" " * (MOST_BYTES + 1)]:
            desk.take(topic, payload)
    desk.take("summary", plain_summary("", 0), sensor="")
    desk.take("summary", b"")  # As one clears a retained message
    assert (desk.counts["malformed"], desk.counts["oversized"]) == (
        len(receiver.TOPICS) * len(junk) + 1,
        len(receiver.TOPICS),
    )
    assert desk.facts() == {}


def test_a_station_states_only_its_own_known_facts(desk, good):
    good["facts"]["facts"] = {"connection": "x", "lost_messages": 9} | {str(each): 1 for each in range(1000)}
    desk.take("facts", good["facts"])
    assert desk.facts() == {"roof": {"lost_messages": 0}}


def test_activity_that_its_figures_contradict_is_not_believed(desk, good):
    good["summary"]["detail"]["figures"] |= dict.fromkeys(
        ["observed_s", "busy_s", "air_s", "snr_measured_s"], 0
    )
    desk.take("summary", good["summary"])
    assert desk.saved(lambda reader: reader.tally())["observed_s"].tolist() == [0, 0]


def test_a_message_that_fails_halfway_is_taken_back_but_a_full_disk_ends_the_hub(desk, good, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(events, "give_up", Mock(side_effect=ZeroDivisionError))
        desk.take("summary", good["summary"])
        patched.setattr(events, "give_up", Mock(side_effect=sqlite3.OperationalError("disk is full")))
        with pytest.raises(RuntimeError, match="disk is full"):
            desk.take("summary", good["summary"])
    assert desk.counts["malformed"] == 1
    assert desk.saved(lambda reader: (reader.tally().bands, reader.emitters())) == ([], [])
    desk.take("summary", good["summary"])
    assert len(desk.readings) == 1


@pytest.mark.filterwarnings("error")
def test_the_highest_levels_do_not_overflow_the_store(desk, good):
    detail = good["summary"]["detail"]
    detail["figures"] |= {key: 999 for key in detail["figures"] if "_db" in key}
    detail["spectra"][0] |= {"power_db": [999, None, -999], "peak_power_db": [999] * 3}
    desk.take("summary", good["summary"])
    tally = desk.saved(lambda reader: reader.tally(sensor="roof"))
    (spectrum,) = tally.spectra.values()
    highest_db = [tally.figures()["snr_db"][0], tally.calibrated["power_dbm"].mean_db[0], spectrum.mean_db[0]]
    assert highest_db == pytest.approx([300] * 3)


def test_a_name_cannot_steer_the_terminal(desk):
    desk.take("status", b"?", sensor="\x1b[2J")
    assert desk.told[0].isprintable()


ODD_VALUES = st.one_of(
    st.sampled_from(
        [GONE, None, 0, -1, 1, 1e-9, 1e-300, 999.9, -999.9, 9e14, 1e308, 2**53, 2**64, "", [], {}]
    ),
    st.floats(),
    st.floats(0, 1),
    st.recursive(st.none() | st.booleans() | st.integers() | st.text(max_size=5), st.lists, max_leaves=4),
)


@pytest.mark.filterwarnings("error")
def test_no_altered_message_is_raised_or_spoils_the_store(desk, good, monkeypatch):
    monkeypatch.setattr(receiver, "TOLD_EVERY_S", 0)
    runs = iter(range(10**6))

    @settings(max_examples=600, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(["summary", "summary", *sorted(good)]), st.integers(1, 3), st.data())
    def take_one(kind, changes, data):
        message = good[kind] | {"run": next(runs)}
        for _ in range(changes):
            message = altered(message, data.draw(st.sampled_from(paths_in(message))), data.draw(ODD_VALUES))
        desk.take(topic_of(kind), message)

    take_one()
    assert len(desk.readings) > 10 and desk.counts["malformed"] > 100
    assert not any("could not be stored" in each for each in desk.told)
    for sensor in (None, "roof"):
        tally = desk.saved(lambda reader, sensor=sensor: reader.tally(sensor=sensor))
        assert np.isfinite(tally.sums).all() and (tally.sums >= 0).all() and np.isfinite(tally.peaks).all()
        assert not (tally.duty_cycle > 1 + 1e-6).any()
    for emitter in desk.saved(lambda reader: reader.emitters()):
        assert math.isfinite(emitter.center_hz + emitter.bandwidth_hz + emitter.airtime_s)
    assert desk.saved(lambda reader: list(reader.events()) and reader.alerts())
