"""Does the Transformer link aggregated bands, and is it the attention that does so?"""

import numpy as np
import torch
from torch import nn

from ..fitting import DEVICE, score
from ..metrics import detection_rate
from ..store import Row, Store
from ..tracing import trace
from .cases import BANDS, BINS, BINS_PER_BAND, USER_OF_BAND
from .cells import PFA, Cell, examples, train
from .networks import TOKENS

OTHER_BAND = ~np.eye(BANDS, dtype=bool)
PARTNER = np.equal.outer(USER_OF_BAND, USER_OF_BAND) & OTHER_BAND
PROBE_EXAMPLES = 2048


def examine(cell: Cell, store: Store, weight_decay: bool) -> Row:
    """Maps [band, band that it draws on]. With attention, also the PD when that is forced to be even."""
    network, _ = train(cell, store, weight_decay)
    psd, busy = examples(cell, "test")
    row: Row = {"model": cell.model, "case": cell.case, "snr_db": cell.snr_db, "weight_decay": weight_decay}
    row["pd"] = detection_rate(score(network, psd), busy, PFA)
    maps = {"influence": _influence(network, psd[:PROBE_EXAMPLES], busy[:PROBE_EXAMPLES])}
    calls = trace(network, torch.from_numpy(psd[:PROBE_EXAMPLES]).to(DEVICE))
    if softmax := next((call for call in calls if isinstance(call.layer, nn.Softmax)), None):
        maps["attention"] = softmax.output.mean((0, 1)).T[1:, 1:].cpu().numpy()
        with softmax.layer.register_forward_hook(lambda _, __, weights: torch.full_like(weights, 1 / TOKENS)):
            row["pd_with_even_attention"] = detection_rate(score(network, psd), busy, PFA)
    for name, links in maps.items():
        row[name] = links.tolist()
        row[f"{name}_of_partners"] = float(links[PARTNER].mean())
        row[f"{name}_of_others"] = float(links[OTHER_BAND & ~PARTNER].mean())
    return row


def _influence(network: nn.Module, psd: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """How far each logit rises when one band's bins change from a free example's to a busy one's."""
    bands = psd.reshape(-1, BANDS, BINS_PER_BAND)

    def mean_logits(band: int, donors: np.ndarray) -> np.ndarray:
        changed = bands.copy()
        changed[:, band] = np.resize(bands[donors, band], (len(bands), BINS_PER_BAND))
        return score(network, changed.reshape(-1, BINS)).mean(0)

    return np.transpose([mean_logits(b, busy[:, b]) - mean_logits(b, ~busy[:, b]) for b in range(BANDS)])
