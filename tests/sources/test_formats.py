"""What each program's files say of their time, centre and rate."""

import json
import struct
import subprocess
import sys

import numpy as np
import pytest
from gnuradio.specsense.sources.files import formats
from gnuradio.specsense.sources.files.recording import open_recording
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.recording_support import (
    CENTER,
    COUNT,
    IQ,
    START_S,
    VALUES,
    auxi,
    chunk,
    coded,
    meta_sink,
    metadata,
    pair,
    portapack,
    saved,
    sdriq,
    sensed,
    wav,
)

from support import FRAME, RATE, rx_time, tag

NS = 10**9
START_NS = START_S * NS
I16 = coded("ci16")


@pytest.mark.parametrize(
    ("stamp", "time_ns"), [(START_S, START_NS), (1000 * START_S + 7, START_NS + 7 * 10**6), (0, None)]
)
def test_sdrangel_stamps_are_seconds_or_milliseconds(stamp, time_ns, tmp_path):
    [capture] = open_recording(saved(tmp_path / "a.sdriq", sdriq(24, stamp, center_hz=10**10))).captures
    assert (capture.time_ns, capture.center_hz) == (time_ns, 1e10)


def test_a_broken_sdrangel_header_can_be_skipped(tmp_path):
    path = saved(tmp_path / "a.sdriq", bytes(32) + I16)
    assert open_recording(path, "ci16", RATE, header_bytes=32).sample_count == COUNT


def test_a_portapack_sidecar_may_have_been_edited(tmp_path):
    path = portapack(tmp_path)
    text = f"latitude=52.1\ncenter_frequency = {CENTER}\nsample_rate=500000"
    path.with_suffix(".TXT").write_text(text, "utf-16")
    recording = open_recording(path)
    assert (recording.rate_hz, recording.center_hz) == (5e5, CENTER)
    assert recording.files == [path, path.with_suffix(".TXT")]


def test_a_format_that_overrides_the_header_is_noted(tmp_path):
    assert "holds ci16" in " ".join(open_recording(saved(tmp_path / "a.wav", wav()), "cu8").notes)


XML = f'<?xml version="1.0"?><SDR-XML-Root><Definition RadioCenterFreq="{CENTER}" %s/></SDR-XML-Root>'
SDRSHARP = "SDRSharp_20250301_143000Z_%dHz_IQ.wav"
WAVS = [
    ("rec_2025-03-01T14_30_00_250.wav", auxi(6), CENTER, 250),
    (SDRSHARP % CENTER, auxi(20, minute=15, ms=125), CENTER, 125),  # A zone of 5 h 45 min
    (SDRSHARP % CENTER, auxi(14, minute=37), CENTER, 420_000),  # No zone: a later part of a long recording
    (SDRSHARP % 5_800_000_000, auxi(14, 5_800_000_000), 5.8e9, 0),
    (SDRSHARP % 5_800_000_000, auxi(14, 2**32 - 1), 5.8e9, 0),
    (SDRSHARP % 2_450_000_000, auxi(14, 2**31 - 1), 2.45e9, 0),
    (SDRSHARP % 2_450_000_000, auxi(14, 2_450_000_000), 2.45e9, 0),
    ("HDSDR_20250301_143000Z_10489750kHz_RF.wav", auxi(15, 10_489_750_123), 10_489_750_123, 0),
    ("SDRuno_20250301_143000Z_433920kHz.wav", auxi(14, 0), CENTER, 0),
    ("5.8GHz_2025-03-01T14_30_00_000.wav", auxi(23, 5_800_000_000), 5.8e9, 0),
    ("a.wav", chunk(b"auxi", (XML % f'UTCSeconds="{START_S}"').encode("utf-16-le")), CENTER, 0),
    ("a.wav", chunk(b"auxi", (XML % 'CurrentTimeUTC="01-03-2025 14:30:00"').encode("utf-16")), CENTER, 0),
]


@pytest.mark.parametrize(("name", "header", "center_hz", "late_ms"), WAVS, ids=[each[0] for each in WAVS])
def test_a_wav_has_its_true_centre_and_utc(name, header, center_hz, late_ms, tmp_path):
    [capture] = open_recording(saved(tmp_path / name, wav(before=header))).captures
    assert (capture.center_hz, capture.time_ns) == (center_hz, START_NS + late_ms * 10**6)


@pytest.mark.parametrize("size", [0, 4000, 0x7FFFFFFF, 0xFFFFFFFF])
@pytest.mark.parametrize("magic", [b"RIFF", b"RF64"])
def test_a_wav_that_was_never_finished_is_read_to_its_end(size, magic, tmp_path):
    data = wav(body=chunk(b"data", I16, size), before=chunk(b"ds64", bytes(28)), magic=magic)
    assert open_recording(saved(tmp_path / "a.wav", data)).sample_count == COUNT


@pytest.mark.parametrize(
    "trailer", [chunk(b"id3 ", bytes(9000)), b"TAG" + bytes(125), b"ID3\3" + bytes(9000)], ids=len
)
def test_what_follows_the_samples_of_a_wav_is_not_read(trailer, tmp_path):
    assert open_recording(saved(tmp_path / "a.wav", wav() + trailer)).sample_count == COUNT


def test_a_wav_whose_size_wrapped_is_read_whole(tmp_path):
    path = saved(tmp_path / "a.wav", wav())
    with path.open("r+b") as file:
        file.seek(path.stat().st_size + 2**32)  # A hole, which takes no room
        file.write(auxi())
    recording = open_recording(path)
    assert (recording.sample_count, recording.center_hz) == (COUNT + 2**30, CENTER)


