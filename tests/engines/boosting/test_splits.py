"""Trees against brute force, and the constraints on their splits."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sapwood.engines.boosting.settings import BoostingSettings
from sapwood.engines.boosting.trainer import BoostingTrainer
from sapwood.engines.dataset import Dataset
from sapwood.engines.metrics import rmse
from sapwood.engines.schema import Feature, Schema, numbered_features
from sapwood.engines.trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, set_members, slice_trees


def score(gradient, hessian, l1, l2):
    return max(abs(gradient.sum()) - l1, 0) ** 2 / (hessian.sum() + l2)


def best_gain(matrix, gradient, hessian, l1, l2, least_hessian, least_rows):
    gains = [0.0]
    for column in matrix.T:
        for value, missing_left in itertools.product(np.unique(column[~np.isnan(column)]), (False, True)):
            left = (column <= value) | (np.isnan(column) & missing_left)
            sides = (left, ~left)
            if all(side.sum() >= least_rows and hessian[side].sum() >= least_hessian for side in sides):
                children = sum(score(gradient[side], hessian[side], l1, l2) for side in sides)
                gains.append(children - score(gradient, hessian, l1, l2))
    return max(gains)


def each_node(trees, matrix):
    """(node, depth, mask of its rows) for one tree of numeric splits."""
    found = [(0, 0, np.ones(len(matrix), bool))]
    for node, depth, rows in found:
        if trees.feature[node] != LEAF:
            column = matrix[:, trees.feature[node]].astype(float)
            left = (column <= trees.threshold[node]) | (
                np.isnan(column) & bool(trees.flags[node] & MISSING_LEFT)
            )
            found += [
                (trees.left[node], depth + 1, rows & left),
                (trees.left[node] + 1, depth + 1, rows & ~left),
            ]
    return found


def paths(trees):
    """The features on the way to each leaf."""
    for start in trees.starts[:-1]:
        stack = [(0, ())]
        while stack:
            node, above = stack.pop()
            if (feature := trees.feature[start + node]) == LEAF:
                yield above
            else:
                stack += [(trees.left[start + node] + side, (*above, feature)) for side in (0, 1)]


@given(
    seed=st.integers(0, 10_000),
    l1=st.sampled_from([0, 0.7]),
    l2=st.sampled_from([0, 1, 20]),
    gamma=st.sampled_from([0, 1.5]),
    least_hessian=st.sampled_from([0.01, 4.1]),
    least_rows=st.sampled_from([1, 6]),
    storage=st.sampled_from(["dense", "sparse"]),
)
def test_every_node_takes_the_best_split(seed, l1, l2, gamma, least_hessian, least_rows, storage):
    random = np.random.default_rng(seed)
    matrix = random.integers(-3, 6, (120, 3)).astype(np.float32)
    matrix[random.random(matrix.shape) < [0.2, 0, 0.5]] = np.nan
    target, weight = (
        random.normal(size=120) + np.nan_to_num(matrix[:, 0], nan=3) / 2,
        random.uniform(0.5, 2, 120),
    )
    settings = BoostingSettings(
        learning_rate=1,
        max_depth=3,
        base_score=0,
        reg_alpha=l1,
        reg_lambda=l2,
        gamma=gamma,
        min_child_weight=least_hessian,
        min_samples_leaf=least_rows,
        subsample=1,
        max_features=1,
    )
    rows = Dataset(matrix if storage == "dense" else sparse.csr_matrix(matrix), target, weight)
    trainer = BoostingTrainer(settings, Schema(numbered_features(3)), rows, {}, threads=1)
    trainer.advance()
    trees, gradient = trainer.model().trees, -target * weight
    for node, depth, inside in each_node(trees, matrix):
        sums = gradient[inside], weight[inside]
        best = best_gain(matrix[inside], *sums, l1, l2, least_hessian, least_rows)
        if trees.feature[node] != LEAF:
            # The search compares single-precision keys with their last 8 bits spent on the position.
            assert trees.gain[node] == pytest.approx(best, rel=2e-4, abs=1e-4)
        else:
            assert depth == 3 or best <= gamma + 1e-4
        value = -np.sign(sums[0].sum()) * max(abs(sums[0].sum()) - l1, 0) / (sums[1].sum() + l2)
        assert trees.value[node, 0] == pytest.approx(value, abs=1e-5)
        assert (trees.rows[node], trees.cover[node]) == (inside.sum(), pytest.approx(sums[1].sum(), rel=1e-5))


def test_leafwise_growth_keeps_the_best_leaves_of_the_full_tree(table, trained):
    schema, rows = table()
    full = trained(schema, rows, n_estimators=1, max_depth=0).model().trees
    frontier, kept = [0], []
    while len(kept) < 11:
        frontier.remove(node := max(frontier, key=lambda node: full.gain[node]))
        frontier += [full.left[node], full.left[node] + 1]
        kept.append(full.gain[node])
    limited = trained(schema, rows, n_estimators=1, max_depth=None, max_leaves=12, threads=2).model().trees
    assert sorted(limited.gain[limited.feature != LEAF]) == sorted(kept)


def test_depthwise_growth_with_few_leaves_fills_each_level_first(table, trained):
    trees = trained(*table(), n_estimators=1, grow_policy="depthwise", max_leaves=6).model().trees
    assert sorted(map(len, paths(trees))) == [2, 2, 3, 3, 3, 3]


def test_a_symmetric_level_takes_the_split_that_is_best_for_all_its_leaves(table, trained):
    schema, rows = table(levels=6)
    # With two values a column, no split can leave a leaf empty.
    matrix = (rows.features > [0, -1, 0, 0.5, 1]).astype(np.float32)
    values = {"grow_policy": "symmetric", "max_depth": 3, "base_score": 0, "reg_lambda": 0, "n_estimators": 1}
    trees = trained(schema, replace(rows, features=matrix), **values).model().trees
    assert len(trees.feature) == 15
    for level in range(3):
        nodes, masks = zip(
            *((node, mask) for node, depth, mask in each_node(trees, matrix) if depth == level), strict=True
        )
        assert len({(trees.feature[node], trees.threshold[node]) for node in nodes}) == 1

        def explained(masks):
            return sum(rows.target[mask].sum() ** 2 / mask.sum() for mask in masks if mask.any())

        lefts = [column <= value for column in matrix.T for value in np.unique(column)]
        best = max(explained([mask & side for mask in masks for side in (left, ~left)]) for left in lefts)
        assert trees.gain[list(nodes)].sum() == pytest.approx(best - explained(masks), rel=1e-4)


def test_an_unsmoothed_category_split_is_the_best_of_all_subsets(trained):
    random = np.random.default_rng(0)
    codes = random.integers(8, size=400)
    target = random.normal(size=8)[codes] + random.normal(size=400)
    schema, rows = (
        Schema((Feature("kind", tuple("abcdefgh")),)),
        Dataset(codes[:, None].astype(np.float32), target),
    )
    free = {"cat_smooth": 0, "cat_l2": 0, "reg_lambda": 0, "max_depth": 1, "n_estimators": 1}
    trees = trained(schema, rows, **free).model().trees

    def gain(members):
        left, centred = np.isin(codes, members), target - target.mean()
        return centred[left].sum() ** 2 * (1 / left.sum() + 1 / (~left).sum())

    best = max(gain(members) for size in range(1, 5) for members in itertools.combinations(range(8), size))
    assert gain(set_members(trees, 0)) == pytest.approx(best)
    assert len(set_members(trained(schema, rows, max_cat_threshold=2, **free).model().trees, 0)) <= 2
    assert len(set_members(trained(schema, rows, max_cat_to_onehot=8, **free).model().trees, 0)) == 1


@pytest.mark.parametrize("policy", ["depthwise", "symmetric"])
def test_thousands_of_categories_are_learnt(table, trained, policy):
    schema, rows = table(60_000, categories=2_000)
    first, rest = rows.take(np.arange(50_000)), rows.take(np.arange(50_000, 60_000))
    trainer = trained(
        schema, first, {"valid": rest}, n_estimators=40, grow_policy=policy, max_cat_threshold=1000
    )
    # The categories' effects have a deviation of 1, and noise and gaps about 0.8.
    assert rmse(rest.target, trainer.predictions("valid")) < 1.0


def test_an_unseen_category_goes_where_a_missing_one_does(table, trained):
    schema, rows = table(categories=6)
    model = trained(schema, rows).model()
    flags = model.trees.flags[model.trees.flags & CATEGORICAL > 0]
    assert len(flags) and ((flags & MISSING_LEFT > 0) == (flags & UNSEEN_LEFT > 0)).all()


@pytest.mark.parametrize(
    ("low_rows", "high_rows", "last_low"), [(1, 99, 0), (50, 50, 5), (80, 20, 8), (99, 1, 10)]
)
def test_a_splits_sides_share_the_empty_bins_between_them_by_weight(trained, low_rows, high_rows, last_low):
    # The root sets apart the rows that fill bins 1 to 10, which leaves those bins empty in its other child.
    between = [(1, value, -1000) for value in range(1, 11)] * 10
    cells = np.array([(0, 0, 0)] * low_rows + [(0, 11, 100)] * high_rows + between, float)
    schema = Schema((Feature("a"), Feature("b")), "regression")
    rows = Dataset(cells[:, :2].astype(np.float32), cells[:, 2].copy())
    model = trained(schema, rows, n_estimators=1, max_depth=2, reg_lambda=0).model()
    margins = model.margins(np.array([(0, value) for value in range(12)], np.float32))[:, 0]
    assert np.flatnonzero(np.diff(margins)).tolist() == [last_low]


def test_gaps_first_seen_in_prediction_follow_most_rows(trained):
    matrix = np.arange(100, dtype=np.float32)[:, None]
    for cut in (20, 80):
        rows = Dataset(matrix, (matrix[:, 0] > cut).astype(float))
        model = trained(Schema(numbered_features(1)), rows, max_depth=1).model()
        assert model.predict([[np.nan]]) == model.predict([[50]])


@pytest.mark.parametrize("policy", ["depthwise", "leafwise", "symmetric"])
def test_monotone_constraints_hold_everywhere(table, trained, policy):
    schema, rows = table()
    model = trained(
        schema, rows, n_estimators=20, grow_policy=policy, monotone_constraints="b=1, c=-1"
    ).model()
    for column, direction in ((1, 1), (2, -1)):
        grid = np.repeat(rows.features[:50], 40, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 40), 50)
        steps = np.diff(model.predict(grid).reshape(50, 40)) * direction
        assert steps.min() >= -1e-12
        assert column == 2 or steps.max() > 0.1


def test_interaction_constraints_hold_on_every_path(table, trained):
    trees = trained(*table(), n_estimators=30, interaction_constraints=[["a", "b"], ["b", 2]]).model().trees
    found = {frozenset(path) for path in paths(trees)}
    assert all(any(path <= group for group in ({0, 1}, {1, 2}, {3}, {4})) for path in found)
    assert frozenset({0, 1}) in found


def test_column_sampling_limits_each_tree_and_level(table, trained):
    schema, rows = table()
    trees = trained(schema, rows, n_estimators=20, colsample_bytree=0.4).model().trees
    used = [set(slice_trees(trees, tree, tree + 1).feature) - {LEAF} for tree in range(20)]
    assert max(map(len, used)) == 2 and set.union(*used) == set(range(5))
    trees = trained(schema, rows, n_estimators=1, colsample_bylevel=0.2).model().trees
    for level in range(3):
        assert len({path[level] for path in paths(trees) if len(path) > level}) == 1
    trees = trained(schema, rows, n_estimators=40, max_features=0.2, learning_rate=0.001).model().trees
    assert set(trees.feature[trees.starts[:-1]]) == set(range(5))


def test_row_sampling_and_goss_see_their_share_of_rows(table, trained):
    schema, rows = table(4000)
    trees = trained(schema, rows, subsample=0.3).model().trees
    assert trees.rows[trees.starts[:-1]] == pytest.approx(1200, rel=0.1)
    trees = trained(schema, rows, sampling="goss", n_estimators=8).model().trees
    roots = trees.starts[3:-1]
    assert trees.rows[roots] == pytest.approx(1200, rel=0.1)
    assert trees.cover[roots] == pytest.approx(4000, rel=0.15)


def test_leaves_respect_the_least_rows_and_the_largest_step(table, trained):
    trees = (
        trained(*table(classes=2), min_samples_leaf=25, max_delta_step=0.5, min_child_weight=0).model().trees
    )
    assert trees.rows.min() == 25
    assert np.abs(trees.value).max() == pytest.approx(0.3 * 0.5)
