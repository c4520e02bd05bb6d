"""The field model: a Spectrum Transformer for any FFT size and any band plan.

At this size ONNX Runtime spends more on moving values than on multiplying them. So tensors
are laid out to need few transpositions, and constants are folded into the weights.
"""

from collections.abc import Sequence

import torch
from gnuradio.specsense import PLANES
from torch import Tensor, nn
from torch.nn import functional

CELL_BINS = 8
# The front end takes images out, and `quiet_over_noise` says all that `quiet_level` would.
FIELD_PLANES = tuple(plane for plane in PLANES if plane not in ("frame_over_mirror", "quiet_level"))
# These two scale straight into each bin's score, which keeps a strong signal's edges sharp.
_SHARP_PLANES = ("frame_over_quiet", "frame_over_floor")


def _along_row(convolution: nn.Conv1d, image: Tensor) -> Tensor:
    """ONNX Runtime has its fast kernels only for images, so a spectrum is an image of one row."""
    stride, padding, dilation = convolution.stride[0], int(convolution.padding[0]), convolution.dilation[0]
    kernel = convolution.weight[:, :, None]
    return functional.conv2d(image, kernel, convolution.bias, (1, stride), (0, padding), (1, dilation))


def _blocked(image: Tensor) -> Tensor:
    """Changes no value. After it ONNX Runtime keeps its convolutions' layout through the residual sums."""
    return functional.max_pool2d(image, 1)


