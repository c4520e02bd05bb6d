"""Whole signals come from the news in records, whatever has befallen those."""

import numpy as np
import pytest
from gnuradio.specsense.analysis.signals import SignalLedger, rounded
from gnuradio.specsense.core.records import signal_of
from hypothesis import given
from hypothesis import strategies as st
from survey_support import grid, measured, news, records, typed


def spans(entries):
    found = []
    ledger = SignalLedger(found.append)
    for record in typed(entries):
        ledger(record)
    ledger.close()
    assert {each.phase for each in found} <= {"end"}
    return [(each.start_s, each.end_s) for each in found]


def test_each_signal_is_handed_on_once_and_a_merged_one_never():
    first = [news(0, "begin", 0.5, 1), news(1, "begin", 0.6, 1), news(2, "begin", 0.7, 1)]
    entries = measured(5, {0: first, 1: [news(1, "merged", 0.6, 2)], 3: [news(0, "end", 0.5, 2.75)]})
    assert spans(entries) == [(0.5, 2.75), (0.7, 5)]


def test_those_on_the_air_reach_to_the_last_record():
    ledger = SignalLedger(pytest.fail)
    for record in typed(measured(3, {0: [news(0, "begin", 0.5, 1)]})):
        ledger(record)
    [signal] = ledger.on_air()
    assert (signal.end_s, signal.sample_end) == (3, 3_000_000)


@pytest.mark.parametrize("count", [1, 3])
def test_an_appended_run_has_ids_of_its_own(count):
    run = measured(count, {0: [news(0, "begin", 0.5, 1)]})
    assert spans(2 * run) == 2 * [(0.5, count)]


def test_a_signal_whose_end_was_lost_ends_where_it_was_last_known_and_the_others_go_on():
    updates = {index: [news(1, "update", 0.25, index + 1)] for index in range(9, 60, 9)}
    both = [news(0, "begin", 0.5, 1), news(1, "begin", 0.25, 1)]
    entries = measured(60, {0: both, 4: [news(0, "end", 0.5, 4.5)], **updates})
    del entries[3:6]
    found = []
    ledger = SignalLedger(found.append)
    for record in typed(entries):
        ledger(record)
    assert [(each.id, each.end_s) for each in found] == [(0, 3)], "it is not kept until the run ends"
    assert [(each.id, each.end_s) for each in ledger.on_air()] == [(1, 60)]


def test_records_from_the_middle_of_a_run_give_whole_signals():
    entries = measured(9, {0: [news(0, "begin", 0.5, 1)], 7: [news(0, "end", 0.5, 7.5)]})
    assert spans(entries[4:]) == [(0.5, 7.5)]


@pytest.mark.parametrize("run", [None, {"version": "0.1.0"}, {"signals": False}])
def test_bands_are_joined_only_where_signals_were_not_measured(run):
    old = list(records(grid(".##."), 1))
    old[0]["run"] = run
    new = measured(4, {1: [news(0, "end", 0.25, 0.5)]})
    assert spans([*old, *new, *old, *measured(4, {})]) == [(1, 3), (0.25, 0.5), (1, 3)]


@given(st.lists(st.tuples(st.integers(0, 38), st.integers(1, 40)), max_size=8), st.sets(st.integers(1, 39)))
def test_no_loss_of_records_makes_a_signal_twice_or_longer_than_it_was_open(lives, lost):
    by_frame = {index: [] for index in range(40)}
    for number, (start, length) in enumerate(lives):
        for index in range(start, min(start + length + 1, 40)):
            phase = "begin" if index == start else "end" if index == start + length else "update"
            if phase != "update" or index % 8 == 0:
                by_frame[index].append(news(number, phase, start, index + 1))
    entries = [each for index, each in enumerate(measured(40, by_frame)) if index not in lost]
    found = []
    ledger = SignalLedger(found.append)
    for record in typed(entries):
        ledger(record)
    ledger.close()
    heard = {signal["id"] for each in entries for signal in each["signals"]}
    assert {each.id for each in found} == heard
    assert all(each.end_s <= sum(lives[each.id]) + 1 for each in found)
    if not any(all(index in lost for index in pair) for pair in ((8, 16), (16, 24), (24, 32))):
        assert len(found) == len(heard)


@given(st.floats(0, 1e5), st.floats(0, 1e4), st.floats(-6e9, 6e9), st.sampled_from([1, 48e3, 2.4e6, 1e8]))
def test_rounding_again_changes_nothing(start_s, length_s, low_hz, rate_hz):
    keys = news(0, "end", start_s, start_s + length_s, low_hz, rate_hz / 777, rate_hz=rate_hz, snr_db=np.nan)
    once = rounded(signal_of(keys))
    assert rounded(once) == once and once.snr_db is None
    assert once.bandwidth_hz == pytest.approx(rate_hz / 777, rel=1e-3)
