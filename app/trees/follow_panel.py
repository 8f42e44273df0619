"""A followed row: its prediction, how its score built up, and the trees that pushed it wrong."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedLayout, QWidget

from ...engines.trees.model import TableModel, TreeModel
from ...experiments.inspection.following import Trace
from ..inspection.inks import signed_text
from ..inspection.legend import Legend
from ..inspection.row_editor import RowEditor
from ..inspection.view import InspectionView
from ..tasks import Task
from ..widgets.controls import STRETCH, Segments, column, row
from ..widgets.table import Column, Table
from .build_up import BuildUpChart

_MOST_BLAMED = 100


class FollowPanel(QWidget):
    traced = Signal()
    tree_picked = Signal(int)

    def __init__(self, view: InspectionView) -> None:
        super().__init__()
        self._view, self._job = view, view.side_job()
        self._model: TableModel | None = None
        self.trace: Trace | None = None
        self.pushes = np.zeros(0)
        self.blamed = np.zeros(0, np.intp)
        """The trees in use that pushed the row the wrong way, the worst first."""
        self.editor = RowEditor(view)
        self.chart, self._legend = BuildUpChart(), Legend()
        self.chart.step_picked.connect(view.state.move_cursor)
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

    def retrace(self) -> None:
        model, followed, active = self._model, self._view.inspection.row, self._view.state.record.active
        if model is None or not self.isVisible():
            return
        self.editor.start(model)
        if followed is None or followed.schema != model.schema:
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
        self.chart.show_traces(trace, unedited)
        prefix = "Probability of " * (len(used.schema.classes) == 2)
        self._legend.show_entries([(curve.ink, prefix + curve.name) for curve in self.chart.curves])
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
                lambda at: signed_text(float(pushes[blamed[at]])),
                0,
                tip="How far the tree moved the score away from the target, or if that is unknown from the prediction",
                bar=lambda at: float(pushes[blamed[at]] / pushes[blamed[0]]),
            ),
        ]
        self.blame.show_rows(columns, len(blamed))
        self.traced.emit()
