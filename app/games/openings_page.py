"""How often each opening was played as training went on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSpinBox, QWidget

from ...experiments.play.openings import Openings, popular_openings
from .. import theme
from ..widgets.controls import STRETCH, column, row
from ..widgets.labels import ElidedLabel, Label, as_html
from ..widgets.plot import Plot, pen, pg
from ..widgets.table import Column, Table

if TYPE_CHECKING:
    from ...engines.games.game import Game
    from ...engines.selfplay.records import Games


class OpeningsPage(QWidget):
    chosen = Signal(object)
    """An opening's moves."""

    def __init__(self) -> None:
        super().__init__()
        self.openings: Openings | None = None
        self._source: tuple[Games, Game] | None = None
        self.length = QSpinBox(minimum=1, maximum=6)
        self.length.setAccessibleName("Moves in an opening")
        self.summary = ElidedLabel(tone="muted")
        self.plot = Plot("Openings", x_label="step", y_label="% of games")
        self.table = Table("Openings")
        self.table.setFixedHeight(7 * self.table.verticalHeader().defaultSectionSize() + 10)
        heading = row(Label("Moves", tone="muted"), self.length, STRETCH, self.summary)
        self.setLayout(column(heading, self.plot, self.table, spacing=6))
        self.length.valueChanged.connect(self._draw)
        self.table.selectionModel().selectionChanged.connect(self._on_selected)
        theme.events.changed.connect(self._draw)

    def show_games(self, games: Games, game: Game) -> None:
        self._source = games, game
        self._draw()

    def _draw(self) -> None:
        if self._source is None:
            return
        (games, game), place = self._source, self.table.selected_row
        picked = self.openings.lines[place] if self.openings and place is not None else None
        self.openings = found = popular_openings(games, game, self.length.value())
        names = [" ".join(map(game.move_text, line)) for line in found.lines]
        self.summary.setText(f"{found.games:,} self-play games. Mirror images count as one.")
        self.plot.item.clear()
        top, taken = max(1.0, 105 * found.shares.max(initial=0)), []
        # Labels are stacked from the bottom, so that they stay in the order of their lines.
        for index in sorted(range(len(names)), key=lambda index: found.shares[index, -1]):
            name, shares, colour = names[index], 100 * found.shares[index], theme.series_colour(index)
            dots = {"symbol": "o", "symbolSize": 4, "symbolPen": None, "symbolBrush": colour}
            self.plot.item.plot(found.steps, shares, pen=pen(colour, width=1.6), antialias=True, **dots)
            height = max(shares[-1], taken[-1] + 0.065 * top) if taken else shares[-1]
            taken.append(height)
            label = pg.TextItem(
                html=f"<span style='color: {colour.name()}'>{as_html(name)}</span>", anchor=(0, 0.5)
            )
            label.setPos(found.steps[-1], height)
            self.plot.item.addItem(label)
        if names:
            room = max(1.0, found.steps[-1]) * (1.03 + 0.02 * max(map(len, names)))
            self.plot.box.setRange(
                xRange=(0, room), yRange=(0, max(top, max(taken) + 0.04 * top)), padding=0.02
            )

        columns = [
            Column("Opening", lambda at: names[at], 0),
            Column("Games", lambda at: f"{found.counts[at]:,}", 80, True),
            Column("At first", lambda at: f"{found.shares[at, 0]:.0%}", 80, True, "Of the earliest games"),
            Column("Lately", lambda at: f"{found.shares[at, -1]:.0%}", 80, True, "Of the newest games"),
        ]
        # The same opening stays selected, which is no new choice.
        self.blockSignals(True)
        self.table.replace_rows(
            columns, len(names), found.lines.index(picked) if picked in found.lines else None
        )
        self.blockSignals(False)

    def _on_selected(self) -> None:
        if self.openings and (place := self.table.selected_row) is not None:
            self.chosen.emit(self.openings.lines[place])
