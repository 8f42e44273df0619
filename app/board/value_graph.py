"""Who is ahead at each move of a game, with the biggest swings marked. It is also the game's scrubber."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from ...experiments.play.record import Turn
from ...experiments.play.report import win_share
from ...experiments.play.swings import Swing, biggest_swings
from .. import theme
from ..widgets.labels import as_html
from .looks import side_colour


class ValueGraph(QWidget):
    chosen = Signal(object)
    """The turn that was clicked or dragged to."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.setAccessibleName("Value by move")
        self.setFixedHeight(height)
        self.setMouseTracking(True)
        self.line: Sequence[Turn] = ()
        self.swings: list[Swing] = []
        self._current = 0
        theme.events.changed.connect(self.update)

    def show_turn(self, turn: Turn) -> None:
        self.line = turn.line()
        self.swings = biggest_swings(self.line)
        self._current = self.line.index(turn)
        self.update()

    @property
    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(6, 5, -6, -5)

    @property
    def _pitch(self) -> float:
        return self._area.width() / max(len(self.line) - 1, 8)

    def point(self, index: int, value: float = 0.0) -> QPointF:
        area = self._area
        return QPointF(area.left() + index * self._pitch, area.center().y() - value * area.height() / 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.line:
            return
        area, game = self._area, self.line[0].position.game
        points = [self.point(i, turn.value) for i, turn in enumerate(self.line) if turn.value is not None]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            # Both black and white must show on it.
            painter.setBrush(theme.blend(theme.colour("raised"), theme.colour("faint"), 0.45))
            painter.drawRoundedRect(self.rect(), 5, 5)
            middle = area.center().y()
            if points:
                shape = QPolygonF([QPointF(points[0].x(), middle), *points, QPointF(points[-1].x(), middle)])
                for player, top in ((1, 0), (-1, middle)):
                    painter.setClipRect(QRectF(0, top, self.width(), middle))
                    painter.setBrush(side_colour(game.look, player))
                    painter.drawPolygon(shape)
                painter.setClipping(False)
            painter.setPen(QPen(theme.colour("faint"), 1))
            painter.drawLine(QLineF(area.left(), middle, area.right(), middle))
            painter.setPen(QPen(theme.colour("muted"), 1))
            painter.drawPolyline(points)
            painter.setFont(theme.font(0.78))
            painter.setPen(theme.colour("text"))
            # Games start level, which leaves the corners on the left free.
            for player, edge in ((1, Qt.AlignmentFlag.AlignTop), (-1, Qt.AlignmentFlag.AlignBottom)):
                painter.drawText(area.adjusted(4, -4, 0, 4), edge, game.player_name(player))
            x = self.point(self._current).x()
            painter.setPen(QPen(theme.colour("accent"), 2))
            painter.drawLine(QLineF(x, 1, x, self.height() - 1))
            painter.setPen(QPen(theme.colour("surface"), 1))
            if (value := self.line[self._current].value) is not None:
                painter.setBrush(theme.colour("accent"))
                painter.drawEllipse(self.point(self._current, value), 3.5, 3.5)
            painter.setBrush(theme.colour("bad"))
            for swing in self.swings:
                centre = self.point(self.line.index(swing.turn), swing.turn.value or 0.0)
                corners = [centre + QPointF(*offset) for offset in ((0, -5), (5, 0), (0, 5), (-5, 0))]
                painter.drawPolygon(corners)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self.line:
            return
        index = round((event.position().x() - self._area.left()) / self._pitch)
        turn = self.line[max(0, min(index, len(self.line) - 1))]
        first = turn.position.game.player_name(1)
        value = "" if turn.value is None else f"\n{first} {win_share(turn.value):.0%}"
        self.setToolTip(as_html(turn.label() + value))
        if event.buttons() & Qt.MouseButton.LeftButton and turn is not self.line[self._current]:
            self.chosen.emit(turn)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
