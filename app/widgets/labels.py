"""Labels and tooltips that show any text as typed. Qt would otherwise read some of it as HTML."""

import html

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget


def as_html(text: str) -> str:
    """Plain text for a place that takes only HTML: a tooltip, or a pyqtgraph title or axis label."""
    return f"<span style='white-space: pre-wrap'>{html.escape(text)}</span>" if text else ""


def as_caption(text: str) -> str:
    """Plain text for a button, tab or menu, where `&` would mark a shortcut."""
    return text.replace("&", "&&")


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Change a property that the style sheet looks at."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


class Label(QLabel):
    """`tone` is muted, good, warning or bad; `scale` is title, heading or small."""

    def __init__(
        self, text: str = "", *, tone: str = "", scale: str = "", wrap: bool = False, selectable: bool = False
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setWordWrap(wrap)
        self.setProperty("tone", tone)
        self.setProperty("scale", scale)
        if selectable:
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def set_tone(self, tone: str) -> None:
        restyle(self, "tone", tone)


class ElidedLabel(Label):
    """One line that gives way with an ellipsis, and then has its whole text as a tooltip."""

    def __init__(self, text: str = "", *, tone: str = "", scale: str = "") -> None:
        super().__init__(text, tone=tone, scale=scale)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(24, self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self.text()) + 2, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.text().replace("\n", " ")
        shown = self.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, self.width())
        self.setToolTip("" if shown == line else as_html(self.text()))
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)
