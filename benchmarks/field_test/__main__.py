"""Scores the sensor on public recordings of real receivers, and prints the model card's table.

The recordings are downloaded on the first run. docs/model-card.md describes the method.
"""

import argparse
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec

from .manifest import Recording, read_manifest
from .recordings import RecordingError, download, read_samples
from .references import reference_decisions
from .scenes import make_scenes
from .scoring import Score, score
from .sensor import ScanError, sensor_decisions
from .table import SENSOR, markdown_table

PARALLEL_SCANS = 2


def score_seed(recordings: Sequence[Recording], folder: Path, model: str, seed: int) -> dict[str, Score]:
    """The score of each detector, by its name."""
    scenes = list(make_scenes(((each, read_samples(each, folder)) for each in recordings), seed))
    print(f"Seed {seed}: scanning {len(scenes)} scenes", file=sys.stderr)
    decisions = reference_decisions(scenes)
    with ThreadPoolExecutor(PARALLEL_SCANS) as pool:
        decisions[SENSOR] = list(pool.map(partial(sensor_decisions, model=model), scenes))
    return {name: score(scenes, each) for name, each in decisions.items()}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.field_test", description=__doc__)
    parser.add_argument(
        "--recordings",
        type=Path,
        metavar="DIR",
        help="read the recordings from this folder, at the manifest's paths, and download nothing",
    )
    parser.add_argument(
        "--seeds",
        type=int,
        nargs="+",
        default=[0, 1, 2],
        metavar="N",
        help="the seeds of the added signals; the table has the means over them (default: 0 1 2)",
    )
    parser.add_argument("--model", default="field", help="a model's name or file (default: field)")
    parser.add_argument(
        "--json",
        type=Path,
        metavar="FILE",
        help="also write the figures of each seed, detector and recording",
    )
    args = parser.parse_args()
    if min(args.seeds) < 0:
        parser.error(f"a seed must be 0 or more, not {min(args.seeds)}")
    return args


def main() -> None:
    args = parse_arguments()
    recordings = read_manifest()
    try:
        folder = args.recordings or download(recordings)
        scores = {seed: score_seed(recordings, folder, args.model, seed) for seed in args.seeds}
    except (RecordingError, ScanError) as error:
        sys.exit(f"field test: {error}")
    print(markdown_table(list(scores.values()), args.model))
    if args.json:
        args.json.write_bytes(msgspec.json.format(msgspec.json.encode(scores)))


if __name__ == "__main__":
    main()
