"""Whether a step in the level of a whole sweep is the receiver's gain, or a signal that fills the range."""

from enum import Enum, auto

from ...sources.sweep_logs.timing import SweepTime

# A step becomes the floor when it has lasted for so many sweeps, and as long as in a recording.
SETTLING_SWEEPS, SETTLING_S = 8, 0.75
# After a rise that went again, rises are signals for so many sweeps, unless one lasts far longer.
SIGNAL_MEMORY_SWEEPS, SIGNAL_SETTLING_TIMES = 1024, 8


class Step(Enum):
    """What a sweep's level has done."""

    NONE = auto()
    ROSE = auto()  # In all of its quiet bins alike
    FELL = auto()
    FILLED = auto()  # It rose in most of them, and not in the rest
    EMPTIED = auto()


class Reading(Enum):
    GAIN = auto()  # The floor moves with it
    DOUBT = auto()
    SIGNAL = auto()
    NEW_FLOOR = auto()  # What was learned no longer holds


class LevelSteps:
    """Call it with each sweep's step."""

    def __init__(self, fixed_gain: bool) -> None:
        self._fixed_gain = fixed_gain
        self._step, self._lasted, self._began_s = Step.NONE, 0, 0.0
        self._pauses = self._signal_memory = 0

    def __call__(self, step: Step, time: SweepTime) -> Reading:
        follows_pause, self._pauses = time.pauses != self._pauses, time.pauses
        self._signal_memory = 0 if follows_pause else max(self._signal_memory - 1, 0)
        if step is not self._step:
            # What was there before a fall may have been a signal too.
            if self._step in (Step.ROSE, Step.FILLED) or step is Step.EMPTIED:
                self._signal_memory = SIGNAL_MEMORY_SWEEPS
            self._step, self._lasted, self._began_s = step, 0, time.elapsed_s
        self._lasted += 1
        if step is Step.NONE:
            return Reading.GAIN
        if step is Step.FILLED or (step is Step.ROSE and self._fixed_gain):
            return Reading.SIGNAL
        is_signal = step is Step.ROSE and self._signal_memory > 0
        times = SIGNAL_SETTLING_TIMES if is_signal else 1
        has_settled = self._lasted > times * SETTLING_SWEEPS
        has_settled &= step is Step.FELL or time.elapsed_s - self._began_s > times * SETTLING_S
        # The gain may have been set anew in a pause.
        if has_settled or follows_pause or step is Step.EMPTIED:
            self._step = Step.NONE
            return Reading.NEW_FLOOR
        if step is Step.FELL:
            return Reading.GAIN
        return Reading.SIGNAL if is_signal else Reading.DOUBT
