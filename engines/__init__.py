"""The mathematics: arrays in, models out.

The public names load on first use, so that reading a settings class imports neither numba nor scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .boosting.estimators import BoostingClassifier, BoostingRanker, BoostingRegressor
    from .forest.estimators import ForestClassifier, ForestRegressor
    from .formats.loading import load_model

_HOMES = {
    "BoostingClassifier": ".boosting.estimators",
    "BoostingRanker": ".boosting.estimators",
    "BoostingRegressor": ".boosting.estimators",
    "ForestClassifier": ".forest.estimators",
    "ForestRegressor": ".forest.estimators",
    "load_model": ".formats.loading",
}

__all__ = [
    "BoostingClassifier",
    "BoostingRanker",
    "BoostingRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "load_model",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
