"""A search's candidate moves as marks on a board."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox

from ...experiments.play.report import MoveRow, NodeReport, count_text, win_share
from .. import theme
from .board import Mark

WIN, VISITS, PRIOR = range(3)

_BEST, _CLOSE, _POOR = QColor("#62c9f5"), QColor("#a5e3c0"), QColor("#f6a58a")
_FAINT, _STRONG = QColor("#e6defa"), QColor("#a98bf5")
_MOST_LABELS, _MOST_MARKS = 12, 24


def overlay_box(overlay: int) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName("Overlay")
    box.setToolTip("What the marks on the board say")
    box.addItems(["Win %", "Visits", "Prior"])
    box.setCurrentIndex(overlay)
    return box


def candidate_marks(report: NodeReport, overlay: int = WIN) -> list[Mark]:
    """Moves that got a fair share are labelled, and the others are dots. The chosen move is ringed."""
    if not report.rows:
        return []
    if overlay == PRIOR or not report.rows[0].visits:
        return _prior_marks(report)
    best, marks = report.rows[0], []
    most = max(row.visits for row in report.rows)
    for rank, row in enumerate(row for row in report.rows if row.visits):
        loss = min(1.0, max(0.0, best.value - row.value) / 0.4)
        colour = QColor(_BEST) if row is best else theme.blend(_CLOSE, _POOR, loss)
        if rank < 7 or (rank < _MOST_LABELS and row.visits >= 0.02 * most):
            colour.setAlphaF(1 if row is best else 0.72 + 0.28 * (row.visits / most) ** 0.3)
            texts = _win_text(row), count_text(row.visits)
            marks.append(
                Mark(row.move, colour, *(texts if overlay == WIN else texts[::-1]), ringed=row is best)
            )
        elif rank < _MOST_MARKS:
            marks.append(Mark(row.move, colour))
    return marks


def _win_text(row: MoveRow) -> str:
    return f"{100 * win_share(row.result):.0f}"


def _prior_marks(report: NodeReport) -> list[Mark]:
    rows = sorted(report.rows, key=lambda row: -row.prior)
    return [
        Mark(
            row.move,
            theme.blend(_FAINT, _STRONG, min(1.0, 2 * row.prior) ** 0.5),
            f"{100 * row.prior:.0f}%" if rank < 7 or (rank < _MOST_LABELS and row.prior >= 0.03) else "",
            ringed=row.move == report.best,
        )
        for rank, row in enumerate(rows[:_MOST_MARKS])
        if row.prior >= 0.004
    ]
