"""The paper's data, against the statistics of the authors' own templates and data sets."""

import numpy as np
import pytest
from scipy.stats import foldnorm

from specsense_train.papers.metrics import detection_rate
from specsense_train.papers.wideband import spectra
from specsense_train.papers.wideband.cases import MODULATIONS, USER_OF_BAND, draw_occupancy


def draw(case, snr_db, count, test=True):
    rng = np.random.default_rng(1)
    occupancy = draw_occupancy(case, count, rng, test=test)
    return spectra.observe(case, snr_db, occupancy, rng), occupancy.busy


@pytest.mark.parametrize(
    ("modulation", "side_mean", "mean_square", "peaks"),
    [
        ("BPSK", 0.023, 1.06, []),
        ("16PSK", 0.023, 1.06, []),
        ("16QAM", 0.023, 1.06, []),
        ("MSK", 0.0019, 3.28, []),
        ("2FSK", 0.0012, 10.24, [26, 38]),
        ("4FSK", 0.0010, 2.21, [14, 26, 38, 50]),
    ],
)
def test_templates_have_the_authors_shapes(modulation, side_mean, mean_square, peaks):
    left, main, right = spectra.templates()[MODULATIONS.index(modulation)].transpose(1, 0, 2)
    assert np.mean([left, right]) == pytest.approx(side_mean, rel=0.08)
    assert np.mean(main**2) == pytest.approx(mean_square, rel=0.02)
    assert sorted(np.argsort(-main.mean(0))[: len(peaks)]) == peaks


@pytest.mark.parametrize(
    ("snr_db", "mean", "deviation"), [(-10, 8.028, 6.073), (-4, 2.148, 1.739), (0, 1.053, 1.105)]
)
def test_case_3_has_the_authors_statistics(snr_db, mean, deviation):
    psd, _ = draw(3, snr_db, 4096)
    assert (psd.mean(), psd.std()) == pytest.approx((mean, deviation), rel=0.003)


@pytest.mark.parametrize(("case", "patterns"), [(1, 1024), (2, 64), (3, 64)])
def test_every_pattern_comes_equally_often(case, patterns):
    busy = draw_occupancy(case, 2048, np.random.default_rng(0)).busy
    _, counts = np.unique(busy, axis=0, return_counts=True)
    assert counts.tolist() == [2048 // patterns] * patterns
    partners_agree = np.array_equal(busy[:, [0, 1, 5, 6]], busy[:, [4, 3, 9, 8]])
    assert partners_agree == (case != 1)


def test_case_4_moves_its_groups_in_training_and_has_none_in_the_test():
    rng = np.random.default_rng(0)
    training = draw_occupancy(4, 1024, rng)
    assert np.all(np.sort(training.modulation) == np.sort(USER_OF_BAND))
    assert len(np.unique(training.modulation, axis=0)) > 1000
    same_user = training.modulation[:, :, None] == training.modulation[:, None]
    assert np.all((training.busy[:, :, None] == training.busy[:, None])[same_user])
    assert len(np.unique(draw_occupancy(4, 1024, rng, test=True).busy, axis=0)) == 1024


@pytest.mark.parametrize(("case", "leaks"), [(2, False), (3, True)])
def test_only_case_2_has_no_leakage(case, leaks):
    psd, busy = draw(case, 60, 64)
    assert (spectra.band_energy(psd)[~busy].max() > 0.01) == leaks


def test_the_likelihood_ratio_is_that_of_folded_normals():
    psd, _ = draw(1, -4, 8)
    deviation = spectra.noise_deviation(-4)
    means = spectra.templates()[USER_OF_BAND, :, spectra.MAIN].mean(1).ravel()
    per_bin = foldnorm.logpdf(psd, means / deviation, scale=deviation) - foldnorm.logpdf(
        psd, 0, scale=deviation
    )
    expected = per_bin.reshape(8, 10, 64).sum(-1)
    np.testing.assert_allclose(spectra.log_likelihood_ratio(1, -4, psd), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("case", "ceiling", "energy"), [(1, 0.635, 0.435), (3, 0.744, 0.435), (4, 0.583, 0.454)]
)
def test_baselines_agree_with_an_independent_simulation(case, ceiling, energy):
    psd, busy = draw(case, -4, 8192)
    ratio = spectra.log_likelihood_ratio(case, -4, psd)
    assert detection_rate(ratio, busy, 0.05) == pytest.approx(ceiling, abs=0.015)
    assert detection_rate(spectra.band_energy(psd), busy, 0.05) == pytest.approx(energy, abs=0.015)
