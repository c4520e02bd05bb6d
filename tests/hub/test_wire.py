"""What a publisher sends, a hub reads back."""

import json
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.specsense.analysis.activity import Activity
from gnuradio.specsense.analysis.tally import SUMS, Tally
from gnuradio.specsense.outputs.mqtt.publisher import MqttPublisher
from gnuradio.specsense.outputs.mqtt.summary import MOST_BINS, MOST_RUNS, MOST_SIGNALS
from gnuradio.specsense.station.hub.messages import MOST_BYTES, MOST_CHANNELS
from gnuradio.specsense.station.publisher import StationPublisher
from gnuradio.specsense.station.store.rows import Alert
from hub_support import plain_summary, signals_message
from msgspec.structs import replace as changed
from station_support import frames, readings, signal
from survey_support import MIDNIGHT, grid

URL = "mqtt://127.0.0.1"


def publish(records, **options):
    publisher = MqttPublisher(URL, "roof", **options)
    for record in records:
        publisher(record)
    publisher.close()


def deliver(sent, desk):
    for topic, payload in sent:
        if topic != "changes":
            desk.take(topic, payload)
    assert desk.told == []


def bodies(sent, topic):
    return [json.loads(payload) for each, payload in sent if each == topic]


def test_a_reading_survives_the_wire(sent, desk):
    states = np.random.default_rng(1).integers(0, 3, (100, 4))
    states[-1] = 1, 1, 0, 2
    options = {
        "faint": np.array([False, True, False, False]),
        "low_hz": [103e6, 100e6, 102e6, 101e6],
        "names": ["d", "a", "c", "b"],
        "gain_db": 30.0,
        "power_dbm": np.full(4, -70.0),
        "spectrum_db": np.linspace(-90, -60, 2 * MOST_BINS),
    }
    (original,) = readings(states, **options)
    publish(frames(states, **options))
    deliver(sent, desk)
    (reading,) = desk.readings
    tally = reading.tally
    assert (tally.bands, tally.gain_db, tally.frames) == (original.tally.bands, 30, 100)
    assert (tally.start_s, tally.end_s) == pytest.approx((MIDNIGHT, MIDNIGHT + 1), abs=1e-6)
    np.testing.assert_allclose(tally.sums, original.tally.sums, rtol=3e-3)
    np.testing.assert_allclose(tally.peaks, original.tally.peaks, rtol=3e-3)
    np.testing.assert_allclose(tally.calibrated["power_dbm"].mean_db, -70)
    (spectrum,) = tally.spectra.values()
    np.testing.assert_allclose(spectrum.mean_db, np.linspace(-90, -60, MOST_BINS), atol=0.1)
    assert (reading.state.tolist(), reading.is_clear.tolist()) == ([1, 1, 0, 2], [True, False, False, False])
    for kind in ("observed", "clear", "faint"):
        got, expected = getattr(reading.activity, kind), getattr(original.activity, kind)
        np.testing.assert_allclose(np.array(got), np.array(expected), rtol=0, atol=1e-5)


def test_a_restless_band_is_coarsened_and_keeps_its_time_on_the_air(sent, desk):
    states = np.random.default_rng(2).random((3000, 200)) < 0.3
    publish(frames(states), period=30)
    deliver(sent, desk)
    (activity,) = (each.activity for each in desk.readings)
    assert 400 < activity.size <= MOST_RUNS and 0.01 < activity.step_s < 30
    np.testing.assert_allclose(activity.clear.seconds(200), states.sum(axis=0) / 100, atol=1e-3)


def test_a_host_clock_s_jitter_is_not_sent_and_loses_no_time(sent, desk):
    rng = np.random.default_rng(5)
    states = rng.random((500, 2)) < 0.3
    publish(
        changed(each, time=(each.time[0], each.time[1] + rng.uniform(0, 0.009)))
        for each in frames(states, clock="host")
    )
    deliver(sent, desk)
    activity = desk.readings[0].activity
    assert activity.step_s == 0.25 and activity.size <= 2 * 2 * 21
    np.testing.assert_allclose(activity.observed.seconds(2), 5, atol=1e-3)
    np.testing.assert_allclose(activity.clear.seconds(2), states.sum(axis=0) / 100, atol=1e-3)


def test_the_most_channels_fit_a_message(sent, desk):
    rng = np.random.default_rng(3)
    records = [
        changed(each, power_db=rng.normal(-80, 5, MOST_CHANNELS), snr_db=rng.normal(20, 5, MOST_CHANNELS))
        for each in frames(rng.random((7, MOST_CHANNELS)) < 0.3, frame_s=0.010667)
    ]
    publish(records)
    deliver(sent, desk)
    assert len(sent[-1][1]) < MOST_BYTES and len(desk.readings[0].tally.bands) == MOST_CHANNELS


def test_a_new_gain_or_a_clock_that_is_set_ends_a_summary(sent):
    first, second, third = frames(grid("###"), gain_db=10.0)
    publish([changed(first, time=(5, 0.0)), second, changed(third, gain_db=20.0)])
    told = [
        (each["time"][:4], each["period_s"], each["detail"]["gain_db"]) for each in bodies(sent, "summary")
    ]
    assert told == [("1970", 0.01, 10), ("2025", 0.01, 10), ("2025", 0.01, 20)]


