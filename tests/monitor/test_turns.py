"""Sharing the radio's time, and joining signals across turns, with no radio."""

from collections import Counter
from contextlib import closing
from itertools import pairwise
from multiprocessing import Pipe
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio.specsense.analysis.readings import Readings
from gnuradio.specsense.outputs.extracts.folder import MARK
from gnuradio.specsense.sensing.sweep.hops import HopPlan
from gnuradio.specsense.station.monitor.catching_up import CatchingUp
from gnuradio.specsense.station.monitor.link import MOST_QUEUED, Outbox
from gnuradio.specsense.station.monitor.recordings import RecordingsFolder
from gnuradio.specsense.station.monitor.schedule import Schedule
from gnuradio.specsense.station.monitor.station_file import Recordings
from gnuradio.specsense.station.monitor.stays import SampleRing
from gnuradio.specsense.station.monitor.turns import TurnJoiner
from gnuradio.specsense.station.monitor.watches import Post
from gnuradio.specsense.station.store.reader import StoreReader
from station_support import frames, opened, signal
from survey_support import MIDNIGHT

RETUNE_S = 0.05


def post(share, hops=0):
    return Post(
        watch=SimpleNamespace(share=share),
        sensor=SimpleNamespace(frame_samples=10_000, dwell_frames=1),
        rate_hz=1e6,
        gain_db=0,
        gain_text="",
        usable_hz=1e6,
        hops=HopPlan([1e6 * hop for hop in range(hops)], 1e6) if hops else None,
    )


@pytest.mark.parametrize("hops", [3, 500])
def test_each_watch_has_its_share_however_long_a_sweep_is(hops):
    posts, spent_s, order = [post(0.3, hops), post(0.68), post(0.02)], Counter(), []
    for visit in Schedule(posts, cycle_s=6).visits(lambda: spent_s.total()):
        spent_s[visit.post] += RETUNE_S + visit.samples / 1e6
        order.append(visit.hop)
        if spent_s.total() > 3000:
            break
    assert [spent_s[each] / spent_s.total() for each in posts] == pytest.approx([0.3, 0.68, 0.02], abs=0.01)
    assert all(before == hop - 1 for before, hop in pairwise(order) if hop)


def test_a_beacon_that_keeps_step_with_the_cycle_is_heard():
    posts, now_s, heard = [post(0.5), post(0.5)], 0, 0
    visits = Schedule(posts, cycle_s=4).visits(lambda: now_s)
    while now_s < 6000:
        visit = next(visits)
        start_s, now_s = now_s, now_s + RETUNE_S + visit.samples / 1e6
        heard += visit.post is posts[0] and (start_s - 3) // 60 != (now_s - 3) // 60
    assert 30 < heard < 70


@pytest.mark.parametrize("sweeps", [1, 2, 10])
def test_a_lone_sweep_hears_a_beacon_that_keeps_step_with_it(sweeps):
    swept, now_s, heard = post(1, hops=6), 0, []
    visits, period_s = Schedule([swept], cycle_s=2).visits(lambda: now_s), None
    while now_s < 2000:
        visit = next(visits)
        now_s += visit.wait_s + RETUNE_S + visit.samples / 1e6
        period_s = period_s or sweeps * 6 * now_s
        if visit.hop == 3:
            heard.append(now_s % period_s < 0.1 * period_s)
    assert np.mean(heard) == pytest.approx(0.1, abs=0.02)


def test_parkings_wait_for_a_turn_each():
    schedule, now_s = Schedule([swept := post(1, hops=2)], cycle_s=0.5), [0]
    visits, order = schedule.visits(lambda: now_s[0]), ""
    for _ in range(2):
        schedule.park(swept, 5e6, 2)
    for _ in range(8):
        order += "P" if (visit := next(visits)).is_parked else str(visit.hop)
        now_s[0] += 1
    assert order == "01P01P01"


@pytest.mark.parametrize("speed", [1.3, 4, 50])
def test_no_visit_begins_while_a_new_streams_backlog_is_being_read(speed):
    catching_up, transfer_s, stream_s = CatchingUp(0.004), 0.004, 0
    while not catching_up.is_done:
        stream_s += transfer_s
        catching_up.arrive(stream_s, host_s := max(stream_s, 0.3 + stream_s / speed))
    assert host_s == stream_s < 0.3 / (1 - 1 / speed) + 0.12


