"""The Qt display, in a window of its own."""

import os
import sys
from collections.abc import Callable

from gnuradio.specsense.core.records import Frame
from gnuradio.specsense.outputs import Output

HISTORY_S, DUTY_WINDOW_S = 10, 30
SPECTRUM_BINS = 512
TICK_S = 0.02


class Window(Output):
    """Call `pump` from the main thread every TICK_S."""

    def __init__(self, title: str) -> None:
        # Qt would abort the process.
        if sys.platform == "linux" and not any(
            map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
        ):
            raise ValueError("--gui needs a desktop, and DISPLAY is not set: leave it out, or use ssh -X")
        from gnuradio.specsense.outputs.display.history import History
        from gnuradio.specsense.outputs.display.widget import OccupancyWidget
        from PyQt5.QtWidgets import QApplication

        self._application = QApplication.instance() or QApplication(["specsense"])
        self._history = History(HISTORY_S, DUTY_WINDOW_S)
        self._widget = OccupancyWidget(self._history)
        self._widget.setWindowTitle(f"specsense: {title}")
        self._widget.show()

    @property
    def needed_spectrum_bins(self) -> int:
        return SPECTRUM_BINS

    def write(self, record: Frame) -> None:
        self._history(record)

    def pump(self, on_close: Callable[[], object]) -> None:
        self._application.processEvents()
        if not self._widget.isVisible():
            on_close()
