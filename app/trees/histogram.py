"""A feature's histogram at a node, with the split on it."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from ...experiments.inspection.node_rows import Histogram
from .. import theme
from ..inspection.inks import OTHER_CLASSES, class_colour, count_text, rows_text
from ..widgets.figure import PaintedFigure
from ..widgets.lettering import CENTRE, LEFT, RIGHT, Lettering
from ..widgets.numbers import number_text

_LINE = 16.0


class HistogramChart(PaintedFigure):
    """Numbers stand as columns and categories lie as rows. Bars stack the classes, or dots mark the mean target."""

    def __init__(self) -> None:
        super().__init__("Histogram of the split's feature")
        self.histogram: Histogram | None = None
        self._question = ""
        self._coloured: list[int] = []
        self._lettering = Lettering(0.85)

    def show_histogram(
        self, histogram: Histogram | None, question: str = "", coloured: Sequence[int] = ()
    ) -> None:
        """`coloured` are the classes to tell apart. The rest are stacked as one, in grey."""
        self.histogram, self._question, self._coloured = histogram, question, list(coloured)
        self.setVisible(histogram is not None)
        if histogram:
            self.setFixedHeight(124 if histogram.ends else round(_LINE * (len(histogram.names) + 0.5)) + 2)
        self.update()

    def _slot(self, histogram: Histogram, bar: int) -> QRectF:
        """The room for a bar at its longest."""
        is_missing = histogram.has_missing and bar == len(histogram.names) - 1
        if histogram.ends is None:
            top = _LINE * (bar + 0.5 * (bar >= histogram.yes_bars))
            return QRectF(self.width() * 0.46, top + 2, self.width() * 0.54 - 40, _LINE - 4)
        width = (self.width() - 46 * histogram.has_missing) / max(
            1, len(histogram.names) - histogram.has_missing
        )
        left, width = (self.width() - 28, 14) if is_missing else (bar * width, width - (width > 4))
        return QRectF(left, _LINE + 4, width, self.height() - 2 * _LINE - 4)

    def paint(self, painter: QPainter) -> None:
        if (histogram := self.histogram) is None:
            return
        self._paint_bars(painter, histogram)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if histogram.counts.shape[1] == 1 and not np.isnan(histogram.mean_target).all():
            self._paint_means(painter, histogram)
        if histogram.ends is None:
            self._label_categories(painter, histogram)
        else:
            self._label_numbers(painter, histogram, histogram.ends)

    def _paint_bars(self, painter: QPainter, histogram: Histogram) -> None:
        totals, own = histogram.counts.sum(axis=1), histogram.counts[:, self._coloured]
        shares = np.column_stack([own, totals - own.sum(axis=1)]) / totals.max()
        inks = [*map(class_colour, self._coloured), class_colour(OTHER_CLASSES)]
        ends = shares.cumsum(axis=1)
        for bar, kind in np.argwhere(shares).tolist():
            slot, share, end = self._slot(histogram, bar), shares[bar, kind], ends[bar, kind]
            if histogram.ends is None:
                box = QRectF(
                    slot.x() + (end - share) * slot.width(),
                    slot.y(),
                    max(1, share * slot.width()),
                    slot.height(),
                )
            else:
                box = QRectF(
                    slot.x(),
                    slot.bottom() - max(1, end * slot.height()),
                    slot.width(),
                    max(1, share * slot.height()),
                )
            painter.fillRect(box, inks[kind])

    def _paint_means(self, painter: QPainter, histogram: Histogram) -> None:
        means = histogram.mean_target
        levels = 0.05 + 0.9 * (means - np.nanmin(means)) / (np.nanmax(means) - np.nanmin(means) or 1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.series_colour(1))
        for bar in np.flatnonzero(~np.isnan(means)).tolist():
            slot = self._slot(histogram, bar)
            if histogram.ends is None:
                point = QPointF(slot.left() + levels[bar] * slot.width(), slot.center().y())
            else:
                point = QPointF(slot.center().x(), slot.bottom() - levels[bar] * slot.height())
            painter.drawEllipse(point, 2.5, 2.5)

    def _label_numbers(self, painter: QPainter, histogram: Histogram, ends: tuple[str, str]) -> None:
        write, width = self._lettering.write, self.width() - 46 * histogram.has_missing
        foot = self.height() - _LINE
        write(painter, QRectF(0, foot, width / 2, _LINE), ends[0], "muted")
        write(painter, QRectF(width / 2, foot, width / 2, _LINE), ends[1], "muted", RIGHT)
        if histogram.has_missing:
            write(painter, QRectF(width + 2, foot, 46, _LINE), "missing", "muted", CENTRE)
        x = max(
            1,
            min(width - 1, width * histogram.yes_bars / max(1, len(histogram.names) - histogram.has_missing)),
        )
        painter.setPen(QPen(theme.colour("text"), 1.5))
        painter.drawLine(QLineF(x, 2, x, foot))
        if x > width / 2:
            write(painter, QRectF(0, 0, x - 5, _LINE), f"yes: {self._question}", "text", RIGHT)
        else:
            write(painter, QRectF(x + 5, 0, width - x, _LINE), f"← yes: {self._question}", "text", LEFT)

    def _label_categories(self, painter: QPainter, histogram: Histogram) -> None:
        write = self._lettering.write
        for bar, name in enumerate(histogram.names):
            slot = self._slot(histogram, bar)
            is_missing = histogram.has_missing and bar == len(histogram.names) - 1
            if bar in (0, histogram.yes_bars) and not is_missing:
                write(
                    painter,
                    QRectF(0, slot.y(), 24, slot.height()),
                    "yes" if bar < histogram.yes_bars else "no",
                    "muted",
                )
            write(painter, QRectF(24, slot.y(), slot.x() - 29, slot.height()), name, "text", RIGHT)
            count = count_text(histogram.counts[bar].sum())
            write(painter, QRectF(slot.right(), slot.y(), 40, slot.height()), count, "muted", RIGHT)
        y = _LINE * (histogram.yes_bars + 0.25)
        painter.setPen(QPen(theme.colour("text"), 1.5))
        painter.drawLine(QLineF(0, y, self.width(), y))

    def tip_at(self, point: QPointF) -> str:
        if (histogram := self.histogram) is None:
            return ""
        offsets = [self._slot(histogram, bar).center() - point for bar in range(len(histogram.names))]
        bar = int(np.argmin([abs(offset.x() if histogram.ends else offset.y()) for offset in offsets]))
        text = f"{histogram.names[bar]}: {rows_text(int(histogram.counts[bar].sum()))}"
        if histogram.counts.shape[1] == 1 and not np.isnan(histogram.mean_target[bar]):
            text += f", mean target {number_text(float(histogram.mean_target[bar]))}"
        return text
