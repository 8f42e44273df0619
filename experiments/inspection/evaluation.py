"""How well a model does on some rows, beside the best that ignoring the features can do.

That baseline is the rows' own class frequencies, mean or median, and for ranking a random order.
Rows count by their weights, as they do in the training curves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...engines import metrics
from ...engines.metric_names import higher_is_better, with_option
from ..record import RunRecord
from .attribution import sample_rows

EVEN_ODDS = float(np.nextafter(0.5, 1))
"""The threshold of a model that has none: a tie goes to the first class."""
NDCG_DEPTH = 10
_WORST_ROWS = 200
_PLOTTED_ROWS = 4000
_CURVE_POINTS = 300
_CALIBRATION_BINS = 10
_SHUFFLES = 8


class Figure(NamedTuple):
    name: str
    value: float
    baseline: float
    higher_is_better: bool = True

    @property
    def beats_baseline(self) -> bool:
        return self.value > self.baseline if self.higher_is_better else self.value < self.baseline


class Confusion:
    """(actual, predicted) weights of rows, and what follows from them."""

    def __init__(self, cells: np.ndarray) -> None:
        self.cells = cells
        self.support, self.predicted = cells.sum(axis=1), cells.sum(axis=0)
        self.frequency = _ratio(self.support, cells.sum())
        """Each class's share, which is also the precision of guessing it."""
        self.precision = _ratio(cells.diagonal(), self.predicted)
        self.recall = _ratio(cells.diagonal(), self.support)
        self.f1 = _ratio(2 * cells.diagonal(), self.support + self.predicted)
        self.baseline_f1 = 2 * self.frequency / (1 + self.frequency)
        """The F1 of predicting each class for every row."""

    def figures(self) -> list[Figure]:
        total = self.cells.sum()
        accuracy = float(_ratio(self.cells.trace(), total))
        by_chance = float(self.frequency @ _ratio(self.predicted, total))
        if len(self.cells) == 2:
            f1 = Figure("F1", float(self.f1[1]), float(self.baseline_f1[1]))
        else:
            present = max(1, np.count_nonzero(self.support + self.predicted))
            f1 = Figure("Mean F1", np.nansum(self.f1) / present, float(self.baseline_f1.max() / present))
        return [
            Figure("Accuracy", accuracy, float(self.frequency.max())),
            Figure("Kappa", float(_ratio(accuracy - by_chance, 1 - by_chance)), 0.0),
            f1,
        ]


class Sweep:
    """One class against the rest, at every threshold from the highest down."""

    def __init__(self, positive: np.ndarray, scores: np.ndarray, weight: np.ndarray) -> None:
        order = np.argsort(-scores)
        ranked, positive, weight = scores[order], positive[order], weight[order]
        last = np.append(ranked[1:] != ranked[:-1], True)
        self.thresholds = np.append(np.inf, ranked[last])
        self.hits = np.append(0, np.cumsum(weight * positive)[last])
        self.false_alarms = np.append(0, np.cumsum(weight * ~positive)[last])
        self.frequency = float(_ratio(self.hits[-1], weight.sum()))

        # Bins hold equal weights of rows, and rows with one score stay together.
        seen = self.hits + self.false_alarms
        edges = np.unique(np.searchsorted(seen, np.linspace(0, seen[-1], _CALIBRATION_BINS + 1)))
        promised = np.append(0, np.cumsum(weight * ranked)[last])
        sizes = np.diff(seen[edges])
        self.calibration = _ratio(np.diff(promised[edges]), sizes), _ratio(np.diff(self.hits[edges]), sizes)
        """Each bin's mean predicted probability, and how often the class occurred in it."""

    def confusion(self, threshold: float) -> Confusion:
        at = len(self.thresholds) - 1 - np.searchsorted(self.thresholds[::-1], threshold)
        hits, alarms = self.hits[at], self.false_alarms[at]
        return Confusion(np.array([[self.false_alarms[-1] - alarms, alarms], [self.hits[-1] - hits, hits]]))

    def best_threshold(self, measure: str) -> float:
        """Midway between two scores, where "F1", "accuracy" or "balanced accuracy" peaks."""
        hits, alarms = self.hits[1:], self.false_alarms[1:]
        merit = {
            "F1": _ratio(hits, hits + alarms + hits[-1]),
            "accuracy": hits - alarms,
            "balanced accuracy": hits * alarms[-1] - alarms * hits[-1],
        }[measure]
        at = 1 + int(np.nan_to_num(merit).argmax())
        return float(np.append(self.thresholds, 0)[at : at + 2].mean())

    def curves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """False positive rate, recall and precision, at enough thresholds to draw."""
        alarms, recall = _ratio(self.false_alarms, self.false_alarms[-1]), _ratio(self.hits, self.hits[-1])
        travelled = np.nan_to_num(alarms) + np.nan_to_num(recall)
        kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _CURVE_POINTS)))
        precision = _ratio(self.hits, self.hits + self.false_alarms)[kept]
        # No row is called at the first threshold. Without a value there, tied top scores leave a gap in the curve.
        precision[0] = precision[min(1, len(kept) - 1)]
        return alarms[kept], recall[kept], precision


