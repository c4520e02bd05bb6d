"""Models, checkpoints, baselines and scenes in format 1 still work."""

import json
import shutil

import numpy as np
import pytest
import torch
from gnuradio import specsense
from gnuradio.specsense.sensing.baseline import load_baseline

from specsense_train import FieldTransformer, load_scene, simulate
from specsense_train.networks.weights import network_from_model
from specsense_train.training.checkpoint import load_checkpoint, network_from_checkpoint
from support import FRAME, RECORDINGS, band_signal, cli, column, dongle, duty, noise, sense, tone

STORED = RECORDINGS.with_name("stored")
needs_stored = pytest.mark.skipif(not STORED.is_dir(), reason="../shared/stored is absent")


def check_senses(model):
    later = np.arange(30 * FRAME) >= 10 * FRAME
    records = sense(dongle(noise(30 * FRAME) + later * band_signal(30 * FRAME, 5, 15)), model=model, pfa=0.01)
    assert (
        duty(records[10:])[5] == 1 and np.mean(np.delete(column(records), 5, axis=1) == specsense.FREE) > 0.95
    )


def test_a_checkpoint_that_names_no_planes_has_the_first_eleven(tmp_path):
    network = FieldTransformer(8, 8, 1, 8, specsense.PLANES[:11])
    torch.save(
        {"format_version": 1, "sizes": network.sizes, "network": network.state_dict()}, tmp_path / "old.pt"
    )
    assert network_from_checkpoint(load_checkpoint(tmp_path / "old.pt")).planes[-1] == "dc_nearness"


@needs_stored
@pytest.mark.parametrize("name", ["field", "own_network"])
def test_a_stored_model_runs(name):
    model = specsense.load_model(STORED / f"{name}.onnx")
    assert model.metadata["format_version"] == 1
    check_senses(model)


@needs_stored
def test_a_stored_field_model_can_be_fine_tuned():
    assert len(network_from_model(STORED / "field.onnx").planes) == 11


@needs_stored
def test_a_stored_checkpoint_exports(tmp_path):
    shutil.copyfile(STORED / "checkpoint.pt", tmp_path / "old.pt")
    done = cli("export", tmp_path / "old.pt", "--effort", 0.002)
    assert done.returncode == 0, done.stderr
    stored, exported = load_checkpoint(tmp_path / "old.pt"), network_from_model(tmp_path / "old.onnx")
    torch.testing.assert_close(exported.state_dict(), stored["network"])
    assert len(sense(noise(2 * FRAME), model=tmp_path / "old.onnx")) == 2


@needs_stored
def test_a_stored_baseline_and_scene_open():
    assert load_baseline(STORED / "baseline.json").gain_db is None
    assert simulate(load_scene(STORED / "scene.toml")).truth


def test_the_dc_spike_in_an_old_baseline_hides_no_station(tmp_path):
    density = np.full(1024, 1e-6)
    density[511:514] += [0.25, 1, 0.25]
    spectra = [{"averages": 5000, "density": density.tolist()}]
    document = {
        "format": "specsense-baseline",
        "format_version": 1,
        "rate_hz": 1e6,
        "center_hz": 0,
        "spectra": spectra,
    }
    (tmp_path / "old.json").write_text(json.dumps(document))
    receiver = noise(30 * FRAME) + 38
    station = tone(30 * FRAME, 3e-4, 1) * (np.arange(30 * FRAME) >= 15 * FRAME)
    records = sense(receiver + station, samp_rate=1e6, bands=15, baseline=tmp_path / "old.json")
    assert duty(records[:15])[7] < 0.1 and duty(records[15:])[7] == 1
