"""A round of boosting a linear model: one pass of coordinate descent, as in XGBoost's gblinear."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import InputError
from ..jit import kernel
from ..loop import State
from ..trees.model import TableModel
from .linear_model import LinearModel, design_matrix
from .problem import Problem
from .settings import BoostingSettings

_MOST_HISTORY_BYTES = 2 << 30


@kernel
def _descend(
    columns: Any,
    starts: Any,
    rows: Any,
    values: Any,
    gradients: Any,
    hessians: Any,
    coefficients: Any,
    penalties: tuple[float, float],
    rate: float,
    steps: Any,
) -> None:
    """Find each listed column's elastic-net Newton step in turn, and take the share `rate` of it."""
    l1_penalty, l2_penalty = penalties
    for column in columns:
        slope = curvature = 0.0
        for entry in range(starts[column], starts[column + 1]):
            slope += gradients[rows[entry]] * values[entry]
            curvature += hessians[rows[entry]] * values[entry] ** 2
        before = np.float64(coefficients[column])
        pull = curvature * before - slope
        best = (pull - min(max(pull, -l1_penalty), l1_penalty)) / (curvature + l2_penalty)
        steps[column] = best - before if curvature > 0 else 0.0
        coefficients[column] = before + rate * steps[column]
        change = coefficients[column] - before
        if change != 0:
            for entry in range(starts[column], starts[column + 1]):
                gradients[rows[entry]] += hessians[rows[entry]] * values[entry] * change


class LinearBooster:
    def __init__(self, settings: BoostingSettings, problem: Problem, start: TableModel | None) -> None:
        if start is not None and not isinstance(start, LinearModel):
            raise InputError("The linear booster can only continue a linear model.")
        self._problem = problem
        self._designs = {
            name: design_matrix(problem.schema, rows.features).tocsc()
            for name, rows in problem.datasets.items()
        }
        shape = self._designs["train"].shape[1], len(problem.base)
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
            hessians, gradients = pairs.T.astype(np.float64, order="C")
            shifts[output] = -rate * gradients.sum() / (hessians.sum() or 1)
            gradients += hessians * shifts[output]
            self._pass(settings, gradients, hessians, after[output], rate, random)
        for name, design in self._designs.items():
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
        gradients: np.ndarray,
        hessians: np.ndarray,
        coefficients: np.ndarray,
        rate: float,
        random: np.random.Generator,
    ) -> None:
        design, count, total = self._designs["train"], len(coefficients), self._problem.total_weight
        # As in XGBoost, the penalties are per unit of weight.
        penalties = (settings.reg_alpha * total, (settings.reg_lambda or 0.0) * total)
        fixed = (design.indptr, design.indices, design.data, gradients, hessians, coefficients, penalties)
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