@dataclass(frozen=True)
class Scored:
    """A model's outputs for rows whose targets are known."""

    target: np.ndarray
    outputs: np.ndarray
    """(rows, classes) probabilities, or (rows, 1) values or scores."""
    weight: np.ndarray
    group: np.ndarray | None = None

    def figure(self, name: str, metric: str, constant: np.ndarray | float) -> Figure:
        """A metric of the outputs, and of giving every row `constant`."""
        measure, trivial = metrics.find_metric(metric), np.broadcast_to(constant, self.outputs.shape)
        value, baseline = (measure(self.target, each, self.weight) for each in (self.outputs, trivial))
        return Figure(name, value, baseline, higher_is_better(metric))


class ClassEvaluation:
    """`focus` is the class that the curves set against the rest."""

    def __init__(self, scored: Scored, focus: int) -> None:
        self.scored, self.focus = scored, focus
        self.actual, chances = scored.target.astype(np.intp), scored.outputs
        self.classes = chances.shape[1]
        self.chance_of_actual = chances[np.arange(len(chances)), self.actual]
        self.sweep = Sweep(self.actual == focus, chances[:, focus], scored.weight)
        self.curves = self.sweep.curves()
        self._binary = self.sweep
        if self.classes == 2 and focus == 0:
            self._binary = Sweep(self.actual == 1, chances[:, 1], scored.weight)
        self._likeliest = chances.argmax(axis=1)
        cells = np.bincount(self.actual * self.classes + self._likeliest, scored.weight, self.classes**2)
        self._by_likeliest = Confusion(cells.reshape(self.classes, -1))
        self._by_badness = np.argsort(self.chance_of_actual, kind="stable")

        prior, mean = self._by_likeliest.frequency, "" if self.classes == 2 else "Mean "
        self._ranking_figures = [
            scored.figure("Log loss", "logloss", prior),
            scored.figure(f"{mean}AUC", "auc", prior),
            scored.figure("Average precision", "average_precision", prior),
        ]
        alone = Scored((self.actual == focus).astype(float), chances[:, [focus]], scored.weight)
        self.focus_auc = alone.figure("AUC", "auc", self.sweep.frequency)
        self.focus_precision = alone.figure("AP", "average_precision", self.sweep.frequency)
        self.focus_brier = alone.figure("Brier", "mse", self.sweep.frequency)

    def confusion(self, threshold: float = EVEN_ODDS) -> Confusion:
        """The threshold counts only with two classes."""
        return self._binary.confusion(threshold) if self.classes == 2 else self._by_likeliest

    def best_threshold(self, measure: str) -> float:
        return self._binary.best_threshold(measure)

    def figures(self, threshold: float = EVEN_ODDS) -> list[Figure]:
        return [*self.confusion(threshold).figures(), *self._ranking_figures]

    def predicted(self, rows: np.ndarray, threshold: float = EVEN_ODDS) -> np.ndarray:
        if self.classes == 2:
            return (self.scored.outputs[rows, 1] >= threshold).astype(np.intp)
        return self._likeliest[rows]

    def worst_rows(self, threshold: float = EVEN_ODDS, cell: tuple[int, int] | None = None) -> np.ndarray:
        """Those whose actual class got the least probability, within one (actual, predicted) cell if given."""
        rows = self._by_badness
        if cell is not None:
            rows = rows[self.actual[rows] == cell[0]]
            rows = rows[self.predicted(rows, threshold) == cell[1]]
        return rows[:_WORST_ROWS]


