"""The display as a block."""

from ...runtime.sinks import typed_sink
from .history import History
from .widget import OccupancyWidget


class occupancy_display(typed_sink):
    """Draws the messages on `in`, in `widget`. Make it in the thread of a running QApplication.

    With the sensor's `spectrum_bins` at 0, it draws each band's power in place of the spectrum.
    """

    def __init__(self, title: str = "", history: float = 10, duty_window: float = 30) -> None:
        if not (history > 0 and duty_window > 0):
            raise ValueError(f"history is {history} s and duty_window {duty_window} s: both must be positive")
        self.records = History(history, duty_window)
        super().__init__(self.records, name="specsense_occupancy_display")
        self.widget = OccupancyWidget(self.records, title)
