"""A round of boosting a linear model: one pass of coordinate descent, as in XGBoost's gblinear."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import InputError
from ..jit import kernel
from ..loop import State
from ..trees.intrinsics import shift
from ..trees.model import TableModel
from .linear_model import LinearModel, design_matrix
from .problem import Problem
from .settings import BoostingSettings

_MOST_HISTORY_BYTES = 2 << 30


@kernel(fastmath={"reassoc"})
def _descend(
    columns: Any,
    starts: Any,
    rows: Any,
    values: Any,
    pairs: Any,
    moved: Any,
    coefficients: Any,
    penalties: tuple[float, float],
    rate: float,
    steps: Any,
) -> None:
    """Find each listed column's elastic-net Newton step in turn, and take the share `rate` of it.

    `pairs` is (rows, 2): hessian and gradient as the round began. `moved` is how far each margin has gone since.
    """
    l1_penalty, l2_penalty = penalties
    count, pairs, moved = len(moved), shift(pairs, 0), shift(moved, 0)
    for column in columns:
        start, length = starts[column], starts[column + 1] - starts[column]
        places, entries, full = shift(rows, start), shift(values, start), length == count
        slope = curvature = 0.0
        for entry in range(length):
            row, value = entry if full else places[entry], np.float64(entries[entry])
            slope += (pairs[2 * row + 1] + pairs[2 * row] * moved[row]) * value
            curvature += pairs[2 * row] * value * value
        before = np.float64(coefficients[column])
        pull = curvature * before - slope
        best = (pull - min(max(pull, -l1_penalty), l1_penalty)) / (curvature + l2_penalty)
        steps[column] = best - before if curvature > 0 else 0.0
        coefficients[column] = before + rate * steps[column]
        change = coefficients[column] - before
        for entry in range(length * (change != 0)):
            moved[entry if full else places[entry]] += entries[entry] * change


class LinearBooster:
    def __init__(self, settings: BoostingSettings, problem: Problem, start: TableModel | None) -> None:
        if start is not None and not isinstance(start, LinearModel):
            raise InputError("The linear booster can only continue a linear model.")
        self._problem = problem
        self._design = design_matrix(problem.schema, problem.train.features).tocsc()
        self._evals = {
            name: design_matrix(problem.schema, rows.features).astype(np.float64, copy=False)
            for name, rows in problem.datasets.items()
            if name != "train"
        }
        shape = self._design.shape[1], len(problem.base)
        if 4 * settings.n_estimators * shape[0] * shape[1] > _MOST_HISTORY_BYTES:
            raise InputError(
                "Keeping this many coefficients for every round needs over 2 GB. Lower n_estimators."
            )
        self._coefficients, self._intercepts = np.zeros((0, *shape), np.float32), np.zeros((0, shape[1]))
        self._steps = 0
        if start is not None:
            self.restore(start.to_arrays())

    def boost(self, settings: BoostingSettings, step: int, rate: float) -> None:
        problem = self._problem
        problem.gradients.compute()
        before = self._coefficients[: self._steps][-1:].sum(axis=0)
        after, shifts = before.T.copy(), np.zeros(len(problem.base))
        random = np.random.default_rng([settings.random_state or 0, step])
        for output, pairs in enumerate(problem.gradients.pairs):
            hessian, gradient = (part.sum(dtype=np.float64) for part in pairs.T)
            shifts[output] = -rate * gradient / (hessian or 1)
            moved = np.full(len(pairs), shifts[output])
            self._pass(settings, pairs, moved, after[output], rate, random)
            problem.margins["train"][output] += moved
        for name, design in self._evals.items():
            problem.margins[name] += (design @ (after.T.astype(np.float64) - before) + shifts).T
        self._append(after.T, self._intercepts[: self._steps][-1:].sum(axis=0) + shifts)

    def model(self, **fields: Any) -> LinearModel:
        steps = self._steps
        return LinearModel(
            coefficients=self._coefficients[:steps], intercepts=self._intercepts[:steps], **fields
        )

    def restore(self, arrays: State, **fields: Any) -> None:
        self._coefficients, self._intercepts = arrays["coefficients"].astype(np.float32), arrays["intercepts"]
        self._steps = len(self._intercepts)

    def _pass(
        self,
        settings: BoostingSettings,
        pairs: np.ndarray,
        moved: np.ndarray,
        coefficients: np.ndarray,
        rate: float,
        random: np.random.Generator,
    ) -> None:
        design, count, total = self._design, len(coefficients), self._problem.total_weight
        # As in XGBoost, the penalties are per unit of weight.
        penalties = (settings.reg_alpha * total, (settings.reg_lambda or 0.0) * total)
        fixed = (design.indptr, design.indices, design.data, pairs, moved, coefficients, penalties)
        steps = np.zeros(count)

        def by_step_size() -> np.ndarray:
            _descend(np.arange(count), *fixed, 0.0, steps)
            return np.argsort(-np.abs(steps), kind="stable")

        def orders() -> Iterator[np.ndarray]:
            most = min(settings.top_k or count, count)
            match settings.feature_selector:
                case "cyclic":
                    yield np.arange(count)
                case "shuffle":
                    yield random.permutation(count)
                case "random":
                    yield random.integers(count, size=count)
                case "thrifty":
                    yield by_step_size()[:most]
                case "greedy":
                    yield from (by_step_size()[:1] for _ in range(most))

        for columns in orders():
            _descend(columns, *fixed, float(rate), steps)

    def _append(self, coefficients: np.ndarray, intercepts: np.ndarray) -> None:
        if self._steps == len(self._intercepts):
            self._coefficients, self._intercepts = (
                np.concatenate([array, np.empty((1 + self._steps // 2, *array.shape[1:]), array.dtype)])
                for array in (self._coefficients, self._intercepts)
            )
        self._coefficients[self._steps], self._intercepts[self._steps] = coefficients, intercepts
        self._steps += 1