def own_metric(record: RunRecord) -> str:
    """The metric that a run was judged by, with the option that its settings gave it."""
    return with_option(record.headline.rpartition("/")[2], record.config)


class ValueEvaluation:
    """`metric` adds the run's own measure, such as "pinball@0.9", if it is not among the usual ones."""

    def __init__(self, scored: Scored, metric: str = "") -> None:
        stem, _, option = metric.partition("@")
        quantile = float(option) if stem == "pinball" and option else 0.5
        self.predicted = scored.outputs[:, -1]
        self.residual = scored.target - self.predicted
        self.mean = float(np.average(scored.target, weights=scored.weight))
        median, level = np.quantile(
            scored.target, [0.5, quantile], weights=scored.weight, method="inverted_cdf"
        )
        self.figures = [
            scored.figure("RMSE", "rmse", self.mean),
            scored.figure("MAE", "mae", median),
            scored.figure("R²", "r2", self.mean),
        ]
        if stem in metrics.VALUE_METRICS and stem not in ("rmse", "mae", "r2"):
            constant = level if stem == "pinball" else self.mean
            self.figures.append(scored.figure(stem.replace("_", " ").capitalize(), metric, constant))
        self.worst_rows = np.argsort(-np.abs(self.residual), kind="stable")[:_WORST_ROWS]
        self.sample = np.union1d(sample_rows(len(self.residual), _PLOTTED_ROWS), self.worst_rows)
        """The rows to plot."""
        both = np.nan_to_num([self.residual, scored.target - self.mean], posinf=0, neginf=0)
        ends = np.quantile(both, [0.002, 0.998])
        edges = np.histogram_bin_edges(ends, int(np.clip(np.sqrt(len(self.residual)) * 1.5, 8, 60)))
        self.spread = edges, np.histogram(both[0], edges)[0], np.histogram(both[1], edges)[0]
        """Bin edges, and the counts of residuals from the model and from the mean."""


class RankEvaluation:
    def __init__(self, scored: Scored) -> None:
        target, scores, weight = scored.target, scored.outputs[:, -1], scored.weight
        group = np.zeros(len(target), np.int64) if scored.group is None else scored.group
        queries = metrics.Queries(group)
        self.query = queries.query
        """(rows,) each row's query, counted from 0 by rising id."""
        _, self.first_row, self.sizes = np.unique(group, return_index=True, return_counts=True)
        # A generated table may have drawn a column from a common seed.
        shuffles = np.random.default_rng(48271).random((_SHUFFLES, len(target)))

        def figure(name: str, metric: str) -> Figure:
            measure = metrics.find_metric(metric, group)
            by_chance = np.mean([measure(target, shuffle, weight) for shuffle in shuffles])
            return Figure(name, measure(target, scores, weight), float(by_chance))

        self.figures = [figure(f"NDCG@{depth}", f"ndcg@{depth}") for depth in (1, 3, 5, NDCG_DEPTH)]
        self.figures.append(figure("MAP", "map"))
        self.ndcg = queries.ndcg_by_query(target, scores, NDCG_DEPTH)
        self.baseline_ndcg = np.mean(
            [queries.ndcg_by_query(target, each, NDCG_DEPTH) for each in shuffles], axis=0
        )

        self.rank, self.ideal_rank = np.empty((2, len(target)), np.int64)
        self.rank[queries.ranked(scores)] = queries.place + 1
        # Rows of equal relevance may come in any order, so the ideal keeps the model's among them.
        self.ideal_rank[np.lexsort((self.rank, -target, queries.query))] = queries.place + 1
        displacement = np.abs(1 / np.log2(self.rank + 1) - 1 / np.log2(self.ideal_rank + 1))
        self._by_badness = np.argsort(-displacement * (1 - self.ndcg[self.query]), kind="stable")

    def worst_rows(self, query: int | None = None) -> np.ndarray:
        """Those furthest from their proper places in the worst queries, or one query's rows in ranked order."""
        if query is None:
            return self._by_badness[:_WORST_ROWS]
        rows = np.flatnonzero(self.query == query)
        return rows[np.argsort(self.rank[rows])]


def _ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    """NaN where there is no whole."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(part, whole)
