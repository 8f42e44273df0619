"""What the settings that may be left empty become."""

import math
from typing import NamedTuple

from .gradients import Totals
from .objectives import POISSON_STEP, Objective
from .problem import Problem
from .settings import BoostingSettings

UNLIMITED = 1 << 30
_SMALL_ROWS = 20_000
"""Up to here, sampling and a slow rate pay most."""


class Shape(NamedTuple):
    policy: str
    depth: int
    leaves: int


def tree_shape(settings: BoostingSettings) -> Shape:
    policy, depth, leaves = settings.grow_policy, settings.max_depth, settings.max_leaves
    if policy == "auto":
        policy = "leafwise" if leaves or (leaves is None and depth is None) else "depthwise"
    if depth is None:
        depth = 0 if policy == "leafwise" else 6
    if leaves is None:
        leaves = 31 if policy == "leafwise" else 0
    if policy == "symmetric" and leaves:
        depth, leaves = min(depth, leaves.bit_length() - 1), 0
    return Shape(policy, depth if depth > 0 else UNLIMITED, leaves or UNLIMITED)


def learning_rate(settings: BoostingSettings, rows: int, step: int) -> float:
    """Quick at first, so that any number of rounds gives a fair model.

    It must not depend on `n_estimators`, or more rounds added later would differ from a longer run.
    """
    if settings.learning_rate is not None:
        return settings.learning_rate
    if settings.booster == "linear":
        return 0.5
    return max(2 / (step + 19), min(0.1, 0.012 * max(1, rows / _SMALL_ROWS) ** 0.7))


def sampling(settings: BoostingSettings, problem: Problem) -> tuple[float, float]:
    """The shares of rows and of columns."""
    small = not problem.is_tiny and problem.rows <= _SMALL_ROWS
    return settings.subsample or (0.8 if small else 1.0), settings.max_features or (0.5 if small else 1.0)


def choices(settings: BoostingSettings, problem: Problem) -> dict[str, float | str]:
    """For the user to read: by key, those that stay the same or follow a fixed course."""
    first, last = (learning_rate(settings, problem.rows, step) for step in (1, UNLIMITED))
    chosen: dict[str, float | str] = {
        "learning_rate": first if first == last else f"{first:.2g}, falling toward {last:.2g}"
    }
    if settings.booster != "linear":
        shape, (rows, columns) = tree_shape(settings), sampling(settings, problem)
        limits = {"max_depth": shape.depth, "max_leaves": shape.leaves}
        chosen |= {key: "no limit" if most == UNLIMITED else most for key, most in limits.items()}
        chosen |= {"subsample": rows, "max_features": columns}
    return chosen


def penalty(settings: BoostingSettings, problem: Problem, totals: Totals) -> float:
    """Two rows' worth, so that it suits any objective and any weights.

    Through a link, a rare class has large gradients over tiny hessians. A row is then worth the typical size of
    the errors that remain, which keeps steps short while there are any and lets a clean fit converge.
    """
    if settings.reg_lambda is not None:
        return settings.reg_lambda
    if problem.is_tiny:
        return min(1, problem.row_weight)
    if problem.objective.link == "identity":
        return 2 * totals.row_hessian
    return 2 * max(totals.row_hessian, totals.error_size) + 100 * problem.row_weight / problem.rows


def least_hessian(settings: BoostingSettings, problem: Problem, totals: Totals) -> float:
    """Ten rows' worth, or fewer in a small table."""
    if settings.min_child_weight is not None:
        return settings.min_child_weight
    if problem.is_tiny:
        return min(1, problem.row_weight) / 10
    return min(10, problem.rows / 100) * totals.row_hessian


def largest_step(settings: BoostingSettings, objective: Objective) -> float:
    if settings.max_delta_step is None and objective.name == "poisson":
        return POISSON_STEP
    return settings.max_delta_step or math.inf
