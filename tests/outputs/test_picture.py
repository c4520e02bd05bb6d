import gzip
import json

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.analysis.ranges import distant_ranges
from gnuradio.specsense.core.records import record_of
from gnuradio.specsense.outputs.picture import Picture, waterfall
from gnuradio.specsense.outputs.picture.air import MAX_SIGNALS, Air
from gnuradio.specsense.outputs.picture.drawing import LEFT, TOP, hatch_words, panel_image
from gnuradio.specsense.outputs.picture.plotting import time_axis
from gnuradio.specsense.sources.files.recording import open_recording
from gnuradio.specsense.station.pipeline import Pipeline
from live_support import FAST_SIM, FM_STATIONS_MHZ
from matplotlib.figure import Figure
from picture_support import BINS, FLOOR_DB, air, extent, is_box, is_bright, signal, spectrograms
from survey_support import MIDNIGHT, command, records, write, write_log

from support import flat_signal, keyed, noise, tone


def drawn(folder, entries, **options):
    write(Picture(folder / "a.png", overwrite=True, **options), entries)
    return spectrograms(folder / "a.png")


def gathered(entries):
    seen = Air()
    for record in entries:
        seen(record_of(record))
    seen.close()
    return seen


@pytest.mark.parametrize("start_s", [None, MIDNIGHT])
def test_a_box_lies_just_outside_its_signal(tmp_path, start_s):
    (panel,) = drawn(tmp_path, air(200, [signal(1, 0.5, 1, 100.125e6, 100.25e6)], start_s=start_s))
    np.testing.assert_allclose(extent(is_bright(panel)), [0.25, 0.75, 0.625, 0.75], atol=0.002)
    margins = (np.array(extent(is_box(panel))) - extent(is_bright(panel))) * [-1, 1, -1, 1]
    assert (margins > 0.002).all() and (margins < 0.006).all()


def test_a_signal_still_on_the_air_is_boxed_to_the_end(tmp_path):
    (panel,) = drawn(tmp_path, air(100, [signal(1, 0.5, 0.01, 100e6, 100.1e6, phase="begin")]))
    np.testing.assert_allclose(extent(is_box(panel)), [0.5, 1, 0.5, 0.6], atol=0.006)


def test_short_signals_can_be_left_without_a_box(tmp_path):
    signals = [signal(1, 0.1, 0.02, 99.7e6, 99.8e6), signal(2, 0.5, 0.2, 100.2e6, 100.3e6)]
    (panel,) = drawn(tmp_path, air(100, signals), min_duration=0.1)
    np.testing.assert_allclose(extent(is_box(panel)), [0.5, 0.7, 0.7, 0.8], atol=0.006)


def test_no_box_hides_a_thin_signal(tmp_path):
    step_hz = 1e6 / BINS
    lines = [signal(k, 0.2, 0.6, 100e6 + 3 * k * step_hz, 100e6 + (3 * k + 1) * step_hz) for k in range(4)]
    (boxed,), (bare,) = (drawn(tmp_path, air(100, lines), min_duration=least_s) for least_s in (0, 9))
    assert is_box(boxed).any() and is_bright(bare).sum() > 2400
    np.testing.assert_array_equal(is_bright(boxed), is_bright(bare))


def test_one_frame_in_ten_thousand_stays_visible(tmp_path):
    (panel,) = drawn(tmp_path, air(10_000, [signal(1, 70, 0.01, 99.6e6, 99.7e6)]))
    np.testing.assert_allclose(extent(is_bright(panel)), [0.7, 0.7, 0.1, 0.2], atol=0.003)


def test_of_very_many_signals_the_strongest_are_boxed_and_the_air_still_shows(tmp_path):
    rng = np.random.default_rng(0)
    places = np.transpose(
        [rng.integers(1000, size=20_000) / 100, rng.uniform(99.5e6, 100.49e6, 20_000)]
    ).tolist()
    signals = [
        signal(k, at_s, 0.01, hz, hz + 2e3, snr_db=10 + k / 1e3) for k, (at_s, hz) in enumerate(places)
    ]
    seen = gathered(air(1000, signals))
    assert seen.signal_count == 20_000
    assert [each.signal.id for each in seen.heard] == list(range(19_999, 19_999 - MAX_SIGNALS, -1))
    (boxed,), (bare,) = (drawn(tmp_path, air(1000, signals), min_duration=least_s) for least_s in (0, 9))
    assert 0.02 < (np.abs(boxed - bare).max(axis=2) > 30).mean() < 0.15


def test_each_tuning_gets_a_panel_with_its_own_signals(tmp_path):
    signals = [signal(1, 0.1, 0.1, 100.2e6, 100.3e6), signal(2, 0.7, 0.2, 100.2e6, 100.3e6)]
    first, second = drawn(tmp_path, air(100, signals, lambda index: 100e6 if index < 50 else 100.5e6))
    np.testing.assert_allclose(extent(is_box(first)), [0.2, 0.4, 0.7, 0.8], atol=0.006)
    np.testing.assert_allclose(extent(is_box(second)), [0.4, 0.8, 0.2, 0.3], atol=0.006)


