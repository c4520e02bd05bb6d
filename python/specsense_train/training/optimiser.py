"""The optimiser, and how its rate rises and falls over a run."""

import torch
from torch import nn

from .recipe import Recipe

WARM_UP_SHARE, DECAY_SHARE = 0.01, 0.7
MAX_GRADIENT_NORM = 2.0


def _is_matrix(weight: nn.Parameter) -> bool:
    return weight.ndim > 1 and weight.is_contiguous() and min(len(weight), weight[0].numel()) >= 16


class Optimiser:
    """Muon for the weight matrices, which gets much further in few steps, and AdamW for the rest."""

    def __init__(self, parameters: list[nn.Parameter], recipe: Recipe) -> None:
        self._parameters, self._peak_rate = parameters, recipe.learning_rate
        self._weights = [each for each in parameters if _is_matrix(each)]
        # Muon takes only matrices, so it gets views of the convolutions' kernels.
        self._matrices = [nn.Parameter(each.data.flatten(1)) for each in self._weights]
        others = [each for each in parameters if all(each is not weight for weight in self._weights)]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(others, weight_decay=0, fused=True)]
        if self._matrices:
            self.parts.append(
                torch.optim.Muon(
                    self._matrices,
                    weight_decay=recipe.weight_decay,
                    ns_steps=4,
                    adjust_lr_fn="match_rms_adamw",
                )
            )

    def set_progress(self, share: float) -> None:
        rate = self._peak_rate * min(1, share / WARM_UP_SHARE, (1 - share) / DECAY_SHARE)
        for part in self.parts:
            part.param_groups[0]["lr"] = rate

    def step(self, loss: torch.Tensor) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM, foreach=True)
        for matrix, weight in zip(self._matrices, self._weights, strict=True):
            matrix.grad = None if weight.grad is None else weight.grad.flatten(1)
        for part in self.parts:
            part.step()
