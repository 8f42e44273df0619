"""A round of boosting with trees."""

import hashlib
import operator
from typing import Any

import numpy as np

from ..errors import InputError
from ..loop import State
from ..trees.binning import MOST_BINS, SAMPLE_ROWS, Bins, find_bins
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import LEAF, no_trees, slice_trees
from . import defaults
from .builder import TreeBuilder, binned_table
from .dart import Dart
from .problem import Problem
from .recording import TreeLog
from .settings import BoostingSettings

_live_values = operator.attrgetter(
    *("reg_alpha", "gamma", "min_samples_leaf", "max_delta_step"),
    *("subsample", "max_features", "colsample_bylevel", "colsample_bytree"),
)


class TreeBooster:
    def __init__(self, settings: BoostingSettings, problem: Problem, start: TableModel | None) -> None:
        if start is not None and (
            not isinstance(start, TreeModel) or start.average or start.trees.value.shape[1] > 1
        ):
            raise InputError("Trees can only be added to a boosted tree model.")
        self._problem = problem
        self._log = TreeLog(no_trees() if start is None else start.trees)
        self._dart = Dart(problem, self._log, None if start is None else start.weight_changes)
        bins = problem.shard.bins if problem.shard else _find_bins(settings, problem)
        # An exact threshold may lie inside an evaluation row's bin.
        self._unbinned = list(problem.datasets)[1:] if settings.tree_method == "exact" else []
        self._tables = [
            binned_table(rows.features, problem.margins[name], bins, problem.schema, problem.threads)
            for name, rows in problem.datasets.items()
            if name not in self._unbinned
        ]
        self._builder = TreeBuilder(settings, problem, bins, self._tables[0], self._log)
        # Leaves fitted to their residuals would not keep a monotone constraint.
        self._leaf_rule = None if self._builder.is_monotone else problem.objective.leaf_rule
        self._configured: tuple[Any, ...] = ()

    def boost(self, settings: BoostingSettings, step: int, rate: float) -> None:
        problem = self._problem
        gradients, builder, log = problem.gradients, self._builder, self._log
        growth, key = builder.growth, _round_key(settings.random_state or 0, step)
        weight = self._dart.drop(settings, step, rate, key) if settings.booster == "dart" else 1.0
        gradients.compute()
        # As in LightGBM, GOSS waits until gradients tell rows apart.
        thinned = settings.sampling == "goss" and step * rate > 1
        if thinned:
            gradients.thin(settings.top_rate, settings.other_rate, key + 1)
        uneven = thinned or gradients.weight is not None
        if (values := (*_live_values(settings), thinned, uneven)) != self._configured:
            self._configure(settings, thinned, uneven)
            self._configured = values
        growth.learning_rate, growth.row_key = rate, key
        for output, totals in enumerate(gradients.totals):
            growth.tree_key = key ^ (output + 1) << 40
            growth.penalty = defaults.penalty(settings, problem, totals)
            least_hessian, least_rows = (
                defaults.least_hessian(settings, problem, totals),
                settings.min_samples_leaf,
            )
            if problem.objective.has_unit_hessian and not uneven:
                # Hessians are then row counts.
                least_hessian, least_rows = max(least_hessian, least_rows), 0
            builder.grow(output, totals, least_hessian, least_rows)
            if self._leaf_rule:
                self._refit_leaves(rate)
            for table in self._tables:
                builder.add_to(table, weight)
            log.close_tree(step, output, weight)
        if self._unbinned:
            newest = slice_trees(log.trees(), len(log.steps) - len(gradients.totals), len(log.steps))
            for name, part in problem.margins_of(newest, self._unbinned):
                problem.margins[name] += part
        self._dart.put_back()

    def model(self, **fields: Any) -> TreeModel:
        return TreeModel(trees=self._log.trees(), weight_changes=self._dart.changes(), **fields)

    def restore(self, arrays: State, **fields: Any) -> None:
        model = TreeModel.from_arrays(arrays, **fields)
        self._log.load(model.trees)
        self._dart = Dart(self._problem, self._log, model.weight_changes)

    def _configure(self, settings: BoostingSettings, thinned: bool, uneven: bool) -> None:
        problem, builder = self._problem, self._builder
        builder.growth.update(
            l1_penalty=settings.reg_alpha,
            least_gain=settings.gamma,
            largest_step=defaults.largest_step(settings, problem.objective),
        )
        row_share, column_share = defaults.sampling(settings, problem)
        builder.sample_rows(row_share, skip_zeros=thinned or (uneven and settings.min_samples_leaf > 1))
        builder.sample_features(settings.colsample_bytree, settings.colsample_bylevel, column_share)

    def _refit_leaves(self, rate: float) -> None:
        """Give each leaf the value that best fits its rows' residuals, and each split its leaves' mean."""
        assert self._leaf_rule
        problem, leaves = self._problem, self._tables[0].leaves
        values, left, cover, feature = map(self._log.newest, ("value", "left", "cover", "feature"))
        order = np.argsort(leaves.astype(np.min_scalar_type(len(values))), kind="stable")
        starts = [0, *np.cumsum(np.bincount(leaves, minlength=len(values))).tolist()]
        residuals = (problem.train.target - problem.margins["train"][0])[order]
        weight = None if problem.gradients.weight is None else problem.gradients.weight[order]
        for node in reversed(range(len(values))):
            rows = slice(starts[node], starts[node + 1])
            if feature[node] != LEAF:
                children = slice(left[node], left[node] + 2)
                values[node] = cover[children] @ values[children] / cover[children].sum()
            elif cover[node] > 0:
                values[node] = np.float32(
                    rate * self._leaf_rule(residuals[rows], None if weight is None else weight[rows])
                )


def _round_key(seed: int, step: int) -> int:
    """What a round's random choices are drawn from, so that none depends on what ran before."""
    return int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, step), digest_size=7).digest())


def _find_bins(settings: BoostingSettings, problem: Problem) -> Bins:
    train, exact = problem.train, settings.tree_method == "exact"
    bins = find_bins(
        train.features,
        problem.schema,
        MOST_BINS + 1 if exact else settings.max_bins,
        weight=problem.gradients.weight,
        threads=problem.threads,
        sample_rows=len(train) if exact else max(SAMPLE_ROWS, 50 * settings.max_bins),
    )
    if bins.counts.max() > MOST_BINS + 1:
        name = problem.schema.names[int(bins.counts.argmax())]
        raise InputError(
            f"Column {name!r} has over {MOST_BINS:,} distinct values, too many for exact splits. Use tree_method=hist."
        )
    return bins
