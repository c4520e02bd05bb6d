"""The loss: on each bin, and on bands pooled as the sensor pools them."""

import math
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.labels import BURST, BUSY, COVERED, FREE, NEARBY
from ..networks.spec import ModelSpec

BAND_WIDTHS = (4, 16, 64, 256)
BAND_WEIGHTS = (0.3, 0.6, 1.0, 0.2)
BIN_WEIGHT = 0.3
# Users ask for rare false alarms, so the loss is taken again where the odds are this high.
STRICT_LOGIT = 3.0
# For each label, the weights of the plain term and of the strict one. Rare false alarms are
# better spent on looking for bursts, where they come and go with the noise, than on faint
# steady signals, where they are a receiver's own faults and stay.
MISS_WEIGHTS = {BUSY: (3.0, 0.7), BURST: (0.8, 4.6)}
FALSE_ALARM_WEIGHTS = {FREE: (1.0, 8.0), NEARBY: (2.2, 20.0), COVERED: (2.2, 10.0)}


@cache  # Copying to a GPU waits for all its work
def _constants(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The weights of misses and of false alarms, as [label, term], and each term's logit."""
    misses, false_alarms = (
        torch.tensor([table.get(label, (0, 0)) for label in range(BUSY + 1)], device=device)
        for table in (MISS_WEIGHTS, FALSE_ALARM_WEIGHTS)
    )
    return misses, false_alarms, torch.tensor([0, STRICT_LOGIT], device=device)


def _logistic(logits: Tensor, labels: Tensor) -> Tensor:
    *tables, odds = _constants(logits.device)
    misses, false_alarms = (table.index_select(0, labels.flatten().int()) for table in tables)
    both = logits.reshape(-1, 1) - odds
    return 2 * ((misses + false_alarms) * functional.softplus(both) - misses * both).mean()


class OccupancyLoss(nn.Module):
    """It has parameters of its own, which belong in the optimiser too. `pooling` is the network's."""

    def __init__(self, pooling: str = "log_mean_exp") -> None:
        super().__init__()
        self.pooling = ModelSpec(pooling=pooling).pooling
        # A wider band is more often busy. Calibration takes these offsets' place in a model.
        self.offsets = nn.Parameter(0.3 * torch.log(torch.tensor(BAND_WIDTHS, dtype=torch.float32)))

    def forward(self, scores: Tensor, labels: Tensor, shift: int | None = None) -> Tensor:
        """`shift` moves the bands' edges, so that the network cannot learn them. By default it is random."""
        shift = int(torch.randint(BAND_WIDTHS[-1], ())) if shift is None else shift
        loss, bins = BIN_WEIGHT * _logistic(scores, labels), scores.shape[1]
        for width, weight, offset in zip(BAND_WIDTHS, BAND_WEIGHTS, self.offsets, strict=True):
            if width > bins:
                break
            band_scores, band_labels = (
                each.roll(shift % width, 1)[:, : bins - bins % width].unflatten(1, (-1, width))
                for each in (scores, labels)
            )
            pooled = (
                band_scores.mean(2) if self.pooling == "mean" else band_scores.logsumexp(2) - math.log(width)
            )
            loss = loss + weight * _logistic(pooled + offset, band_labels.amax(2))
        return loss