def test_a_hub_that_starts_late_learns_of_a_steady_carrier(sent, desk):
    records = list(frames(np.ones((200, 1))))
    records[0].signals = [signal(7, "begin", 0, 0.01)]
    publish(records, period=1)
    desk.take("summary", bodies(sent, "summary")[-1], is_retained=True)
    (event,) = desk.saved(lambda reader: reader.latest_events())
    assert event.is_open and (event.start_s, event.end_s) == pytest.approx((MIDNIGHT, MIDNIGHT + 2), abs=1e-5)


def test_many_signals_are_sent_in_several_messages(sent):
    (record,) = frames(grid("#"))
    publish([changed(record, signals=[signal(each, "end", 0, 0.01) for each in range(MOST_SIGNALS + 5)])])
    assert [len(each["signals"]) for each in bodies(sent, "signals")] == [MOST_SIGNALS, 5]


def test_a_plain_summary_needs_only_the_documented_keys(desk):
    message = plain_summary("roof", 10, [0.58, 0, None, None])
    message["bands"][0] |= {"name": "A", "power_dbm": -60}
    message["bands"][3] |= {"state": "unknown", "observed_s": 0}
    desk.take("signals", signals_message("roof", 0, signal(0, "begin", 0, 1)))
    desk.take("summary", message)
    assert desk.readings[0].signals is None
    tally = desk.saved(lambda reader: reader.tally())
    np.testing.assert_allclose(tally.duty_cycle, [0.58, 0, np.nan, np.nan], atol=1e-6)
    np.testing.assert_allclose(tally["observed_s"], [10, 10, 10, 0])
    assert tally.bands[0][2] == "A" and tally.calibrated["power_dbm"].mean_db[0] == pytest.approx(-60)
    assert np.isnan(tally.figures()["power_db"]).all()
    assert desk.saved(lambda reader: reader.latest_events())[0].is_open


def test_a_monitor_sums_up_each_watch_every_few_seconds(sent, desk):
    rng = np.random.default_rng(4)
    fm = readings(rng.random((1200, 2)) < 0.5, watch="FM")
    ism = readings(rng.random((300, 1)) < 0.5, watch="ISM", low_hz=[433e6], start_s=MIDNIGHT + 12)
    with StationPublisher(URL, "roof") as publisher:
        for reading in fm + ism:
            publisher.on_reading(reading)
    told = [(each["watch"], each["sequence"], each["period_s"]) for each in bodies(sent, "summary")]
    assert told == [("FM", 0, 5), ("FM", 1, 5), ("FM", 2, 2), ("ISM", 3, 3)]
    assert [band["state"] == "busy" for band in bodies(sent, "changes")[0]["changes"]] == list(fm[0].state)
    deliver(sent, desk)
    got, expected = (Tally.sum_of(each.tally for each in some) for some in (desk.readings, fm + ism))
    np.testing.assert_allclose(got.sums, expected.sums, rtol=3e-3, err_msg=str(SUMS))
    got, expected = (Activity.joined([each.activity for each in some]) for some in (desk.readings, fm + ism))
    np.testing.assert_allclose(np.array(got.clear), np.array(expected.clear), rtol=0, atol=1e-5)


def test_a_monitor_tells_of_each_signal_s_start_and_end(sent):
    news = [
        [signal(0, "update", 0.5, 1), signal(1, "update", 0.7, 1), signal(2, "end", 0.1, 0.2)],
        [signal(0, "update", 0.5, 2), signal(1, "merged", 0.7, 1)],
        [signal(0, "end", 0.5, 2.5)],
    ]
    with StationPublisher(URL, "roof") as publisher:
        for reading, signals in zip(readings(np.ones((300, 1))), news, strict=True):
            publisher.on_reading(replace(reading, signals=signals))
    told = [[(each["id"], each["phase"]) for each in body["signals"]] for body in bodies(sent, "signals")]
    assert told == [[(0, "begin"), (1, "begin"), (2, "end")], [(1, "merged")], [(0, "end")]]


def test_a_monitor_s_alerts_and_facts_reach_the_store(sent, desk):
    alert = Alert(key="a", sensor="roof", kind="new_emitter", time_s=MIDNIGHT, text="New.", center_hz=1e8)
    watches = [{"name": "FM", "low_hz": 88e6, "high_hz": 108e6, "is_swept": True, "share": 0.5}]
    with StationPublisher(URL, "roof") as publisher:
        publisher.on_facts("roof", {"place": "<b>Roof</b>", "trouble": "It is gone.", "watches": watches})
        publisher.on_tick(0)
        publisher.on_tick(0)
        publisher.on_alert(alert, is_new=True)
        publisher.on_alert(changed(alert, recording="a"), is_new=False)
        publisher.on_facts("roof", {"trouble": None})
    assert len(bodies(sent, "facts")) == 2
    deliver(sent + sent[1:2], desk)
    assert desk.facts() == {"roof": {"place": "<b>Roof</b>", "watches": watches, "lost_messages": 0}}
    assert desk.saved(lambda reader: reader.alerts()) == [changed(alert, recording="a")]