def test_a_signal_whose_middle_lies_in_a_gap_is_boxed():
    entries = list(air(1000, [signal(1, 0.5, 9, 100.2e6, 100.3e6)]))
    for record in entries[900:]:
        record["sample_start"] -= 800 * record["sample_count"]
    (panel,) = gathered(entries[:100] + entries[900:]).panels()
    assert [(box.top, box.bottom) for box in panel.boxes] == [(51, 973)]


def test_the_time_in_which_the_noise_was_learned_is_hatched():
    entries = list(air(100))
    for record in entries[:25]:
        record["unknown_reason"] = "learning"
    (plain,), (panel,) = gathered(air(100)).panels(), gathered(entries).panels()
    assert hatch_words(panel) == " Hatched: not sensed (learning the noise)." and not hatch_words(plain)
    changed = (np.asarray(panel_image(panel)) != np.asarray(panel_image(plain))).any(axis=2)
    np.testing.assert_allclose(extent(changed[TOP : TOP + 1024, LEFT : LEFT + 1024]), [0, 0.25, 0, 1])


@pytest.mark.parametrize("first_s", [0.742, 2.5])
def test_seconds_count_from_the_start_of_the_run(first_s):
    entries = list(air(10, start_s=MIDNIGHT))
    for record in entries:
        record["time"] = (MIDNIGHT, record["elapsed_s"] + 0.742)
    axes = Figure().add_subplot()
    edges = time_axis(axes, MIDNIGHT + np.array([first_s, 5]), True, gathered(entries).run_start_s)
    assert edges == pytest.approx([first_s - 0.742, 4.258], abs=1e-5)
    assert axes.get_ylabel().endswith(" 00:00:00.742 UTC")


