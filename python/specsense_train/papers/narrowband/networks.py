"""The paper's four architectures. Each maps IQ [batch, 111, 2] to one logit [batch]."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..layers import AsImage, FlattenImage, row_convolution
from .signals import WINDOW_SAMPLES

CHANNELS = 2  # I and Q


class FullyConnected(nn.Sequential):
    def __init__(self, widths: tuple[int, ...]) -> None:
        layers: list[nn.Module] = [nn.Flatten()]
        for inputs, outputs in pairwise((CHANNELS * WINDOW_SAMPLES, *widths)):
            layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
        super().__init__(*layers, nn.Linear(widths[-1], 1), nn.Flatten(0))


class Convolutional(nn.Sequential):
    """VGG blocks, then a dense layer as wide as their flattened output."""

    def __init__(self, filters: tuple[int, ...], pool: int) -> None:
        layers: list[nn.Module] = [AsImage()]
        length = WINDOW_SAMPLES
        for inputs, outputs in pairwise((CHANNELS, *filters)):
            for channels in (inputs, outputs):
                layers += [
                    row_convolution(channels, outputs, 3),
                    nn.BatchNorm2d(outputs),
                    nn.ReLU(inplace=True),
                ]
            layers.append(nn.MaxPool2d((1, pool)))
            length //= pool
        dense = filters[-1] * length
        layers += [FlattenImage(), nn.Linear(dense, dense), nn.ReLU(inplace=True)]
        super().__init__(*layers, nn.Linear(dense, 1), nn.Flatten(0))


class Recurrent(nn.Module):
    """One LSTM layer, read at the last state of each direction."""

    def __init__(self, width: int, bidirectional: bool = False) -> None:
        super().__init__()
        self.lstm = nn.LSTM(CHANNELS, width, bidirectional=bidirectional)
        self.output = nn.Linear(width * (1 + bidirectional), 1)
        # Forget gates start open, as in Keras. PyTorch's start half shut, and see only the last few samples.
        with torch.no_grad():
            for name, bias in self.lstm.named_parameters():
                if name.startswith("bias_ih"):
                    bias[width : 2 * width] = 1

    def forward(self, iq: Tensor) -> Tensor:
        # From the outputs, since PyTorch 2.9 exports the last state in the wrong shape.
        states, width = self.lstm(iq.transpose(0, 1))[0], self.lstm.hidden_size
        last = (
            torch.cat([states[-1, :, :width], states[0, :, width:]], 1)
            if self.lstm.bidirectional
            else states[-1]
        )
        return self.output(last).flatten()


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "fc-4x64": partial(FullyConnected, (64, 64, 64, 64)),
    "cnn-32-64": partial(Convolutional, (32, 64), pool=4),
    "cnn-16-32-64": partial(Convolutional, (16, 32, 64), pool=2),
    "lstm-64": partial(Recurrent, 64),
    "lstm-128": partial(Recurrent, 128),
    "bilstm-64": partial(Recurrent, 64, bidirectional=True),
    "bilstm-128": partial(Recurrent, 128, bidirectional=True),
    "cnn-4": partial(Convolutional, (4,), pool=4),
    "lstm-6": partial(Recurrent, 6),
    "bilstm-4": partial(Recurrent, 4, bidirectional=True),
}
