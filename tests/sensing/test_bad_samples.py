"""Clipping, and samples that are not IQ: both are found, and neither where it is absent."""

import json

import numpy as np
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.specsense_python import FrameHeader
from hypothesis import given
from hypothesis import strategies as st

from support import FRAME, RECORDINGS, flat_signal, fm_signal, keyed, needs_recordings, noise, source_of, tone

COUNT = 6 * FRAME
REAL = 16  # The flag in frame_header.h


def headers(iq):
    psd, sink, top = specsense.psd(1e6, averages=15), blocks.vector_sink_b(128), gr.top_block()
    top.connect(source_of(iq), psd, blocks.null_sink(4 * 1024))
    top.connect((psd, 1), sink)
    top.run()
    return [FrameHeader(item.tobytes()) for item in np.array(sink.data(), "u1").reshape(-1, 128)]


def clipped(iq):
    found = headers(iq)
    assert not any(header.flags for header in found)
    return np.array([header.clipped_fraction for header in found])


def real(iq):
    return np.array([header.flags == REAL for header in headers(iq)])


def converted(codes, bits):
    """Complex values in codes, as a converter rounds and limits them. Full scale is 1."""
    top = 2 ** (bits - 1)
    return (np.clip(np.round(codes.astype("c16").view("f8")), -top, top - 1) / top).astype("f4").view("c8")


