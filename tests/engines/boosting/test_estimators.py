import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from sapwood.engines import BoostingClassifier, BoostingRanker, BoostingRegressor
from sapwood.engines.errors import InputError
from sapwood.engines.loop import StopTraining

QUICK = {"n_estimators": 20, "learning_rate": 0.3, "n_jobs": 1}


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"größe [m], net": random.normal(size=400), "城市": random.choice(list("pqrstu"), 400)}
    )
    labels = np.where(rows["城市"].isin(["p", "t"]), "F", np.where(rows.iloc[:, 0] > 0, "B", "A"))
    return rows, pd.Series(labels, name="grade")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:Without group")
@pytest.mark.parametrize("kind", [BoostingClassifier, BoostingRegressor, BoostingRanker])
def test_scikit_learns_checks_pass(kind):
    results = check_estimator(kind(**QUICK), on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert not failed, failed


def test_frames_keep_their_names_and_labels(frame):
    rows, labels = frame
    model = BoostingClassifier(**QUICK).fit(rows, labels)
    assert model.classes_.tolist() == ["A", "B", "F"]
    assert (model.model_.schema.names, model.model_.schema.target) == (list(rows), "grade")
    assert model.score(rows, labels) > 0.98
    expected = model.predict_proba(rows)
    np.testing.assert_array_equal(model.predict_proba(rows.assign(extra=1).iloc[:, ::-1]), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(rows), expected)
    other = BoostingClassifier(**QUICK).fit(pl.from_pandas(rows), pl.from_pandas(labels))
    np.testing.assert_array_equal(other.predict_proba(pl.from_pandas(rows)), expected)
    unseen, missing = rows.assign(城市="new"), rows.assign(城市=None)
    np.testing.assert_array_equal(model.predict_proba(unseen), model.predict_proba(missing))
    with pytest.raises(InputError, match="城市"):
        model.predict(rows.iloc[:, :1])
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.apply(rows).shape == (400, 60)


def test_a_search_over_a_pipeline(table):
    _, rows = table()
    pipeline = make_pipeline(StandardScaler(), BoostingRegressor(**QUICK))
    search = GridSearchCV(pipeline, {"boostingregressor__max_depth": np.array([1, 4])}, cv=2)
    assert search.fit(rows.features, rows.target).best_params_ == {"boostingregressor__max_depth": 4}


def test_evaluation_sets_stop_training_and_without_them_all_rounds_run(table):
    (_, rows), (_, other) = table(), table(seed=1)
    model = BoostingRegressor(n_estimators=300, learning_rate=0.5, early_stopping_rounds=5, n_jobs=1)
    model.fit(
        rows.features, rows.target, eval_set=[(rows.features, rows.target), (other.features, other.target)]
    )
    assert list(model.evals_result_) == ["train", "valid1", "valid"]
    assert model.best_iteration_ == np.argmin(model.evals_result_["valid"]["rmse"]) + 1 == model.n_iter_ - 5
    model.fit(rows.features, rows.target)
    assert (model.n_iter_, model.best_iteration_, model.model_.trees.rows[0] > 400) == (300, None, True)


def test_a_callback_can_stop_with_a_best_round(table):
    def stop(iteration):
        if iteration.step == 6:
            raise StopTraining(2)

    _, rows = table()
    model = BoostingRegressor(callbacks=[stop], **QUICK).fit(rows.features, rows.target)
    expected = BoostingRegressor(**QUICK | {"n_estimators": 2}).fit(rows.features, rows.target)
    assert (model.n_iter_, model.best_iteration_) == (6, 2)
    np.testing.assert_array_equal(model.predict(rows.features), expected.predict(rows.features))


def test_init_model_and_base_margin_both_carry_on_from_a_model(table):
    _, rows = table()
    X, y, plain = rows.features, rows.target, QUICK | {"subsample": 1, "max_features": 1}
    first = BoostingRegressor(**plain).fit(X, y)
    expected = BoostingRegressor(**plain | {"n_estimators": 40}).fit(X, y).predict(X)
    np.testing.assert_allclose(
        BoostingRegressor(**plain).fit(X, y, init_model=first).predict(X), expected, atol=1e-6
    )
    second = BoostingRegressor(**plain).fit(X, y, base_margin=first.predict(X))
    np.testing.assert_allclose(second.predict_margin(X, first.predict(X)), expected, atol=1e-6)


def test_the_ranker_takes_query_ids(table):
    _, rows = table(classes=4)
    X, y, queries = rows.features, rows.target, np.array([f"q{row % 30}" for row in range(len(rows))])
    model = BoostingRanker(**QUICK).fit(X, y, group=queries, eval_set={"X": X, "y": y, "group": queries})
    assert model.score(X, y, group=queries) == pytest.approx(max(model.evals_result_["valid"]["ndcg@10"]))
    assert model.score(X, y, group=queries) > 0.95
    with pytest.raises(InputError, match="one id for each row"):
        model.fit(X, y, group=[300, 300])


@pytest.mark.parametrize("labels", [(0, 1, 2), (-1.0, 1.0, 7.0)], ids=str)
def test_a_class_that_only_the_last_rows_of_a_long_table_hold_is_learnt(labels):
    codes = np.r_[np.arange(300_000) % 2, [2] * 100]
    rows, target = codes[:, None].astype(np.float32), np.array(labels)[codes]
    model = BoostingClassifier(n_estimators=30, learning_rate=0.5).fit(rows, target)
    assert model.classes_.tolist() == model.predict(rows[[0, 1, -1]]).tolist() == list(labels)
