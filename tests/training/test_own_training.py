"""`train` on networks that are not the project's own."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from gnuradio.specsense import load_model
from torch import nn

from specsense_cli.own_network import build_network
from specsense_train import Emitter, Receiver, Recipe, Scene, simulate, train, write_data_set
from specsense_train.training import feed, loop
from specsense_train.training.checkpoint import load_checkpoint, network_from_checkpoint
from specsense_train.training.own_data import OwnData
from support import cli

QUICK = Recipe(rounds=3, scenes_per_round={64: 6})


class Small(nn.Module):
    planes = ("frame_over_floor", "dc_nearness")

    def __init__(self, channels=16):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(
            nn.Conv1d(2, channels, 9, padding=4),
            nn.BatchNorm1d(channels),
            nn.Dropout(0.2),
            nn.Conv1d(channels, 1, 1),
        )

    def forward(self, features, context):
        return self.layers(features)[:, 0]


def test_a_run_with_dropout_resumes_to_the_same_weights(tmp_path, monkeypatch):
    whole, batches = train(QUICK, progress=False, network=Small()), feed.Feed.batches
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(feed.Feed, "batches", lambda self, index: 1 / (2 - index) and batches(self, index))
        train(QUICK, tmp_path / "run.pt", progress=False, network=Small())
    resumed = train(QUICK, tmp_path / "run.pt", progress=False, network=Small())
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    assert not torch.equal(resumed.layers[0].weight, Small().layers[0].weight)


def test_the_best_round_is_returned_and_kept_for_export(tmp_path, monkeypatch):
    weights, validate = [], loop._RoundTrainer.validate

    def worse_after_the_second(self):
        weights.append(self.network.layers[0].weight.detach().clone())
        return validate(self) + (100, 0, 100)[len(weights) - 1]

    monkeypatch.setattr(loop._RoundTrainer, "validate", worse_after_the_second)
    returned = train(QUICK, tmp_path / "run.pt", progress=False, network=Small())
    state = load_checkpoint(tmp_path / "run.pt")
    assert state["best_round"] == 2 and not torch.equal(weights[1], weights[2])
    for network in (returned, network_from_checkpoint(state, Small())):
        assert torch.equal(network.layers[0].weight, weights[1])


class OneSize(nn.Module):
    planes, fft_size, pooling = ("frame_over_floor",), 200, "mean"

    def __init__(self):
        super().__init__()
        self.frozen, self.layer = nn.Linear(200, 200).requires_grad_(False), nn.Linear(200, 200)

    def forward(self, features, context):
        return self.layer(features[:, 0] + self.frozen(features[:, 0]))


def test_a_network_of_one_size_learns_at_that_size_and_frozen_layers_stay(tmp_path):
    network = OneSize()
    frozen = network.frozen.weight.clone()
    train(replace(QUICK, scenes_per_round={64: 20}), tmp_path / "run.pt", progress=False, network=network)
    losses = load_checkpoint(tmp_path / "run.pt")["validation_losses"]
    assert losses[-1] < losses[0] and torch.equal(network.frozen.weight, frozen)


def test_a_recipe_of_numpy_numbers_gives_a_checkpoint_that_opens(tmp_path):
    recipe = Recipe(np.int64(1), np.int64(1), {np.int64(64): np.int64(6)}, learning_rate=np.float64(1e-3))
    train(recipe, tmp_path / "run.pt", progress=False, network=Small())
    assert load_checkpoint(tmp_path / "run.pt")["recipe"]["learning_rate"] == 1e-3
    with pytest.raises(ValueError, match="specsense export"):
        load_model(tmp_path / "run.pt")
    with pytest.raises(ValueError, match="would be a checkpoint"):
        train(recipe, tmp_path / "run.onnx", network=Small())


class Squeezed(Small):
    def forward(self, features, context):
        return self.layers(features).squeeze()


class PerFrame(Small):
    def forward(self, features, context):
        return super().forward(features, context).mean(1)


class Unstable(Small):
    def forward(self, features, context):
        return super().forward(features, context).log()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (PerFrame, r"\[batch, bins\]"),
        (Squeezed, r"\[batch, bins\]"),
        (nn.Identity, "fails on features"),
        (lambda: Small, "an instance"),
        (lambda: Small().requires_grad_(False), "no parameter"),
        (Unstable, "loss became nan in round 1"),
    ],
)
def test_a_network_that_cannot_learn_is_refused_with_the_cause(make, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(QUICK, tmp_path / "run.pt", progress=False, network=make())
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_is_left_alone_by_another_network(tmp_path):
    train(replace(QUICK, rounds=1), tmp_path / "run.pt", progress=False, network=Small())
    saved = (tmp_path / "run.pt").read_bytes()
    for network, cause in (
        (None, "--network MODULE:Small"),
        (Small(8), "other layers"),
        (OneSize(), "of a Small"),
    ):
        with pytest.raises(ValueError, match=cause):
            train(replace(QUICK, rounds=1), tmp_path / "run.pt", network=network)
    assert (tmp_path / "run.pt").read_bytes() == saved


def test_validation_never_sees_what_is_trained_on(tmp_path):
    def write(name, **timing):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        emitters = [Emitter("qpsk", 2e5, 1e5, 20, **timing)]
        return simulate(Scene(1e6, 0, 0.5, 0, Receiver(), emitters)).save(tmp_path / name)

    def has_signal(recipe, split):
        own, rng = OwnData(recipe, split), np.random.default_rng(0)
        return {bool(each.labels.any()) for _ in range(20) if (each := own.examples(rng, 256, Small.planes))}

    write("set/train/a", start_s=1)
    write("set/validation/a")
    for recipe in (Recipe(data=tmp_path / "set"), Recipe(annotated=[write("whole", start_s=0.45)])):
        assert (has_signal(recipe, "train"), has_signal(recipe, "validation")) == ({False}, {True})


@pytest.mark.parametrize("name", ["signal:Net", "signal.py:Net"])
def test_a_file_may_have_the_name_of_a_standard_module(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "signal.py").write_text("from torch.nn import Identity as Net")
    assert isinstance(build_network(name), nn.Identity)


def test_a_run_resumes_however_its_folder_is_typed(tmp_path, monkeypatch):
    write_data_set(tmp_path / "data", 2)
    recipe = replace(QUICK, rounds=1, data="data")
    monkeypatch.chdir(tmp_path)
    first = train(recipe, tmp_path / "run.pt", progress=False, network=Small())
    monkeypatch.chdir(tmp_path / "data")
    again = train(replace(recipe, data="."), tmp_path / "run.pt", progress=False, network=Small())
    torch.testing.assert_close(again.state_dict(), first.state_dict())


@pytest.mark.parametrize(
    ("name", "cause"),
    [("mine", "MODULE:CLASS"), ("absent:Net", "No module named 'absent'"), ("mine:Absent", "no attribute")],
)
def test_the_command_names_what_is_wrong_with_a_networks_name(name, cause, tmp_path):
    (tmp_path / "mine.py").write_text("")
    done = cli("train", "--network", name, "--out", "run.pt", cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr and not (tmp_path / "run.pt").exists()


def test_a_network_that_onnx_cannot_express_is_refused_before_it_is_trained(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch\n"
        "class Moody(torch.nn.Conv1d):\n"
        "    planes = ['frame_over_floor']\n"
        "    def __init__(self): super().__init__(1, 1, 1)\n"
        "    def forward(self, features, context):\n"
        "        return super().forward(features if features.mean() > 0 else -features)[:, 0]\n"
    )
    done = cli("train", "--network", "mine:Moody", "--out", "run.pt", cwd=tmp_path)
    assert done.returncode == 2 and "cannot write the network as ONNX" in done.stderr
    assert "Traceback" not in done.stderr and not (tmp_path / "run.pt").exists()
