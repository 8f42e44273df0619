"""How good predictions are.

Every metric takes `target` (rows,), `outputs` and an optional `weight` (rows,). Outputs are what a model
gives after its link: (rows,) or (rows, 1) for values, scores and the second class's probability, or else
(rows, classes). A metric that the rows cannot define, such as AUC on one class, is NaN.
"""

import functools
import math
import re
from collections.abc import Callable

import numpy as np

from .errors import InputError

Weight = np.ndarray | None
Metric = Callable[[np.ndarray, np.ndarray, Weight], float]

_TINY = 1e-15


def rmse(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    return math.sqrt(mse(target, outputs, weight))


def mse(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    return _mean(np.square(_column(outputs) - target), weight)


def mae(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    return _mean(np.abs(_column(outputs) - target), weight)


def mape(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    return _mean(np.abs(_column(outputs) - target) / np.maximum(np.abs(target), np.finfo(float).eps), weight)


def r2(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    variance = _mean(np.square(target - _mean(target, weight)), weight)
    return 1 - mse(target, outputs, weight) / variance if variance > 0 else math.nan


def huber(target: np.ndarray, outputs: np.ndarray, weight: Weight = None, delta: float = 1.0) -> float:
    distance = np.abs(_column(outputs) - target)
    inner = np.minimum(distance, delta)
    return _mean(inner * (distance - inner / 2), weight)


def pinball(target: np.ndarray, outputs: np.ndarray, weight: Weight = None, quantile: float = 0.5) -> float:
    shortfall = target - _column(outputs)
    return _mean(shortfall * (quantile - (shortfall < 0)), weight)


def deviance(target: np.ndarray, outputs: np.ndarray, weight: Weight = None, power: float = 1.5) -> float:
    """Tweedie deviance: Poisson's at power 1, gamma's at 2."""
    mean = np.maximum(_column(outputs), np.finfo(float).tiny)
    if power == 1:
        halves = target * np.log(np.where(target > 0, target / mean, 1)) - target + mean
    elif power == 2:
        halves = np.log(mean / target) + target / mean - 1
    else:
        one, two = 1 - power, 2 - power
        halves = target**two / (one * two) - target * mean**one / one + mean**two / two
    return 2 * _mean(halves, weight)


def logloss(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    if _classes(outputs) > 2:
        chance = outputs[np.arange(len(target)), target.astype(np.intp)]
        return -_mean(np.log(np.maximum(chance, _TINY)), weight)
    chance = np.clip(_column(outputs), _TINY, 1 - _TINY)
    if ((target == 0) | (target == 1)).all():
        return -_mean(np.log(np.abs(chance + (target - 1))), weight)
    return -_mean(target * np.log(chance) + (1 - target) * np.log(1 - chance), weight)


def error(target: np.ndarray, outputs: np.ndarray, weight: Weight = None, threshold: float = 0.5) -> float:
    if _classes(outputs) > 2:
        return _mean(outputs.argmax(axis=1) != target, weight)
    return _mean(np.abs((_column(outputs) > threshold) - target), weight)


def accuracy(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    return 1 - error(target, outputs, weight)


def f1(target: np.ndarray, outputs: np.ndarray, weight: Weight = None, threshold: float = 0.5) -> float:
    """The second class's F1, or with more classes the mean over those that occur or are predicted."""
    classes = _classes(outputs)
    chosen = outputs.argmax(axis=1) if classes > 2 else _column(outputs) > threshold
    cells = np.bincount(target.astype(np.intp) * classes + chosen, weight, classes**2).reshape(classes, -1)
    hits, sizes = 2 * cells.diagonal(), cells.sum(axis=0) + cells.sum(axis=1)
    if classes == 2:
        return float(hits[1] / sizes[1]) if sizes[1] else 0.0
    return _mean(hits[sizes > 0] / sizes[sizes > 0], None)


def auc(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    """Area under the ROC curve; with more than two classes, the mean of each against the rest."""
    return _each_against_rest(_binary_auc, target, outputs, weight)


def average_precision(target: np.ndarray, outputs: np.ndarray, weight: Weight = None) -> float:
    return _each_against_rest(_binary_average_precision, target, outputs, weight)


class Queries:
    """Rows by query, for ranking metrics. Tied scores keep their row order."""

    def __init__(self, group: np.ndarray) -> None:
        _, self.query, sizes = np.unique(group, return_inverse=True, return_counts=True)
        self.query = self.query.astype(np.min_scalar_type(len(sizes)))
        self.starts = np.cumsum(sizes) - sizes
        self.sizes = sizes
        self.place = np.arange(len(group)) - np.repeat(self.starts, sizes)

    def ndcg(
        self, target: np.ndarray, outputs: np.ndarray, weight: Weight = None, k: float = math.inf
    ) -> float:
        """With gain 2^relevance - 1. A query with nothing relevant scores 1, as in XGBoost and LightGBM."""
        return self._mean(self.ndcg_by_query(target, outputs, k), weight)

    def ndcg_by_query(self, target: np.ndarray, outputs: np.ndarray, k: float = math.inf) -> np.ndarray:
        """(queries,), by rising id."""
        gain, discount = np.exp2(target) - 1, (self.place < k) / np.log2(self.place + 2)
        found, ideal = (self._sum(gain[self.ranked(by)] * discount) for by in (_column(outputs), target))
        return _ratios(found, ideal)

    def map(
        self, target: np.ndarray, outputs: np.ndarray, weight: Weight = None, k: float = math.inf
    ) -> float:
        """Mean average precision, in which any target above 0 is relevant."""
        relevant = (target[self.ranked(_column(outputs))] > 0).astype(float)
        hits = np.cumsum(relevant)
        hits -= np.repeat((hits - relevant)[self.starts], self.sizes)
        found = self._sum(relevant * (self.place < k) * hits / (self.place + 1))
        return self._mean(_ratios(found, np.minimum(self._sum(relevant), k)), weight)

    def ranked(self, scores: np.ndarray) -> np.ndarray:
        """Row numbers query by query, each from its top score down."""
        return np.lexsort((-scores, self.query))

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def _mean(self, values: np.ndarray, weight: Weight) -> float:
        return _mean(values, None if weight is None else np.bincount(self.query, weight) / self.sizes)


VALUE_METRICS: dict[str, Callable[..., float]] = {
    "rmse": rmse,
    "mse": mse,
    "mae": mae,
    "mape": mape,
    "r2": r2,
    "huber": huber,
    "pinball": pinball,
    "poisson_deviance": functools.partial(deviance, power=1),
    "gamma_deviance": functools.partial(deviance, power=2),
    "tweedie_deviance": deviance,
}
CLASS_METRICS: dict[str, Callable[..., float]] = {
    "logloss": logloss,
    "error": error,
    "accuracy": accuracy,
    "auc": auc,
    "average_precision": average_precision,
    "f1": f1,
}
RANK_METRICS: dict[str, Callable[..., float]] = {"ndcg": Queries.ndcg, "map": Queries.map}
_WITH_NUMBER = ("huber", "pinball", "tweedie_deviance", "error", "f1", *RANK_METRICS)


def split_metric_name(name: str) -> tuple[str, float | None]:
    """Read `ndcg@5` as ("ndcg", 5). The number is the metric's one option: k, threshold, delta or power."""
    known = [*VALUE_METRICS, *CLASS_METRICS, *RANK_METRICS]
    stem, at, number = name.partition("@")
    if stem not in known:
        raise InputError(f"{name!r} is not a metric. Choose from {', '.join(known)}.")
    if at and not (stem in _WITH_NUMBER and re.fullmatch(r"\d*\.?\d+", number) and float(number) > 0):
        raise InputError(f"{name!r} is not a metric. A number above 0 may follow {', '.join(_WITH_NUMBER)}.")
    return stem, float(number) if at else None


def find_metric(name: str, group: np.ndarray | None = None) -> Metric:
    """The metric with this name. Ranking metrics need the query ids of the rows that they will score."""
    stem, number = split_metric_name(name)
    if stem not in RANK_METRICS:
        function = (VALUE_METRICS | CLASS_METRICS)[stem]
    elif group is None:
        raise InputError(f"The metric {name} needs a group column that names each row's query.")
    else:
        function = functools.partial(RANK_METRICS[stem], Queries(group))
    if number is None:
        return function
    return lambda target, outputs, weight=None: function(target, outputs, weight, number)


def _column(outputs: np.ndarray) -> np.ndarray:
    return np.asarray(outputs if outputs.ndim == 1 else outputs[:, -1], np.float64)


def _classes(outputs: np.ndarray) -> int:
    return 2 if outputs.ndim == 1 else max(2, outputs.shape[1])


def _mean(values: np.ndarray, weight: Weight) -> float:
    total = len(values) if weight is None else weight.sum()
    return float((values if weight is None else values * weight).sum() / total) if total else math.nan


def _ratios(found: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    return np.divide(found, ideal, out=np.ones_like(found), where=ideal > 0)


def _each_against_rest(metric: Metric, target: np.ndarray, outputs: np.ndarray, weight: Weight) -> float:
    if _classes(outputs) == 2:
        return metric(target > 0, _column(outputs), weight)
    values = np.array([metric(target == index, scores, weight) for index, scores in enumerate(outputs.T)])
    return _mean(values[~np.isnan(values)], None)


def _tallies(positive: np.ndarray, scores: np.ndarray, weight: Weight) -> tuple[np.ndarray, np.ndarray]:
    """The weight of positive and of negative rows at or above each distinct score, from the top down."""
    if weight is None:
        # Sorting values is far faster than argsort, so the label rides in the score's last bit.
        keys = np.clip(0.0 - scores, -1e308, 1e308).view(np.int64) & -2 | positive
        keys.view(np.float64).sort()
        ranked, hits, seen = (keys & -2).view(np.float64), keys & 1, np.arange(1.0, len(keys) + 1)
    else:
        order = np.argsort(-scores)
        ranked, hits, seen = scores[order], (positive * weight)[order], np.cumsum(weight[order])
    last = np.append(ranked[1:] != ranked[:-1], True)
    hits = np.cumsum(hits)[last].astype(np.float64)
    return hits, seen[last] - hits


def _binary_auc(positive: np.ndarray, scores: np.ndarray, weight: Weight) -> float:
    if not 0 < _mean(positive, weight) < 1:
        return math.nan
    hits, misses = _tallies(positive, scores, weight)
    area = hits[0] * misses[0] + ((hits[1:] + hits[:-1]) * np.diff(misses)).sum()
    return float(area / (2 * hits[-1] * misses[-1]))


def _binary_average_precision(positive: np.ndarray, scores: np.ndarray, weight: Weight) -> float:
    if not _mean(positive, weight) > 0:
        return math.nan
    hits, misses = _tallies(positive, scores, weight)
    precision = hits / np.maximum(hits + misses, np.finfo(float).tiny)
    return float((np.diff(hits, prepend=0) * precision).sum() / hits[-1])
