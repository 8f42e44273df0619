import itertools
import math
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import scipy.sparse
import shap
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

from sapwood.engines.errors import InputError
from sapwood.engines.formats.lightgbm_reading import parse_lightgbm
from sapwood.engines.formats.scikit_learn import convert_scikit_learn
from sapwood.engines.formats.xgboost_reading import parse_xgboost
from sapwood.engines.schema import Schema, numbered_features
from sapwood.engines.trees.model import TreeModel
from sapwood.engines.trees.nodes import CATEGORICAL, LEAF, join_trees, no_trees


def random_tree(random, splits, features, *, chain=False, width=1):
    """Any leaf may be split next, or in a chain only the newest right child. Feature 0 is a category."""
    size = 2 * splits + 1
    feature, left, cover = np.full(size, LEAF, np.int32), np.zeros(size, np.int32), np.ones(size, np.float32)
    leaves = [0]
    for split in range(splits):
        node = leaves.pop(-1 if chain else random.integers(len(leaves)))
        feature[node], left[node] = random.integers(features), 2 * split + 1
        share = random.uniform(0.005, 0.2) if chain else random.choice([0, 0.1, 0.5, 0.7, 0.99])
        cover[left[node] : left[node] + 2] = cover[node] * share, cover[node] * (1 - share)
        leaves += [left[node], left[node] + 1]
    threshold = random.normal(-2.5 if chain else 0, 0.5, size)
    flags = random.choice([0, 1, 4, 5, 8, 9], size) | np.where(feature == 0, CATEGORICAL, 0)
    return no_trees()._replace(
        starts=np.array([0, size]),
        step=np.ones(1, np.int32),
        output=np.zeros(1, np.int32),
        weight=random.uniform(0.5, 2, 1),
        feature=feature,
        threshold=np.where(feature == 0, 0, threshold),
        left=left,
        flags=flags.astype(np.uint8),
        value=random.normal(size=(size, width)) * (random.random((size, width)) < 0.7),
        cover=cover,
        rows=np.zeros(size, np.int32),
        gain=np.zeros(size, np.float32),
        set_starts=np.array([0, 1]),
        set_words=np.array([0b101], np.uint32),
    )


def model_of(trees, features):
    base = np.linspace(1, 2, trees.value.shape[1])
    schema = Schema(numbered_features(features))
    return TreeModel(schema=schema, kind="boosting", objective="squared_error", base=base, trees=trees)


def random_rows(random, rows, features):
    matrix = random.choice([np.nan, 0, 1], (rows, features), p=[0.1, 0.1, 0.8]) * random.normal(
        size=(rows, features)
    )
    matrix[:, 0] = random.choice([np.nan, -1, 0, 1, 2, 40], rows)
    return matrix


def by_definition(model, row):
    """Shapley values of one tree from every subset of features."""
    trees, features = model.trees, row.shape[1]

    def goes_left(node):
        stump = trees._replace(
            feature=np.array([trees.feature[node], LEAF, LEAF], np.int32),
            threshold=trees.threshold[[node] * 3],
            flags=trees.flags[[node] * 3],
            left=np.ones(3, np.int32),
            starts=np.array([0, 3]),
        )
        return replace(model, trees=stump).path(row, 0)[-1] == 1

    sides = {node: goes_left(node) for node in np.flatnonzero(trees.feature != LEAF)}

    def expected(known, node=0):
        if trees.feature[node] == LEAF:
            return trees.weight[0] * trees.value[node]
        left = trees.left[node]
        covers = trees.cover[left : left + 2].astype(float)
        share = covers[0] / covers.sum() if covers.any() else 0.5
        share = float(sides[node]) if trees.feature[node] in known else share
        return share * expected(known, left) + (1 - share) * expected(known, left + 1)

    values = np.zeros((len(model.base), features + 1))
    values[:, -1] = model.base + expected(())
    for feature, size in itertools.product(range(features), repeat=2):
        for known in itertools.combinations(set(range(features)) - {feature}, size):
            step = expected((*known, feature)) - expected(known)
            values[:, feature] += step / (features * math.comb(features - 1, size))
    return values


