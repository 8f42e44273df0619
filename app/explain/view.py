"""The Explain tab: importances, contributions for many rows and for one, and dependence on a feature."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtWidgets import QStackedWidget, QWidget

from ...engines.errors import InputError
from ...experiments.inspection.attribution import Waterfall
from ...experiments.inspection.explanation import Explanation
from ...experiments.inspection.wording import output_names
from .. import theme
from ..inspection.inks import rows_text
from ..inspection.row_editor import RowEditor
from ..inspection.rows import split_titles
from ..inspection.stand_in import StandInNotice
from ..inspection.view import InspectionView
from ..run_state import RunState
from ..tasks import Task
from ..widgets.chooser import Chooser
from ..widgets.controls import STRETCH, Segments, column, row, tool_button
from ..widgets.labels import ElidedLabel
from ..widgets.pictures import ask_and_save_picture
from ..widgets.placeholder import Placeholder
from ..widgets.splitter import Splitter
from .dependence import DependencePage
from .importance import ImportanceTable
from .summary import SummaryChart
from .waterfall import WaterfallChart

IMPORTANCE, SUMMARY, DEPENDENCE, ONE_ROW = range(4)
_SAMPLE_SIZES = (250, 1000, 5000, 20_000)
_PATIENCE = 0.6
"""Seconds after which a part of the work is shown, rather than nothing new."""


class _Findings(NamedTuple):
    key: object
    explanation: Explanation
    splits: list[str]
    split: str
    seen: bool
    """Whether the model trained on the rows."""
    problem: InputError | None
    """Why there are no rows."""


class ExplainView(InspectionView):
    """Any request opens the followed row's waterfall."""

    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.findings: _Findings | None = None
        self._feature: int | None = None
        self._row_chooses_output = True
        self.pages = Segments("Show", ["Importance", "Summary", "Dependence", "One row"])
        self.split, self.sample_size = Chooser("Which rows", 7), Chooser("How many rows to explain", 8)
        self.sample_size.offer({size: rows_text(size) for size in _SAMPLE_SIZES}, 1000)
        self.output, self.summary = (
            Chooser("The class to explain", 8),
            ElidedLabel(tone="muted", scale="small"),
        )
        self.importance, self.swarm, self.dependence = ImportanceTable(), SummaryChart(), DependencePage()
        self.waterfall, self.editor, self.no_rows = WaterfallChart(), RowEditor(self), Placeholder()
        self._lay_out()

        self.pages.changed.connect(self._show_page)
        self.split.activated.connect(self.invalidate)
        self.sample_size.activated.connect(self.invalidate)
        self.output.activated.connect(self._show_output)
        for source in (self.importance, self.swarm, self.dependence, self.waterfall):
            source.feature_picked.connect(self.show_feature)
        for source in (self.swarm, self.dependence):
            source.row_picked.connect(self._show_row)
        self.inspection.row_changed.connect(self._on_row_changed)

    def _lay_out(self) -> None:
        editing = QWidget()
        editing.setLayout(column(self.editor, self.editor.values))
        one_row = Splitter("one_row", self.waterfall, editing, sizes=[660, 280], grows=0)
        self._stack = QStackedWidget()
        for page in (self.importance, self.swarm, self.dependence, one_row, self.no_rows):
            self._stack.addWidget(page)
        save = tool_button("image-outline", "Save as SVG or PNG…", self._save)
        tools = row(self.pages, self.output, self.split, self.sample_size, STRETCH, self.progress, save)
        layout = column(StandInNotice(self), tools, self._stack, self.summary, spacing=5)
        layout.setContentsMargins(theme.MARGIN, theme.SPACING, theme.MARGIN, 4)
        self.content.setLayout(layout)

    def handle(self, request: Any) -> None:
        self.pages.set_index(ONE_ROW)

    def show_feature(self, feature: int) -> None:
        self._feature = feature
        self.pages.set_index(DEPENDENCE)
        self.invalidate()

    def refresh(self) -> None:
        page, pinned, followed, earlier = (
            self.pages.index,
            self.state.pinned,
            self.inspection.row,
            self.findings,
        )
        chosen, size, feature = self.split.chosen, self.sample_size.chosen, self._feature
        output = self.output.chosen or 0

        def explain(task: Task) -> tuple[_Findings, list[Waterfall]]:
            findings = self._begin(earlier, pinned, chosen, size)
            explanation, shown_at = findings.explanation, time.monotonic()

            def doing(text: str) -> Callable[[float], None]:
                def progress(done: float) -> None:
                    nonlocal shown_at
                    task.progress(done, text)
                    if time.monotonic() > shown_at + _PATIENCE:
                        task.deliver(self._show, (findings, []))
                        shown_at = time.monotonic()

                progress(0)
                return progress

            if page == ONE_ROW:
                rows = (followed, followed and followed.unedited)
                rows = [row for row in rows if row and row.schema == explanation.model.schema]
                return findings, [Waterfall(explanation.model, row) for row in rows]
            if earlier is None:
                task.deliver(self._show, (findings, []))
            explanation.find_attribution(doing("Explaining rows"))
            if page == IMPORTANCE:
                explanation.find_permutation(doing("Shuffling features"))
            elif page == DEPENDENCE and (attribution := explanation.attribution):
                leading = attribution.features[attribution.order(output)[:1]].sum()
                explanation.find_dependence(
                    int(leading) if feature is None else feature, doing("Varying the feature")
                )
            return findings, []

        self.load(explain, self._show, "Reading the model…")

    def _begin(
        self, earlier: _Findings | None, pinned: int | None, chosen: str | None, size: int
    ) -> _Findings:
        """Off the GUI thread: what was found before if it still holds, or else a fresh start."""
        whole, splits = self.subject.model(), self.subject.splits()
        model = self.subject.at_cursor(whole, pinned)
        split, rows, seen, problem = chosen or splits[0], None, False, None
        try:
            table = self.subject.rows(split, model.schema)
            rows, seen = table.dataset, table.seen and self.subject.stand_in is None
        except InputError as error:
            problem = error
        key = whole, model.steps, id(rows), size
        if earlier and earlier.key == key:
            return earlier
        return _Findings(key, Explanation(model, rows, size), splits, split, seen, problem)

    def _show(self, found: tuple[_Findings, list[Waterfall]]) -> None:
        findings, waterfalls = found
        self.findings, explanation, page = findings, findings.explanation, self.pages.index
        model, names = explanation.model, output_names(explanation.model)
        self.show_content()
        self.output.offer_classes(names)
        self.output.setVisible(len(names) > 1)
        self.split.offer(split_titles(findings.splits, self.state.record), findings.split)
        for control in (self.split, self.sample_size):
            control.setVisible(page != ONE_ROW and findings.problem is None)
        done = (
            f"{rows_text(len(explanation.attribution.rows))} at "
            if explanation.attribution and page != ONE_ROW
            else "At "
        )
        caution = ". The model trained on them" * (findings.seen and page != ONE_ROW)
        self.summary.setText(done + self.step_text(model.steps) + caution)
        if findings.problem and page in (SUMMARY, DEPENDENCE):
            self.no_rows.show_empty(
                "This needs the table", str(findings.problem), ("Choose the table…", self.ask_for_table)
            )
            self._stack.setCurrentWidget(self.no_rows)
        else:
            self._stack.setCurrentIndex(page)
        if page == ONE_ROW:
            self.editor.start(model)
        if waterfalls:
            now, *unedited = (model.outputs(waterfall.margins[None])[0] for waterfall in waterfalls)
            self.editor.show_prediction(model, waterfalls[0].row, now, next(iter(unedited), None))
            if self._row_chooses_output and len(names) > 2:
                self.output.choose(int(now.argmax()))
            self._row_chooses_output = False
            self.waterfall.waterfall = waterfalls[0]
        self._show_output()

    def _show_output(self) -> None:
        if self.findings is None:
            return
        explanation, output, page = self.findings.explanation, self.output.chosen, self.pages.index
        if page == IMPORTANCE:
            self.importance.show_explanation(explanation, output)
        elif page == SUMMARY and explanation.attribution:
            self.swarm.show_attribution(explanation.model, explanation.attribution, output)
        elif page == DEPENDENCE:
            self.dependence.show_explanation(explanation, output)
        elif page == ONE_ROW and self.waterfall.waterfall:
            self.waterfall.show_waterfall(self.waterfall.waterfall, output)

    def _show_page(self, page: int) -> None:
        self._stack.setCurrentIndex(page)
        self.invalidate()

    def _show_row(self, index: int) -> None:
        if self.findings:
            self.editor.pick(self.findings.split, index)
            self.pages.set_index(ONE_ROW)

    def _on_row_changed(self) -> None:
        self._row_chooses_output = self.inspection.row is not None and self.inspection.row.unedited is None
        if self.pages.index == ONE_ROW:
            self.invalidate()

    def _save(self) -> None:
        shown = (self.importance, self.swarm, self.dependence.charts, self.waterfall)[self.pages.index]
        ask_and_save_picture(shown, f"{self.state.record.name}-explained")
