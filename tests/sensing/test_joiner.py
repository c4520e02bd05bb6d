"""How the frames of a sweep become one record."""

from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from gnuradio.specsense.core.records import keys_of, record_of
from gnuradio.specsense.sensing.sweep.joiner import SweepJoiner

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Channel 1 lies half in each of the two hops.
CHANNELS = [specsense.Channel(1e5 * index, 1e5 * (index + 1)) for index in range(3)]
HOPS = [([0, 1], [1, 0.5]), ([1, 2], [0.5, 1])]
QUIET = [[(0, 0)], [(0, 0)]]


def frame(sweep, hop, bands, snr_db):
    """Each band is an airtime, or a reason. A reason alone stands for a frame that was not observed."""
    record = {"unknown_reason": bands} if isinstance(bands, str) else {}
    bands = [bands] * 2 if record else bands
    reasons = [each if isinstance(each, str) else None for each in bands]
    airtime = np.array([np.nan if isinstance(each, str) else each for each in bands], np.float32)
    state = np.where(np.isnan(airtime), UNKNOWN, airtime > 0).astype(np.uint8)
    snr_db = np.where(state == BUSY, snr_db, np.nan).astype(np.float32)
    if any(reasons):
        record["reason"] = reasons
    return record | {
        **{"sweep": sweep, "hop": hop, "channel": np.array(HOPS[hop][0]), "coverage": np.array(HOPS[hop][1])},
        **{"state": state, "airtime": airtime, "probability": np.ceil(airtime), "snr_db": snr_db},
        "power_db": np.where(state == UNKNOWN, 40, 10 * np.log10(1 + np.nan_to_num(10 ** (snr_db / 10)))),
        **{"sample_start": 10_000 * sweep, "sample_count": 1000, "elapsed_s": sweep / 10, "rate_hz": 1e5},
        **{
            "time": None,
            "center_hz": 1e5,
            "low_hz": np.zeros(2),
            "high_hz": np.ones(2),
            "clock": None,
            "clipped_fraction": 0,
            "gaps": 0,
            "dropped_frames": 0,
            "gain_db": 30.0,
        },
    }


def joined(*sweeps, snr_db=10):
    """A sweep is a list of frames for each hop. The records pass through a PDU, as in the block."""
    records = []
    joiner = SweepJoiner(CHANNELS, SimpleNamespace(width_hz=1.5e5), 0, records.append)
    for sweep, visits in enumerate([*sweeps, QUIET]):
        for hop, frames in enumerate(visits):
            for bands in frames:
                joiner(record_of(frame(sweep, hop, bands, snr_db)))
    return [specsense.record_from_pdu(specsense.pdu_from_record(keys_of(record))) for record in records]


def test_airtime_is_the_mean_of_a_visit_and_the_largest_of_a_channels_parts():
    record = joined(QUIET, [[(0.5, 0.2), (0, 0)], [(0.6, 0), (0.2, 0)]])[-1]
    assert record["state"].tolist() == [BUSY, BUSY, FREE]
    assert record["airtime"].dtype == np.float32 and record["airtime"] == pytest.approx([0.25, 0.4, 0])
    assert record["gain_db"] == 30 and "reason" not in record


def test_a_frame_without_an_snr_counts_as_noise():
    sweep = [[(1, 0), (0, 0)], [(0, 0)]]
    np.testing.assert_allclose(joined(QUIET, sweep)[-1]["snr_db"], [10 * np.log10(5), np.nan, np.nan], 1e-5)
    faint = joined(QUIET, sweep, snr_db=np.nan)[-1]
    assert faint["state"][0] == BUSY and np.isnan(faint["snr_db"]).all()


def test_a_channel_in_doubt_in_one_frame_is_not_free():
    record = joined(QUIET, [[("impulses", 0), (0.5, 0)], [(0, 0), ("overload", 0), (0, 0)]])[-1]
    assert record["state"].tolist() == [BUSY, UNKNOWN, FREE]
    assert record["reason"] == [None, "overload", None] and "unknown_reason" not in record
    np.testing.assert_array_equal(record["airtime"], [0.5, np.nan, 0])
    assert record["power_db"][0] == pytest.approx(10 * np.log10(11)), "only what was judged is measured"


def test_a_measured_reason_goes_before_the_others():
    record = joined(QUIET, [[("ignored", "plateau")], [("out_of_span", "gain_dip")]])[-1]
    assert record["reason"] == ["ignored", "plateau", "gain_dip"] and "unknown_reason" not in record


def test_frames_that_were_not_observed_cast_no_doubt_but_explain_a_missing_hop():
    record = joined(QUIET, [["settling", (0, 0)], ["settling", "settling", "dropped"]])[-1]
    assert record["state"].tolist() == [FREE, UNKNOWN, UNKNOWN]
    assert record["reason"] == [None, "dropped", "dropped"] and "unknown_reason" not in record


def test_a_sweep_that_is_unknown_as_a_whole_gives_every_channel_its_reason():
    first, lost = joined([[(1, "ignored")], [(0, 0)]], [["dead_input"], ["settling"]])
    for record, reason in ((first, "learning"), (lost, "dead_input")):
        assert (record["unknown_reason"], record["reason"]) == (reason, [reason] * 3)
        assert np.isnan(record["airtime"]).all()


def test_a_sweep_in_which_the_gain_changes_is_unknown():
    records = []
    joiner = SweepJoiner(CHANNELS, SimpleNamespace(width_hz=1.5e5), 0, records.append)
    for visit in range(9):
        keys = frame(*divmod(visit, 2), (1, 0), 10)
        joiner(record_of(keys | {"gain_db": 30.0 if visit < 5 else 40.0}))
    assert [each.unknown_reason for each in records] == ["learning", None, "learning", None]
