"""Repeats, gaps, and sensors that leave."""

import numpy as np
import pytest
from gnuradio.specsense import UNKNOWN
from gnuradio.specsense.station.hub import receiver, repeats
from hub_support import plain_summary, signals_message
from hypothesis import given, settings
from hypothesis import strategies as st
from station_support import signal


def numbered(sequence, **options):
    return plain_summary("roof", 10 * sequence, **options) | {"sequence": sequence}


def observed_s(desk):
    return desk.saved(lambda reader: reader.tally(sensor="roof"))["observed_s"][0]


@settings(max_examples=200)
@given(st.lists(st.integers(0, 20), min_size=1))
def test_ranges_hold_what_a_set_would(numbers):
    ranges, seen, missing = [], set(), 0
    for number in numbers:
        change = repeats.added(ranges, number)
        assert (change is None) == (number in seen)
        seen.add(number)
        missing += change or 0
    assert [each for first, last in ranges for each in range(first, last + 1)] == sorted(seen)
    assert len(ranges) == 1 + np.count_nonzero(np.diff(sorted(seen)) > 1)
    assert missing == max(seen) - min(seen) + 1 - len(seen)


@pytest.mark.parametrize("is_plain", [False, True])
def test_a_retained_summary_may_overtake_a_backlog_and_all_may_come_twice(desk, is_plain):
    count = repeats.MOST_RANGES + 20
    messages = [plain_summary("roof", 10 * each) if is_plain else numbered(each) for each in range(count)]
    for message in [messages[0], messages[-1], *messages]:
        desk.take("summary", message)
    assert observed_s(desk) == pytest.approx(10 * count)
    for message in messages:  # To a hub that has been restarted
        desk.take("summary", message)
    assert desk.counts["repeated"] == count
    assert desk.facts()["roof"]["lost_messages"] == 0
    (ranges,) = desk.store.recall("hub/taken/roof/first").values()
    assert len(ranges) <= repeats.MOST_RANGES


def test_a_gap_is_counted_until_it_is_filled(desk):
    for sequence in (5, 9):
        desk.take("summary", numbered(sequence))
    for sequence in (0, 2):
        desk.take("signals", signals_message("roof", sequence))
    assert desk.facts()["roof"]["lost_messages"] == 4
    desk.take("summary", numbered(7))
    assert desk.facts()["roof"]["lost_messages"] == 3


def test_each_run_counts_on_its_own_and_only_the_latest_are_remembered(desk, monkeypatch):
    monkeypatch.setattr(repeats, "MOST_RUNS", 10)
    for run in range(15):
        desk.take("summary", numbered(0, run=run))
        desk.take("summary", numbered(run, run="steady"))
    assert desk.counts["repeated"] == 0
    remembered = [run for run in [*range(15), "steady"] if desk.store.recall(f"hub/taken/roof/{run}")]
    assert remembered == [*range(6, 15), "steady"]


def test_a_repeat_does_not_bring_back_a_merged_signal(desk):
    begun, merged = (
        signals_message("roof", n, signal(0, each, 0, 1)) for n, each in enumerate(["begin", "merged"])
    )
    for message in (begun, merged, begun):
        desk.take("signals", message)
    assert desk.saved(lambda reader: reader.latest_events()) == []


def test_offline_ends_open_signals_until_the_sensor_is_heard_again(desk):
    desk.take("status", b"online")
    assert desk.facts() == {}
    desk.take("status", b"online")
    desk.take("signals", signals_message("roof", 0, signal(0, "begin", 0, 1)))
    assert desk.facts()["roof"]["connection"] == "online"
    desk.take("status", b"offline")
    desk.take("summary", numbered(0), is_retained=True)
    assert desk.facts()["roof"]["connection"] == "offline"
    assert [each.is_open for each in desk.saved(lambda reader: reader.latest_events())] == [False]
    desk.take("summary", numbered(1))
    assert desk.facts()["roof"]["connection"] == "online"


def test_there_is_room_for_so_many_sensors_and_a_status_takes_none(desk):
    assert receiver.MOST_SENSORS >= 1000
    for number in range(receiver.MOST_SENSORS + 5):
        desk.take("status", b"online", f"stray{number}")
        desk.take("signals", signals_message(f"s{number}", 0), f"s{number}")
    assert desk.counts["refused"] == 5 and len(desk.facts()) == receiver.MOST_SENSORS
    for name in ("s0", "late"):
        desk.take("summary", plain_summary(name, 0), name)
    assert [each.sensor for each in desk.readings] == ["s0"]


@pytest.mark.parametrize("late_s", [0, 4, 9.5])
def test_a_deaf_namesake_is_another_sensor_and_a_restart_is_not(desk, late_s):
    def summary(run, start_s, duty_cycle):
        message = plain_summary("roof", start_s, run=run)
        message["bands"][0]["duty_cycle"] = duty_cycle
        return message

    for start_s in range(0, 120, 10):
        desk.take("summary", summary("first" if start_s < 90 else "restarted", start_s, 1))
        if 30 <= start_s < 110:
            desk.take("summary", summary("deaf", start_s + late_s, 0))
    assert list(desk.facts()) == ["roof", "roof (2)"] and len(desk.told) == 1
    assert desk.saved(lambda reader: reader.tally()).duty_cycle[0] > 0.9


def test_a_band_that_was_not_observed_is_not_free(desk):
    message = plain_summary("roof", 0)
    message["bands"][0] |= {"state": "free", "duty_cycle": 0, "observed_s": 0}
    desk.take("summary", message)
    assert desk.readings[0].state[0] == UNKNOWN
