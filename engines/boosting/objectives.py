"""What each objective means: its loss, link, starting point, leaf values and usual metrics."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..dataset import Dataset
from ..errors import InputError
from ..schema import Schema
from ..trees.model import Link
from ..user_code import load_user_code
from . import losses
from .checks import objective_name, output_count
from .settings import BoostingSettings, is_code
from .shard import Reduce

POISSON_STEP = 0.7
_RAREST = 1e-9

LeafRule = Callable[[np.ndarray, np.ndarray | None], float]


@dataclass(frozen=True)
class Objective:
    name: str
    link: Link
    metrics: tuple[str, ...]
    loss: Any = None
    """A routine from `losses`. Ranking and users' own objectives have none."""
    option: float = 0.0
    hessian_factor: float = 1.0
    options: dict[str, float] = field(default_factory=dict)
    """The settings that a model must keep."""
    leaf_rule: LeafRule | None = None
    """The best constant for residuals and their weights, where a Newton step cannot find it."""
    outputs: int = 1
    custom: Callable[..., Any] | None = None

    @property
    def has_unit_hessian(self) -> bool:
        return self.loss in (losses.squared, losses.pinball)

    def base(
        self, score: float | None, train: Dataset, weight: np.ndarray | None, reduce: Reduce
    ) -> np.ndarray:
        """(outputs,): the margins before the first round."""
        if score is None and (self.loss is None or train.base_margin is not None):
            return np.zeros(self.outputs)
        if self.link == "softmax":
            if score is not None:
                return np.full(self.outputs, score)
            totals = reduce(np.bincount(train.target.astype(np.intp), weight, self.outputs).astype(float))
            return np.log(np.maximum(totals / totals.sum(), _RAREST))
        if score is None and self.leaf_rule:
            score = self.leaf_rule(train.target, weight)
        elif score is None:
            sums = (
                [train.target.sum(dtype=np.float64), len(train)]
                if weight is None
                else [(train.target * weight).sum(), weight.sum()]
            )
            score = float(np.divide(*reduce(np.array(sums, float))))
        if self.link == "sigmoid":
            score = math.log(max(score, _RAREST) / max(1 - score, _RAREST))
        elif self.link == "exp":
            score = math.log(score or _RAREST)
        return np.array([score], float)

    def fill_custom(self, pairs: np.ndarray, train: Dataset, margins: np.ndarray) -> None:
        """Call the user's `objective(target, margins)`, with `group=` too if it takes that."""
        assert self.custom
        extra = {"group": train.group} if "group" in inspect.signature(self.custom).parameters else {}
        given = margins[0].copy() if self.outputs == 1 else margins.T.copy()
        result = self.custom(train.target, given, **extra)
        if not isinstance(result, tuple | list) or [np.shape(part) for part in result] != [given.shape] * 2:
            raise InputError(
                f"A custom objective must return (gradient, hessian), each of shape {given.shape}."
            )
        # A loss may curve downwards in places, but a histogram has no room for a negative hessian.
        pairs[..., 1], pairs[..., 0] = np.transpose(result[0]), np.maximum(np.transpose(result[1]), 0)


def find_objective(settings: BoostingSettings, schema: Schema) -> Objective:
    built_in = _built_in(objective_name(settings, schema), settings, output_count(settings, schema))
    if not is_code(settings.objective):
        return built_in
    return Objective(
        "custom",
        built_in.link,
        built_in.metrics,
        outputs=built_in.outputs,
        custom=user_function(settings.objective),
    )


def user_function(reference: Any) -> Any:
    function = reference if callable(reference) else load_user_code(reference)
    if not callable(function):
        raise InputError(f"{reference!r} is not a function.")
    return function


def _built_in(name: str, settings: BoostingSettings, outputs: int) -> Objective:
    match name:
        case "squared":
            return Objective(name, "identity", ("rmse", "mae"), losses.squared, math.inf)
        case "absolute":
            return Objective(
                name, "identity", ("mae", "rmse"), losses.pinball, 0.5, leaf_rule=_quantile_rule(0.5)
            )
        case "quantile":
            share = settings.quantile
            rule, options = _quantile_rule(share), {"quantile": share}
            return Objective(name, "identity", ("pinball",), losses.pinball, share, 1, options, rule)
        case "huber":
            delta = settings.huber_delta
            rule, options = _huber_rule(delta), {"huber_delta": delta}
            return Objective(name, "identity", ("huber", "mae"), losses.squared, delta, 1, options, rule)
        case "poisson":
            step = POISSON_STEP if settings.max_delta_step is None else settings.max_delta_step
            return Objective(
                name, "exp", ("poisson_deviance", "rmse"), losses.tweedie, 1, math.exp(min(step, 10))
            )
        case "gamma":
            return Objective(name, "exp", ("gamma_deviance", "rmse"), losses.tweedie, 2)
        case "tweedie":
            power = settings.tweedie_power
            return Objective(
                name, "exp", ("tweedie_deviance", "rmse"), losses.tweedie, power, 1, {"tweedie_power": power}
            )
        case "logistic":
            return Objective(name, "sigmoid", ("logloss", "auc"), losses.logistic)
        case "softmax":
            factor = settings.softmax_hessian or outputs / (outputs - 1)
            return Objective(
                name, "softmax", ("logloss", "error"), losses.softmax, 0, factor, outputs=outputs
            )
        case _:
            return Objective(name, "identity", ("ndcg@10", "map@10"))


def _quantile_rule(share: float) -> LeafRule:
    def quantile(values: np.ndarray, weight: np.ndarray | None) -> float:
        """Midway between the values on either side of the share, so that weights act as repeats."""
        if weight is None:
            places = [math.ceil(share * len(values)) - 1, min(int(share * len(values)), len(values) - 1)]
            ordered = np.sort(values)
        else:
            order = np.flatnonzero(weight)[np.argsort(values[weight > 0])]
            ordered, reached = values[order], np.cumsum(weight[order])
            places = [np.searchsorted(reached[:-1], share * reached[-1], side) for side in ("left", "right")]
        return float(ordered[places[0]] + ordered[places[1]]) / 2

    return quantile


def _huber_rule(delta: float) -> LeafRule:
    median = _quantile_rule(0.5)

    def huber(values: np.ndarray, weight: np.ndarray | None) -> float:
        """One step from the median, as in Friedman's "Greedy function approximation"."""
        centre = median(values, weight)
        return centre + float(np.average(np.clip(values - centre, -delta, delta), weights=weight))

    return huber
