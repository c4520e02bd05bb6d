"""A receiver's own floor and spurs, measured while nothing is on the air."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from ..core.files import written_whole
from ..core.units import format_hz
from ..specsense_python import ReceiverBaseline

FORMAT, FORMAT_VERSION = "specsense-baseline", 1
MAX_BASELINE_BYTES = 32 << 20
FLOOR_REACH_BINS = 8
DC_SPIKE_RATIO = 4  # Over the bins beside it; a hump of flicker noise is less steep


@dataclass(frozen=True)
class MeanSpectrum:
    density: np.ndarray  # Power per Hz in each bin
    averages: float  # Independent FFTs behind it


@dataclass(frozen=True)
class Baseline:
    """Holds a spectrum for each of several FFT sizes, since a spur's shape depends on the size."""

    rate_hz: float
    center_hz: float
    spectra: dict[int, MeanSpectrum]
    gain_db: float | None = None  # If None, it is taken for the gain at which sensing starts

    def save(self, path: str | os.PathLike[str]) -> None:
        document = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "rate_hz": self.rate_hz,
            "center_hz": self.center_hz,
            "gain_db": self.gain_db,
            "spectra": [
                {"averages": each.averages, "density": each.density.astype(np.float32)}
                for each in self.spectra.values()
            ],
        }
        with written_whole(path) as draft:
            draft.write_bytes(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY))

    def check_tuning(self, rate_hz: float, center_hz: float) -> None:
        if not self.receiver(min(self.spectra)).suits(rate_hz, center_hz):
            raise ValueError(
                f"the baseline is for {format_hz(self.rate_hz)} around {format_hz(self.center_hz)}, not "
                f"{format_hz(rate_hz)} around {format_hz(center_hz)}: measure one at this tuning"
            )

    def floor_and_spurs(self, fft_size: int) -> tuple[np.ndarray, np.ndarray]:
        """The spectrum split into a smooth floor and the lines on it, without its noise."""
        if fft_size not in self.spectra:
            raise ValueError(
                f"the baseline has FFT sizes {', '.join(map(str, self.spectra))}, but not {fft_size}: "
                f"use one of those, or measure it again with --fft-size {fft_size}"
            )
        density, averages = self.spectra[fft_size].density, self.spectra[fft_size].averages
        median = np.median(_neighbourhoods(density), axis=1)
        is_line = density > median * (1 + 5 * np.sqrt(1 / averages + 0.02**2))
        is_line = np.convolve(is_line, np.ones(3), "same") > 0
        # The mean follows humps better than the median, and this way so does a steep slope.
        floor = median * _neighbourhoods(np.where(is_line, 1, density / median)).mean(axis=1)
        return floor, np.where(is_line, np.maximum(density - floor, 0), 0)

    def receiver(self, fft_size: int) -> ReceiverBaseline:
        floor, spurs = self.floor_and_spurs(fft_size)
        spectrum = self.spectra[fft_size]
        residual = (spectrum.density - spurs) / floor
        # The sensor takes DC out itself, so allowing for a spike there would hide a station.
        dc = slice(fft_size // 2 - 1, fft_size // 2 + 2)
        if spurs[fft_size // 2] > DC_SPIKE_RATIO * (spurs[dc.start - 1] + spurs[dc.stop] + floor[dc.start]):
            spurs[dc], residual[dc] = 0, 1
        gain_db = np.nan if self.gain_db is None else self.gain_db
        return ReceiverBaseline(
            self.rate_hz, self.center_hz, spectrum.averages, floor, spurs, residual, gain_db
        )


def _neighbourhoods(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, FLOOR_REACH_BINS, "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * FLOOR_REACH_BINS + 1)


def load_baseline(source: Baseline | str | os.PathLike[str]) -> Baseline:
    if isinstance(source, Baseline):
        return source
    path = Path(source).expanduser()
    damaged = ValueError(f"{path} is not a baseline, or is damaged: make one with `specsense baseline`")
    with path.open("rb") as file:
        content = file.read(MAX_BASELINE_BYTES + 1)  # A pipe or a device tells no size
    if len(content) > MAX_BASELINE_BYTES:
        raise damaged
    try:
        document = orjson.loads(content.decode("utf-8-sig"))
        newer = document["format"] == FORMAT and document["format_version"] > FORMAT_VERSION
        baseline = None if newer else _from_document(document)
    except (ValueError, KeyError, TypeError):
        raise damaged from None
    if baseline is None:
        raise ValueError(f"{path} is in a newer baseline format: upgrade gr-specsense")
    return baseline


def _from_document(document: dict) -> Baseline:
    spectra = [MeanSpectrum(np.array(s["density"], float), float(s["averages"])) for s in document["spectra"]]
    sound = all(s.density.ndim == 1 and (s.density > 0).all() and s.averages > 0 for s in spectra)
    if document["format"] != FORMAT or not (spectra and sound and document["rate_hz"] > 0):
        raise ValueError
    gain_db = document.get("gain_db")
    return Baseline(
        float(document["rate_hz"]),
        float(document["center_hz"]),
        {len(s.density): s for s in spectra},
        None if gain_db is None else float(gain_db),
    )
