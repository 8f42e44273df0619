"""One line of plain text in a box, for widgets that paint themselves."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from .. import theme

LEFT = Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignRight
CENTRE = Qt.AlignmentFlag.AlignHCenter


class Lettering:
    """A font that shortens a text to fit its box, and remembers how."""

    def __init__(self, scale: float = 1.0, *, bold: bool = False) -> None:
        self.font = theme.font(scale, bold=bold)
        self.metrics = QFontMetricsF(self.font)
        self._fitted: dict[tuple[str, int], str] = {}

    def width(self, text: str) -> float:
        return self.metrics.horizontalAdvance(text)

    def write(
        self,
        painter: QPainter,
        box: QRectF,
        text: str,
        ink: QColor | str = "text",
        side: Qt.AlignmentFlag = LEFT,
    ) -> None:
        """`ink` is a colour, or the job of one in the theme."""
        key = text, int(box.width())
        if key not in self._fitted:
            if len(self._fitted) > 10_000:
                self._fitted.clear()
            line = " ".join(text[:400].splitlines())
            self._fitted[key] = self.metrics.elidedText(line, Qt.TextElideMode.ElideRight, box.width() + 1)
        painter.setFont(self.font)
        painter.setPen(theme.colour(ink) if isinstance(ink, str) else ink)
        flags = side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
        painter.drawText(box, flags, self._fitted[key])
