"""The Sweep tab: the best so far, which settings matter, and every trial compared."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from ...experiments.record import RunRecord
from ...experiments.sweeps.plan import trials_of
from .. import theme
from ..compare.board import Board
from ..run_state import RunState
from ..runs.wording import joined, trial_title
from ..view import RunView
from ..widgets.controls import STRETCH, button, card, column, row
from ..widgets.figure import PaintedFigure
from ..widgets.labels import ElidedLabel, Label
from ..widgets.lettering import RIGHT, Lettering
from ..widgets.numbers import counted, number_text

_LEAST_PITCH = 25


class Importances(PaintedFigure):
    def __init__(self) -> None:
        super().__init__("Setting importances")
        self.setFixedWidth(200)
        self.shares: list[tuple[str, float]] = []
        self._lettering = Lettering()

    def show_shares(self, shares: dict[str, float]) -> None:
        self.shares = sorted(shares.items(), key=lambda item: -item[1])
        self.update()

    def paint(self, painter: QPainter) -> None:
        write, shown = self._lettering.write, self.shares[: max(1, self.height() // _LEAST_PITCH)]
        if not shown:
            write(painter, QRectF(0, 0, self.width(), 18), "Known after a few trials", "muted")
        for place, (key, share) in enumerate(shown):
            line = QRectF(0, place * min(34, self.height() / len(shown)), self.width(), 17)
            write(painter, line.adjusted(0, 0, -36, 0), key)
            write(painter, line, f"{share:.0%}", side=RIGHT)
            for length, ink in ((1, theme.colour("raised")), (share, theme.series_colour(0))):
                painter.fillRect(QRectF(0, line.bottom() + 1, length * line.width(), 4), ink)

    def tip_at(self, point: QPointF) -> str:
        return "\n".join(f"{key}: {share:.0%}" for key, share in self.shares)


class SweepView(RunView):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.importances = Importances()
        weights = column(Label("Which settings matter", scale="heading"), margin=10)
        weights.addWidget(self.importances, 1)
        self.board = Board(card(weights), lambda trial: trial_title(trial, state.record))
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
        info, trials = self.state.record.info, [trial for trial in trials if not trial.trashed]
        if not any(trial.metrics for trial in trials):
            if self.state.record.status == "running":
                self.show_loading("Waiting for the first trial's score…")
            else:
                self.show_empty("No trial has a score yet", self.state.record.message)
            return
        best = next((trial for trial in trials if trial.id == info.get("best")), None)
        pruned = sum(bool(trial.info.get("pruned")) for trial in trials)
        failed = sum(trial.status == "failed" for trial in trials)
        self.summary.setText(
            joined(
                f"Best: {trial_title(best, self.state.record)}, {info['metric']} {number_text(best.info['score'])}"
                if best
                else "",
                counted(len(trials), "trial"),
                f"{pruned} pruned" * bool(pruned),
                f"{failed} failed" * bool(failed),
            )
        )
        self.open_best.setEnabled("best" in info)
        self.importances.show_shares(info.get("importances", {}))
        self.board.show_runs(trials, info.get("metric", ""))
