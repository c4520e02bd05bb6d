"""Train the paper's networks for the sensor, and write them as model files.

The paper trains one network for each case and SNR. A sensor knows neither, so these learn from Case 4's
test patterns, which include those of every other case, at all SNRs and lengths of frame.
"""

from dataclasses import dataclass

import numpy as np
from gnuradio.specsense import load_model
from gnuradio.specsense.specsense_python import Welch
from torch import Tensor, nn

from ...exporting.graph import verified_graph, write_model
from ...networks.spec import ModelSpec
from ..calibration import calibration_table
from ..fitting import Examples, Schedule, fit, score
from ..store import Row, rng_for
from .cases import BANDS, BINS, BINS_PER_BAND, draw_occupancy
from .cells import BATCH_SIZE, IQ_FFT_COUNT
from .networks import NETWORKS
from .plan import WidebandRequest
from .received import PLANE, Air, Excess, band_snrs

SPEC = ModelSpec([PLANE], "mean", fft_size=BINS, bands=BANDS)
STRONGEST_SNR_DB = 30
CHECKED_PFA = 1e-3
CHECKED_SNRS_DB = (-10, -5, 0, 10, 20)


@dataclass(frozen=True)
class Effort:
    fft_counts: tuple[int, ...]
    frames: int  # At each count, or fewer where they are long.
    epochs: dict[str, int]

    def frames_at(self, fft_count: int) -> int:
        return min(self.frames, self.frames * 100 // fft_count)


EFFORTS = {
    "quick": Effort((4, 16), 400, dict.fromkeys(NETWORKS, 2)),
    "standard": Effort(tuple(2**n for n in range(11)), 8192, {"transformer": 30, "deepsense": 3, "mini": 10}),
    "full": Effort(tuple(2**n for n in range(11)), 32_768, dict.fromkeys(NETWORKS, 100)),
}


class OnSensor(nn.Module):
    """A paper's network on the sensor's contract: each band's logit is repeated over its bins."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.excess, self.network = Excess(), network

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        return self.network(self.excess(features, context)).repeat_interleave(BINS_PER_BAND, dim=1)


def export_networks(request: WidebandRequest) -> list[Row]:
    """Write NAME.onnx for each network, and return how each file does on Case 3."""
    effort, rows = EFFORTS[request.effort], []
    training, validation = (_joined(_mixed(effort, request.seed, use)) for use in ("training", "validation"))
    calibration_sets = _mixed(effort, request.seed, "calibration")
    for model in request.networks:
        schedule = Schedule(1e-3, BATCH_SIZE, effort.epochs[model], slow_after=2)
        recipe = {"model": model, "effort": request.effort, "seed": request.seed}
        checkpoint = request.store.checkpoint(f"sensor_{model}_seed{request.seed}")
        network, _ = fit(NETWORKS[model], lambda _: [training], validation, schedule, checkpoint, recipe)
        scored = {}
        for fft_count, (inputs, busy) in calibration_sets.items():
            scores = score(network, inputs)
            scored[Welch(BINS).effective_averages(fft_count)] = scores[~busy], scores[busy]
        metadata = vars(SPEC) | {"kind": "spectrum", "window": "hann", "overlap": 0.5, "training": recipe}
        path = request.out / f"{model}.onnx"
        write_model(
            verified_graph(OnSensor(network), SPEC),
            metadata | {"calibration": calibration_table(scored)},
            path,
        )
        rows += _check_on_case_3(str(path), effort.frames // 2)
    return rows


def _mixed(effort: Effort, seed: int, purpose: str) -> dict[int, Examples]:
    rng = rng_for("sensor", seed, purpose)
    air, sets = Air(True, rng), {}
    for fft_count in effort.fft_counts:
        frames = effort.frames_at(fft_count) // (8 if purpose == "validation" else 1)
        occupancy = draw_occupancy(4, frames, rng, test=True)
        weakest_db = -7 - 5 * np.log10(fft_count)  # Hardly to be told from noise.
        # Each band has its own SNR. Were one a hint of another, false alarms would depend on the traffic.
        snr_db = rng.uniform(weakest_db, rng.choice([weakest_db + 10, STRONGEST_SNR_DB], (frames, BANDS)))
        features = air.features(fft_count, occupancy.modulation, band_snrs(occupancy, snr_db, rng))
        sets[fft_count] = Excess()(*features).numpy(), occupancy.busy
    return sets


def _joined(sets: dict[int, Examples]) -> Examples:
    inputs, busy = zip(*sets.values(), strict=True)
    return np.concatenate(inputs), np.concatenate(busy)


def _check_on_case_3(path: str, frames: int) -> list[Row]:
    model, rng, rows = load_model(path), rng_for("sensor check"), []
    averages = Welch(BINS).effective_averages(IQ_FFT_COUNT)
    threshold = model.calibration.at(averages, 1, BINS, BINS_PER_BAND).threshold(CHECKED_PFA)
    air, occupancy = Air(True, rng), draw_occupancy(3, frames, rng)
    for snr_db in CHECKED_SNRS_DB:
        features, context = air.features(
            IQ_FFT_COUNT, occupancy.modulation, band_snrs(occupancy, snr_db, rng)
        )
        found = model.score(features.numpy(), context.numpy())[:, ::BINS_PER_BAND] > threshold
        rates = {"pd": float(found[occupancy.busy].mean()), "pfa": float(found[~occupancy.busy].mean())}
        rows.append({"model": model.name, "snr_db": snr_db, "pfa_set": CHECKED_PFA, **rates})
    return rows
