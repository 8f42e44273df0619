"""Which part of a tree's drawing is on screen."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSizeF

CARD_ZOOM = 0.36
"""Below this, cards give way to an overview of marks and lines."""
_MOST_ZOOM = 2.5
_BORDER = 14.0


@dataclass
class Camera:
    """A point of the drawing appears at (x * zoom_x + left, y * zoom + top)."""

    drawing: QSizeF
    screen: QSizeF
    zoom: float = 1.0
    left: float = 0.0
    top: float = 0.0

    @property
    def zoom_x(self) -> float:
        """A big tree is far broader than deep, so the overview stops shrinking its depth once that fits."""
        return max(self.zoom, min(CARD_ZOOM, self._fitting()[0]))

    @property
    def fitting_zoom(self) -> float:
        across, down = self._fitting()
        return min(1.0, across, down)

    @property
    def seen(self) -> QRectF:
        return QRectF(self.to_drawing(QPointF()), self.to_drawing(QPointF(*self.screen.toTuple())))

    def to_drawing(self, point: QPointF) -> QPointF:
        return QPointF((point.x() - self.left) / self.zoom_x, (point.y() - self.top) / self.zoom)

    def to_screen(self, point: QPointF) -> QPointF:
        return QPointF(point.x() * self.zoom_x + self.left, point.y() * self.zoom + self.top)

    def put(self, point: QPointF, on_screen: QPointF) -> None:
        """Move so that a point of the drawing is at a point of the screen."""
        self.left = on_screen.x() - point.x() * self.zoom_x
        self.top = on_screen.y() - point.y() * self.zoom

    def centre_on(self, point: QPointF) -> None:
        self.put(point, QRectF(QPointF(), self.screen).center())

    def fit(self) -> None:
        self.zoom = self.fitting_zoom
        self.centre_on(QRectF(QPointF(), self.drawing).center())

    def zoom_about(self, on_screen: QPointF, factor: float) -> None:
        point = self.to_drawing(on_screen)
        self.zoom = min(_MOST_ZOOM, max(min(self.zoom, 0.8 * self.fitting_zoom), self.zoom * factor))
        self.put(point, on_screen)

    def pan(self, by: QPointF) -> None:
        """Stops before the drawing leaves the screen."""
        keep = 60
        self.left = min(
            self.screen.width() - keep, max(keep - self.drawing.width() * self.zoom_x, self.left + by.x())
        )
        self.top = min(
            self.screen.height() - keep, max(keep - self.drawing.height() * self.zoom, self.top + by.y())
        )

    def bring_in(self, box: QRectF) -> None:
        """Move as little as shows a box of the drawing."""
        near, far = self.to_screen(box.topLeft()), self.to_screen(box.bottomRight())
        self.left += max(_BORDER - near.x(), min(0, self.screen.width() - _BORDER - far.x()))
        self.top += max(_BORDER - near.y(), min(0, self.screen.height() - _BORDER - far.y()))

    def _fitting(self) -> tuple[float, float]:
        width, height = (max(20.0, side - 2 * _BORDER) for side in self.screen.toTuple())
        return width / self.drawing.width(), height / self.drawing.height()
