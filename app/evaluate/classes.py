"""A classifier's page: confusion, threshold, curves and per-class figures."""

import numpy as np
from PySide6.QtWidgets import QWidget

from ...engines.trees.model import TableModel
from ...experiments.inspection.evaluation import ClassEvaluation, Figure
from ...experiments.inspection.subject import Scoring
from .. import theme
from ..inspection.inks import count_text, percent_text
from ..inspection.plots import Captioned, Chart
from ..widgets.controls import column
from ..widgets.splitter import Splitter
from ..widgets.table import Column, Table
from .confusion import ConfusionChart
from .page import Page
from .threshold import ThresholdControl
from .tiles import figure_text


class ClassPage(Page):
    baseline = "Baselines predict the classes' frequencies"

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Scoring, ClassEvaluation] | None = None
        self._names: list[str] = []
        self.matrix, self.threshold, self.per_class = (
            ConfusionChart(),
            ThresholdControl(),
            Table("Each class"),
        )
        self.roc = Chart("ROC curve", "False positive rate", "Recall")
        self.precision = Chart("Precision and recall", "Recall", "Precision")
        self.calibration = Chart("Calibration", "Predicted probability", "Observed share")
        self._captions = [Captioned("", chart) for chart in (self.roc, self.precision, self.calibration)]
        self._matrix_caption, deciding = Captioned("Confusion", self.matrix), QWidget()
        deciding.setLayout(column(self._matrix_caption, self.threshold, spacing=4))
        self._left = Splitter("classes", deciding, self.per_class, sizes=[1000, 300], upright=True, gap=6)
        self.arrange(self._captions, self._left)
        self.threshold.moved.connect(self._show_decisions)
        self.threshold.best_asked.connect(self._move_to_best)
        self.matrix.cell_picked.connect(self._show_worst)

    def show_evaluation(self, model: TableModel, scoring: Scoring, evaluation: ClassEvaluation) -> None:
        if self._shown is None and evaluation.classes > 3:
            self._left.setSizes([1000, 480])
        self._shown, self._names = (scoring, evaluation), [str(label) for label in model.schema.classes]
        self.threshold.setVisible(evaluation.classes == 2)
        self.threshold.show_saved(model.threshold)
        weighted = bool((scoring.scored.weight != 1).any())
        self._matrix_caption.remark.setText(f"{'Weighted rows. ' * weighted}Click a cell to list its rows")
        name = self._names[evaluation.focus]
        figures = (evaluation.focus_auc, evaluation.focus_precision, evaluation.focus_brier)
        for caption, title, figure in zip(
            self._captions, ("ROC", "Precision", "Calibration"), figures, strict=True
        ):
            caption.title.setText(f"{title}, class {name}")
            caption.remark.setText(_beside_baseline(figure))
        self.calibration.draw(lambda chart: self._draw_calibration(chart, evaluation))
        self._show_decisions()

    def _move_to_best(self, measure: str) -> None:
        if self._shown:
            self.threshold.move_to(self._shown[1].best_threshold(measure))

    def _show_decisions(self) -> None:
        """All that the threshold changes."""
        if self._shown is None:
            return
        evaluation, names = self._shown[1], self._names
        confusion, focus = evaluation.confusion(self.threshold.value), evaluation.focus
        self.tiles.show_figures(evaluation.figures(self.threshold.value))
        self.matrix.show_confusion(confusion, names)

        def figures(title: str, values: np.ndarray, baselines: np.ndarray, tip: str) -> Column:
            def text(at: int) -> str:
                value = "–" if np.isnan(values[at]) else f"{values[at]:.2f}"
                return f"{value} ({baselines[at]:.2f})".replace("0.", ".")

            return Column(
                title,
                text,
                78,
                tip=f"In brackets, {tip}",
                tone=lambda at: "text" if values[at] > baselines[at] else "bad",
            )

        calls = confusion.predicted / confusion.cells.sum()
        columns = [
            Column("Class", names.__getitem__, 0),
            Column("Rows", lambda at: count_text(confusion.support[at]), 54, numeric=True),
            figures("Precision", confusion.precision, confusion.frequency, "that of guessing"),
            figures(
                "Recall",
                confusion.recall,
                calls,
                "that of guessing the class as often as the model predicts it",
            ),
            figures("F1", confusion.f1, confusion.baseline_f1, "that of predicting the class for every row"),
        ]
        self.per_class.show_rows(columns, len(names))

        alarms, recall, precision = evaluation.curves
        others = confusion.cells.sum() - confusion.support[focus]
        alarm_rate = (
            (confusion.predicted[focus] - confusion.cells[focus, focus]) / others if others else np.nan
        )
        frequency = evaluation.sweep.frequency
        self.roc.draw(
            lambda chart: _draw_curve(chart, (alarms, recall), (0, 1), (alarm_rate, confusion.recall[focus]))
        )
        point = confusion.recall[focus], confusion.precision[focus]
        self.precision.draw(
            lambda chart: _draw_curve(chart, (recall, precision), (frequency, frequency), point)
        )
        self._show_worst()

    def _show_worst(self) -> None:
        if self._shown is None:
            return
        (scoring, evaluation), names, cell = self._shown, self._names, self.matrix.cell
        rows = evaluation.worst_rows(self.threshold.value, cell)
        predicted = evaluation.predicted(rows, self.threshold.value)
        verdicts = [
            Column("Actual", lambda at: names[evaluation.actual[rows[at]]]),
            Column(
                "Chance",
                lambda at: percent_text(float(evaluation.chance_of_actual[rows[at]])),
                numeric=True,
                tip="The probability that the model gave the actual class",
            ),
            Column("Predicted", lambda at: names[predicted[at]]),
        ]
        remark = "Those whose actual class got the least probability"
        self.worst.show_rows(
            scoring,
            rows,
            verdicts,
            f"Actual {names[cell[0]]}, predicted {names[cell[1]]}" if cell else remark,
        )

    def _draw_calibration(self, chart: Chart, evaluation: ClassEvaluation) -> None:
        promised, observed = evaluation.sweep.calibration
        chart.line((0, 1), (0, 1), theme.colour("faint"), dashed=True)
        chart.line(promised, observed, theme.series_colour(0), width=1.5)
        chart.dots(promised, observed, [theme.series_colour(0)], size=5)
        chart.span((0, 1), (0, 1))


def _draw_curve(
    chart: Chart,
    curve: tuple[np.ndarray, np.ndarray],
    baseline: tuple[float, float],
    point: tuple[float, float],
) -> None:
    """`point` is where the model's decisions fall."""
    chart.line((0, 1), baseline, theme.colour("faint"), dashed=True)
    chart.line(*curve, theme.series_colour(0), width=1.5)
    chart.dots(np.array([point[0]]), np.array([point[1]]), [theme.series_colour(1)], size=8)
    chart.span((0, 1), (0, 1))


def _beside_baseline(figure: Figure) -> str:
    return f"{figure.name} {figure_text(figure.value, 3)}, baseline {figure_text(figure.baseline, 3)}"
