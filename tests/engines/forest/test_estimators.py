import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets, ensemble
from sklearn.metrics import brier_score_loss, mean_squared_error
from sklearn.utils.estimator_checks import check_estimator

from sapwood.engines import ForestClassifier, ForestRegressor
from sapwood.engines.errors import InputError

# scikit-learn expects its own forests to fail these too.
BOOTSTRAP_DIFFERS = {
    f"check_sample_weight_equivalence_on_{form}_data": "A weighted row is drawn as one, and its repeats singly."
    for form in ("dense", "sparse")
}


def friedman(rows, seed):
    return datasets.make_friedman1(rows, noise=1, random_state=seed)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("forest", [ForestClassifier, ForestRegressor])
@pytest.mark.parametrize("bootstrap", [True, False])
def test_scikit_learns_estimator_checks(forest, bootstrap):
    estimator = forest(n_estimators=5, bootstrap=bootstrap, n_jobs=1)
    results = check_estimator(estimator, expected_failed_checks=BOOTSTRAP_DIFFERS if bootstrap else None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("extra", [False, True])
@pytest.mark.parametrize("classify", [False, True])
def test_holdout_loss_is_scikit_learns(extra, classify):
    (matrix, target), (fresh, truth) = friedman(2_000, 0), friedman(4_000, 1)
    name = ("ExtraTrees" if extra else "RandomForest") + ("Classifier" if classify else "Regressor")
    settings = {"n_estimators": 60, "max_features": 3, "bootstrap": not extra, "random_state": 0}
    ours = (ForestClassifier if classify else ForestRegressor)(extra_trees=extra, **settings)
    losses = [
        brier_score_loss(truth > 14, forest.fit(matrix, target > 14).predict_proba(fresh)[:, 1])
        if classify
        else mean_squared_error(truth, forest.fit(matrix, target).predict(fresh))
        for forest in (ours, getattr(ensemble, name)(**settings))
    ]
    # Two seeds of one library differ by up to 4% with so few trees.
    assert losses[0] == pytest.approx(losses[1], rel=0.06)


def test_a_frame_with_text_and_gaps_is_taken_as_it_is():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"town": random.choice(["a", "b", "c", None], 400), "size": random.random(400)})
    labels = np.where(frame["town"].isin(["a", "c"]), "near", "far")
    forest = ForestClassifier(n_estimators=20, oob_score=True).fit(frame, labels)
    assert np.array_equal(forest.predict(frame[["size", "town"]]), labels)
    assert forest.oob_score_ == 1 and forest.oob_decision_function_.shape == (400, 2)


def test_balanced_class_weights_give_each_class_half_the_root():
    matrix, target = friedman(500, 0)
    forest = ForestClassifier(n_estimators=1, bootstrap=False, class_weight="balanced").fit(
        matrix, target > 22
    )
    assert np.allclose(forest.model_.trees.value[0], 0.5)


def test_warm_start_adds_trees_as_if_they_had_been_asked_for_at_first():
    matrix, target = friedman(300, 0)
    forest = ForestRegressor(n_estimators=4, warm_start=True, oob_score=True).fit(matrix, target)
    forest.set_params(n_estimators=9).fit(matrix, target)
    straight = ForestRegressor(n_estimators=9, oob_score=True).fit(matrix, target)
    assert np.array_equal(forest.predict(matrix), straight.predict(matrix))
    assert np.array_equal(forest.oob_prediction_, straight.oob_prediction_, equal_nan=True)
    with pytest.raises(InputError, match="at least the 9 trees"):
        forest.set_params(n_estimators=2).fit(matrix, target)


def test_importances_find_the_features_that_matter():
    (matrix, target), (fresh, truth) = friedman(1_500, 0), friedman(500, 1)
    forest = ForestRegressor(n_estimators=30, max_features=3).fit(matrix, target)
    reference = ensemble.RandomForestRegressor(30, max_features=3, random_state=0).fit(matrix, target)
    assert np.allclose(forest.feature_importances_, reference.feature_importances_, atol=0.03)
    shuffled = forest.permutation_importances(fresh, truth, repeats=2)
    assert shuffled[:5].min() > 0.1 > np.abs(shuffled[5:]).max()
    assert np.array_equal(
        shuffled, forest.permutation_importances(sparse.csr_matrix(fresh), truth, repeats=2)
    )
    assert forest.permutation_importances(fresh, truth, metric="r2", repeats=1)[3, 0] > 0.1


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_hold_their_share_and_widen_with_the_noise(coverage):
    random = np.random.default_rng(0)
    matrix = random.random((8_000, 3))
    target = 5 * matrix[:, 0] + random.normal(size=8_000) * (0.1 + 2 * matrix[:, 1])
    forest = ForestRegressor(oob_score=True).fit(matrix[:4_000], target[:4_000])
    (low, high), fresh, truth = (
        forest.predict_interval(matrix[4_000:], coverage).T,
        matrix[4_000:],
        target[4_000:],
    )
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(coverage, abs=0.035)
    assert np.mean((high - low)[fresh[:, 1] > 0.8]) > 2 * np.mean((high - low)[fresh[:, 1] < 0.2])


def test_what_needs_out_of_bag_rows_says_so():
    matrix, target = friedman(50, 0)
    with pytest.raises(InputError, match="oob_score on"):
        ForestRegressor(n_estimators=2).fit(matrix, target).predict_interval(matrix)
    with pytest.raises(InputError, match="turn bootstrap on"):
        ForestRegressor(bootstrap=False, oob_score=True).fit(matrix, target)
