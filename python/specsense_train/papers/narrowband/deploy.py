"""Train the paper's networks for the narrowband_detector block, and write them as model files.

Unlike the paper's data, a receiver's have any symbol timing, phase and SNR, a small tuning error, and a
filter that can be built.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import torch
from gnuradio.specsense.sensing.model import open_model_file, open_session, read_calibration
from gnuradio.specsense.sensing.narrowband import KIND, ChannelFilter, network_input
from scipy.optimize import brentq
from scipy.signal import firwin
from torch import nn

from ...exporting.graph import CHECKED_BATCHES, TOLERANCE, to_onnx, write_model
from ..calibration import calibration_table
from ..fitting import Examples, Schedule, fit, score
from ..metrics import threshold_for
from ..noise import complex_noise
from ..store import Row, rng_for
from .baselines import baseline_scores
from .cells import PFA
from .networks import NETWORKS
from .plan import NarrowbandRequest
from .signals import BANDWIDTH, SAMPLES_PER_SYMBOL, SNR_DB, WINDOW_SAMPLES, qpsk

FILTER_TAPS = 111
FILTER_WINDOW = ("kaiser", 6.0)  # The stop band is 63 dB down.
TUNING_ERROR = 0.02 / SAMPLES_PER_SYMBOL  # At most, in cycles a sample.
BATCH_SIZE = 250
# Examples in a shard, and the shards for each epoch, the epochs, and the shards for calibration.
EFFORTS = {"quick": (2_000, 1, 2, 2), "standard": (50_000, 4, 20, 40), "full": (50_000, 40, 40, 400)}


@cache
def channel_taps() -> list[float]:
    """A low-pass filter that lets through just as much noise as the ideal one."""

    def taps(cutoff: float) -> np.ndarray:
        return firwin(FILTER_TAPS, cutoff, window=FILTER_WINDOW, fs=1)

    return taps(
        brentq(lambda cutoff: np.sum(taps(cutoff) ** 2) - BANDWIDTH, BANDWIDTH / 2, BANDWIDTH)
    ).tolist()


def received(count: int, rng: np.random.Generator, snr_db: float | None = None) -> Examples:
    """Inputs as the block makes them, of which the first half are busy. With no SNR, most are near 3 dB."""
    channel = ChannelFilter(channel_taps(), WINDOW_SAMPLES)
    half, length = count // 2, channel.frame_samples
    near, strong = rng.uniform(SNR_DB - 2, SNR_DB + 2, half), rng.uniform(SNR_DB, 30, half)
    snrs_db = np.where(rng.random(half) < 0.8, near, strong) if snr_db is None else np.full(half, snr_db)
    stream = np.lib.stride_tricks.sliding_window_view(
        qpsk(2 * half + length, SAMPLES_PER_SYMBOL, rng), length
    )
    cycles = rng.random((half, 1)) + rng.uniform(-TUNING_ERROR, TUNING_ERROR, (half, 1)) * np.arange(length)
    carrier = torch.polar(
        *(torch.tensor(part).float() for part in (10 ** (snrs_db[:, None] / 20), 2 * np.pi * cycles))
    )
    frames = complex_noise((count, length), rng) * np.float32(BANDWIDTH**-0.5)
    frames[:half] += stream[rng.integers(len(stream), size=half)] * carrier.numpy()
    return network_input(*channel(frames), noise_power=1), np.arange(count) < half


def export_networks(request: NarrowbandRequest) -> list[Row]:
    """Write NAME.onnx for each network, and return how each file does at the paper's SNR."""
    shard_size, epoch_shards, epochs, calibration_shards = EFFORTS[request.effort]

    def shards(count: int, *purpose: object) -> Iterator[Examples]:
        return (received(shard_size, rng_for("block", *purpose, index)) for index in range(count))

    validation, rows = next(shards(1, "validation")), []
    test = received(4 * shard_size, rng_for("block", "test"), SNR_DB)
    for name in request.networks_to_export():
        schedule = Schedule(1e-3, BATCH_SIZE, epochs, slow_after=2, bf16=request.bf16)
        recipe = {"network": name, "effort": request.effort, "bf16": request.bf16}
        checkpoint = request.store.checkpoint(f"block_{name}")
        network, _ = fit(
            NETWORKS[name],
            lambda epoch: shards(epoch_shards, epoch),
            validation,
            schedule,
            checkpoint,
            recipe,
        )
        path = request.out / f"{name}.onnx"
        export(network, path, shards(calibration_shards, "calibration"), recipe)
        rows.append(_check(path, test))
    calibration = shards(calibration_shards, "calibration")
    idle = np.concatenate([baseline_scores("energy", inputs[~busy]) for inputs, busy in calibration])
    return [*rows, _rates("energy", baseline_scores("energy", test[0]) > threshold_for(idle, PFA), test[1])]


def export(network: nn.Module, path: Path, calibration: Iterator[Examples], training: Row) -> None:
    """Write any module from iq[batch, 111, 2] to score[batch] as a model of the block's kind."""
    idle, busy = [], []
    for inputs, is_busy in calibration:
        idle.append(score(network, inputs[~is_busy]))
        busy.append(score(network, inputs[is_busy][:2000]))  # Only the idle tail needs great numbers.
    graph = to_onnx(network.cpu().eval(), {"iq": torch.from_numpy(inputs[:3])}, [[0]])
    session = open_session(graph.SerializeToString())
    for batch in CHECKED_BATCHES:
        examples = inputs[is_busy][:batch]
        with torch.inference_mode():  # On the processor, since a GPU rounds convolutions more coarsely
            expected = network(torch.from_numpy(examples)).numpy()
        if not np.allclose(session.run(["score"], {"iq": examples})[0], expected, TOLERANCE, TOLERANCE):
            raise ValueError(f"the ONNX graph disagrees with PyTorch on a batch of {batch}")
    metadata = {
        "kind": KIND,
        "window_samples": WINDOW_SAMPLES,
        "bandwidth": BANDWIDTH,
        "channel_taps": channel_taps(),
        "pooling": "mean",
        "calibration": calibration_table({1: (np.concatenate(idle), np.concatenate(busy))}),
        "training": training,
    }
    write_model(graph, metadata, path)


def _check(path: Path, test: Examples) -> Row:
    session, metadata = open_model_file(path, KIND)
    inputs, busy = test
    scores = np.concatenate([session.run(["score"], {"iq": part})[0] for part in np.array_split(inputs, 200)])
    return _rates(path.stem, scores > read_calibration(metadata).at(1, 1, 1, 1).threshold(PFA), busy)


def _rates(model: str, found: np.ndarray, busy: np.ndarray) -> Row:
    rates = {"pd": float(found[busy].mean()), "pfa": float(found[~busy].mean())}
    return {"model": model, "snr_db": SNR_DB, "pfa_set": PFA, **rates}
