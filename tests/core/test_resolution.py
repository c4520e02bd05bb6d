"""Which channels set the resolution, and what becomes of those that did not."""

import pytest
from gnuradio import specsense
from gnuradio.specsense import FREE, UNKNOWN
from gnuradio.specsense.core.plans import load_channels, make_plan, narrowest_hz
from gnuradio.specsense.sensing.sweep.hops import center_for, sweep_channels
from hypothesis import given
from hypothesis import strategies as st

from support import FRAME, RATE, noise, sense, tag

WIDE, NARROW = (100.1e6, 100.2e6, "wide"), (50.1e6, 50.1e6 + 100, "narrow")


@pytest.mark.parametrize(
    ("centers_hz", "ignore", "expected_hz"),
    [
        ([100e6], (), 100e3),
        ([100e6, 50e6], (), 100),
        ([100e6, 50e6], (50e6, 51e6), 100e3),
        ([100e6, 50.1e6 + 50 - RATE / 2], (), 100),
        ([100e6, 50.1e6 - RATE / 2], (), 100e3),
        ([0], (), RATE / 1024),
        ([0], (50e6, 51e6), 100e3),
        ([100e6], (0, 1e9), RATE / 16),
    ],
)
def test_only_channels_that_are_seen_set_the_resolution(centers_hz, ignore, expected_hz):
    assert narrowest_hz(make_plan(plan=[WIDE, NARROW], ignore=ignore), RATE, centers_hz) == expected_hz


@given(st.integers(101_000_000, 6_000_000_000), st.integers(1, 10_000))
def test_a_far_channel_changes_nothing(low_hz, width_hz):
    assert narrowest_hz(make_plan(plan=[WIDE, (low_hz, low_hz + width_hz)]), RATE, [100e6]) == 100e3


def test_a_narrow_channel_that_a_retune_brings_in_is_never_free():
    one_bin = (50.2e6, 50.2e6 + RATE / 1024, "one bin")
    retune = tag(4 * FRAME, "rx_freq", 50e6)
    options = {"center_freq": 100e6, "plan": [NARROW, one_bin, WIDE], "settling": 0, "pfa": 1e-6}
    records = sense(noise(12 * FRAME), [retune], **options)
    assert records[0]["reason"] == ["out_of_span", "out_of_span", None]
    assert records[-1]["reason"] == ["too_narrow", None, "out_of_span"]
    assert records[-1]["state"].tolist() == [UNKNOWN, FREE, UNKNOWN]


def test_a_sweep_resolves_the_channels_of_every_hop():
    plan = [(100e6, 100.1e6), (110e6, 110.002e6), NARROW]
    assert specsense.sweep_sensor(RATE, 90e6, 120e6, plan=plan).fft_size == 8192


def test_a_channel_width_fills_in_a_plan_and_makes_no_raster(tmp_path):
    path = tmp_path / "plan.csv"
    path.write_text("name,frequency\na,100.5M\nb,130M\n")
    assert make_plan(channel_width=20e3, plan=path).raster_width_hz == 0
    (channel,) = sweep_channels(100e6, 101e6, RATE, channel_width=20e3, plan=path)
    assert (channel.low_hz, channel.high_hz) == (100.49e6, 100.51e6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bands": 4}, "just one"),
        ({"channel_width": -1}, "positive"),
        ({"channel_width": 25e3, "channel_anchor": 1e3}, "anchor"),
    ],
)
def test_what_does_not_go_with_a_plan_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        make_plan(plan="pmr446", **options)


def test_a_list_with_an_empty_middle_is_tuned_where_most_channels_are():
    channels = load_channels([(hz, hz + 25e3) for hz in (145e6, 446e6, 446.1e6, 446.3e6, 460e6)])
    assert center_for(channels, RATE) == pytest.approx(446.15e6, abs=RATE / 2 - 175e3)
