"""Senses a long stream with retunes and gaps, and checks the counts and the memory."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, gr, specsense

RATE_HZ, LOOP_SAMPLES, TONE = 20e6, 1 << 22, 0.2
RETUNE_SAMPLES, GAP_SAMPLES = 7_000_003, 50_000_017
FIRST_HZ, STEP_HZ, TUNINGS = 5e9 + 1, 1_000_003, 6000  # More than the memory holds
START_S = 1_800_000_000


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def center_at(sample: int) -> float:
    return FIRST_HZ + STEP_HZ * (sample // RETUNE_SAMPLES % TUNINGS)


class tagger(gr.sync_block):
    """Retunes, and loses a second now and then."""

    def __init__(self) -> None:
        super().__init__("tagger", in_sig=[(np.int8, 2)], out_sig=[(np.int8, 2)])

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        first, count = self.nitems_written(0), len(outputs[0])
        outputs[0][:] = inputs[0][:count]
        for sample in range(first + -first % RETUNE_SAMPLES, first + count, RETUNE_SAMPLES):
            self.add_item_tag(0, sample, pmt.intern("rx_freq"), pmt.from_double(center_at(sample)))
        for sample in range(first + -first % GAP_SAMPLES, first + count, GAP_SAMPLES):
            whole_s, rest = divmod(sample, int(RATE_HZ))
            seconds = pmt.from_uint64(START_S + whole_s + sample // GAP_SAMPLES)
            self.add_item_tag(
                0, sample, pmt.intern("rx_time"), pmt.make_tuple(seconds, pmt.from_double(rest / RATE_HZ))
            )
        return count


class Auditor:
    def __init__(self, samples: int) -> None:
        self.samples, self.position, self.frames, self.observed, self.found = samples, 0, 0, 0, 0
        self.memory_mb: list[float] = []

    def __call__(self, record: dict[str, Any]) -> None:
        start, last = record["sample_start"], record["sample_start"] + record["sample_count"] - 1
        lost_s = start // GAP_SAMPLES
        time_s = record["time"][0] - START_S + record["time"][1]
        assert start == self.position, f"frames do not tile at sample {start}"
        assert record["center_hz"] == center_at(start) == center_at(last), f"wrong tuning at sample {start}"
        assert record["gaps"] == lost_s == last // GAP_SAMPLES, f"wrong gaps at sample {start}"
        assert abs(time_s - start / RATE_HZ - lost_s) < 1 / RATE_HZ, f"wrong time at sample {start}"
        self.position, self.frames = last + 1, self.frames + 1
        if "unknown_reason" not in record:
            self.observed += 1
            self.found += record["state"][int(16 * (0.5 + TONE))] == specsense.BUSY
        if self.position >= self.samples * (len(self.memory_mb) + 0.99) / 10:
            self.memory_mb.append(resident_mb())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=float, default=1e11)
    samples = int(parser.parse_args().samples)
    noise = np.random.default_rng(0).standard_normal(2 * LOOP_SAMPLES).view(complex)
    iq = 15 * (noise + np.exp(2j * np.pi * TONE * np.arange(LOOP_SAMPLES)))
    auditor = Auditor(samples)
    with tempfile.NamedTemporaryFile() as file:
        iq.view(float).round().astype(np.int8).tofile(file.name)
        chain = [blocks.file_source(2, file.name, True), blocks.head(2, samples), tagger()]
    for block in chain:
        block.set_min_output_buffer(0, 1 << 19)
    sensor, sink = specsense.sensor(RATE_HZ, format="ci8", settling=0.002), specsense.record_sink(auditor)
    top = gr.top_block()
    top.connect(*chain, sensor)
    top.msg_connect(sensor, "occupancy", sink, "in")
    top.run()
    if sink.error or sensor.error or samples - auditor.position >= sensor.frame_samples:
        raise SystemExit(f"Failed at sample {auditor.position}: {sink.error or sensor.error}")
    print(f"{auditor.position:,} samples in {auditor.frames:,} frames, with exact spans, tunings and times.")
    print(f"{samples // RETUNE_SAMPLES:,} retunes and {samples // GAP_SAMPLES:,} gaps.")
    print(f"The tone was found in {auditor.found:,} of {auditor.observed:,} frames observed.")
    print("Memory in MB after each tenth:", *(f"{mb:.0f}" for mb in auditor.memory_mb))


if __name__ == "__main__":
    main()
