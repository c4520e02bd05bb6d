"""Each transmission is one signal, whatever its modulation and its neighbours."""

import numpy as np
import pytest
from signal_support import SECOND, Box, Scene, assert_boxes, chirps, flat, fsk, modulated, ook, speech

from support import RATE, flat_signal

SEEDS = pytest.mark.parametrize("seed", range(3))
HALF = SECOND // 2

WAVES = {
    "flat": lambda seed: flat(HALF, 80e3, seed),
    "carrier": lambda seed: np.ones(HALF),
    "am": lambda seed: 1 + 0.3 * speech(HALF, seed),
    "fm voice": lambda seed: modulated(2000 * speech(HALF, seed)),
    "msk": lambda seed: fsk(HALF, 40e3, 10e3, seed),
    "fsk": lambda seed: fsk(HALF, 10e3, 15e3, seed),
    "wide fsk": lambda seed: fsk(HALF, 8e3, 45e3, seed),
    "slow fsk": lambda seed: fsk(HALF, 100, 6e3, seed),
    "4fsk": lambda seed: fsk(HALF, 4800, 15e3, seed, tones=4),
    "fast chirps": lambda seed: chirps(HALF, 125e3, 1e-3),
    "slow chirps": lambda seed: chirps(HALF, 125e3, 33e-3),
}


@SEEDS
@pytest.mark.parametrize("snr_db", [12, 40])
@pytest.mark.parametrize("kind", WAVES)
def test_a_transmission_is_one_signal(kind, snr_db, seed):
    scene = Scene(0.5, seed).add(WAVES[kind](seed), 170e3, snr_db, [(0.1037 + 0.003 * seed, 0.4)])
    assert_boxes(scene.found(), scene.boxes, 0.4)


@SEEDS
@pytest.mark.parametrize("kind", [kind for kind in WAVES if kind != "slow chirps"])
def test_so_is_one_that_was_always_on(kind, seed):
    scene = Scene(0.5, seed).add(WAVES[kind](seed), -230e3, 25)
    assert_boxes(scene.found(), scene.boxes, 0.4)


@SEEDS
@pytest.mark.parametrize("chip_s", [100e-6, 500e-6, 2e-3])
def test_the_pulses_of_on_off_keying_are_one_packet(chip_s, seed):
    scene = Scene(0.5, seed).add(ook(HALF, chip_s, seed), 100e3, 25, [(0.1, 0.2), (0.25, 0.4)], ramp=0)
    found = scene.found()
    assert [each.elapsed_s for each in found] == pytest.approx([0.1, 0.25], abs=4.5 * chip_s + 1e-3)
    assert [each.duration_s for each in found] == pytest.approx([0.1, 0.15], abs=9 * chip_s + 1e-3)
    assert [each.center_hz for each in found] == pytest.approx([100e3] * 2, abs=2e3 + 1 / chip_s)


@SEEDS
def test_time_slots_within_a_frame_are_told_apart(seed):
    slots = [(0.05 + 4.615e-3 * n, 0.05 + 4.615e-3 * n + 1.154e-3) for n in range(40)]
    scene = Scene(0.3, seed).add(flat(int(0.3 * RATE), 200e3, seed), 200e3, 20, slots, ramp=16)
    assert_boxes(scene.found(), scene.boxes)


@SEEDS
def test_pulses_that_fill_the_span_are_each_a_signal(seed):
    pulses = [(0.1 + 0.0131 * n, 0.1 + 0.0131 * n + 200e-6) for n in range(20)]
    chips = np.random.default_rng(seed).integers(2, size=int(0.4 * RATE)).astype(complex)
    scene = Scene(0.4, seed).add(chips, -40e3, 15, pulses, ramp=0)
    found = scene.add(np.ones(scene.count), 150e3, 30).found()
    line, *flashes = found
    assert line.duration_s > 0.38
    assert line.bandwidth_hz < 5e3
    assert [each.elapsed_s for each in flashes] == pytest.approx([start for start, _ in pulses], abs=1e-3)
    assert all(each.duration_s < 1.5e-3 and each.bandwidth_hz > 0.6 * RATE for each in flashes)


