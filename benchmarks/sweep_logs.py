"""Sweep logs: false alarms on noise, what is found, and how fast a log is read."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from gnuradio.specsense import BUSY, FREE, UNKNOWN

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from sweep_log_support import Log, Station, hackrf_log, sensed

AVERAGES, BINS = (1, 16, 200, 2000), (5, 16, 50, 1000)
HOP_HZ, CHANNEL_BINS = 2e6, 5


def grid_log(averages: int, bins: int, sweeps: int, seed: int) -> tuple[Log, dict[str, float]]:
    """About 1,000 bins, with 4 dB of droop in each hop. Few averages get a Hann window, which costs time."""
    lows_hz = 400e6 + HOP_HZ * np.arange(max(4, 1000 // bins))
    window = np.hanning if averages <= 16 else None
    width_hz = CHANNEL_BINS * HOP_HZ / bins
    log = Log(lows_hz, HOP_HZ, bins, averages, sweeps, window=window, seed=seed)
    return log, {"channel_width": width_hz, "channel_anchor": 400e6 + width_hz / 2}


def table(title: str, cell: Callable[[int, int], str]) -> None:
    headings = " | ".join(f"{bins} bins" for bins in BINS)
    print(f"\n{title}\n\n| Averages | {headings} |\n|---|{'---|' * len(BINS)}")
    for averages in AVERAGES:
        print(f"| {averages} | {' | '.join(cell(averages, bins) for bins in BINS)} |", flush=True)


def false_alarms(folder: Path, sweeps: int, logs: int, pfa: float) -> None:
    def cell(averages: int, bins: int) -> str:
        states = []
        for seed in range(logs):
            log, channels = grid_log(averages, bins, sweeps, seed)
            states += [each.state for each in sensed(folder, log, pfa=pfa, **channels)]
        return f"{np.mean(np.equal(states, BUSY)) / pfa:.2f} ({np.mean(np.equal(states, UNKNOWN)):.1%})"

    table(
        f"False alarms over the {pfa:g} that was set (and unknown), in {logs} logs of {sweeps} sweeps", cell
    )


def sensitivity(folder: Path, is_steady: bool) -> None:
    levels_db = np.arange(-12, 19, 1.5)

    def cell(averages: int, bins: int) -> str:
        log, channels = grid_log(averages, bins, 96, 0)
        places = 7 + 9 * np.random.default_rng(0).permutation(len(levels_db))
        width_hz, is_on = channels["channel_width"], lambda sweep: is_steady or sweep % 4 == 3
        stations = [
            Station(channels["channel_anchor"] + place * width_hz, width_hz, level_db, is_on)
            for place, level_db in zip(places, levels_db, strict=True)
        ]
        records = sensed(folder, replace(log, stations=stations), **channels)
        states = np.array([each.state[places] for each in records if is_on(each.sweep)])
        missed = np.flatnonzero((states == BUSY).mean(axis=0) < 0.9)
        free = np.flatnonzero((states == FREE).any(axis=0))
        found_db, never_free_db = (
            levels_db[0] + 1.5 * (max(each, default=-1) + 1) for each in (missed, free)
        )
        return f"{found_db:g} ({never_free_db:g})"

    kind = "steady" if is_steady else "keyed"
    table(f"SNR in dB from which a {kind} station is found in 90% of sweeps (and is never free)", cell)


def speed(folder: Path) -> None:
    fm = [Station(88.5e6 + 1.4e6 * index, 150e3, 20) for index in range(14)]
    wifi = [Station(2437e6, 16.6e6, 20, lambda sweep: sweep % 5 < 2)]
    logs = {
        "hackrf_sweep, 0 to 6 GHz in 1 MHz bins": hackrf_log(
            0, 6000, sweeps=100, sweep_s=0.75, stations=wifi
        ),
        "hackrf_sweep, 100 MHz in 1 MHz bins": hackrf_log(sweeps=4000, stations=wifi),
        "hackrf_sweep, 20 MHz in 1 MHz bins": hackrf_log(2430, 2450, sweeps=10_000, sweep_s=0.0025),
        "hackrf_sweep, 0 to 6 GHz in 100 kHz bins": hackrf_log(0, 6000, bins=51, sweeps=30, sweep_s=0.75),
        "rtl_power, a day of 88 to 108 MHz in 10 kHz bins": Log(
            88e6 + 2.5e6 * np.arange(8), 2.5e6, 256, sweeps=8640, stations=fm
        ),
    }
    print("\n| Log | MB | Seconds | CPU seconds | Times real time | Most memory so far, MB |")
    print("|---" * 6 + "|")
    for name, log in logs.items():
        path = folder / "speed.csv"
        with path.open("w") as file:
            file.writelines(log.lines())
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
            command = ["specsense", "scan", "-", "--format=sweep", f"--events={folder}/e.csv", "--overwrite"]
            subprocess.run(command, stdin=pipe.stdout, stdout=subprocess.DEVNULL, check=True)
        wall_s, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        figures = (
            path.stat().st_size / 1e6,
            wall_s,
            cpu_s,
            log.sweeps * log.sweep_s / wall_s,
            after.ru_maxrss / 1e3,
        )
        print(f"| {name} | {' | '.join(f'{each:.1f}' for each in figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["alarms", "first", "found", "speed"])
    parts = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "alarms" in parts:
            false_alarms(folder, 300, 1, 1e-3)
        if "first" in parts:
            false_alarms(folder, 3, 10, 1e-2)
        if "found" in parts:
            sensitivity(folder, is_steady=True)
            sensitivity(folder, is_steady=False)
        if "speed" in parts:
            speed(folder)


if __name__ == "__main__":
    main()
