"""What --extract adds to the time and memory of `scan`, for several kinds of traffic.

./run python benchmarks/extraction.py [FOLDER]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from traffic import PERIOD_SAMPLES, Traffic, write

ROUNDS = 3


CASES = [
    Traffic("Packets, short file", 2.4e6, 1, 4, 50e3, 0.01),
    Traffic("Packets", 2.4e6, 32, 4, 50e3, 0.01),
    Traffic("Packets, fast radio", 20e6, 48, 8, 500e3, 0.002),
    Traffic("Steady stations", 2.4e6, 16, 4, 150e3, None),
    Traffic("Steady narrow channels", 2.4e6, 16, 20, 10e3, None),
    Traffic("Steady stations, fast radio", 20e6, 24, 20, 150e3, None),
]


def cost(*arguments: object) -> np.ndarray:
    """Wall time and CPU time in seconds, and the peak of memory in MB: the least of a few runs."""
    costs = []
    for _ in range(ROUNDS):
        start_s = time.perf_counter()
        # GNU time, since a child of this large process would be charged its memory.
        command = ["time", "-f", "%U %S %M", "specsense", "scan", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        user_s, system_s, peak_kb = map(float, done.stderr.split()[-3:])
        costs.append((time.perf_counter() - start_s, user_s + system_s, peak_kb / 1e3))
    return np.min(costs, axis=0)


def main() -> None:
    figures = "".join(f" {name} | With `--extract` |" for name in ("Wall time", "CPU time", "Memory"))
    print(f"| Traffic | Input | Recordings |{figures}\n{'|---' * 9}|")
    for traffic in CASES:
        with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as folder:
            path, out = Path(folder, "air.ci8"), Path(folder, "out")
            write(path, traffic)
            scan = path, "--rate", traffic.rate_hz
            plain, extracting = cost(*scan), cost(*scan, "--extract", out, "--overwrite")
            length_s = traffic.periods * PERIOD_SAMPLES / traffic.rate_hz
            print(
                f"| {traffic.name} | {length_s:.1f} s at {traffic.rate_hz / 1e6:g} MS/s "
                f"| {len(os.listdir(out)) // 2} | {plain[0]:.1f} s | {extracting[0]:.1f} s "
                f"| {plain[1]:.1f} s | {extracting[1]:.1f} s "
                f"| {plain[2]:.0f} MB | {extracting[2]:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