class EncoderLayer(nn.Module):
    """Self-attention across slices of the span. Position enters as distance, also from the image."""

    def __init__(self, width: int, heads: int, tokens: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        index = torch.arange(tokens)
        offset, from_image = index[:, None] - index, (index[:, None] + index - (tokens - 1)).abs()
        kinds = [-offset.abs() / 4, -from_image / 4, offset == 1, offset == -1, offset.sign()]
        self.distances: Tensor
        self.register_buffer("distances", torch.stack([kind.float() for kind in kinds], -1), persistent=False)
        starts = [[1.0, 0, 1, 0, 0.5], [1.0, 0, 0, 1, -0.5], [0, 1.0, 0, 0, 0], [0.0, 0, 0, 0, 0]]
        self.distance_weights = nn.Parameter(
            torch.tensor([starts[head % 4] for head in range(heads)]).T.contiguous()
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """The tokens of all frames come as rows of one matrix."""
        count, width = self.distances.shape[0], self.mix.in_features
        columns = self.attention_norm(tokens).reshape(-1, count, width).transpose(1, 2).contiguous()
        weights, biases = self.qkv.weight.reshape(3, width, width), self.qkv.bias.reshape(3, width)
        # With a token in each column, the heads part by a mere reshape. Softmax cancels the
        # keys' bias, and passes the values' bias on as it is.
        scale, by_head = (width // self.heads) ** -0.5, (-1, self.heads, width // self.heads, count)
        query = ((scale * weights[0]) @ columns + (scale * biases[0, :, None]).repeat(1, count)).reshape(
            by_head
        )
        key, value = (weights[1] @ columns).reshape(by_head), (weights[2] @ columns).reshape(by_head)
        nearness = (self.distances @ self.distance_weights).permute(2, 0, 1)
        attention = torch.softmax(query.transpose(2, 3) @ key + nearness, -1)
        heard = (value @ attention.transpose(2, 3)).reshape(-1, width, count).transpose(1, 2)
        tokens = tokens + functional.linear(heard.reshape(-1, width), self.mix.weight, self.mix(biases[2]))
        return tokens + self.mlp(self.mlp_norm(tokens))


class FieldTransformer(nn.Module):
    """Convolutions see each signal at the scale of bins; attention sees the span as a whole.

    The number of tokens is fixed, so the cost grows only in proportion to the FFT size,
    and a receiver's shape looks the same at every size.
    """

    def __init__(
        self,
        channels: int = 32,
        width: int = 32,
        layers: int = 2,
        tokens: int = 32,
        planes: Sequence[str] = FIELD_PLANES,
    ) -> None:
        super().__init__()
        self.planes = tuple(planes)
        self.sizes = {"channels": channels, "width": width, "layers": layers, "tokens": tokens}
        self.embed = nn.Conv1d(len(planes), channels, CELL_BINS, CELL_BINS)
        self.conditions = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 3 * channels))
        self.place = nn.Parameter(0.3 * torch.randn(channels, 2))
        self.before = nn.ModuleList(
            nn.Conv1d(channels, channels, 3, padding=d, dilation=d) for d in (1, 3, 7)
        )
        self.to_tokens, self.from_tokens = nn.Linear(channels, width), nn.Linear(width, channels)
        self.encoder = nn.Sequential(*(EncoderLayer(width, 4, tokens) for _ in range(layers)))
        self.after = nn.Conv1d(channels, channels, 3, padding=1)
        self.head = nn.Conv1d(channels, CELL_BINS + len(_SHARP_PLANES), 1)
        self.token_centers: Tensor
        self.register_buffer("token_centers", (torch.arange(tokens) + 0.5) / tokens - 0.5, persistent=False)
        self.usual_context: Tensor
        self.register_buffer("usual_context", torch.tensor([3.0, 2.0, 7.0]), persistent=False)

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        scaled_context = (context - self.usual_context) / 2
        gain, offset, late_offset = self.conditions(scaled_context)[:, :, None, None].chunk(3, 1)
        cells = self._embed(features)
        count = cells.shape[3]
        f = (torch.arange(count, device=cells.device) + 0.5) / count - 0.5
        place = self.place @ torch.stack([2 * f.abs(), (2 * f) ** 8])
        cells = _blocked(torch.relu(cells * (1 + gain) + offset + place[:, None]))
        for convolution in self.before:
            assert isinstance(convolution, nn.Conv1d)
            cells = cells + torch.relu(_along_row(convolution, cells))
        cells = torch.relu(cells + self._attend(cells[:, :, 0], f, late_offset[:, :, 0])[:, :, None])
        return self._score(cells + torch.relu(_along_row(self.after, cells)), features)

    def _embed(self, features: Tensor) -> Tensor:
        """ONNX Runtime reads an image of one channel where it lies, so the planes are its rows."""
        image = functional.pad(features[:, None], (0, CELL_BINS - 1))
        return functional.conv2d(image, self.embed.weight[:, None], self.embed.bias, (1, CELL_BINS))

    def _attend(self, cells: Tensor, f: Tensor, offset: Tensor) -> Tensor:
        """Triangles average the cells into tokens, and interpolate the tokens back."""
        tokens, channels = self.sizes["tokens"], self.sizes["channels"]
        reach = torch.clamp(f[1] - f[0], min=1 / tokens)
        triangles = torch.relu(reach - (f - self.token_centers[:, None]).abs())
        means = (triangles / triangles.sum(1, keepdim=True)) @ cells.transpose(1, 2)
        encoded = self.from_tokens(self.encoder(self.to_tokens(means.reshape(-1, channels))))
        return (encoded.reshape(-1, tokens, channels).transpose(1, 2) + offset) @ (
            triangles / triangles.sum(0)
        )

    def _score(self, cells: Tensor, features: Tensor) -> Tensor:
        count, bins = cells.shape[3], features.shape[2]
        rows = cells.permute(0, 2, 3, 1).reshape(-1, self.sizes["channels"])

        def for_each_bin(outputs: slice, scale: float) -> Tensor:
            assert self.head.bias is not None
            weight = scale * self.head.weight[outputs, :, 0].expand(CELL_BINS, -1)
            bias = scale * self.head.bias[outputs].expand(CELL_BINS)
            return functional.linear(rows, weight, bias).reshape(-1, count * CELL_BINS)[:, :bins]

        score = for_each_bin(slice(CELL_BINS), 2)
        for output, plane in enumerate(_SHARP_PLANES, CELL_BINS):
            score = (
                score + for_each_bin(slice(output, output + 1), 0.3) * features[:, self.planes.index(plane)]
            )
        return score
