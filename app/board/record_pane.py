"""A board with what it takes to walk through a record: a caption, the value graph, buttons and comments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QToolButton, QWidget

from ...experiments.play.positions import result_text
from ...experiments.play.record import Turn
from ...experiments.play.report import win_share
from ..widgets.controls import STRETCH, column, row, tool_button
from ..widgets.dialogs import ask_save_path, reporting_errors
from ..widgets.labels import ElidedLabel, Label
from .board import FAR, Board
from .value_graph import ValueGraph

if TYPE_CHECKING:
    from ...engines.games.game import Position


class RecordPane(QWidget):
    moved = Signal()
    """`turn` changed."""

    def __init__(self, graph_height: int = 44) -> None:
        super().__init__()
        self.turn: Turn | None = None
        self.board = Board()
        self.graph = ValueGraph(graph_height)
        self.caption = ElidedLabel(scale="heading")
        self.balance = Label(tone="muted")
        self.variations = QComboBox()
        self.variations.setAccessibleName("Variation")
        self.variations.setToolTip("The record has other moves here")
        self.variations.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.comment = QPlainTextEdit(readOnly=True)
        self.comment.setAccessibleName("Comment")
        self.comment.setFixedHeight(48)
        self.first = tool_button("page-first", "First move (Home)", lambda: self.step(-FAR))
        self.back = tool_button("chevron-left", "Previous move (Left)", lambda: self.step(-1))
        self.forward = tool_button("chevron-right", "Next move (Right)", lambda: self.step(1))
        self.last = tool_button("page-last", "Last move (End)", lambda: self.step(FAR))
        self.tools = row(self.first, self.back, self.forward, self.last, STRETCH, spacing=1)
        """Its owner may add to this row."""
        self.footer = QWidget()
        self.footer.setLayout(column(self.graph, self.tools, self.comment, spacing=5))
        heading = row(self.caption, self.variations, STRETCH, self.balance)
        heading.addStrut(self.variations.sizeHint().height())
        self.body = layout = column(heading, self.board, self.footer, spacing=5)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.variations.hide()
        self.comment.hide()
        self.board.stepped.connect(self.step)
        self.graph.chosen.connect(self.go_to)
        self.variations.activated.connect(self._choose_variation)

    def go_to(self, turn: Turn) -> None:
        if self.turn is None or turn.past()[0] is not self.turn.past()[0]:
            # The box stays for a whole record, so that the board does not jump from move to move.
            self.comment.setVisible(any(each.comment for each in turn.line()))
        self.turn = turn
        self.board.show_position(turn.position)
        self.describe(turn.position, turn.label())
        self.show_values()
        self.comment.setPlainText(turn.comment)
        if turn.comment:
            self.comment.show()
        siblings = turn.parent.children if turn.parent else [turn]
        self.variations.clear()
        self.variations.addItems([sibling.label() for sibling in siblings])
        self.variations.setCurrentIndex(siblings.index(turn))
        self.variations.setVisible(len(siblings) > 1)
        for button in (self.first, self.back):
            button.setEnabled(turn.parent is not None)
        for button in (self.forward, self.last):
            button.setEnabled(bool(turn.children))
        self.moved.emit()

    def step(self, moves: int) -> None:
        if self.turn is None:
            return
        line = self.turn.line()
        turn = line[max(0, min(line.index(self.turn) + moves, len(line) - 1))]
        if turn is not self.turn:
            self.go_to(turn)

    def describe(self, position: Position, origin: str) -> None:
        """Caption the board with whose turn it is, and how the position came about."""
        to_move = f"{position.game.player_name(position.player)} to move"
        self.caption.setText(f"{result_text(position) if position.finished else to_move}  ·  {origin}")

    def show_values(self) -> None:
        """Call after changing any turn's value."""
        assert self.turn
        self.graph.show_turn(self.turn)
        self.show_balance(None if self.turn.position.finished else self.turn.value)

    def show_balance(self, value: float | None) -> None:
        """Say who is ahead, given a value from the first player's side."""
        assert self.turn
        leader = self.turn.position.game.player_name(1 if (value or 0) >= 0 else -1)
        self.balance.setText("" if value is None else f"{leader} {win_share(abs(value)):.0%}")

    def save_button(self) -> QToolButton:
        return tool_button("content-save-outline", "Save this game as SGF", self.save_sgf, text="Save SGF")

    def step_from(self, table: QWidget) -> None:
        """Let Left and Right step through the game while a table, which has no use for them, has the focus."""
        for key, moves in ((Qt.Key.Key_Left, -1), (Qt.Key.Key_Right, 1)):
            shortcut = QShortcut(key, table, context=Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(lambda moves=moves: self.step(moves))

    def save_sgf(self) -> None:
        from ...experiments.play.sgf_records import save_record

        if self.turn and (path := ask_save_path(self, "Save the game", "game", {".sgf": "Go record"})):
            with reporting_errors(self, "The game was not saved"):
                save_record(self.turn, path)

    def _choose_variation(self, index: int) -> None:
        assert self.turn
        assert self.turn.parent
        self.go_to(self.turn.parent.children[index])