@SEEDS
@pytest.mark.parametrize("gap_share", [0.1, 0.3])
def test_a_raster_of_steady_stations_is_as_many_signals(gap_share, seed):
    scene, rng = Scene(0.3, seed), np.random.default_rng(seed)
    for index, center_hz in enumerate(np.arange(-7, 8) * 50e3):
        if index % 5 != 4:
            scene.add(flat(scene.count, 50e3 * (1 - gap_share), index), center_hz, rng.uniform(12, 30))
    assert_boxes(scene.found(), scene.boxes)


@SEEDS
@pytest.mark.parametrize("ramp", [0, 64])
def test_like_packets_in_neighbouring_channels_stay_apart(ramp, seed):
    scene, rng = Scene(0.5, seed), np.random.default_rng(seed)
    for lane in range(8):
        starts_s = 0.05 + rng.uniform(0, 0.03) + 0.03 * np.arange(13)
        spans = [(start, start + 0.008) for start in starts_s]
        scene.add(flat(HALF, 35e3, lane), (lane - 3.5) * 85e3, 20, spans, ramp)
    boxes = list(map(Box.of, scene.found()))
    assert np.mean([max(map(each.overlap, boxes)) > 0.5 for each in scene.boxes]) > 0.97
    assert len(boxes) <= len(scene.boxes)


@SEEDS
def test_stations_that_are_keyed_together_stay_apart(seed):
    scene = Scene(0.5, seed)
    for index, (center_hz, snr_db) in enumerate([(-250e3, 12), (-100e3, 40), (50e3, 12), (250e3, 25)]):
        scene.add(flat(HALF, 60e3, index), center_hz, snr_db, [(0.1, 0.25), (0.3, 0.45)])
    assert_boxes(scene.found(), scene.boxes)


@SEEDS
@pytest.mark.parametrize("line_db", [12, 35])
def test_a_line_goes_on_under_the_bursts_that_cover_it(line_db, seed):
    scene = Scene(0.5, seed).add(np.ones(HALF), 210e3, line_db)
    scene.add(flat(HALF, 100e3, seed), 200e3, 25, [(0.1, 0.15), (0.3, 0.38)])
    assert_boxes(scene.found(), scene.boxes, 0.4)


@SEEDS
def test_a_weak_packet_beside_a_strong_station_is_found(seed):
    scene = Scene(0.5, seed).add(fsk(HALF, 20e3, 5e3, seed), 100e3, 45)
    scene.add(flat(HALF, 30e3, seed), 220e3, 15, [(0.1, 0.12), (0.3, 0.35)])
    assert_boxes(scene.found(), scene.boxes)


@SEEDS
@pytest.mark.parametrize(("width_hz", "snr_db"), [(0, 3), (20e3, -2), (100e3, -5)])
def test_a_faint_signal_is_one(width_hz, snr_db, seed):
    wave = flat(3 * SECOND, width_hz, seed) if width_hz else np.ones(3 * SECOND)
    scene = Scene(3, seed).add(wave, 123e3, snr_db, [(0.7, 2.6)])
    assert_boxes(scene.found(), scene.boxes, 0.4)


@SEEDS
@pytest.mark.parametrize("fading_hz", [2, 40])
def test_a_fading_signal_is_one(fading_hz, seed):
    fading = flat_signal(2 * SECOND, -fading_hz / RATE, fading_hz / RATE, 0, seed)
    scene = Scene(2, seed).add(fading * flat(2 * SECOND, 12e3, seed), -150e3, 25)
    assert_boxes(scene.found(), scene.boxes)


def test_a_drifting_carrier_is_one():
    scene = Scene(2).add(modulated(np.linspace(-20e3, 20e3, 2 * SECOND)), 100e3, 15, [(0.2, 1.9)])
    assert_boxes(scene.found(), [Box(0.2, 1.9, 84e3, 118e3)], 0.8)


