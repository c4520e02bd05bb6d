"""What a network needs of the sensor, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from gnuradio.specsense import PLANES

POOLINGS = ("log_mean_exp", "mean")


@dataclass(frozen=True)
class ModelSpec:
    planes: Sequence[str] = PLANES
    pooling: str = "log_mean_exp"  # Suits logits; "mean" suits energies
    fft_size: int | None = None  # If the network takes only one
    bands: int | None = None  # If it knows only that many equal bands

    def __post_init__(self) -> None:
        if not self.planes or not set(self.planes) <= set(PLANES):
            raise ValueError(f"the planes {list(self.planes)} are not all among {', '.join(PLANES)}")
        if self.pooling not in POOLINGS:
            raise ValueError(f"unknown pooling {self.pooling!r}: use {' or '.join(POOLINGS)}")