@given(st.integers(0, 2**32), st.integers(0, 14), st.integers(1, 5), st.integers(1, 3))
def test_contributions_are_the_shapley_values_by_definition(seed, splits, features, width):
    random = np.random.default_rng(seed)
    model = model_of(random_tree(random, splits, features, width=width), features)
    row = random_rows(random, 1, features)
    np.testing.assert_allclose(
        TreeModel.margin_contributions(model, row)[0], by_definition(model, row), atol=1e-12
    )


@pytest.mark.parametrize(("depth", "features"), [(150, 4), (150, 400), (600, 2000)])
def test_contributions_sum_to_the_prediction_on_very_deep_trees(depth, features):
    random = np.random.default_rng(depth)
    model = model_of(
        join_trees([random_tree(random, depth, features, chain=True) for _ in range(3)]), features
    )
    matrix = np.abs(random.normal(size=(40, features)))
    matrix[:, 0] = 1
    matrix[20:] = random_rows(random, 20, features)
    assert max(len(model.path(row[None], 0)) for row in matrix) == depth + 1
    np.testing.assert_allclose(
        TreeModel.margin_contributions(model, matrix).sum(axis=2), model.margins(matrix), atol=1e-10
    )


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(600, 6)).astype(np.float32)
    target = np.digitize(matrix[:, 0] * matrix[:, 1] + matrix[:, 2], [-0.5, 0.5])
    matrix[random.random(matrix.shape) < 0.1] = np.nan
    return matrix, target


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
def test_contributions_match_xgboost(table, booster):
    rows = xgboost.DMatrix(*table)
    settings = {"objective": "multi:softprob", "num_class": 3, "booster": booster, "nthread": 1}
    theirs = xgboost.train(settings | ({"rate_drop": 0.3} if booster == "dart" else {}), rows, 8)
    ours = TreeModel.margin_contributions(parse_xgboost(bytes(theirs.save_raw("json"))), table[0])
    # XGBoost adds up in float32.
    np.testing.assert_allclose(ours, theirs.predict(rows, pred_contribs=True), atol=1e-5)


def test_contributions_match_lightgbm(table):
    matrix, target = table
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    theirs = lightgbm.train(settings, lightgbm.Dataset(matrix, target == 2), 10)
    ours = TreeModel.margin_contributions(parse_lightgbm(theirs.model_to_string().encode()), matrix)
    np.testing.assert_allclose(ours[:, 0], theirs.predict(matrix, pred_contrib=True), atol=1e-9)


def test_a_forests_contributions_match_the_shap_package(table):
    forest = RandomForestClassifier(5, random_state=0).fit(*table)
    theirs = shap.TreeExplainer(forest)
    ours = TreeModel.margin_contributions(convert_scikit_learn(forest), table[0])
    # Leaves may be stored as float32.
    np.testing.assert_allclose(ours[:, :, :-1].transpose(0, 2, 1), theirs.shap_values(table[0]), atol=1e-6)
    np.testing.assert_allclose(ours[0, :, -1], theirs.expected_value, atol=1e-6)


@pytest.mark.parametrize(("absent", "filler"), [("zero", 0), ("missing", np.nan)])
def test_sparse_rows_and_thread_counts_change_nothing(absent, filler):
    random = np.random.default_rng(1)
    model = model_of(join_trees([random_tree(random, 20, 5) for _ in range(4)]), 8)
    model = replace(model, schema=Schema(model.schema.features, absent=absent))
    matrix = random_rows(random, 300, 8)
    dense = TreeModel.margin_contributions(model, np.where(matrix == 0, filler, matrix), threads=1)
    np.testing.assert_array_equal(
        TreeModel.margin_contributions(model, scipy.sparse.csr_matrix(matrix), threads=3), dense
    )


def test_no_trees_give_the_base_and_no_rows_give_nothing():
    model = model_of(no_trees(), 2)
    assert TreeModel.margin_contributions(model, np.ones((1, 2))).tolist() == [[[0, 0, 1]]]
    assert TreeModel.margin_contributions(model, np.ones((0, 2))).shape == (0, 1, 3)


def test_a_model_without_cover_is_refused():
    trees = random_tree(np.random.default_rng(0), 3, 2)
    with pytest.raises(InputError, match="how many rows"):
        TreeModel.margin_contributions(model_of(trees._replace(cover=trees.cover * 0), 2), np.ones((1, 2)))
