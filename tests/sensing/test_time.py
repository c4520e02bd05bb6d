"""How frames are dated, against a host whose clocks the tests turn by hand."""

from dataclasses import dataclass

import numpy as np
import pytest
from gnuradio.specsense.specsense_python import HostTime, LagMeter, StreamFollower
from hypothesis import given
from hypothesis import strategies as st

from support import rx_time, tag

RATE, UTC, BOOTED_S = 2.4e6, 1_750_000_000, 5000
TRANSFER = 131_072  # An RTL-SDR's: 55 ms
WEEK_S = 7 * 86_400


@dataclass
class Dated:
    """For each frame. Times are in seconds from the first sample's UTC."""

    frame_s: float
    true_s: np.ndarray  # When its first sample was on the air
    time_s: np.ndarray
    elapsed_s: np.ndarray
    gaps: np.ndarray

    @property
    def error_s(self):
        return self.time_s - self.true_s

    @property
    def lost_s(self):
        return self.elapsed_s[-1] - (len(self.elapsed_s) - 1) * self.frame_s

    def assert_tiled(self):
        assert np.abs(np.diff(self.time_s) / self.frame_s - 1).max() < 0.025


def follow(length_s, ppm=0, transfer=TRANSFER, stalls=(), losses=(), steps=(), tags=None, seed=0):
    """Reads a radio one transfer at a time, and dates each as a frame.

    Stalls of the reader, losses of samples and steps of the host's UTC are (start, length) in seconds.
    `tags` is a function of a transfer's first sample, its true time and whether a loss precedes it.
    """
    rng, frame_s = np.random.default_rng(seed), transfer / RATE
    counted_s = np.arange(round(length_s / frame_s)) * frame_s / (1 + ppm * 1e-6)
    true_s = counted_s + sum(length * (counted_s >= start) for start, length in losses)
    after_loss = np.diff(true_s - counted_s, prepend=0) > 1e-6
    # A transfer is read some time after its end: mostly within 2 ms, but one in ten takes tens of ms.
    read_s = true_s + frame_s + rng.exponential(np.where(rng.random(len(true_s)) < 0.1, 0.02, 0.001))
    read_s[0] = frame_s + 0.001
    for start, length in stalls:
        first, end = np.searchsorted(true_s + frame_s, [start, start + length])
        read_s[first:end] = start + length
    # A reader that is behind catches up at four times the radio's speed.
    work_s = np.arange(len(read_s)) * frame_s / 4
    read_s = np.maximum.accumulate(read_s - work_s) + work_s
    utc_s = UTC + read_s + sum(length * (read_s >= start) for start, length in steps)

    stream, rows = StreamFollower(RATE, 100e6, transfer), []
    for index, (utc, steady) in enumerate(zip(utc_s.tolist(), (BOOTED_S + read_s).tolist(), strict=True)):
        start = index * transfer
        found = tags(start, true_s[index], after_loss[index]) if tags else []
        stream.arrive(start, start + transfer, found, HostTime(utc, steady))
        frame = stream.take_frame(start, transfer)
        seconds, fraction = frame.time
        rows.append((seconds - UTC + fraction, frame.elapsed_s, frame.gaps))
    return Dated(frame_s, true_s, *np.transpose(rows))


def stalls_within(length_s, every_s, seed=0):
    rng = np.random.default_rng(seed)
    count = round(length_s / every_s)
    return list(zip(rng.uniform(2, length_s, count), rng.uniform(0.05, 1.5, count), strict=True))


def counter_from_zero(sample, true_s, after_loss):
    return [tag(sample, "rx_time", rx_time(0, true_s))] if after_loss or not sample else []


def repeated_tuning(sample, true_s, after_loss):
    return [tag(sample, "rx_freq", 100e6)] if after_loss or not sample else []


@pytest.mark.parametrize("ppm", [50, -50])
def test_a_week_stays_with_the_host_and_has_no_gap(ppm):
    # Transfers of over a second keep this quick, and are the harder case: none is read twice as promptly.
    dated = follow(WEEK_S, ppm, 32 * TRANSFER, stalls_within(WEEK_S, 600))
    assert np.abs(dated.error_s).max() < 0.05
    assert not dated.gaps.any() and dated.lost_s == pytest.approx(0, abs=1e-6)
    dated.assert_tiled()


