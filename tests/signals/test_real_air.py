"""The signals of real recordings, against their labels, which are rough and model-labelled."""

import json

import numpy as np
import pytest
from gnuradio import specsense

from support import RECORDINGS, needs_recordings

pytestmark = needs_recordings


def signals_and_labels(name):
    (entry,) = (
        each for each in json.loads((RECORDINGS / "manifest.json").read_text()) if name in each["path"]
    )
    raw = {"format": entry["datatype"], "header_bytes": entry["header_bytes"]}
    rate_hz = entry["sample_rate"] or 1e6
    recording = specsense.open_recording(
        RECORDINGS / entry["path"],
        rate_hz=rate_hz,
        center_hz=0.0,
        **raw if entry["container"] == "raw" else {},
    )
    news = []
    specsense.Pipeline(recording, None, [lambda record: news.extend(record.signals or ())]).run()
    return [each for each in news if each.phase == "end"], entry["signals"]


@pytest.mark.parametrize(
    ("name", "least_found", "most_signals"),
    [
        ("dmr_call", 26, 27),
        ("dfmIQ", 2, 2),
        ("NFM-Demodulator", 1, 4),
        ("urh/fsk", 1, 2),
        ("sigmf_test", 2, 2),
        ("meteor_small", 2, 2),
        ("HB9RYZ", 1, 2),
        ("rf-2003.800", 1, 2),
        ("rf-100.900", 8, 17),
        ("f811", 2, 3),
        ("f2360", 15, 21),
        ("rtlamr", 12, 34),
        ("dot11n", 1, 1),
        ("noise_97.9", 0, 0),
    ],
)
def test_labelled_transmissions_are_found_with_few_others(name, least_found, most_signals):
    signals, labels = signals_and_labels(name)

    def matches(label, signal):
        low_hz, high_hz = (
            1e6 * label[f"f_{edge}_norm"] if label[f"f_{edge}_hz"] is None else label[f"f_{edge}_hz"]
            for edge in ("lo", "hi")
        )
        shared = min(label["end_sample"], signal.sample_end) - max(label["start_sample"], signal.sample_start)
        longer = max(label["end_sample"] - label["start_sample"], signal.sample_count)
        return shared > longer / 2 and signal.low_hz < high_hz and low_hz < signal.high_hz

    assert sum(any(matches(label, each) for each in signals) for label in labels) >= least_found
    assert least_found <= len(signals) <= most_signals


@pytest.mark.parametrize(
    ("name", "sensed_end", "least_share"), [("dump1090", 120_320, 0.8), ("adsb_offair", 399_360, 0.4)]
)
def test_aircraft_replies_are_flashes(name, sensed_end, least_share):
    signals, labels = signals_and_labels(name)
    labels = [each for each in labels if each["end_sample"] < sensed_end]
    flashes = [each for each in signals if each.bandwidth_hz > 1e6]
    assert all(each.duration_s < 2e-3 for each in flashes)
    middles = np.array([each.sample_start + each.sample_count / 2 for each in flashes])
    assert np.mean([np.abs(middles - label["start_sample"]).min() < 1500 for label in labels]) >= least_share
