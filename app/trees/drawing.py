"""Paints the part of a laid-out tree that a camera sees, so a frame's cost does not grow with the tree.

The root is on the left, which suits lines of text better than a root on top, and the yes side is above.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from ...engines.trees.nodes import MISSING_LEFT
from ...experiments.inspection.layout import TreeLayout
from .. import theme
from ..widgets.lettering import RIGHT, Lettering
from . import cards
from .camera import CARD_ZOOM, Camera

GAP = 56.0
COLUMN, ROW = cards.WIDTH + GAP, cards.HEIGHT + 9
_FOLD_WIDTH = 46.0
_WIDEST_EDGE = 18.0
_DETAIL_ZOOM = 0.58
_OVERVIEW_MARKS = 2000
"""About the most nodes that an overview draws on screen. Nodes that would overlap are left out."""
_HEAVY_EDGES = 60


@dataclass
class Marks:
    """What stands out."""

    selected: int | None = None
    hovered: int | None = None
    path: list[int] = field(default_factory=list)
    """The nodes that a followed row passes."""
    feature: int | None = None
    """The feature that is being looked for."""


class TreeDrawing:
    def __init__(self, faces: cards.Cards, layout: TreeLayout) -> None:
        self.cards, self.layout, self.outline = faces, layout, faces.outline
        last = layout.levels[-1]
        end = cards.WIDTH + _FOLD_WIDTH if self.outline.is_split[last].any() else cards.LEAF_WIDTH
        self.size = QSizeF((len(layout.levels) - 1) * COLUMN + end, layout.breadth * ROW + cards.HEIGHT)
        self._edge_widths = _WIDEST_EDGE * self.outline.carried / (float(self.outline.carried[0]) or 1)
        heavy = np.flatnonzero((self._edge_widths > 1.5) & ~np.isnan(layout.place))[1:]
        self._heavy = heavy[np.argsort(-self._edge_widths[heavy])[:_HEAVY_EDGES]].tolist()
        self._lettering = Lettering(0.78)

    def box(self, node: int) -> QRectF:
        width = cards.WIDTH if self.outline.is_split[node] else cards.LEAF_WIDTH
        return QRectF(self.outline.depth[node] * COLUMN, self.layout.place[node] * ROW, width, cards.HEIGHT)

    def fold_box(self, node: int) -> QRectF:
        box, is_open = self.box(node), self.layout.is_open[node]
        left, width = (box.right() - 3, 16) if is_open else (box.right() + 3, _FOLD_WIDTH - 3)
        return QRectF(left, box.center().y() - 8, width, 16)

    def node_near(self, point: QPointF, reach: float) -> int | None:
        """The node whose card or fold handle is within `reach` above or below a point."""
        depth = math.floor(point.x() / COLUMN)
        if not 0 <= depth < len(self.layout.levels):
            return None
        node = self.layout.nearest(depth, (point.y() - cards.HEIGHT / 2) / ROW)
        on_fold = self.outline.is_split[node] and self.fold_box(node).contains(point)
        return node if on_fold or self.box(node).adjusted(0, -reach, 0, reach).contains(point) else None

    def paint(
        self, painter: QPainter, camera: Camera, marks: Marks, check: Callable[[], object] = lambda: None
    ) -> None:
        """`check` is called now and then, and may raise to give up."""
        seen = camera.seen
        first, last = math.floor(seen.left() / COLUMN), math.floor(seen.right() / COLUMN) + 1
        depths = range(max(0, first), min(len(self.layout.levels), last + 1))
        low, high = seen.top() / ROW - 1, seen.bottom() / ROW
        painter.save()
        if camera.zoom >= CARD_ZOOM:
            nodes = [node for depth in depths for node in self.layout.between(depth, low, high).tolist()]
            self._paint_cards(painter, camera, nodes, marks, check)
        elif depths:
            self._paint_overview(painter, camera, self._thinned(camera, depths, low, high), marks)
        painter.restore()

    def _paint_cards(
        self, painter: QPainter, camera: Camera, nodes: list[int], marks: Marks, check: Callable[[], object]
    ) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(camera.left, camera.top)
        painter.scale(camera.zoom, camera.zoom)
        detailed, lit, seen = camera.zoom >= _DETAIL_ZOOM, set(marks.path), camera.seen
        for node in sorted(nodes, key=lit.__contains__):
            check()
            if node:
                ink = (
                    theme.colour("accent")
                    if node in lit
                    else self.cards.colour(self.cards.tones[node], 0.3, 0.55)
                )
                width = max(self._edge_widths[node], 3 * (node in lit), 1 / camera.zoom)
                _paint_edge(painter, *self._edge_ends(node), ink, width, seen)
        for node in nodes:
            check()
            box = self.box(node)
            if not seen.intersects(box.adjusted(-GAP, 0, GAP, 0)):
                continue
            self.cards.paint(painter, node, box, self._ring(node, marks, lit), detailed=detailed)
            if node and detailed:
                self._label_edge(painter, node, box)
            is_open = bool(self.layout.is_open[node])
            if self.outline.is_split[node] and (not is_open or node == marks.hovered):
                self.cards.paint_fold(painter, node, self.fold_box(node), is_open)

    def _ring(self, node: int, marks: Marks, lit: set[int]) -> QColor | None:
        if node == marks.selected:
            return theme.colour("text")
        if self.outline.tree.feature[node] == marks.feature:
            return theme.series_colour(6)
        return theme.colour("accent") if node in lit else None

    def _is_yes(self, node: int) -> bool:
        return bool(self.outline.tree.left[self.outline.parent[node]] == node)

    def _edge_ends(self, node: int) -> tuple[QPointF, QPointF]:
        """Two siblings' edges leave their parent side by side, together as wide as the edge that came in."""
        parent = self.outline.parent[node]
        start, end = self.box(parent), self.box(node)
        shift = (self._edge_widths[parent] - self._edge_widths[node]) / (-2 if self._is_yes(node) else 2)
        return QPointF(start.right(), start.center().y() + shift), QPointF(end.left(), end.center().y())

    def _label_edge(self, painter: QPainter, node: int, box: QRectF) -> None:
        yes = self._is_yes(node)
        takes_missing = bool(self.outline.tree.flags[self.outline.parent[node]] & MISSING_LEFT) == yes
        words = ["yes" if yes else "no", *["missing"] * takes_missing]
        # On the outer side of the edge, where neither it nor its sibling passes.
        clear = max(self._edge_widths[node], 2) / 2 + 1
        top = box.center().y() + (-clear - 10 * len(words) if yes else clear)
        for line, word in enumerate(words):
            place = QRectF(box.left() - GAP, top + 10 * line - yes, GAP - 3, 10)
            self._lettering.write(painter, place, word, "muted", RIGHT)

    def _thinned(self, camera: Camera, depths: range, low: float, high: float) -> np.ndarray:
        """The nodes in sight, at most one in each band of a few pixels."""
        layout = self.layout
        crowds = np.array([len(layout.between(depth, low, high)) for depth in depths])
        most = _OVERVIEW_MARKS * max(1.0, camera.screen.height() / 1500) ** 2
        pixels = 2.0
        while np.minimum(crowds, max(1, camera.screen.height() / pixels)).sum() > max(most, len(crowds)):
            pixels *= 1.5
        band = pixels / (ROW * camera.zoom)
        # Bands are fixed to the tree, not to the screen, so that panning does not make the marks flicker.
        edges = band * np.arange(math.floor(low / band), math.ceil(high / band) + 1)
        kept = []
        for depth, crowd in zip(depths, crowds, strict=True):
            if band <= 1 or crowd <= 4:
                kept.append(layout.between(depth, low, high))
            else:
                places = np.searchsorted(layout.level_places[depth], edges)
                kept.append(layout.levels[depth][places[:-1][np.diff(places) > 0]])
        return np.concatenate(kept)

    def _paint_overview(self, painter: QPainter, camera: Camera, nodes: np.ndarray, marks: Marks) -> None:
        outline, layout = self.outline, self.layout
        width = max(2.0, cards.LEAF_WIDTH * camera.zoom_x * min(1.0, max(0.25, camera.zoom / camera.zoom_x)))
        height = max(2.0, cards.HEIGHT * camera.zoom)

        def at(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            across = outline.depth[chosen] * COLUMN * camera.zoom_x + camera.left
            return across, (layout.place[chosen] * ROW + cards.HEIGHT / 2) * camera.zoom + camera.top

        def edges(children: np.ndarray) -> list[QLineF]:
            (start_x, start_y), end = at(outline.parent[children]), at(children)
            return list(map(QLineF, *(part.tolist() for part in (start_x + width, start_y, *end))))

        def dot(chosen: np.ndarray, ink: QColor, margin: float = 0) -> None:
            across, down = at(chosen)
            size = width + 2 * margin, height + 2 * margin
            corners = zip((across - margin).tolist(), (down - size[1] / 2).tolist(), strict=True)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(ink)
            painter.drawRects([QRectF(x, y, *size) for x, y in corners])

        def thick(children: list[int], ink: QColor, least: float) -> None:
            for node, line in zip(children, edges(np.array(children, np.intp)), strict=True):
                painter.setPen(
                    QPen(ink, max(least, self._edge_widths[node] * CARD_ZOOM), c=Qt.PenCapStyle.FlatCap)
                )
                painter.drawLine(line)

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.colour("faint", 0.5), 0))
        painter.drawLines(edges(nodes[nodes > 0]))
        thick(self._heavy, theme.colour("faint", 0.6), 1)
        thick([node for node in marks.path[1:] if layout.shows(node)], theme.colour("accent"), 2)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        tones = self.cards.tones[nodes]
        for tone in np.unique(tones).tolist():
            dot(nodes[tones == tone], self.cards.colour(tone, 0.35, 1.0))
        if marks.feature is not None:
            found = np.flatnonzero(outline.tree.feature == marks.feature)
            down = at(found)[1]
            found = found[(down > 0) & (down < camera.screen.height())]
            dot(found[:: len(found) // _OVERVIEW_MARKS + 1], theme.series_colour(6), 1)
        if marks.selected is not None and layout.shows(marks.selected):
            dot(np.array([marks.selected]), theme.colour("text"), 2)


def _paint_edge(
    painter: QPainter, start: QPointF, end: QPointF, ink: QColor, width: float, seen: QRectF
) -> None:
    # An end far out of sight is brought nearer: stroking costs by the length, seen or not.
    low, high = seen.top() - 2 * seen.height(), seen.bottom() + 2 * seen.height()
    start_y, end_y = (min(high, max(low, point.y())) for point in (start, end))
    if max(start_y, end_y) < seen.top() - ROW or min(start_y, end_y) > seen.bottom() + ROW:
        return
    path, middle = QPainterPath(QPointF(start.x(), start_y)), start.x() + GAP * 0.45
    path.cubicTo(middle, start_y, middle, end_y, end.x(), end_y)
    painter.strokePath(path, QPen(ink, width, c=Qt.PenCapStyle.FlatCap))
