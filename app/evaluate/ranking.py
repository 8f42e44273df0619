"""A ranker's page: NDCG by query."""

import numpy as np

from ...engines.trees.model import TableModel
from ...experiments.inspection.evaluation import NDCG_DEPTH, RankEvaluation
from ...experiments.inspection.subject import Scoring
from .. import theme
from ..inspection.plots import Captioned, Chart
from ..widgets.numbers import number_text
from ..widgets.table import Column, Table
from .page import Page
from .tiles import figure_text

_MOST_DOTS = 3000
_NDCG = f"NDCG@{NDCG_DEPTH}"


class RankPage(Page):
    baseline = "Baselines put each query's rows in a random order"

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Scoring, RankEvaluation] | None = None
        self._order = self._drawn = np.zeros(0, np.intp)
        self._query: int | None = None
        self.chart, self.queries = Chart("NDCG by query", "Queries, from the worst", _NDCG), Table("Queries")
        self.chart.set_x_unit("whole")
        self.chart.dot_picked.connect(lambda dot: self.pick(int(self._order[self._drawn[dot]])))
        plotted, listed = Captioned("NDCG by query", self.chart), Captioned("Queries", self.queries)
        plotted.remark.setText("Grey: the same query in a random order")
        listed.remark.setText("Click one to list its rows, and again to list the worst of all")
        self.arrange([plotted], listed)

    def show_evaluation(self, model: TableModel, scoring: Scoring, evaluation: RankEvaluation) -> None:
        self._shown = scoring, evaluation
        self.tiles.show_figures(evaluation.figures)
        self._order = order = np.argsort(evaluation.ndcg, kind="stable")
        self._drawn = drawn = np.unique(np.linspace(0, len(order) - 1, _MOST_DOTS).astype(np.intp))
        ours, trivial = evaluation.ndcg[order], evaluation.baseline_ndcg[order]

        def draw(chart: Chart) -> None:
            chart.dots(drawn + 1.0, trivial[drawn], [theme.colour("faint", 0.7)])
            chart.dots(drawn + 1.0, ours[drawn], [theme.series_colour(0)], size=5, pickable=True)
            chart.span(drawn + 1, (0, 1))

        self.chart.draw(draw)
        columns = [
            Column(
                "Query from line",
                lambda at: str(scoring.lines[evaluation.first_row[order[at]]]),
                0,
                link=lambda at: self.pick(int(order[at])),
            ),
            Column("Rows", lambda at: f"{evaluation.sizes[order[at]]:,}", numeric=True),
            Column(
                _NDCG,
                lambda at: figure_text(ours[at], 3),
                numeric=True,
                tone=lambda at: "bad" if ours[at] < trivial[at] else "text",
            ),
            Column("Baseline", lambda at: figure_text(trivial[at], 3), numeric=True),
        ]
        self.queries.show_rows(columns, len(order))
        self._show_rows()

    def pick(self, query: int) -> None:
        self._query = None if query == self._query else query
        self._show_rows()

    def _show_rows(self) -> None:
        if self._shown is None:
            return
        scoring, evaluation = self._shown
        query = self._query if self._query in range(len(evaluation.ndcg)) else None
        rows, scored = evaluation.worst_rows(query), scoring.scored
        verdicts = [
            Column("Relevance", lambda at: number_text(float(scored.target[rows[at]])), numeric=True),
            Column("Rank", lambda at: str(evaluation.rank[rows[at]]), numeric=True),
            Column("Ideal", lambda at: str(evaluation.ideal_rank[rows[at]]), numeric=True),
            Column("Score", lambda at: number_text(float(scored.outputs[rows[at], -1]), 3), numeric=True),
        ]
        self.worst.title.setText("Worst rows" if query is None else "One query's rows")
        remark = "Those furthest from their proper places" if query is None else "In the model's order"
        self.worst.show_rows(scoring, rows, verdicts, remark)
