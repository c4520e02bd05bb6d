"""How well signals are measured, on simulated packets whose true figures are known."""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gnuradio import specsense
from gnuradio.specsense.core.records import Frame, Signal

from specsense_train.data.annotations import Box
from specsense_train.evaluation.boxes import match_boxes
from specsense_train.simulation.samples import simulate
from specsense_train.simulation.scene import Emitter, Receiver, Scene

RATE_HZ, FFT_SIZE, DURATION_S = 2.4e6, 1024, 1.0
# The noise is 17 dB over that of quantisation, which the true SNR leaves out.
DONGLE = Receiver(noise_dbfs=-33, passband=0.9, ripple_db=0.3, dc_db=30, image_db=-30, bits=8)
MODULATIONS = ["qpsk", "16qam", "ofdm", "gmsk", "2fsk"]


class Kind(NamedTuple):
    name: str
    spacing_hz: float
    width_hz: float
    packet_s: float
    snr_db: float


KINDS = [
    Kind("Apart", 300e3, 100e3, 0.04, 20),
    Kind("Apart, and weak", 300e3, 100e3, 0.04, 3),
    Kind("Close neighbours", 100e3, 75e3, 0.04, 20),
    Kind("Short packets", 300e3, 100e3, 0.002, 20),
]


def scene_of(kind: Kind, seed: int) -> Scene:
    """Six transmitters, each of which sends a packet every 0.15 to 0.25 s."""
    rng = np.random.default_rng(seed)
    first_hz = rng.uniform(-2.8, -2.2) * kind.spacing_hz
    emitters = [
        Emitter(
            modulation=str(rng.choice(MODULATIONS)),
            offset_hz=first_hz + index * kind.spacing_hz,
            bandwidth_hz=kind.width_hz,
            snr_db=kind.snr_db,
            start_s=rng.uniform(0.05, 0.15),
            stop_s=DURATION_S - 0.05,
            on_s=kind.packet_s,
            off_s=rng.uniform(0.15, 0.25) - kind.packet_s,
            periodic=True,
            ramp_s=50e-6,
        )
        for index in range(6)
    ]
    return Scene(RATE_HZ, 0, DURATION_S, seed, DONGLE, emitters)


def signals_in(path: Path) -> list[Signal]:
    found: list[Signal] = []

    def take(record: Frame) -> None:
        found.extend(each for each in record.signals or () if each.phase == "end")

    specsense.Pipeline(specsense.open_recording(path, rate_hz=RATE_HZ), None, [take]).run()
    return found


def errors_of(box: Box, signals: list[Signal]) -> tuple[float, ...]:
    """Those of the nearest signal: centre and width as shares of the width, start in ms, and SNR in dB."""
    center_hz, width_hz = (box.low_hz + box.high_hz) / 2, box.high_hz - box.low_hz

    def distance(signal: Signal) -> float:
        late = abs(signal.sample_start - box.start) / (box.end - box.start)
        return late + abs(signal.center_hz - center_hz) / width_hz

    signal = min(signals, key=distance)
    return (
        (signal.center_hz - center_hz) / width_hz,
        signal.bandwidth_hz / width_hz - 1,
        1e3 * (signal.sample_start - box.start) / RATE_HZ,
        np.nan if signal.snr_db is None else signal.snr_db - box.snr_db,
    )


def row_of(kind: Kind, scenes: int, path: Path) -> str:
    found, right, errors = [], [], []
    for seed in range(scenes):
        simulation = simulate(scene_of(kind, seed))
        simulation.iq.tofile(path)
        truth = [
            Box(round(t.start_s * RATE_HZ), round(t.stop_s * RATE_HZ), t.low_hz, t.high_hz, t.snr_db)
            for t in simulation.truth
        ]
        signals = signals_in(path)
        matches = match_boxes(truth, signals, FFT_SIZE, RATE_HZ)
        found += matches.found.tolist()
        right += matches.right.tolist()
        errors += [errors_of(box, signals) for box, hit in zip(truth, matches.found, strict=True) if hit]
    center, width, start_ms, snr_db = np.nanmedian(np.abs(errors), axis=0)
    return (
        f"| {kind.name} | {len(found)} | {np.mean(found):.0%} | {np.mean(right):.0%} "
        f"| {center:.1%} | {width:.1%} | {start_ms:.2f} ms | {snr_db:.1f} dB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=10, help="of each kind")
    args = parser.parse_args()
    print(
        "| Traffic | Packets | Recall | Precision | Centre | Bandwidth | Start | SNR |\n" + "|---" * 8 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            print(row_of(kind, args.scenes, Path(folder) / "scene.cf32"), flush=True)


if __name__ == "__main__":
    main()
