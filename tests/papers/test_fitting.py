"""The training loop and its cache."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from specsense_train.papers.fitting import Schedule, fit, score
from specsense_train.papers.layers import Dropout
from specsense_train.papers.store import Store
from specsense_train.training import epochs

INPUTS = np.random.default_rng(0).standard_normal((200, 4), np.float32)
BUSY = INPUTS[:, :1] > 0
SCHEDULE = Schedule(learning_rate=0.01, batch_size=20, max_epochs=6)


def train(checkpoint, schedule=SCHEDULE, validation_busy=BUSY, seen=None):
    def shards(epoch):
        if seen is not None:
            seen.append(epoch)
        return [(INPUTS, BUSY)]

    def build():
        return nn.Sequential(Dropout(0.1), nn.Linear(4, 1))

    network, progress = fit(build, shards, (INPUTS, validation_busy), schedule, checkpoint, {})
    return score(network, INPUTS), progress


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    unbroken, _ = train(tmp_path / "a.pt")
    train(tmp_path / "b.pt", replace(SCHEDULE, max_epochs=4))
    seen = []
    resumed, _ = train(tmp_path / "b.pt", seen=seen)
    assert seen == [4, 5]
    np.testing.assert_array_equal(resumed, unbroken)


def test_a_run_that_is_stopped_within_an_epoch_resumes_there(tmp_path, monkeypatch):
    def run(name, stop_at=None):
        def shards(epoch):
            for index in range(4):
                if (epoch, index) == stop_at:
                    raise KeyboardInterrupt
                yield INPUTS[index::4], BUSY[index::4]

        def build():
            return nn.Sequential(Dropout(0.1), nn.Linear(4, 1))

        return score(fit(build, shards, (INPUTS, BUSY), SCHEDULE, tmp_path / name, {})[0], INPUTS)

    monkeypatch.setattr(epochs, "SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        run("b.pt", stop_at=(2, 3))
    progress = torch.load(tmp_path / "b.pt", weights_only=True)["progress"]
    assert (progress["epochs"], progress["parts"]) == (2, 3)
    np.testing.assert_array_equal(run("b.pt"), run("a.pt"))


def test_another_recipe_starts_afresh(tmp_path):
    train(tmp_path / "a.pt")
    seen = []
    train(tmp_path / "a.pt", replace(SCHEDULE, learning_rate=0.1), seen=seen)
    assert seen == list(range(6))


def test_a_shorter_run_or_another_recipe_costs_no_earlier_work(tmp_path):
    long, _ = train(tmp_path / "a.pt")
    assert train(tmp_path / "a.pt", replace(SCHEDULE, max_epochs=1))[1].epochs == 1
    train(tmp_path / "a.pt", replace(SCHEDULE, learning_rate=0.1))
    seen = []
    np.testing.assert_array_equal(train(tmp_path / "a.pt", seen=seen)[0], long)
    assert seen == []


def test_a_stalled_run_slows_then_stops_and_keeps_its_best_epoch(tmp_path):
    schedule = replace(SCHEDULE, max_epochs=100, slow_after=2, stop_after=3)
    scores, progress = train(tmp_path / "a.pt", schedule, validation_busy=~BUSY)
    assert (progress.best_epoch, progress.epochs) == (1, 4)
    np.testing.assert_array_equal(scores, train(tmp_path / "b.pt", replace(SCHEDULE, max_epochs=1))[0])
    saved = torch.load(tmp_path / "a.pt", weights_only=True)
    assert saved["optimizer"]["param_groups"][0]["lr"] == pytest.approx(0.001)


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "a.pt").write_bytes(b"not a checkpoint")
    with pytest.raises(ValueError, match=r"a\.pt is damaged"):
        train(tmp_path / "a.pt")


def test_a_cell_is_computed_again_only_for_another_recipe(tmp_path):
    store = Store(tmp_path)
    assert store.cached("cell", {"seed": 0}, lambda: {"pd": 1}) == {"pd": 1}
    assert store.cached("cell", {"seed": 0}, lambda: {"pd": 2}) == {"pd": 1}
    assert store.cached("cell", {"seed": 1}, lambda: {"pd": 3}) == {"pd": 3}
