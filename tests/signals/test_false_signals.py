"""Neither noise nor a strong signal's products are signals."""

import numpy as np
import pytest
from signal_support import SECOND, Scene, assert_boxes, flat, fsk, ook, signals_in

from support import RATE, clicks, dongle, noise, shaped, tone

SEEDS = pytest.mark.parametrize("seed", range(3))
HALF = SECOND // 2
SPANS = [(0.1, 0.15), (0.213, 0.221), (0.3, 0.42)]


def wandering(count):
    return 10 ** (0.05 * shaped(noise(count, 9), lambda f: (np.abs(f) < 2e-5) / 4e-5).real)


RECEIVERS = {
    "plain": lambda count: dongle(noise(count)),
    "wandering gain": lambda count: dongle(noise(count), gain=wandering(count)),
    "clicks": lambda count: dongle(noise(count) + clicks(count, 3000, 25)),
    "weak spurs": lambda count: dongle(noise(count) + sum(tone(count, f, 0.03) for f in (-0.3, 0.11, 0.27))),
    "gain steps": lambda count: dongle(
        noise(count), gain=np.repeat([1, 3, 3, 1, 0.4, 0.4, 1, 1], count // 8)
    ),
}


@pytest.mark.parametrize("rate_hz", [48e3, 2.4e6])
@pytest.mark.parametrize("receiver", RECEIVERS)
def test_noise_gives_no_signal(receiver, rate_hz):
    assert signals_in(0.01 * RECEIVERS[receiver](1 << 22), samp_rate=rate_hz) == []


@SEEDS
@pytest.mark.parametrize("snr_db", [45, 65])
def test_splatter_is_none(snr_db, seed):
    scene = Scene(0.5, seed).add(fsk(HALF, 10e3, 5e3, seed), 120e3, snr_db, SPANS, ramp=0)
    assert_boxes(scene.found(), scene.boxes)


@SEEDS
@pytest.mark.parametrize("spans", [SPANS, None])
def test_an_image_is_none(spans, seed):
    scene = Scene(0.5, seed).add(flat(HALF, 50e3, seed), 200e3, 50, spans)
    iq = scene.received()
    assert_boxes(signals_in(iq + 0.04j * iq.conj()), scene.boxes)


@SEEDS
@pytest.mark.parametrize("spans", [SPANS, None])
@pytest.mark.parametrize("wave", [fsk(HALF, 10e3, 15e3), np.ones(HALF)], ids=["fsk", "carrier"])
def test_the_products_of_clipping_are_none(wave, spans, seed):
    scene = Scene(0.5, seed).add(wave, 87e3 + 11e3 * seed, 45, spans)
    iq = scene.received()
    rail = np.abs(iq).max() / 2.5
    clipped = np.clip(iq.view(np.float32) / rail, -1, 1).view(np.complex64)
    assert_boxes(signals_in(clipped), scene.boxes)


@SEEDS
def test_nor_are_those_of_a_clipped_sensor_in_8_bits(seed):
    scene = Scene(0.5, seed).add(ook(HALF, 400e-6, seed), 70e3, 45, [(0.1, 0.3)], ramp=0)
    codes = np.clip(np.round(400 * scene.received().view(np.float32)), -128, 127)
    assert np.abs(codes).max() == 128
    (signal,) = signals_in((codes / 128).view(np.complex64))
    assert signal.duration_s == pytest.approx(0.2, abs=0.005)
    assert signal.center_hz == pytest.approx(70e3, abs=RATE / 200)


@SEEDS
def test_spurs_that_are_keyed_with_a_transmitter_are_none(seed):
    carrier = np.exp(1e-2j * np.sin(2 * np.pi * 60e3 / RATE * np.arange(HALF)))
    scene = Scene(0.5, seed).add(carrier, 150e3, 62, [(0.1, 0.4)])
    assert_boxes(scene.found(), scene.boxes)


@SEEDS
def test_a_weak_signal_that_outlasts_a_strong_one_is_not_its_product(seed):
    scene = Scene(0.5, seed).add(flat(HALF, 40e3, seed), 100e3, 58, [(0.1, 0.2)])
    scene.add(flat(HALF, 40e3, seed + 5), -250e3, 12, [(0.1, 0.4)])
    assert_boxes(scene.found(), scene.boxes)


def test_mains_buzz_is_none():
    buzz = noise(2 * SECOND, 5) * (np.arange(2 * SECOND) % (SECOND // 100 + 7) < 300) * 5
    assert signals_in(0.01 * dongle(noise(2 * SECOND) + buzz)) == []


def _clicks_behind_a_steep_filter(seed):
    count = 1 << 21
    air = noise(count, seed) + clicks(count, 7500, 21, 5, seed)
    return 0.01 * (shaped(air, lambda f: 1 / (1 + (f / 0.325) ** 110)) + 1e-3 * noise(count, 7))


@SEEDS
def test_nor_is_what_clicks_leave_in_a_deep_stop_band(seed):
    found = signals_in(_clicks_behind_a_steep_filter(seed), samp_rate=250e3)
    assert not [each for each in found if abs(each.center_hz) > 0.335 * 250e3]  # The filter is 15 dB down
    assert len(found) <= 1  # Of 280 clicks, one that is not blanked may pass for a packet in the passband


@SEEDS
def test_nor_is_a_passband_that_clicks_fill(seed):
    air = noise(1 << 21, seed) + clicks(1 << 21, 50_000, 35, 3, seed)
    iq = shaped(air, lambda f: np.abs(f) < 0.45) + 0.01 * noise(len(air), 7)
    assert not [each for each in signals_in(0.01 * iq) if each.duration_s > 0.02]


def test_nor_is_the_plateau_of_a_receivers_filter():
    plateau = shaped(noise(1 << 22), lambda f: 1 / (1 + (f / 0.4) ** 60))
    assert signals_in(0.01 * (plateau + 0.1 * noise(1 << 22, 7)), samp_rate=250e3) == []
