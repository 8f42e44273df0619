"""A regression's page: predicted against actual, and residuals."""

import numpy as np

from ...engines.trees.model import TableModel
from ...experiments.inspection.evaluation import ValueEvaluation
from ...experiments.inspection.subject import Scoring
from .. import theme
from ..inspection.inks import signed_text
from ..inspection.plots import Captioned, Chart
from ..widgets.numbers import number_text
from ..widgets.table import Column
from .page import Page


class ValuePage(Page):
    baseline = "Baselines predict the best constant"

    def __init__(self) -> None:
        super().__init__()
        self._drawn = np.zeros(0, np.intp)
        self.fit = Chart("Predicted against actual", "Actual", "Predicted")
        self.residuals = Chart("Residuals", "Predicted", "Actual − predicted")
        self.spread = Chart("Spread of residuals", "Actual − predicted", "Rows")
        self._captions = [
            Captioned(chart.accessibleName(), chart) for chart in (self.fit, self.residuals, self.spread)
        ]
        self.arrange(self._captions)
        for chart in (self.fit, self.residuals):
            chart.dot_picked.connect(lambda dot: self.worst.opened.emit("Explain", int(self._drawn[dot])))

    def show_evaluation(self, model: TableModel, scoring: Scoring, evaluation: ValueEvaluation) -> None:
        self.tiles.show_figures(evaluation.figures)
        self._drawn = drawn = evaluation.sample
        actual, predicted, residual = scoring.scored.target, evaluation.predicted, evaluation.residual
        alpha = 0.7 if len(drawn) < 500 else 0.3
        sampled = "A sample and the worst rows" if len(drawn) < len(actual) else "Every row"
        remarks = (
            "Dashed: a perfect fit, and the mean",
            f"{sampled}. Click one to explain it",
            "Dashed: residuals from the mean",
        )
        for caption, remark in zip(self._captions, remarks, strict=True):
            caption.remark.setText(remark)

        def draw_fit(chart: Chart) -> None:
            both = np.concatenate([actual[drawn], predicted[drawn]])
            ends = both.min(), both.max()
            chart.dots(actual[drawn], predicted[drawn], [theme.series_colour(0, alpha)], pickable=True)
            chart.line(ends, ends, theme.colour("muted"), dashed=True)
            chart.rule(evaluation.mean)
            chart.span(both, both)

        def draw_residuals(chart: Chart) -> None:
            chart.dots(predicted[drawn], residual[drawn], [theme.series_colour(0, alpha)], pickable=True)
            chart.rule(0)
            chart.span(predicted[drawn], residual[drawn])

        def draw_spread(chart: Chart) -> None:
            edges, ours, trivial = evaluation.spread
            chart.steps(edges, trivial, theme.colour("faint"), dashed=True)
            chart.steps(edges, ours, theme.series_colour(0))
            chart.span(edges, (0, ours.max(), trivial.max()))

        self.fit.draw(draw_fit)
        self.residuals.draw(draw_residuals)
        self.spread.draw(draw_spread)
        rows = evaluation.worst_rows
        verdicts = [
            Column("Actual", lambda at: number_text(float(actual[rows[at]])), numeric=True),
            Column("Predicted", lambda at: number_text(float(predicted[rows[at]])), numeric=True),
            Column("Residual", lambda at: signed_text(float(residual[rows[at]]), 4), numeric=True),
        ]
        self.worst.show_rows(scoring, rows, verdicts, "Those with the largest residuals")
