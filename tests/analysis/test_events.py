import numpy as np
from gnuradio.specsense.analysis import batches as frames
from gnuradio.specsense.analysis.events import EventFinder
from gnuradio.specsense.outputs import Events
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from survey_support import MIDNIGHT, grid, read_csv, records, typed, write


def boxes(entries, flush_every=frames.BATCH_RECORDS):
    """First frame, frame after the last, first band and band after the last, of each event."""
    events = []
    finder = EventFinder(lambda event: events.append(event.as_signal(0)))
    for index, record in enumerate(typed(entries)):
        finder(record)
        if index % flush_every == flush_every - 1:
            finder.flush()
    finder.close()
    return sorted(
        (
            e.sample_start // 10_000,
            e.sample_end // 10_000,
            (e.low_hz - 1e8) // 25e3,
            (e.high_hz - 1e8) // 25e3,
        )
        for e in events
    )


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    arrays(np.uint8, (16, 6), elements=st.sampled_from([0, 1, 1, 2]), fill=st.nothing()), st.integers(1, 16)
)
def test_short_events_are_the_connected_regions_however_they_are_batched(states, flush_every):
    regions = ndimage.find_objects(ndimage.label(states == 1)[0])
    expected = sorted((time.start, time.stop, bands.start, bands.stop) for time, bands in regions)
    assert boxes(records(states), flush_every=flush_every) == expected


def test_a_steady_carrier_does_not_swallow_the_bursts_beside_it():
    states = grid("#" * 100, "##".ljust(50, ".") + "###".ljust(50, "."))
    for flush_every in (1, 7, 256):
        assert boxes(records(states), flush_every=flush_every) == [
            (0, 2, 1, 2),
            (0, 100, 0, 1),
            (50, 53, 1, 2),
        ]


def test_channels_with_a_gap_between_them_are_not_neighbours():
    assert len(boxes(records(grid("##", "##", "##"), low_hz=[1e8, 1e8 + 10e3, 1e8 + 50e3]))) == 2


def test_channels_that_all_overlap_make_one_event_for_each_burst():
    states = np.tile(grid("##..#..."), (1, 1600))
    states[0, 700:] = 0
    assert [box[:2] for box in boxes(records(states, low_hz=1e8 + 10 * np.arange(1600)))] == [(0, 2), (4, 5)]


def test_a_wide_channel_joins_the_narrow_ones_within_it():
    entries = list(records(grid("..##", ".##.", "###."), low_hz=[1e8, 1e8 + 50e3, 1e8 + 150e3]))
    for record in entries:
        record["high_hz"][0] = 1e8 + 200e3
    assert boxes(entries) == [(0, 4, 0, 8)]


def test_lost_time_ends_an_event():
    before, after = records(grid("###"), start_s=MIDNIGHT), records(grid("##"), start_s=MIDNIGHT + 1)
    assert len(boxes([*before, *after])) == 2


def test_an_event_of_just_the_least_duration_is_kept(tmp_path):
    write(Events(tmp_path / "e.csv", min_duration=0.02), records(grid("#.##.###"), start_s=MIDNIGHT))
    found = [(row["sample_start"], row["sample_count"]) for row in read_csv(tmp_path / "e.csv")]
    assert found == [("20000", "20000"), ("50000", "30000")]


def test_an_event_has_its_channels_and_its_peak():
    entries = list(records(grid(".##.", "..#.", "...."), names=["a", "b", "c"]))
    entries[2]["snr_db"][1] = 31
    events = []
    finder = EventFinder(events.append)
    for record in typed(entries):
        finder(record)
    finder.close()
    [found] = (event.as_signal(0) for event in events)
    assert (found.start_s, found.end_s, found.channels, found.peak_snr_db) == (0.01, 0.03, ["a", "b"], 31)
    assert (found.center_hz, found.bandwidth_hz) == (1e8 + 25e3, 50e3)
    assert found.power_db is found.snr_db is None, "they were not measured"


def test_a_faint_signal_that_flickers_is_one_event_and_a_strong_one_ends_at_once():
    entries = list(records(grid("#..#.#..#.", "..........", "#..#.#..#.")))
    for index, record in enumerate(entries):
        record["probability"] = np.maximum(record["probability"], 0.2 if index in (6, 9) else 0.7)
        record["snr_db"][0] = -4
    for flush_every in (1, 256):
        found = boxes(entries, flush_every=flush_every)
        assert [box[:2] for box in found if box[2] == 0] == [(0, 6), (8, 9)]
        assert [box[:2] for box in found if box[2] != 0] == [(0, 1), (3, 4), (5, 6), (8, 9)]
