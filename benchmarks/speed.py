"""Times each kind of work beside its baseline, in one run. Use an idle machine."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pmt
from gnuradio import blocks, fft, gr, pdu, specsense
from latency import latency_s
from traffic import PERIOD_SAMPLES, Traffic, write

RATE_HZ, FRAME_SAMPLES, FFT_SIZE = 6_553_600, 1 << 16, 1024  # So that the default 10 ms is that frame
PIECE_SAMPLES = 1 << 24
LARGE_BUFFER_SAMPLES = 1 << 18


class Row(NamedTuple):
    work: str
    measured: str
    baseline: str
    result: str


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float = 0


Measure = Callable[[], float]


def flowgraph_cost(*chain: Any, sink: Any = None) -> Cost:
    top = gr.top_block()
    top.connect(*chain)
    if sink:
        top.msg_connect(chain[-1], "occupancy", sink, "pdus")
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


def sensor_chain(path: Path, sensor: Any) -> Cost:
    """Its messages go to a stock block that drops them."""
    source = blocks.file_source(gr.sizeof_gr_complex, str(path))
    return flowgraph_cost(source, sensor, sink=pdu.pdu_filter(pmt.intern("none"), pmt.PMT_T))


def psd_chain(path: Path) -> Cost:
    psd = specsense.psd(RATE_HZ, overlap=0)
    return flowgraph_cost(
        blocks.file_source(gr.sizeof_gr_complex, str(path)), psd, blocks.null_sink(4 * FFT_SIZE)
    )


def reading(path: Path) -> Cost:
    source = blocks.file_source(gr.sizeof_gr_complex, str(path))
    source.set_min_output_buffer(0, LARGE_BUFFER_SAMPLES)
    return flowgraph_cost(source, blocks.null_sink(gr.sizeof_gr_complex))


def scan_command(path: Path, *options: object, rate_hz: float = RATE_HZ) -> list[str]:
    arguments = ("scan", path, "--rate", rate_hz, *options)
    return [sys.executable, "-m", "specsense_cli", *map(str, arguments)]


def command_cost(command: list[str]) -> Cost:
    def children_cpu_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall_s, cpu_s = time.perf_counter(), children_cpu_s()
    done = subprocess.run(["time", "--format", "%M", *command], capture_output=True, text=True, check=True)
    return Cost(time.perf_counter() - wall_s, children_cpu_s() - cpu_s, int(done.stderr.split()[-1]) / 1000)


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


def medians(repeats: int, *measures: Measure) -> list[float]:
    """Taken in turn, so that a change in the machine's speed touches all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def cpu_row(work: str, own_s: float, other_s: float, other: str) -> Row:
    return Row(work, f"{own_s:.2f} s", f"{other_s:.2f} s, {other}", f"{own_s / other_s:.2f}× the CPU time")


def noise_codes() -> np.ndarray:
    """A piece of noise, I and Q in turn, that 16 bits can hold."""
    return np.rint(np.random.default_rng(0).standard_normal(2 * PIECE_SAMPLES, np.float32) * 2000)


def repeated(path: Path, piece: np.ndarray, count: int) -> Path:
    with path.open("wb") as file:
        file.writelines([piece.data] * count)
    for _ in range(2):  # The kernel sorts a file's pages in its first two readings, at the reader's cost
        reading(path)
    return path


def noise_file(path: Path, pieces: int) -> Path:
    return repeated(path, noise_codes() / 32768, pieces)


def throughput(folder: Path, pieces: int, repeats: int) -> Iterator[Row]:
    def faster(work: str, own_s: float, other_s: float, other: str) -> Row:
        rates = [f"{pieces * PIECE_SAMPLES / seconds / 1e6:.0f} MS/s" for seconds in (own_s, other_s)]
        return Row(work, rates[0], f"{rates[1]}, {other}", f"{other_s / own_s:.2f}× as fast")

    path = noise_file(folder / "noise.cf32", pieces)
    scan_s, sensor_s, stock_s = medians(
        repeats,
        lambda: command_cost(scan_command(path)).wall_s,
        lambda: sensor_chain(path, specsense.sensor(RATE_HZ)).wall_s,
        lambda: stock_chain(path).wall_s,
    )
    yield faster("`scan` of a cf32 file, with start-up", scan_s, stock_s, "stock chain")
    yield faster("`sensor` in a flowgraph", sensor_s, stock_s, "stock chain")
    own_s, stock_s = medians(repeats, lambda: psd_chain(path).cpu_s, lambda: stock_chain(path, True).cpu_s)
    yield faster("`psd` alone, per CPU second", own_s, stock_s, "stock chain with large buffers")
    own_s, bare_s = (pieces * PIECE_SAMPLES / rate for rate in fft_rates())
    yield faster("`psd`'s estimator on one thread", own_s, bare_s, "bare FFTW")


