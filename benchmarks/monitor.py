"""Runs `specsense monitor` on the simulated radio, and measures its memory, its CPU time and what it loses.

python benchmarks/monitor.py turns --minutes 16
"""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from gnuradio.specsense.station.store.reader import StoreReader

STATION = """
[radio]
device = "driver=specsense_sim{faults}"

[[watch]]
name = "FM"
range = "88M:108M"
channel_width = "200k"
channel_anchor = "100k"

[[watch]]
name = "ISM"
range = "433M:435M"
{ism}
"""
CASES = {
    "turns": STATION.format(faults="", ism=""),
    "rates": STATION.format(faults="", ism='rate = "3M"\ngain = 20'),
    "hangs": STATION.format(faults=",hang_after=65", ism=""),
}
STEP_S, PARTS = 2.0, 8


def family_of(process: int) -> list[int]:
    return [process, *map(int, Path(f"/proc/{process}/task/{process}/children").read_text().split())]


def usage_of(process: int) -> tuple[float, float]:
    """Its resident megabytes, and its CPU seconds with those of the children that have ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        ticks = sum(map(int, fields[11:15]))
        return int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, ticks / os.sysconf("SC_CLK_TCK")
    return 0, 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--minutes", type=float, default=16)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "station.toml")).write_text(CASES[args.case])
        monitor = subprocess.Popen(["specsense", "monitor", file, "--listen", "127.0.0.1:0"])
        rows, began_s = [], time.monotonic()
        try:
            while (elapsed_s := time.monotonic() - began_s) < 60 * args.minutes:
                time.sleep(STEP_S)
                main_use, *others = map(usage_of, family_of(monitor.pid))
                radio_mb, radio_s = np.sum([(0, 0), *others], axis=0)
                rows.append((elapsed_s, main_use[0], radio_mb, main_use[1] + radio_s))
        finally:
            monitor.terminate()
            monitor.wait()
        print("until minute, most MB of the main process, of the radio's, share of a core")
        for part in np.array_split(np.array(rows), PARTS):
            (first_s, *_, first_cpu_s), (last_s, *_, last_cpu_s) = part[0], part[-1]
            cpu_share = (last_cpu_s - first_cpu_s) / (last_s - first_s)
            print(f"{last_s / 60:5.1f} {part[:, 1].max():7.1f} {part[:, 2].max():7.1f} {cpu_share:6.1%}")
        with StoreReader(Path(folder, "station.db")) as store:
            (sensor,), tally = store.sensors(), store.tally()
            shares = tally["observed_s"] / ((sensor.last_seen_s or 0) - (sensor.first_seen_s or 0))
            is_fm = np.array([low_hz < 200e6 for low_hz, _, _ in tally.bands])
            fm, ism = np.median(shares[is_fm]), np.median(shares[~is_fm])
            print(f"observed: FM {fm:.1%}, ISM {ism:.1%}, neither {1 - fm - ism:.1%}")
            print(f"reopenings: {sensor.facts['reopenings']}")
            print(
                "events of each emitter:",
                {f"{each.center_hz / 1e6:.2f}": each.count for each in store.emitters()},
            )


if __name__ == "__main__":
    main()
