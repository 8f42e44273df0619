"""A key to the colours of classes, categories or lines."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from .. import theme
from ..widgets.labels import as_html
from ..widgets.lettering import Lettering
from .inks import class_colour

_MORE = 26


class Legend(QWidget):
    """One line. Entries that do not fit are counted, and all are in the tooltip."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: Sequence[tuple[int, str]] = ()
        self._lettering = Lettering(0.85)
        self.setFixedHeight(16)
        theme.events.changed.connect(self.update)

    def show_entries(self, entries: Sequence[tuple[int, str]]) -> None:
        """Each is a `class_colour` index and a text."""
        self.entries = entries
        self.setToolTip(as_html("\n".join(text for _, text in entries[:40])))
        self.setAccessibleName(", ".join(text for _, text in entries[:40]))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        left = 0.0
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for shown, (index, text) in enumerate(self.entries):
                room = self.width() - left - 12 - (_MORE + 10) * (shown < len(self.entries) - 1)
                width = min(
                    self._lettering.width(text), room, max(110, self.width() / len(self.entries) - 22)
                )
                if width < min(50, self._lettering.width(text)):
                    self._lettering.write(
                        painter, QRectF(left, 0, _MORE, 16), f"+{len(self.entries) - shown}", "muted"
                    )
                    return
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(class_colour(index))
                painter.drawEllipse(QRectF(left, 4, 8, 8))
                self._lettering.write(painter, QRectF(left + 12, 0, width + 1, 16), text, "muted")
                left += width + 22
