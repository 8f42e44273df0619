"""The widget that shows one tree: pan, zoom, fold and select, by mouse or keyboard."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QResizeEvent,
    QWheelEvent,
)

from ...experiments.inspection.layout import TreeLayout
from ...experiments.inspection.outline import TreeOutline
from .. import theme
from ..widgets.figure import PaintedFigure
from .camera import CARD_ZOOM, Camera
from .cards import HEIGHT, Cards
from .drawing import Marks, TreeDrawing
from .minimap import Minimap

ZOOM_STEP = 1.3
_READABLE_ZOOM = 0.72
_DRAG_PIXELS = 4


class TreeCanvas(PaintedFigure):
    selected = Signal(int)
    save_asked = Signal()
    touched = Signal()
    """The user has begun to explore, and so wants this tree to stay."""

    def __init__(self) -> None:
        super().__init__("Tree")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 160)
        self.drawing: TreeDrawing | None = None
        self.marks = Marks()
        self.camera = Camera(QSizeF(1, 1), QSizeF(self.size()))
        self.minimap = Minimap(self)
        self.minimap.hide()
        self.minimap.moved_to.connect(self._centre_on)
        self._framed = True
        """Whether the camera is still where opening the tree put it."""
        self._pressed_at: QPointF | None = None
        self._dragging = False

    def show_tree(self, outline: TreeOutline, levels: int, path: list[int]) -> None:
        """Open the first `levels` levels, and a followed row's path however deep it goes."""
        self.marks = Marks(path=path, feature=self.marks.feature)
        is_open = outline.depth < levels - 1
        is_open[path] = True
        self._lay_out(Cards(outline), is_open)
        self.frame()

    def light(self, path: list[int]) -> None:
        """Mark a followed row's path, opening it if need be."""
        if self.drawing and path != self.marks.path:
            self.marks.path = path
            self._open(path)
            self.frame()

    def frame(self) -> None:
        """Show the whole tree if it can be read so, or cannot be read anyway; else its root or lit leaf."""
        if self.drawing is None:
            return
        camera = self.camera
        camera.fit()
        if self.marks.path and camera.zoom < _READABLE_ZOOM:
            boxes = [self.drawing.box(node) for node in self.marks.path if self.drawing.layout.shows(node)]
            span = QRectF(boxes[0])
            for box in boxes:
                span |= box
            camera.zoom = max(0.6, Camera(span.size(), camera.screen).fitting_zoom)
            camera.centre_on(span.center())
            camera.bring_in(boxes[-1])
        self._moved(framed=True)

    def fit(self) -> None:
        self.camera.fit()
        self._moved()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        self.camera.zoom_about(QRectF(self.rect()).center() if about is None else about, factor)
        self._moved()
        self.touched.emit()

    def pan(self, by: QPointF) -> None:
        self.camera.pan(by)
        self._moved()
        self.touched.emit()

    def select(self, node: int) -> None:
        """Select a node and bring it into sight, unfolding the way to it."""
        if self.drawing is None:
            return
        self._open(self.drawing.outline.path(node)[:-1])
        self.marks.selected = node
        box = self.drawing.box(node)
        if self.camera.zoom < CARD_ZOOM:
            self.camera.zoom = _READABLE_ZOOM
            self.camera.centre_on(box.center())
        self.camera.bring_in(box.adjusted(0, 0, 40, 0))
        self.setAccessibleDescription(self._describe(node))
        self._moved()
        self.selected.emit(node)
        self.touched.emit()

    def set_open(self, node: int, is_open: bool, *, throughout: bool = False) -> None:
        """Fold or unfold a split, and with `throughout` all below it. It keeps its place on screen."""
        if self.drawing is None:
            return
        outline, opened = self.drawing.outline, self.drawing.layout.is_open.copy()
        opened[outline.subtree(node) if throughout else node] = is_open
        self._lay_out_about(node, opened)
        self.touched.emit()
        if self.marks.selected is not None and not self.drawing.layout.shows(self.marks.selected):
            self.select(node)

    def _open(self, nodes: list[int]) -> None:
        assert self.drawing
        opened = self.drawing.layout.is_open.copy()
        opened[nodes] = self.drawing.outline.is_split[nodes]
        if (opened != self.drawing.layout.is_open).any():
            self._lay_out_about(0, opened)

    def _lay_out_about(self, node: int, is_open: np.ndarray) -> None:
        assert self.drawing
        on_screen = self.camera.to_screen(self.drawing.box(node).center())
        drawing = self._lay_out(self.drawing.cards, is_open)
        self.camera.put(drawing.box(node).center(), on_screen)
        self._moved()

    def _lay_out(self, faces: Cards, is_open: np.ndarray) -> TreeDrawing:
        self.drawing = TreeDrawing(faces, TreeLayout(faces.outline, is_open))
        self.camera.drawing = self.drawing.size
        self.marks.hovered = None
        return self.drawing

    def _centre_on(self, point: QPointF) -> None:
        self.camera.centre_on(point)
        self._moved()

    def _moved(self, *, framed: bool = False) -> None:
        self._framed = framed
        if self.drawing:
            self.minimap.show_view(self.drawing, self.camera.seen, self.rect().bottomLeft())
        self.update()

    def _node_at(self, position: QPointF) -> int | None:
        reach = max(0.0, 4 / self.camera.zoom - HEIGHT / 2)
        return self.drawing and self.drawing.node_near(self.camera.to_drawing(position), reach)

    def _describe(self, node: int) -> str:
        assert self.drawing
        title, _, question, _ = self.drawing.cards.texts(node)
        return f"{title} {question}" if self.drawing.outline.is_split[node] else f"Leaf: {title}, {question}"

    def tip_at(self, point: QPointF) -> str:
        return "" if (node := self._node_at(point)) is None else self._describe(node)

    def save(self) -> None:
        self.save_asked.emit()

    def paint(self, painter: QPainter) -> None:
        painter.fillRect(self.rect(), theme.colour("surface"))
        if self.drawing:
            self.drawing.paint(painter, self.camera, self.marks)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.camera.screen = QSizeF(self.size())
        if self._framed:
            self.frame()
        else:
            self._moved()

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom(1 + event.value(), event.position())
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, and zoom with Ctrl."""
        zooming = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if event.phase() != Qt.ScrollPhase.NoScrollPhase and not zooming:
            self.pan(QPointF(event.pixelDelta()))
        else:
            self.zoom(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None and event.buttons():
            moved = event.position() - self._pressed_at
            if self._dragging or moved.manhattanLength() > _DRAG_PIXELS:
                self._pressed_at, self._dragging = event.position(), True
                self.setCursor(Qt.CursorShape.ClosedHandCursor)
                self.pan(moved)
        elif (node := self._node_at(event.position())) != self.marks.hovered:
            self.marks.hovered = node
            self.setCursor(Qt.CursorShape.ArrowCursor if node is None else Qt.CursorShape.PointingHandCursor)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked = self._pressed_at is not None and not self._dragging
        self._pressed_at = None
        self.unsetCursor()
        if not clicked or self.drawing is None or (node := self._node_at(event.position())) is None:
            return
        on_fold = self.drawing.fold_box(node).contains(self.camera.to_drawing(event.position()))
        if on_fold and self.drawing.outline.is_split[node] and self.camera.zoom >= CARD_ZOOM:
            self.set_open(node, not self.drawing.layout.is_open[node])
        else:
            self.select(node)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        node = self._node_at(event.position())
        if node is None:
            self.fit()
        elif self.drawing and self.drawing.box(node).contains(self.camera.to_drawing(event.position())):
            self.set_open(node, not self.drawing.layout.is_open[node])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.drawing is None:
            return
        outline, layout, key = self.drawing.outline, self.drawing.layout, Qt.Key
        node = self.marks.selected or 0
        depth, is_split = int(outline.depth[node]), outline.is_split[node]
        onward = self.marks.path[depth + 1] if node in self.marks.path[:-1] else outline.children(node)[0]
        moves = {
            key.Key_Left: max(0, int(outline.parent[node])),
            key.Key_Right: onward if is_split else node,
            key.Key_Up: layout.neighbour(node, depth, -1),
            key.Key_Down: layout.neighbour(node, depth, 1),
            key.Key_Home: 0,
        }
        match event.key():
            case pressed if pressed in moves:
                self.select(0 if self.marks.selected is None else moves[key(pressed)])
            case key.Key_Space | key.Key_Return | key.Key_Enter:
                self.set_open(node, not layout.is_open[node])
            case key.Key_Asterisk:
                self.set_open(node, True, throughout=True)
            case key.Key_Plus | key.Key_Equal:
                self.zoom(ZOOM_STEP)
            case key.Key_Minus:
                self.zoom(1 / ZOOM_STEP)
            case key.Key_F | key.Key_0:
                self.fit()
            case _:
                super().keyPressEvent(event)
