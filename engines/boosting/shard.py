"""Training on one part of the rows, in step with the other parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..errors import SettingsError
from .settings import BoostingSettings

if TYPE_CHECKING:
    from ..trees.binning import Bins

Reduce = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Shard:
    """Every shard's trainer builds the model that one trainer would build from all the rows and these bins."""

    reduce: Reduce
    """Returns the sum over all shards of an int64 or float64 array. Shards call it in the same order."""
    first_row: int
    """The place of this shard's first row among all rows, from which row sampling draws."""
    bins: "Bins"


def unshared(values: np.ndarray) -> np.ndarray:
    """The `reduce` of a trainer that has all the rows."""
    return values


def check_shardable(settings: BoostingSettings) -> None:
    """Refuse settings that need more than sums over the rows."""
    refused = {
        "booster": ("linear",),
        "objective": ("absolute", "huber", "quantile"),
        "sampling": ("goss",),
        "tree_method": ("exact",),
    }
    problems = {key: getattr(settings, key) for key in refused if getattr(settings, key) in refused[key]}
    if problems:
        raise SettingsError({key: f"{value} cannot run on sharded rows." for key, value in problems.items()})
