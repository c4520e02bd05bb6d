"""What a network needs of the sensor, and what it gives back."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import torch
from gnuradio.specsense import PLANES
from gnuradio.specsense.core.resolution import MIN_SENSING_FFT_SIZE
from gnuradio.specsense.specsense_python import CONTEXT_SIZE, MAX_FFT_SIZE

POOLINGS = ("log_mean_exp", "mean")
FFT_SIZES = range(MIN_SENSING_FFT_SIZE, MAX_FFT_SIZE + 1)
CHECKED_FFT_SIZES = (64, 1000, 1024, 4096)


@dataclass(frozen=True)
class ModelSpec:
    planes: Sequence[str] = PLANES
    pooling: str = "log_mean_exp"  # Suits logits; "mean" suits energies
    fft_size: int | None = None  # If the network takes only one
    bands: int | None = None  # If it knows only that many equal bands

    def __post_init__(self) -> None:
        if isinstance(self.planes, str):
            raise ValueError(f"the planes are a list of names: write [{self.planes!r}]")
        if not self.planes or not set(self.planes) <= set(PLANES):
            raise ValueError(f"the planes {list(self.planes)} are not all among {', '.join(PLANES)}")
        if self.fft_size is not None and self.fft_size not in FFT_SIZES:
            raise ValueError(f"the FFT size is {self.fft_size}: use {FFT_SIZES[0]} to {FFT_SIZES[-1]}")
        if self.pooling not in POOLINGS:
            raise ValueError(f"unknown pooling {self.pooling!r}: use {' or '.join(POOLINGS)}")

    @property
    def checked_fft_sizes(self) -> Sequence[int]:
        return [self.fft_size] if self.fft_size else CHECKED_FFT_SIZES

    def random_inputs(self, batch: int, fft_size: int) -> tuple[torch.Tensor, torch.Tensor]:
        generator = torch.Generator().manual_seed(batch)
        features = torch.randn(batch, len(self.planes), fft_size, generator=generator)
        return features, 5 * torch.rand(batch, CONTEXT_SIZE, generator=generator)


def spec_of(module: torch.nn.Module) -> ModelSpec:
    """From the module's own `planes`, `pooling`, `fft_size` and `bands`, where it has them."""
    return ModelSpec(**{key: getattr(module, key) for key in vars(ModelSpec()) if hasattr(module, key)})


def check_contract(module: torch.nn.Module, spec: ModelSpec | None = None) -> None:
    """Refuses a module that does not take features and context to a score for each bin."""
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"{module!r} is no network: give an instance of torch.nn.Module")
    spec, module = spec or spec_of(module), copy.deepcopy(module).cpu().eval()
    for batch, fft_size in product((2, 1), spec.checked_fft_sizes):
        features, context = spec.random_inputs(batch, fft_size)
        try:
            with torch.no_grad():
                scores = module(features, context)
        except Exception as error:  # Whatever the user's module raises
            raise ValueError(
                f"the network fails on features of the shape {list(features.shape)} and context of the shape "
                f"{list(context.shape)} ({error}). It needs forward(features, context) in float32, its "
                "`planes`, and an `fft_size` if it takes only one"
            ) from error
        given = list(scores.shape) if isinstance(scores, torch.Tensor) else f"a {type(scores).__name__}"
        if given != [batch, fft_size]:
            raise ValueError(
                f"the network gives {given} for features of the shape {list(features.shape)}: it must give "
                "[batch, bins], and have an `fft_size` if it takes only one"
            )
