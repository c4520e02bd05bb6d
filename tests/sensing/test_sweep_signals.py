"""The pieces that a sweep's visits find become whole signals."""

import math
from itertools import pairwise

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.analysis.signals import SignalLedger
from gnuradio.specsense.core.records import RESTATED_S, record_of
from gnuradio.specsense.sensing.sweep.hops import HopPlan
from gnuradio.specsense.sensing.sweep.joiner import SweepJoiner
from gnuradio.specsense.sensing.sweep.signals import SweepSignals
from hypothesis import given
from hypothesis import strategies as st
from survey_support import news, records

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

HOP_HZ, BIN_HZ, HOP_COUNT = 700e3, 1e3, 4
HOPS = HopPlan([HOP_HZ * (hop + 0.5) for hop in range(HOP_COUNT)], HOP_HZ)
CHANNELS = [specsense.Channel(HOP_HZ * hop, HOP_HZ * (hop + 1), "abcd"[hop]) for hop in range(HOP_COUNT)]
FRAME_S = 0.125  # Each hop has one frame in which it settles, and one in which it is watched
REVISIT_S = 2 * HOP_COUNT * FRAME_S


def station(low_khz, high_khz, snr_db=20, part=(0, 1), hops=range(HOP_COUNT)):
    """A flat signal, which is on for that part of a visit, and is found in those hops."""
    return 1e3 * low_khz, 1e3 * high_khz, snr_db, part, hops


def pieces_in(hop, start_s, stations):
    for low_hz, high_hz, snr_db, part, hops in stations:
        low_hz, high_hz = max(low_hz, HOP_HZ * hop), min(high_hz, HOP_HZ * (hop + 1))
        if hop in hops and (width_hz := high_hz - low_hz) > 0:
            levels = {"snr_db": snr_db, "power_db": snr_db + 10 * math.log10(width_hz) - 120}
            times_s = (start_s + FRAME_S * each for each in part)
            band = low_hz + 0.005 * width_hz, 0.99 * width_hz
            yield news(0, "end", *times_s, *band, tuned_hz=HOPS.centers_hz[hop], **levels)


