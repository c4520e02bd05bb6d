"""The field model: a Spectrum Transformer for any FFT size and any band plan."""

import torch
from gnuradio.specsense import PLANES
from torch import Tensor, nn
from torch.nn import functional

CELL_BINS = 8
# These two scale straight into each bin's score, which keeps a strong signal's edges sharp.
_SHARP_PLANES = [PLANES.index("frame_over_quiet"), PLANES.index("frame_over_floor")]


def _beyond_doubt(score: Tensor, features: Tensor) -> Tensor:
    """More evidence for a bin that the network calls busy, and that stands far above the floor.

    Training has no reason to raise a score past certainty, which would leave a strong
    signal under the threshold of a very rare false alarm.
    """
    level_db = 20 * features[:, PLANES.index("frame_level")]
    return (score - 3).clamp(0, 2) * (0.5 * level_db - 3).clamp(0, 10)


def _image_doubt(features: Tensor) -> Tensor:
    """Less evidence for a bin whose mirror is 18 dB or more above it, as an IQ image's is."""
    mirror_db = -20 * features[:, PLANES.index("frame_over_mirror")]
    return (0.5 * mirror_db - 9).clamp(0, 3)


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
        count, width = self.distances.shape[0], self.mix.in_features
        qkv = self.qkv(self.attention_norm(tokens)).reshape(-1, count, 3 * self.heads, width // self.heads)
        query, key, value = qkv.transpose(1, 2).split(self.heads, 1)
        bias = (self.distances @ self.distance_weights).permute(2, 0, 1)
        weights = torch.softmax(query @ key.transpose(2, 3) * (width // self.heads) ** -0.5 + bias, -1)
        tokens = tokens + self.mix((weights @ value).transpose(1, 2).reshape(-1, count, width))
        return tokens + self.mlp(self.mlp_norm(tokens))


class FieldTransformer(nn.Module):
    """Convolutions see each signal at the scale of bins; attention sees the span as a whole.

    The number of tokens is fixed, so the cost grows only in proportion to the FFT size,
    and a receiver's shape looks the same at every size.
    """

    planes = PLANES

    def __init__(self, channels: int = 32, width: int = 32, layers: int = 2, tokens: int = 32) -> None:
        super().__init__()
        self.sizes = {"channels": channels, "width": width, "layers": layers, "tokens": tokens}
        self.embed = nn.Conv1d(len(PLANES), channels, CELL_BINS, CELL_BINS)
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

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        bins = features.shape[2]
        features = functional.pad(features, (0, (CELL_BINS - bins % CELL_BINS) % CELL_BINS))
        scaled_context = (context - context.new_tensor([3.0, 2.0, 7.0])) / 2
        gain, offset, late_offset = self.conditions(scaled_context)[:, :, None].chunk(3, 1)
        cells = self.embed(features)
        count = cells.shape[2]
        f = (torch.arange(count, device=cells.device) + 0.5) / count - 0.5
        place = self.place @ torch.stack([2 * f.abs(), (2 * f) ** 8])
        cells = torch.relu(cells * (1 + gain) + offset + place)
        for convolution in self.before:
            cells = cells + torch.relu(convolution(cells))

        # Triangles, which average the cells into tokens and interpolate the tokens back.
        reach = torch.clamp(f[1] - f[0], min=1 / self.sizes["tokens"])
        overlap = torch.relu(1 - (f[:, None] - self.token_centers).abs() / reach)
        tokens = self.encoder(self.to_tokens((cells @ (overlap / overlap.sum(0))).transpose(1, 2)))
        spread = self.from_tokens(tokens).transpose(1, 2) @ (overlap / overlap.sum(1, keepdim=True)).T
        cells = torch.relu(cells + spread + late_offset)
        cells = cells + torch.relu(self.after(cells))

        head = self.head(cells).transpose(1, 2)
        score = 2 * head[:, :, :CELL_BINS]
        for index, plane in enumerate(_SHARP_PLANES, CELL_BINS):
            score = score + 0.3 * head[:, :, index : index + 1] * features[:, plane].reshape(
                -1, count, CELL_BINS
            )
        score = score.flatten(1)
        if not self.training:
            score = score + _beyond_doubt(score, features) - _image_doubt(features)
        return score[:, :bins]
