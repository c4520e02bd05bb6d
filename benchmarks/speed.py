"""Measures each speed target beside its baseline, in one run. Use an idle machine."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks, fft, gr, specsense
from latency import latency_s

RATE_HZ, FRAME_SAMPLES, FFT_SIZE = 6_553_600, 1 << 16, 1024  # So that the default 10 ms is that frame
PIECE_SAMPLES = 1 << 24
LARGE_BUFFER_SAMPLES = 1 << 18


class Row(NamedTuple):
    work: str
    measured: str
    baseline: str
    result: str
    target: str
    met: bool


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float


def flowgraph_cost(*chain: Any, sink: Any = None) -> Cost:
    top = gr.top_block()
    top.connect(*chain)
    if sink:
        top.msg_connect(chain[-1], "occupancy", sink, "in")
    started = time.perf_counter(), time.process_time()
    top.run()
    return Cost(time.perf_counter() - started[0], time.process_time() - started[1])


def stock_chain(path: Path, large_buffers: bool = False) -> Cost:
    """The PSD alone, from GNU Radio's own blocks, as Companion builds it."""
    chain = [
        blocks.file_source(gr.sizeof_gr_complex, str(path)),
        blocks.stream_to_vector(gr.sizeof_gr_complex, FFT_SIZE),
        fft.fft_vcc(FFT_SIZE, True, fft.window.hann(FFT_SIZE), True),
        blocks.complex_to_mag_squared(FFT_SIZE),
        blocks.integrate_ff(FRAME_SAMPLES // FFT_SIZE, FFT_SIZE),
        blocks.null_sink(gr.sizeof_float * FFT_SIZE),
    ]
    for index, block in enumerate(chain[: 4 * large_buffers]):
        block.set_min_output_buffer(0, LARGE_BUFFER_SAMPLES // (FFT_SIZE if index else 1))
    return flowgraph_cost(*chain)


def sensor_chain(path: Path) -> Cost:
    source = blocks.file_source(gr.sizeof_gr_complex, str(path))
    return flowgraph_cost(source, specsense.sensor(RATE_HZ), sink=specsense.record_sink(len))


def psd_chain(path: Path) -> Cost:
    psd = specsense.psd(RATE_HZ, overlap=0)
    return flowgraph_cost(
        blocks.file_source(gr.sizeof_gr_complex, str(path)), psd, blocks.null_sink(4 * FFT_SIZE)
    )


def reading(path: Path) -> Cost:
    source = blocks.file_source(gr.sizeof_gr_complex, str(path))
    source.set_min_output_buffer(0, LARGE_BUFFER_SAMPLES)
    return flowgraph_cost(source, blocks.null_sink(gr.sizeof_gr_complex))


def scan_command(path: Path, *options: object) -> list[str]:
    return [
        sys.executable,
        "-m",
        "specsense_cli",
        "scan",
        str(path),
        "--rate",
        str(RATE_HZ),
        *map(str, options),
    ]


def command_cost(command: list[str]) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB."""
    started = time.perf_counter()
    done = subprocess.run(["time", "--format", "%M", *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1000


def first_line_s(command: list[str]) -> float:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout and process.stdout.readline()
        elapsed_s = time.perf_counter() - started
        process.kill()
    return elapsed_s


def fft_rates() -> tuple[float, float]:
    """Samples a second of the psd block's estimator and of bare FFTW, on one thread."""
    root, program = Path(__file__).parents[1], Path(__file__).parents[1] / "build/psd_rate"
    flags = "-O3 -std=c++17 -fno-math-errno -fno-trapping-math -fopenmp-simd"
    packages = subprocess.getoutput("pkg-config --cflags --libs gnuradio-fft fftw3f volk spdlog")
    sources: list[str | Path] = [
        root / "benchmarks/psd_rate.cc",
        root / "lib/cells.cc",
        *root.glob("lib/spectrum/*.cc"),
        *root.glob("lib/stream/*.cc"),
        f"-I{root}/include",
        f"-I{root}/lib",
    ]
    subprocess.run(
        [os.environ.get("CXX", "c++"), *sources, *f"{flags} {packages}".split(), "-o", program], check=True
    )
    own, bare = subprocess.check_output([program]).split()
    return float(own), float(bare)


def rows(folder: Path, pieces: int, repeats: int) -> Iterator[Row]:
    def medians(*measures: Callable[[], float]) -> list[float]:
        """Taken in turn, so that a change in the machine's speed touches all alike."""
        rounds = [[measure() for measure in measures] for _ in range(repeats)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    def faster(work: str, own_s: float, other_s: float, other: str, least: float) -> Row:
        rates = [f"{pieces * PIECE_SAMPLES / seconds / 1e6:.0f} MS/s" for seconds in (own_s, other_s)]
        ratio = other_s / own_s
        return Row(work, rates[0], f"{rates[1]}, {other}", f"{ratio:.2f}×", f"≥ {least:g}×", ratio >= least)

    long, short = folder / "long.cf32", folder / "short.cf32"
    piece = np.random.default_rng(0).standard_normal(2 * PIECE_SAMPLES, np.float32) / 10
    for path, count in ((long, pieces), (short, -(-pieces // 10))):
        with path.open("wb") as file:
            file.writelines([piece.data] * count)
        for _ in range(2):  # The kernel sorts a file's pages in its first two readings, at the reader's cost
            reading(path)

    scan_s, sensor_s, stock_s = medians(
        lambda: command_cost(scan_command(long))[0],
        lambda: sensor_chain(long).wall_s,
        lambda: stock_chain(long).wall_s,
    )
    yield faster("`scan` of a cf32 file, start-up included", scan_s, stock_s, "stock chain", 3)
    yield faster("`sensor` in a plain flowgraph", sensor_s, stock_s, "stock chain", 2)
    own, bare = (pieces * PIECE_SAMPLES / rate for rate in fft_rates())
    yield faster("`psd`'s estimator, no overlap, one thread", own, bare, "bare FFTW", 0.6)
    own, stock, read = medians(
        lambda: psd_chain(long).cpu_s, lambda: stock_chain(long, True).cpu_s, lambda: reading(long).cpu_s
    )
    large = "stock chain with large buffers"
    yield faster("`psd` alone, per CPU second", own - read, stock - read, large, 2)
    yield faster("The same, with the file's reading counted in both", own, stock, large, 2)
    integration = ("--integration", (1 << 20) / RATE_HZ)
    many, few = medians(
        lambda: command_cost(scan_command(long, "--bands", 1024, *integration))[0],
        lambda: command_cost(scan_command(long, *integration))[0],
    )
    yield faster("1,024 bands, 2^20 samples a frame", many, few, "16 bands", 0.5)

    own, idle = (1e3 * each for each in medians(lambda: latency_s(True), lambda: latency_s(False)))
    work = "Last sample to message, 99th percentile"
    yield Row(
        work,
        f"{own:.2f} ms",
        f"{idle:.2f} ms, idle block",
        f"{own - idle:+.2f} ms",
        "≤ +1 ms",
        own <= idle + 1,
    )
    own, imports = medians(
        lambda: first_line_s(scan_command(short, "--jsonl", "-")),
        lambda: command_cost([sys.executable, "-c", "from gnuradio import gr; import onnxruntime"])[0],
    )
    work = "Start of `scan` to first record"
    yield Row(
        work, f"{own:.2f} s", f"{imports:.2f} s, imports", f"{own / imports:.2f}×", "≤ 2×", own <= 2 * imports
    )
    most, less = medians(
        lambda: command_cost(scan_command(long))[1], lambda: command_cost(scan_command(short))[1]
    )
    work, flat = "Peak memory of `scan`", most <= min(300, less + 1)
    yield Row(
        work,
        f"{most:.0f} MB",
        f"{less:.0f} MB, a tenth of the input",
        f"{most - less:+.0f} MB",
        "≤ 300 MB, flat",
        flat,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pieces", type=int, default=40, help="the file's length, in 134 MB; it must fit in memory"
    )
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print("| Work | Measured | Baseline | Result | Target | Met |\n|---|---|---|---|---|---|")
    # In memory, so that no run waits for a disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for row in rows(Path(folder), args.pieces, args.repeats):
            print("|", " | ".join(row[:-1]), "|", "Yes" if row.met else "No", "|", flush=True)


if __name__ == "__main__":
    main()