def swept(*sweeps, learning=(), lost=()):
    """Each sweep lists its stations. Gives the signals, the port's messages and the records."""
    found, announced, joined = [], [], []
    joiner = SweepJoiner(CHANNELS, HOPS, 0, joined.append, SweepSignals(HOPS, BIN_HZ, announced.append))
    sweeps, pieces = [learning, *sweeps], None
    for index, keys in enumerate(records(np.zeros((2 * HOP_COUNT * len(sweeps) + 1, 1)), FRAME_S)):
        sweep, hop = divmod(index // 2, HOP_COUNT)
        keys |= {"sweep": sweep, "hop": hop, "channel": np.array([hop]), "coverage": np.ones(1)}
        keys |= {"signals": pieces, "run": None if index else {"signals": True}}
        pieces = None
        if index % 2 and sweep not in lost:
            pieces = list(pieces_in(hop, keys["elapsed_s"], sweeps[sweep]))
        else:
            keys["unknown_reason"] = "settling"
        joiner(record_of(keys))
    ledger = SignalLedger(found.append)
    for record in joined:
        ledger(record)
    ledger.close()
    return sorted(found, key=lambda each: (each.low_hz, each.start_s)), announced, joined


def edges_khz(signals):
    return [(round(each.low_hz / 1e3), round(each.high_hz / 1e3)) for each in signals]


@given(st.floats(0, 2700), st.floats(5, 2800), st.floats(-3, 40))
def test_a_steady_signal_anywhere_is_one_with_its_width_power_and_snr(low_khz, width_khz, snr_db):
    width_khz = min(width_khz, 2800 - low_khz)
    [found], announced, _ = swept(*3 * [[station(low_khz, low_khz + width_khz, snr_db)]], [], [], [])
    assert found.center_hz == pytest.approx(1e3 * (low_khz + width_khz / 2), abs=5 * width_khz)
    assert found.bandwidth_hz == pytest.approx(990 * width_khz, rel=0.01)
    assert found.power_db == pytest.approx(snr_db + 10 * np.log10(1e3 * width_khz) - 120)
    assert found.snr_db == pytest.approx(snr_db)
    assert 2 * REVISIT_S < found.duration_s < 3 * REVISIT_S == 3 * found.step_s
    assert [each.phase for each in announced] == ["begin", "end"]


def test_two_stations_on_either_side_of_a_border_stay_two():
    found, _, _ = swept(*3 * [[station(545, 695), station(705, 855)]])
    assert edges_khz(found) == [(546, 694), (706, 854)]


def test_neighbours_that_once_are_not_told_apart_stay_two():
    both = [station(100, 250), station(300, 450)]
    found, _, _ = swept(both, [station(100, 450)], both)
    assert edges_khz(found) == [(101, 249), (301, 449)]


def test_a_weak_tail_over_a_border_is_no_signal_of_its_own():
    [found], _, _ = swept(*2 * [[station(540, 685, 30), station(700, 710, 5)]])
    assert (found.low_hz, found.high_hz) == pytest.approx((540.7e3, 684.3e3), abs=BIN_HZ)


@pytest.mark.parametrize(("snr_db", "missed", "count"), [(0, 1, 1), (8, 2, 1), (0, 3, 2), (20, 1, 2)])
def test_only_a_faint_signal_goes_on_through_a_sweep_or_two_without_it(snr_db, missed, count):
    on = [station(100, 200, snr_db)]
    assert len(swept(on, *missed * [[]], on)[0]) == count


def test_a_sweep_that_was_not_observed_ends_nothing():
    assert len(swept(*3 * [[station(100, 200)]], lost=[2])[0]) == 1


def test_a_wide_signal_with_a_hop_missing_is_one_whichever_sweep_that_is():
    whole, holed = [station(300, 2500, 8)], [station(300, 2500, 8, hops=(0, 2, 3))]
    for sweeps in ([holed, whole, whole], [whole, holed, whole]):
        found, announced, _ = swept(*sweeps)
        assert edges_khz(found) == [(311, 2489)] and found[0].start_s == REVISIT_S + FRAME_S
        assert [each.phase for each in announced].count("merged") == (sweeps[0] is holed)


def test_packets_that_cross_borders_are_one_signal_although_no_sweep_sees_all_of_them():
    [found], _, _ = swept(*([station(300, 2500, part=(0.4, 0.6), hops=hops)] for hops in ([0], [2, 3], [1])))
    assert (found.low_hz, found.high_hz) == pytest.approx((300e3, 2500e3), abs=15e3)


@pytest.mark.parametrize(("low_khz", "high_khz", "names"), [(560, 720, ["a"]), (200, 2200, ["a", "b", "c"])])
def test_a_signal_names_the_channels_that_it_lies_in_as_a_whole(low_khz, high_khz, names):
    [found], _, _ = swept([station(low_khz, high_khz)])
    assert found.channels == names


def test_the_port_tells_when_a_signal_outgrows_its_band():
    _, announced, _ = swept([station(600, 900, hops=[0])], *3 * [[station(600, 900)]])
    assert [each.phase for each in announced] == ["begin", "update"]
    assert edges_khz(announced) == [(600, 700), (602, 898)]


def test_bursts_that_were_seen_whole_are_each_a_signal_with_exact_times():
    found, _, _ = swept(*3 * [[station(100, 200, part=(0.3, 0.4)), station(100, 200, part=(0.5, 0.6))]])
    assert [each.duration_s for each in found] == pytest.approx(6 * [0.1 * FRAME_S])
    assert all(each.step_s < FRAME_S for each in found)


def test_a_faint_carrier_does_not_carry_on_a_strong_signal_that_lay_over_it():
    found, _, _ = swept([station(100, 500)], *2 * [[station(300, 304, 0)]])
    assert edges_khz(found) == [(102, 498), (300, 304)] and found[0].duration_s == FRAME_S


def test_nothing_from_the_learning_sweep_is_trusted():
    found, announced, _ = swept([], [], learning=[station(100, 200)])
    assert found == announced == []


def test_a_steady_signal_is_restated_in_time_and_no_more_than_need_be():
    _, _, joined = swept(*60 * [[station(100, 200)]])
    told_s = [record.elapsed_s for record in joined if record.signals]
    assert max(b - a for a, b in pairwise(told_s)) <= RESTATED_S and len(told_s) < 12
