"""What --extract adds to the time and memory of `scan`, for several kinds of traffic.

./run python benchmarks/extraction.py [FOLDER]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

PERIOD_SAMPLES = 1 << 22  # A file repeats this many
ROUNDS = 3
NOISE_CODES, SNR = 4, 100


class Traffic(NamedTuple):
    name: str
    rate_hz: float
    periods: int
    transmitters: int
    width_hz: float
    packet_s: float | None  # Each is on for a tenth of the time, or with None for all of it


CASES = [
    Traffic("Packets, short file", 2.4e6, 1, 4, 50e3, 0.01),
    Traffic("Packets", 2.4e6, 32, 4, 50e3, 0.01),
    Traffic("Packets, fast radio", 20e6, 48, 8, 500e3, 0.002),
    Traffic("Steady stations", 2.4e6, 16, 4, 150e3, None),
    Traffic("Steady narrow channels", 2.4e6, 16, 20, 10e3, None),
    Traffic("Steady stations, fast radio", 20e6, 24, 20, 150e3, None),
]


def write(path: Path, traffic: Traffic) -> None:
    rng = np.random.default_rng(0)
    frequencies_hz = np.fft.fftfreq(PERIOD_SAMPLES, 1 / traffic.rate_hz)

    def noise() -> np.ndarray:
        return rng.standard_normal(2 * PERIOD_SAMPLES).view(complex)

    iq, spectrum = noise(), noise() * np.sqrt(SNR * PERIOD_SAMPLES)
    centers_hz = np.linspace(-0.38, 0.35, traffic.transmitters) * traffic.rate_hz
    bands = [np.abs(frequencies_hz - center_hz) < traffic.width_hz / 2 for center_hz in centers_hz]
    if traffic.packet_s:
        length = round(traffic.packet_s * traffic.rate_hz)
        for band in bands:
            phase = (np.arange(PERIOD_SAMPLES) + rng.integers(10 * length)) % (10 * length)
            iq += np.fft.ifft(spectrum * band) * np.sqrt(
                np.clip(np.minimum(phase, length - phase) / 200, 0, 1)
            )
    else:
        iq += np.fft.ifft(spectrum * np.any(bands, axis=0))
    data = np.rint(NOISE_CODES * iq.view(float)).clip(-127, 127).astype(np.int8).tobytes()
    with path.open("wb") as file:
        file.writelines([data] * traffic.periods)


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
