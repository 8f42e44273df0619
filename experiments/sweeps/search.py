"""Choosing a sweep's trials. The study lives in memory, and is rebuilt from the trials' own runs on a resume."""

import itertools
import math
import warnings
from typing import Any

import optuna
from optuna.trial import TrialState

from ...engines.metric_names import higher_is_better
from .settings import SweepSettings
from .space import Dimension

REPORT_EVERY = 10
"""Steps between two looks at whether to prune."""


def as_loss(metric: str, value: float) -> float:
    """The study always minimises, since the metric may be known only once a trial has run."""
    return -value if higher_is_better(metric) else value


class Search:
    def __init__(self, settings: SweepSettings, space: dict[str, Dimension], begun: int) -> None:
        """`begun` counts earlier trials, so that a resumed sweep does not draw the same ones again."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler if settings.method == "tpe" else optuna.samplers.RandomSampler
        pruner = optuna.pruners.MedianPruner(n_warmup_steps=3 * REPORT_EVERY, n_min_trials=3)
        self._study = optuna.create_study(
            sampler=sampler(seed=(settings.random_state + begun) % 2**32), pruner=pruner
        )
        self._distributions = {key: dimension.distribution() for key, dimension in space.items()}
        self._axes = (
            {key: dimension.grid() for key, dimension in space.items()} if settings.method == "grid" else None
        )

    @property
    def size(self) -> float:
        """How many different trials there are."""
        return math.prod(map(len, self._axes.values())) if self._axes else math.inf

    def remember(
        self, params: dict[str, Any], loss: float | None, pruned: bool, curve: dict[int, float]
    ) -> None:
        state = _state(loss, pruned)
        self._study.add_trial(
            optuna.trial.create_trial(
                state=state,
                params=params,
                distributions=self._distributions,
                value=loss if state == TrialState.COMPLETE else None,
                intermediate_values=curve,
            )
        )

    def ask(self, number: int, params: dict[str, Any] | None = None) -> optuna.Trial:
        """Trial `number`, from 1; with `params`, one that was interrupted."""
        if params is None and self._axes:
            point = next(itertools.islice(itertools.product(*self._axes.values()), number - 1, None))
            params = dict(zip(self._axes, point, strict=True))
        if params is not None:
            self._study.enqueue_trial(params)
        return self._study.ask(self._distributions)

    def tell(self, trial: optuna.Trial, loss: float | None, pruned: bool, curve: dict[int, float]) -> None:
        # A trial that ran on another machine reported to a copy of the study.
        if not self._study.get_trials(False)[trial.number].intermediate_values:
            for step, value in curve.items():
                trial.report(value, step)
        state = _state(loss, pruned)
        self._study.tell(trial, loss if state == TrialState.COMPLETE else None, state)

    def importances(self) -> dict[str, float]:
        """Each setting's share in making the best trials best. Empty until a few have finished."""
        losses = {trial.value for trial in self._study.get_trials(False, [TrialState.COMPLETE])}
        if len(losses) < 4:
            return {}
        with warnings.catch_warnings(action="ignore"):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
            shares = optuna.importance.get_param_importances(self._study, evaluator=evaluator)
        return {key: float(share) for key, share in shares.items()}


def _state(loss: float | None, pruned: bool) -> TrialState:
    return TrialState.PRUNED if pruned else TrialState.FAIL if loss is None else TrialState.COMPLETE
