"""A run's finished games, with filters."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from ...engines.selfplay.records import Games
from ...experiments.play.browsing import GameFilter, opponent_text, outcome_text
from ..widgets.controls import STRETCH, column, row
from ..widgets.labels import ElidedLabel, Label
from ..widgets.table import Column, Table

if TYPE_CHECKING:
    from ...engines.games.game import Game


class GameList(QWidget):
    chosen = Signal(int)
    """An index into `games`."""

    def __init__(self) -> None:
        super().__init__()
        self.games = Games.of()
        self.rows = np.zeros(0, np.int64)
        self._game: Game | None = None
        self._number: int | None = None
        self.kind, self.winner = QComboBox(), QComboBox()
        self.kind.setAccessibleName("Kind of game")
        for caption, arena in (("All", None), ("Self-play", False), ("Arena", True)):
            self.kind.addItem(caption, arena)
        self.winner.setAccessibleName("Result")
        self.winner.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.lengths, self.steps = self._range("moves", 9999), self._range("step", 99_999_999)
        self.table = Table("Games")
        self.summary = ElidedLabel(tone="muted", scale="small")
        filters = row(self.kind, self.winner, STRETCH, spacing=4)
        for name, (least, most) in (("Moves", self.lengths), ("Step", self.steps)):
            filters.addSpacing(4)
            filters.addLayout(row(Label(name, tone="muted"), least, most, spacing=4))
        self.setLayout(column(filters, self.table, self.summary, spacing=6))
        for box in (self.kind, self.winner):
            box.currentIndexChanged.connect(self._filter)
        self.table.selectionModel().selectionChanged.connect(self._on_selected)

    def show_games(self, games: Games, game: Game) -> None:
        bar = self.table.verticalScrollBar()
        # New games come in on top, and must not push along the rows that someone is looking at.
        held = len(self.rows) and (bar.value() or self._number is not None)
        top = self.games.numbers[self.rows[bar.value()]] if held else math.inf
        self.games, self._game = games, game
        if not self.winner.count():
            self.winner.addItem("Any result", None)
            for caption, winner in (
                (f"{game.players[0]} won", 1),
                (f"{game.players[1]} won", -1),
                ("Drawn", 0),
            ):
                self.winner.addItem(caption, winner)
        self._filter()
        bar.setValue(int(np.count_nonzero(games.numbers[self.rows] > top)))

    def choose_none(self) -> None:
        self._number = None
        self.table.clearSelection()

    def _range(self, unit: str, limit: int) -> tuple[QSpinBox, QSpinBox]:
        boxes = QSpinBox(), QSpinBox()
        for box, end in zip(boxes, ("from", "to"), strict=True):
            # The value below the range shows the word, and means no bound.
            box.setRange(-1, limit)
            box.setValue(-1)
            box.setSpecialValueText(end)
            box.setAccessibleName(f"{unit.capitalize()}, {end}")
            box.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 7))
            box.valueChanged.connect(self._filter)
        return boxes

    def _filter(self) -> None:
        games, game = self.games, self._game
        if game is None:
            return
        bounds = [
            (least.value(), math.inf if most.value() < 0 else most.value())
            for least, most in (self.lengths, self.steps)
        ]
        self.rows = GameFilter(self.kind.currentData(), self.winner.currentData(), *bounds).rows(games)
        place = np.flatnonzero(games.numbers[self.rows] == self._number)
        self.table.replace_rows(self._columns(game), len(self.rows), int(place[0]) if len(place) else None)
        if not len(self.rows):
            self.summary.setText(
                "No game passes these filters." if len(games) else "No game has finished yet."
            )
            return
        winners, (first, second) = np.sign(games.scores[self.rows]), game.players
        self.summary.setText(
            f"{len(self.rows):,} of {len(games):,} kept games. {first} won {np.mean(winners > 0):.0%}, {second} "
            f"{np.mean(winners < 0):.0%}. {games.lengths[self.rows].mean():.0f} moves on average."
        )

    def _columns(self, game: Game) -> list[Column]:
        games, rows = self.games, self.rows

        def opening(at: int) -> str:
            return " ".join(map(game.move_text, games.moves[games.span(rows[at])][:16]))

        return [
            Column(
                "Step", lambda at: f"{games.steps[rows[at]]:,}", 56, True, "The checkpoint that played it"
            ),
            Column("Played as", lambda at: opponent_text(games, rows[at], game), 180),
            Column("Winner", lambda at: outcome_text(games, rows[at], game), 110),
            Column("Moves", lambda at: str(games.lengths[rows[at]]), 56, True),
            Column("Opening", opening, 0, tone=lambda _: "muted"),
        ]

    def _on_selected(self) -> None:
        place = self.table.selected_row
        if place is not None and self.games.numbers[self.rows[place]] != self._number:
            self._number = int(self.games.numbers[self.rows[place]])
            self.chosen.emit(int(self.rows[place]))
