"""The Evaluate tab."""

from typing import Any, NamedTuple

from PySide6.QtWidgets import QWidget

from ...engines.trees.model import TableModel
from ...experiments.inspection.evaluation import ClassEvaluation, RankEvaluation, ValueEvaluation, own_metric
from ...experiments.inspection.following import Row
from ...experiments.inspection.subject import Scoring, StandIn
from ...experiments.tables.run_files import DataChangedError
from .. import theme
from ..inspection.inks import rows_text
from ..inspection.rows import split_titles
from ..inspection.view import InspectionView
from ..run_state import RunState
from ..tasks import Task
from ..widgets.chooser import Chooser
from ..widgets.controls import STRETCH, button, column, row
from ..widgets.dialogs import reporting_errors
from ..widgets.labels import ElidedLabel
from .classes import ClassPage
from .ranking import RankPage
from .values import ValuePage

_PAGES = {"classification": ClassPage, "regression": ValuePage, "ranking": RankPage}


class _Result(NamedTuple):
    model: TableModel
    splits: list[str]
    split: str
    scoring: Scoring
    evaluation: Any


class EvaluateView(InspectionView):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.result: _Result | None = None
        self.page: ClassPage | ValuePage | RankPage | None = None
        self._picking = self.side_job()
        self.split, self.focus = (
            Chooser("Which rows", 8),
            Chooser("The class that the curves set against the rest"),
        )
        self.split.activated.connect(self.invalidate)
        self.focus.activated.connect(self.invalidate)
        self.summary, self.caution = ElidedLabel(tone="muted"), ElidedLabel(tone="warning")
        self._relink = button("Choose the table…", self.ask_for_table)
        self._layout = column(
            row(self.split, self.focus, self.summary, self.caution, self._relink, STRETCH, self.progress)
        )
        self._layout.setContentsMargins(theme.MARGIN, theme.SPACING, theme.MARGIN, 4)
        self.content.setLayout(self._layout)

    def refresh(self) -> None:
        chosen, focus, pinned = self.split.chosen, self.focus.chosen, self.state.pinned
        metric = own_metric(self.state.record)

        def evaluate(task: Task) -> _Result | DataChangedError:
            task.progress(None, "Scoring the rows")
            model, splits = self.subject.own_model(), self.subject.splits()
            split = chosen or splits[0]
            try:
                scoring = self.subject.score(split, pinned)
            except DataChangedError as problem:
                return problem
            task.check()
            if model.schema.task == "classification":
                first_focus = int(len(model.schema.classes) == 2)
                evaluation = ClassEvaluation(scoring.scored, first_focus if focus is None else focus)
            elif model.schema.task == "ranking":
                evaluation = RankEvaluation(scoring.scored)
            else:
                evaluation = ValueEvaluation(scoring.scored, metric)
            return _Result(model, splits, split, scoring, evaluation)

        self.load(evaluate, self._show, "Scoring the rows…")

    def _show(self, result: _Result | DataChangedError) -> None:
        if isinstance(result, DataChangedError):
            self.split.choose(None)
            self.offer_table(result)
            return
        self.result, scoring, schema = result, result.scoring, result.model.schema
        page = self.page = self.page or self._add_page(schema.task)
        self.split.offer(split_titles(result.splits, self.state.record), result.split)
        self.focus.offer_classes(schema.classes)
        self.focus.setVisible(bool(schema.classes))
        scorer = ", scored while held out" * (scoring.fold is not None)
        self.summary.setText(
            f"{rows_text(len(scoring.lines))} at {self.step_text(scoring.step)}{scorer}. {page.baseline}."
        )
        seen = "" if scoring.held_out else "The model trained on these rows."
        self.caution.setText("The table is out of reach." if scoring.rows is None else seen)
        self._relink.setVisible(scoring.rows is None)
        page.show_evaluation(result.model, scoring, result.evaluation)

    def _add_page(self, task: str) -> ClassPage | ValuePage | RankPage:
        page = _PAGES[task]()
        page.worst.opened.connect(self._open_row)
        if isinstance(page, ClassPage):
            page.threshold.save_asked.connect(self._save_threshold)
        self._layout.addWidget(page, 1)
        return page

    def _open_row(self, tab: str, index: int) -> None:
        if self.result is None or self.result.scoring.rows is None:
            return
        model, split, scoring = self.result.model, self.result.split, self.result.scoring

        def pick(_: Task) -> tuple[Row, StandIn | None]:
            stand_in = self.subject.scorer(scoring, index)
            scorer = stand_in.model if stand_in else model
            return Row.picked(scorer, self.subject.rows(split, scorer.schema), split, index), stand_in

        def show(found: tuple[Row, StandIn | None]) -> None:
            self.inspection.swap_model(found[1])
            self.inspection.follow(found[0])
            self.state.show_tab(tab, found[0])

        self._picking.start(pick, show)

    def _save_threshold(self, threshold: float | None) -> None:
        with reporting_errors(self, "The threshold was not saved"):
            self.subject.save_threshold(threshold)
        self.state.reload()
        self.invalidate()
