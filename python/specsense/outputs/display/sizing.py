"""Companion puts widgets in a scroll area, whose window opens small whatever they ask for."""

from PyQt5 import QtCore, QtWidgets

SCREEN_SHARE = 0.9


def enlarge_window(widget: QtWidgets.QWidget) -> None:
    """So that all in it has the size that it asks for. A size that was set, or saved by the user, stays."""
    window = widget.window()
    if window.testAttribute(QtCore.Qt.WA_Resized) or window.isMaximized() or window.isFullScreen():
        return
    wanted = widget.sizeHint()
    for area in window.findChildren(QtWidgets.QScrollArea):
        if area.isAncestorOf(widget):
            wanted = area.widget().sizeHint() + window.size() - area.maximumViewportSize()
    room = window.screen().availableGeometry()
    window.resize(window.size().expandedTo(wanted.boundedTo(room.size() * SCREEN_SHARE)))
    # It was placed while it was small, and may now reach past the screen's edge.
    if not room.contains(window.frameGeometry()):
        window.move(room.center() - window.rect().center())
