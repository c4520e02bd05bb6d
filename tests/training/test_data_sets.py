import gc
import json
import pickle
import tempfile

import numpy as np
import pytest
import sigmf
import torch
from torch.utils.data import DataLoader

from specsense_train import (
    Emitter,
    RandomScenes,
    Receiver,
    RecordingDataset,
    Scene,
    SimulatedDataset,
    simulate,
    write_data_set,
)
from specsense_train.data.labels import BURST, UNSURE
from support import FRAME, RATE, cli

PLANES = ("frame_over_floor", "frame_level")
SHORT = RandomScenes(seed=3, duration_s=0.05)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.sigmf-*")}


def test_the_command_writes_different_scenes_in_three_splits_and_its_seed_fixes_them(tmp_path):
    asked = ("--random", 12, "--seed", 3, "--duration", "50ms", "--out", tmp_path / "a")
    assert cli("simulate", *asked).returncode == 0
    manifest = json.loads((tmp_path / "a/data-set.json").read_text())
    assert manifest["scenes"] == {"train": 9, "validation": 2, "test": 1}
    recordings = [sigmf.fromfile(str(path)) for path in (tmp_path / "a").glob("*/*.sigmf-meta")]
    for each in recordings:
        each.validate()
    assert len({json.dumps(each.get_annotations()) for each in recordings}) == 12

    write_data_set(tmp_path / "b", 3, SHORT)
    write_data_set(tmp_path / "c", 3, RandomScenes(seed=4, duration_s=0.05))
    whole, start, other = (files_in(tmp_path / name) for name in "abc")
    assert len(start) == 6 and not other.items() & whole.items()
    for name, content in start.items():
        if name.endswith("meta"):
            assert content == whole[name]
        else:  # FFTW's plans, and so their rounding, may differ from one process to the next
            first, second = (np.frombuffer(each, np.complex64) for each in (content, whole[name]))
            np.testing.assert_allclose(first, second, rtol=0, atol=1e-4 * np.abs(first).max())


def test_a_data_set_is_replaced_only_when_asked_and_then_whole(tmp_path):
    write_data_set(tmp_path, 5, SHORT)
    (tmp_path / "train/notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds a data set already"):
        write_data_set(tmp_path, 3, SHORT)
    assert len(files_in(tmp_path)) == 10
    write_data_set(tmp_path, 3, SHORT, overwrite=True)
    assert len(files_in(tmp_path)) == 6 and (tmp_path / "train/notes.txt").exists()


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (0, {}, "1 to"),
        (1, {"seed": -1}, "seed"),
        (1, {"duration_s": 1e-3}, "lasts"),
        (1, {"duration_s": 1e3}, "lasts"),
        (1_000_000, {"duration_s": 80}, "GB free"),
    ],
)
def test_an_impossible_data_set_is_refused(tmp_path, count, options, cause):
    with pytest.raises(ValueError, match=cause):
        write_data_set(tmp_path, count, RandomScenes(**options))
    assert not list(tmp_path.iterdir())


@pytest.fixture
def burst(tmp_path):
    """A signal in bins 736 to 800, from frame 140 to 150, which lie in the second stretch."""
    timing = {"start_s": 140 * FRAME / RATE, "stop_s": 150 * FRAME / RATE}
    emitter = Emitter("qpsk", RATE / 4, RATE / 16, 15, **timing)
    return simulate(Scene(RATE, 1e8, 160 * FRAME / RATE, 0, Receiver(), [emitter])).save(tmp_path / "air")


def edit(path, change):
    meta = json.loads(path.read_text())
    change(meta)
    path.write_text(json.dumps(meta))


@pytest.mark.parametrize("is_users_own", [False, True])
def test_labels_lie_on_the_signal_that_the_features_show(burst, is_users_own):
    if is_users_own:
        edit(burst, lambda meta: meta["global"].pop("specsense:scene"))
    features, context, labels = next(iter(DataLoader(RecordingDataset(burst, PLANES), batch_size=1000)))
    assert (features.shape, context.shape, labels.shape) == ((160, 2, 1024), (160, 3), (160, 1024))
    frames, bins = np.nonzero(labels.numpy() >= BURST)
    assert (frames.min(), frames.max(), bins.min(), bins.max()) == (140, 149, 736, 800)
    assert features[:, 1][labels >= BURST].mean() == pytest.approx(15 / 20, abs=0.08)
    assert features[:, 1][labels < UNSURE].mean() == pytest.approx(0, abs=0.03)


def test_annotations_that_were_edited_outrank_the_scene(burst):
    edit(burst, lambda meta: meta["annotations"][0].update({"core:sample_start": 3 * FRAME}))
    frames = RecordingDataset(burst, PLANES)
    assert [int(frames[index][2][768]) >= BURST for index in (2, 3, 12, 13, 145)] == [0, 1, 1, 0, 0]


def test_damaged_samples_teach_nothing(burst):
    np.memmap(burst.with_suffix(".sigmf-data"), np.complex64, "r+")[130 * FRAME : 131 * FRAME] = np.nan
    frames = RecordingDataset(burst, PLANES)
    assert (frames[130][2] == UNSURE).all() and frames[130][0].isfinite().all()
    assert all((frames[index][2] < UNSURE).all() for index in (5, 129, 131)) and frames[145][2][768] >= BURST


@pytest.mark.parametrize("names", [("train", "val", "test"), ("Training", "Validation", "TEST")])
def test_splits_under_other_usual_names_are_kept_apart(tmp_path, names):
    write_data_set(tmp_path, 4, SHORT)
    for split, name in zip(("train", "validation", "test"), names, strict=True):
        (tmp_path / split).rename(tmp_path / name)
    found = [RecordingDataset(tmp_path, split=split).paths for split in ("train", "validation", "test")]
    assert [[int(path.stem[-1]) for path in paths] for paths in found] == [[0, 3], [1], [2]]


@pytest.mark.parametrize("kind", ["recordings", "simulated"])
def test_a_loaders_workers_give_each_frame_once_and_as_one_process_does(kind, tmp_path, monkeypatch):
    write_data_set(tmp_path / "data", 6, SHORT)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def frames():
        if kind == "simulated":
            return SimulatedDataset(20, PLANES, fft_size=256, seed=1)
        return RecordingDataset(tmp_path / "data", PLANES)

    def read(data_set, workers):
        order = torch.Generator().manual_seed(0)
        loader = DataLoader(data_set, 8, shuffle=True, num_workers=workers, generator=order)
        return [torch.cat(part) for part in zip(*loader, strict=True)]

    data_set = frames()
    together = read(data_set, 2)
    assert len(together[0]) == len(data_set) == 20 and together[0].isfinite().all()
    torch.testing.assert_close(read(frames(), 0), together, rtol=0, atol=0)
    torch.testing.assert_close(read(pickle.loads(pickle.dumps(data_set)), 0), together, rtol=0, atol=0)
    with pytest.raises(IndexError):
        data_set[20]
    del data_set
    gc.collect()
    assert not list(tmp_path.glob("specsense-*"))
