"""Signals grouped by frequency, and the table of them."""

import numpy as np
import pytest
from gnuradio.specsense.analysis import emitters as module
from gnuradio.specsense.analysis.emitters import Emitters
from gnuradio.specsense.core.records import signal_of
from hypothesis import given
from hypothesis import strategies as st
from survey_support import news

from specsense_cli.signal_table import MAX_ROWS, signal_table


def burst(center_hz, width_hz, start_s=0, length_s=1, **keys):
    return signal_of(news(0, "end", start_s, start_s + length_s, center_hz - width_hz / 2, width_hz, **keys))


def grouped(signals):
    emitters = Emitters()
    for signal in signals:
        emitters(signal)
    return emitters


def test_an_emitter_has_its_count_its_times_and_its_means_while_on():
    [found] = grouped([burst(1e8, 10e3, 5, 3, power_db=-30, channels=["a"]), burst(1e8 + 2e3, 14e3, 1, 1)])
    assert (found.count, found.airtime_s, found.first_seen_s, found.last_seen_s) == (2, 4, 1, 8)
    assert (found.center_hz, found.bandwidth_hz, found.channels) == (1e8 + 500, 11e3, ["a"])
    assert found.power_db == pytest.approx(10 * np.log10((3e-3 + 1e-4) / 4))


def test_bursts_that_are_measured_roughly_stay_with_their_channel():
    rng = np.random.default_rng(0)
    centers_hz = 446e6 + 12.5e3 * rng.integers(16, size=2000) + rng.normal(0, 400, 2000)
    found = list(grouped(map(burst, centers_hz.tolist(), rng.uniform(6e3, 12e3, 2000).tolist())))
    assert [each.center_hz for each in found] == pytest.approx(446e6 + 12.5e3 * np.arange(16), abs=150)


@pytest.mark.parametrize("other", [(2412e6, 20e3), (2417e6, 16.6e6)])
def test_a_carrier_within_a_wide_signal_and_an_overlapping_channel_stay_apart(other):
    assert [each.count for each in grouped(3 * [burst(2412e6, 16.6e6), burst(*other)])] == [3, 3]


@given(st.floats(-6e9, 6e9), st.floats(1, 1e8), st.floats(-0.24, 0.24), st.floats(0.34, 2.9))
def test_like_signals_are_grouped_wherever_they_lie(center_hz, width_hz, offset, ratio):
    like = burst(center_hz + offset * width_hz * max(1, ratio), width_hz * ratio)
    assert [each.count for each in grouped([burst(center_hz, width_hz), like, like])] == [3]


def test_a_signal_of_no_width_length_or_level_is_listed():
    emitters = list(grouped([burst(0, 0, length_s=0, power_db=None, snr_db=None)]))
    assert list(signal_table(emitters, 1, 1))[1].split()[-2:] == ["-", "-"]


def test_memory_is_bounded_and_the_busiest_are_kept(monkeypatch):
    monkeypatch.setattr(module, "MAX_EMITTERS", 100)
    hops = (burst(1e8 + 1e4 * index, 5e3, length_s=0.001) for index in range(1000))
    emitters = grouped([burst(9e7, 1e5), *hops, burst(9e7, 1e5)])
    found = list(emitters)
    assert len(found) <= 100 and found[0].count == 2
    heading, *rows, rest = signal_table(found, emitters.signal_count, 4)
    assert len(rows) == MAX_ROWS and f"{1002 - 2 - (MAX_ROWS - 1)} signals" in rest
    assert rows[0].split() == ["90.00000", "100", "kHz", "2", "2", "s", "50.0%", "-40.0", "20.0"]
    assert len(heading) == len(rows[0]) < 80
