"""What is said of a signal, and when."""

import numpy as np
import pytest
from gnuradio import specsense
from hypothesis import given, settings
from hypothesis import strategies as st
from signal_support import SECOND, Scene, assert_boxes, flat, news_of, signals_in

from support import RATE, noise, rx_time, sense, tag

HALF = SECOND // 2
BIN_HZ = RATE / 1024


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    center_hz=st.floats(-200e3, 200e3),
    width_hz=st.floats(40e3, 200e3),
    snr_db=st.floats(10, 40),
    start_s=st.floats(0.05, 0.1),
    length_s=st.floats(0.008, 0.1),
)
def test_a_burst_is_measured(center_hz, width_hz, snr_db, start_s, length_s):
    scene = Scene(0.25).add(flat(SECOND // 4, width_hz), center_hz, snr_db, [(start_s, start_s + length_s)])
    (signal,) = signals_in(0.01 * (scene.air + noise(scene.count)))
    assert signal.elapsed_s == pytest.approx(start_s, abs=4e-4)
    assert signal.duration_s == pytest.approx(length_s, abs=6e-4)
    assert (signal.sample_start, signal.sample_count) == pytest.approx(
        (signal.elapsed_s * RATE, signal.duration_s * RATE), abs=1
    )
    assert signal.center_hz == pytest.approx(center_hz, abs=BIN_HZ)
    assert signal.bandwidth_hz == pytest.approx(0.99 * width_hz, abs=2.5 * BIN_HZ)
    assert signal.power_db == pytest.approx(10 * np.log10(1e-4 * scene.boxes[0].power), abs=0.7)
    assert signal.snr_db == pytest.approx(snr_db, abs=1)
    assert signal.peak_snr_db >= signal.snr_db


def test_the_port_tells_of_each_begin_and_end():
    scene = Scene(0.5).add(flat(HALF, 50e3), 100e3, 20, [(0.05, 0.053), (0.1, 0.3), (0.4, 0.5)])
    news = news_of(scene.received())
    assert [(each.id, each.phase) for each in news] == [(n, p) for n in range(3) for p in ("begin", "end")]
    assert news[2].duration_s < 0.03
    assert news[2].elapsed_s == news[3].elapsed_s
    assert news[-1].sample_end > HALF - 0.011 * RATE


def test_frames_restate_a_lasting_signal_ever_more_rarely():
    records = sense(Scene(2).add(np.ones(2 * SECOND), 100e3, 20).received())
    lengths_s = [each["duration_s"] for record in records for each in record.get("signals", ())]
    assert 5 < len(lengths_s) < 9
    assert lengths_s[-1] > 1


def test_signals_can_be_turned_off():
    iq = Scene(0.2).add(np.ones(int(0.2 * RATE)), 100e3, 20).received()
    assert news_of(iq, signals=False) == []
    assert not any("signals" in record for record in sense(iq, signals=False))


def test_a_plan_names_the_channels_that_a_signal_lies_in():
    plan = [(1e6 + 25e3 * n, 1e6 + 25e3 * (n + 1), f"CH{n}") for n in range(12)]
    scene = Scene(0.2).add(flat(int(0.2 * RATE), 12e3), 37e3, 20, [(0.05, 0.1)])
    scene.add(flat(scene.count, 55e3), 175e3, 20, [(0.12, 0.18)])
    scene.add(flat(scene.count, 55e3), -175e3, 20, [(0.14, 0.18)])
    found = scene.found(center_freq=1e6, plan=plan)
    assert [each.channels for each in found] == [["CH1"], ["CH6", "CH7"], []]


def test_an_ignored_range_holds_no_signal():
    scene = Scene(0.5).add(np.ones(HALF), -200e3, 40).add(flat(HALF, 50e3), 100e3, 20)
    assert_boxes(scene.found(ignore=(-210e3, -190e3)), scene.boxes[1:])


def test_a_retune_ends_a_signal_and_the_next_has_the_new_frequency():
    iq = Scene(0.5).add(flat(HALF, 50e3), 100e3, 20).received()
    before, after = signals_in(iq, [tag(HALF // 2, "rx_freq", 5e6)], center_freq=1e6)
    assert (before.center_hz, after.center_hz) == pytest.approx((1.1e6, 5.1e6), abs=BIN_HZ)
    assert (before.tuned_hz, after.tuned_hz) == (1e6, 5e6)
    assert before.sample_end <= HALF // 2 <= after.sample_start


def test_a_signal_is_dated_and_goes_on_across_a_gap():
    iq = Scene(0.5).add(flat(HALF, 50e3), 100e3, 20, [(0.1, 0.4)]).received()
    tags = [
        tag(0, "rx_time", rx_time(1_700_000_000, 0.95)),
        tag(HALF // 2, "rx_time", rx_time(1_700_000_001, 0.22)),
    ]
    (signal,) = signals_in(iq, tags)
    assert signal.time == (1_700_000_001, pytest.approx(0.05, abs=4e-4))
    assert signal.duration_s == pytest.approx(0.32, abs=1e-3)
    assert signal.sample_count == pytest.approx(0.3 * RATE, abs=1e-3 * RATE)


def test_but_not_across_a_long_one():
    iq = Scene(0.5).add(flat(HALF, 50e3), 100e3, 20, [(0.1, 0.4)]).received()
    tags = [tag(0, "rx_time", rx_time(1_700_000_000)), tag(HALF // 2, "rx_time", rx_time(1_700_000_600))]
    assert [each.duration_s for each in signals_in(iq, tags)] == pytest.approx([0.15, 0.15], abs=0.011)


@pytest.mark.parametrize(("fft_size", "integration"), [(64, 1e-4), (100, 0.01), (1024, 2.5e-3), (8192, 0.05)])
@pytest.mark.parametrize("model", ["field", "energy"])
def test_any_frame_and_any_model_will_do(model, fft_size, integration):
    scene = Scene(1).add(flat(SECOND, 150e3), 200e3, 25, [(0.3, 0.5), (0.65, 0.9)])
    iq = scene.air + noise(SECOND)
    assert_boxes(signals_in(iq, model=model, fft_size=fft_size, integration=integration), scene.boxes, 0.6)


@pytest.mark.parametrize("interval_s", [0.5, -1, float("nan")])
def test_a_bad_interval_is_refused(interval_s):
    with pytest.raises(ValueError, match="time between false signals"):
        specsense.sensor(RATE, false_signal_interval=interval_s)