def events_of(path, on_air):
    """A watch has the first of every three seconds. The sensor ends each signal with the turn."""
    records = list(frames(np.zeros((1301, 1))))
    with opened(path) as store, closing(Readings(1, store.add_reading, "roof", "run")) as readings:
        joiner, number = TurnJoiner(readings, readings.flush), 0
        for turn_s in range(0, 13, 3):
            turn = records[100 * turn_s : 100 * turn_s + 101]
            turn[-1].unknown_reason = "settling"
            for start_s, end_s, *low_hz in on_air:
                start_s, end_s, number = max(start_s, turn_s), min(end_s, turn_s + 1), number + 1
                for phase, told_s in (("begin", start_s + 0.02), ("end", end_s)) if start_s < end_s else ():
                    frame = turn[round(100 * (told_s - turn_s))]
                    frame.signals = [*(frame.signals or ()), signal(number, phase, start_s, told_s, *low_hz)]
            for frame in turn:
                joiner(frame)
    with StoreReader(path) as reader:
        assert reader.tally()["observed_s"] == pytest.approx(5)
        events = list(reader.events())
        assert sum(each.count for each in reader.emitters()) == len(events)
    return sorted((round(each.start_s - MIDNIGHT, 2), round(each.end_s - MIDNIGHT, 2)) for each in events)


@pytest.mark.parametrize(
    ("on_air", "events"),
    [
        ([(0, 99)], [(0, 13)]),
        ([(0.5, 6.5)], [(0.5, 6.5)]),
        ([(0, 5)], [(0, 4)]),
        ([(0.8, 1.2), (2.9, 3.3)], [(0.8, 1), (3, 3.3)]),
        ([(0, 2), (3.5, 8)], [(0, 1), (3.5, 7)]),
        ([(0, 2), (2, 5, 100.1e6)], [(0, 1), (3, 4)]),
        ([(0, 99), (3.2, 9.4, 100.1e6)], [(0, 13), (3.2, 9.4)]),
    ],
    ids=["steady", "starts and ends in view", "ends unseen", "packets", "pause", "neighbour", "two"],
)
def test_a_steady_signal_is_one_event_and_packets_are_not_joined(tmp_path, on_air, events):
    assert events_of(tmp_path / "roof.db", on_air) == events


def test_the_history_gives_its_latest_samples_across_its_end():
    ring, samples = SampleRing(100), np.arange(330, dtype=np.complex64)
    for part in np.split(samples, [30, 250]):
        ring.append(part)
    assert ring.read(229, 300) is None
    assert np.array_equal(ring.read(230, 330).view(np.complex64), samples[230:])


def test_the_oldest_recordings_give_way_and_other_files_stay(tmp_path):
    stems = [f"2025030{day}T000000.000000Z_100M_50k" for day in range(1, 5)]
    for stem, mark in zip(stems, ["someone:else", MARK, MARK, MARK], strict=True):
        (tmp_path / f"{stem}.sigmf-meta").write_text(f'{{"global": {{"{mark}": {{}}}}}}')
        (tmp_path / f"{stem}.sigmf-data").write_bytes(bytes(1000))
    (tmp_path / f".{stems[-1]}.sigmf-part").write_bytes(bytes(1000))
    removed = []
    folder = RecordingsFolder(Recordings(tmp_path, 1, quota_bytes=5000), removed.append)
    folder.recount()
    assert folder.take_room(500) and not removed
    assert folder.take_room(1000) and removed == [{stems[1]}]
    assert {each.stem for each in tmp_path.iterdir()} == {stems[0], *stems[2:]}


def test_a_reader_that_is_stuck_does_not_hold_up_the_sender():
    ours, theirs = Pipe()
    send, count = Outbox(ours), 2 * MOST_QUEUED
    for number in range(count):
        send((number, bytes(100_000)))
    assert send.dropped > 0
    numbers = [theirs.recv()[0] for _ in range(count - send.dropped)]
    assert numbers == sorted(numbers) and numbers[0] == 0
    send.close()
