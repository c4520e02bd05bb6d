"""A simulated recording: its truth, its samples and its SigMF files."""

import os
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.specsense.core.files import is_stream, written_whole

from .physics import links_of
from .rendering import blocks, render
from .scene import Scene, load_scene

FEWEST_SAMPLES, MOST_SAMPLES = 64, 1 << 36  # 550 GB
MOST_SAMPLES_IN_MEMORY = 1 << 28  # 2 GB
SAMPLE_BYTES = 8
SCENE_KEY = "specsense:scene"


class Simulation:
    """The samples are made only when they are asked for."""

    def __init__(self, scene: Scene) -> None:
        if not FEWEST_SAMPLES <= scene.rate_hz * scene.duration_s <= MOST_SAMPLES:
            raise ValueError(
                f"the scene has {scene.rate_hz * scene.duration_s:.3g} samples: keep rate times duration "
                f"within {FEWEST_SAMPLES} to {MOST_SAMPLES:.3g}"
            )
        self.scene = scene
        transmissions = (each for link in links_of(scene) for each in link.transmissions())
        self.truth = sorted(transmissions, key=lambda each: each.start_s)

    @cached_property
    def iq(self) -> np.ndarray:
        if self.scene.sample_count > MOST_SAMPLES_IN_MEMORY:
            raise ValueError(
                f"{self.scene.sample_count} samples are too many to hold: use save() or blocks()"
            )
        return render(self.scene, links_of(self.scene))

    def blocks(self) -> Iterator[np.ndarray]:
        """The samples in order, in bounded memory. If `iq` has been made, and perhaps changed, it is that."""
        return iter([self.iq]) if "iq" in vars(self) else blocks(self.scene, links_of(self.scene))

    def annotations(self) -> list[dict[str, Any]]:
        rate_hz, center_hz = self.scene.rate_hz, self.scene.center_hz
        return [
            {
                "core:sample_start": round(each.start_s * rate_hz),
                "core:sample_count": round(each.stop_s * rate_hz) - round(each.start_s * rate_hz),
                "core:freq_lower_edge": center_hz + each.low_hz,
                "core:freq_upper_edge": center_hz + each.high_hz,
                "core:label": each.modulation,
                "specsense:snr_db": round(each.snr_db, 2),
            }
            for each in self.truth
        ]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a SigMF pair with the true annotations, and return its metadata file."""
        from sigmf import SigMFFile
        from sigmf.sigmffile import get_sigmf_filenames

        names, scene = get_sigmf_filenames(path), self.scene
        check_room(names["data_fn"], scene.sample_count)
        description = {
            "core:datatype": "cf32_le",
            "core:sample_rate": scene.rate_hz,
            "core:recorder": "gr-specsense",
            "core:extensions": [{"name": "specsense", "version": "1.0.0", "optional": True}],
            SCENE_KEY: scene.to_toml(),
        }
        capture = {"core:sample_start": 0, "core:frequency": scene.center_hz}
        meta = SigMFFile({"global": description, "captures": [capture], "annotations": self.annotations()})
        with written_whole(names["meta_fn"]) as meta_draft, written_whole(names["data_fn"]) as data_draft:
            with data_draft.open("wb") as file:
                file.writelines(block.data for block in self.blocks())
            meta_draft.write_text(meta.dumps())
        return names["meta_fn"]


def check_room(path: Path, sample_count: int) -> None:
    needed, free = SAMPLE_BYTES * sample_count, shutil.disk_usage(path.resolve().parent).free
    if needed > free and not is_stream(path):
        raise ValueError(
            f"{path} would take {needed / 1e9:.1f} GB, and its disk has {free / 1e9:.1f} GB free"
        )


def simulate(scene: Scene | str | os.PathLike[str]) -> Simulation:
    """Simulate a scene, or the scene in a TOML file. The same seed gives the same samples."""
    return Simulation(scene if isinstance(scene, Scene) else load_scene(scene))
