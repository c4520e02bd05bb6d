"""The narrowband_detector block and its shipped model, in real flowgraphs."""

import re
import subprocess
import sys
import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from live_support import chain, run_until

from support import ROOT, column, flat_signal, noise, records_of, rx_time, sense, source_of, tag, tone

RATE, FRAME, BANDWIDTH = 1e6, 221, 0.135
NOISE_DB = 10 * np.log10(BANDWIDTH)  # Of support.noise, within the band


def detect(iq, tags=(), chunk=None, **options):
    if "quiet_time" not in options:
        options.setdefault("noise_db", NOISE_DB)
    detector = specsense.narrowband_detector(RATE, **options)
    if chunk:
        detector.set_max_noutput_items(chunk)
    return records_of(source_of(iq, tags), detector)


def qpsk(count, snr_db):
    """Root-raised-cosine, at ten samples a symbol, with a phase and a timing of its own."""
    impulses = np.zeros(count, complex)
    impulses[3::10] = np.exp(
        0.5j * np.pi * np.random.default_rng(5).integers(4, size=len(impulses[3::10])) + 0.4j
    )
    into_roll_off = np.clip((np.abs(np.fft.fftfreq(count)) * 10 - 0.325) / 0.35, 0, 1)
    iq = np.fft.ifft(np.fft.fft(impulses) * np.cos(np.pi / 2 * into_roll_off))
    return iq / iq.std() * np.sqrt(BANDWIDTH * 10 ** (snr_db / 10))


@pytest.mark.parametrize(("gain_db", "level"), [(-90, "told"), (60, "told"), (-70, "shown"), (40, "shown")])
def test_the_false_alarm_rate_holds_at_any_gain(gain_db, level):
    options = {"noise_db": NOISE_DB + gain_db} if level == "told" else {"quiet_time": 2000 * FRAME / RATE}
    iq = noise(10_000 * FRAME, seed=gain_db + 100) * 10 ** (gain_db / 20)
    states = column(detect(iq, pfa=0.02, **options))[:, 0]
    learning = 2000 * (level == "shown")
    assert np.flatnonzero(states == UNKNOWN).tolist() == list(range(learning))
    assert np.mean(states[learning:] == BUSY) == pytest.approx(0.02, abs=0.006)


def test_qpsk_at_3_db_is_found_and_measured():
    count = 4000 * FRAME
    records = detect(noise(count) + qpsk(count, 3), pfa=0.01)
    assert np.mean(column(records) == BUSY) > 0.993
    assert np.median(column(records, "probability")) > 0.99
    assert np.median(column(records, "snr_db")) == pytest.approx(3, abs=0.4)
    assert np.median(column(records, "power_db")) == pytest.approx(NOISE_DB + 4.76, abs=0.3)


@pytest.mark.parametrize("snr_db", [10, 30, 80])
@pytest.mark.parametrize("kind", ["qpsk", "tone", "tone near the edge", "noise"])
def test_any_strong_signal_is_busy(kind, snr_db):
    count, amplitude = 200 * FRAME, np.sqrt(BANDWIDTH * 10 ** (snr_db / 10))
    signal = {
        "qpsk": qpsk(count, snr_db),
        "tone": tone(count, 0.01, amplitude),
        "tone near the edge": tone(count, -0.06, amplitude),
        "noise": flat_signal(count, -0.2, 0.2, snr_db),
    }[kind]
    assert np.all(column(detect(noise(count) + signal)) == BUSY)


def test_a_strong_neighbour_is_not_occupancy():
    count = 2000 * FRAME
    records = detect(noise(count) + flat_signal(count, 0.1, 0.235, 40), pfa=0.01)
    assert np.mean(column(records) == BUSY) < 0.02


def test_every_whole_frame_gives_a_record_however_the_stream_is_cut():
    iq = noise(300 * FRAME + 100)
    records, cut = detect(iq, center_freq=433e6), detect(iq, center_freq=433e6, chunk=FRAME)
    assert column(records, "sample_start").tolist() == list(range(0, 300 * FRAME, FRAME))
    np.testing.assert_allclose(column(cut, "probability"), column(records, "probability"), atol=1e-4)
    assert (records[0]["low_hz"], records[0]["high_hz"]) == ([433e6 - 67_500], [433e6 + 67_500])
    assert pmt.to_python(specsense.pdu_from_record(records[0]))[0]["time"] is None


