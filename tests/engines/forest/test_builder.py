from dataclasses import replace
from itertools import combinations, pairwise

import msgspec
import numpy as np
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sapwood.engines.dataset import Dataset
from sapwood.engines.forest.bagging import draw_rows
from sapwood.engines.forest.builder import TreeBuilder
from sapwood.engines.forest.settings import ForestSettings
from sapwood.engines.forest.thresholds import cut_between
from sapwood.engines.formats.validation import check_model
from sapwood.engines.schema import UNSEEN, Feature, Schema, fit_schema
from sapwood.engines.trees.model import TreeModel
from sapwood.engines.trees.nodes import CATEGORICAL, LEAF
from sapwood.engines.trees.precision import portable_cuts

WHOLE = {"bootstrap": False, "max_features": "all"}


def one_tree(schema, rows, seed=1, **settings):
    grown = TreeBuilder(rows, schema, ForestSettings(**settings), 0.0, 1).grow(seed)
    base = np.zeros(max(1, len(schema.classes)))
    model = TreeModel(
        schema=schema, kind="forest", objective="any", base=base, trees=grown.tree, average=True
    )
    check_model(model)
    return model, grown.depth


def plain_table(matrix, target, task="regression"):
    matrix, target = np.asarray(matrix, float).reshape(len(target), -1), np.asarray(target, float)
    return fit_schema(matrix, target, task), Dataset(matrix, target)


def impurity(target, weight, criterion):
    """Times the weight."""
    if criterion == "squared_error":
        return (weight * (target - np.average(target, weights=weight)) ** 2).sum()
    shares = np.bincount(target.astype(int), weight) / weight.sum()
    shares = shares[shares > 0]
    return weight.sum() * (
        1 - (shares**2).sum() if criterion == "gini" else -(shares * np.log2(shares)).sum()
    )


def gain_of(left, rows, criterion):
    parts = [np.ones(len(rows), bool), left, ~left]
    whole, *sides = (impurity(rows.target[part], rows.weight[part], criterion) for part in parts)
    return whole - sum(sides)


@pytest.mark.parametrize(
    ("criterion", "classes"), [("gini", 2), ("gini", 4), ("entropy", 3), ("squared_error", 0)]
)
@pytest.mark.parametrize("size", [5, 16, 17, 32, 33, 60, 240])
@pytest.mark.parametrize("least", [1, 2])
def test_the_root_is_the_split_that_brute_force_finds(mixed_table, criterion, classes, size, least):
    schema, rows = mixed_table(size, classes, seed=size, weighted=True)
    # Up to 60 distinct values a node's bins hold one each, so the search is exact.
    rows = replace(rows, features=rows.features[:, :4].round(1 if size > 60 else 6).clip(-2.5, 2.5))
    schema = msgspec.structs.replace(schema, features=schema.features[:4])
    model, _ = one_tree(schema, rows, criterion=criterion, max_depth=1, min_samples_leaf=least, **WHOLE)
    sides = [
        (column <= value) | (np.isnan(column) & missing_left)
        for column in rows.features.T
        for value in column
        for missing_left in (False, True)
    ]
    best = max(gain_of(left, rows, criterion) for left in sides if least <= left.sum() <= size - least)
    # Sums are float32, and a regressor rounds its targets to a 32,768th of their range.
    assert gain_of(model.leaves(rows.features)[:, 0] == 1, rows, criterion) == pytest.approx(best, rel=1e-3)
    assert model.trees.gain[0] == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize(("criterion", "classes"), [("gini", 2), ("squared_error", 0)])
