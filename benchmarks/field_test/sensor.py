"""Runs `specsense scan` on a scene, as a user would. Each scene is therefore a fresh start."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .grid import BANDS, BUSY, FRAME_SAMPLES, FREE, PFA, UNKNOWN, Decisions
from .truth import Scene

NOMINAL_RATE_HZ = 1_024_000.0  # In place of the true rate, so that a frame is 8 ms in every recording
STATES = {"busy": BUSY, "free": FREE, "unknown": UNKNOWN}


class ScanError(Exception):
    """The scan failed, or its frames are not the ones that were asked for."""


def sensor_decisions(scene: Scene, model: str) -> Decisions:
    options = f"--rate {NOMINAL_RATE_HZ} --freq 100e6 --bands {BANDS} --pfa {PFA} --jsonl -"
    options += f" --integration {FRAME_SAMPLES / NOMINAL_RATE_HZ}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.cf32")
        scene.samples.astype("c8").tofile(path)
        command = ["specsense", "scan", str(path), "--model", model, *options.split()]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ScanError(f"the scan of {scene.recording} failed: {done.stderr.strip()}")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    starts = np.array([record["sample_start"] for record in records])
    counts = np.array([record["sample_count"] for record in records])
    # Longer frames would give the sensor more samples for each decision than the references have.
    expected = len(scene.samples) // FRAME_SAMPLES
    if len(records) < expected - 1 or counts.max() > 1.1 * FRAME_SAMPLES:
        raise ScanError(
            f"the scan of {scene.recording} gave {len(records)} frames, "
            f"where {expected} frames of {FRAME_SAMPLES} samples were expected"
        )
    states = np.array([[STATES[state] for state in record["state"]] for record in records])
    return Decisions(starts, starts + counts, states)
