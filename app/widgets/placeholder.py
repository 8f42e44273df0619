"""What stands in a view's place while it is empty, loading or broken."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from .controls import STRETCH, button, column, row
from .labels import Label, as_caption
from .progress_bar import ProgressBar

Action = tuple[str, Callable[[], object]]


class Placeholder(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title = Label(scale="heading", wrap=True)
        self.detail = Label(tone="muted", wrap=True, selectable=True)
        self._bar = ProgressBar()
        self._bar.setFixedWidth(200)
        self._action: Action | None = None
        self.button = button("", self._act)
        self.button.hide()
        for label in (self.title, self.detail):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        middle = column(
            STRETCH,
            self.title,
            self.detail,
            row(STRETCH, self._bar, self.button, STRETCH),
            STRETCH,
        )
        layout = row(STRETCH, middle, STRETCH, margin=16)
        layout.setStretch(1, 3)
        self.setLayout(layout)

    def show_empty(self, title: str, detail: str = "", action: Action | None = None) -> None:
        self._show(title, detail, action)

    def show_loading(self, text: str = "Loading…", action: Action | None = None) -> None:
        self._show("", text, action, loading=True)

    def show_error(self, message: str, action: Action | None = None) -> None:
        self._show("This could not be shown", message, action, tone="bad")

    def set_progress(self, fraction: float, text: str) -> None:
        """Move the bar of a loading state. A negative fraction means that it is unknown."""
        if self._bar.isHidden():
            return
        self._bar.show_fraction(fraction)
        if text:
            self.detail.setText(text)

    def _show(
        self, title: str, detail: str, action: Action | None, *, loading: bool = False, tone: str = ""
    ) -> None:
        self.title.setText(title)
        self.title.set_tone(tone)
        self.title.setVisible(bool(title))
        self.detail.setText(detail)
        self._bar.show_fraction()
        self._bar.setVisible(loading)
        self._action = action
        self.button.setText(as_caption(action[0]) if action else "")
        self.button.setVisible(action is not None)

    def _act(self) -> None:
        if self._action:
            self._action[1]()
