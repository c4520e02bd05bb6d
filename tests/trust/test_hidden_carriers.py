"""Stations that lie where the receiver has a fault of its own: on an image, or on the DC offset."""

import numpy as np
import pytest
from gnuradio.specsense import BUSY, FREE

from support import FRAME, RATE, column, dongle, flat_signal, keyed, noise, sense, tone

COUNT = 100 * FRAME
FRAME_INDEX = np.arange(COUNT) / FRAME
CHANNELS = {"channel_width": RATE / 41}
CENTRE, MIRROR = 20, 12  # The strong carrier is in channel 28


def carrier(channel, snr_db, offset_hz=0):
    """With that SNR in its channel."""
    return tone(COUNT, (channel - CENTRE) / 41 + offset_hz / RATE, (10 ** (snr_db / 10) / 41) ** 0.5)


def at_mirror(weak, image_ratio, gain=1):
    air = noise(COUNT) + carrier(28, 50) + weak
    records = sense(dongle(air + image_ratio * air.conj()) * gain, **CHANNELS)
    return column(records)[:, MIRROR], column(records, "snr_db")[:, MIRROR]


@pytest.mark.parametrize("image_ratio", [0, 0.03j])
@pytest.mark.parametrize("offset_hz", [3, -10, 30])
def test_a_lasting_carrier_turns_away_from_the_image_beside_it(offset_hz, image_ratio):
    states, snr_db = at_mirror(carrier(MIRROR, 10, offset_hz), image_ratio)
    assert not (states[6:] == FREE).any() and (states[20:] == BUSY).all()
    assert np.median(snr_db[20:]) == pytest.approx(10, abs=1)


@pytest.mark.parametrize("image_ratio", [0, 0.03j])
@pytest.mark.parametrize("offset_hz", [0, 1, -10])
def test_a_carrier_that_comes_on_at_the_mirror_frequency_is_busy_until_it_goes(offset_hz, image_ratio):
    on = keyed(COUNT, [(40 * FRAME, 85 * FRAME)], 400)
    states, snr_db = at_mirror(on * carrier(MIRROR, 10, offset_hz), image_ratio)
    assert (states[40:85] == BUSY).all() and snr_db[41:84] == pytest.approx(10, abs=1)
    assert np.mean(np.delete(states, np.s_[40:85]) == FREE) > 0.96


@pytest.mark.parametrize("step_frame", [50, 50.5])
def test_an_image_that_changes_with_the_gain_is_no_carrier(step_frame):
    later = step_frame <= FRAME_INDEX
    states, _ = at_mirror(0, np.where(later, 0.04, 0.02j), np.where(later, 1.2, 1))
    assert np.mean(np.delete(states, 50) == FREE) > 0.97


def test_an_image_that_the_receiver_corrects_is_soon_free_again():
    states, _ = at_mirror(0, np.where(FRAME_INDEX < 40, 0.04, 0.004))
    assert np.mean(states[74:] == FREE) > 0.95  # After 0.25 s


# Where the gain turns round, a slow carrier may be taken into the offset for a frame or two.
@pytest.mark.parametrize(("wander_db", "most_free"), [(0, 0), (0.5, 2)])
@pytest.mark.parametrize("dc", [1.5, 30j])
@pytest.mark.parametrize("offset_hz", [5, -10, 20, 200])
def test_a_weak_carrier_beside_a_large_dc_offset_is_no_wobble_of_the_gain(
    offset_hz, dc, wander_db, most_free
):
    gain = 10 ** (wander_db * np.sin(FRAME_INDEX / 6) / 20)
    iq = gain * (dongle(noise(COUNT) + carrier(CENTRE, 7, offset_hz)) - 1.5 + dc)
    # The first frames cannot yet tell the carrier from the offset.
    assert np.sum(column(sense(iq, **CHANNELS))[12:, CENTRE] == FREE) <= most_free


# A strong carrier pulls at an offset that wobbles much, which then takes some frames to settle.
@pytest.mark.parametrize(("wander_db", "settling_frames"), [(0.1, 1), (0.5, 25)])
def test_a_wobbling_offset_is_free_again_after_a_carrier_beside_it(wander_db, settling_frames):
    gain = 10 ** (wander_db * np.sin(FRAME_INDEX / 6) / 20)
    air = noise(COUNT) + keyed(COUNT, [(20 * FRAME, 50 * FRAME)], 400) * carrier(CENTRE, 25, 10)
    states = column(sense(gain * (dongle(air) + 5), **CHANNELS))[:, CENTRE]
    assert (states[20:50] == BUSY).all() and np.mean(states[50 + settling_frames :] == FREE) > 0.95


@pytest.mark.parametrize("weak_db", [15, 28])
@pytest.mark.parametrize(("strong_share", "delay"), [(0.25, 0), (0.25, 0.5), (1, 0)])
def test_an_image_does_not_change_the_airtime_of_slots_under_it(strong_share, delay, weak_db):
    period = 9230

    def slots(share, delay):
        starts = range(int(delay * period), COUNT - period, period)
        return keyed(COUNT, [(start, start + int(share * period)) for start in starts], 20)

    air = noise(COUNT) + slots(0.25, delay) * flat_signal(COUNT, -0.18, -0.13, weak_db, seed=5)
    air += (slots(strong_share, 0) if strong_share < 1 else 1) * flat_signal(COUNT, 0.13, 0.18, 50)
    clean, with_image = (
        column(sense(dongle(air + w * air.conj()), samp_rate=2e6, integration=0.01), "airtime")[1:, 5].mean()
        for w in (0, 0.03)
    )
    assert with_image == pytest.approx(clean, abs=0.015) and with_image == pytest.approx(0.25, abs=0.03)
