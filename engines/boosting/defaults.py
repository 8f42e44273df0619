"""What the settings that may be left empty become."""

import math
from typing import NamedTuple

from .objectives import POISSON_STEP, Objective
from .settings import BoostingSettings

UNLIMITED = 1 << 30


class Shape(NamedTuple):
    policy: str
    depth: int
    leaves: int


def tree_shape(settings: BoostingSettings) -> Shape:
    policy, depth, leaves = settings.grow_policy, settings.max_depth, settings.max_leaves
    if policy == "auto":
        policy = "leafwise" if leaves else "depthwise"
    if depth is None:
        depth = 0 if policy == "leafwise" else 6
    if leaves is None:
        leaves = 31 if policy == "leafwise" else 0
    if policy == "symmetric" and leaves:
        depth, leaves = min(depth, leaves.bit_length() - 1), 0
    return Shape(policy, depth if depth > 0 else UNLIMITED, leaves or UNLIMITED)


def learning_rate(settings: BoostingSettings, rows: int) -> float:
    if settings.learning_rate is not None:
        return settings.learning_rate
    if settings.booster == "linear":
        return 0.5
    return round(min(0.1, 0.02 * max(1, rows / 2_000) ** 0.3), 3)


def penalty(settings: BoostingSettings, row_weight: float) -> float:
    return min(1, row_weight) if settings.reg_lambda is None else settings.reg_lambda


def least_hessian(settings: BoostingSettings, row_weight: float) -> float:
    return min(1, row_weight) if settings.min_child_weight is None else settings.min_child_weight


def largest_step(settings: BoostingSettings, objective: Objective) -> float:
    if settings.max_delta_step is None and objective.name == "poisson":
        return POISSON_STEP
    return settings.max_delta_step or math.inf