@pytest.mark.parametrize("snr_db", [12, 25])
def test_short_packets_of_wide_fsk_are_each_one_signal(snr_db):
    scene = Scene(1)
    for index in range(20):
        start_s = 0.05 + 0.0463 * index
        scene.add(fsk(SECOND, 17e3, 45e3, index), 150e3, snr_db, [(start_s, start_s + 0.0046)], ramp=0)
    boxes = list(map(Box.of, scene.found()))
    assert np.mean([max(map(each.overlap, boxes)) > 0.5 for each in scene.boxes]) >= 0.9
    assert len(boxes) <= 24


@SEEDS
def test_narrow_steady_channels_of_one_level_stay_apart(seed):
    scene = Scene(0.5, seed)
    for index in range(18):
        scene.add(flat(HALF, 4.5e3, index + 20 * seed), 39e3 * (index - 8.7), 20)
    assert_boxes(scene.found(), scene.boxes, 0.4)


@SEEDS
def test_a_notch_from_an_echo_does_not_split_a_burst(seed):
    wave = flat(HALF, 300e3, seed)
    scene = Scene(0.5, seed).add(wave + 0.95j * np.roll(wave, 7), 100e3, 15, [(0.1, 0.3)])
    assert_boxes(scene.found(), scene.boxes)


def test_am_exactly_on_the_centre_is_one_signal_with_its_carrier():
    scene = Scene(2).add(np.exp(1j) * (1 + 0.4 * speech(2 * SECOND)), 0, 30, [(0.4, 1.9)])
    (signal,) = assert_boxes(scene.found(), scene.boxes, 0.4)
    assert signal.power_db == pytest.approx(10 * np.log10(1e-4 * scene.boxes[0].power), abs=1)


def test_a_carrier_stays_when_a_stronger_one_comes_on_at_its_mirror_frequency():
    scene = Scene(0.5).add(np.ones(HALF), -80e3, 25, [(0.1, 0.45)]).add(np.ones(HALF), 80e3, 50, [(0.2, 0.4)])
    assert_boxes(scene.found(), scene.boxes)


@SEEDS
@pytest.mark.parametrize("snr_db", [-7, -4])
def test_a_faint_signal_between_two_strong_ones_does_not_join_them(snr_db, seed):
    scene = Scene(0.25, seed)
    scene.add(flat(HALF // 2, 60e3, seed), 100e3, 20, [(0.05, 0.15)])
    scene.add(flat(HALF // 2, 60e3, seed + 10), 280e3, 20, [(0.06, 0.17)])
    strong = list(scene.boxes)
    scene.add(flat(HALF // 2, 90e3, seed + 20), 190e3, snr_db, [(0.06, 0.2)])
    assert_boxes([each for each in scene.found() if each.snr_db > 6], strong)


@SEEDS
@pytest.mark.parametrize(("width_hz", "on_s", "period_s"), [(40e3, 0.003, 0.012), (10e3, 0.03, 0.06)])
def test_frequent_packets_on_the_centre_are_not_taken_for_the_receivers_hump(width_hz, on_s, period_s, seed):
    spans_s = [(start_s, start_s + on_s) for start_s in np.arange(0.1, 0.9, period_s)]
    scene = Scene(1, seed).add(flat(SECOND, width_hz, seed), 0, 10, spans_s)
    assert_boxes(scene.found(), scene.boxes, least_overlap=1 / 3)  # Noise can double a weak packet's width


@pytest.mark.parametrize("center_hz", [-440e3, 440e3])
def test_short_packets_near_the_end_of_the_span_are_found(center_hz):
    spans_s = [(start_s, start_s + 0.004) for start_s in np.arange(0.1, 0.9, 0.05)]
    scene = Scene(1).add(flat(SECOND, 40e3), center_hz, 7, spans_s)
    assert_boxes(scene.found(), scene.boxes)
