"""How fast the sensor sweeps Debian's real drivers, over the stand-ins, and Debian's rtl_power beside it."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from standin_support import environment, settings_in

SECONDS = 6
FM = ["--channel-width", "200k", "--channel-anchor", "100k"]
# The radio, the range in MHz, and the bands.
SWEEPS = [
    ("rtlsdr", 88, 108, FM),
    ("rtlsdr", 88, 108, []),
    ("rtlsdr", 430, 440, ["--channel-width", "12.5k"]),
    ("airspy", 88, 108, FM),
    ("airspy", 100, 400, []),
    ("hackrf", 88, 108, FM),
    ("hackrf", 100, 700, []),
    ("hackrf", 100, 700, ["--channel-width", "200k"]),
]


def revisit_s(radio: str, low_mhz: int, high_mhz: int, bands: list[str]) -> float:
    """The median, by the host's clock, since a driver may drop samples at a retune."""
    command = [sys.executable, "-m", "specsense_cli", "live", "--device", f"driver={radio}", *bands]
    command += ["--sweep", f"{low_mhz}M:{high_mhz}M", "--duration", str(SECONDS), "--jsonl", "-"]
    ends_s = []
    with subprocess.Popen(
        command, env=environment(radio), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        assert run.stdout
        for _ in run.stdout:
            ends_s.append(time.monotonic())
    if run.returncode:
        raise RuntimeError(f"the sweep of {radio} failed")
    return float(np.median(np.diff(ends_s)))


def rtl_power_revisit_s(low_mhz: int, high_mhz: int) -> float:
    """From the number of retunes that it makes in a run, and the hops that its log shows."""
    with tempfile.TemporaryDirectory() as folder:
        log, table = Path(folder, "settings.txt"), Path(folder, "power.csv")
        command = [
            "rtl_power",
            "-f",
            f"{low_mhz}M:{high_mhz}M:10k",
            "-c",
            "30%",
            "-i",
            "1",
            "-e",
            str(SECONDS),
            str(table),
        ]
        started_s = time.monotonic()
        subprocess.run(command, env=environment("rtlsdr", log=log), capture_output=True, check=True)
        hops = {line.split(",")[2] for line in table.read_text().splitlines()}
        return (time.monotonic() - started_s) / len(settings_in(log)["tune_hz"]) * len(hops)


def main() -> None:
    print(
        "| Radio | Range | Channels | Revisit time | Speed | Against rtl_power |\n|---|---|---|---|---|---|"
    )
    for radio, low_mhz, high_mhz, bands in SWEEPS:
        ours_s = revisit_s(radio, low_mhz, high_mhz, bands)
        ratio = ""
        if radio == "rtlsdr":
            theirs_s = rtl_power_revisit_s(low_mhz, high_mhz)
            ratio = f"{ours_s / theirs_s:.2f} times its {theirs_s:.2f} s"
        channels = bands[1].replace("k", " kHz") if bands else "Default"
        speed = f"{(high_mhz - low_mhz) / ours_s:.0f} MHz/s"
        print(
            f"| {radio} | {low_mhz}–{high_mhz} MHz | {channels} | {ours_s:.3f} s | {speed} | {ratio} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
