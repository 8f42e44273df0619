"""Scoring the current margins."""

import math
from collections.abc import Callable, Container

import numpy as np

from ..metric_names import higher_is_better, with_option
from ..metrics import Metric, find_metric
from .objectives import user_function
from .problem import Problem
from .settings import BoostingSettings, is_code


class Evaluation:
    def __init__(
        self, settings: BoostingSettings, problem: Problem, link: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self._problem, self._link = problem, link
        chosen = settings.metrics or problem.objective.metrics
        if problem.schema.task != "classification" and not settings.metrics:
            chosen = tuple(metric for metric in chosen if metric != "auc")
        own = {_name(metric): user_function(metric) for metric in chosen if is_code(metric)}
        self.names = list(dict.fromkeys(map(_name, chosen)))
        self.rises = getattr(own.get(self.names[0]), "higher_is_better", higher_is_better(self.names[0]))
        """Whether the first metric is better when higher."""
        self._metrics: dict[str, dict[str, Metric]] = {}
        for split, rows in problem.datasets.items():
            if split != "train" or settings.eval_train:
                self._metrics[split] = {
                    name: own[name]
                    if name in own
                    else find_metric(with_option(name, vars(settings)), rows.group)
                    for name in self.names
                }

    def predictions(self, split: str) -> np.ndarray:
        outputs = self._link(self._problem.margins[split].T)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def results(self, splits: Container[str]) -> dict[str, float]:
        results = {}
        for split, metrics in self._metrics.items():
            if split not in splits:
                continue
            rows, outputs = self._problem.datasets[split], self.predictions(split)
            values = {
                name: float(metric(rows.target, outputs, rows.weight)) for name, metric in metrics.items()
            }
            if self._problem.shard:
                values = self._over_shards(values, len(rows) if rows.weight is None else rows.weight.sum())
            results |= {f"{split}/{name}": value for name, value in values.items()}
        return results

    def _over_shards(self, values: dict[str, float], weight: float) -> dict[str, float]:
        """Each metric's weighted mean: exact for a mean over rows, and an estimate for the likes of AUC."""
        powers = {name: 2 if name == "rmse" else 1 for name in values}
        parts = [
            (0, 0) if math.isnan(value) else (weight * value ** powers[name], weight)
            for name, value in values.items()
        ]
        sums = self._problem.reduce(np.array(parts, float)).tolist()
        return {
            name: (total / weights) ** (1 / powers[name]) if weights else math.nan
            for name, (total, weights) in zip(values, sums, strict=True)
        }


def _name(metric: object) -> str:
    if isinstance(metric, str):
        return metric.rpartition(":")[2]
    return getattr(metric, "__name__", type(metric).__name__).strip("<>")
