"""The field test in benchmarks/, on a synthetic recording that a loopback server offers."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from msgspec.structs import replace

from support import FRAME, ROOT


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and the URL at which it is served."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_recording_is_downloaded_cut_checked_and_scored(served, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.field_test.manifest import read_manifest
    from benchmarks.field_test.recordings import RecordingError, download, read_samples
    from benchmarks.field_test.references import reference_decisions
    from benchmarks.field_test.scenes import make_scenes
    from benchmarks.field_test.scoring import score
    from benchmarks.field_test.sensor import sensor_decisions

    (source, url), cache, count = served, tmp_path / "cache", 10 * FRAME
    data = np.random.default_rng(0).normal(127.5, 10, 2 * count).round().astype("u1").tobytes()
    (source / "noise.cu8").write_bytes(data[:1000] + b"cut out" + data[1000:])
    recording = replace(
        read_manifest()[0],
        path="receiver/noise.cu8",
        url=f"{url}/noise.cu8",
        sha256=hashlib.sha256(data).hexdigest(),
        excerpt_bytes=[(0, 1000), (1007, len(data) + 7)],
        datatype="cu8",
        sample_count=count,
        noise_spans=[(0, count)],
        signals=[],
    )
    wrong = replace(recording, sha256="0" * 64)

    with pytest.raises(RecordingError, match="SHA256"):
        download([wrong], cache)
    assert not (cache / recording.path).exists()
    download([recording], cache)
    (source / "noise.cu8").unlink()
    samples = read_samples(recording, download([recording], cache))  # Now from the cache alone
    with pytest.raises(RecordingError, match="SHA256"):
        read_samples(wrong, cache)

    scenes = list(make_scenes([(recording, samples)], seed=0))
    oracle = score(scenes, reference_decisions(scenes)["oracle"])
    assert oracle.false_alarms == pytest.approx(0.01, abs=0.006)
    assert oracle.steady_db == pytest.approx(-9.7, abs=2)  # 2.33 deviations of 4.6% of the band's noise
    steady = next(scene for scene in scenes if scene.truths[0].case == "steady")
    assert score([steady], [sensor_decisions(steady, "field")]).steady_db < 0
