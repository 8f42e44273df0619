import math
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as reference

from sapwood.engines.errors import InputError
from sapwood.engines.metrics import find_metric

RANDOM = np.random.default_rng(0)
weighted = pytest.mark.parametrize(
    "weight", [None, RANDOM.integers(4, size=200) / 2], ids=["plain", "weighted"]
)


@weighted
@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "rmse": reference.root_mean_squared_error,
        "mse": reference.mean_squared_error,
        "mae": reference.mean_absolute_error,
        "mape": reference.mean_absolute_percentage_error,
        "r2": reference.r2_score,
        "pinball@0.8": partial(reference.mean_pinball_loss, alpha=0.8),
        "poisson_deviance": reference.mean_poisson_deviance,
        "gamma_deviance": reference.mean_gamma_deviance,
        "tweedie_deviance@1.3": partial(reference.mean_tweedie_deviance, power=1.3),
    }.items(),
)
def test_value_metrics_equal_scikit_learns(name, expected, weight):
    target, outputs = np.random.default_rng(1).gamma(2, size=(2, 200))
    found = find_metric(name)(target, outputs[:, None], weight)
    assert found == pytest.approx(expected(target, outputs, sample_weight=weight))


@weighted
@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_equal_scikit_learns_with_ties(classes, weight):
    random = np.random.default_rng(1)
    target, counts = random.integers(classes, size=200), random.integers(1, 4, (200, classes))
    counts[np.arange(200), target] += 1
    chances = counts / counts.sum(axis=1, keepdims=True)
    chosen, scores = chances.argmax(axis=1), chances if classes > 2 else chances[:, 1]
    expected = {
        "logloss": reference.log_loss(target, chances, sample_weight=weight),
        "error": reference.zero_one_loss(target, chosen, sample_weight=weight),
        "accuracy": reference.accuracy_score(target, chosen, sample_weight=weight),
        "auc": reference.roc_auc_score(target, scores, sample_weight=weight, multi_class="ovr"),
        "average_precision": reference.average_precision_score(target, scores, sample_weight=weight),
        "f1": reference.f1_score(
            target, chosen, sample_weight=weight, average="macro" if classes > 2 else "binary"
        ),
    }
    for outputs in (chances, scores):
        assert {
            name: find_metric(name)(target.astype(float), outputs, weight) for name in expected
        } == pytest.approx(expected)


def test_ranking_metrics_average_over_queries_in_any_order():
    random = np.random.default_rng(1)
    target, scores, group = (
        random.integers(3, size=90).astype(float),
        random.normal(size=90),
        np.arange(90) % 3 * 7,
    )
    queries = [group == query for query in (0, 7, 14)]
    ndcg = np.mean([reference.ndcg_score([2 ** target[rows] - 1], [scores[rows]], k=5) for rows in queries])
    precision = np.mean(
        [reference.average_precision_score(target[rows] > 0, scores[rows]) for rows in queries]
    )
    assert find_metric("ndcg@5", group)(target, scores, None) == pytest.approx(ndcg)
    assert find_metric("map", group)(target, scores, None) == pytest.approx(precision)
    assert find_metric("map@2", np.zeros(4))(np.array([0.0, 1, 1, 1]), -np.arange(4.0), None) == 0.25


def test_huber_is_quadratic_then_linear():
    assert find_metric("huber@2")(np.zeros(2), np.array([1.0, -5]), None) == (0.5 + 8) / 2


@pytest.mark.parametrize("name", ["auc", "average_precision", "r2"])
def test_a_metric_that_the_rows_cannot_define_is_nan(name):
    assert math.isnan(find_metric(name)(np.zeros(3), np.arange(3) / 3, None))


@pytest.mark.parametrize("name", ["rmsle", "auc@3", "ndcg@", "ndcg@0"])
def test_an_unknown_metric_is_refused(name):
    with pytest.raises(InputError, match="is not a metric"):
        find_metric(name, np.zeros(1))