def test_a_category_splits_on_its_best_subset(mixed_table, criterion, classes):
    schema, rows = mixed_table(300, classes, weighted=True)
    schema = msgspec.structs.replace(schema, features=schema.features[4:5])
    rows = replace(rows, features=rows.features[:, 4:5])
    model, _ = one_tree(schema, rows, criterion=criterion, max_depth=1, **WHOLE)
    codes = np.nan_to_num(rows.features[:, 0], nan=5)
    subsets = (subset for size in (1, 2, 3) for subset in combinations(range(6), size))
    best = max(gain_of(np.isin(codes, subset), rows, criterion) for subset in subsets)
    assert gain_of(model.leaves(rows.features)[:, 0] == 1, rows, criterion) == pytest.approx(best, rel=1e-3)
    assert np.array_equal(model.leaves(np.array([[UNSEEN]])), model.leaves(np.array([[np.nan]])))


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"extra_trees": True},
        {"complemented": True},
        {"complemented": True, "max_leaves": 30},
        {"min_samples_leaf": 7, "subsample": 0.6, "bootstrap": False},
        {"min_samples_split": 40, "max_depth": 4},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaves": 12},
    ],
)
def test_leaves_describe_the_rows_that_the_predictor_sends_to_them(mixed_table, classes, settings):
    schema, rows = mixed_table(1_500, classes, weighted=True)
    model, depth = one_tree(schema, rows, **settings)
    trees, given = model.trees, ForestSettings(**settings)
    weight = rows.weight * draw_rows(given, len(rows), 1)
    reached, nodes, is_leaf = model.leaves(rows.features)[:, 0], len(trees.feature), trees.feature == LEAF
    assert np.array_equal(np.bincount(reached, weight > 0, nodes), trees.rows * is_leaf)
    assert np.allclose(np.bincount(reached, weight, nodes), trees.cover * is_leaf, rtol=1e-5)
    for column, target in enumerate(np.eye(classes)[rows.target.astype(int)].T if classes else [rows.target]):
        sums = trees.value[:, column] * trees.cover * is_leaf
        assert np.allclose(np.bincount(reached, weight * target, nodes), sums, rtol=1e-4, atol=1e-4)

    assert is_leaf.sum() == (given.max_leaves or is_leaf.sum())
    assert trees.rows[~is_leaf].min() >= given.min_samples_split
    if not given.complemented:
        assert depth == max(len(model.path(row, 0)) for row in rows.features[weight > 0]) - 1
        assert depth <= (given.max_depth or depth)
        assert trees.rows.min() >= given.min_samples_leaf
        assert trees.cover.min() >= given.min_weight_fraction_leaf * trees.cover[0]


@pytest.mark.parametrize("limits", [{"max_leaves": 9}, {"min_impurity_decrease": 0.02}])
def test_limits_mean_what_they_do_in_scikit_learn(limits):
    random = np.random.default_rng(0)
    matrix = random.integers(30, size=(500, 3))
    schema, rows = plain_table(matrix, np.sin(matrix / 5).sum(axis=1) + 0.1 * random.normal(size=500))
    theirs = {key.replace("leaves", "leaf_nodes"): value for key, value in limits.items()}
    expected = DecisionTreeRegressor(**theirs).fit(matrix, rows.target).predict(matrix)
    assert np.allclose(
        one_tree(schema, rows, **limits, **WHOLE)[0].predict(rows.features), expected, atol=1e-5
    )


