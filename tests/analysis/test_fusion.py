"""Several sensors as one, against the plain OR of their decisions."""

import numpy as np
import pytest
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from gnuradio.specsense.analysis.fusion import fuse, present_states
from hypothesis import given, settings
from hypothesis import strategies as st
from station_support import readings, share_of
from survey_support import MIDNIGHT, grid


def fused(*all_states, **options):
    return fuse([share_of(states, **options) for states in all_states]).tally


def bursts(duty, frames=1000, bands=1, length=1, seed=0):
    return (np.random.default_rng(seed).random((frames // length, bands)) < duty).repeat(length, axis=0)


@pytest.mark.parametrize("clock", ["stream", "host"])
@pytest.mark.parametrize("faint", [False, True])
def test_a_deaf_sensor_does_not_dilute_what_two_heard(clock, faint):
    air = np.arange(1000)[:, None] % 50 < 29
    tally = fused(air, air, 0 * air, clock=clock, faint=faint)
    assert tally.duty_cycle == pytest.approx([0.58], abs=1e-4)
    assert tally["observed_s"] == pytest.approx([10])


@settings(max_examples=30, deadline=None)
@given(st.integers(1, 5), st.integers(0, 1000))
def test_clear_decisions_are_fused_as_their_or(sensors, seed):
    states = np.random.default_rng(seed).choice([FREE, BUSY, UNKNOWN], (sensors, 40, 6), p=[0.5, 0.2, 0.3])
    tally = fused(*states)
    assert tally["air_s"] == pytest.approx(0.01 * (states == BUSY).any(axis=0).sum(axis=0), abs=1e-3)
    assert tally["observed_s"] == pytest.approx(0.01 * (states != UNKNOWN).any(axis=0).sum(axis=0), abs=1e-3)


def test_one_sensor_is_itself():
    share = share_of(bursts(0.3, bands=8) & (np.arange(8) > 1), faint=bursts(0.5, bands=8, seed=1))
    tally = fuse([share]).tally
    for name, figure in share.tally.figures().items():
        np.testing.assert_allclose(tally.figures()[name], figure, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize("clock", ["stream", "host"])
@pytest.mark.parametrize("sensors", [3, 30])
def test_sensors_share_the_false_alarm_rate(sensors, clock):
    alarms = [bursts(1e-3, 1000, 64, seed=seed) for seed in range(sensors)]
    assert np.any(alarms, axis=0).mean() > 0.8e-3 * sensors
    assert fused(*alarms, faint=True, clock=clock).mean_duty_cycle == pytest.approx(np.mean(alarms), rel=0.1)


def test_a_faint_transmitter_that_one_of_many_hears_counts_whole():
    air = bursts(0.05)
    assert fused(air, *[0 * air] * 9, faint=True).duty_cycle == pytest.approx([air.mean()], rel=0.01)


def test_hosts_whose_clocks_differ_do_not_count_a_packet_twice():
    air = (np.arange(2000)[:, None] % 130) == 20
    shifted = [np.roll(air, frames, axis=0) for frames in (0, 2, -3)]
    assert fused(*shifted, clock="host").duty_cycle == pytest.approx([air.mean()], rel=0.3)


def test_sensors_with_other_channels_and_other_times_add_to_each_other():
    early = share_of(grid("####", "...."))
    late = share_of(grid("..##", "????"), low_hz=[100.025e6, 100.05e6], start_s=MIDNIGHT + 2)
    tally = fuse([early, late]).tally
    np.testing.assert_allclose(tally["observed_s"], [0.04, 0.08, 0], atol=1e-4)
    np.testing.assert_allclose(tally.duty_cycle, [1, 0.25, np.nan], atol=0.01)


def test_levels_in_full_scale_are_given_only_for_a_lone_observer():
    figures = fused(grid("##", "##"), grid("##", "??")).figures()
    np.testing.assert_allclose(figures["power_db"], [np.nan, -60])
    np.testing.assert_allclose(figures["snr_db"], [20, 20])


@pytest.mark.parametrize("step_s", [0.25, 7])
def test_an_activity_keeps_its_seconds_when_it_is_coarsened_or_cut(step_s):
    share = share_of(bursts(0.3, bands=4, length=5), start_s=MIDNIGHT + 55)
    coarse, air_s = share.activity.coarsened(step_s), share.tally["air_s"]
    assert coarse.size < share.activity.size
    assert coarse.clear.seconds(4) == pytest.approx(air_s, abs=1e-3)
    parts = [part for _, part in share.by_slot(60)]
    assert len(parts) == 2 and sum(each.tally.frames for each in parts) == 1000
    assert sum(each.activity.clear.seconds(4) for each in parts) == pytest.approx(air_s, abs=1e-3)


@pytest.mark.parametrize(
    ("marks", "faint", "state"),
    [
        ("#..", False, BUSY),
        ("#..", True, UNKNOWN),
        ("##.", True, BUSY),
        ("#??", True, BUSY),
        ("??.", False, FREE),
        ("???", False, UNKNOWN),
    ],
)
def test_the_present_state_is_never_free_while_a_sensor_finds_it_busy(marks, faint, state):
    latest = [readings(grid(f"...{mark}"), faint=faint)[-1] for mark in marks]
    assert present_states(latest)[1].tolist() == [state]
