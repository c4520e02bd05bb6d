"""Records that carry spectra and signals, and the reading of pictures."""

import numpy as np
from gnuradio.specsense.outputs.picture.drawing import BOX_COLOUR, HEIGHT, LEFT, TOP, WIDTH
from gnuradio.specsense.outputs.picture.panels import COLUMNS, ROWS
from PIL import Image
from survey_support import records

RATE_HZ, FRAME_S, BINS = 1e6, 0.01, 1024
FLOOR_DB = -90


def signal(number, start_s, duration_s, low_hz, high_hz, **keys):
    return {
        "id": number,
        "phase": "end",
        "time": None,
        "elapsed_s": start_s,
        "duration_s": duration_s,
        "step_s": 1e-4,
        "sample_start": round(start_s * RATE_HZ),
        "sample_count": round(duration_s * RATE_HZ),
        "low_hz": low_hz,
        "high_hz": high_hz,
        "center_hz": (low_hz + high_hz) / 2,
        "bandwidth_hz": high_hz - low_hz,
        "power_db": -40.0,
        "snr_db": 30.0,
        "peak_snr_db": 31.0,
        "tuned_hz": 100e6,
        "rate_hz": RATE_HZ,
    } | keys


def air(frames, signals=(), center_hz=lambda index: 100e6, start_s=None, **extra):
    """Records whose spectra show those signals. Each is announced by the record in which it ends."""
    levels_db = np.full((frames, BINS), FLOOR_DB, np.float32)
    news = [[] for _ in range(frames)]
    for each in signals:
        first, end = np.array([each["elapsed_s"], each["elapsed_s"] + each["duration_s"]]) / FRAME_S
        first, end = int(first + 1e-6), int(np.ceil(end - 1e-6))
        low, high = ((each[key] - center_hz(first)) / RATE_HZ + 0.5 for key in ("low_hz", "high_hz"))
        levels_db[first:end, int(low * BINS) : int(np.ceil(high * BINS))] = FLOOR_DB + each["snr_db"]
        time = None if start_s is None else (start_s + int(each["elapsed_s"]), each["elapsed_s"] % 1)
        news[end - 1].append(each | {"time": time})
    for index, record in enumerate(
        records(np.zeros((frames, 4)), FRAME_S, start_s, width_hz=RATE_HZ / 4, **extra)
    ):
        low_hz = center_hz(index) + (np.arange(4) / 4 - 0.5) * RATE_HZ
        tuning = {"center_hz": center_hz(index), "low_hz": low_hz, "high_hz": low_hz + RATE_HZ / 4}
        record.setdefault("run", None if index else {"signals": True})
        yield record | tuning | {"spectrum_db": levels_db[index], "signals": news[index]}


def spectrograms(file):
    """The pixels inside each panel's axes, by row, column and colour."""
    pixels = np.asarray(Image.open(file).convert("RGB"), int)
    corners = [
        (y + TOP, x + LEFT) for y in range(0, len(pixels), HEIGHT) for x in range(0, pixels.shape[1], WIDTH)
    ]
    panels = [pixels[y : y + ROWS, x : x + COLUMNS] for y, x in corners]
    return [each for each in panels if each.min() < 250]


def is_box(pixels):
    return np.abs(pixels - BOX_COLOUR).max(axis=-1) < 16


def is_bright(pixels):
    """In the top third of the colour scale."""
    return (pixels[..., 0] > 235) & (pixels[..., 2] < 200)


def extent(mask):
    """Top, bottom, left and right, as shares of the panel."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return [rows[0] / ROWS, (rows[-1] + 1) / ROWS, columns[0] / COLUMNS, (columns[-1] + 1) / COLUMNS]
