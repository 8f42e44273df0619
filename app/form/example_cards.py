"""The examples as a grid of buttons."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from ...experiments.examples import Example
from ...experiments.kinds import KINDS
from .. import theme
from ..widgets.controls import STRETCH, button, column, row
from ..widgets.labels import ElidedLabel, Label


class ExampleCards(QWidget):
    chosen = Signal(Example)

    def __init__(self, examples: Iterable[Example], across: int) -> None:
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(theme.SPACING)
        for place, example in enumerate(sorted(examples, key=lambda each: list(KINDS).index(each.kind))):
            self.buttons[example.name] = self._card(example)
            grid.addWidget(self.buttons[example.name], *divmod(place, across))
            grid.setColumnStretch(place % across, 1)

    def _card(self, example: Example) -> QPushButton:
        kind = KINDS[example.kind].title
        text = example.description.removeprefix(f"{kind}: ")
        made = button("", lambda: self.chosen.emit(example))
        made.setObjectName("example")
        made.setAccessibleName(f"Example {example.name}")
        made.setAccessibleDescription(text)
        made.setCursor(Qt.CursorShape.PointingHandCursor)
        description = Label(text[:1].upper() + text[1:], tone="muted", scale="small", wrap=True)
        description.setAlignment(Qt.AlignmentFlag.AlignTop)
        top = row(
            ElidedLabel(example.name, scale="heading"), STRETCH, Label(kind, tone="good", scale="small")
        )
        made.setLayout(column(top, description, STRETCH, margin=10, spacing=2))
        return made