def monitoring(folder: Path, pieces: int, repeats: int) -> Iterator[Row]:
    traffic = Traffic(
        "ten packet radios", 20e6, pieces * PIECE_SAMPLES // PERIOD_SAMPLES // 3, 10, 10e3, 0.02
    )
    write(path := folder / "traffic.ci8", traffic)

    def scan(*options: object) -> Measure:
        return lambda: command_cost(scan_command(path, *options, rate_hz=traffic.rate_hz)).cpu_s

    narrow = ("--channel-width", "12.5k")
    outputs = ("--events", folder / "e.csv", "--stats", folder / "s.csv", "--jsonl", folder / "l.jsonl")
    usual_s, narrow_s, logged_s, short_s = medians(
        repeats,
        scan("--bands", 16),
        scan(*narrow),
        scan(*narrow, *outputs, "--overwrite"),
        scan("--bands", 16, "--integration", "50us"),
    )
    yield cpu_row("`scan` of 12.5 kHz channels at 20 MS/s", narrow_s, usual_s, "16 bands")
    yield cpu_row("The same with events, statistics and a log", logged_s, narrow_s, "no outputs")
    yield cpu_row("`scan` with frames of 50 µs", short_s, usual_s, "frames of 10 ms")


def narrowband(folder: Path, pieces: int, repeats: int) -> Iterator[Row]:
    path, rate_hz = noise_file(folder / "noise.cf32", -(-pieces // 20)), 1e6

    def sensing(make: Callable[[], Any]) -> Measure:
        return lambda: sensor_chain(path, make()).cpu_s

    own_s, sensor_s = medians(
        repeats,
        sensing(lambda: specsense.narrowband_detector(rate_hz, noise_db=-30)),
        sensing(lambda: specsense.sensor(rate_hz)),
    )
    yield cpu_row("`narrowband_detector` at 1 MS/s", own_s, sensor_s, "`sensor`")


def formats(folder: Path, pieces: int, repeats: int) -> Iterator[Row]:
    codes = noise_codes()
    encoded = {
        "cf32": codes / 32768,
        "cf32_be": (codes / 32768).astype(">f4"),
        "ci16_be": codes.astype(">i2"),
        "ci24": np.ascontiguousarray((256 * codes).astype("<i4").view("u1").reshape(-1, 4)[:, :3]),
    }

    def scan(name: str) -> Measure:
        path = repeated(folder / name, encoded[name], -(-pieces // 4))
        return lambda: command_cost(scan_command(path, "--format", name)).cpu_s

    usual_s, *others_s = medians(repeats, *map(scan, encoded))
    for name, own_s in zip(list(encoded)[1:], others_s, strict=True):
        yield cpu_row(f"`scan` of a {name} file", own_s, usual_s, "cf32")


def overheads(folder: Path, pieces: int, repeats: int) -> Iterator[Row]:
    own, idle = (1e3 * each for each in medians(repeats, lambda: latency_s(True), lambda: latency_s(False)))
    work = "Last sample to message, 99th percentile"
    yield Row(work, f"{own:.2f} ms", f"{idle:.2f} ms, idle block", f"{own - idle:+.2f} ms")
    long, short = (
        noise_file(folder / "long.cf32", pieces),
        noise_file(folder / "short.cf32", -(-pieces // 10)),
    )
    own, imports = medians(
        repeats,
        lambda: first_line_s(scan_command(short, "--jsonl", "-")),
        lambda: command_cost([sys.executable, "-c", "from gnuradio import gr; import onnxruntime"]).wall_s,
    )
    work = "Start of `scan` to first record"
    yield Row(work, f"{own:.2f} s", f"{imports:.2f} s, imports", f"{own / imports:.2f}× as long")
    most, less = medians(
        repeats,
        lambda: command_cost(scan_command(long)).peak_mb,
        lambda: command_cost(scan_command(short)).peak_mb,
    )
    work = "Peak memory of `scan`"
    yield Row(work, f"{most:.0f} MB", f"{less:.0f} MB, a tenth of the input", f"{most - less:+.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (throughput, monitoring, narrowband, formats, overheads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--pieces", type=int, default=40, help="the longest file's length, in 134 MB; it must fit in memory"
    )
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print("| Work | Measured | Baseline | Result |\n|---|---|---|---|")
    for name in args.parts:
        # In memory, so that no run waits for a disk.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            for row in parts[name](Path(folder), args.pieces, args.repeats):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
