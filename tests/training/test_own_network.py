import shutil
import subprocess

import numpy as np
import pytest
import torch
import yaml
from torch import nn

from specsense_train import ModelSpec, export
from support import FRAME, RATE, band_signal, column, noise, scan


class Smoother(nn.Module):
    planes = ("frame_over_floor", "dc_nearness")

    def __init__(self):
        super().__init__()
        self.filter = nn.Conv1d(2, 1, 9, padding=4, bias=False)
        self.filter.weight.data = torch.tensor([[9 * [0.5], 9 * [-5.0]]])

    def forward(self, features, context):
        return self.filter(features)[:, 0]


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    return export(Smoother(), tmp_path_factory.mktemp("own") / "own.onnx", effort=0.002, progress=False)


@pytest.fixture
def capture(tmp_path):
    (noise(30 * FRAME) + band_signal(30 * FRAME, 5, 15)).tofile(tmp_path / "air.cf32")
    return tmp_path / "air.cf32"


def check(states):
    duty = np.mean(np.array(states) == "busy", axis=0)
    assert len(states) == 30 and duty[5] == 1 and np.delete(duty, 5).mean() < 0.03


def test_it_runs_in_the_command(own_model, capture):
    check(column(scan(capture, "--rate", RATE, "--integration", "8ms", "--model", own_model, "--pfa", 0.02)))


@pytest.mark.skipif(not shutil.which("grcc"), reason="this GNU Radio has no GRC")
def test_it_runs_from_a_grc_file(own_model, capture, tmp_path):
    def block(name, kind, **parameters):
        return {"name": name, "id": kind, "parameters": parameters, "states": {"state": "enabled"}}

    flowgraph = {
        "options": {
            "parameters": {"id": "own", "generate_options": "no_gui", "run_options": "run"},
            "states": {},
        },
        "blocks": [
            block("source", "blocks_file_source", file=str(capture), type="complex", repeat="False"),
            block(
                "sensor",
                "specsense_sensor",
                samp_rate=str(RATE),
                integration="0.008",
                pfa="0.02",
                model=str(own_model),
            ),
            block("log", "specsense_jsonl_sink", path="-"),
        ],
        "connections": [["source", "0", "sensor", "0"], ["sensor", "occupancy", "log", "in"]],
        "metadata": {"file_format": 1},
    }
    (tmp_path / "own.grc").write_text(yaml.safe_dump(flowgraph))
    subprocess.run(["grcc", "--output", tmp_path, tmp_path / "own.grc"], check=True)
    assert str(own_model) in (tmp_path / "own.py").read_text()
    lines = subprocess.check_output(["python", tmp_path / "own.py"], text=True).splitlines()
    check([yaml.safe_load(line)["state"] for line in lines if line.startswith("{")])


class PerBand(nn.Module):
    def forward(self, features, context):
        return features[:, 0, :10]


class OneSize(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(1024, 1024)

    def forward(self, features, context):
        return self.layer(features[:, 0])


@pytest.mark.parametrize(("module", "cause"), [(PerBand, r"\[batch, bins\]"), (OneSize, "fft_size")])
def test_a_network_that_breaks_the_contract_is_refused(module, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        export(module(), tmp_path / "wrong.onnx", ModelSpec(planes=["frame_level"]))
    assert not list(tmp_path.iterdir())