def test_entropy_gains_are_in_bits():
    schema, rows = plain_table(np.arange(64), np.arange(64) // 16, "classification")
    reference = DecisionTreeClassifier(criterion="entropy").fit(rows.features, rows.target)
    gain = one_tree(schema, rows, criterion="entropy", **WHOLE)[0].trees.gain.sum()
    assert gain == pytest.approx(64 * reference.tree_.impurity[0], rel=1e-5)


def test_a_node_below_the_variance_proportion_is_left_whole():
    schema, rows = plain_table(np.arange(8), [0, 0, 1, 1, 100, 100, 140, 140])
    model, _ = one_tree(schema, rows, min_variance_proportion=0.001, **WHOLE)
    assert model.predict(rows.features).tolist() == [0.5] * 4 + [100, 100, 140, 140]


@pytest.mark.parametrize("extra_trees", [False, True])
def test_a_full_tree_tells_apart_more_values_than_any_fixed_bins_hold(extra_trees):
    random = np.random.default_rng(0)
    values = 1e9 + random.permutation(140_000) * 1e-3
    values[::50] = np.nan
    schema, rows = plain_table(
        values, random.integers(2, size=len(values)) * (values == values), "classification"
    )
    model, _ = one_tree(schema, rows, extra_trees=extra_trees, **WHOLE)
    assert np.array_equal(model.predict(rows.features), rows.target)


def test_outliers_and_uneven_weights_do_not_blur_the_other_rows():
    random = np.random.default_rng(0)
    matrix = random.random((3_000, 3))
    target = 1e-3 * (matrix[:, 0] > 0.5)
    schema, rows = plain_table(matrix, np.where(np.arange(3_000) < 3, 1e9, target))
    model, _ = one_tree(schema, replace(rows, weight=10 ** random.uniform(-3, 3, 3_000)), **WHOLE)
    fresh = random.random((2_000, 3))
    assert np.mean(np.abs(model.predict(fresh) - 1e-3 * (fresh[:, 0] > 0.5)) < 1e-8) > 0.98


def test_infinities_and_being_missing_can_each_decide_a_split():
    schema, rows = plain_table([-np.inf, -1e300, 0, 1e300, np.inf, np.nan], [5, 1, 2, 3, 4, 90])
    assert np.array_equal(one_tree(schema, rows, **WHOLE)[0].predict(rows.features), rows.target)


@pytest.mark.parametrize(("complemented", "expected"), [(True, 2.5), (False, 0.0)])
def test_a_category_that_the_node_never_saw(complemented, expected):
    schema = Schema((Feature("colour", ("red", "green", "blue")),))
    rows = Dataset(np.array([[0.0], [0], [0], [1]]), np.array([0.0, 0, 0, 10]))
    model, _ = one_tree(schema, rows, complemented=complemented, **WHOLE)
    assert model.margins(np.array([[0.0], [1], [2], [np.nan]]))[:, 0].tolist() == [0, 10, expected, expected]


def test_a_column_of_ids_does_not_win_by_chance_and_large_sets_fit():
    random = np.random.default_rng(0)
    matrix = np.column_stack([random.normal(size=4_000), random.integers(60_000, size=4_000)])
    schema = Schema((Feature("signal"), Feature("id", tuple(map(str, range(60_000))))))
    rows = Dataset(matrix, matrix[:, 0] + random.normal(size=4_000))
    assert one_tree(schema, rows, max_depth=1, **WHOLE)[0].trees.feature[0] == 0
    model, _ = one_tree(schema, rows, max_features=1, bootstrap=False)
    assert len(model.trees.set_words) > 1 << 18 and (model.trees.flags & CATEGORICAL).any()
    assert np.allclose(model.predict(matrix), rows.target, atol=1e-6)


@pytest.mark.parametrize("absent", ["zero", "missing"])
def test_a_sparse_matrix_grows_the_same_tree_as_its_dense_form(mixed_table, absent):
    schema, rows = mixed_table(2_000, 3)
    schema = msgspec.structs.replace(schema, absent=absent)
    matrix = rows.features * (
        np.random.default_rng(0).random(rows.features.shape) < [0.9, 0.3, 0.01, 1, 1, 1]
    )
    dense = matrix if absent == "zero" else np.where(matrix == 0, np.nan, matrix)
    first, second = (
        one_tree(schema, replace(rows, features=form))[0] for form in (dense, sparse.csr_matrix(matrix))
    )
    assert all(map(np.array_equal, first.trees, second.trees))


def test_thresholds_are_the_portable_cuts():
    random = np.random.default_rng(0)
    values = random.normal(size=300) * 10.0 ** random.integers(-50, 50, 300)
    values = np.concatenate(
        [values, values * (1 + 3e-8), np.nextafter(values, 1), [-np.inf, 0, 0.1, 0.2, np.inf]]
    )
    values = np.unique(values)
    cuts = [cut_between(low, high, 0.5) for low, high in pairwise(values)]
    assert np.array_equal(cuts, portable_cuts(values[:-1], values[1:]))
