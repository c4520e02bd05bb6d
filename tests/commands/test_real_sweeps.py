"""`live` on Debian's own drivers, over the stand-ins. The tests assert nothing of speed."""

import json
import subprocess

import numpy as np
import pytest
from live_support import PATIENCE_S, busy_mhz
from standin_support import FM_STATIONS, RADIOS, TELEVISION, environment, needs_standins

pytestmark = needs_standins
FM = ["--sweep", "88M:108M", "--channel-width", "200k", "--channel-anchor", "100k"]
STATIONS_MHZ = [round(each.center_hz / 1e6, 1) for each in FM_STATIONS]


def live(radio, *arguments, seconds=2, **air):
    command = ["specsense", "live", "--device", f"driver={radio}", *arguments, "--duration", str(seconds)]
    done = subprocess.run(
        [*command, "--jsonl", "-"],
        env=environment(radio, **air),
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def busy_shares(records):
    """Of the times that each band was judged. A busy machine loses some visits."""
    states = np.array([record["state"] for record in records])
    assert (states != "unknown").any(axis=0).all()
    return (states == "busy").sum(axis=0) / (states != "unknown").sum(axis=0)


def assert_the_fm_band(records):
    shares = busy_shares(records)
    is_station = np.isin(np.round(np.array(records[0]["low_hz"]) / 1e6 + 0.1, 1), STATIONS_MHZ)
    assert is_station.sum() == 8 and shares[is_station].min() == 1 and shares[~is_station].mean() < 0.01


@pytest.mark.parametrize("radio", RADIOS)
def test_each_radio_sweeps_the_fm_band_at_its_defaults(radio):
    assert_the_fm_band(live(radio, *FM)[0])


@pytest.mark.parametrize(
    ("radio", "rate", "filter_hz"), [("rtlsdr", "2.4M", 1.2e6), ("hackrf", "4M", 1.536e6)]
)
def test_so_does_one_with_a_filter_narrower_than_its_rate(radio, rate, filter_hz):
    assert_the_fm_band(live(radio, *FM, "--rate", rate, filter_hz=filter_hz)[0])


@pytest.mark.parametrize("low_mhz", [75, 81])
def test_no_station_folds_into_a_hackrfs_hops(low_mhz):
    records, _ = live("hackrf", "--sweep", f"{low_mhz}M:125M", *FM[2:], "--pfa", "1e-6", seconds=1)
    assert {mhz for record in records for mhz in busy_mhz(record)} == set(STATIONS_MHZ)


def test_so_does_one_whose_floor_steps():
    assert_the_fm_band(live("rtlsdr", *FM, floor_step=(98e6, 8))[0])


def test_failed_retunes_cost_only_their_visits():
    records, told = live("rtlsdr", *FM, seconds=3, failing_tunes=[5, 36, 37])
    assert_the_fm_band(records)
    assert any("retune_failed" in record.get("reason", ()) for record in records) and "retunes failed" in told


def test_two_ranges_and_their_signals():
    ranges = [
        "--sweep",
        "498M:514M",
        "--sweep",
        "94M:98M",
        "--channel-width",
        "400k",
        "--channel-anchor",
        "100k",
    ]
    records, told = live("airspy", *ranges, "--pfa", "1e-6", stations=[TELEVISION])
    assert "from 94 MHz to 98 MHz and from 498 MHz to 514 MHz" in told
    found = {mhz for record in records for mhz in busy_mhz(record)}
    assert found == {94.9, 97.3, *np.round(np.arange(502.1, 509.8, 0.4), 1).tolist()}


def test_tuned_to_a_television_station_that_fills_the_span():
    records, told = live("rtlsdr", "--freq", "506M", seconds=1, stations=[TELEVISION])
    assert "filter passes the middle 2.1 MHz" in told
    judged = [record for record in records if "unknown_reason" not in record]
    assert all(record["state"] == ["unknown", *["busy"] * 14, "unknown"] for record in judged)
    assert np.mean([record["snr_db"][1:-1] for record in judged]) == pytest.approx(TELEVISION.snr_db, abs=1)
