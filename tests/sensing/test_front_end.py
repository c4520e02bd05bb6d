"""What `psd` measures besides the spectrum, against the signals that were put in."""

import numpy as np
import pytest
import scipy.signal
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.specsense_python import Welch, slice_edges
from hypothesis import given
from hypothesis import strategies as st

from support import FRAME, RATE, clicks, flat_signal, fm_signal, keyed, noise, shaped, source_of, tag, tone

COUNT = 20 * FRAME


def measured(iq, correct=True):
    """Spectra, and slices as [frame, row, cell]."""
    spectra, slices, _ = Welch(1024, correct=correct).measure(iq, 15)
    return spectra, slices.reshape(len(spectra), 32, 128)


def db(power):
    return 10 * np.log10(power)


def through_block(iq, fft_size, averages, tags=(), chunk=None, correct=True):
    source = source_of(iq, tags)
    if chunk:
        source.set_max_noutput_items(chunk)
    psd = specsense.psd(1, fft_size=fft_size, averages=averages, settling=0, correct=correct)
    sinks = [blocks.vector_sink_f(fft_size), blocks.null_sink(128), blocks.vector_sink_f(4 * fft_size)]
    top = gr.top_block()
    top.connect(source, psd)
    for port, sink in enumerate(sinks):
        top.connect((psd, port), sink)
    top.run()
    return np.reshape(sinks[0].data(), (-1, fft_size)), np.reshape(sinks[2].data(), (-1, 4 * fft_size))


