"""The drawing of a search tree's outline, in which nodes are selected, opened and closed."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QLinearGradient,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QScrollArea, QToolTip, QWidget

from ...experiments.play.outline import COLUMN, MARGIN, NODE_HEIGHT, NODE_WIDTH, ROW, Branch, value_colour
from ...experiments.play.report import Moves
from .. import theme
from ..board.looks import pixel_font
from ..widgets.labels import as_html

_INK = QColor("#14191c")
_KEY = """An edge is as wide as its visits. Green is the principal variation, and amber the simulations under way.
Click a node to see its position, +N for more of its moves, and twice to close it."""
_MORE = 5
"""How many more children each request for them shows."""


class TreeCanvas(QWidget):
    """Arrow keys move the selection, and + and - open and close it."""

    selected = Signal(object)
    """A path."""
    opened = Signal(object, int)
    """A path, and how many of its children to show."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Search tree")
        self.setToolTip(as_html(_KEY))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.root: Branch | None = None
        self.selection: Moves = ()
        self.branches: dict[Moves, Branch] = {}
        self._trails: set[Moves] = set()
        self._sought: Moves = ()
        """The node that was last scrolled into sight."""
        self._side = ""
        self.area = QScrollArea(widgetResizable=True)
        self.area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.area.setWidget(self)
        self.setAutoFillBackground(False)
        theme.events.changed.connect(self.update)

    @property
    def room(self) -> tuple[int, int]:
        """The rows and columns of nodes that fit without scrolling."""
        size = self.area.size() - QSize(MARGIN, MARGIN + 12)
        return max(3, size.height() // ROW), max(3, size.width() // COLUMN)

    def show_tree(self, root: Branch, side: str, selection: Moves, trails: Sequence[Moves] = ()) -> None:
        """`side` names the root's player. `trails` are the paths of simulations under way."""
        sought = selection or (trails[-1] if trails else ())
        moved, self._sought = sought != self._sought, sought
        self.root, self._side, self.selection = root, side, selection
        self.branches = {branch.path: branch for branch in root.walk()}
        self._trails = {trail[:depth] for trail in trails for depth in range(len(trail) + 1)}
        self.setMinimumSize(*root.size())
        self.resize(self.minimumSize().expandedTo(self.area.viewport().size()))
        if moved and sought in self.branches:
            centre = self.box(self.branches[sought]).center().toPoint()
            self.area.ensureVisible(centre.x(), centre.y(), COLUMN, ROW)
        self.update()

    def clear(self) -> None:
        self.root, self.branches = None, {}
        self.update()

    def box(self, branch: Branch) -> QRectF:
        return QRectF(branch.x, branch.y - NODE_HEIGHT / 2, NODE_WIDTH, NODE_HEIGHT)

    def badge(self, branch: Branch) -> QRectF:
        """Where a node with hidden children offers them, below any edges."""
        digits = len(str(branch.hidden))
        return QRectF(
            branch.x + NODE_WIDTH + 1, branch.y + (2 if branch.children else -6), 11 + 6 * digits, 12
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.root is None:
            return
        exposed = QRectF(event.rect()).adjusted(-COLUMN, -ROW, COLUMN, ROW)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_key(painter)
            for child, points, width in self.root.edges():
                curve = QPainterPath(QPointF(*points[0]))
                curve.cubicTo(*points[1], *points[2], *points[3])
                if exposed.intersects(curve.controlPointRect().adjusted(0, -1, 0, 1)):
                    painter.strokePath(curve, self._edge_pen(child, width))
            for branch in self.branches.values():
                if exposed.intersects(self.box(branch)):
                    self._paint_node(painter, branch)

    def _paint_key(self, painter: QPainter) -> None:
        """Nothing but the root is ever in the first column, so one of its corners is free."""
        assert self.root
        top = MARGIN if self.root.y > 64 else self.root.y + ROW
        bar = QRectF(MARGIN, top + 15, NODE_WIDTH + 14, 6)
        shading = QLinearGradient(bar.topLeft(), bar.topRight())
        for stop in range(9):
            shading.setColorAt(stop / 8, QColor(value_colour(1 - stop / 4)))
        painter.fillRect(bar, shading)
        painter.setFont(pixel_font(10))
        painter.setPen(theme.colour("muted"))
        painter.drawText(bar.adjusted(0, -16, 0, -6), Qt.AlignmentFlag.AlignVCenter, f"For {self._side}")
        for word, end in (("good", Qt.AlignmentFlag.AlignLeft), ("bad", Qt.AlignmentFlag.AlignRight)):
            painter.drawText(bar.adjusted(0, 7, 0, 15), end, word)

    def _edge_pen(self, child: Branch, width: float) -> QPen:
        if child.path in self._trails:
            colour, width = theme.colour("warning", 0.85), max(width, 2.5)
        else:
            colour = theme.colour("accent", 0.8) if child.principal else theme.colour("faint", 0.5)
        return QPen(colour, width, c=Qt.PenCapStyle.FlatCap)

    def _paint_node(self, painter: QPainter, branch: Branch) -> None:
        box, fresh = self.box(branch), branch.value is None
        if branch.path == self.selection:
            painter.setPen(QPen(theme.colour("text"), 2 if self.hasFocus() else 1.3))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box.adjusted(-2.5, -2.5, 2.5, 2.5), 7, 7)
        if fresh:
            painter.setPen(QPen(theme.colour("muted"), 1, Qt.PenStyle.DashLine))
        else:
            painter.setPen(QPen(theme.colour("accent"), 1.6) if branch.principal else Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("surface") if fresh else QColor(branch.colour))
        painter.drawRoundedRect(box, 5, 5)
        painter.setPen(theme.colour("text") if fresh else _INK)
        inner, middle = box.adjusted(5, 0, -4, 0), Qt.AlignmentFlag.AlignVCenter
        painter.setFont(pixel_font(11 if len(branch.name) < 3 else 10, bold=True))
        painter.drawText(inner, middle, branch.name)
        painter.setFont(pixel_font(10))
        painter.drawText(inner, middle | Qt.AlignmentFlag.AlignRight, branch.caption)
        painter.setFont(pixel_font(9))
        if branch.hidden:
            _paint_badge(painter, self.badge(branch), f"+{branch.hidden}", "raised", "muted")
        if branch.row and branch.row.virtual_loss:
            place = QRectF(box.left() - 15, box.top() - 5, 19, 12)
            _paint_badge(painter, place, f"−{branch.row.virtual_loss}", "warning", "surface")

    def _branch_at(self, point: QPoint | QPointF) -> Branch | None:
        return next((each for each in self.branches.values() if self.box(each).contains(point)), None)

    def _open(self, branch: Branch) -> None:
        self.opened.emit(branch.path, len(branch.children) + _MORE)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for branch in self.branches.values():
            if branch.hidden and self.badge(branch).contains(event.position()):
                return self._open(branch)
        branch = self._branch_at(event.position())
        self.selected.emit(branch.path if branch else ())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (branch := self._branch_at(event.position())) is None:
            self.mousePressEvent(event)
        elif branch.children:
            self.opened.emit(branch.path, 0)
        else:
            self._open(branch)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, branch = event.key(), self.branches.get(self.selection)
        if branch is None:
            super().keyPressEvent(event)
        elif key == Qt.Key.Key_Right and branch.children:
            self.selected.emit(branch.children[0].path)
        elif key in (Qt.Key.Key_Right, Qt.Key.Key_Plus, Qt.Key.Key_Equal):
            self._open(branch)
        elif key == Qt.Key.Key_Minus:
            self.opened.emit(branch.path, 0)
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Escape):
            self.selected.emit(branch.path[:-1] if key == Qt.Key.Key_Left else ())
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            peers = [path for path in self.branches if len(path) == len(branch.path)]
            self.selected.emit(
                peers[(peers.index(branch.path) + (key == Qt.Key.Key_Down or -1)) % len(peers)]
            )
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (branch := self._branch_at(event.pos())):
            facts = [f"{branch.name}: {branch.visits:,} visits"]
            facts += [] if branch.value is None else [f"Value {branch.value:+.3f} for {self._side}"]
            facts += [f"Prior {branch.row.prior:.1%}"] if branch.row else []
            QToolTip.showText(event.globalPos(), as_html("\n".join(facts)), self)
            return True
        return super().event(event)


def _paint_badge(painter: QPainter, place: QRectF, text: str, fill: str, ink: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.colour(fill))
    painter.drawRoundedRect(place, 6, 6)
    painter.setPen(theme.colour(ink))
    painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)
