"""A pinned position across a run's checkpoints: two of them side by side, and charts of them all."""

from __future__ import annotations

import bisect
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QWidget

from ...experiments.play.learning import Pin, Question, leading_moves, opinions, read_pins, write_pins
from ...experiments.play.report import NodeReport, SearchOptions
from ...experiments.selfplay.networks import Networks
from .. import theme
from ..board.board import Board
from ..board.marks import PRIOR, candidate_marks, overlay_box
from ..run_state import RunState
from ..tasks import Background, Task
from ..widgets.controls import STRETCH, column, row, tool_button
from ..widgets.dialogs import reporting_errors
from ..widgets.labels import ElidedLabel, Label, as_html
from ..widgets.plot import Plot, pen, pg


class _Side(QWidget):
    """One checkpoint's opinion."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.report: NodeReport | None = None
        self.steps = QComboBox()
        self.steps.setAccessibleName(name)
        self.board = Board(name)
        self.verdict = ElidedLabel(tone="muted")
        layout = column(STRETCH, row(self.steps, self.verdict, STRETCH), self.board, STRETCH, spacing=5)
        layout.setStretch(2, 1000)
        self.setLayout(layout)
        self.steps.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.board.pointed.connect(self._show_line)

    def show_report(self, reports: dict[int, NodeReport], step: int, overlay: int) -> None:
        if [self.steps.itemData(index) for index in range(self.steps.count())] != list(reports):
            self.steps.clear()
            for each in reports:
                self.steps.addItem(f"Step {each:,}", each)
        self.steps.setCurrentIndex(list(reports).index(step))
        self.report = report = reports[step]
        game = report.position.game
        self.board.show_position(report.position, candidate_marks(report, overlay))
        self._fit_board()
        choice = "" if report.best is None else f"Plays {game.move_text(report.best)}, "
        self.verdict.setText(f"{choice}{report.value:+z.2f} for {game.player_name(report.position.player)}")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_board()

    def _fit_board(self) -> None:
        # A board in a tall space would float away from its heading.
        game = self.report and self.report.position.game
        self.board.setMaximumHeight(self.width() * game.rows // game.columns + 6 if game else self.width())

    def _show_line(self, move: int | None) -> None:
        found = self.report and self.report.row(move)
        self.board.show_line(found.line if found and found.visits else ())


class LearningPage(QWidget):
    """The right-hand board is at the run's cursor. A click on a chart moves the cursor."""

    status = Signal(str)

    def __init__(self, state: RunState) -> None:
        super().__init__()
        self.state = state
        self.reports: dict[int, NodeReport] = {}
        self.background = Background(self)
        self._pins: list[Pin] = []
        self._question: Question | None = None
        self._left_step = 0
        self._outdated = False
        self.pins = QComboBox()
        self.pins.setAccessibleName("Pinned position")
        self.pins.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.unpin = tool_button("pin-off-outline", "Unpin this position", self._unpin)
        self.overlay = overlay_box(PRIOR)
        self.problem = ElidedLabel(tone="bad")
        self.tools = QWidget()
        """Goes in its owner's toolbar."""
        self.tools.setLayout(row(self.pins, self.unpin, self.overlay, self.problem))
        self.left, self.right = _Side("Checkpoint to compare"), _Side("Checkpoint at the cursor")
        self.plots = [Plot(name) for name in ("Prior", "Value", "Chosen move")]
        self._keys = [Label(scale="small") for _ in self.plots]
        charts = column(spacing=2)
        for plot, key in zip(self.plots, self._keys, strict=True):
            key.setTextFormat(Qt.TextFormat.RichText)
            key.setMinimumWidth(1)
            plot.scene().sigMouseClicked.connect(lambda click, plot=plot: self._move_cursor(plot, click))  # pyright: ignore[reportAttributeAccessIssue]
            plot.setMinimumSize(160, 70)
            plot.set_x_unit("whole")
            plot.item.getAxis("left").setWidth(36)
            charts.addLayout(column(key, plot, spacing=0), 1)
        self.plots[-1].set_labels("step")
        layout = row(self.left, self.right, charts, spacing=14)
        for place, share in enumerate((8, 8, 7)):
            layout.setStretch(place, share)
        self.setLayout(layout)
        self.pins.activated.connect(self._ask_again)
        self.overlay.currentIndexChanged.connect(self._draw)
        self.left.steps.activated.connect(self._choose_left)
        self.right.steps.activated.connect(lambda index: state.move_cursor(self.right.steps.itemData(index)))
        self.background.failed.connect(self.problem.setText)
        self.background.progressed.connect(lambda _, text: self.status.emit(text))
        theme.events.changed.connect(self._draw)

    def open_pins(self, start: Pin, pin: Pin | None = None) -> None:
        """List the run's pinned positions after the start, adding `pin` and turning to it if there is one."""
        chosen = pin or (self._question.pin if self._question else None)
        self._pins = [start]
        with reporting_errors(self, "The pinned positions are not available"):
            self._pins += read_pins(self.state.run)
            if pin and pin not in self._pins:
                self._pins.append(pin)
                write_pins(self.state.run, self._pins[1:])
        self.pins.clear()
        self.pins.addItems([each.name for each in self._pins])
        self.pins.setCurrentIndex(self._pins.index(chosen) if chosen in self._pins else len(self._pins) - 1)

    def ask(self, options: SearchOptions, simulations: int) -> None:
        question, run = Question(self._pins[self.pins.currentIndex()], options, simulations), self.state.run
        # A live run asks again with each checkpoint, which must not starve the search under way.
        self._outdated = question == self._question and self.background.busy
        if question != self._question:
            self._question, self.reports = question, {}
        self.unpin.setEnabled(self.pins.currentIndex() > 0)
        self.problem.clear()
        self._draw()
        if self._outdated:
            return
        known = self.reports

        def work(task: Task) -> dict[int, NodeReport]:
            sent = found = known
            count = len(Networks(run.folder).steps())
            for found in opinions(run, question, known):
                task.progress(text=f"Searching checkpoint {min(len(found) + 1, count)} of {count}…")
                # Each delivery redraws three charts, so they thin out as the list grows.
                if len(found) >= 1.3 * len(sent) + 1:
                    task.deliver(self._receive, sent := found)
            return found

        self.background.start(work, self._finish)

    def _ask_again(self) -> None:
        assert self._question
        self.ask(self._question.options, self._question.simulations)

    def _unpin(self) -> None:
        index = self.pins.currentIndex()
        with reporting_errors(self, "The position is still pinned"):
            write_pins(self.state.run, self._pins[1:index] + self._pins[index + 1 :])
        self.open_pins(self._pins[0])
        self._ask_again()

    def _receive(self, reports: dict[int, NodeReport]) -> None:
        self.reports = reports
        self._draw()

    def _finish(self, reports: dict[int, NodeReport]) -> None:
        assert self._question
        self._receive(reports)
        self.status.emit(f"{self._question.simulations:,} simulations a checkpoint")
        if self._outdated:
            self._ask_again()

    def _choose_left(self, index: int) -> None:
        self._left_step = self.left.steps.itemData(index)
        self._draw()

    def _move_cursor(self, plot: Plot, click: Any) -> None:
        if self.reports and click.button() == Qt.MouseButton.LeftButton:
            x = plot.box.mapSceneToView(click.scenePos()).x()
            self.state.move_cursor(min(self.reports, key=lambda step: abs(step - x)))

    def _draw(self) -> None:
        if not self.reports:
            return
        steps, reports = list(self.reports), list(self.reports.values())
        wanted = (self._left_step, steps[-1] if self.state.following else self.state.cursor)
        shown = [steps[max(0, bisect.bisect(steps, step) - 1)] for step in wanted]
        for side, step in zip((self.left, self.right), shown, strict=True):
            side.show_report(self.reports, step, self.overlay.currentIndex())
        for plot in self.plots:
            plot.item.clear()
            for step, job in zip(shown, ("faint", "accent"), strict=True):
                plot.item.addItem(pg.InfiniteLine(step, pen=pen(theme.colour(job))))
        self._chart(steps, reports)

    def _chart(self, steps: list[int], reports: list[NodeReport]) -> None:
        (priors, values, choices), position = self.plots, reports[0].position
        moves, text = leading_moves(reports), position.game.move_text
        colours = {move: theme.series_colour(index) for index, move in enumerate(moves)}
        for move in moves:
            shares = [100 * found.prior if (found := report.row(move)) else 0 for report in reports]
            priors.item.plot(steps, shares, pen=pen(colours[move], width=1.6), antialias=True)
        key = (
            f"<span style='color: {colours[move].name()}'>■</span> {as_html(text(move))}" for move in moves
        )
        self._keys[0].setText(f"<b>Prior, %</b> &nbsp; {' &nbsp;'.join(key)}")

        ink, side = theme.colour("text"), as_html(position.game.player_name(position.player))
        values.item.plot(steps, [report.value for report in reports], pen=pen(ink, width=1.6), antialias=True)
        guesses = [
            report.value if report.network_value is None else report.network_value for report in reports
        ]
        values.item.plot(steps, guesses, pen=pen(theme.colour("muted"), dashed=True), antialias=True)
        values.box.setYRange(-1, 1)
        self._keys[1].setText(f"<b>Value for {side}</b> &nbsp; — search &nbsp; - - network alone")

        chosen = {step: report.best for step, report in zip(steps, reports, strict=True)}
        heights = [-moves.index(move) if move in moves else -len(moves) for move in chosen.values()]
        brushes = [colours.get(move, theme.colour("faint")) for move in chosen.values()]  # pyright: ignore
        choices.item.addItem(pg.ScatterPlotItem(steps, heights, size=7, pen=None, brush=brushes))
        names = [*map(text, moves), *["other"] * (min(heights) == -len(moves))]
        choices.item.getAxis("left").setTicks([[(-index, name) for index, name in enumerate(names)]])
        choices.box.setYRange(0.5 - len(names), 0.5, padding=0)
        self._keys[2].setText("<b>Chosen move</b>")
