"""What `--sigmf` writes can be read again, and describes the samples that were sensed."""

import gzip
import json
import os
import tracemalloc

import numpy as np
import orjson
import pytest
import sigmf
from gnuradio import specsense
from gnuradio.specsense.core.records import signal_of
from gnuradio.specsense.outputs.sigmf.annotation import annotation
from gnuradio.specsense.outputs.sigmf.annotation_file import AnnotationFile
from gnuradio.specsense.sources.files import sigmf_metadata
from gnuradio.specsense.sources.files.recording import open_recording
from sources.recording_support import (
    CENTER,
    IQ,
    START_S,
    coded,
    meta_sink,
    pair,
    played,
    portapack,
    saved,
    sdriq,
)
from survey_support import news

from support import RATE, cli, rx_time, tag

DRAWN = {"core:sample_start": 5, "core:freq_lower_edge": CENTER + 100, "core:freq_upper_edge": CENTER + 300}


def events(count):
    first = annotation(signal_of(news(0, "end", 0, 1e-6, CENTER, 1e3, channels=["A"])), 0)
    return ((start, orjson.dumps(first | {"core:sample_start": start})) for start in range(count))


def annotated(folder, **more):
    path = pair(folder)
    return saved(path, json.dumps(json.loads(path.read_text()) | {"annotations": [DRAWN | more]}).encode())


RATE_CHANGE = [tag(0, "rx_time", rx_time(START_S)), tag(0, "rx_freq", 1e8), tag(999, "rx_rate", 2 * RATE)]
INPUTS = {
    "plain": pair,
    "24 bits": lambda folder: saved(folder / "a.sdriq", sdriq(24)),
    "portapack": portapack,
    "changing rate": lambda folder: meta_sink(folder / "a", RATE_CHANGE),
    "compressed": lambda folder: saved(folder / "g001_1M_250k.cs16.gz", gzip.compress(coded("ci16") * 6, 1)),
}


@pytest.mark.parametrize("swap_iq", [False, True])
@pytest.mark.parametrize("kind", INPUTS)
def test_the_result_holds_what_was_sensed(kind, swap_iq, tmp_path):
    recording = open_recording(INPUTS[kind](tmp_path), swap_iq=swap_iq)
    for _ in range(2):
        AnnotationFile(tmp_path / "out", recording, overwrite=True).save(events(2))
    sigmf.validate.validate(json.loads((tmp_path / "out.sigmf-meta").read_text()))
    result = open_recording(tmp_path / "out")
    assert (result.captures, len(result.annotations)) == (recording.captures, 2)
    np.testing.assert_array_equal(result.read(), recording.read())


def test_a_swap_turns_the_inputs_own_annotations_round_and_is_not_saved_in_place(tmp_path):
    path = annotated(tmp_path)
    recording = open_recording(path, swap_iq=True)
    AnnotationFile(tmp_path / "out", recording, overwrite=False).save([])
    turned = DRAWN | {"core:freq_lower_edge": CENTER - 300, "core:freq_upper_edge": CENTER - 100}
    assert list(open_recording(tmp_path / "out").annotations) == list(recording.annotations) == [turned]
    with pytest.raises(ValueError, match="without --swap-iq"):
        AnnotationFile(path, recording, overwrite=True)


def test_many_events_are_saved_in_place_and_open_in_little_more_than_their_size(tmp_path):
    path = annotated(tmp_path)
    for count in (70_000, 80_000):
        AnnotationFile(path, open_recording(path), overwrite=True).save(events(count))
    tracemalloc.start()
    annotations = open_recording(path).annotations
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(annotations) == 80_001 and DRAWN in annotations[:9]
    assert path.stat().st_size > 16 << 20 and peak_bytes < 1.6 * path.stat().st_size


def test_nothing_is_written_or_read_past_the_limit(tmp_path, monkeypatch):
    path = annotated(tmp_path)
    before = path.read_bytes()
    monkeypatch.setattr(sigmf_metadata, "MAX_METADATA_BYTES", 10_000)
    with pytest.raises(ValueError, match="so many events"):
        AnnotationFile(path, open_recording(path), overwrite=True).save(events(100))
    assert path.read_bytes() == before
    with pytest.raises(ValueError, match="too much metadata"):
        open_recording(saved(path, before + b" " * 10_000))


def test_what_only_pythons_json_writes_is_carried_over(tmp_path):
    path = annotated(
        tmp_path, **{"core:comment": "from m\udce4rz.cu8", "x:snr": float("nan"), "x:id": 1 << 70}
    )
    AnnotationFile(path, open_recording(path), overwrite=True).save([])
    [kept] = open_recording(path).annotations
    assert (kept["core:comment"], kept["x:snr"], kept["x:id"]) == ("from m\udce4rz.cu8", None, 1 << 70)


@pytest.mark.parametrize("suffix", [".cf32", ".cf32.gz"])
def test_names_need_not_be_utf_8(suffix, tmp_path):
    name = tmp_path / os.fsdecode(b"m\xe4rz")
    data = IQ.astype(np.complex64).tobytes()
    path = saved(name.with_suffix(suffix), gzip.compress(data, 1)[:-9] if "gz" in suffix else data)
    done = cli("scan", path, "--rate", RATE, "--sigmf", name, errors="replace")
    assert done.returncode == 0, done.stderr
    found = json.loads(name.with_suffix(".sigmf-meta").read_text("utf-8"))
    assert found["global"]["specsense:source"] == f"m\ufffdrz{suffix}"
    assert len(played(specsense.recording_source(path, samp_rate=RATE))) == open_recording(name).sample_count


def test_a_file_that_vanishes_is_named_whatever_its_name(tmp_path):
    path = saved(tmp_path / os.fsdecode(b"m\xe4rz.cu8"), coded("cu8"))
    recording = open_recording(path, rate_hz=RATE)
    path.unlink()
    with pytest.raises(RuntimeError, match=path.name):
        recording.source()