def test_frames_that_were_not_observed_are_unknown():
    iq = noise(6 * FRAME)
    iq[FRAME + 5], iq[3 * FRAME : 4 * FRAME] = np.nan, 0
    tags = [tag(0, "rx_time", rx_time(1_700_000_000, 0.9999)), tag(4 * FRAME + 9, "rx_freq", 5e8)]
    records = detect(iq, tags, pfa=1e-5)
    assert column(records)[:, 0].tolist() == [FREE, UNKNOWN, FREE, UNKNOWN, UNKNOWN, FREE]
    assert [record.get("unknown_reason") for record in records[1:5]] == [
        "not_finite",
        None,
        "dead_input",
        "cut_short",
    ]
    assert column(records, "center_hz").tolist() == [0] * 4 + [5e8] * 2
    assert records[1]["time"] == (1_700_000_001, pytest.approx(FRAME / RATE - 1e-4))


def test_a_record_has_airtime_reason_and_the_gain_of_a_tag():
    iq = noise(4 * FRAME)
    iq[:FRAME] *= 0.5
    iq[FRAME : 2 * FRAME] += tone(FRAME, 0.01, 3)
    iq[2 * FRAME : 3 * FRAME] = 0
    records = detect(iq, [tag(2 * FRAME, "rx_gain", 20), tag(3 * FRAME, "rx_gain", "high")], pfa=1e-5)
    np.testing.assert_array_equal(column(records, "airtime")[:, 0], [0, 1, np.nan, 0])
    assert [record.get("reason") for record in records] == [None, None, ["dead_input"], None]
    assert [record["gain_db"] for record in records] == [None, None, 20, 20]
    assert np.isnan(column(records, "snr_db")[:3, 0]).tolist() == [True, False, True]


@pytest.mark.parametrize("seconds", [1_700_000_000, 7])
def test_a_frame_that_spans_lost_samples_is_unknown(seconds):
    stamps = (
        (0, 0, 0.0),
        (FRAME + 100, 0, (FRAME + 100) / RATE),
        (2 * FRAME + 100, 5, 0.0),
        (4 * FRAME, 9, 0.0),
    )
    tags = [tag(sample, "rx_time", rx_time(seconds + whole, part)) for sample, whole, part in stamps]
    records = detect(noise(5 * FRAME), tags)
    assert [record.get("unknown_reason") for record in records] == [None, None, "cut_short", None, None]
    assert records[2]["time"] == ((seconds, pytest.approx(2 * FRAME / RATE)) if seconds > 1e9 else None)


def test_a_record_has_the_sensors_keys():
    assert detect(noise(FRAME))[0].keys() == sense(noise(8192))[0].keys()


def test_gaps_are_counted_and_timed_as_the_sensor_does():
    tags = [
        tag(0, "rx_time", rx_time(1_700_000_000)),
        tag(0, "rx_freq", 1e8),
        tag(20 * FRAME + 3, "rx_freq", 1e8),
    ]
    tags.append(tag(40 * FRAME, "rx_time", rx_time(1_700_000_002, 40 * FRAME / RATE)))
    records = detect(noise(100 * FRAME), tags)
    assert column(records, "gaps").tolist() == [0] * 20 + [1] * 20 + [2] * 60
    assert np.flatnonzero(column(records) == UNKNOWN).tolist() == [20]
    expected = sense(noise(100 * FRAME), tags, RATE)[2]
    assert (records[40]["time"], records[40]["elapsed_s"]) == (expected["time"], expected["elapsed_s"])


def test_clipping_is_reported():
    values = np.clip(noise(2 * FRAME).view("f4") * np.repeat(np.float32([0.2, 1]), 2 * FRAME), -1, 1)
    found = column(detect(values.view("c8")), "clipped_fraction")
    assert found == pytest.approx([0, np.mean(abs(values[2 * FRAME :]) == 1)])


def test_a_frame_with_two_gains_is_unknown_and_teaches_no_noise_level():
    iq = noise(300 * FRAME)
    iq[:100] *= 1000
    records = detect(iq, [tag(100, "rx_gain", 20)], quiet_time=200 * FRAME / RATE)
    assert [record.get("unknown_reason") for record in records[:202]] == [
        "cut_short",
        *["learning"] * 200,
        None,
    ]
    assert np.nanmax(column(records, "snr_db")) > -5


def test_live_the_host_dates_the_frames():
    started = time.time()
    record = detect(noise(FRAME), [tag(0, "rx_time", rx_time(3))], live=True)[0]
    assert record["clock"] == "host" and started - 1 < sum(record["time"]) <= time.time()


