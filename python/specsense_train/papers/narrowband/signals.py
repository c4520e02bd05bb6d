"""The paper's Table I: QPSK from GNU Radio in white noise, through an ideal filter, 111 samples at a time.

The SNR is in band, and the noise has unit power after the filter.
"""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from gnuradio import analog, blocks, digital, filter, gr

from ..fitting import ON_GPU, Examples, Tensors, as_tensors
from ..noise import complex_noise
from ..store import rng_for
from ..threads import made_once

WINDOW_SAMPLES = 111
SAMPLES_PER_SYMBOL = 10
ROLL_OFF = 0.35
BANDWIDTH = (1 + ROLL_OFF) / SAMPLES_PER_SYMBOL  # As a share of the sample rate.
SNR_DB = 3.0
PULSE_SYMBOLS = 32

WINDOW_SYMBOLS = 12  # From one window to the next; a whole number, so that all have the same timing.
BLOCK_SYMBOLS = 128 * WINDOW_SYMBOLS  # The length of stream that goes through the filter at once.
BLOCK_WINDOWS = 125  # Those at a block's ends are dropped, since the filter is circular.
SHARD_EXAMPLES = 50_000  # 44 MB
EXAMPLE_BYTES = WINDOW_SAMPLES * 2 * 4
DRAWING_THREADS = 8


def qpsk(symbols: int, samples_per_symbol: int, rng: np.random.Generator) -> np.ndarray:
    """Root-raised-cosine QPSK of unit power, with a symbol centred on the first sample."""
    length = PULSE_SYMBOLS * samples_per_symbol + 1
    pulse = np.array(filter.firdes.root_raised_cosine(1, samples_per_symbol, 1, ROLL_OFF, length))
    pulse *= np.sqrt(samples_per_symbol / np.sum(pulse**2))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "qpsk.cf32")
        sink = blocks.file_sink(gr.sizeof_gr_complex, str(path))  # A vector sink gives a list, slowly.
        flowgraph = gr.top_block()
        flowgraph.connect(
            analog.random_uniform_source_b(0, 4, int(rng.integers(1, 2**31))),
            blocks.head(gr.sizeof_char, symbols + PULSE_SYMBOLS),
            digital.chunks_to_symbols_bc(np.exp(0.25j * np.pi * np.array([1, 3, 5, 7])).tolist()),
            filter.interp_fir_filter_ccf(samples_per_symbol, pulse.tolist()),
            sink,
        )
        flowgraph.run()
        sink.close()
        return np.fromfile(path, np.complex64)[length - 1 :]


def draw(count: int, rng: np.random.Generator) -> Examples:
    """Windows [count, 111, I/Q], of which the first half are busy.

    The filter passes 1.35 times the symbol rate, so signal and noise are made and added at two samples
    a symbol. One inverse FFT then both filters their sum and brings it to ten.
    """
    half = count // 2
    block_count = -(-half // BLOCK_WINDOWS)
    edge = int(BANDWIDTH / 2 * SAMPLES_PER_SYMBOL * BLOCK_SYMBOLS)
    signal = torch.from_numpy(qpsk(block_count * BLOCK_SYMBOLS, 2, rng)).reshape(block_count, -1)
    signal = torch.fft.fft(signal, norm="forward") * 10 ** (SNR_DB / 20)
    passband = torch.from_numpy(complex_noise((2 * block_count, 2 * edge + 1), rng)) / (2 * edge + 1) ** 0.5
    passband[:block_count] += torch.cat([signal[:, -edge:], signal[:, : edge + 1]], dim=1)

    windows = torch.empty(len(passband), BLOCK_WINDOWS, WINDOW_SAMPLES, dtype=torch.complex64)
    spectrum = torch.zeros(BLOCK_SYMBOLS * SAMPLES_PER_SYMBOL, dtype=torch.complex64)
    for block, bins in zip(windows, passband, strict=True):
        spectrum[-edge:], spectrum[: edge + 1] = bins[:edge], bins[edge:]
        stream = torch.fft.ifft(spectrum, norm="forward").reshape(-1, WINDOW_SYMBOLS * SAMPLES_PER_SYMBOL)
        block[:] = stream[1 : BLOCK_WINDOWS + 1, :WINDOW_SAMPLES]
    iq = torch.view_as_real(windows).reshape(2, -1, WINDOW_SAMPLES, 2)[:, :half]
    return iq.flatten(0, 1).numpy(), np.arange(2 * half) < half


def training_shards(size: int, epoch: int) -> Iterator[Tensors]:
    """The same `size` examples in every epoch.

    A large set is made again from its seeds, so memory stays bounded, unless a GPU has room to keep it.
    """
    room = torch.cuda.get_device_properties().total_memory // 3 if ON_GPU else 0
    is_kept = size <= max(2 * SHARD_EXAMPLES, room // EXAMPLE_BYTES)
    shard = _kept_shards(size).__getitem__ if is_kept else partial(_shard, size)
    for start in rng_for("shard order", epoch).permutation(range(0, size, SHARD_EXAMPLES)):
        yield shard(int(start))


def _shard(size: int, start: int) -> Tensors:
    return as_tensors(draw(min(SHARD_EXAMPLES, size - start), rng_for("training", start)))


@made_once
def _kept_shards(size: int) -> dict[int, Tensors]:
    starts = range(0, size, SHARD_EXAMPLES)
    with ThreadPoolExecutor(DRAWING_THREADS, initializer=torch.init_num_threads) as pool:
        shards = dict(zip(starts, pool.map(partial(_shard, size), starts), strict=True))
    if ON_GPU:
        torch.cuda.default_stream().synchronize()  # They are read on other streams.
    return shards
