"""What the pages for classes, values and rankings have in common."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from .. import theme
from ..widgets.controls import column, row
from .tiles import Tiles
from .worst import WorstRows


class Page(QWidget):
    """Figures on top, then charts over the worst rows."""

    baseline = ""
    """What the trivial model is, in words."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles, self.worst = Tiles(), WorstRows()

    def arrange(self, charts: Sequence[QWidget], aside: QWidget | None = None) -> None:
        upper, layout = QWidget(), row()
        for chart in charts:
            layout.addWidget(chart, 1)
        upper.setLayout(layout)
        body = stacked(upper, self.worst)
        body.setSizes([540, 460])
        across = QSplitter(childrenCollapsible=False, handleWidth=theme.MARGIN + 4)
        if aside:
            across.addWidget(aside)
        across.addWidget(body)
        across.setSizes([3900, 6100])
        layout = column(self.tiles, across, spacing=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)


def stacked(upper: QWidget, lower: QWidget) -> QSplitter:
    splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=6)
    splitter.addWidget(upper)
    splitter.addWidget(lower)
    return splitter
