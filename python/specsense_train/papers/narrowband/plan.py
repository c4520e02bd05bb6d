"""Which narrowband cells are run: the paper's Tables III and IV, at four levels of effort."""

from dataclasses import dataclass, replace

from ..request import Request, check_choices
from .baselines import BASELINES
from .cells import Cell
from .networks import NETWORKS

SIZES = (1_000, 100_000, 8_000_000)
ARCHITECTURES = {"fc": "FC", "cnn": "CNN", "lstm": "LSTM", "bilstm": "BiLSTM"}

# Table III: the network, learning rate and batch size for each size of training set.
TUNED = {
    "fc": (("fc-4x64", 1e-3, 20), ("fc-4x64", 5e-4, 1000), ("fc-4x64", 5e-4, 1000)),
    "cnn": (("cnn-32-64", 1e-3, 1000), ("cnn-32-64", 5e-4, 1000), ("cnn-16-32-64", 5e-4, 1000)),
    "lstm": (("lstm-64", 1e-4, 50), ("lstm-128", 5e-4, 100), ("lstm-128", 5e-4, 100)),
    "bilstm": (("bilstm-64", 5e-4, 50), ("bilstm-64", 5e-4, 1000), ("bilstm-128", 5e-4, 1000)),
}
# Table IV gives no rates or batch sizes, so these take those of Table III.
CONSTRAINED = {"fc": "fc-4x64", "cnn": "cnn-4", "lstm": "lstm-6", "bilstm": "bilstm-4"}

# Repeats and the cap on epochs, for each size. The paper has no cap; its early stop comes before this one.
FULL = ((10, 1000), (10, 1000), (5, 1000))
NOT_RUN = (0, 0)
STANDARD = {
    "fc-4x64": ((10, 1000), (10, 1000), (1, 2)),
    "cnn-32-64": ((3, 1000), (1, 30), NOT_RUN),
    "cnn-16-32-64": (NOT_RUN, NOT_RUN, NOT_RUN),
    "lstm-64": ((1, 100), NOT_RUN, NOT_RUN),
    "lstm-128": (NOT_RUN, (1, 10), NOT_RUN),
    "bilstm-64": ((1, 100), (1, 15), NOT_RUN),
    "bilstm-128": (NOT_RUN, NOT_RUN, NOT_RUN),
    "cnn-4": ((3, 1000), (1, 40), (1, 1)),
    "lstm-6": ((1, 300), (1, 30), (1, 1)),
    "bilstm-4": ((1, 300), (1, 30), (1, 1)),
}
LONG = dict.fromkeys(STANDARD, ((10, 1000), (10, 1000), (1, 1000)))
QUICK = ((1, 2), NOT_RUN, NOT_RUN)
QUICK_HELD_OUT = 2_000


def architecture_of(network: str) -> str:
    return network.partition("-")[0]


def paper_cells() -> list[Cell]:
    """Every network at every size that the paper trains it on."""
    cells = []
    for index, size in enumerate(SIZES):
        for architecture, by_size in TUNED.items():
            tuned, learning_rate, batch_size = by_size[index]
            networks = dict.fromkeys((tuned, CONSTRAINED[architecture]))
            cells += [Cell(network, size, learning_rate, batch_size) for network in networks]
    return cells


@dataclass(frozen=True)
class NarrowbandRequest(Request):
    sizes: tuple[int, ...] = ()  # Empty for all.
    repeats: int | None = None  # In place of the effort's own number.
    bf16: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choices("model", self.models, (*ARCHITECTURES, *NETWORKS, *BASELINES))
        check_choices("training set of size", self.sizes, SIZES)
        if self.repeats is not None and self.repeats < 1:
            raise ValueError(f"{self.repeats} repeats would run nothing; ask for 1 or more")
        if not self.cells() and not set(self.models) <= set(BASELINES):
            raise ValueError(
                f"the paper does not train {', '.join(self.models)} at that size; ask for another"
            )

    def baselines(self) -> list[Cell]:
        """All three always run: they take seconds, and a network's figure means little without them."""
        size = QUICK_HELD_OUT if self.effort == "quick" else Cell.held_out_examples
        return [Cell(name, held_out_examples=size) for name in BASELINES]

    def cells(self) -> list[Cell]:
        return [
            cell
            for cell in paper_cells()
            if cell.size in (self.sizes or SIZES)
            and {cell.network, architecture_of(cell.network)} & set(self.models or ARCHITECTURES)
        ]

    def runs_of(self, cell: Cell) -> list[Cell]:
        """The repeats of one of `cells`; none if it is beyond this effort."""
        plans = {"quick": QUICK, "standard": STANDARD[cell.network], "long": LONG[cell.network], "full": FULL}
        repeats, max_epochs = plans[self.effort][SIZES.index(cell.size)]
        cell = replace(cell, max_epochs=self.epochs or max_epochs, bf16=self.bf16)
        if self.effort == "quick":
            cell = replace(cell, held_out_examples=QUICK_HELD_OUT, loss_examples=200)
        elif self.effort != "full":
            # Scoring the whole validation set after each epoch would take far longer than a small epoch.
            cell = replace(cell, loss_examples=min(cell.loss_examples, max(1_000, cell.size // 5)))
        return [replace(cell, repeat=repeat) for repeat in range(repeats and (self.repeats or repeats))]

    def networks_to_export(self) -> list[str]:
        """An architecture's name stands for its small network, of Table IV."""
        names = (CONSTRAINED.get(name, name) for name in self.models or ARCHITECTURES)
        return [name for name in dict.fromkeys(names) if name in NETWORKS]
