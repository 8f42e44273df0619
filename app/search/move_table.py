"""The moves of one node, with the numbers that selection weighs."""

import math
from collections.abc import Callable

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent

from ...experiments.play.report import PROOFS, MoveRow, NodeReport, win_share
from .. import theme
from ..widgets.table import Column, Table


def _win(row: MoveRow) -> str:
    if row.proven is not None:
        return PROOFS[row.proven]
    return f"{100 * win_share(row.result):.1f}" if row.visits else ""


def _term(value: float, form: str) -> str:
    """A proof rules out a node's other moves, with a term of minus infinity."""
    return format(value, form) if math.isfinite(value) else "–"


_NUMBERS: dict[str, tuple[int, Callable[[MoveRow], str], str]] = {
    "Visits": (62, lambda row: f"{row.visits:,}", "Simulations that went through this move"),
    "Prior": (54, lambda row: f"{row.prior:.1%}", "The network's probability for it"),
    "Win %": (54, _win, "The estimated chance of winning, a draw counting half, or a proven result"),
    "Value": (
        66,
        lambda row: f"{row.value:+.3f}" if row.visits else f"({row.value:+.2f})",
        "The mean result of its visits, from -1 to 1. In brackets: what is assumed of an untried move",
    ),
    "Explore": (
        62,
        lambda row: _term(row.exploration, ".3f"),
        "The exploration term, which grows with the prior and shrinks with each visit",
    ),
    "Virtual": (
        54,
        lambda row: str(row.virtual_loss),
        "Virtual losses: simulations that went this way and still wait for the network",
    ),
    "PUCT": (
        60,
        lambda row: _term(row.score, "+.3f"),
        "The value, less virtual losses, plus the exploration term. The highest is searched next",
    ),
}


class MoveTable(Table):
    pointed = Signal(object)
    """The move under the pointer, or None."""
    played = Signal(int)

    def __init__(self) -> None:
        super().__init__("Moves")
        self.report: NodeReport | None = None
        self.rows: list[MoveRow] = []
        self.setFont(theme.font(figures=True))
        self.setMouseTracking(True)
        self.activated.connect(lambda index: self.played.emit(self.rows[index.row()].move))
        self.show_report(None)

    @property
    def chosen(self) -> MoveRow | None:
        return None if self.selected_row is None else self.rows[self.selected_row]

    def show_report(self, report: NodeReport | None, choose: int | None = None) -> None:
        """A move that was selected stays so while its node is shown, unless `choose` names another."""
        kept = self.chosen if report and self.report and report.path == self.report.path else None
        self.report, self.rows = report, report.rows if report else []
        rows, text = self.rows, report.position.game.move_text if report else str
        columns = [Column("Move", lambda at: text(rows[at].move), 48, tip="The chosen move comes first")]
        for title, (width, cell, tip) in _NUMBERS.items():
            columns.append(Column(title, lambda at, cell=cell: cell(rows[at]), width, numeric=True, tip=tip))
        columns.append(
            Column("Best line", lambda at: " ".join(map(text, rows[at].line[1:])), 0, tone=lambda _: "muted")
        )
        moves, wanted = [row.move for row in rows], kept.move if choose is None and kept else choose
        self.replace_rows(columns, len(rows), moves.index(wanted) if wanted in moves else None)
        if choose in moves:
            self.scrollTo(self.currentIndex())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.selected_row
        super().keyPressEvent(event)
        if self.selected_row != before and self.chosen:
            self.pointed.emit(self.chosen.move)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.pointed.emit(None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        index = self.rowAt(round(event.position().y()))
        self.pointed.emit(self.rows[index].move if index >= 0 else None)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.pointed.emit(None)
