"""A sweep of ranges that lie far apart, whose one spectrum is NaN between them."""

import json
from pathlib import Path

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.analysis.ranges import distant_ranges
from gnuradio.specsense.outputs import Log, Report, RtlPower
from gnuradio.specsense.outputs.display import readout
from gnuradio.specsense.outputs.display.history import MAX_COLUMNS, History
from gnuradio.specsense.outputs.jsonl.reader import LogReader
from gnuradio.specsense.outputs.picture.air import Air
from survey_support import MIDNIGHT, news, records, typed, write

RANGES_HZ = np.array([(88e6, 108e6), (433e6, 435e6)])
STATIONS_HZ, BINS, WIDTH_HZ = np.array([94.9e6, 433.9e6]), 1 << 16, 200e3
BIN_HZ = np.ptp(RANGES_HZ) / BINS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweeps(count=12, lost=3):
    """One a second. In that numbered `lost`, a hop at the end of the first range was not observed."""
    low_hz = np.concatenate([np.arange(*each, WIDTH_HZ) for each in RANGES_HZ])
    hz = RANGES_HZ[0, 0] + (np.arange(BINS) + 0.5) * BIN_HZ
    busy = np.isin(low_hz + WIDTH_HZ / 2, STATIONS_HZ)
    span = {"center_hz": 261.5e6, "span_hz": 347e6, "revisit_s": 1.0}
    for index, record in enumerate(records([busy] * count, 1, MIDNIGHT, low_hz, WIDTH_HZ, **span)):
        level_db = np.random.default_rng(index).normal(-95, 1, BINS).astype(np.float32)
        level_db[np.abs(hz[:, None] - STATIONS_HZ).min(axis=1) < 75e3] += 30
        level_db[(hz > (106e6 if index == lost else 108e6)) & (hz < 433e6)] = np.nan
        signals = [
            news(number, "begin", 0, 1, center_hz - 75e3, 150e3, MIDNIGHT)
            for number, center_hz in enumerate(STATIONS_HZ.tolist())
        ]
        yield record | {
            "sweep": index,
            "dwell_s": np.full(len(low_hz), 0.03),
            "spectrum_db": level_db,
            **({} if index else {"run": {"signals": True}, "signals": signals}),
        }


def test_a_narrow_range_is_parted_from_a_wide_one():
    edges_hz = np.array([(88e6, 108e6), (118e6, 137e6), (433e6, 435e6), (470e6, 700e6)])
    assert [rows.tolist() for rows in distant_ranges(edges_hz)] == [[0, 1], [2], [3]]


def test_a_log_has_null_in_the_gap_and_a_summary_leaves_the_gap_out():
    write(Log("a.jsonl", spectrum_bins=BINS), sweeps(1))
    spectrum = json.loads(Path("a.jsonl").read_text())["spectrum_db"]
    assert len(spectrum) == BINS and spectrum.count(None) == pytest.approx(325e6 / BIN_HZ, abs=1)
    write(Log("b.jsonl", spectrum_bins=BINS, period=60), sweeps())
    spectra = json.loads(Path("b.jsonl").read_text())["spectra"]
    np.testing.assert_allclose([(each["low_hz"], each["high_hz"]) for each in spectra], RANGES_HZ, atol=0.6e6)
    for each, station_hz in zip(spectra, STATIONS_HZ, strict=True):
        strong = np.flatnonzero(np.array(each["power_db"], float) > -80)
        assert each["low_hz"] + (strong.mean() + 0.5) * BIN_HZ == pytest.approx(station_hz, abs=BIN_HZ)


def test_rtl_power_has_rows_only_for_what_was_measured():
    write(RtlPower("r.csv"), sweeps(4))
    rows = [line.split(", ") for line in Path("r.csv").read_text().splitlines()]
    edges_hz = np.array([row[2:4] for row in rows], float)
    np.testing.assert_allclose(
        edges_hz, [*np.tile(RANGES_HZ, (3, 1)), (88e6, 106e6), RANGES_HZ[1]], atol=BIN_HZ
    )
    for row, (low_hz, high_hz) in zip(rows, edges_hz, strict=True):
        levels_db = np.array(row[6:-1], float)
        assert np.isfinite(levels_db).all() and len(levels_db) == round((high_hz - low_hz) / float(row[4]))


@pytest.mark.parametrize("period", [None, 4])
def test_each_range_has_a_panel_with_its_signal(period):
    write(Log("a.jsonl", spectrum_bins=BINS, period=period), sweeps())
    air = Air()
    for record in LogReader(Path("a.jsonl")):
        air(record)
    air.close()
    panels = list(air.panels())
    np.testing.assert_allclose([panel.span_hz for panel in panels], RANGES_HZ, atol=BIN_HZ)
    for panel in panels:
        [box] = panel.boxes
        bright = np.flatnonzero(panel.density_db[0] > np.nanmedian(panel.density_db) + 15)
        assert (box.left, box.right) == pytest.approx((bright[0], bright[-1] + 1), abs=3)


def test_the_report_has_two_figures_for_each_range():
    write(Report("r.html"), sweeps())
    page = Path("r.html").read_text()
    assert page.count("<img") == 4 and "88 MHz to 108 MHz" in page and "433 MHz to 435 MHz" in page


def test_the_display_folds_the_gap_away():
    history = History(10, 30)
    for record in typed(sweeps()):
        history(record)
    picture = history.take_picture()
    assert np.isnan(picture.level_db).mean() == pytest.approx(0.02, abs=0.005)
    low_hz, high_hz = picture.span_hz
    places = low_hz + (np.flatnonzero(picture.level_db > -80) + 0.5) / MAX_COLUMNS * (high_hz - low_hz)
    assert np.abs(picture.folding.hz(places)[:, None] - STATIONS_HZ).min(axis=1).max() < 100e3
    assert ((places > picture.boxes[1, 0]) & (places < picture.boxes[1, 1])).sum() > 15
    said = list(readout.at_frequency(picture, picture.boxes[1, :2].mean()))
    assert said[0] == "433.9 MHz" and "band busy" in said


def test_the_displays_axis_names_frequencies_of_both_ranges(qt):
    display = specsense.occupancy_display()
    for record in typed(sweeps(2)):
        display.records(record)
    display.widget.redraw()
    axis = display.widget.getItem(3, 0).getAxis("bottom")
    [(spacing, places)] = axis.tickValues(88, 435, 900)
    assert axis.tickStrings(places, 1, spacing) == ["90", "95", "100", "105", "433", "434", "435"]
