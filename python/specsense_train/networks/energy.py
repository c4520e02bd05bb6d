"""The classical detector, in the form of a model."""

import torch
from torch import Tensor, nn


class EnergyDetector(nn.Module):
    """A bin's excess energy over the lower of two floors: the shaped one, and the tracked one."""

    planes = ("frame_over_floor", "frame_over_quiet", "dc_nearness")
    pooling = "mean"

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        squashed = torch.maximum(features[:, 0], features[:, 1]).clamp(max=20)
        excess = torch.exp(squashed) - torch.exp(-squashed)  # In standard deviations of the noise
        return excess * (features[:, 2] < 0.39)  # Not the DC spike, three bins to either side
