"""Stand-ins for PyTorch's layers that do the same arithmetic faster on a CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Dropout that makes four decisions from each random number. Drawing is a quarter of a training step."""

    generator: torch.Generator | None = None  # Networks that train side by side each need their own.

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        count = values.numel()
        words = torch.empty(-(-count // 4), dtype=torch.int64, device=values.device)
        words.random_(-(2**63), None, generator=self.generator)
        keep = words.view(torch.int16)[:count].view(values.shape) >= round((self.p - 0.5) * 2**16)
        return values * keep.to(values.dtype).div_(1 - self.p)


class AsImage(nn.Module):
    """Turn [batch, length, channels] into an image of one row, with the channels last in memory.

    The arithmetic is that of Conv1d, but PyTorch's CPU kernels for this layout are several times faster.
    """

    def forward(self, sequence: Tensor) -> Tensor:
        return sequence.unsqueeze(1).permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)


class FlattenImage(nn.Module):
    """Flatten an image in the order in which it is stored, which needs no copy."""

    def forward(self, image: Tensor) -> Tensor:
        return image.permute(0, 2, 3, 1).flatten(1)


def row_convolution(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    """A convolution along the row that keeps its length."""
    return nn.Conv2d(inputs, outputs, (1, kernel), padding=(0, kernel // 2))
