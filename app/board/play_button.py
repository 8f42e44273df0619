"""The button that plays something back."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QToolButton

from .. import theme
from ..widgets.controls import tool_button


def play_button(name: str, milliseconds: int, advance: Callable[[], object]) -> QToolButton:
    """While it is checked, it shows a pause sign and calls `advance` at this interval."""
    button = tool_button("play", f"{name} (Space)", checkable=True)
    timer = QTimer(button, interval=milliseconds)
    timer.timeout.connect(advance)

    def set_playing(playing: bool) -> None:
        button.setIcon(theme.icon("pause" if playing else "play"))
        (timer.start if playing else timer.stop)()

    button.toggled.connect(set_playing)
    return button
