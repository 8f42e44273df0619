"""A figure or two for every tree of a model."""

from collections.abc import Callable

import numpy as np

from ...engines.dataset import Dataset
from ...engines.metric_names import higher_is_better
from ...engines.metrics import find_metric
from ...engines.trees.model import TreeModel
from ...engines.trees.nodes import LEAF
from ..run import Run
from .outline import levels
from .staging import staged_margins

_LOSS_ROWS = 1000
_LOSSES = {"classification": "logloss", "regression": "rmse", "ranking": "ndcg@10"}


class Ensemble:
    def __init__(self, model: TreeModel) -> None:
        self.model = model
        trees = model.trees
        self.gain = np.add.reduceat(trees.gain, trees.starts[:-1], dtype=np.float64)
        self.depth = np.zeros(len(self), np.int64)
        for depth, level in enumerate(levels(trees)):
            self.depth[np.diff(np.searchsorted(level, trees.starts)) > 0] = depth
        self.features: list[int] = np.flatnonzero(np.bincount(trees.feature[trees.feature != LEAF])).tolist()
        """Those that any tree splits on."""
        self.metric = ""
        self.metric_change = np.full(len(self), np.nan)
        """How each tree's step moved `metric`."""

    def __len__(self) -> int:
        return len(self.model.trees.step)

    def trees_of(self, step: int) -> range:
        """The trees made at a step, or at the last one before it that made any."""
        steps = self.model.trees.step
        stop = int(np.searchsorted(steps, max(step, steps[0]), side="right"))
        return range(int(np.searchsorted(steps, steps[stop - 1])), stop)

    def uses(self, feature: int) -> tuple[np.ndarray, np.ndarray]:
        """Each tree's number of splits on a feature, and their gain."""
        trees = self.model.trees
        nodes = np.flatnonzero(trees.feature == feature)
        owners = np.searchsorted(trees.starts, nodes, side="right") - 1
        return np.bincount(owners, minlength=len(self)), np.bincount(owners, trees.gain[nodes], len(self))

    def read_metric(self, run: Run) -> bool:
        """Take `metric_change` from the run's validation or out-of-bag curve, a loss if it has one."""
        names = [name for name in run.metric_names() if name.startswith(("valid/", "oob/"))]
        for name in sorted(names, key=lambda name: (not name.startswith("valid/"), higher_is_better(name))):
            series = run.series(name)
            if len(series.steps):
                self._set_metric(name, series.steps, series.values)
                return True
        return False

    def measure_metric(self, rows: Dataset, split: str, check: Callable[[], object]) -> None:
        """Work `metric_change` out on some rows, for a model that was not trained here."""
        model = self.model
        rows = rows.take(np.arange(min(len(rows), _LOSS_ROWS)))
        if np.isnan(rows.target).any() or (model.schema.task == "ranking" and rows.group is None):
            return
        name = _LOSSES[model.schema.task]
        measure, values = find_metric(name, rows.group), []
        for margins in staged_margins(model, model.leaves(rows.features)):
            check()
            values.append(measure(rows.target, model.outputs(margins), rows.weight))
        self._set_metric(f"{split}/{name}", np.arange(len(values)), np.array(values))

    def _set_metric(self, name: str, steps: np.ndarray, values: np.ndarray) -> None:
        by_step = np.full(max(self.model.steps, int(steps.max())) + 1, np.nan)
        with np.errstate(invalid="ignore"):
            by_step[steps[1:]] = np.diff(values)
        self.metric, self.metric_change = name, by_step[self.model.trees.step]
