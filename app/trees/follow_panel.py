"""A followed row: its prediction, how its score built up, and the trees that pushed it wrong."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedLayout, QWidget

from ...engines.trees.model import TableModel, TreeModel
from ...experiments.inspection.following import Trace
from ...experiments.inspection.wording import output_names
from .. import theme
from ..inspection.inks import class_colour, signed_text
from ..inspection.legend import Legend
from ..inspection.plots import Chart
from ..inspection.row_editor import RowEditor
from ..inspection.table import Column, Table
from ..inspection.view import InspectionView
from ..tasks import Task
from ..widgets.controls import STRETCH, Segments, column, row

_MOST_LINES = 5
_MOST_POINTS = 500
_MOST_BLAMED = 100


class FollowPanel(QWidget):
    traced = Signal()
    tree_picked = Signal(int)

    def __init__(self, view: InspectionView) -> None:
        super().__init__()
        self._view, self._job = view, view.side_job()
        self._model: TableModel | None = None
        self._step = 0
        self._cursor_line = None
        self.trace: Trace | None = None
        self.pushes = np.zeros(0)
        self.blamed = np.zeros(0, np.intp)
        """The trees in use that pushed the row the wrong way, the worst first."""
        self.editor = RowEditor(view)
        self.chart, self._legend = Chart("The row's score at each step"), Legend()
        self.chart.setFixedHeight(104)
        self.chart.set_x_unit("whole")
        self.blame = Table("Trees that pushed the row wrong")
        self.pages = Segments("Show", ["Values", "Trees against it"])
        stack = QStackedLayout()
        stack.addWidget(self.editor.values)
        stack.addWidget(self.blame)
        self.pages.changed.connect(stack.setCurrentIndex)
        layout = column(
            self.editor,
            column(self.chart, self._legend, spacing=0),
            row(self.pages, STRETCH),
            stack,
            spacing=6,
        )
        layout.setStretch(3, 1)
        self.setLayout(layout)
        view.inspection.row_changed.connect(self.retrace)

    def show_model(self, model: TableModel) -> None:
        self._model = model
        self.retrace()

    def show_step(self, step: int) -> None:
        self._step = step
        if self._cursor_line is not None:
            self._cursor_line.setValue(step)

    def retrace(self) -> None:
        model, followed, active = self._model, self._view.inspection.row, self._view.state.record.active
        if model is None or followed is None or not self.isVisible():
            return
        used = model.at(model.steps) if active else model.best()

        def follow(task: Task) -> tuple[Trace, Trace | None]:
            task.progress(None, "Following the row")
            return Trace(model, followed), followed.unedited and Trace(model, followed.unedited)

        self._job.start(follow, lambda traces: self._show(used, *traces))

    def _show(self, used: TableModel, trace: Trace, unedited: Trace | None) -> None:
        self.trace, self.pushes = trace, trace.pushes(used.steps)
        before = None if unedited is None else unedited.outputs_at(used.steps)
        self.editor.show_prediction(used, trace.row, trace.outputs_at(used.steps), before)
        self.chart.draw(lambda chart: self._draw(trace, unedited))
        pushes = self.pushes[: len(used.trees.step)] if isinstance(used, TreeModel) else self.pushes
        self.blamed = blamed = np.argsort(pushes, kind="stable")[
            : min(_MOST_BLAMED, np.count_nonzero(pushes < 0))
        ]
        self.pages.setVisible(len(pushes) > 0)
        columns = [
            Column(
                "Tree",
                lambda at: f"{blamed[at] + 1:,}",
                64,
                link=lambda at: self.tree_picked.emit(int(blamed[at])),
            ),
            Column(
                "Push",
                lambda at: signed_text(pushes[blamed[at]]),
                0,
                tip="How far the tree moved the score away from the actual target, or if there is none from the prediction",
                bar=lambda at: pushes[blamed[at]] / pushes[blamed[0]],
            ),
        ]
        self.blame.show_rows(columns, len(blamed))
        self.traced.emit()

    def _draw(self, trace: Trace, unedited: Trace | None) -> None:
        model, chart, target = trace.model, self.chart, trace.row.target
        classifies, names = model.schema.task == "classification", output_names(model)
        lines = np.argsort(-trace.outputs[-1], kind="stable")[:_MOST_LINES].tolist()
        if classifies and len(names) == 2:
            lines = [1]
        elif classifies and len(names) > 2 and target is not None and int(target) not in lines:
            lines[-1] = int(target)
        inks = [line + (classifies and len(names) == 1) for line in lines]
        # A forest has no score before its first tree.
        first = int(isinstance(model, TreeModel) and model.average)
        kept = np.unique(np.linspace(first, len(trace.steps) - 1, _MOST_POINTS).astype(np.intp))
        heights = [trace.outputs[kept][:, lines].ravel()]
        for line, ink in zip(lines, inks, strict=True):
            if unedited is not None:
                chart.line(
                    trace.steps[kept], unedited.outputs[kept, line], class_colour(ink, 0.6), dashed=True
                )
                heights.append(unedited.outputs[kept, line])
            chart.line(trace.steps[kept], trace.outputs[kept, line], class_colour(ink), width=1.6)
        if model.schema.task == "regression" and target is not None:
            chart.rule(target)
            heights.append(np.array([target]))
        chart.span(trace.steps[kept], (0, 1) if classifies else np.concatenate(heights))
        self._cursor_line = chart.rule(self._step, upright=True, ink=theme.colour("text"))
        prefix = "Probability of " if classifies and len(lines) == 1 else ""
        self._legend.show_entries(
            [(ink, prefix + names[line]) for line, ink in zip(lines, inks, strict=True)]
        )
