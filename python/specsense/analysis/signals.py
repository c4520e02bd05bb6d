"""Whole transmissions, from the news of them that records carry."""

from collections.abc import Callable

from msgspec.structs import replace

from ..core.records import Frame, Signal


def ended_with(signal: Signal, last: Frame) -> Signal:
    """A signal that was still on the air in the last record that there is."""
    return replace(
        signal,
        phase="end",
        duration_s=max(signal.duration_s, last.elapsed_end_s - signal.elapsed_s),
        sample_count=max(signal.sample_count, last.sample_start + last.sample_count - signal.sample_start),
    )


class SignalLedger:
    """Call it with each of one sensor's records, and close it. It hands on each signal once, as it ends."""

    def __init__(self, take: Callable[[Signal], object]) -> None:
        self._take = take
        self._open: dict[int, Signal] = {}
        self._last: Frame | None = None

    def __call__(self, record: Frame) -> None:
        if self._last and record.elapsed_s < self._last.elapsed_s:  # Another run, with numbers of its own
            self.close()
        self._last = record
        for signal in record.signals or ():
            self._open[signal.id] = signal
            if not signal.is_open:
                del self._open[signal.id]
            if signal.phase == "end":
                self._take(signal)

    def on_air(self) -> list[Signal]:
        """Those that have not ended, as if they did now."""
        return [ended_with(signal, self._last) for signal in self._open.values()] if self._last else []

    def close(self) -> None:
        on_air, self._open = self.on_air(), {}
        for signal in on_air:
            self._take(signal)