@pytest.mark.parametrize(("fft_size", "fft_count"), [(256, 1), (256, 15), (256, 46), (64, 9000), (100, 7)])
def test_slices_are_scipys_spectrogram_in_cells(fft_size, fft_count):
    length, cells = Welch(fft_size).frame_samples(fft_count), fft_size // 8
    iq = noise(2 * length) * np.linspace(1, 3, 2 * length, dtype="f4") + tone(2 * length, 0.2)
    rows = through_block(iq, fft_size, fft_count, correct=False)[1][1, : 32 * cells].reshape(32, cells)
    options = {"noverlap": fft_size // 2, "detrend": False, "return_onesided": False}
    # The first of these windows is the one across the second frame's start.
    power = scipy.signal.spectrogram(iq[length - fft_size // 2 :], 1, "hann", fft_size, **options)[2]
    edges = np.append(0, 1 + np.array(slice_edges(fft_count)))
    in_slices = np.add.reduceat(np.fft.fftshift(power, 0), edges[:-1], 1, float) / np.diff(edges)
    starts = 8 * np.arange(cells)
    expected = np.add.reduceat(in_slices, starts).T / np.diff(starts, append=fft_size)
    np.testing.assert_allclose(rows[: len(expected)], expected, rtol=1e-3)
    assert not rows[len(expected) :].any()


def test_no_window_reaches_across_a_retune():
    _, slices = through_block(noise(4 * 512), 256, 3, [tag(1024, "rx_freq", 1e6)])
    assert slices[:, :32].any(axis=1).tolist() == [False, True, False, True]


@given(st.sampled_from([64, 256, 300]), st.integers(1, 40), st.integers(7, 3000))
def test_chunking_changes_no_measurement(fft_size, averages, chunk):
    iq = noise(12_000) + clicks(12_000, 900, 25) + tone(12_000, 0.2, 30) + tone(12_000, -0.2, 1) + 2
    whole = Welch(fft_size, correct=True).measure(iq, averages)
    for found, expected in zip(through_block(iq, fft_size, averages, chunk=chunk), whole, strict=False):
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_correcting_leaves_plain_noise_as_it_is():
    corrected, plain = (
        np.delete(measured(noise(COUNT), each)[0], np.s_[509:516], 1) for each in (True, False)
    )
    np.testing.assert_allclose(corrected, plain, rtol=1e-4)


@pytest.mark.parametrize("offset", [0.1, 3 - 4j, 300j])
@pytest.mark.parametrize("wander_db", [0, 2])
def test_a_dc_offset_goes_even_if_the_gain_wanders(offset, wander_db):
    gain = 10 ** (wander_db * np.sin(np.arange(COUNT) / 50_000) / 20)
    assert measured(noise(COUNT) + offset * gain)[0][:, 511:514].mean() < 1.3


@pytest.mark.parametrize("offset_hz", [15, -80, 400])
def test_a_carrier_beside_the_centre_stays_and_leaves_nothing_behind(offset_hz):
    carrier = tone(COUNT, offset_hz / RATE, 3) * keyed(COUNT, [(5 * FRAME, 15 * FRAME)])
    centre = measured(noise(COUNT) + carrier + 0.3)[0][:, 509:516].sum(axis=1)
    assert db(centre[5:15] / 1024) == pytest.approx(db(9), abs=1)
    assert centre[15:].max() < 14  # Twice the noise in those bins


def test_the_offset_at_a_new_gain_is_learned_within_two_frames():
    centre = measured(np.where(np.arange(COUNT) < 5.5 * FRAME, noise(COUNT) + 1, 4 * noise(COUNT) - 8j))[0][
        :, 512
    ]
    assert np.flatnonzero(centre > 50).tolist() == [5, 6, 7]


@pytest.mark.parametrize("image_db", [-18, -30])
def test_an_image_goes_in_the_first_frame_though_it_varies_over_the_span(image_db):
    air = noise(COUNT) + flat_signal(COUNT, 0.1, 0.3, 45)
    image = np.fft.ifft(np.fft.fft(air.conj()) * np.exp(4j * np.fft.fftfreq(COUNT))) * 10 ** (image_db / 20)
    spectra, slices = measured(air + image)
    assert db(spectra[:, 210:400].mean(axis=1)) == pytest.approx(0, abs=0.7)
    assert db(slices[:, 1:16, 27:50].mean(axis=2)).max() < 3


def test_a_station_at_the_mirror_frequency_stays_under_an_image():
    air = noise(COUNT) + fm_signal(COUNT, 0.2, 50) + fm_signal(COUNT, -0.2, 15, seed=5)
    found, alone = (measured(iq)[0][:, 297:318].mean() for iq in (air + 0.05 * air.conj(), air))
    assert db(found) == pytest.approx(db(measured(air, False)[0][:, 297:318].mean()), abs=0.5)
    assert db(alone) == pytest.approx(db(found), abs=0.5)


def test_the_sidebands_of_am_on_the_centre_are_no_image():
    iq = noise(COUNT) + flat_signal(COUNT, 0.01, 0.05, 30).real
    np.testing.assert_allclose(
        *(measured(iq, each)[0][:, 460:500].mean() for each in (True, False)), rtol=0.01
    )


@pytest.mark.parametrize(("every", "peak_db"), [(8000, 35), (400, 20)])
@pytest.mark.parametrize("station_db", [-100, 55])
def test_clicks_go_even_under_a_strong_station_and_do_not_smear_it(every, peak_db, station_db):
    air = noise(COUNT) + flat_signal(COUNT, 0.2, 0.21, station_db)
    clean, raw = measured(air)[0].mean(axis=0), measured(air + clicks(COUNT, every, peak_db), False)[0]
    found = measured(air + clicks(COUNT, every, peak_db))[0].mean(axis=0)
    assert db(raw[:, :600].mean()) > 2.5 and db(found[:600].mean()) < 0.5
    assert db(found / clean).max() < 6


@pytest.mark.parametrize("length", [100, 250])
def test_a_short_packet_as_wide_as_the_span_is_no_click(length):
    pulses = keyed(COUNT, [(start, start + length) for start in range(3000, COUNT, FRAME + 37)])
    iq = noise(COUNT) + 10 * pulses * (noise(COUNT, 1).real > 0)
    assert measured(iq)[0].mean() == pytest.approx(measured(iq, False)[0].mean(), rel=0.05)


def test_the_bound_on_clipping_holds_what_it_really_makes():
    for signal in (fm_signal(COUNT, 0.11, 45), shaped(noise(COUNT), lambda f: 30.0 * (abs(f) < 0.02))):
        for rail_share in (0.1, 0.5, 0.9):
            values = signal.view("f4") / np.float32(rail_share * np.quantile(abs(signal.view("f4")), 0.995))
            clipped = np.clip(values, -1, 1)
            products = np.mean((clipped - values * (clipped @ values) / (values @ values)) ** 2) * 2
            assert products < Welch(1024).measure(clipped.view("c8"), 15)[2].mean()


def test_splatter_at_the_mirror_frequency_is_no_image():
    chips = np.repeat(np.random.default_rng(0).random(COUNT // 512) < 0.5, 512)
    iq = noise(COUNT) + chips * tone(COUNT, 0.3, 100)
    corrected, plain = (measured(iq, each)[0].mean(axis=0).reshape(128, 8).mean(1) for each in (True, False))
    assert db(corrected / plain)[:60] == pytest.approx(0, abs=1)
