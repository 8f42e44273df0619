"""Growing single trees from one set of rows."""

import copy
import threading
from typing import NamedTuple

import numpy as np

from ..dataset import Dataset
from ..schema import Schema
from ..trees.nodes import Trees
from .bagging import draw_rows, fill_bag
from .checks import check_task, row_weights
from .growing import grow
from .layout import BEYOND, ENTROPY, GINI, SQUARED_ERROR, Grown, Rules, make_grown, make_scratch
from .pruning import keep_best_splits
from .ranks import rank_values
from .settings import ForestSettings
from .thresholds import fill_thresholds

_LEAST_WEIGHT = 1e-12
"""Of the greatest. The square of a lesser one would vanish in float32."""
_FLOAT32_MAX = float(np.finfo(np.float32).max)


class GrownTree(NamedTuple):
    tree: Trees
    depth: int


class TreeBuilder:
    """Ranks the rows once. Any number of threads may then call `grow`."""

    def __init__(
        self, rows: Dataset, schema: Schema, settings: ForestSettings, base: float, threads: int
    ) -> None:
        """Leaves hold targets less `base`."""
        # A copy, since the room made for a tree must go on fitting the settings.
        self._settings, self._classify = copy.copy(settings), schema.task == "classification"
        self._rows, self._outputs = len(rows), max(1, len(schema.classes))
        check_task(settings, schema, rows)
        self._ranks, self._values = rank_values(rows.features, schema, threads)
        weight = row_weights(settings, schema, rows)
        order = np.flatnonzero(weight)
        if self._classify:
            order = order[np.argsort(rows.target[order].astype(np.uint16), kind="stable")]
        self._order = order.astype(np.int32)
        self._weight_unit = 2.0 ** np.floor(np.log2(weight.max()))
        self._weight = np.maximum(weight[order] / self._weight_unit, _LEAST_WEIGHT).astype(np.float32)
        self._target = (rows.target[order] - base).astype(np.float32)
        self._memory = threading.local()

    def grow(self, seed: int) -> GrownTree:
        memory, categories = self._memory, self._ranks.categories
        if not hasattr(memory, "scratch"):
            memory.scratch = make_scratch(self._rows, self._outputs, categories)
            most_nodes = (4 if self._settings.complemented else 2) * self._rows
            memory.grown = make_grown(most_nodes, self._outputs, 1 << 16)
        scratch = memory.scratch
        bag = self._order, self._weight, self._target, scratch.rows, scratch.weights, scratch.targets
        while True:
            size = fill_bag(draw_rows(self._settings, self._rows, seed), *bag)
            # A draw can miss every row that has any weight.
            size = size or fill_bag(np.ones(self._rows, np.uint8), *bag)
            scratch.features[:] = np.arange(len(categories))
            rules = self._rules(float(scratch.weights[:size].sum()))
            nodes, sets, depth = grow(self._ranks, rules, scratch, size, seed, memory.grown)
            if nodes:
                break
            more_words = np.empty(4 * len(memory.grown.set_words), np.uint32)
            memory.grown = memory.grown._replace(set_words=more_words)
        tree = self._finish(memory.grown, nodes, sets, seed)
        if self._settings.max_leaves and nodes >= 2 * self._settings.max_leaves:
            return GrownTree(*keep_best_splits(tree, self._settings.max_leaves))
        return GrownTree(tree, depth)

    def _rules(self, weight: float) -> Rules:
        settings = self._settings
        impurity = ENTROPY if settings.criterion == "entropy" else GINI
        return Rules(
            criterion=impurity if self._classify else SQUARED_ERROR,
            features_per_split=settings.features_per_split(len(self._ranks.categories), self._classify),
            max_depth=min(settings.max_depth or BEYOND, (settings.max_leaves or BEYOND) - 1, BEYOND),
            min_leaf=min(settings.min_samples_leaf, BEYOND),
            min_split=min(max(settings.min_samples_split, 2 * settings.min_samples_leaf), BEYOND),
            min_weight=settings.min_weight_fraction_leaf * weight,
            min_gain=settings.min_impurity_decrease * weight,
            min_variance_proportion=0.0 if self._classify else float(settings.min_variance_proportion),
            extra_trees=bool(settings.extra_trees),
            complemented=bool(settings.complemented),
        )

    def _finish(self, grown: Grown, nodes: int, sets: int, seed: int) -> Trees:
        """Copy a tree out of the thread's memory, in the user's units."""
        feature, flags = grown.feature[:nodes].copy(), grown.flags[:nodes].copy()
        threshold, at_random = np.empty(nodes), bool(self._settings.extra_trees)
        codes, splits = (grown.below, grown.above), np.empty(nodes, np.int32)
        fill_thresholds(feature, flags, *codes, *self._values, at_random, seed, splits, threshold)
        return Trees(
            starts=np.array([0, nodes], np.int64),
            step=np.ones(1, np.int32),
            output=np.zeros(1, np.int32),
            weight=np.ones(1),
            feature=feature,
            threshold=threshold,
            left=grown.left[:nodes].copy(),
            flags=flags,
            value=grown.value[:nodes].copy(),
            cover=self._in_user_weights(grown.cover[:nodes]),
            rows=grown.rows[:nodes].copy(),
            gain=self._in_user_weights(grown.gain[:nodes]),
            set_starts=grown.set_starts[: sets + 1].copy(),
            set_words=grown.set_words[: grown.set_starts[sets]].copy(),
        )

    def _in_user_weights(self, values: np.ndarray) -> np.ndarray:
        if self._weight_unit == 1:
            return values.copy()
        unit = np.float32(self._weight_unit)
        return np.minimum(values, np.float32(_FLOAT32_MAX / max(1.0, self._weight_unit))) * unit
