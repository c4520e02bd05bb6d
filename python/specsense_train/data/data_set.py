"""A folder of random scenes, split into those to train on, to validate with and to test on."""

import json
import os
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio.specsense.core.files import remove_drafts, written_whole
from gnuradio.specsense.core.targets import claimed
from tqdm import tqdm

from ..simulation.framing import Framing
from ..simulation.random_scenes import random_scene
from ..simulation.samples import check_room, simulate
from ..simulation.scene import Scene, rescaled
from ..workers import worker_processes

FORMAT_VERSION, MANIFEST = 1, "data-set.json"
SPLITS = TRAIN, VALIDATION, TEST = "train", "validation", "test"
# A scene's number decides its split, so a larger set moves none. Three scenes already give one of each.
SPLIT_BY_LAST_DIGIT = (*SPLITS, *[TRAIN] * 7)
SPLIT_BY_NAME = dict(zip(SPLITS, SPLITS, strict=True))
SPLIT_BY_NAME |= {"training": TRAIN, "val": VALIDATION, "valid": VALIDATION, "testing": TEST}
FRAMING = Framing(1024, 15)  # Signals are as faint as frames like these can show
FEWEST_FRAMES, MOST_FRAMES = 4, 39
MOST_SCENES, MOST_SCENE_SAMPLES = 1_000_000, 1 << 26
MOST_WORKERS = 16
_SCENE_FILE = re.compile(r"scene-\d{6}\.sigmf-(meta|data)")

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class RandomScenes:
    """Scenes like those that the shipped model learns from. Each depends on the seed and its number."""

    seed: int = 0
    rate_hz: float = 819_200  # So that the frames above last the sensor's default of 10 ms
    center_hz: float = 0
    duration_s: float | None = None  # By default each has its own

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise ValueError(f"the seed is {self.seed}: use 0 or more")
        fewest = FEWEST_FRAMES * FRAMING.samples
        if self.duration_s is not None and not fewest <= self.duration_s * self.rate_hz <= MOST_SCENE_SAMPLES:
            raise ValueError(
                f"at that rate a random scene lasts {fewest / self.rate_hz:.3g} to "
                f"{MOST_SCENE_SAMPLES / self.rate_hz:.3g} s, not {self.duration_s:g} s"
            )

    def scene(self, number: int, purpose: int = 0) -> Scene:
        # Training's seeds have fewer parts, so it never meets these scenes.
        rng = np.random.default_rng([self.seed, number, purpose, 1 << 30])
        frames = int(rng.integers(FEWEST_FRAMES, MOST_FRAMES + 1))
        if self.duration_s:
            frames = int(self.duration_s * self.rate_hz / FRAMING.samples)
        scene = rescaled(random_scene(rng, FRAMING, frames), self.rate_hz)
        return replace(scene, center_hz=self.center_hz, duration_s=self.duration_s or scene.duration_s)

    @property
    def mean_samples(self) -> int:
        mean_frames = (FEWEST_FRAMES + MOST_FRAMES) / 2
        return round(self.duration_s * self.rate_hz if self.duration_s else mean_frames * FRAMING.samples)


def _split_of(number: int) -> str:
    return SPLIT_BY_LAST_DIGIT[number % len(SPLIT_BY_LAST_DIGIT)]


def _write_scene(folder: Path, scenes: RandomScenes, number: int) -> None:
    path = folder / _split_of(number) / f"scene-{number:06d}"
    path.parent.mkdir(exist_ok=True)
    simulate(scenes.scene(number)).save(path)


def _clear(folder: Path, overwrite: bool) -> None:
    """Only the files that a data set is made of are removed."""
    paths = [path for split in SPLITS for path in (folder / split).glob("*")]
    own = [path for path in paths if _SCENE_FILE.search(path.name)]
    if (own or (folder / MANIFEST).exists()) and not overwrite:
        raise ValueError(f"{folder} holds a data set already: name another folder, or give --overwrite")
    (folder / MANIFEST).unlink(missing_ok=True)
    for path in own:
        # A draft, which a killed run left, has the number of its process in front.
        if _SCENE_FILE.fullmatch(re.sub(r"^\.\d+\.", "", path.name)):
            path.unlink()
    remove_drafts(folder / MANIFEST)


def write_data_set(
    folder: AnyPath,
    count: int,
    scenes: RandomScenes | None = None,
    *,
    overwrite: bool = False,
    progress: bool = True,
) -> dict[str, int]:
    """Write that many scenes as annotated SigMF, and return the number in each split."""
    folder, scenes = Path(folder), scenes or RandomScenes()
    if not 1 <= count <= MOST_SCENES:
        raise ValueError(f"a data set has 1 to {MOST_SCENES:,} scenes, not {count:,}")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file: name a folder for the data set")
    folder.mkdir(parents=True, exist_ok=True)
    check_room(folder / TRAIN, count * scenes.mean_samples)
    counts = {split: sum(_split_of(number) == split for number in range(count)) for split in SPLITS}
    with claimed(folder / MANIFEST):
        _clear(folder, overwrite)
        with worker_processes(MOST_WORKERS) as workers:
            written = workers.map(partial(_write_scene, folder, scenes), range(count), chunksize=4)
            for _ in tqdm(written, "Simulating", count, unit="scene", disable=None if progress else True):
                pass
        # It comes last, so a set that has it is whole.
        manifest = {"format": "specsense-data-set", "format_version": FORMAT_VERSION, "scenes": counts}
        with written_whole(folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest | vars(scenes), indent=1) + "\n")
    return counts


def split_folders(folder: AnyPath) -> dict[str, Path]:
    """Those of the three that it has, also under the other names that people give them."""
    inside = sorted(each for each in Path(folder).glob("*") if each.is_dir()) if Path(folder).is_dir() else []
    return {SPLIT_BY_NAME[each.name.lower()]: each for each in inside if each.name.lower() in SPLIT_BY_NAME}


def recordings_in(path: AnyPath, split: str) -> list[Path]:
    """A file stands for itself, a data set for that split, and another folder for the SigMF in it."""
    path = Path(path)
    if split.lower() not in SPLIT_BY_NAME:
        raise ValueError(f"there is no split {split!r}: use {', '.join(SPLITS)}")
    if not path.is_dir():
        return [path]
    if folders := split_folders(path):
        split = SPLIT_BY_NAME[split.lower()]
        if split not in folders:
            raise ValueError(f"{path} has no {split} split: name the folder in it that you want")
        path = folders[split]
    found = sorted(
        each
        for each in path.rglob("*")
        if each.suffix.lower() in (".sigmf-meta", ".sigmf") and not each.name.startswith(".")
    )
    if not found:
        raise ValueError(
            f"{path} holds no SigMF recording: make a data set with `specsense simulate --random N`"
        )
    return found
