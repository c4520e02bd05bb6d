"""What is not samples is refused, a wrong format is named, and a right one is left in peace."""

import base64
import gzip
import io
import json
import os
import tarfile
import threading

import numpy as np
import pytest
from gnuradio.specsense.sources.files.checks.not_samples import refuse_unless_samples
from gnuradio.specsense.sources.files.checks.wrong_format import BLOCK_BYTES, wrong_format_note
from gnuradio.specsense.sources.files.datatypes import parse_datatype
from gnuradio.specsense.sources.files.recording import open_recording
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sources.recording_support import IQ, coded, metadata, pair, played, saved

from support import RATE, RECORDINGS, cli, needs_recordings, noise, tone

FORMATS = ["cu8", "ci8", "ci16", "ci16_be", "cu16", "ci32", "cf32", "cf32_be", "cf64"]
PROSE = "Mast at 12 m; Dämpfung 1,5 dB.\r\n" * 300


def picture(kind):
    file = io.BytesIO()
    Image.new("RGB", (64, 64)).save(file, kind)
    return file.getvalue()


NOT_SAMPLES = {
    **{
        each: (PROSE.encode(each), "text") for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")
    },
    "cyrillic": ("Мачта 12 м, затухание\n".encode("cp1251") * 99, "text"),
    "chinese": ("天线高十二米\n".encode() * 9999, "text"),
    "numbers": (b"0.0125,-0.5\n" * 999, "text"),
    "coloured log": (b"\x1b[32mINFO\x1b[0m tuned\n" * 999, "text"),
    "base64": (base64.b64encode(coded("ci8")), "text"),
    "metadata": (metadata(), "text"),
    "compressed text": (gzip.compress(PROSE.encode()), "text"),
    **{each: (picture(each), "picture") for each in ("PNG", "JPEG", "GIF", "BMP", "TIFF")},
    "PDF": (picture("PDF"), "PDF"),
    "zip": (b"PK\3\4\x14\0" + coded("ci8"), "archive"),
    "tar": (tarfile.TarInfo("a.cu8").tobuf() + coded("cu8"), "archive"),
}


@pytest.mark.parametrize("kind", NOT_SAMPLES)
@pytest.mark.parametrize(
    ("name", "format"), [("a", None), ("a.cf32", "cu8"), ("a.wav", None), ("a.sdriq", None)]
)
def test_what_is_not_samples_is_named(kind, name, format, tmp_path):
    data, word = NOT_SAMPLES[kind]
    with pytest.raises(ValueError, match=f"is (an? )?{word}"):
        open_recording(saved(tmp_path / name, data), format, RATE)


def test_a_dataset_that_is_only_a_pointer_to_one_is_text(tmp_path):
    with pytest.raises(ValueError, match="is text"):
        open_recording(pair(tmp_path, data=b"version 1\noid sha256:0123456789abcdef\nsize 786432\n"))


def test_a_header_of_text_can_be_skipped(tmp_path):
    path = saved(tmp_path / "a.cu8", 10 * PROSE.encode() + coded("cu8"))
    assert open_recording(path, rate_hz=RATE, header_bytes=10 * len(PROSE.encode())).sample_count == len(IQ)


COUNT = BLOCK_BYTES // 2
TIME = np.arange(COUNT)
SIGNALS = {
    "noise": lambda seed: noise(COUNT, seed),
    "tone": lambda seed: tone(COUNT, (seed % 101 - 50.1) / 102),
    "fm": lambda seed: (
        np.exp(1j * np.cumsum(seed + 0.06 * np.sin(TIME / 40) + 0.3)) + 0.05 * noise(COUNT, seed)
    ),
    "pulses": lambda seed: TIME // 700 % 2 * tone(COUNT, 0.0123) + 0.05 * noise(COUNT, seed),
    "real": lambda seed: noise(COUNT, seed).real + 0j,
}


def converted(iq, format):
    """As a converter gives them, clipped at its rails."""
    values = iq.astype(complex).view(float)
    if "f" not in format:
        step = 2.0 ** (1 - 8 * parse_datatype(format).value_bytes)
        values = np.clip(values, -1 + step / 2, 1 - step)
    return coded(format, values)[:BLOCK_BYTES]


