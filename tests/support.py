"""Signals and flowgraphs that many tests share. The signals owe nothing to the product's simulator."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense

ROOT = Path(__file__).parents[1]
RECORDINGS = ROOT.parent / "shared" / "recordings"
needs_recordings = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="../shared/recordings is absent")

RATE = 1_024_000.0
FRAME = 8192  # 8 ms: 15 FFTs of 1,024 points


def noise(count, seed=0):
    """White, with unit power."""
    values = np.random.default_rng(seed).standard_normal(2 * count, np.float32)
    return values.view(np.complex64) * np.float32(0.5**0.5)


def shaped(iq, power_gain):
    """Filtered by a function of frequency in cycles a sample."""
    amplitude = np.sqrt(power_gain(np.fft.fftfreq(len(iq))).astype(np.float32))
    return np.fft.ifft(np.fft.fft(iq) * amplitude).astype(np.complex64)


def flat_signal(count, low, high, snr_db, seed=1):
    """Between two frequencies in cycles a sample, at that SNR over `noise`."""
    return shaped(noise(count, seed), lambda f: ((f >= low) & (f < high)) * 10 ** (snr_db / 10))


def band_signal(count, band, snr_db, bands=16, seed=1):
    """In the middle 80% of one of the equal bands."""
    return flat_signal(count, (band + 0.1) / bands - 0.5, (band + 0.9) / bands - 0.5, snr_db, seed + band)


def tone(count, frequency, amplitude=1.0):
    return (amplitude * np.exp(2j * np.pi * frequency * np.arange(count))).astype(np.complex64)


def fm_signal(count, frequency, snr_db, width=0.008, seed=2):
    """Noise-modulated FM of about that width, in which it has that SNR over `noise`."""
    audio = flat_signal(count, width / 25, width / 3, 0, seed).real
    phase = 2 * np.pi * np.cumsum(frequency + 0.15 * width * audio / audio.std(), dtype=float)
    return (np.sqrt(width * 10 ** (snr_db / 10)) * np.exp(1j * phase)).astype(np.complex64)


def keyed(count, spans, ramp=0):
    """An envelope that is 1 within those spans of samples."""
    on = np.zeros(count, np.float32)
    for start, end in spans:
        on[start:end] = 1
        rise = np.sin(np.linspace(0, np.pi / 2, ramp)) ** 2
        on[start : start + ramp], on[end - ramp : end] = rise, rise[::-1]
    return on


def clicks(count, every, peak_db, length=4, seed=3):
    rng, train = np.random.default_rng(seed), np.zeros(count, np.complex64)
    places = rng.integers(count - length, size=(count // every, 1)) + np.arange(length)
    train[places] = 10 ** (peak_db / 20) * noise(places.size, seed).reshape(places.shape)
    return train


def dongle(iq, seed=50, gain=1):
    """Roll-off, ripple, a gain, the converter's own noise and a DC spike."""

    def response(f):
        return 10 ** (0.04 * np.sin(2 * np.pi * 3.3 * f + 1)) / (1 + (f / 0.43) ** 12)

    return (gain * shaped(iq, response) + 0.2 * noise(len(iq), seed) + 1.5).astype(np.complex64)


def tag(offset, key, value):
    result = gr.tag_t()
    result.offset, result.key = offset, pmt.intern(key)
    result.value = value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)
    return result


def rx_time(seconds, fraction=0.0):
    return pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction))


def source_of(iq, tags=()):
    """Through a file where it can be, since vector_source copies a sample at a time."""
    if tags:
        return blocks.vector_source_c(iq.tolist(), False, 1, list(tags))
    with tempfile.NamedTemporaryFile() as file:
        iq.astype(np.complex64).tofile(file.name)
        return blocks.file_source(gr.sizeof_gr_complex, file.name)


def records_of(*chain):
    """Run blocks that end in a sensor, and return its records."""
    records = []
    sink = specsense.record_sink(records.append)
    top = gr.top_block()
    top.connect(*chain)
    top.msg_connect(chain[-1], "occupancy", sink, "in")
    top.run()
    return records


def sense(iq, tags=(), samp_rate=RATE, **options):
    options.setdefault("integration", FRAME / samp_rate)
    return records_of(source_of(iq, tags), specsense.sensor(samp_rate, **options))


def column(records, key="state"):
    return np.array([record[key] for record in records])


def duty(records):
    """For each band, the share of frames that are busy."""
    return np.mean(column(records) == specsense.BUSY, axis=0)


def reasons(records):
    return {reason for record in records for reason in record.get("reason", ())} - {None}


def cli(*arguments, **options):
    """Run the command as a user does."""
    return subprocess.run(["specsense", *map(str, arguments)], capture_output=True, text=True, **options)


def scan(*arguments, **options):
    done = cli("scan", *arguments, "--jsonl", "-", **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]
