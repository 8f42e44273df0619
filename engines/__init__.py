"""The mathematics: arrays in, models out.

The public names load on first use, so that reading a settings class imports neither numba nor scikit-learn.
"""

from typing import TYPE_CHECKING

from .lazy import lazy_names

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

__getattr__ = lazy_names(__name__, _HOMES)
