from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from sapwood.engines.dataset import Dataset
from sapwood.engines.errors import InputError
from sapwood.engines.metrics import mae, rmse
from sapwood.engines.schema import Schema, numbered_features
from sapwood.engines.trees.nodes import LEAF


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_quantile_covers_its_share_at_any_scale(table, trained, share):
    schema, rows = table(3000)
    rows = replace(rows, target=rows.target * 1e6)
    trainer = trained(schema, rows, objective="quantile", quantile=share, n_estimators=30)
    assert np.mean(rows.target <= trainer.predictions()) == pytest.approx(share, abs=0.02)
    assert np.corrcoef(rows.target, trainer.predictions())[0, 1] > 0.8
    assert trainer.model().objective_options == {"quantile": share}


@pytest.mark.parametrize("objective", ["absolute", "huber"])
def test_robust_objectives_shrug_off_wild_targets(table, trained, objective):
    schema, rows = table(3000)
    wild = replace(rows, target=np.where(np.arange(3000) % 20, rows.target, 1e9))
    trainer = trained(schema, wild, objective=objective, n_estimators=30, min_samples_leaf=20)
    assert mae(rows.target, trainer.predictions()) < 0.65


@pytest.mark.parametrize("objective", ["squared", "absolute", "huber", "poisson"])
def test_whole_weights_act_as_repeated_rows(table, trained, objective):
    schema, rows = table(300, levels=10)
    rows, repeats = (
        replace(rows, target=np.exp(rows.target / 3)),
        np.random.default_rng(0).integers(4, size=300),
    )
    values = {"objective": objective, "max_depth": 2}
    weighted = trained(schema, replace(rows, weight=repeats.astype(float)), **values).model()
    repeated = trained(schema, rows.take(np.repeat(np.arange(300), repeats)), **values).model()
    np.testing.assert_allclose(weighted.predict(rows.features), repeated.predict(rows.features), rtol=1e-5)


def test_class_weights_are_row_weights(table, trained, assert_same_model):
    schema, rows = table(classes=3)
    expected = trained(schema, replace(rows, weight=np.where(rows.target == 2, 4.0, 1))).model()
    assert_same_model(trained(schema, rows, class_weight="2=4").model(), expected)
    rare = replace(rows, target=np.where(np.arange(len(rows)) % 10, 0, rows.target))
    assert np.exp(trained(schema, rare, class_weight="balanced").model().base) == pytest.approx([1 / 3] * 3)


def test_default_penalties_follow_weights_that_sum_to_one(table, trained):
    schema, rows = table()
    defaults = {"reg_lambda": None, "min_child_weight": None}
    shares = replace(rows, weight=np.full(len(rows), 1 / len(rows)))
    np.testing.assert_allclose(
        trained(schema, shares, **defaults).margins(), trained(schema, rows, **defaults).margins(), atol=1e-5
    )


def test_a_custom_objective_can_restate_a_built_in_one(table, trained):
    def logistic(target, margins):
        chance = 1 / (1 + np.exp(-margins))
        return chance - target, chance * (1 - chance)

    schema, rows = table(classes=2)
    rows = replace(rows, weight=np.random.default_rng(0).uniform(1, 2, len(rows)))
    expected = trained(schema, rows, base_score=0.5).predictions()
    np.testing.assert_allclose(trained(schema, rows, objective=logistic).predictions(), expected, atol=1e-5)
    with pytest.raises(InputError, match=r"must return \(gradient, hessian\)"):
        trained(schema, rows, objective=lambda target, margins: margins)
    with pytest.raises(InputError, match="no longer finite"):
        trained(schema, rows, objective=lambda target, margins: (margins + np.nan, margins + 1))


def test_constant_and_empty_columns_and_a_constant_target_train(table, trained):
    schema, rows = table()
    matrix = rows.features.copy()
    matrix[:, 0], matrix[:, 1], matrix[::7, 2], matrix[::9, 2] = np.nan, 4, np.inf, -np.inf
    trainer = trained(schema, replace(rows, features=matrix))
    assert set(trainer.model().trees.feature) <= {LEAF, 2, 3, 4}
    np.testing.assert_allclose(trainer.model().predict(matrix), trainer.margins(), atol=1e-9)
    assert (trained(schema, replace(rows, target=np.full(len(rows), 7.0))).predictions() == 7).all()