@pytest.mark.parametrize("detached", [False, True])
def test_the_meta_sinks_retunes_and_gaps_are_followed(detached, tmp_path):
    tags = [
        *(tag(0, "rx_time", rx_time(START_S)), tag(0, "rx_freq", 1e8)),
        tag(FRAME + 5, "burst", True),  # The sink's time falls behind at such a tag, and at the next
        tag(4 * FRAME, "rx_freq", 2e8),
        *(tag(8 * FRAME, "rx_time", rx_time(START_S + 60, 0.5)), tag(8 * FRAME, "rx_rate", 2 * RATE)),
    ]
    recording = open_recording(meta_sink(tmp_path / "a.dat", tags, detached))
    assert recording.captures == [
        (0, 1e8, START_NS, RATE),
        (4 * FRAME, 2e8, None, RATE),
        (8 * FRAME, 2e8, START_NS + 60_500_000_000, 2 * RATE),
    ]
    np.testing.assert_array_equal(recording.read(), IQ.astype(np.complex64))
    records = sensed(recording)
    assert not any(record.get("unknown_reason") for record in records[:8])
    assert records[7]["time"] == (START_S, pytest.approx(7 * FRAME / RATE))


def test_the_meta_sinks_own_count_is_no_date_but_shows_a_resampled_rate(tmp_path):
    path = meta_sink(tmp_path / "a", rate=5 * RATE, relative_rate=0.2)
    assert open_recording(path).captures == [(0, None, None, RATE)]


def test_a_header_file_names_its_recording(tmp_path):
    path = meta_sink(tmp_path / "a.dat", detached=True)
    assert open_recording(f"{path}.hdr").files == [path, tmp_path / "a.dat.hdr"]


def test_a_meta_sink_that_was_killed_or_cut_is_read_as_far_as_it_goes(tmp_path):
    data = meta_sink(tmp_path / "a", segment=10**6).read_bytes()
    unfinished = data.replace(struct.pack(">Q", 8 * COUNT), bytes(8), 1)
    assert open_recording(saved(tmp_path / "b", unfinished)).sample_count == COUNT
    cut = open_recording(saved(tmp_path / "c", data[:-800]))
    assert cut.sample_count == COUNT - 100 and "truncated" in " ".join(cut.notes)


def test_a_damaged_meta_header_is_read_or_refused(tmp_path):
    data = meta_sink(tmp_path / "a", [tag(0, "rx_freq", 1e8)], segment=40, iq=IQ[:100]).read_bytes()

    @settings(max_examples=200)
    @given(st.integers(0, 700), st.binary(min_size=1, max_size=2))
    def check(offset, damage):
        try:
            recording = open_recording(
                saved(tmp_path / "b", data[:offset] + damage + data[offset + len(damage) :])
            )
        except ValueError as error:
            assert str(tmp_path / "b") in str(error)
        else:
            assert len(recording.read()) == recording.sample_count

    check()


def sdrangel_pair(folder):
    found = json.loads(
        metadata("ci32_le", [{"sample_start": start, "frequency": CENTER} for start in (0, 4 * FRAME)])
    )
    found["global"]["sdrangel:rx_bits"] = 24
    found["captures"][1]["sdrangel:sample_rate"] = 2 * RATE
    path = pair(folder, "ci32_le", coded("ci32", VALUES / 256))
    return saved(path, json.dumps(found).encode())


def test_sdrangels_sigmf_changes_rate_and_has_24_bits(tmp_path):
    recording = open_recording(sdrangel_pair(tmp_path))
    np.testing.assert_allclose(recording.read(), IQ, atol=1e-6)
    assert [record["rate_hz"] for record in sensed(recording)[3:5]] == [RATE, 2 * RATE]
    assert [each.rate_hz for each in open_recording(recording.path, rate_hz=1e6).captures] == [1e6, 2e6]


NEW_FORMAT = """
from ..contents import Capture, samples_to_the_end
from ..datatypes import parse_datatype

def recognises(file):
    return file.head.startswith(b"MINE")

def read(file, given, notes):
    contents = samples_to_the_end(file, parse_datatype("ci16"), 4, notes)
    contents.rate_hz, contents.captures = 48e3, [Capture(0, 7e6)]
    return contents
"""


def test_a_format_takes_one_new_file(tmp_path, monkeypatch, request):
    (tmp_path / "mine.py").write_text(NEW_FORMAT)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    formats.all_formats.cache_clear()
    request.addfinalizer(formats.all_formats.cache_clear)
    recording = open_recording(saved(tmp_path / "a.mine", b"MINE" + I16))
    assert (recording.rate_hz, recording.center_hz, recording.sample_count) == (48e3, 7e6, COUNT)


def test_a_raw_file_loads_no_library_of_another_format(tmp_path):
    program = (
        "import sys; from gnuradio.specsense.sources.files.recording import open_recording;"
        "open_recording(sys.argv[1], rate_hz=1e6); print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", program, saved(tmp_path / "a.cs16", I16)], text=True
    )
    assert not {"sigmf", "jsonschema", "tarfile", "backports.zstd", "scipy"} & set(loaded.split())


@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16"])
def test_a_numpy_file_gives_its_samples_without_its_header(dtype, tmp_path):
    iq = (0.1 * np.random.default_rng(0).standard_normal(2 * FRAME)).astype("f4").view("c8")
    np.save(tmp_path / "a.npy", iq.astype(dtype))
    np.testing.assert_array_equal(open_recording(tmp_path / "a.npy", rate_hz=RATE).read(), iq)
    np.save(tmp_path / "a.npy", np.abs(iq))
    with pytest.raises(ValueError, match="complex samples"):
        open_recording(tmp_path / "a.npy", rate_hz=RATE)
