import numpy as np
import pytest
import scipy.signal
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.specsense_python import Welch
from hypothesis import given
from hypothesis import strategies as st

from support import noise, source_of, tone


def spectra(source, fft_size, chunk=None, **options):
    psd, sink = specsense.psd(2e6, fft_size=fft_size, **options), blocks.vector_sink_f(fft_size)
    if chunk:
        source.set_max_noutput_items(chunk)
    top = gr.top_block()
    top.connect(source, psd, sink)
    top.run()
    return np.reshape(sink.data(), (-1, fft_size))


@pytest.mark.parametrize("window", ["hann", "hamming", "blackman", "blackmanharris", "boxcar"])
@pytest.mark.parametrize(("fft_size", "overlap"), [(1024, 0.5), (256, 0), (1000, 0.75), (333, 0.5)])
def test_agrees_with_scipy(window, fft_size, overlap):
    shared = int(fft_size * overlap)
    length = fft_size + 8 * (fft_size - shared)
    iq = noise(3 * length + 17) + tone(3 * length + 17, 0.1234, 3) + 0.5
    found = spectra(source_of(iq), fft_size, averages=9, window=window, overlap=overlap)
    frames = iq[: 3 * length].reshape(3, -1).astype(complex)
    _, expected = scipy.signal.welch(
        frames, 2e6, window, fft_size, shared, detrend=False, return_onesided=False
    )
    np.testing.assert_allclose(found, np.fft.fftshift(expected, axes=1), rtol=1e-4)


def test_a_long_average_keeps_its_precision():
    iq = np.tile(tone(16, 0.25), 500_000)
    (found,) = spectra(source_of(iq), 16, averages=999_999)
    assert found.sum() * 2e6 / 16 == pytest.approx(1, rel=1e-5)


@given(st.integers(16, 700), st.sampled_from([0, 0.25, 0.5, 0.9]), st.integers(1, 6), st.integers(7, 3000))
def test_chunking_changes_nothing(fft_size, overlap, averages, chunk):
    iq = noise(9000)
    whole = Welch(fft_size, overlap=overlap).spectra(iq, averages)
    found = spectra(source_of(iq), fft_size, chunk, averages=averages, overlap=overlap)
    np.testing.assert_allclose(found * 2e6, whole, rtol=1e-6)


@pytest.mark.parametrize(
    ("format", "dtype", "offset", "scale"),
    [("ci16", "i2", 0, 32768), ("ci8", "i1", 0, 128), ("cu8", "u1", 127.5, 128)],
)
def test_integer_samples_have_full_scale_at_one(format, dtype, offset, scale, tmp_path):
    codes = np.round(noise(4096).view(np.float32) * scale / 6 + offset).astype(dtype)
    codes.tofile(tmp_path / "iq")
    source = blocks.file_source(2 * codes.itemsize, str(tmp_path / "iq"))
    same = ((codes.astype(np.float32) - offset) / scale).view(np.complex64)
    np.testing.assert_allclose(
        spectra(source, 256, averages=7, format=format), spectra(source_of(same), 256, averages=7)
    )


@pytest.mark.parametrize(("count", "overlap"), [(1, 0.5), (15, 0.5), (15, 0.75), (8, 0)])
def test_effective_averages_give_the_variance_of_noise(count, overlap):
    welch = Welch(256, overlap=overlap)
    power = welch.spectra(noise(600 * welch.frame_samples(count)), count)
    assert power.mean() == pytest.approx(1, rel=0.01)
    assert 1 / power.var() == pytest.approx(welch.effective_averages(count), rel=0.03)


@given(st.floats(1e5, 1e8), st.floats(0.003, 0.05))
def test_integration_is_met_to_half_a_hop(rate_hz, integration_s):
    psd = specsense.psd(rate_hz, fft_size=256, integration=integration_s)
    assert abs(psd.frame_samples() - rate_hz * integration_s) <= 64


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fft_size": 8}, "FFT size"),
        ({"fft_size": 1 << 30}, "FFT size"),
        ({"overlap": 1}, "overlap"),
        ({"window": "han"}, "window"),
        ({"format": "rf32"}, "format"),
        ({"integration": 0}, "integration"),
        ({"integration": 1e9}, "integration"),
        ({"center_freq": float("nan")}, "centre"),
    ],
)
def test_bad_settings_are_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        specsense.psd(1e6, **options)
