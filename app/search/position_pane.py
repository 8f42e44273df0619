"""The Search tab's board: play moves or set stones up, and see a search's opinion on it."""

from __future__ import annotations

from PySide6.QtCore import Signal

from ...experiments.play.positions import edited
from ...experiments.play.report import Moves, NodeReport
from ..board.marks import WIN, candidate_marks, overlay_box
from ..board.record_pane import RecordPane
from ..widgets.controls import tool_button


class PositionPane(RecordPane):
    forced = Signal(int)
    """The user wants this move searched."""

    def __init__(self) -> None:
        super().__init__(graph_height=36)
        self.report: NodeReport | None = None
        self._trail: Moves = ()
        self._previewed: int | None = None
        self.pass_button = tool_button("", "Pass (P)", self._pass, text="Pass")
        self.editing = tool_button(
            "pencil-outline", "Set up: a click changes what is on a cell", checkable=True
        )
        self.swap = tool_button("swap-horizontal", "Give the move to the other player", self._swap)
        self.ownership = tool_button(
            "grid-large", "Show who the network expects to own each point", checkable=True
        )
        self.ownership.setChecked(True)
        self.overlay = overlay_box(WIN)
        for place, widget in enumerate((self.pass_button, self.editing, self.swap), 4):
            self.tools.insertWidget(place, widget)
        self.tools.addWidget(self.ownership)
        self.tools.addWidget(self.overlay)
        self.swap.hide()
        self.board.accepts_moves = True
        self.board.clicked.connect(self._on_click)
        self.board.right_clicked.connect(self._on_right_click)
        self.board.pointed.connect(self.preview)
        self.board.passed.connect(self._pass)
        self.editing.toggled.connect(self._set_editing)
        self.ownership.toggled.connect(self._draw)
        self.overlay.currentIndexChanged.connect(self._draw)
        self.moved.connect(self._forget_report)

    def show_report(self, report: NodeReport, trail: Moves = ()) -> None:
        """Show a node of the search from this turn, which need not be the root, and moves played out from it."""
        assert self.turn
        self.report, self._trail, game = report, trail, report.position.game
        path = " ".join(map(game.move_text, report.path))
        self.describe(report.position, f"in the tree, after {path}" if path else self.turn.label())
        self.show_balance(report.first_player_value)
        if report.lead is not None:
            leader = game.player_name(1 if report.lead >= 0 else -1)
            named = "" if self.balance.text().startswith(leader) else f"{leader} "
            self.balance.setText(f"{self.balance.text()}, {named}+{abs(report.lead):.1f} points")
        self.ownership.setVisible(report.ownership is not None)
        self.pass_button.setEnabled(game.pass_move in report.position.legal_moves)
        self._draw()

    def preview(self, move: int | None) -> None:
        """Show the best line that starts with a move."""
        self._previewed = move
        found = self.report.row(move) if self.report and not self.editing.isChecked() else None
        self.board.show_line(found.line if found and found.visits else self._trail)

    def play(self, move: int) -> None:
        """Play on from the position that is shown, if the move is legal there."""
        if self.turn and self.board.position and move in self.board.position.legal_moves:
            turn = self.turn
            for each in (*(self.report.path if self.report else ()), move):
                turn = turn.play(each)
            self.go_to(turn)

    def _draw(self) -> None:
        if report := self.report:
            marks = () if self.editing.isChecked() else candidate_marks(report, self.overlay.currentIndex())
            self.board.show_position(
                report.position, marks, report.ownership if self.ownership.isChecked() else None
            )
            self.preview(self._previewed)

    def _forget_report(self) -> None:
        assert self.turn
        # The pointer still rests on the move just played, whose line would hide the new candidates.
        self.report, self._previewed, self._trail = None, None, ()
        position = self.turn.position
        self.pass_button.setVisible(position.game.can_pass)
        self.pass_button.setEnabled(position.game.pass_move in position.legal_moves)

    def _on_click(self, row: int, column: int) -> None:
        position = self.board.position
        assert position
        if self.editing.isChecked():
            self._edit((row, column), -1 if position.board[row, column] else 1)
        else:
            self.play(position.game.cell_move(row, column))

    def _on_right_click(self, row: int, column: int) -> None:
        assert self.board.position
        if self.editing.isChecked():
            self._edit((row, column), -1)
        else:
            self.forced.emit(self.board.position.game.cell_move(row, column))

    def _edit(self, cell: tuple[int, int], stone: int) -> None:
        if self.turn and self.board.position:
            self.go_to(self.turn.set_up(edited(self.board.position, cell, stone)))

    def _swap(self) -> None:
        if self.turn and (position := self.board.position):
            self.go_to(self.turn.set_up(position.game.setup(position.board, -position.player)))

    def _pass(self) -> None:
        if self.turn and (move := self.turn.position.game.pass_move) is not None:
            self.play(move)

    def _set_editing(self, editing: bool) -> None:
        self.board.accepts_moves = not editing
        self.swap.setVisible(editing)
        self._draw()
