"""A scene: samples to scan, and what is known to be true of them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

Case = Literal[
    "noise",  # Free: a receiver's noise alone
    "burst",  # Busy: an added burst of three frames
    "edge",  # Free: the frame before or after that burst
    "steady",  # Busy: an added signal that is on throughout
    "packet",  # Busy: an added packet that is shorter than an FFT
    "neighbour",  # Free: a band beside a strong added signal
    "signal",  # Busy: a labelled real signal
    "pause",  # Free: the noise between real signals
]


class Truth(NamedTuple):
    """A span of one band that is known to be busy, or known to be free."""

    case: Case
    band: int
    start_sample: int
    end_sample: int


@dataclass
class Scene:
    recording: str
    samples: np.ndarray
    noise: np.ndarray | None  # The samples before anything was added; None if they contain real signals
    truths: list[Truth] = field(default_factory=list)
