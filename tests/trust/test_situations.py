"""Ordinary radio situations with known answers, each through a real flowgraph at default settings."""

import numpy as np
import pytest
from gnuradio.specsense import BUSY, FREE, UNKNOWN

from support import (
    FRAME,
    RATE,
    band_signal,
    clicks,
    column,
    dongle,
    duty,
    flat_signal,
    fm_signal,
    keyed,
    noise,
    reasons,
    sense,
    shaped,
    tag,
    tone,
)

FRAMES = 60
COUNT = FRAMES * FRAME
ON = keyed(COUNT, [(20 * FRAME, 40 * FRAME)], 400)
CHANNELS = {"channel_width": RATE / 41}  # Channel 20 is on the centre
MODELS = ("field", "energy")


def assert_idle(states):
    assert np.mean(states == BUSY) < 0.006 and np.mean(states == UNKNOWN) < 0.02


def in_8_bits(iq, noise_codes):
    return (np.clip(np.round(iq.view("f4") * noise_codes), -128, 127) / 128).astype("f4").view("c8")


def am_signal(frequency, snr_db):
    audio = flat_signal(COUNT, 3e-4, 3e-3, 0).real
    return (1 + 0.3 * audio / audio.std()) * tone(COUNT, frequency, (0.006 * 10 ** (snr_db / 10)) ** 0.5)


@pytest.mark.parametrize("snr_db", [18, 45])
@pytest.mark.parametrize("offset_hz", [25, -250])
@pytest.mark.parametrize("kind", ["am", "fm", "carrier"])
@pytest.mark.parametrize("on", [ON, 1], ids=["later", "from the start"])
def test_a_station_on_the_tuned_frequency_is_busy(kind, offset_hz, snr_db, on):
    signal = {
        "am": lambda f: am_signal(f, snr_db),
        "fm": lambda f: fm_signal(COUNT, f, snr_db),
        "carrier": lambda f: tone(COUNT, f, (0.006 * 10 ** (snr_db / 10)) ** 0.5),
    }[kind](offset_hz / RATE)
    states = column(sense(dongle(noise(COUNT) + on * signal), **CHANNELS))
    # One that is weak and was always on may be flicker noise, and is then unknown.
    doubtful = on is not ON and snr_db < 20
    assert (states[20:40, 20] != FREE if doubtful else states[20:40, 20] == BUSY).all()
    assert_idle(np.delete(states, 20, axis=1) if on is not ON else np.delete(states, np.s_[20:40], axis=0))


@pytest.mark.parametrize("model", MODELS)
def test_an_image_is_free_and_a_station_under_one_is_busy(model):
    strong = band_signal(COUNT, 11, 50) + band_signal(COUNT, 13, 50)
    air = noise(COUNT) + strong + ON * band_signal(COUNT, 4, 12)
    states = column(sense(dongle(air + 0.05j * air.conj()), model=model))
    assert (states[20:40, 4] == BUSY).all()
    assert np.mean(states[:, 2] == FREE) > 0.95 and np.mean(states[:20, 4] == FREE) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_every_channel_of_a_crowded_raster_is_found(seed):
    rng = np.random.default_rng(seed)
    snr_db = np.where(rng.random(41) < 0.85, rng.uniform(8, 38, 41), -200)
    snr_db[[0, -1]] = -200

    def density(f):
        return 10 ** (snr_db[np.round(41 * f).astype(int).clip(-20, 20) + 20] / 10) * (
            abs((41 * f + 0.5) % 1 - 0.5) < 0.33
        )

    states = column(sense(dongle(noise(COUNT) + shaped(noise(COUNT, 1), density)), **CHANNELS))
    assert np.mean(states[:, snr_db > 0] == BUSY) > 0.98 and not (states[:, snr_db > 0] == FREE).any()
    assert np.mean(states[:, snr_db < 0] == FREE) > 0.97


