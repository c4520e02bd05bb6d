"""One signal, saved in every form, gives the same samples and the same decisions."""

import gzip
import struct

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.core.times import parse_time_ns
from gnuradio.specsense.sources.files.recording import open_recording
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.recording_support import (
    CENTER,
    COUNT,
    IQ,
    START,
    START_S,
    VALUES,
    archive,
    chunk,
    coded,
    meta_sink,
    metadata,
    pair,
    played,
    portapack,
    saved,
    sdriq,
    sensed,
    wav,
)

from support import FRAME, RATE, column, tag

WIDE_TYPES = [
    f"c{kind}_{order}" for kind in ("f32", "f64", "i16", "i32", "u16", "u32") for order in ("le", "be")
]
SDRSHARP = f"SDRSharp_20250301_143000Z_{CENTER}Hz_IQ.wav"
AUXI = chunk(b"auxi", struct.pack("<8H16xI", 2025, 3, 6, 1, 14, 30, 0, 0, CENTER) + bytes(33))
I16 = coded("ci16")
KIWI = b"".join(
    chunk(b"kiwi", bytes(10)) + chunk(b"data", I16[i : i + 2048]) for i in range(0, len(I16), 2048)
)
DS64 = chunk(b"ds64", struct.pack("<QQQI", 0, len(I16), COUNT, 0))
NAMED_FILES = {
    **{SDRSHARP.replace("IQ", each): wav(each) for each in ("cu8", "ci16", "ci24", "ci32", "cf32", "cf64")},
    "SDRuno_20250301_143000Z_433920kHz.wav": wav("ci24", extensible=True),
    "HDSDR_20250301_143000Z_433920kHz_RF.WAV": wav(body=chunk(b"data", I16, 0)),
    "baseband_433920000Hz_14-30-00_01-03-2025.wav": wav(),
    f"20250301T143000Z_{CENTER}_Somewhere_iq.wav": wav(body=KIWI),
    "auxi.wav": wav(before=AUXI),
    "long.rf64": wav(body=chunk(b"data", I16, 0xFFFFFFFF) + AUXI, before=DS64, magic=b"RF64"),
    f"gqrx_20250301_143000_{CENTER}_1024000_fc.raw": coded("cf32"),
    "HackRF-20250301_143000-433_92MHz-1_024MSps-2MHz.complex16s": coded("ci8"),
    "16.sdriq": sdriq(16),
    "24.sdriq": sdriq(24),
    "sdriq_by_its_crc.bin": sdriq(16),
    "19-Jan-2020 175024.012 433.920MHz.wav": wav(),
    f"gamutrf_recording_ettus__gain40_{START_S}_{CENTER}Hz_1024000sps.s16.gz": gzip.compress(I16, 1),
    f"samples_{START_S}.000_{CENTER}Hz_1024000sps.raw": coded("cf32"),
    "g002_1024k_433.92M.cu8": coded("cu8"),
    **{
        f"g001_433.92M_1024k.{extension}": coded(datatype)
        for extension, datatype in [
            *[("cu8", "cu8"), ("cs8", "ci8"), ("cs16", "ci16"), ("complex32s", "ci16")],
            *[("cf32", "cf32"), ("cfile", "cf32"), ("complex", "cf32")],
        ]
    },
}
TWO_CHANNELS = np.stack([np.zeros((COUNT, 2)), VALUES.reshape(-1, 2)], axis=1).ravel()
HEADERS = [{"sample_start": start, "frequency": CENTER, "header_bytes": 7} for start in (0, 1000)]
TUNED = [tag(0, "rx_freq", float(CENTER))]
FORMS = {
    **{name: lambda folder, name=name: (saved(folder / name, NAMED_FILES[name]), {}) for name in NAMED_FILES},
    **{each: lambda folder, each=each: (pair(folder, each), {}) for each in ("cu8", "ci8", *WIDE_TYPES)},
    **{
        f"sigmf{each}": lambda folder, each=each: (archive(folder, each), {})
        for each in ("", ".gz", ".xz", ".zip")
    },
    "C16": lambda folder: (portapack(folder), {}),
    "c8": lambda folder: (portapack(folder, ".c8", ".txt"), {}),
    "inline headers": lambda folder: (meta_sink(folder / "a", TUNED), {}),
    "detached headers": lambda folder: (meta_sink(folder / "a.dat", TUNED, detached=True), {}),
    "data file": lambda folder: (pair(folder).with_suffix(".sigmf-data"), {}),
    "bare name": lambda folder: (pair(folder).with_suffix(""), {}),
    "second channel": lambda folder: (
        pair(folder, "ci16_le", coded("ci16", TWO_CHANNELS), num_channels=2),
        {"channel": 1},
    ),
    "headers and trailer": lambda folder: (
        pair(
            folder,
            "ci16_le",
            b"x" * 7 + I16[:4000] + b"y" * 7 + I16[4000:] + b"z" * 9,
            captures=HEADERS,
            trailing_bytes=9,
        ),
        {},
    ),
    "raw with a header": lambda folder: (
        saved(folder / "a.bin", bytes(13) + I16),
        {"format": "ci16_le", "rate_hz": RATE, "center_hz": CENTER, "header_bytes": 13},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_samples_and_decisions(form, tmp_path):
    path, options = FORMS[form](tmp_path)
    recording = open_recording(path, **options)
    assert (recording.rate_hz, recording.center_hz, recording.sample_count) == (RATE, CENTER, COUNT)
    tolerance = 0.006 if recording.contents.datatype.value_bytes == 1 else 3e-5
    np.testing.assert_allclose(recording.read(), IQ, atol=tolerance)
    records = sensed(recording)
    expected = np.zeros((12, 16))
    expected[6:, 11] = specsense.BUSY
    np.testing.assert_array_equal(column(records), expected)
    assert {record["low_hz"][11] for record in records} == {CENTER + 3 * RATE / 16}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_can_have_i_and_q_swapped(form, tmp_path):
    path, options = FORMS[form](tmp_path)
    expected = 1j * open_recording(path, **options).read().conj()
    recording = open_recording(path, **options, swap_iq=True)
    np.testing.assert_array_equal(recording.read(), expected)
    assert not any("Warning" in note for note in recording.notes)
    items = np.concatenate(list(recording.pieces())).tobytes()
    as_items = open_recording(saved(tmp_path / "items", items), recording.format, RATE)
    np.testing.assert_array_equal(as_items.read(), expected)


def test_the_source_block_swaps_i_and_q(tmp_path):
    source = specsense.recording_source(pair(tmp_path), swap_iq=True)
    np.testing.assert_array_equal(played(source), (1j * IQ.conj()).astype(np.complex64))


@pytest.mark.parametrize(
    "name",
    [name for name in NAMED_FILES if name.startswith(("SDRu", "aux", "gq", "2025", "16", "gam", "sam"))],
)
def test_the_time_comes_from_the_name_or_the_header(name, tmp_path):
    recording = open_recording(saved(tmp_path / name, NAMED_FILES[name]))
    assert recording.captures[0].time_ns == START_S * 10**9


def test_any_stretch_can_be_read_across_chunks(tmp_path):
    recording = open_recording(saved(tmp_path / "a.wav", wav(body=KIWI)))
    whole = (np.frombuffer(I16, "<i2") / np.float32(32768)).astype(np.float32).view(np.complex64)

    @settings(derandomize=True, max_examples=50, deadline=None)
    @given(st.integers(0, COUNT + 10), st.integers(0, 3000))
    def check(start, count):
        np.testing.assert_array_equal(recording.read(start, count), whole[start : start + count])

    check()


def test_each_capture_has_its_own_frequency_and_time(tmp_path):
    change = 3 * FRAME + 100
    captures = [
        {"sample_start": 500, "frequency": 1e8, "datetime": START},
        {"sample_start": 500 + change, "frequency": 5.8e9, "datetime": "2025-03-01T14:31:00.250000000Z"},
    ]
    records = sensed(open_recording(pair(tmp_path, captures=captures, offset=500)))
    assert [record["center_hz"] for record in records[:6]] == [1e8] * 4 + [5.8e9] * 2
    assert [record.get("unknown_reason") for record in records[2:5]] == [None, "cut_short", None]
    assert records[4]["sample_start"] == change
    assert records[0]["time"] == (START_S, 0)
    assert records[4]["time"] == (START_S + 60, pytest.approx(0.25, abs=1e-7))


def test_a_jump_of_the_global_index_is_lost_time(tmp_path):
    captures = [
        {"sample_start": 0, "global_index": 34},
        {"sample_start": FRAME, "global_index": 34 + 11 * FRAME},
    ]
    second = sensed(open_recording(pair(tmp_path, captures=captures)))[1]
    assert (second["time"], second["gaps"]) == (None, 1)
    assert second["elapsed_s"] == pytest.approx(11 * FRAME / RATE)


def test_what_is_typed_overrides_the_file(tmp_path):
    path = pair(
        tmp_path, captures=[{"sample_start": 0, "frequency": 1e6, "datetime": "2001-01-01T00:00:00Z"}]
    )
    first = sensed(open_recording(path, None, 2 * RATE, 1e8, ppm=-50, start_time="2025-03-01 15:30+01:00"))[0]
    assert (first["rate_hz"], first["center_hz"], first["time"]) == (2 * RATE, 1e8 - 5000, (START_S, 0))


def test_the_source_block_tags_each_pass(tmp_path):
    captures = [
        {"sample_start": 0, "frequency": 1e8, "datetime": START},
        {"sample_start": 60, "frequency": 2e8},
    ]
    source = specsense.recording_source(pair(tmp_path, "ci16_le", I16[:400], captures=captures), repeat=True)
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(source, blocks.head(gr.sizeof_gr_complex, 150), sink)
    top.run()
    np.testing.assert_allclose(sink.data(), np.tile(IQ[:100], 2)[:150], atol=3e-5)
    tags = {(tag.offset, str(tag.key)): pmt.to_python(tag.value) for tag in sink.tags()}
    assert [tags[offset, "rx_freq"] for offset in (0, 60, 100)] == [1e8, 2e8, 1e8]
    assert (tags[0, "rx_rate"], tags[0, "rx_time"]) == (RATE, (START_S, 0))


BAD_FILES = [
    ("a.bin", I16, "give --format"),
    ("a.cu8", I16, "give --rate"),
    ("capture_2.4M.cu8", I16, "give --rate"),
    ("g001_433.92M.cu8", I16, "give --rate"),
    ("a.cf32", b"", "is empty"),
    ("a.wav", wav(channels=1), "real-valued"),
    ("a.wav", wav()[:30], "broken WAV header"),
    ("a.wav", I16, "no WAV header"),
    ("a.sdriq", b"\1" + sdriq()[1:], "fails its CRC"),
    ("a.sdriq", sdriq(bits=20), "20 bits"),
    ("a.C16", I16, "give --rate"),
    ("a.sigmf-meta", metadata().replace(b'"annotations": []', b'"annotations": [1]'), "list of objects"),
    ("a.sigmf", I16, "not a SigMF archive"),
    ("b.sigmf-meta", metadata(), "put b.sigmf-data beside it"),
    ("b.sigmf-data", I16, "no .sigmf-meta"),
    ("a.sigmf-meta", metadata()[:-9], "not valid JSON"),
    ("a.sigmf-meta", b"[]", "not SigMF"),
    ("a.sigmf-meta", metadata("rf32_le"), "real-valued"),
    ("a.sigmf-meta", metadata("complex"), "unknown format"),
    ("a.sigmf-meta", metadata(sample_rate="fast"), "core:sample_rate"),
    ("a.sigmf-meta", metadata(sample_rate=None), "give --rate"),
    ("a.sigmf-meta", metadata(sample_rate=True), "broken at global"),
    ("a.sigmf-meta", metadata(captures=[{"sample_start": 0}, {"frequency": 1}]), "captures/1"),
    ("a.sigmf-meta", metadata(num_channels=0), "core:num_channels"),
    ("a.sigmf-meta", metadata(captures=[{"sample_start": -1}]), "core:sample_start"),
    ("a.sigmf-meta", metadata(captures=[{"sample_start": 0}] * 20_001), "limit is 20000"),
    ("a.sigmf-meta", metadata(description="x" * (16 << 20)), "limit is 16 MiB"),
]


@pytest.mark.parametrize(("name", "data", "message"), BAD_FILES, ids=[case[2] for case in BAD_FILES])
def test_what_cannot_be_known_is_refused_by_name(name, data, message, tmp_path):
    saved(tmp_path / "a.sigmf-data", I16)
    with pytest.raises(ValueError, match=message):
        open_recording(saved(tmp_path / name, data))


def test_truncated_files_are_read_as_far_as_they_go(tmp_path):
    for path in (saved(tmp_path / "a.wav", wav()[:4047]), pair(tmp_path, "ci16_le", I16[:4003])):
        recording = open_recording(path)
        assert recording.sample_count == 1000
        assert "truncated" in " ".join(recording.notes)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 140), st.binary(min_size=1, max_size=4), st.integers(13, 400))
def test_a_damaged_wav_is_read_or_refused(tmp_path_factory, offset, damage, length):
    data = bytearray(wav(body=chunk(b"data", I16[:200]), before=AUXI))
    data[offset : offset + len(damage)] = damage
    try:
        recording = open_recording(saved(tmp_path_factory.getbasetemp() / "damaged.wav", data[:length]))
    except ValueError as error:
        assert "damaged.wav" in str(error)
    else:
        assert len(recording.read()) == recording.sample_count


@pytest.mark.parametrize(
    "text", [START, "2025-03-01 14:30", "20250301T143000Z", "2025-03-01T09:00:00.000000000-05:30"]
)
def test_times_are_read_in_their_usual_spellings(text):
    assert parse_time_ns(text) == START_S * 10**9


def test_a_frequency_that_is_not_a_number_is_not_known(tmp_path):
    recording = open_recording(pair(tmp_path, captures=[{"sample_start": 0, "frequency": float("nan")}]))
    assert recording.captures[0].center_hz is None


def test_a_header_longer_than_the_file_is_named(tmp_path):
    with pytest.raises(ValueError, match="only 8 bytes"):
        open_recording(saved(tmp_path / "a.cu8", bytes(8)), rate_hz=RATE, header_bytes=9)