def test_the_tunings_of_a_scanner_lie_side_by_side_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(waterfall, "MAX_CELLS", 400 * BINS)
    levels = waterfall.Waterfalls()
    entries = list(air(2000, center_hz=lambda index: (100e6 if index % 2 else 400e6) + index // 2 % 30 * 1e6))
    for record in entries:
        levels(record_of(record))
    assert sum(each.cells for each in levels.all()) <= 400 * BINS
    seen = gathered(entries)
    assert [panel.span_hz for panel in seen.panels()] == [(99.5e6, 124.5e6), (399.5e6, 424.5e6)]
    assert "Only the first tunings" in seen.notes[0]


@pytest.mark.parametrize(
    ("centers_mhz", "sizes"),
    [
        ([*range(88, 108), 145, 146], [20, 2]),
        ([433, 100, 868, 2440], [1, 1, 1, 1]),
        ([446.0, 446.5, 447.9], [3]),
        ([98.0, 100.2, 103.4], [3]),
        ([433.1, 433.9, 446.1], [2, 1]),
        ([3.5, 3.6, 7.0, 7.1], [2, 2]),
    ],
)
def test_ranges_are_apart_only_if_they_are_distant(centers_mhz, sizes):
    edges_hz = np.array(centers_mhz)[:, None] * 1e6 + [-12.5e3, 12.5e3]
    assert list(map(len, distant_ranges(edges_hz))) == sizes


def test_levels_are_per_hertz_whatever_they_come_from():
    (from_spectra,) = gathered(air(10)).panels()
    np.testing.assert_allclose(from_spectra.density_db, FLOOR_DB - 10 * np.log10(1e6 / BINS), atol=0.01)
    (from_bands,) = gathered(records(np.zeros((10, 4)))).panels()
    np.testing.assert_allclose(from_bands.density_db, -80 - 10 * np.log10(25e3), atol=0.01)


def test_a_log_without_spectra_gives_its_band_powers(tmp_path):
    states = np.zeros((100, 8))
    states[50:75, 2] = 1
    log = write_log(tmp_path / "a.jsonl", records(states))
    assert command("report", log, "--picture", tmp_path / "a.png") == 0
    (panel,) = spectrograms(tmp_path / "a.png")
    np.testing.assert_allclose(extent(is_bright(panel)), [0.5, 0.75, 2 / 8, 3 / 8], atol=0.002)


@pytest.mark.parametrize("bins", [(), ("--spectrum-bins", 64)])
def test_a_log_of_summaries_gives_levels_and_boxes(tmp_path, bins):
    iq = noise(1_000_000) + keyed(1_000_000, [(520_000, 730_000)]) * flat_signal(1_000_000, 0.125, 0.25, 20)
    (0.01 * iq).astype(np.complex64).tofile(tmp_path / "a.cf32")
    log = "--jsonl", tmp_path / "a.jsonl", "--period", 0.25, *bins
    assert command("scan", tmp_path / "a.cf32", "--rate", "1M", *log) == 0
    assert command("report", tmp_path / "a.jsonl", "--picture", tmp_path / "a.png") == 0
    (panel,) = spectrograms(tmp_path / "a.png")
    np.testing.assert_allclose(extent(is_bright(panel)), [0.5, 0.75, 0.625, 0.75], atol=0.02)
    np.testing.assert_allclose(extent(is_box(panel)), [0.52, 0.73, 0.625, 0.75], atol=0.02)


def test_a_run_that_observed_nothing_still_gives_a_picture(tmp_path):
    write(Picture(tmp_path / "a.png"), records(np.full((5, 4), 2)))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def panels_of_file(path, iq=None, rate_hz=2e6):
    if iq is not None:
        data = (0.01 * iq).astype(np.complex64).tobytes()
        path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
    recording = open_recording(path) if iq is None else open_recording(path, "cf32", rate_hz, 1e9)
    seen = Air(recording)
    Pipeline(recording, None, [seen]).run()
    seen.close()
    return seen


@pytest.mark.parametrize("name", ["a.cf32", "a.cf32.gz"])
def test_packets_within_one_frame_are_drawn_apart(tmp_path, name):
    spans = [(4000, 4240), (5000, 5240), (15_000, 15_240)]  # 120 µs each
    iq = noise(26_000) + keyed(26_000, spans) * flat_signal(26_000, 0.1, 0.3, 25)
    seen = panels_of_file(tmp_path / name, iq)
    (panel,) = seen.panels()
    assert panel.subject == name
    floor_db = -40 - 10 * np.log10(2e6)
    assert 10 * np.log10(np.mean(10 ** (panel.density_db[:, :500] / 10))) == pytest.approx(floor_db, abs=0.3)
    is_on = panel.density_db[:, 630:800].mean(axis=1) > floor_db + 12
    edges = np.flatnonzero(np.diff(is_on)) / len(is_on) * panel.span_s[1] * 2e6
    np.testing.assert_allclose(edges, np.ravel(spans), atol=200)


def test_the_samples_that_fill_no_frame_are_drawn_and_hatched(tmp_path):
    count = 50_000
    (panel,) = panels_of_file(tmp_path / "a.cf32", noise(count)).panels()
    sensed = count - count % specsense.sensor(2e6).frame_samples
    assert panel.span_s[1] * 2e6 == pytest.approx(count, rel=0.01)
    assert panel.unsensed_rows == {
        "less than a frame": list(range(round(1024 * sensed / 2e6 / panel.span_s[1]), 1024))
    }


def test_a_longer_file_shows_both_a_short_packet_and_a_faint_carrier(tmp_path):
    count = 8_000_000
    iq = noise(count) + tone(count, -0.25, 0.04)
    iq[6_000_000:6_002_000] += flat_signal(2000, 0.1, 0.3, 15)
    (panel,) = panels_of_file(tmp_path / "a.cf32", iq).panels()
    over_db = panel.density_db - np.median(panel.density_db)
    assert over_db[:, 630:800].mean(axis=1).argmax() / len(over_db) == pytest.approx(0.75, abs=0.003)
    assert over_db[:, 630:800].mean(axis=1).max() > 6
    assert over_db.mean(axis=0).argmax() in (255, 256) and over_db.mean(axis=0).max() > 2


def test_a_file_that_is_retuned_is_read_again_for_each_tuning(tmp_path):
    iq = noise(200_000) + np.concatenate([tone(100_000, 0.25, 3), tone(100_000, -0.25, 3)])
    (0.01 * iq).astype(np.complex64).tofile(tmp_path / "a.sigmf-data")
    captures = [{"core:sample_start": at, "core:frequency": hz} for at, hz in ((0, 100e6), (100_000, 433e6))]
    info = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "core:version": "1.0.0"}
    (tmp_path / "a.sigmf-meta").write_text(
        json.dumps({"global": info, "captures": captures, "annotations": []})
    )
    panels = list(panels_of_file(tmp_path / "a.sigmf-meta").panels())
    assert all("samples" in panel.source for panel in panels) and panels[0].subject == "a.sigmf-meta"
    peaks_hz = [
        np.interp(np.nanmean(each.density_db, axis=0).argmax(), (0, 1024), each.span_hz) for each in panels
    ]
    np.testing.assert_allclose(peaks_hz, [100.25e6, 432.75e6], atol=5e3, rtol=0)


def test_the_records_serve_if_the_file_has_gone(tmp_path):
    seen = panels_of_file(tmp_path / "a.cf32", noise(100_000))
    (tmp_path / "a.cf32").unlink()
    assert [panel.source for panel in seen.panels()] == ["the power in each band"]


def test_a_sweep_is_one_panel(tmp_path):
    options = "--device", FAST_SIM, "--sweep", "88M:108M", "--duration", 10
    assert command("live", *options, "--picture", tmp_path / "a.png") == 0
    (panel,) = spectrograms(tmp_path / "a.png")
    stations = ((np.array(FM_STATIONS_MHZ) - 88) / 20 * BINS).astype(int)
    assert (panel[-50, stations].sum(axis=1) > np.median(panel.sum(axis=2)) + 100).all()
    assert all(is_box(panel[-50, column - 15 : column + 15]).any() for column in stations)


def test_only_a_png_file_is_written(tmp_path, capsys):
    log = write_log(tmp_path / "a.jsonl", records(np.zeros((3, 2))))
    assert command("report", log, "--picture", tmp_path / "a.jpg") == 2
    assert "end its name in .png" in capsys.readouterr().err and not (tmp_path / "a.jpg").exists()
