"""The real command, on the simulated radio in real time."""

import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import sigmf
from gnuradio.specsense.core.times import parse_time_ns
from gnuradio.specsense.station.store.reader import StoreReader
from live_support import FM_STATIONS_MHZ, SIM
from standin_support import environment, needs_standins, settings_in

ROOF = """
name = "roof"
store = "roof.db"

[radio]
device = "driver=specsense_sim"

[[watch]]
name = "FM"
range = "88M:108M"
channel_width = "200k"
channel_anchor = "100k"

[[watch]]
name = "ISM"
range = "433M:435M"
"""


def lone(device, more="", range_text="99M:101M"):
    return f'[radio]\ndevice = "{device}"\n[[watch]]\nname = "FM"\nrange = "{range_text}"\n{more}'


def listed_mhz(monitor):
    return {round(each["center_hz"] / 1e6, 1) for each in monitor.api("emitters")}


def has_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def recorded(monitor, tmp_path):
    """The only alert, and its recording as SigMF's own library reads it."""
    monitor.until(lambda: any(each["recording"] for each in monitor.api("alerts")))
    assert monitor.status(signal.SIGTERM) == 0
    with StoreReader(tmp_path / "station.db") as store:
        (alert,) = store.alerts()
    recording = sigmf.sigmffile.fromfile(
        str(tmp_path / "station-recordings" / f"{alert.recording}.sigmf-meta")
    )
    recording.validate()
    return alert, recording


def test_emitters_are_listed_and_outlast_a_kill(start):
    monitor, wanted_mhz = start(ROOF), {*FM_STATIONS_MHZ, 434.5}
    monitor.until(lambda: wanted_mhz <= listed_mhz(monitor))
    radio, before = monitor.radio_process, monitor.api("emitters")
    assert monitor.status(signal.SIGKILL) == -signal.SIGKILL
    monitor.until(lambda: has_gone(radio), may_end=True)

    monitor = start(ROOF)
    after = {each["id"]: each["first_seen"] for each in monitor.api("emitters")}
    assert wanted_mhz <= listed_mhz(monitor)
    assert all(after[each["id"]] == each["first_seen"] for each in before if each["center_hz"] < 200e6)
    assert monitor.status(signal.SIGINT) == 0


def test_a_late_transmitter_raises_one_alert_whose_recording_holds_its_start(start, tmp_path):
    device = f"{SIM},carrier=100.2e6,carrier_dbm=-100,carrier_after=6"
    monitor = start(lone(device, '[alerts]\nlearning = "1s"\nrecord_length = "1.5s"'))
    alert, recording = recorded(monitor, tmp_path)
    assert alert.kind == "new_emitter" and alert.center_hz == pytest.approx(100.2e6, abs=5e3)

    power, rate_hz = np.abs(recording.read_samples()) ** 2, recording.get_global_field("core:sample_rate")
    (annotation,), (capture,) = recording.get_annotations(), recording.get_captures()
    on_from = np.flatnonzero(power > np.median(power) / 2)[0]
    assert on_from / rate_hz == pytest.approx(0.1, abs=0.005)
    assert power[: on_from - 20].mean() < power[on_from:].mean() / 100
    assert annotation["core:sample_start"] == pytest.approx(on_from, abs=0.002 * rate_hz)
    assert parse_time_ns(capture["core:datetime"]) / 1e9 + on_from / rate_hz == pytest.approx(
        alert.time_s, abs=0.005
    )
    assert not recording.get_global_field("specsense:extract")["lacks_start"]
    assert len(power) / rate_hz <= 1.61