@given(st.floats(-200, 200), st.sampled_from([0, 1]), st.integers(0, 1000))
def test_any_dongle_stays_with_the_host_through_stalls(ppm, has_counter, seed):
    tags = counter_from_zero if has_counter else None
    dated = follow(900, ppm, stalls=stalls_within(900, 30, seed), tags=tags, seed=seed)
    assert np.abs(dated.error_s).max() < 0.01 and not dated.gaps.any()
    dated.assert_tiled()


@pytest.mark.parametrize("stall_s", [0.7, 3, 25])
def test_a_stall_is_no_gap_if_the_samples_were_queued(stall_s):
    dated = follow(90, stalls=[(10, stall_s)])
    assert np.abs(dated.error_s).max() < 0.01 and not dated.gaps.any()


@pytest.mark.parametrize("ppm", [-200, 200])
@pytest.mark.parametrize("lost_s", [0.055, 0.3, 60])
def test_a_loss_that_nothing_reports_is_found_within_seconds(lost_s, ppm):
    dated = follow(40, ppm, losses=[(20, lost_s)])
    found = np.flatnonzero(dated.gaps)[0]
    assert 20 < found * dated.frame_s < 23 and dated.gaps[-1] == 1
    assert dated.lost_s == pytest.approx(lost_s, abs=0.003)
    assert np.abs(dated.error_s[found:]).max() < 0.005


def test_losses_that_never_stop_do_not_leave_the_time_behind():
    dated = follow(300, losses=[(start, 0.055) for start in range(10, 280)])
    assert dated.error_s.min() > -0.6 and dated.error_s.max() < 0.01
    assert dated.lost_s == pytest.approx(270 * 0.055, abs=0.03)


@pytest.mark.parametrize("tags", [counter_from_zero, repeated_tuning])
def test_reported_losses_count_once_and_their_errors_do_not_add_up(tags):
    dated = follow(300, tags=tags, losses=[(start, 0.4) for start in range(1, 201)])
    assert dated.gaps[-1] == 200 and (np.diff(dated.time_s) > 0).all()
    assert np.abs(dated.error_s).max() < 0.1 and abs(dated.error_s[-1]) < 0.005
    assert dated.lost_s == pytest.approx(200 * 0.4, rel=0.01)


@pytest.mark.parametrize("step_s", [0.2, 3600, 50 * 365 * 86_400])
def test_a_step_forward_of_the_hosts_utc_is_followed_at_once_and_is_no_gap(step_s):
    dated = follow(30, steps=[(10, step_s)])
    assert np.abs(dated.error_s[dated.true_s > 10] - step_s).max() < 0.005
    assert not dated.gaps.any() and dated.lost_s == pytest.approx(0, abs=1e-9)


def test_a_step_back_is_followed_by_slewing():
    dated = follow(130, steps=[(10, -1)])
    dated.assert_tiled()
    assert dated.error_s[-1] == pytest.approx(-1, abs=0.005) and not dated.gaps.any()


def test_a_first_read_that_is_late_leaves_no_lasting_error():
    dated = follow(60, stalls=[(0, 0.5)])
    dated.assert_tiled()
    assert dated.error_s[0] > 0.4 and abs(dated.error_s[-1]) < 0.005


def test_a_radios_own_utc_is_not_bent_towards_the_hosts():
    def an_hour_ahead(sample, true_s, after_loss):
        return [] if sample else [tag(0, "rx_time", rx_time(UTC + 3600))]

    dated = follow(60, 200, tags=an_hour_ahead, steps=[(10, 5)])
    np.testing.assert_allclose(dated.time_s, 3600 + dated.elapsed_s, rtol=0, atol=1e-9)


@given(st.lists(st.tuples(st.floats(0, 20), st.floats(-100, 100)), max_size=9))
def test_time_never_goes_back_whatever_the_host_does(steps):
    mishaps = [(start, abs(length) / 20) for start, length in steps]
    dated = follow(20, stalls=mishaps[::2], losses=mishaps[1::2], steps=steps)
    assert np.diff(dated.time_s).min() > 0.97 * dated.frame_s
    assert np.diff(dated.elapsed_s).min() > 0.999 * dated.frame_s


@pytest.mark.parametrize("ppm", [-200, 200])
def test_drift_is_no_backlog_however_much_the_reads_jitter(ppm):
    meter, host_s = LagMeter(), np.arange(0, 3000, 0.1)
    late_s = np.random.default_rng(0).uniform(0, 0.05, len(host_s))
    times = zip(host_s * (1 + ppm * 1e-6), host_s + late_s, strict=True)
    backlogs_s = [meter.measure_s(*each, keeping_up=True) for each in times]
    assert np.abs(backlogs_s - late_s)[100:].max() < 0.02
