"""Charts side by side, which share a viewport and are drawn only while in sight."""

import math
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from .. import theme
from .card import ChartCard
from .lines import Line
from .viewport import Viewport

_LEAST_WIDTH, _LEAST_HEIGHT = 400, 190


class ChartGrid(QScrollArea):
    """Cards exist only for the charts in sight, so a run may have thousands of metrics."""

    save_requested = Signal(ChartCard)

    def __init__(self, lines_of: Callable[[str], list[Line]]) -> None:
        super().__init__()
        self.view = Viewport(self)
        self.view.changed.connect(self.redraw)
        self.names: Sequence[str] = ()
        self.marks: list[tuple[int, str]] = []
        self.cards: dict[str, ChartCard] = {}
        self._titles: Mapping[str, str] = {}
        self._lines_of = lines_of
        self._spare: list[ChartCard] = []
        self._enlarged: str | None = None
        self._sheet = QWidget()
        self._sheet.setObjectName("scrolled")
        self.setWidget(self._sheet)
        self.setAccessibleName("Charts")
        self.verticalScrollBar().valueChanged.connect(self._on_scrolled)

    def show_charts(self, names: Sequence[str], titles: Mapping[str, str] | None = None) -> None:
        """Draw these charts with their lines as they are now."""
        self.names, self._titles = names, titles or {}
        self._place_cards()
        self.redraw()

    def redraw(self) -> None:
        for card in self.cards.values():
            card.chart.lines, card.chart.marks = self._lines_of(card.name), self.marks
        if spans := [line.span for card in self.cards.values() for line in card.chart.lines]:
            self.view.set_whole(min(start for start, _ in spans), max(end for _, end in spans))
        for card in self.cards.values():
            card.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._on_scrolled()

    def _on_scrolled(self) -> None:
        before = set(self.cards)
        self._place_cards()
        if set(self.cards) - before:
            self.redraw()

    def _place_cards(self) -> None:
        names = [self._enlarged] if self._enlarged and self._enlarged in self.names else self.names
        places, height = self._places(names)
        self._sheet.resize(self.viewport().width(), height)
        sight = self.viewport().rect().translated(0, self.verticalScrollBar().value())
        places = {name: place for name, place in places.items() if place.intersects(sight)}
        self._spare += [self.cards.pop(name) for name in set(self.cards) - set(places)]
        for name, place in places.items():
            if name not in self.cards:
                self.cards[name] = self._spare.pop() if self._spare else self._new_card()
                self.cards[name].chart.lines = []
            card = self.cards[name]
            card.set_name(name, self._titles.get(name, ""))
            card.chart.wheel_zooms = height <= sight.height()
            card.setGeometry(place)
            card.show()
        for card in self._spare:
            card.hide()
            card.chart.lines, card.chart.shapes, card.legend.entries = [], [], []

    def _places(self, names: Sequence[str]) -> tuple[dict[str, QRect], int]:
        gap, size = theme.SPACING, self.viewport().size()
        room = size.width() - 2 * theme.MARGIN + gap
        across = max(1, min(room // _LEAST_WIDTH, len(names), 2 if len(names) == 4 else 4))
        rows = max(1, math.ceil(len(names) / across))
        height = (size.height() + gap) // rows
        scrolls = rows > 1 and height < _LEAST_HEIGHT
        if scrolls:
            # A row that peeks in from below shows that there are more.
            height = max(
                _LEAST_HEIGHT, round(size.height() / (max(1, size.height() // _LEAST_HEIGHT) + 0.25))
            )
        # With one chart short of full rows, the leading one takes the spare place.
        lead = int(rows * across - len(names) == 1 and not scrolls)
        places = {}
        for number, name in enumerate(names):
            down, along = divmod(number + (lead if number else 0), across)
            width = room // across * (1 + (0 if number else lead))
            places[name] = QRect(
                theme.MARGIN + along * (room // across), down * height, width - gap, height - gap
            )
        return places, rows * height - gap

    def _new_card(self) -> ChartCard:
        card = ChartCard(self.view)
        card.setParent(self._sheet)
        card.enlarge_requested.connect(self._toggle_enlarged)
        card.chart.save_requested.connect(lambda: self.save_requested.emit(card))
        return card

    def _toggle_enlarged(self, name: str) -> None:
        self._enlarged = None if self._enlarged == name else name
        self.show_charts(self.names, self._titles)