def test_a_class_absent_from_training_keeps_its_column(table, trained):
    schema, rows = table(classes=3)
    trainer = trained(schema, rows.take(np.flatnonzero(rows.target != 1)), {"valid": rows})
    assert trainer.predictions("valid").shape == (len(rows), 3)
    assert trainer.predictions("valid")[:, 1].max() < 1e-6


def test_a_million_sparse_columns_are_never_made_dense(trained):
    random = np.random.default_rng(0)
    columns = np.column_stack([random.integers(2, size=20_000), random.integers(2, 1_000_000, 20_000)])
    matrix = sparse.csr_matrix((np.ones(40_000), columns.ravel(), np.arange(20_001) * 2), (20_000, 1_000_000))
    rows = Dataset(matrix, columns[:, 0].astype(float))
    trainer = trained(
        Schema(numbered_features(1_000_000)), rows, n_estimators=1, max_depth=2, learning_rate=1
    )
    assert rmse(rows.target, trainer.margins()) < 1e-3


@pytest.mark.parametrize("selector", ["cyclic", "shuffle", "random", "greedy", "thrifty"])
def test_every_coordinate_order_reaches_least_squares(table, trained, selector):
    schema, rows = table(categories=3)
    trainer = trained(
        schema,
        rows,
        booster="linear",
        feature_selector=selector,
        reg_lambda=0,
        learning_rate=1,
        n_estimators=150,
    )
    design = np.column_stack(
        [np.nan_to_num(rows.features[:, :5]), rows.features[:, 5:] == [0, 1, 2], np.ones(len(rows))]
    )
    expected = design @ np.linalg.lstsq(design, rows.target)[0]
    np.testing.assert_allclose(trainer.model().predict(rows.features), expected, atol=5e-3)
    shares = trainer.model().margin_contributions(rows.features)
    np.testing.assert_allclose(shares.sum(axis=2)[:, 0], trainer.margins(), atol=1e-9)


@pytest.mark.parametrize(
    ("classes", "values", "message"),
    [
        (0, {"objective": "poisson"}, "poisson objective needs a target that is at least 0"),
        (0, {"objective": "gamma"}, "above 0"),
        (0, {"objective": "logistic"}, "from 0 to 1"),
        (0, {"objective": "lambdarank"}, "lambdarank does not suit regression"),
        (0, {"objective": "binary:hinge"}, "objective: must be one of"),
        (3, {"objective": "logistic"}, "logistic does not suit 3 classes"),
        (0, {"metrics": "auc"}, "auc cannot score the squared objective"),
        (0, {"metrics": "ndcg@5"}, "needs a group column"),
        (0, {"metrics": "rmsle"}, "'rmsle' is not a metric"),
        (0, {"metrics": "no_such_module:metric"}, "Cannot load"),
        (0, {"class_weight": "balanced"}, "needs a classification target"),
        (2, {"class_weight": "yes=2"}, "not one of the classes"),
        (2, {"class_weight": "0=0, 1=0"}, "weight of zero"),
        (3, {"scale_pos_weight": 2}, "needs a target with two classes"),
        (2, {"base_score": 1}, "between 0 and 1"),
        (0, {"monotone_constraints": "z=1"}, "'z' is not one of the model's columns"),
        (0, {"monotone_constraints": "kind=1"}, "is a category"),
        (0, {"monotone_constraints": [1, 0]}, "lists 2 columns, but there are 6"),
        (0, {"monotone_constraints": "a=1", "objective": "quantile"}, "cannot be kept"),
        (0, {"interaction_constraints": [[0, 9]]}, "9 is not one of"),
        (0, {"grow_policy": "symmetric", "max_depth": 17}, "from 1 to 16"),
        (0, {"sampling": "goss", "top_rate": 0.95}, "at most 1"),
    ],
)
def test_mistakes_are_refused_before_training(table, trainer_for, classes, values, message):
    with pytest.raises(InputError, match=message):
        trainer_for(*table(50, classes=classes, categories=3), **values)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"target": np.full(50, np.inf)}, "NaN, infinite or beyond"),
        ({"weight": np.full(50, -1.0)}, "Weights must be"),
        ({"base_margin": np.zeros((50, 2))}, "base margin must be 1 finite"),
    ],
)
def test_bad_rows_are_refused_in_any_set(table, trainer_for, part, message):
    schema, rows = table(50)
    for first, second in ((replace(rows, **part), rows), (rows, replace(rows, **part))):
        with pytest.raises(InputError, match=message):
            trainer_for(schema, first, {"valid": second})
