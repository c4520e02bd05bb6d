"""The list of recordings, with each one's source, credit, format and labels.

Sample indices start after `header_bytes`, and a span excludes its end.
"""

from pathlib import Path
from typing import Literal

import msgspec

MANIFEST = Path(__file__).with_name("manifest.json")

Span = tuple[int, int]


class Signal(msgspec.Struct, forbid_unknown_fields=True):
    """A box around a clear signal. Faint signals have no box, so the rest is not known to be free."""

    samples: Span
    snr_db: float  # An estimate made in this project, whoever drew the box
    labels: str  # "model-labelled", or the credit of the person who drew the box
    offset_hz: tuple[float, float] | None = None  # The edges, from the centre frequency
    offset_cycles: tuple[float, float] | None = None  # In cycles a sample, where the rate is not known


class Recording(msgspec.Struct, forbid_unknown_fields=True):
    path: str  # Within the folder of recordings
    url: str
    sha256: str  # Of the excerpt, if there is one
    credit: str
    licence: str
    datatype: Literal["cu8", "ci8", "ci16_le", "cf32_le"]
    sample_count: int
    header_bytes: int = 0
    excerpt_bytes: list[Span] = []  # The spans of the source file that are joined to make the recording
    receiver: str | None = None
    sample_rate_hz: float | None = None
    center_hz: float | None = None
    content: str = ""
    noise_spans: list[Span] = []  # Model-labelled. They still contain the DC offset, spurs and clicks
    signals: list[Signal] = []

    def edges_cycles(self, signal: Signal) -> tuple[float, float]:
        """The signal's edges in cycles a sample, from -0.5 to 0.5."""
        if signal.offset_cycles:
            return signal.offset_cycles
        if not (signal.offset_hz and self.sample_rate_hz):
            raise ValueError(f"{self.path}: a signal needs offset_cycles, or offset_hz and a sample rate")
        low_hz, high_hz = signal.offset_hz
        return low_hz / self.sample_rate_hz, high_hz / self.sample_rate_hz


def read_manifest() -> list[Recording]:
    """The order matters, because all the recordings draw from one random generator."""
    return msgspec.json.decode(MANIFEST.read_bytes(), type=list[Recording])