def symbols(levels, length=50):
    return np.repeat(np.random.default_rng(4).choice(levels, COUNT // length + 1), length)[:COUNT]


def unit_fm():
    signal = fm_signal(COUNT, 0.11, 0)
    return signal / abs(signal)


@given(
    st.sampled_from([6, 8, 12, 16]), st.floats(0.05, 0.8), st.sampled_from([0, 0.1, 0.5, 1.5]), st.booleans()
)
def test_a_constant_envelope_under_full_scale_is_not_clipping(bits, amplitude, noise_codes, is_keyed):
    signal = amplitude * 2 ** (bits - 1) * unit_fm()
    if is_keyed:
        signal *= symbols([0, 1], 300)
    assert not clipped(converted(signal + noise_codes * noise(COUNT), bits)).any()


@pytest.mark.parametrize("frequency", [1 / 4, 1 / 8, 1 / 10, 1 / 64, 0.01, 0.37, 0.0123456])
@pytest.mark.parametrize("bits", [8, 16, None])
def test_a_clean_tone_is_not_clipping_even_at_full_scale(frequency, bits):
    for amplitude in (0.16, 0.5, 0.79, 1):
        for phase in (0, 0.3):
            iq = tone(COUNT, frequency, amplitude * np.exp(1j * phase))
            assert not clipped(converted(iq * (2 ** (bits - 1) - 1), bits) if bits else iq).any()


@pytest.mark.parametrize("noise_codes", [0.3, 0.6, 2])
@pytest.mark.parametrize("signal", ["none", "offset", "qpsk"])
def test_coarse_codes_are_not_clipping(signal, noise_codes):
    codes = {"none": 0.3, "offset": 30.2 - 12j, "qpsk": symbols(60.8 * np.array([1, 1j, -1, -1j]) * (1 + 1j))}
    assert not clipped(converted(codes[signal] + noise_codes * noise(COUNT), 8)).any()


@pytest.mark.parametrize(("bits", "scale"), [(8, 1), (8, 0.3), (8, 128), (12, 1), (12, 1 / 16), (24, 0.7)])
@pytest.mark.parametrize(
    "signal", ["noise", "loud noise", "fm", "loud fm", "bursts", "offset", "on the centre"]
)
def test_clipping_is_measured_at_full_scale_and_under_it(signal, bits, scale):
    air = {
        "noise": 0.5 * noise(COUNT, 1),
        "loud noise": 5 * noise(COUNT, 1),
        "fm": 1.05 * unit_fm(),
        "loud fm": 10 * unit_fm(),
        "bursts": 3 * unit_fm() * keyed(COUNT, [(at, at + 100) for at in range(500, COUNT, FRAME)]),
        "offset": 0.6 + 0.3 * noise(COUNT, 1),
        "on the centre": 1.5 * flat_signal(COUNT, 0, 0.1, 10).real,
    }[signal]
    iq = converted((air + 0.02 * noise(COUNT)) * 2 ** (bits - 1), bits)
    values = iq.view("f4").reshape(-1, 2 * FRAME)
    on_rails = np.mean((values == -1) | (values == values.max()), axis=1)
    assert clipped(scale * iq) == pytest.approx(on_rails, abs=3e-4)


@pytest.mark.parametrize("scale", [1, 0.3])
def test_a_carrier_that_grows_into_the_rails_clips(scale):
    codes = 126 + np.geomspace(0.1, 40, FRAME)
    assert clipped(scale * converted(codes * unit_fm()[:FRAME], 8))[0] > 0.1


@pytest.mark.parametrize("frequency", [0.1, 0.125])
def test_a_tone_with_few_phases_and_no_noise_can_still_clip(frequency):
    assert (clipped(np.clip(tone(COUNT, frequency, 1.5).view("f4"), -1, 1).view("c8")) > 0.2).all()


@needs_recordings
def test_real_recordings_are_iq_and_clip_as_their_manifest_says():
    for entry in json.loads((RECORDINGS / "manifest.json").read_text()):
        # The share that is given for an excerpt is that of the whole recording.
        if entry["datatype"] not in ("cu8", "ci8") or "cut_bytes" in entry:
            continue
        codes = np.fromfile(
            RECORDINGS / entry["path"], entry["datatype"][1] + "1", offset=entry["header_bytes"]
        )
        values = (codes - 127.5 * (entry["datatype"] == "cu8")).astype("f4") / 128
        found = headers(values.view("c8"))
        assert not any(header.flags == REAL for header in found), entry["path"]
        share = np.mean([header.clipped_fraction for header in found])
        assert share == pytest.approx(entry["clipped_fraction"], rel=0.7, abs=1e-4), entry["path"]


AUDIO = {
    "white": lambda: noise(COUNT).real,
    "low-pass": lambda: flat_signal(COUNT, 0.003, 0.06, 12).real,
    "tone": lambda: tone(COUNT, 1 / 48).real,
}
LAYOUTS = {"left": 1, "right": 1j, "both": 1 + 1j, "opposed": 1 - 1j, "panned": 1 + 0.37j}


def dither(seed=0):
    """Triangular, and each channel's own."""
    return np.random.default_rng(seed).triangular(-1, 0, 1, 2 * COUNT).view("c16")


@pytest.mark.parametrize("audio", AUDIO)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_audio_is_named_however_it_is_stored(audio, layout):
    stereo = 0.15 * AUDIO[audio]() * LAYOUTS[layout]
    stored = {
        "float": stereo,
        "float with offsets": 1e-4 * (stereo + 0.3 - 2j),
        "8 bits": converted(128 * stereo, 8),
        "16 bits": converted(32768 * stereo, 16),
        "dithered": converted(32768 * stereo + dither(), 16),
        "quiet and dithered": converted(300 * stereo + dither(), 16) * np.float32(32768 / 32767),
        "24 bits": converted(2**23 * stereo + dither(), 24),
    }
    if layout != "panned":
        stored["8 bits, dithered"] = converted(128 * stereo + dither(), 8)
    assert [name for name, iq in stored.items() if not real(iq).all()] == []


def test_a_pause_in_dithered_audio_is_still_audio_and_iq_after_it_is_not():
    iq = converted(3000 * (1 + 1j) * AUDIO["low-pass"]() * keyed(COUNT, [(0, FRAME)]) + dither(), 16)
    iq[4 * FRAME :] = converted(5 * noise(2 * FRAME), 16)
    assert real(iq).tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize("kind", ["am", "bpsk", "ook"])
@pytest.mark.parametrize("phase", [0, np.pi / 4, np.pi / 2, 1])
def test_a_strong_signal_exactly_on_the_centre_is_iq(kind, phase):
    envelope = {"am": 0.5 + 0.1 * AUDIO["low-pass"](), "bpsk": symbols([-1, 1]), "ook": symbols([0, 1], 700)}
    signal = 0.75 * envelope[kind] * np.exp(1j * phase)
    stored = {
        "float, 70 dB": signal + 0.75 * 10**-3.5 * noise(COUNT),
        "small floats": 1e-6 * (signal + 1e-3 * noise(COUNT)),
        "8 bits": converted(128 * signal + noise(COUNT), 8),
        "12 bits": converted(2048 * signal + noise(COUNT), 12),
        "16 bits": converted(32768 * signal + 5 * noise(COUNT), 16),
    }
    assert [name for name, iq in stored.items() if real(iq).any()] == []


@given(st.sampled_from([8, 16]), st.floats(0.4, 3), st.floats(0, 0.5))
def test_noise_in_the_last_bit_is_iq(bits, noise_codes, offset_codes):
    assert not real(converted(noise_codes * noise(COUNT) + offset_codes, bits)).any()
