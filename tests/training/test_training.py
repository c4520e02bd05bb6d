import os
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from gnuradio import specsense
from gnuradio.specsense import BUSY
from gnuradio.specsense.specsense_python import FeatureExtractor
from torch.nn.utils import parameters_to_vector

from specsense_train import (
    Emitter,
    FieldTransformer,
    Receiver,
    Recipe,
    Scene,
    evaluate,
    export,
    simulate,
    train,
)
from specsense_train.networks.spec import ModelSpec
from specsense_train.networks.weights import network_from_model
from specsense_train.simulation.framing import Framing, measure
from specsense_train.simulation.modes import extract
from specsense_train.training import feed
from specsense_train.training.checkpoint import load_checkpoint
from support import FRAME, RATE, band_signal, cli, column, noise, sense, tone

TINY = Recipe(
    rounds=10, scenes_per_round={256: 60}, reuse=6, channels=16, width=16, layers=1, learning_rate=1e-2
)


def test_a_tiny_model_learns_is_exported_and_senses(tmp_path):
    path = export(train(TINY, progress=False), tmp_path / "tiny.onnx", ModelSpec(fft_size=256), effort=0.012)
    iq = noise(40 * FRAME, 3) + band_signal(40 * FRAME, 11, 3) * (np.arange(40 * FRAME) // FRAME % 8 > 4)
    busy = column(sense(iq, model=path, pfa=0.01)) == BUSY
    on = np.arange(40) % 8 > 4
    assert busy[on, 11].mean() > 0.9 and busy[~on].mean() < 0.03

    torch.manual_seed(0)
    untrained = export(
        FieldTransformer(16, 16, 1), tmp_path / "raw.onnx", ModelSpec(fft_size=256), effort=0.01
    )
    # Training differs from run to run, and over a few scenes that would decide the result.
    learned, raw, _ = evaluate([path, untrained], scenes=24, progress=False, signals=False)
    assert learned.pd_at(0.01) > raw.pd_at(0.01) + 0.15 and learned.pd_at(0.05) > raw.pd_at(0.05) + 0.08


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    recipe = replace(TINY, rounds=3, scenes_per_round={64: 6})
    whole = train(recipe, progress=False)
    batches = feed.Feed.batches
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(feed.Feed, "batches", lambda self, index: 1 / (2 - index) and batches(self, index))
        train(recipe, tmp_path / "run.pt", progress=False)
    assert len(load_checkpoint(tmp_path / "run.pt")["losses"]) == 2
    resumed = train(recipe, tmp_path / "run.pt", progress=False)
    torch.testing.assert_close(*(parameters_to_vector(each.parameters()) for each in (resumed, whole)))
    with pytest.raises(ValueError, match="other settings"):
        train(replace(recipe, seed=1), tmp_path / "run.pt")


def test_a_checkpoint_resumes_at_its_own_sizes_whatever_the_defaults(tmp_path):
    path = tmp_path / "run.pt"
    train(replace(TINY, rounds=2, scenes_per_round={64: 6}, channels=20, tokens=32), path, progress=False)
    state = load_checkpoint(path)
    del state["recipe"]["tokens"], state["losses"][-1]  # Format 1 does not require the first
    torch.save(state, path)
    done = cli("train", "--out", path)
    assert done.returncode == 0, done.stderr
    resumed = load_checkpoint(path)
    assert len(resumed["losses"]) == 2 and resumed["sizes"] == state["sizes"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("save", [torch.save, lambda value, path: path.write_bytes(pickle.dumps(value, 2))])
def test_a_checkpoint_cannot_run_code(save, tmp_path):
    save({"format_version": 1, "network": Trap(tmp_path / "sprung")}, tmp_path / "trap.pt")
    with pytest.raises(ValueError, match="not a checkpoint"):
        load_checkpoint(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def scores_of(network, iq):
    measured = measure(iq, Framing(1024, 15))
    features = extract(FeatureExtractor(1024, list(network.planes)), measured, range(len(measured.spectra)))
    with torch.no_grad():
        return network(
            torch.from_numpy(features.planes), torch.from_numpy(features.context)
        ).numpy(), features


def test_the_shipped_model_holds_its_own_weights():
    found, features = scores_of(network_from_model("field"), noise(3 * FRAME) + band_signal(3 * FRAME, 2, 0))
    np.testing.assert_allclose(
        found, specsense.load_model().score(features.planes, features.context), atol=2e-3
    )


@pytest.mark.parametrize("bins", [64, 100, 1001])
def test_the_graph_scores_any_bin_count_as_pytorch_does(bins):
    features = (
        np.random.default_rng(bins).normal(0, 0.5, (3, len(specsense.load_model().planes), bins)).astype("f4")
    )
    context = np.log([[15, 30, bins]] * 3, dtype="f4")
    with torch.no_grad():
        expected = network_from_model("field")(torch.from_numpy(features), torch.from_numpy(context))
    assert expected.shape == (3, bins)
    np.testing.assert_allclose(specsense.load_model().score(features, context), expected, atol=2e-3)


@pytest.mark.parametrize("kind", ["noise", "annotated"])
def test_fine_tuning_learns_that_a_receivers_own_hump_is_free(kind, tmp_path):
    def recording(seed):
        emitters = [Emitter("qpsk", -2e5, 5e4, 8, on_s=0.03, off_s=0.03)] if kind == "annotated" else []
        simulation = simulate(Scene(RATE, 1e8, 0.4, seed, Receiver(noise_dbfs=0), emitters))
        simulation.iq[:] += band_signal(len(simulation.iq), 12, 0, seed=seed)
        return simulation

    recipe = Recipe(rounds=4, scenes_per_round={1024: 24}, reuse=10, learning_rate=2e-3, start_from="field")
    tuned = train(replace(recipe, **{kind: (str(recording(1).save(tmp_path / "own")),)}), progress=False)
    iq = recording(2).iq + band_signal(409_600, 1, 10) + tone(409_600, 0, 0.1)
    before, after = (
        scores_of(network, iq)[0].mean(axis=0) for network in (network_from_model("field"), tuned)
    )
    assert before[780:820].mean() > 2 and after[780:820].mean() < before[780:820].mean() - 3
    assert after[76:116].mean() > 2


def test_the_commands_train_export_and_evaluate(tmp_path):
    def run(*arguments):
        done = cli(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("simulate", "--out", "air", "--duration", "0.4")
    run("train", "--recordings", "air.sigmf-meta", "--rounds", "1", "--out", "own.pt")
    run("export", "own.pt", "--effort", "0.001")
    assert specsense.load_model(tmp_path / "own.onnx").metadata["training"]["recipe"]["annotated"] == [
        "air.sigmf-meta"
    ]
    table = run("evaluate", "air.sigmf-meta", "--model", "own.onnx", "--pfa", "0.01")
    assert "own" in table and "energy" in table and "ROC" in table
    assert float(table.split("detected")[1].split("%")[0]) > 80
    assert (tmp_path / "evaluation.png").read_bytes().startswith(b"\x89PNG")


def test_probability_is_calibrated_on_held_out_scenes():
    field, energy = evaluate(scenes=40, seed=5, progress=False)
    assert field.calibration_error <= 0.03
    assert field.pd_at(0.01) > energy.pd_at(0.01) + 0.1


def test_the_demo_finds_the_truth_and_draws_it_without_pytorch(tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('imported PyTorch')")
    done = cli("demo", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    rows = [line.replace("%", "").split() for line in done.stdout.splitlines() if line.endswith("%")]
    assert len(rows) == 16 and all(abs(int(row[-1]) - int(row[-2])) <= 8 for row in rows)
    assert (tmp_path / "specsense-demo.png").read_bytes().startswith(b"\x89PNG")