@settings(max_examples=400)
@given(st.sampled_from(list(SIGNALS)), st.sampled_from(FORMATS), st.integers(-100, 60), st.integers(0, 999))
def test_a_right_format_is_not_accused_at_any_level(signal, format, level_db, seed):
    data = converted(10 ** (level_db / 20) * SIGNALS[signal](seed), format)
    refuse_unless_samples(data, "a")
    assert wrong_format_note(data, parse_datatype(format)) is None


@settings(max_examples=200)
@given(
    st.sampled_from(["noise", "fm"]),
    st.sampled_from(["cu8", "ci8", "ci16", "ci16_be", "cf32", "cf32_be"]),
    st.sampled_from(FORMATS),
    st.integers(-36, -12),
    st.integers(0, 999),
)
def test_a_wrong_format_gets_a_hint_at_the_right_one(signal, right, used, level_db, seed):
    data = converted(10 ** (level_db / 20) * SIGNALS[signal](seed), right)
    if used != right:
        assert wrong_format_note(data, parse_datatype(used)).endswith(f"--format {right}.")


@pytest.mark.parametrize("factor", [64, 255, 256, 257, 258])
@pytest.mark.parametrize("deviation", [0.7, 3, 30])
def test_8_bits_that_were_widened_are_not_accused(factor, deviation):
    codes = np.clip(np.round(deviation * noise(COUNT).view(np.float32)), -126, 126)
    assert wrong_format_note((factor * codes).astype("<i2").tobytes(), parse_datatype("ci16")) is None


@needs_recordings
def test_real_recordings_are_accused_only_in_a_wrong_format():
    for entry in json.loads((RECORDINGS / "manifest.json").read_text()):
        right = parse_datatype(entry["datatype"]).name
        for used in ("cu8", "ci8", "ci16", "cf32"):
            recording = open_recording(
                RECORDINGS / entry["path"], used, RATE, header_bytes=entry["header_bytes"]
            )
            warnings = " ".join(note for note in recording.notes if note.startswith("Warning"))
            assert not warnings if used == right else right in warnings, (entry["path"], used)


def piped(folder, data, piece_bytes, **options):
    """The recording of a named pipe, and its source, while another thread writes to it."""
    os.mkfifo(folder / "pipe")

    def write():
        with open(folder / "pipe", "wb", buffering=0) as pipe:
            for start in range(0, len(data), piece_bytes):
                pipe.write(data[start : start + piece_bytes])

    threading.Thread(target=write, daemon=True).start()
    recording = open_recording(folder / "pipe", rate_hz=RATE, **options)
    return recording, recording.source(as_complex=True)


@pytest.mark.parametrize(
    ("format", "piece_bytes", "count"), [("cf32", 1001, 20_000), ("cf64", 7, 3), ("cf32", 10**6, 50_000)]
)
def test_a_pipe_loses_nothing_to_the_check_and_can_be_swapped(format, piece_bytes, count, tmp_path):
    iq = IQ[:count].astype(np.complex64)
    data = bytes(5) + coded(format, iq.view(np.float32))
    recording, source = piped(tmp_path, data, piece_bytes, format=format, header_bytes=5, swap_iq=True)
    assert recording.is_pipe
    np.testing.assert_array_equal(played(source), 1j * iq.conj())


@pytest.mark.parametrize(
    ("data", "word"), [(PROSE.encode(), "is text"), (gzip.compress(b"a"), "decompress")], ids=len
)
def test_a_pipe_of_something_else_gives_no_samples(data, word, tmp_path):
    _, source = piped(tmp_path, data, len(data), format="cu8")
    assert not len(played(source))
    assert isinstance(source.error, ValueError) and word in str(source.error)


def test_a_wrong_format_on_standard_input_is_named(tmp_path):
    with saved(tmp_path / "a", coded("cu8")).open("rb") as file:
        done = cli("scan", "-", "--format", "ci8", "--rate", RATE, stdin=file)
    assert "--format cu8" in done.stderr
