"""The paper's three networks. Each maps a PSD [batch, 640] to one logit per band [batch, 10]."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from ..layers import AsImage, Dropout, FlattenImage, row_convolution
from .cases import BANDS, BINS, BINS_PER_BAND

WIDTH = 16
HEADS = 4
HEAD_WIDTH = 8
TOKENS = BANDS + 1  # The class token comes first.
DROPOUT = 0.1


class Standardise(nn.Module):
    """The paper's input scaling: one mean and one standard deviation for the whole data set."""

    def __init__(self, mean: float, deviation: float) -> None:
        super().__init__()
        self.mean, self.deviation = mean, deviation

    def forward(self, psd: Tensor) -> Tensor:
        return (psd - self.mean) / self.deviation


class SelfAttention(nn.Module):
    """Four heads of width 8. Their sum is wider than a token, which nn.MultiheadAttention does not allow."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(WIDTH, 3 * HEADS * HEAD_WIDTH, bias=False)
        self.softmax = nn.Softmax(dim=-2)
        self.merge = nn.Linear(HEADS * HEAD_WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.project(tokens).reshape(-1, TOKENS, 3, HEADS, HEAD_WIDTH)
        queries, keys, values = projected.permute(2, 0, 3, 1, 4).unbind()
        weights = self.softmax(keys @ queries.mT * HEAD_WIDTH**-0.5)  # [batch, head, key, query]
        return self.merge((weights.mT @ values).transpose(1, 2).flatten(2))


class SpectrumTransformer(nn.Module):
    """A token per band, one pre-norm encoder block, and a linear head over all the tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(BINS_PER_BAND, WIDTH)
        self.class_token = nn.Parameter(torch.randn(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.randn(TOKENS, WIDTH))
        self.dropout = Dropout(DROPOUT)
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.attention = SelfAttention()
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 2 * WIDTH),
            nn.GELU(),
            Dropout(DROPOUT),
            nn.Linear(2 * WIDTH, WIDTH),
            Dropout(DROPOUT),
        )
        self.head = nn.Sequential(
            nn.Flatten(), nn.LayerNorm(TOKENS * WIDTH), nn.Linear(TOKENS * WIDTH, BANDS)
        )

    def forward(self, psd: Tensor) -> Tensor:
        bands = self.embed(psd.reshape(-1, BANDS, BINS_PER_BAND))
        tokens = torch.cat([self.class_token.expand(psd.shape[0], 1, WIDTH), bands], dim=1)
        tokens = self.dropout(tokens + self.positions)
        tokens = tokens + self.dropout(self.attention(self.attention_norm(tokens)))
        return self.head(tokens + self.mlp(tokens))


class DeepSense(nn.Sequential):
    """The CNN baseline: two blocks of two convolutions and a pooling, then one linear layer."""

    def __init__(self, filters: int) -> None:
        layers: list[nn.Module] = [nn.Unflatten(1, (BINS, 1)), AsImage()]
        for inputs, outputs in ((1, filters), (filters, 2 * filters)):
            layers += [row_convolution(inputs, outputs, 5), nn.LeakyReLU(inplace=True)]
            # Pooling and a rising activation commute, and this order halves the activation's work.
            layers += [row_convolution(outputs, outputs, 5), nn.MaxPool2d((1, 2)), nn.LeakyReLU()]
        super().__init__(*layers, FlattenImage(), Dropout(0.5), nn.Linear(2 * filters * BINS // 4, BANDS))


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "transformer": SpectrumTransformer,
    "deepsense": partial(DeepSense, 16),
    "mini": partial(DeepSense, 2),
}