def test_watches_take_turns_with_no_ghosts_and_a_swept_one_parks_to_record(start, tmp_path):
    """Each watch follows one with a station where it has none, at another gain or rate."""
    began_s = time.time()
    (tmp_path / "expected.csv").write_text("low_hz,high_hz,name\n93.2e6,93.4e6,Local\n")
    monitor = start(
        f"""
        cycle = "1.5s"
        [radio]
        device = "{SIM},stale=0.1"
        [[watch]]
        name = "swept"
        range = "93M:96M"
        channel_width = "200k"
        [[watch]]
        name = "empty"
        range = "200M:202M"
        gain = 40
        [[watch]]
        name = "fixed"
        range = "104M:105M"
        rate = "1.2M"
        gain = 20
        [alerts]
        expected = "expected.csv"
        record_length = "0.3s"
        """,
    )

    def has_had_turns():
        fixed = [each for each in monitor.api("events") if each["center_hz"] > 100e6]
        return sum(each["duration_s"] for each in fixed) > 2

    monitor.until(has_had_turns)
    alert, recording = recorded(monitor, tmp_path)
    with StoreReader(tmp_path / "station.db") as store:
        events, tally = list(store.events()), store.tally()
    assert sorted(round(each.center_hz / 1e6, 1) for each in events) == [94.9, 104.3]
    assert not any(each.is_open for each in events)
    assert all(began_s < each.start_s and each.start_s + 1.5 < each.end_s < time.time() for each in events)

    low_hz = np.array([band[0] for band in tally.bands])
    observed_s = [
        tally["observed_s"][(low_hz >= hz) & (low_hz < hz + 4e6)].max() for hz in (93e6, 104e6, 200e6)
    ]
    assert min(observed_s) > 0 and sum(observed_s) < tally.end_s - tally.start_s
    assert (tally["busy_s"] / tally["observed_s"])[low_hz >= 200e6].max() < 0.03

    assert (alert.kind, alert.watch) == ("unlisted", "swept")
    assert recording.get_global_field("specsense:extract")["lacks_start"]
    power_db = 10 * np.log10((np.abs(recording.read_samples()) ** 2)[200:-200])
    for part in np.array_split(
        power_db, 10
    ):  # The station from end to end. Its median is 1.6 dB under its mean
        assert np.median(part) + 1.6 == pytest.approx(alert.level_db, abs=2)


def test_a_radio_that_hangs_or_crashes_is_reopened_and_that_time_is_unknown(start, tmp_path):
    monitor = start(lone(f"{SIM},hang_after=2"))
    hung = monitor.radio_process
    monitor.until(lambda: "no samples" in (monitor.sensor["trouble"] or ""))
    assert not monitor.is_healthy and has_gone(hung)
    assert {each["state"] for each in monitor.api("channels")} == {"unknown"}
    assert not any(each["is_open"] for each in monitor.api("events"))

    monitor.until(lambda: monitor.sensor["reopenings"] == 1)
    os.kill(monitor.radio_process, signal.SIGKILL)
    monitor.until(lambda: "ended unexpectedly" in monitor.said)
    assert monitor.status(signal.SIGTERM) == 0
    with StoreReader(tmp_path / "station.db") as store:
        tally = store.tally()
    assert 0 < tally["observed_s"].max() < 4.1 < tally.end_s - tally.start_s


@needs_standins
def test_a_radio_that_is_absent_at_the_start_is_waited_for(start):
    monitor = start(lone("driver=rtlsdr"), env=environment("rtlsdr", count=0))
    assert "no such radio" in monitor.until(lambda: monitor.sensor.get("trouble"))
    assert not monitor.is_healthy
    assert monitor.status(signal.SIGTERM) == 0


@needs_standins
def test_a_real_driver_takes_each_watchs_gain(start, tmp_path):
    text = lone("driver=rtlsdr", 'gain = 19.7\n[[watch]]\nrange = "104M:105M"\ngain = 40.2')
    monitor = start(f'cycle = "1s"\n{text}', env=environment("rtlsdr", log=tmp_path / "settings"))
    monitor.until(lambda: listed_mhz(monitor) >= {99.5, 100.7, 104.3})
    gains_db = {
        round(each["center_hz"] / 1e6, 1): each["hearings"][0]["gain_db"] for each in monitor.api("events")
    }
    assert gains_db == {99.5: 19.7, 100.7: 19.7, 104.3: 40.2}
    assert {19.7, 40.2} == set(settings_in(tmp_path / "settings")["gain_db"][-2:])


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (lone("driver=rtlsrd"), "radio.device: no driver"),
        (lone(SIM, range_text="7G:7.1G"), 'watch[1].range (of "FM"): the radio cannot tune'),
        (lone(SIM, "gain = 90"), 'watch[1].gain (of "FM"): the radio cannot'),
        (lone(SIM).replace("[[", 'rate = "50M"\n[['), "radio.rate: the radio cannot"),
    ],
    ids=["device", "range", "gain", "rate"],
)
def test_what_the_radio_refuses_is_named_and_not_tried_again(start, text, key):
    monitor = start(text)
    assert monitor.status() == 2 and key in monitor.said


def test_a_mistake_or_a_check_makes_no_store(start, tmp_path):
    monitor = start(ROOF.replace("channel_width", "chanel_width"))
    assert monitor.status() == 2 and "chanel_width" in monitor.said and "channel_width?" in monitor.said
    assert start(ROOF, "--check").status() == 0
    assert {each.suffix for each in tmp_path.iterdir()} == {".toml", ".log"}


def test_a_store_that_fails_ends_the_run(start):
    monitor = start(lone(SIM))
    radio = monitor.radio_process
    resource.prlimit(monitor.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    assert monitor.status() == 1 and "station.db cannot be used" in monitor.said
    assert has_gone(radio)