def test_a_weak_channel_between_strong_ones_is_busy():
    air = sum(
        flat_signal(COUNT, (k - 0.3) / 41, (k + 0.3) / 41, db, k) for k, db in [(7, 52), (8, 10), (9, 52)]
    )
    assert duty(sense(dongle(noise(COUNT) + air), **CHANNELS))[27:30].min() > 0.97


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("snr_db", [11, 25, 38])
def test_a_multiplex_on_the_centre_is_never_free(snr_db, model):
    states = column(sense(dongle(noise(COUNT) + flat_signal(COUNT, -0.32, 0.32, snr_db)), model=model))
    assert not (states[:, 3:13] == FREE).any() and np.mean(states[:, [0, 1, 14, 15]] == FREE) > 0.97


@pytest.mark.parametrize("snr_db", [20, 35])
def test_a_broadcast_station_that_nearly_fills_the_span_is_never_free(snr_db):
    hump = shaped(noise(COUNT, 1), lambda f: 10 ** (snr_db / 10) * np.exp(-((f / 0.12) ** 2) / 2))
    assert not (column(sense(dongle(noise(COUNT) + hump)))[:, 5:11] == FREE).any()


def test_a_faint_rise_on_a_new_floor_is_unknown_for_a_few_frames_at_most():
    runs = [
        sense(noise(12 * FRAME, seed) + band_signal(12 * FRAME, 5, -5.5, seed=seed), pfa=0.01)
        for seed in range(8)
    ]
    assert set().union(*(reasons(records[:6]) for records in runs)) == {"new_floor"}
    assert not any(reasons(records[7:]) for records in runs)


def test_a_steep_filter_with_a_shallow_stop_band_is_unknown_and_says_why():
    records = sense(shaped(noise(COUNT), lambda f: 1 / (1 + (f / 0.33) ** 60)) + 0.05 * noise(COUNT, 1))
    assert np.mean(column(records)[:, 4:12] == UNKNOWN) > 0.97 and reasons(records) == {"plateau"}


def test_a_wide_signal_that_fades_in_is_not_taken_for_the_floor():
    count = 800 * 2048
    rising = 10 ** (np.linspace(-2, 0, count, dtype="f4"))
    iq = dongle(noise(count) + rising * flat_signal(count, -0.4, 0.4, 20))
    states = column(sense(iq, samp_rate=204_800, integration=0.01))
    assert not (states[600:, 2:14] == FREE).any()


@pytest.mark.parametrize("width", [0.83, 1])
def test_packets_that_fill_the_span_are_busy_from_the_first_frame(width):
    rng, count = np.random.default_rng(1), 12 * 200_000
    edges = np.cumsum(rng.integers(4000, 40_000, 200)).reshape(-1, 2)
    on = keyed(count, edges[edges[:, 1] < count], 40)
    iq = dongle(noise(count) + on * flat_signal(count, -width / 2, width / 2, 22))
    records = sense(iq, samp_rate=20e6, integration=0.01)
    assert (column(records)[:, 2:14] == BUSY).all()
    assert column(records, "airtime")[:, 2:14].mean() == pytest.approx(on.mean(), abs=0.08)


@pytest.mark.parametrize("fixed_gain", [False, True])
@pytest.mark.parametrize("frames", [0.3, 2.5, 25])
def test_a_dip_in_gain_passes(frames, fixed_gain):
    dip = keyed(COUNT, [(round(15.4 * FRAME), round((15.4 + frames) * FRAME))])
    air = noise(COUNT) + band_signal(COUNT, 3, 25)
    states = column(sense(dongle(air, gain=10 ** (-0.9 * dip)), fixed_gain=fixed_gain))
    assert not (states[:, 3] == FREE).any()
    assert np.mean(np.delete(states, 3, axis=1) == BUSY) < 0.01
    assert_idle(np.delete(states, 3, axis=1)[17 + int(frames) :])


def test_an_amplifier_that_comes_on_is_unknown_for_under_a_second():
    count = 180 * FRAME
    gain = np.where(np.arange(count) < 20.5 * FRAME, 0.1, 1)
    records = sense(in_8_bits(dongle(noise(count), gain=gain), 10))
    assert duty(records).mean() < 0.01 and reasons(records[21:100]) == {"floor_rise"}
    assert_idle(column(records[20 + 125 :]))


