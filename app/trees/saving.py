"""A picture of a whole tree, as far as it is unfolded."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtWidgets import QWidget

from ...experiments.inspection.layout import TreeLayout
from ...experiments.inspection.outline import TreeOutline
from ..widgets.pictures import save_painting
from .camera import CARD_ZOOM, Camera
from .cards import Cards
from .drawing import Marks, TreeDrawing

_MARGIN = 30
_MOST_AREA, _MOST_SIDE = 12e6, 16_000
"""For a PNG, which has two pixels to each of these."""
_MOST_SVG_NODES = 10_000
_OVERVIEW = QSizeF(2400, 3200)


def save_tree(
    widget: QWidget,
    outline: TreeOutline,
    layout: TreeLayout,
    marks: Marks,
    path: Path,
    check: Callable[[], object],
) -> None:
    """For any thread. A tree too large for its cards to be read is saved as an overview."""
    drawing = TreeDrawing(Cards(outline), layout)
    width, height = drawing.size.toTuple()
    if path.suffix.lower() == ".svg":
        zoom = float(sum(map(len, layout.levels)) <= _MOST_SVG_NODES)
    else:
        zoom = min(1.0, math.sqrt(_MOST_AREA / (width * height)), _MOST_SIDE / max(width, height))
    screen = drawing.size * zoom + QSizeF(_MARGIN, _MARGIN) if zoom >= CARD_ZOOM else _OVERVIEW
    camera = Camera(drawing.size, screen)
    camera.fit()
    marks = replace(marks, hovered=None, selected=None)
    save_painting(
        widget, QRectF(QPointF(), screen), lambda painter: drawing.paint(painter, camera, marks, check), path
    )
