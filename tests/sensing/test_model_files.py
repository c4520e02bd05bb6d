import json

import onnx
import pytest
from gnuradio import specsense
from gnuradio.specsense.sensing.model import SHIPPED_DIR

from support import cli


def altered(path, change):
    graph = onnx.load(SHIPPED_DIR / "energy.onnx")
    metadata = json.loads(graph.metadata_props[0].value)
    onnx.helper.set_model_props(graph, {} if change is None else {"specsense": json.dumps(metadata | change)})
    onnx.save(graph, path)
    return path


@pytest.mark.parametrize(
    ("change", "mend"),
    [
        (None, "specsense_train.export"),
        ({"format_version": 3}, "upgrade"),
        ({"format_version": "one"}, "export it again"),
        ({"planes": ["frame_over_floor", "frame_over_quiet", "kurtosis"]}, "upgrade"),
        ({"planes": ["frame_over_floor"]}, "export it again"),
        ({"calibration": {"axes": {}}}, "export it again"),
        ({"pooling": "median"}, "export it again"),
        ({"fft_size": "big"}, "export it again"),
        ({"kind": "iq"}, "kind"),
        ({"training": "x" * (9 << 20)}, "limit"),
    ],
)
def test_wrong_metadata_is_refused_with_the_name_and_the_mend(change, mend, tmp_path):
    with pytest.raises(ValueError, match=rf"odd\.onnx.*{mend}"):
        specsense.sensor(1e6, model=altered(tmp_path / "odd.onnx", change))


@pytest.mark.parametrize("length", [0, 10, 5000])
def test_a_cut_file_is_refused(length, tmp_path):
    (tmp_path / "cut.onnx").write_bytes((SHIPPED_DIR / "field.onnx").read_bytes()[:length])
    done = cli("scan", "-", "--format", "cu8", "--rate", "1M", "--model", tmp_path / "cut.onnx", input="")
    assert done.returncode == 2 and "cut.onnx is damaged" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("newer", ["container", "operators"])
def test_a_newer_onnx_file_is_refused_with_the_mend(newer, tmp_path):
    model = onnx.load(SHIPPED_DIR / "field.onnx")
    if newer == "container":
        model.ir_version = 99
    else:
        model.opset_import[0].version = 99
    onnx.save(model, tmp_path / "new.onnx")
    with pytest.raises(ValueError, match=r"new\.onnx is in a newer ONNX format: upgrade onnxruntime$"):
        specsense.load_model(tmp_path / "new.onnx")


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(ValueError, match="limit"):
        specsense.load_model(tmp_path / "huge.onnx")


def test_a_model_brings_its_front_end_and_refuses_another(tmp_path):
    path = altered(tmp_path / "fixed.onnx", {"fft_size": 640, "bands": 10})
    sensor = specsense.sensor(1e6, model=path)
    assert (sensor.fft_size, sensor.plan.equal_bands) == (640, 10)
    for options in ({"fft_size": 1024}, {"bands": 16}, {"channel_width": 1e5}):
        with pytest.raises(ValueError, match="'fixed'"):
            specsense.sensor(1e6, model=path, **options)


def test_shipped_models_are_small_and_hold_no_path():
    for path in SHIPPED_DIR.glob("*.onnx"):
        assert path.stat().st_size < 1_000_000
        assert b"site-packages" not in path.read_bytes()
