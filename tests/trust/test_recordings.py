"""Real receivers' recordings, where they lie beside the checkout."""

import json

import numpy as np
import pytest
from gnuradio import specsense

from support import RATE, RECORDINGS, column, needs_recordings, records_of, scan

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


def test_bursts_beside_a_wide_carrier_are_busy():
    path = RECORDINGS / "LTE-Cell-Scanner-big-file/f1852.5_s19.2_bw20_0.08s_hackrf_home.bin"
    records = scan(path, "--format", "ci8", "--rate", "19.2M", "--freq", "1852.5M", "--channel-width", "100k")
    band = records[0]["low_hz"].index(1857.15e6)
    power_db = column(records, "power_db")[:, band].astype(float)
    assert not np.isnan(power_db).any()
    assert set(column(records)[power_db > power_db.max() - 6, band]) == {"busy"}


@pytest.mark.parametrize("bands", [16, 192])
def test_no_band_of_any_recording_is_free_with_a_clear_signal_in_it(bands):
    for entry in json.loads((RECORDINGS / "manifest.json").read_text()):
        source = specsense.recording_source(
            str(RECORDINGS / entry["path"]),
            **{}
            if entry["container"] == "sigmf"
            else {"format": entry["datatype"], "samp_rate": RATE, "header_bytes": entry["header_bytes"]},
        )
        records = records_of(source, specsense.sensor(RATE, bands=bands, follow_tags=False))
        assert not (column(records, "snr_db")[column(records) == specsense.FREE] > 8).any(), entry["path"]
