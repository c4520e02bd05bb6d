"""The Spectrum Transformer on real IQ: its data, and the shipped `paper` model."""

import numpy as np
import pytest
from scipy.signal import welch

from specsense_train.papers.wideband.cases import USER_OF_BAND, draw_occupancy
from specsense_train.papers.wideband.received import Air, band_snrs
from support import band_signal, cli, column, noise, scan, sense

FRAME = 9920  # 30 FFTs of 640 points, and the default 10 ms at this rate
RATE = 100 * FRAME


@pytest.mark.parametrize("leakage", [True, False])
def test_a_signal_has_its_snr_in_its_own_band(leakage):
    snrs = np.zeros(10)
    snrs[[0, 2, 5]] = 10, 3, 100
    iq = Air(leakage, np.random.default_rng(0)).iq(400_000, USER_OF_BAND, snrs)
    psd = np.fft.fftshift(welch(iq, nperseg=6400, return_onesided=False, detrend=False)[1])
    found = psd.reshape(10, -1).mean(1) - 1
    assert found[[0, 2, 5]] == pytest.approx([10, 3, 100], rel=0.02)
    assert found[[4, 6]] == pytest.approx([2.3 * leakage] * 2, abs=0.25)


def test_the_channel_is_that_of_equation_1():
    occupancy = draw_occupancy(3, 20_000, rng := np.random.default_rng(0))
    snr_db = 10 * np.log10(band_snrs(occupancy, 5, rng)[occupancy.busy[:, 0]][:, [0, 4]])
    assert np.median(snr_db) == pytest.approx(5, abs=0.2)
    # Aggregated bands share the path loss, so only their shadowing differs.
    assert np.std(snr_db[:, 0] - snr_db[:, 1]) == pytest.approx(3.65 * 2**0.5, rel=0.03)


@pytest.mark.parametrize(("snr_db", "gain"), [(3, 1e-4), (15, 30)])
def test_scan_finds_the_occupancy_of_a_case_3_recording(tmp_path, snr_db, gain):
    rng = np.random.default_rng(7)
    air, truth = Air(True, rng), draw_occupancy(3, 256, rng)
    frames = [
        air.iq(FRAME, *row) for row in zip(truth.modulation, band_snrs(truth, snr_db, rng), strict=True)
    ]
    (np.concatenate(frames) * np.float32(gain)).tofile(tmp_path / "case3.cf32")
    records = scan(tmp_path / "case3.cf32", "--format", "cf32", "--rate", RATE, "--model", "paper")
    found = column(records) == "busy"
    assert found.shape == (256, 10)
    assert found[truth.busy].mean() > 0.98
    assert found[~truth.busy].mean() < 0.005


def test_steady_signals_of_another_kind_are_found_beside_a_dc_spike():
    count = 50 * FRAME
    iq = (
        noise(count)
        + 3
        + sum(band_signal(count, band, snr, bands=10) for band, snr in ((0, 20), (6, 3), (7, 3)))
    )
    duty = np.mean(column(sense(iq, samp_rate=RATE, integration=0.01, model="paper")) == 1, axis=0)
    assert duty == pytest.approx([1, 0, 0, 0, 0, 0, 1, 1, 0, 0], abs=0.03)


@pytest.mark.parametrize("fft_count", [3, 24])
def test_false_alarms_on_noise_stay_under_the_rate_set(fft_count):
    frame = 320 * (fft_count + 1)
    records = sense(noise(600 * frame), samp_rate=RATE, integration=frame / RATE, model="paper", pfa=0.02)
    assert 0.004 < np.mean(column(records) == 1) < 0.03


@pytest.mark.parametrize(
    ("option", "cause"), [(["--bands", 16], "its own 10 equal bands"), (["--fft-size", 1024], "fft_size 640")]
)
def test_another_plan_is_refused_by_name(tmp_path, option, cause):
    noise(FRAME).tofile(tmp_path / "x.cf32")
    done = cli("scan", tmp_path / "x.cf32", "--format", "cf32", "--rate", RATE, "--model", "paper", *option)
    assert done.returncode == 2
    assert "'paper'" in done.stderr
    assert cause in done.stderr
