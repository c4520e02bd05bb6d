"""Whatever is on the air, the news of signals is consistent."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from signal_support import chirps, flat, fsk, news_of, ook

from support import RATE, clicks, dongle, keyed, noise, tag

COUNT = 1 << 17


def random_air(rng):
    air = noise(COUNT, 1) + rng.choice([0, 1]) * clicks(COUNT, 5000, 30, rng.integers(1, 200))
    for seed in range(rng.integers(12)):
        width_hz = RATE * 10 ** rng.uniform(-2.5, -0.1)
        wave = [
            lambda w, s: flat(COUNT, w, s),
            lambda w, s: fsk(COUNT, w / 8, w / 3, s),
            lambda w, s: ook(COUNT, 10 / w, s),
            lambda w, s: chirps(COUNT, w, 0.02),
            lambda w, s: np.ones(COUNT),
        ][rng.integers(5)](width_hz, seed)
        spans = np.sort(rng.integers(-COUNT // 8, COUNT, 2 * rng.integers(1, 8))).clip(0).reshape(-1, 2)
        carrier = np.exp(2j * np.pi * rng.uniform(-0.5, 0.5) * np.arange(COUNT))
        air = air + 10 ** rng.uniform(-1, 2.5) * keyed(COUNT, spans) * wave * carrier
    received = dongle(air.astype(np.complex64), gain=rng.choice([1, 1, 1, 5], 8).repeat(COUNT // 8))
    rail = np.abs(received).max() * rng.choice([0.3, 2])
    return np.clip(received.view(np.float32) / np.float32(rail), -1, 1).view(np.complex64)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1 << 32),
    fft_size=st.sampled_from([64, 100, 256, 333, 1024, 4096]),
    frame_ffts=st.sampled_from([1, 2, 5, 12, 40]),
)
def test_each_signal_begins_once_and_ends_once_within_the_samples(seed, fft_size, frame_ffts):
    rng = np.random.default_rng(seed)
    tags = [tag(int(rng.integers(COUNT)), "rx_freq", 0.0)] * rng.integers(2)
    ignore = [(1e5, 1.5e5)] * rng.integers(2)
    integration = min(frame_ffts * fft_size, COUNT // 4) / RATE
    news = news_of(random_air(rng), tags, fft_size=fft_size, integration=integration, ignore=ignore)
    for number in {each.id for each in news}:
        first, *between, last = (each.phase for each in news if each.id == number)
        assert (first, set(between) - {"update"}) == ("begin", set())
        assert last in ("end", "merged")
    for each in news:
        assert 0 <= each.sample_start < each.sample_end <= COUNT
        assert -0.51 * RATE <= each.low_hz < each.center_hz < each.high_hz <= 0.51 * RATE
        assert each.duration_s > 0
        assert each.phase == "merged" or None not in (each.power_db, each.snr_db, each.peak_snr_db)