def test_automatic_gain_leaves_no_trace():
    ducked_db = 18 * np.where(
        np.arange(COUNT) < 20 * FRAME, ON > 0, np.exp(np.minimum(0, 40 - np.arange(COUNT) / FRAME) / 2)
    )
    air = noise(COUNT) + ON * fm_signal(COUNT, 0.15, 48)
    states = column(sense(in_8_bits(dongle(air, gain=10 ** (-ducked_db / 20)), 8)))
    assert (states[20:40, 10] == BUSY).all() and np.mean(np.delete(states, 10, axis=1) == BUSY) < 0.02
    assert_idle(states[50:])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("on", [ON, keyed(COUNT, [(0, 40 * FRAME)])], ids=["later", "from the start"])
def test_what_clipping_makes_is_unknown(on, model):
    records = sense(in_8_bits(dongle(noise(COUNT) + on * fm_signal(COUNT, 0.09, 55)), 10), model=model)
    states = column(records)
    assert (states[20:40, 9] == BUSY).all() and (np.delete(states[20:40], 9, axis=1) == UNKNOWN).all()
    assert reasons(records[21:39]) == {"overload"}
    assert_idle(states[42:])


def test_splatter_is_not_free_and_is_no_second_transmitter():
    chips = np.repeat(np.random.default_rng(0).random(COUNT // 400 + 1) < 0.5, 400)[:COUNT]
    signal = ON * chips * tone(COUNT, -0.22, 70)
    states = column(sense(dongle(noise(COUNT) + signal)))
    assert (states[20:40, 4] == BUSY).all() and not (states[20:40, [3, 5]] == FREE).any()
    assert np.mean(states[20:40, 7:] == BUSY) < 0.05
    assert_idle(states[41:])


@pytest.mark.parametrize("place", [0, 100, -100, 3000])
def test_a_short_packet_is_found_wherever_it_lies_in_the_frame(place):
    middles = np.arange(6, FRAMES - 2, 4) * FRAME + place
    on = keyed(COUNT, [(middle - 70, middle + 70) for middle in middles], 30)
    records = sense(dongle(noise(COUNT) + on * band_signal(COUNT, 5, 20)))
    busy = column(records)[:, 5] == BUSY
    assert (busy[middles // FRAME] | busy[middles // FRAME + 1]).all()
    assert np.median(column(records, "airtime")[busy, 5]) < 0.15  # Two slices
    assert_idle(np.delete(column(records), [4, 5, 6], axis=1))


@pytest.mark.parametrize("snr_db", [10, 45])
def test_a_burst_does_not_outlast_itself(snr_db):
    on = keyed(COUNT, [(first * FRAME, (first + 3) * FRAME) for first in range(6, FRAMES - 6, 6)])
    states = column(sense(dongle(noise(COUNT) + on * band_signal(COUNT, 5, snr_db))))
    assert_idle(states[on[FRAME // 2 :: FRAME] == 0])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("share", "integration"), [(0.125, 0.01), (0.125, 0.03), (0.5, 0.01), (0.5, 0.03), (0.9, 0.01)]
)
def test_airtime_is_the_share_of_a_time_slot(share, integration, model):
    count, period = 1_500_000, 46_150
    on = keyed(
        count, [(start, start + int(share * period)) for start in range(900, count - period, period)], 100
    )
    iq = dongle(noise(count) + on * flat_signal(count, 0.14, 0.167, 25))
    records = sense(iq, samp_rate=10e6, integration=integration, model=model)
    sensed = records[-1]["sample_start"] + records[-1]["sample_count"]
    # A burst that is shorter than a slice, of which a frame has 31, counts as about one.
    most = max(on[:sensed].mean(), integration / 31 * 10e6 / period)
    assert on[:sensed].mean() - 0.03 < column(records, "airtime")[:, 10].mean() < most + 0.03


@pytest.mark.parametrize("snr_db", [-3, 10, 40])
def test_a_steady_signal_is_on_the_air_all_the_time(snr_db):
    air = band_signal(COUNT, 2, snr_db) + flat_signal(COUNT, 0.1, 0.103, snr_db + 13)
    air += fm_signal(COUNT, 0.28, snr_db + 9) + am_signal(-0.1, snr_db + 10)
    records = sense(dongle(noise(COUNT) + air))
    assert not (column(records)[:, [2, 6, 9, 12]] == FREE).any()
    # While the floor is new, a faint signal may be unknown.
    assert column(records[6:], "airtime")[:, [2, 6, 9, 12]].mean(axis=0) == pytest.approx(1, abs=0.02)
    assert (column(records, "airtime")[column(records) == FREE] == 0).all()


@pytest.mark.parametrize(("every", "peak_db"), [(20_000, 32), (3000, 25), (400, 18)])
@pytest.mark.parametrize("strong_db", [-100, 45])
def test_clicks_are_no_signal_and_hide_none(every, peak_db, strong_db):
    air = noise(COUNT) + clicks(COUNT, every, peak_db) + ON * band_signal(COUNT, 3, 0)
    states = column(sense(dongle(air + band_signal(COUNT, 10, strong_db))))
    assert (states[20:40, 3] == BUSY).all()
    assert_idle(np.delete(states, [3, 10], axis=1))


def test_pulses_that_outweigh_the_noise_are_not_free():
    records = sense(dongle(noise(COUNT) + clicks(COUNT, 700, 38, 2)))
    assert np.mean(column(records) == FREE) < 0.02 and "impulses" in reasons(records)


@pytest.mark.parametrize(
    "response",
    [lambda f: f**2 / (f**2 + 0.004**2), lambda f: 10 ** (0.55 * (2 * f) ** 8)],
    ids=["DC blocker", "raised edges"],
)
def test_a_receivers_own_shape_is_free(response):
    assert_idle(
        np.concatenate([column(sense(shaped(noise(COUNT, s), response), **CHANNELS)) for s in range(3)])
    )


def test_each_gain_finds_its_floor_again():
    gains = [tag(frame * FRAME, "rx_gain", db) for frame, db in [(0, 20.0), (20, 30.0), (40, 20.0)]]
    filling = 3 * noise(COUNT, 1) * (np.arange(COUNT) >= 40 * FRAME)  # Only the old floor shows it
    iq = dongle(noise(COUNT) + filling, gain=np.repeat([1, 10**0.5, 1], 20 * FRAME))
    records = sense(iq, gains, fixed_gain=True, settling=0)
    assert column(records, "gain_db").tolist() == np.repeat([20, 30, 20], 20).tolist()
    assert_idle(column(records[:40]))
    assert (column(records[40:]) == BUSY).all()


def test_snr_is_the_same_with_any_model_and_is_null_where_there_is_only_noise():
    iq = dongle(noise(COUNT) + flat_signal(COUNT, -0.0625, 0.25, 20))
    field, energy = (column(sense(iq, model=model), "snr_db") for model in MODELS)
    both = ~np.isnan(field + energy)
    assert np.array_equal(field[both], energy[both])
    assert np.nanmedian(field[:, 7:12], axis=0) == pytest.approx(20, abs=1)
    assert np.isnan(field[:, :6]).mean() > 0.8 and np.nanmin(field) > -15


@pytest.mark.parametrize("fixed_gain", [False, True])
def test_no_run_of_dips_leaves_a_trace(fixed_gain):
    rng, count = np.random.default_rng(2), 600 * FRAME
    starts = np.arange(10, 590, 12) * FRAME + rng.integers(FRAME, size=49)
    depth_db = np.zeros(count, "f4")
    for start in starts:
        depth_db[start : start + rng.integers(FRAME, 4 * FRAME)] = rng.uniform(4, 18)
    iq = in_8_bits(dongle(noise(count) + band_signal(count, 11, 20), gain=10 ** (-depth_db / 20)), 10)
    states = column(sense(iq, fixed_gain=fixed_gain))
    assert_idle(np.delete(states[~depth_db.reshape(-1, FRAME).any(axis=1)], 11, axis=1))


def test_a_carrier_on_the_receivers_own_clock_is_no_dc_offset():
    states = column(sense(dongle(noise(COUNT) + 3j * ON), **CHANNELS))
    assert (states[20:40, 20] == BUSY).all()
    assert_idle(np.delete(states, np.s_[20:40], axis=0))
