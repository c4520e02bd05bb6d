"""A compressed recording is read as the plain one is, and a cut or damaged one says so."""

import bz2
import gzip
import lzma
import tempfile
import tracemalloc
from importlib import import_module

import numpy as np
import pytest
from gnuradio.specsense.sources.files import playback, stored
from gnuradio.specsense.sources.files.compression import COMPRESSIONS
from gnuradio.specsense.sources.files.recording import open_recording
from hypothesis import given
from hypothesis import strategies as st
from sources.recording_support import (
    CENTER,
    COUNT,
    archive,
    auxi,
    coded,
    meta_sink,
    pair,
    played,
    portapack,
    saved,
    sdriq,
    wav,
)

from support import RATE, cli

I16 = coded("ci16")
zstd = import_module(COMPRESSIONS[-1].module)
PACKERS = {
    ".gz": lambda data: gzip.compress(data, 1),
    ".xz": lambda data: lzma.compress(data, preset=0),
    ".bz2": lambda data: bz2.compress(data, 1),
    ".zst": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}
WHOLE = (np.frombuffer(I16, "<i2") / np.float32(32768)).astype(np.float32).view(np.complex64)


@pytest.fixture(autouse=True)
def long_files_and_no_temporary_folder(monkeypatch, tmp_path):
    for module in (stored, playback):
        monkeypatch.setattr(module, "PROBED_BYTES", stored.HEAD_BYTES)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))


def packed(path, suffix):
    result = saved(path.with_name(path.name + suffix), PACKERS[suffix](path.read_bytes()))
    path.unlink()
    return result


@pytest.mark.parametrize("suffix", PACKERS)
def test_raw_samples_are_streamed(suffix, tmp_path):
    parts = PACKERS[suffix](I16[:100_001]) + PACKERS[suffix](I16[100_001:])  # As parallel packers write
    recording = open_recording(saved(tmp_path / f"g001_433.92M_1024k.cs16{suffix}", parts))
    assert (recording.rate_hz, recording.sample_count, recording.is_pipe) == (RATE, None, False)
    np.testing.assert_array_equal(played(recording.source(as_complex=True)), WHOLE)


DESCRIBED = {
    "wav": lambda folder: saved(folder / "a.wav", wav(before=auxi())),
    "sdriq": lambda folder: saved(folder / "a.sdriq", sdriq(24)),
    "portapack": portapack,
    "inline headers": lambda folder: meta_sink(folder / "a"),
    "detached headers": lambda folder: meta_sink(folder / "a.dat", detached=True),
    "sigmf": lambda folder: pair(folder).with_suffix(".sigmf-data"),
    "archive": lambda folder: archive(folder, ""),
}


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
@pytest.mark.parametrize("kind", DESCRIBED)
def test_every_format_may_be_compressed(kind, suffix, tmp_path):
    path = DESCRIBED[kind](tmp_path)
    plain = open_recording(path)
    samples = plain.read()
    recording = open_recording(packed(path, suffix))
    assert (recording.captures, recording.notes) == (plain.captures, plain.notes)
    np.testing.assert_array_equal(recording.read(), samples)


@pytest.mark.parametrize("meta_name", ["a.ci16.zst.sigmf-meta", "a.ci16.sigmf-meta"])
def test_metadata_and_compressed_samples_find_each_other(meta_name, tmp_path):
    meta = pair(tmp_path, "ci16_le").rename(tmp_path / meta_name)
    data = saved(tmp_path / "a.ci16.zst", PACKERS[".zst"](I16))
    for path in (meta, data):
        recording = open_recording(path)
        assert (recording.files, recording.center_hz) == ([data, meta], CENTER)


def test_any_stretch_can_be_read(tmp_path):
    recording = open_recording(
        saved(tmp_path / "a", PACKERS[".gz"](bytes(3) + I16)), "ci16", RATE, header_bytes=3
    )

    @given(st.integers(0, COUNT + 10), st.integers(0, 70_000))
    def check(start, count):
        np.testing.assert_array_equal(recording.read(start, count), WHOLE[start : start + count])

    check()


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_file_is_read_up_to_the_cut_with_a_warning(suffix, tmp_path, caplog):
    data = PACKERS[suffix](I16)
    recording = open_recording(saved(tmp_path / f"a.cs16{suffix}", data[: len(data) * 9 // 10]), rate_hz=RATE)
    source = recording.source(as_complex=True)
    samples = played(source)
    assert source.error is None and COUNT / 2 < len(samples) < COUNT
    np.testing.assert_array_equal(samples, WHOLE[: len(samples)])
    assert "truncated" in recording.notes[-1] and "truncated" in caplog.text


@pytest.mark.parametrize("suffix", PACKERS)
def test_damage_is_never_passed_over(suffix, tmp_path):
    half = PACKERS[suffix](I16[: len(I16) // 2])

    @given(st.integers(0, 2 * len(half) - 1) | st.integers(len(half), len(half) + 12))
    def check(offset):
        data = bytearray(half + half)
        data[offset] ^= 0x10
        try:
            recording = open_recording(saved(tmp_path / f"a.cs16{suffix}", data), rate_hz=RATE)
            samples = recording.read()
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            intact = np.array_equal(samples, np.tile(WHOLE[: COUNT // 2], 2))
            assert intact or "damaged" in " ".join(recording.notes)

    check()


def test_damage_that_shows_late_ends_a_scan_as_bad_input(tmp_path):
    data = bytearray(PACKERS[".gz"](I16 * 8))
    data[-6] ^= 1  # In the checksum
    done = cli("scan", saved(tmp_path / "a.cs16.gz", data), "--rate", RATE)
    assert done.returncode == 2 and "a.cs16.gz is damaged" in done.stderr


def test_a_short_file_has_a_known_length(tmp_path):
    assert (
        open_recording(saved(tmp_path / "a.cs16.gz", gzip.compress(I16[:4000])), rate_hz=RATE).sample_count
        == 1000
    )


def test_a_file_that_was_unpacked_but_not_renamed_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"take \.gz off"):
        open_recording(saved(tmp_path / "a.cs16.gz", I16), rate_hz=RATE)


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = saved(tmp_path / "a.cs16.zst", zstd.compress(bytes(1 << 20)) * 200)
    tracemalloc.start()
    total_bytes = sum(map(len, open_recording(path, rate_hz=RATE).pieces()))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total_bytes == 200 << 20 and peak_bytes < 16 << 20
