"""Table I's signal, against theory."""

import numpy as np
import pytest
from scipy.linalg import toeplitz

from specsense_train.papers.metrics import detection_rate
from specsense_train.papers.narrowband import signals
from specsense_train.papers.narrowband.baselines import BASELINES, baseline_scores


@pytest.fixture(scope="module")
def examples():
    return signals.draw(100_000, np.random.default_rng(0))


def test_the_snr_is_3_db_in_band(examples):
    windows, busy = examples
    power = (windows**2).sum(-1).mean(-1)
    assert windows.shape == (100_000, 111, 2)
    assert busy.mean() == 0.5
    assert power[~busy].mean() == pytest.approx(1, rel=0.01)
    assert power[busy].mean() == pytest.approx(1 + 10**0.3, rel=0.01)


def test_signal_and_noise_pass_the_same_ideal_filter(examples):
    windows, busy = examples
    ideal = toeplitz(np.sinc(0.135 * np.arange(111)))
    idle = windows[~busy, :, 0]
    np.testing.assert_allclose(2 * idle.T @ idle / len(idle), ideal, atol=0.03)
    # A signal that went past the filter would show in the directions that hold no noise.
    power, directions = np.linalg.eigh(ideal)
    assert np.mean((windows[busy, :, 0] @ directions[:, power < 1e-9]) ** 2) < 1e-9


def test_the_waveform_is_qpsk_after_a_matched_filter():
    iq = signals.qpsk(500, 10, np.random.default_rng(0))
    t = (np.arange(-160, 161) + 1e-6) / 10
    pulse = (np.sin(np.pi * t * 0.65) + 1.4 * t * np.cos(np.pi * t * 1.35)) / (
        np.pi * t * (1 - (1.4 * t) ** 2)
    )
    symbols = np.convolve(iq, pulse / 10, "valid")[::10]
    np.testing.assert_allclose(symbols**4, -1, atol=0.03)


def test_baselines_miss_as_an_independent_simulation_does(examples):
    windows, busy = examples
    misses = [1 - detection_rate(baseline_scores(name, windows), busy, 0.01) for name in BASELINES]
    assert misses == pytest.approx([4.3e-3, 1.8e-3, 6.6e-4], rel=0.25, abs=3e-4)


def test_a_streamed_set_is_the_same_in_every_epoch(monkeypatch):
    monkeypatch.setattr(signals, "SHARD_EXAMPLES", 100)
    first, second = (
        [w.cpu().numpy().tobytes() for w, _ in signals.training_shards(550, epoch)] for epoch in (0, 1)
    )
    assert first != second
    assert sorted(first) == sorted(second)
    assert len(set(first)) == 6
    assert sum(map(len, first)) == 550 * 111 * 2 * 4
