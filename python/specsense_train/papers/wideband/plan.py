"""Which wideband cells are run, and for how long, at three levels of effort."""

import math
from dataclasses import dataclass, replace

from ..request import Request, check_choices
from .cases import CASES, paper_volume
from .cells import BASELINES, Cell
from .networks import NETWORKS

MODELS = (*NETWORKS, *BASELINES)
PARTS = ("cases", "transfer", "volume", "timing", "attention", "iq")
SNR_LIMIT_DB = 40
FOCUS_SNR_DB = -4.0  # Of Figure 12 and the attention map.
IQ_SNR_DB = -10.0
AUTHORS_LARGEST_BATCH = 500

SNRS_DB = {
    "quick": (-4.0,),
    "standard": (-10.0, -8.0, -6.0, -4.0, -2.0, 0.0),
    "full": (-10.0, -8.0, -6.0, -4.0, -3.0, -2.0, -1.0, 0.0, 2.0, 4.0, 6.0),
}
VOLUMES = (20, 50, 100, 200, 400, 800, 1600, 2400, 3200, 4000)  # Examples for each pattern, in Figure 12.
QUICK_VOLUMES = (2, 5)
BATCH_SIZES = {
    "quick": (20, 100),
    "standard": (20, 100, 500, 2000),
    "full": (20, 100, 500, 2000, 6000, 12_000, 24_000),
}
# The standard effort runs the CNNs at fewer SNRs, stops them once they overfit, and limits the examples
# shown from a large set.
CNN_SNRS_DB = (-8.0, -4.0, -2.0)
STOP_AFTER_EPOCHS = {"deepsense": 5, "mini": 10}
EXAMPLES_SHOWN = {"transformer": 750_000, "deepsense": 125_000, "mini": 250_000}


@dataclass(frozen=True)
class WidebandRequest(Request):
    parts: tuple[str, ...] = ()  # Empty for all, or for "cases" alone when the cells are narrowed.
    cases: tuple[int, ...] = ()
    snrs_db: tuple[float, ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choices("model", self.models, MODELS)
        check_choices("part", self.parts, PARTS)
        check_choices("case", self.cases, CASES)
        for snr_db in self.snrs_db:
            if not abs(snr_db) <= SNR_LIMIT_DB:
                raise ValueError(f"an SNR of {snr_db:g} dB is out of range; keep within ±{SNR_LIMIT_DB} dB")
        if not self.networks and (idle := [part for part in self.parts if part not in ("cases", "iq")]):
            raise ValueError(f"the part {idle[0]!r} is about networks; name one among the models")
        if "iq" in self.parts and self.models == ("ceiling",):
            raise ValueError("the part 'iq' has no ceiling; name another model")

    @property
    def chosen_parts(self) -> tuple[str, ...]:
        return self.parts or (("cases",) if self.cases or self.snrs_db or self.models else PARTS)

    @property
    def networks(self) -> list[str]:
        return [model for model in self.models or MODELS if model in NETWORKS]

    @property
    def networks_or_transformer(self) -> list[str]:
        """For the parts that the paper gives for its own network alone."""
        return self.networks if self.models else ["transformer"]

    def attention_cells(self) -> list[tuple[Cell, bool]]:
        """Each with whether it has weight decay. That could be what silences the attention."""
        cases = self.cases or (1, 3)
        return [
            (self.cell(case, snr, model), weight_decay)
            for model in self.networks_or_transformer
            for snr in self.snrs_db or (FOCUS_SNR_DB,)
            for case in cases
            for weight_decay in (True, False)
            if weight_decay or (model, case) == ("transformer", cases[-1])
        ]

    def cell(self, case: int, snr_db: float, model: str, per_pattern: int | None = None) -> Cell:
        cell = self._at_effort(case, snr_db, model, per_pattern)
        return replace(cell, max_epochs=self.epochs) if self.epochs and model in NETWORKS else cell

    def _at_effort(self, case: int, snr_db: float, model: str, per_pattern: int | None) -> Cell:
        cell = Cell(case, float(snr_db), model, per_pattern or paper_volume(case), case, seed=self.seed)
        if self.effort == "quick":
            cell = replace(cell, per_pattern=per_pattern or (1 if case == 1 else 10), max_epochs=2)
            return replace(cell, validation_examples=128, test_examples=1024)
        if self.effort == "standard" and model in NETWORKS:
            cell = replace(cell, stop_after=STOP_AFTER_EPOCHS.get(model))
            if cell.per_pattern > 100:
                return replace(cell, max_epochs=math.ceil(EXAMPLES_SHOWN[model] / cell.training_examples))
        if self.effort == "full" and cell.per_pattern > 100:
            return replace(cell, largest_batch=AUTHORS_LARGEST_BATCH)
        return cell

    def cells(self, part: str) -> list[Cell]:
        cases = self.cases or ((3,) if self.effort == "quick" else CASES)
        models = self.models or MODELS
        snrs_db = self.snrs_db or SNRS_DB[self.effort]
        if part == "cases":
            cells = [self.cell(case, snr, model) for case in cases for snr in snrs_db for model in models]
            if self.effort == "standard" and not self.snrs_db:
                return [
                    cell
                    for cell in cells
                    if cell.model not in STOP_AFTER_EPOCHS or cell.snr_db in CNN_SNRS_DB
                ]
            return cells
        if part == "transfer":
            return [
                replace(self.cell(1, snr, model), case=case)
                for case in self.cases or (3,)
                for snr in snrs_db
                for model in self.networks_or_transformer
            ]
        if part == "volume":
            return [
                self.cell(case, snr, model, volume)
                for case in self.cases or (4,)
                for snr in self.snrs_db or (FOCUS_SNR_DB,)
                for volume in (QUICK_VOLUMES if self.effort == "quick" else VOLUMES)
                for model in self.networks
            ]
        if part == "iq":
            return [
                replace(self.cell(case, snr, model), data="iq")
                for case in cases
                for snr in self.snrs_db or (IQ_SNR_DB,)
                for model in models
                if model != "ceiling"  # It is the ceiling of the paper's noise only.
            ]
        return []
