"""The Sweep tab: the best so far, which settings matter, and every trial compared."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...experiments.record import RunRecord
from ...experiments.sweeps.plan import trials_of
from .. import theme
from ..compare.board import Board
from ..run_state import RunState
from ..runs.wording import joined
from ..view import RunView
from ..widgets.controls import STRETCH, button, card, column, row
from ..widgets.labels import ElidedLabel, Label
from ..widgets.numbers import number_text


class Importances(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Setting importances")
        self.setFixedWidth(230)
        self.shares: dict[str, float] = {}

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(theme.colour("muted"))
            if not self.shares:
                painter.drawText(
                    self.rect(), Qt.TextFlag.TextWordWrap, "Known once a few trials have finished."
                )
            height = min(34.0, self.height() / max(1, len(self.shares)))
            for place, (key, share) in enumerate(sorted(self.shares.items(), key=lambda item: -item[1])):
                line = QRectF(0, place * height, self.width(), height - 10)
                painter.setPen(theme.colour("text"))
                painter.drawText(line, Qt.AlignmentFlag.AlignBottom, key)
                painter.drawText(
                    line, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, f"{share:.0%}"
                )
                painter.fillRect(QRectF(0, line.bottom() + 2, line.width(), 4), theme.colour("raised"))
                painter.fillRect(
                    QRectF(0, line.bottom() + 2, share * line.width(), 4), theme.series_colour(0)
                )


class SweepView(RunView):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.importances = Importances()
        weights = column(Label("Which settings matter", scale="heading"), margin=10)
        weights.addWidget(self.importances, 1)
        self.board = Board(card(weights))
        self.board.run_requested.connect(state.show_run)
        self.summary = ElidedLabel()
        self.open_best = button(
            "Open the best", lambda: state.show_run(state.record.info["best"]), icon="trophy-outline"
        )
        layout = column(row(self.summary, STRETCH, self.open_best), margin=theme.MARGIN)
        layout.addWidget(self.board, 1)
        self.content.setLayout(layout)

    def refresh(self) -> None:
        run = self.state.run
        self.load(lambda _: trials_of(run), self._show, "Reading the trials…")

    def _show(self, trials: list[RunRecord]) -> None:
        pinned, info = self.state.pinned, self.state.record.info
        trials = [
            trial
            for trial in trials
            if not trial.trashed and (pinned is None or trial.info["trial"] <= pinned)
        ]
        if not any(trial.metrics for trial in trials):
            self.show_empty(
                "No trial has a score yet", self.state.record.message or "Trials appear here as they run."
            )
            return
        best = next((trial for trial in trials if trial.id == info.get("best")), None)
        pruned = sum(bool(trial.info.get("pruned")) for trial in trials)
        failed = sum(trial.status == "failed" for trial in trials)
        self.summary.setText(
            joined(
                f"Best: {best.name}, {info['metric']} {number_text(best.info['score'])}" if best else "",
                f"{len(trials)} trial{'s' * (len(trials) != 1)}",
                f"{pruned} pruned" * bool(pruned),
                f"{failed} failed" * bool(failed),
            )
        )
        self.open_best.setEnabled("best" in info)
        self.importances.shares = info.get("importances", {})
        self.importances.update()
        self.board.show_runs(trials, info.get("metric", ""))
