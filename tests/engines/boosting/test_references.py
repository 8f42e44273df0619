"""Small tables on which XGBoost and LightGBM have one right answer, because every value gets its own bin."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy import sparse

from sapwood.engines.dataset import Dataset
from sapwood.engines.metrics import find_metric
from sapwood.engines.schema import Schema, numbered_features

# XGBoost keeps margins in single precision.
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def xgboost_model(rows, rounds=5, **values):
    matrix = xgboost.DMatrix(rows.features, rows.target, weight=rows.weight, base_margin=rows.base_margin)
    booster = xgboost.train({"max_depth": 4, "eta": 0.3, "nthread": 1} | values, matrix, rounds)
    return booster, booster.predict(matrix, output_margin=True)


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"reg_lambda": 7, "reg_alpha": 2, "gamma": 1, "min_child_weight": 9},
        {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0},
        {"monotone_constraints": "(1,0,-1,0,0)"},
        {"objective": "count:poisson"},
        {"objective": "reg:gamma"},
        {"objective": "reg:tweedie", "tweedie_variance_power": 1.3},
        {"objective": "binary:logistic", "scale_pos_weight": 3, "min_child_weight": 5},
    ],
    ids=str,
)
def test_training_margins_equal_xgboosts(table, trained, values):
    objective = values.get("objective", "")
    schema, rows = table(levels=40, classes=2 * ("binary" in objective))
    if objective and "binary" not in objective:
        rows = replace(rows, target=np.exp(rows.target / 2))
    rows = replace(rows, weight=np.random.default_rng(0).uniform(0.5, 2, len(rows)))
    ours = trained(schema, rows, base_score=0.6, **values).margins()
    np.testing.assert_allclose(ours, xgboost_model(rows, base_score=0.6, **values)[1], **CLOSE)


def test_softmax_with_base_margins_equals_xgboosts(table, trained):
    schema, rows = table(levels=40, classes=3)
    rows = replace(rows, base_margin=np.random.default_rng(0).normal(size=(len(rows), 3)))
    expected = xgboost_model(rows, objective="multi:softprob", num_class=3)[1]
    np.testing.assert_allclose(trained(schema, rows, softmax_hessian=2).margins(), expected, **CLOSE)


def test_exact_splits_equal_xgboosts_on_new_rows_too(table, trained):
    schema, rows = table(1000)
    rows = replace(rows, features=np.nan_to_num(rows.features))
    first, rest = rows.take(np.arange(700)), rows.take(np.arange(700, 1000))
    values = {"tree_method": "exact", "base_score": 0.5, "min_child_weight": 10}
    trainer = trained(schema, first, {"valid": rest}, **values)
    expected = xgboost_model(first, **values)[0].predict(xgboost.DMatrix(rest.features))
    np.testing.assert_allclose(trainer.model().predict(rest.features), expected, **CLOSE)
    np.testing.assert_allclose(trainer.margins("valid"), expected, **CLOSE)


def test_absent_entries_can_be_missing_as_in_xgboost(table, trained):
    _, rows = table(levels=9)
    rows = replace(rows, features=sparse.csr_matrix(np.nan_to_num(rows.features)))
    ours = trained(Schema(numbered_features(5), absent="missing"), rows, base_score=0.5).margins()
    np.testing.assert_allclose(ours, xgboost_model(rows, base_score=0.5)[1], **CLOSE)


@pytest.mark.parametrize(
    "values", [{}, {"reg_alpha": 0.05, "reg_lambda": 0.3}, {"objective": "binary:logistic"}], ids=str
)
def test_the_linear_booster_equals_gblinear(table, trained, values):
    schema, rows = table(classes=2 * ("objective" in values))
    values = {"booster": "gblinear", "base_score": 0.5, "reg_lambda": 0} | values
    expected = xgboost_model(rows, updater="coord_descent", max_depth=None, **values)[1]
    trainer = trained(schema, rows, **values)
    np.testing.assert_allclose(trainer.margins(), expected, **CLOSE)
    np.testing.assert_allclose(trainer.model().margins(rows.features)[:, 0], expected, **CLOSE)


def lightgbm_margins(rows, rounds, **values):
    shared = {
        "max_depth": 4,
        "num_leaves": 16,
        "learning_rate": 0.3,
        "lambda_l2": 1,
        "min_sum_hessian_in_leaf": 1,
    }
    shared |= {"min_data_in_leaf": 0, "min_data_in_bin": 1, "verbose": -1, "num_threads": 1}
    sizes = None if rows.group is None else np.bincount(rows.group)
    booster = lightgbm.train(
        shared | values, lightgbm.Dataset(rows.features, rows.target, group=sizes), rounds
    )
    return booster.predict(rows.features, raw_score=True)


def test_softmax_equals_lightgbms(table, trained):
    schema, rows = table(levels=40, classes=3)
    expected = lightgbm_margins(rows, 1, objective="multiclass", num_class=3, min_sum_hessian_in_leaf=20.1)
    np.testing.assert_allclose(
        trained(schema, rows, n_estimators=1, min_child_weight=20.1).margins(), expected, **CLOSE
    )


def test_lambdarank_equals_lightgbms(table, trained):
    _, rows = table(levels=40, classes=4)
    rows = replace(rows, group=np.arange(len(rows)) // 40)
    ours = trained(Schema(numbered_features(5), "ranking"), rows, max_depth=2).margins()
    # LightGBM reads its sigmoid from a table.
    np.testing.assert_allclose(
        ours, lightgbm_margins(rows, 5, objective="lambdarank", max_depth=2), atol=1e-3
    )


@pytest.mark.parametrize("objective", ["lambdarank", "pairwise"])
def test_ranking_learns_from_queries_in_any_order(table, trained, objective):
    _, rows = table(1200, classes=4)
    rows = replace(rows, group=np.random.default_rng(0).choice([7, 3, 90, 11], len(rows)))
    trainer = trained(
        Schema(numbered_features(5), "ranking"),
        rows,
        n_estimators=20,
        objective=objective,
        min_child_weight=0.01,
    )
    assert find_metric("ndcg@30", rows.group)(rows.target, trainer.margins(), None) > 0.97


@pytest.mark.parametrize("trouble", ["outliers", "weights", "tiny"])
def test_extreme_scales_cost_ordinary_rows_no_precision(table, trained, trouble):
    schema, rows = table(3000, levels=20)
    odd = np.arange(len(rows)) < 30
    features = np.column_stack([rows.features[:, :4], odd]).astype(np.float32)
    values = {"base_score": 0, "reg_lambda": 0, "min_child_weight": 20}
    scale = 1e-20 if trouble == "tiny" else 1
    expected = trained(
        schema, Dataset(features[~odd], rows.target[~odd]), n_estimators=1, max_depth=3, **values
    )
    # The odd rows are split off first, and what is left must be the same tree one level down.
    target = np.where(odd, 1e9 if trouble == "outliers" else 500, rows.target) * scale
    weight = np.where(odd, 1e7, 1) if trouble == "weights" else None
    found = trained(schema, Dataset(features, target, weight), n_estimators=1, **values)
    np.testing.assert_allclose(found.margins()[~odd] / scale, expected.margins(), atol=1e-3)
