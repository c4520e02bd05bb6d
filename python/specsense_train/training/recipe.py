"""All that decides what a training run gives."""

from dataclasses import dataclass, field


def _scenes_per_round() -> dict[int, int]:
    return {64: 10, 128: 10, 256: 14, 512: 18, 1024: 150, 2048: 14, 4096: 8, 8192: 3, 16384: 2}


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the shipped field model."""

    seed: int = 0
    rounds: int = 340  # Each simulates new scenes, and then trains on the recent ones
    scenes_per_round: dict[int, int] = field(default_factory=_scenes_per_round)  # By FFT size
    reuse: int = 4  # Times that an example is trained on; simulating one costs about two steps
    learning_rate: float = 4e-3
    weight_decay: float = 0.02
    channels: int = 32
    width: int = 32
    layers: int = 2
    tokens: int = 32
    start_from: str | None = None  # A model file or a shipped name, to fine-tune
    annotated: tuple[str, ...] = ()  # SigMF recordings whose annotations mark every signal
    noise: tuple[str, ...] = ()  # Quiet recordings, to which simulated signals are added

    def __post_init__(self) -> None:
        if self.rounds < 1 or self.seed < 0:
            raise ValueError("a recipe needs at least one round, and a seed of 0 or more")
        if self.width % 4 or min(self.channels, self.width, self.tokens) < 4:
            raise ValueError("a network needs 4 or more channels and tokens, and a width that 4 divides")
