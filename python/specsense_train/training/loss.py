"""The loss: on each bin, and on bands pooled as the sensor pools them."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .labels import BURST, BUSY, FREE, NEARBY

BAND_WIDTHS = (4, 16, 64, 256)
BAND_WEIGHTS = (0.3, 0.6, 1.0, 0.2)
BIN_WEIGHT = 0.3
# Users ask for rare false alarms, so the loss is taken again where the odds are this high.
STRICT_LOGIT, STRICT_WEIGHT = 3.0, 0.4
# False alarms are better spent on looking for bursts, where they come and go with the
# noise, than on a receiver's lasting faults or around a signal, where they stay.
BURST_WEIGHT, NEARBY_WEIGHT = 2.5, 2.5


def _logistic(logits: Tensor, labels: Tensor) -> Tensor:
    busy = (labels == BUSY) + BURST_WEIGHT * (labels == BURST)
    free = (labels == FREE) + NEARBY_WEIGHT * (labels == NEARBY)
    misses = functional.softplus(-logits) + STRICT_WEIGHT * functional.softplus(STRICT_LOGIT - logits)
    false_alarm_weight = STRICT_WEIGHT * math.exp(STRICT_LOGIT)
    false_alarms = functional.softplus(logits) + false_alarm_weight * functional.softplus(
        logits - STRICT_LOGIT
    )
    return (misses * busy + false_alarms * free).mean()


class OccupancyLoss(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # A wider band is more often busy. Calibration takes these offsets' place in a model.
        self.offsets = nn.Parameter(0.3 * torch.log(torch.tensor(BAND_WIDTHS, dtype=torch.float32)))

    def forward(self, scores: Tensor, labels: Tensor, shift: int) -> Tensor:
        """`shift` moves the bands' edges, so that the network cannot learn where they are."""
        loss = BIN_WEIGHT * _logistic(scores, labels)
        for width, weight, offset in zip(BAND_WIDTHS, BAND_WEIGHTS, self.offsets, strict=True):
            if width > scores.shape[1]:
                break
            band_scores, band_labels = (
                each.roll(shift % width, 1).unflatten(1, (-1, width)) for each in (scores, labels)
            )
            pooled = band_scores.logsumexp(2) - math.log(width) + offset
            loss = loss + weight * _logistic(pooled, band_labels.amax(2))
        return loss
