"""What the list of signals adds to the CPU time of `scan`, and how many signals noise makes."""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from gnuradio import specsense
from gnuradio.specsense.core.records import Frame
from traffic import PERIOD_SAMPLES, Traffic, write

from specsense_train.simulation.framing import Framing
from specsense_train.simulation.random_receivers import idle_scene
from specsense_train.simulation.samples import simulate
from specsense_train.simulation.scene import Receiver, Scene

ROUNDS = 5
CASES = [
    Traffic("Steady stations", 2.4e6, 32, 4, 150e3, None),
    Traffic("Steady narrow channels", 2.4e6, 32, 20, 10e3, None),
    Traffic("Packets", 2.4e6, 32, 4, 50e3, 0.01),
    Traffic("Packets, fast radio", 20e6, 64, 8, 500e3, 0.002),
    Traffic("Many packets", 2.4e6, 32, 8, 50e3, 0.004),
    Traffic("Twice as many", 2.4e6, 32, 16, 50e3, 0.004),
]
FRAMINGS = {250e3: Framing(512, 9), 2.4e6: Framing(1024, 46)}  # The defaults at those rates
FRAMES_EACH, SEED = 600, 2000


def scan_cpu_s(path: Path, traffic: Traffic, *options: object) -> float:
    def used_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    words = [sys.executable, "-m", "specsense_cli", "scan", path, "--rate", traffic.rate_hz, *options]
    before_s = used_s()
    subprocess.run(list(map(str, words)), capture_output=True, check=True)
    return used_s() - before_s


def cost_rows(folder: Path) -> Iterator[str]:
    yield "| Traffic | Signals | No signals | Closing table | With `--events` |\n|---|---|---|---|---|"
    path, events = folder / "traffic.ci8", folder / "events.csv"
    # With bands named and no output that needs them, signals are not looked for.
    ways = [("--bands", 16), (), ("--events", events, "--overwrite")]
    for traffic in CASES:
        write(path, traffic)
        rounds = [[scan_cpu_s(path, traffic, *options) for options in ways] for _ in range(ROUNDS)]
        plain_s, *others_s = np.min(rounds, axis=0)
        count = len(events.read_text().splitlines()) - 1
        seconds = traffic.periods * PERIOD_SAMPLES / traffic.rate_hz
        added = " | ".join(f"{each_s / plain_s - 1:+.0%}" for each_s in others_s)
        yield f"| {traffic.name} | {count:,} in {seconds:.0f} s | {plain_s:.2f} s | {added} |"


def lengths_s(scene: Scene, rate_hz: float, path: Path) -> list[float]:
    simulate(scene).iq.tofile(path)
    found: list[float] = []

    def take(record: Frame) -> None:
        found.extend(each.duration_s for each in record.signals or () if each.phase == "end")

    specsense.Pipeline(specsense.open_recording(path, rate_hz=rate_hz), None, [take]).run()
    return found


def noise_rows(folder: Path, receivers: int) -> Iterator[str]:
    yield "| Noise | Rate | Minutes | Signals | Receivers that had one |\n|---|---|---|---|---|"
    for rate_hz, framing in FRAMINGS.items():
        rng = np.random.default_rng(SEED)
        samples = FRAMES_EACH * framing.samples
        scenes = {
            "White": [Scene(1, 0, samples, SEED + n, Receiver()) for n in range(receivers)],
            "Random receivers": [idle_scene(rng, framing, FRAMES_EACH) for _ in range(receivers)],
        }
        for name, chosen in scenes.items():
            counts = [len(lengths_s(scene, rate_hz, folder / "noise.cf32")) for scene in chosen]
            minutes = receivers * samples / rate_hz / 60
            yield (
                f"| {name} | {rate_hz / 1e6:g} MS/s | {minutes:.0f} | {sum(counts)} "
                f"| {np.count_nonzero(counts)} of {receivers} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["cost", "noise"])
    parser.add_argument("--receivers", type=int, default=100, help="each is sensed for 6 s")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = cost_rows(Path(folder)) if args.table == "cost" else noise_rows(Path(folder), args.receivers)
        for row in rows:
            print(row, flush=True)


if __name__ == "__main__":
    main()