def test_live_a_stuck_receiver_is_passed_over_and_counted():
    detector, release = specsense.narrowband_detector(RATE, noise_db=NOISE_DB, live=True), threading.Event()
    stuck = specsense.record_sink(lambda record: release.wait(60))
    top = chain(blocks.vector_source_c(noise(4 * FRAME).tolist(), True), detector)
    top.msg_connect(detector, "occupancy", stuck, "in")

    def has_dropped(records):
        if records[-1]["dropped_frames"] >= 100:
            release.set()
        return release.is_set()

    run_until(top, detector, has_dropped)


def test_a_failure_ends_the_run_and_is_kept(monkeypatch):
    monkeypatch.setattr("gnuradio.specsense.sensing.narrowband.network_input", lambda *_: 1 / 0)
    detector = specsense.narrowband_detector(RATE, noise_db=NOISE_DB)
    assert records_of(source_of(noise(FRAME)), detector) == []
    assert isinstance(detector.error, ZeroDivisionError)


def test_behind_a_frequency_shift_the_radios_tags_can_be_ignored():
    records = detect(noise(2 * FRAME), [tag(9, "rx_freq", 433.7e6)], center_freq=433.92e6, follow_tags=False)
    assert column(records, "center_hz").tolist() == [433.92e6] * 2
    assert UNKNOWN not in column(records)


def test_senseless_tags_and_samples_do_not_end_the_run():
    iq = noise(4 * FRAME)
    iq[2 * FRAME + 1 : 3 * FRAME] = 3.3e38 + 3.3e38j
    tags = [
        tag(5, "rx_freq", np.nan),
        tag(6, "rx_freq", 1j),
        tag(7, "rx_time", rx_time(1_700_000_000, np.nan)),
    ]
    records = detect(iq, tags, center_freq=1e8)
    assert [record.get("unknown_reason") for record in records] == [None, None, "not_finite", None]
    assert [(record["center_hz"], record["time"]) for record in records] == [(1e8, None)] * 4


def test_a_flowgraph_that_limits_its_chunks_to_less_than_a_frame_still_runs():
    records, top = [], gr.top_block()
    source, sink = source_of(noise(10 * FRAME)), specsense.record_sink(records.append)
    detector = specsense.narrowband_detector(RATE, noise_db=NOISE_DB)
    top.connect(source, detector)
    top.msg_connect(detector, "occupancy", sink, "in")
    top.start(100)
    deadline = time.monotonic() + 20
    while len(records) < 10 and time.monotonic() < deadline:
        time.sleep(0.01)
    top.stop()
    top.wait()
    assert len(records) == 10


@pytest.mark.parametrize(
    ("setter", "value", "learning"), [("set_noise_db", NOISE_DB + 20, 0), ("learn_noise", 0.05, 226)]
)
def test_setters_replace_the_first_settings(setter, value, learning):
    detector = specsense.narrowband_detector(RATE, noise_db=NOISE_DB)
    getattr(detector, setter)(value)
    detector.set_pfa(0.3)
    detector.set_center_freq(1e8)
    records = records_of(source_of(10 * noise((learning + 1000) * FRAME)), detector)
    assert [record.get("unknown_reason") for record in records] == ["learning"] * learning + [None] * 1000
    assert np.mean(column(records)[learning:] == BUSY) == pytest.approx(0.3, abs=0.06)
    assert records[0]["center_hz"] == 1e8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "noise_db and quiet_time"),
        ({"noise_db": 0, "quiet_time": 1}, "exactly one"),
        ({"noise_db": np.nan}, "noise_db is nan"),
        ({"quiet_time": 0.001}, "give 0.0444 s or more"),
        ({"noise_db": 0, "center_freq": np.nan}, "center_freq is nan"),
        ({"noise_db": 0, "pfa": 0}, "pfa is 0"),
        ({"noise_db": 0, "model": "paper"}, "kind 'spectrum'"),
    ],
)
def test_bad_settings_are_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        specsense.narrowband_detector(RATE, **options)


def test_the_example_finds_the_true_occupancy(tmp_path):
    subprocess.run(
        ["grcc", "-o", tmp_path, ROOT / "examples/narrowband.grc"], check=True, capture_output=True
    )
    printed = subprocess.check_output([sys.executable, tmp_path / "narrowband.py"], text=True, timeout=120)
    slots = re.findall(r"transmitter (on|off):.*busy +([\d.]+)%, unknown +([\d.]+)%", printed)
    assert [sent for sent, _, _ in slots] == ["off", "on", "off", "on", "on", "off"]
    assert float(slots[0][2]) == 100
    for sent, busy, _ in slots[1:]:
        assert float(busy) > 98 if sent == "on" else float(busy) < 3
