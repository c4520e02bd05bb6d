"""Real receivers' recordings, where they lie beside the checkout."""

import json

import numpy as np

from support import RECORDINGS, column, needs_recordings, scan

pytestmark = needs_recordings


def test_fm_stations_in_a_file_of_one_frame():
    options = "--format ci8 --rate 10M --freq 100.9M --channel-width 100k"
    (record,) = scan(RECORDINGS / "frequensea/rf-100.900-2.raw", *options.split())
    state = {
        round(low_hz / 1e6 + 0.05, 1): each
        for low_hz, each in zip(record["low_hz"], record["state"], strict=True)
    }
    assert {state[mhz] for mhz in (98.0, 99.2, 100.2, 100.9, 102.9, 103.4, 104.0, 105.1)} == {"busy"}
    assert {state[mhz] for mhz in (99.6, 99.7, 100.4, 101.7)} == {"free"}


def test_nb_iot_bursts_are_found_and_the_pauses_are_free():
    (entry,) = (
        each for each in json.loads((RECORDINGS / "manifest.json").read_text()) if "NB-IoT" in each["path"]
    )
    meta = (RECORDINGS / entry["path"]).with_suffix(".sigmf-meta")
    records = scan(meta)
    busy, starts = column(records) == "busy", column(records, "sample_start")
    ends = starts + column(records, "sample_count")
    low_hz, high_hz = np.array(records[0]["low_hz"]), np.array(records[0]["high_hz"])
    for burst in json.loads(meta.read_text())["annotations"]:
        frames = (ends > burst["core:sample_start"]) & (
            starts < burst["core:sample_start"] + burst["core:sample_count"]
        )
        bands = (high_hz > burst["core:freq_lower_edge"]) & (low_hz < burst["core:freq_upper_edge"])
        assert busy[frames][:, bands].any()
    lines_hz = entry["center_freq"] + np.array(entry["noise_stats"]["lines"])[:, :1]
    clean = ~((lines_hz >= low_hz) & (lines_hz < high_hz)).any(axis=0)
    quiet = np.any([(starts >= first) & (ends <= last) for first, last in entry["noise_only_spans"]], axis=0)
    assert busy[quiet][:, clean].mean() <= 0.02
