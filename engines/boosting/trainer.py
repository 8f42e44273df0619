"""Boosting, one round at a time."""

from typing import Any

import numpy as np

from ..dataset import Dataset
from ..errors import InputError
from ..loop import Callback, CountedSteps, State
from ..schema import Schema
from ..trees.model import TableModel
from . import defaults
from .callbacks import EarlyStopping
from .checks import check_rows, check_task, check_weights
from .evaluation import Evaluation
from .linear_booster import LinearBooster
from .objectives import user_function
from .problem import Problem
from .settings import BoostingSettings
from .shard import Shard, check_shardable
from .tree_booster import TreeBooster

_SCORED_ROWS_PER_ROUND = 50_000
"""Scoring a large table's training rows costs more than growing a tree, so by default it is spread out."""


class BoostingTrainer(CountedSteps):
    """What callbacks reach as `iteration.trainer`.

    `start` is a model to add rounds to. With `shard`, these rows are one part of a table that is trained on in
    several places at once.
    """

    def __init__(
        self,
        settings: BoostingSettings,
        schema: Schema,
        train: Dataset,
        evals: dict[str, Dataset],
        *,
        threads: int,
        start: TableModel | None = None,
        shard: Shard | None = None,
    ) -> None:
        if "train" in evals:
            raise InputError("An evaluation set cannot be named train.")
        check_task(settings, schema, train)
        for name, rows in evals.items():
            check_rows(settings, schema, rows, name)
        if shard:
            check_shardable(settings)
        self.settings, self.schema = settings, schema
        self.datasets = {"train": train, **evals}
        """Features, targets, weights and group ids, by name."""
        self.step = 0 if start is None else start.steps
        self.best_step: int | None = None
        self._problem = problem = Problem(settings, schema, self.datasets, threads, start, shard)
        self._booster = (LinearBooster if settings.booster == "linear" else TreeBooster)(
            settings, problem, start
        )
        self._evaluation = Evaluation(settings, problem, TableModel(**self._model_fields()).outputs)
        self._weights_lent = False

    @property
    def headline(self) -> str:
        others = list(self.datasets)[1:]
        split = "valid" if "valid" in others else others[0] if others else "train"
        return f"{split}/{self._evaluation.names[0]}"

    @property
    def automatic_choices(self) -> dict[str, float | str]:
        return defaults.choices(self.settings, self._problem)

    @property
    def learning_rate(self) -> float:
        """The next round's."""
        rate = defaults.learning_rate(self.settings, self._problem.rows, self.step + 1)
        return rate * self.settings.learning_rate_decay**self.step

    @property
    def weights(self) -> np.ndarray:
        """(rows,) the training rows' weights, class weights included. Change them in place or assign new ones."""
        gradients, self._weights_lent = self._problem.gradients, True
        if gradients.weight is None:
            gradients.weigh(np.ones(len(self._problem.train)))
        assert gradients.weight is not None
        return gradients.weight

    @weights.setter
    def weights(self, values: Any) -> None:
        values = np.asarray(values, np.float64)
        check_weights(values, len(self._problem.train))
        self.weights[:] = values

    def margins(self, split: str = "train") -> np.ndarray:
        """A copy of a set's current raw scores: (rows,), or (rows, classes) with softmax."""
        margins = self._problem.margins[split]
        return (margins[0] if len(margins) == 1 else margins.T).copy()

    def predictions(self, split: str = "train") -> np.ndarray:
        """A set's current values, scores or probabilities, shaped as `margins`."""
        return self._evaluation.predictions(split).copy()

    def callbacks(self) -> list[Callback]:
        """The user's own, of which a class stands for a new instance, and early stopping if there are valid rows."""
        settings = self.settings
        named = map(user_function, settings.callbacks)
        found: list[Callback] = [callback() if isinstance(callback, type) else callback for callback in named]
        if settings.early_stopping_rounds and "valid" in self.datasets:
            rises, least = self._evaluation.rises, settings.early_stopping_min_delta
            found.append(EarlyStopping(settings.early_stopping_rounds, self.headline, rises, least))
        return found

    def advance(self) -> dict[str, float]:
        settings = self.settings
        if self._weights_lent:
            check_weights(self.weights, len(self._problem.train))
        self._booster.boost(settings, self.step + 1, self.learning_rate)
        self.step += 1
        return self._evaluation.results([split for split in self.datasets if self._is_due(split)])

    def model(self) -> Any:
        return self._booster.model(best_step=self.best_step, **self._model_fields())

    def state(self) -> State:
        # Margins are kept, not recomputed, so that a resumed run rounds exactly as an unbroken one.
        state = {f"margins.{name}": margins.copy() for name, margins in self._problem.margins.items()}
        state |= self.model().to_arrays()
        state |= {"base": self._problem.base, "steps": np.array([self.step, self.best_step or 0])}
        return state | ({"row_weights": self.weights.copy()} if self._weights_lent else {})

    def restore(self, state: State) -> None:
        problem = self._problem
        problem.base = state["base"]
        self._booster.restore(state, **self._model_fields())
        for name, margins in problem.margins.items():
            margins[:] = state[f"margins.{name}"]
        if "row_weights" in state:
            self.weights = state["row_weights"]
        self.step, best_step = state["steps"].tolist()
        self.best_step = best_step if best_step and self.settings.early_stopping_rounds else None

    def _is_due(self, split: str) -> bool:
        period, ends = self.settings.metric_period, [1, self.end]
        if period is None:
            period = max(1, self._problem.rows // _SCORED_ROWS_PER_ROUND) if split == "train" else 1
            if self.best_step and self.settings.early_stopping_rounds:
                ends.append(self.best_step + self.settings.early_stopping_rounds)
        return self.step % period == 0 or self.step in ends

    def _model_fields(self) -> dict[str, Any]:
        objective = self._problem.objective
        return {
            "schema": self.schema,
            "kind": "boosting",
            "objective": objective.name,
            "objective_options": objective.options,
            "base": self._problem.base,
            "link": objective.link,
        }
