import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.dummy import DummyClassifier

from sapwood.experiments.inspection.evaluation import (
    ClassEvaluation,
    RankEvaluation,
    Scored,
    ValueEvaluation,
    own_metric,
)
from sapwood.experiments.record import RunRecord


def classified(seed, classes):
    """Coarse probabilities, so that many tie."""
    random = np.random.default_rng(seed)
    target = np.append(np.arange(classes), random.choice(classes, 200, p=random.dirichlet([5] * classes)))
    votes = random.integers(1, 4, (len(target), classes)) + np.eye(classes)[target]
    return Scored(
        target.astype(float), votes / votes.sum(axis=1, keepdims=True), random.uniform(0.1, 3, len(target))
    )


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.25, 0.4, 0.5, 2 / 3, 1.0]), st.integers(0, 1))
def test_the_confusion_at_any_threshold_matches_scikit_learn(seed, threshold, focus):
    scored = classified(seed, 2)
    expected = metrics.confusion_matrix(
        scored.target, scored.outputs[:, 1] >= threshold, sample_weight=scored.weight
    )
    np.testing.assert_allclose(ClassEvaluation(scored, focus).confusion(threshold).cells, expected, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3, 30])
def test_figures_and_baselines_match_scikit_learn_and_its_dummy(classes):
    scored = classified(0, classes)
    target, weighted = scored.target, {"sample_weight": scored.weight}
    figures = {figure.name: figure for figure in ClassEvaluation(scored, 1).figures()}
    dummy = DummyClassifier().fit(scored.outputs, target, **weighted).predict_proba(scored.outputs)
    for side, chances in (("value", scored.outputs), ("baseline", dummy)):
        chosen = chances.argmax(axis=1)
        expected = {
            "Accuracy": metrics.accuracy_score(target, chosen, **weighted),
            "Kappa": metrics.cohen_kappa_score(target, chosen, **weighted),
            "Log loss": metrics.log_loss(target, chances, **weighted),
        }
        if classes > 2:
            expected["Mean F1"] = metrics.f1_score(target, chosen, average="macro", **weighted)
        else:
            expected["AUC"] = metrics.roc_auc_score(target, chances[:, 1], **weighted)
        assert {name: getattr(figures[name], side) for name in expected} == pytest.approx(expected, abs=1e-9)


def test_the_curves_match_scikit_learn():
    scored = classified(1, 3)
    alarms, recall, precision = ClassEvaluation(scored, 2).curves
    given = scored.target == 2, scored.outputs[:, 2]
    area = metrics.roc_auc_score(*given, sample_weight=scored.weight)
    # The drawn curve leaves out points that are closer than a pixel.
    assert np.trapezoid(recall, alarms) == pytest.approx(area, abs=1e-3)
    theirs = metrics.precision_recall_curve(*given, sample_weight=scored.weight)[0]
    assert set(precision.round(9)) <= set(theirs.round(9))


def test_true_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    chance = random.random(20_000)
    scored = Scored(
        1.0 * (random.random(20_000) < chance), np.column_stack([1 - chance, chance]), np.ones(20_000)
    )
    promised, observed = ClassEvaluation(scored, 1).sweep.calibration
    assert len(promised) == 10
    np.testing.assert_allclose(promised, observed, atol=0.04)


@pytest.mark.parametrize(("measure", "place"), [("accuracy", 0), ("F1", 2)])
def test_no_threshold_beats_the_best(measure, place):
    evaluation = ClassEvaluation(classified(2, 2), 1)
    best = evaluation.figures(evaluation.best_threshold(measure))[place].value
    assert best == pytest.approx(
        max(evaluation.figures(each)[place].value for each in np.linspace(0, 1, 101))
    )


def test_the_worst_rows_of_a_cell_are_in_it_and_in_order():
    evaluation = ClassEvaluation(classified(3, 3), 0)
    rows = evaluation.worst_rows(cell=(2, 0))
    assert set(rows) == set(
        np.flatnonzero((evaluation.actual == 2) & (evaluation.scored.outputs.argmax(axis=1) == 0))
    )
    assert (np.diff(evaluation.scored.outputs[rows, 2]) >= 0).all()


def test_rows_of_one_class_leave_undefined_figures_blank():
    scored = Scored(np.zeros(3), np.array([[0.9, 0.1]] * 3), np.ones(3))
    figures = {figure.name: figure.value for figure in ClassEvaluation(scored, 1).figures()}
    assert figures["Accuracy"] == 1
    assert np.isnan([figures["AUC"], figures["Kappa"]]).all()


def test_a_regressions_baselines_are_the_best_constants():
    target = np.array([0.0, 1, 2, 3, 14])
    evaluation = ValueEvaluation(
        Scored(target, np.array([[0.0], [1], [5], [3], [13]]), np.ones(5)), "pinball@0.9"
    )
    expected = [(2**0.5, target.std()), (0.8, 3.2), (1 - 2 / 26, 0), (0.24, 1.0)]
    np.testing.assert_allclose([figure[1:3] for figure in evaluation.figures], expected, atol=1e-12)
    assert evaluation.worst_rows[:2].tolist() == [2, 4]


def test_a_quantile_run_is_judged_at_its_own_quantile():
    record = RunRecord(id="a", name="a", kind="boosting", headline="valid/pinball", config={"quantile": 0.9})
    assert own_metric(record) == "pinball@0.9"


def test_ndcg_by_query_matches_scikit_learn():
    random = np.random.default_rng(0)
    group, target = random.integers(0, 8, 200) * 7, random.integers(0, 4, 200).astype(float)
    scores = target + random.normal(size=200)
    evaluation = RankEvaluation(Scored(target, scores[:, None], np.ones(200), group))
    expected = [
        metrics.ndcg_score([2 ** target[group == id] - 1], [scores[group == id]], k=10)
        for id in np.unique(group)
    ]
    np.testing.assert_allclose(evaluation.ndcg, expected)
    assert all(figure.beats_baseline for figure in evaluation.figures)
    rows = evaluation.worst_rows(query=3)
    assert scores[rows].tolist() == sorted(scores[group == 21], reverse=True)
