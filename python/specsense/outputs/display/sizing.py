"""Companion puts widgets in a scroll area, whose window opens small whatever they ask for."""

from PyQt5 import QtCore, QtWidgets

SCREEN_SHARE = 0.9


def enlarge_window(widget: QtWidgets.QWidget) -> None:
    """So that all in it has the size that it asks for. A size that was set, or saved by the user, stays."""
    window = widget.window()
    if (
        window.testAttribute(QtCore.Qt.WidgetAttribute.WA_Resized)
        or window.isMaximized()
        or window.isFullScreen()
    ):
        return
    wanted = widget.sizeHint()
    parent = widget.parentWidget()
    while parent and not isinstance(parent, QtWidgets.QScrollArea):
        parent = parent.parentWidget()
    if isinstance(parent, QtWidgets.QScrollArea):
        wanted = parent.widget().sizeHint() + window.size() - parent.maximumViewportSize()
    room = window.screen().availableGeometry()
    most = QtCore.QSize(round(SCREEN_SHARE * room.width()), round(SCREEN_SHARE * room.height()))
    window.resize(window.size().expandedTo(wanted.boundedTo(most)))
    # It was placed while it was small, and may now reach past the screen's edge.
    if not room.contains(window.frameGeometry()):
        window.move(room.center() - window.rect().center())
