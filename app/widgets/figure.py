"""The base of the charts that paint themselves."""

from PySide6.QtCore import QEvent, QPointF
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from .. import theme
from .controls import passing_menu
from .labels import as_html
from .pictures import ask_and_save_picture


class PaintedFigure(QWidget):
    """Follows the theme, shows plain-text tooltips by position, and can be saved from its context menu."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        theme.events.changed.connect(self.restyle)

    def paint(self, painter: QPainter) -> None:
        raise NotImplementedError

    def tip_at(self, point: QPointF) -> str:
        raise NotImplementedError

    def restyle(self) -> None:
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint(painter)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), as_html(self.tip_at(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def save(self) -> None:
        ask_and_save_picture(self, self.accessibleName())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = passing_menu(self)
        menu.addAction("Save picture…", self.save)
        menu.popup(event.globalPos())
