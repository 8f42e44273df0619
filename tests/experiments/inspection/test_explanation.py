from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence

from sapwood.engines.formats.loading import convert_model
from sapwood.engines.schema import Feature
from sapwood.engines.trees.dependence import conditional_expectations
from sapwood.experiments.inspection.attribution import Attribution, Waterfall, attribute, swarm_offsets
from sapwood.experiments.inspection.explanation import Explanation
from sapwood.experiments.inspection.feature_axis import FeatureAxis
from sapwood.experiments.inspection.following import Row, Trace


def row_of(model, rows, index):
    return Row(model.schema, rows.features[[index]].astype(float), target=rows.target[index])


@pytest.mark.parametrize("name", ["xgboost", "dart", "lightgbm", "forest"])
def test_a_rows_score_builds_up_as_the_model_stood_at_each_step(fitted, name):
    model, rows = fitted[name]
    row = row_of(model, rows, 3)
    expected = [model.at(step).margins(row.values)[0] for step in range(1, model.steps + 1)]
    np.testing.assert_allclose(Trace(model, row).margins[1:], expected, atol=1e-6)


def test_pushes_are_signed_by_the_rows_target(fitted):
    model, rows = fitted["xgboost"]
    row = row_of(model, rows, 0)
    moved = (model.margins(row.values) - model.base).item()
    for target, sign in ((1, 1), (0, -1)):
        assert Trace(model, replace(row, target=target)).pushes(model.steps).sum() == pytest.approx(
            sign * moved
        )


def test_a_typed_row_is_predicted_as_a_table_of_that_row_is(fitted):
    model = fitted["lightgbm"][0]
    row = (
        Row.blank(model.schema)
        .edited("age", "61")
        .edited("town", "d")
        .edited("income", "2")
        .edited("income", "")
    )
    assert row.margins(model) == model.predict({"age": 61, "income": None, "town": "d"})
    assert [row.text(feature) for feature in range(3)] == ["61", "missing", "d"]
    assert row.edited("town", "Atlantis").text(2) == "Atlantis (unseen)"
    assert np.isnan(row.unedited.values).all()


@pytest.mark.parametrize("most", [1, 2, 10])
def test_a_waterfall_leads_from_the_baseline_to_the_margin(fitted, most):
    model, rows = fitted["dart"]
    waterfall = Waterfall(model, row_of(model, rows, 5))
    steps = waterfall.steps(2, most)
    assert len(steps) == min(most, 3)
    assert steps[0].end == pytest.approx(model.margins(rows.features[[5]])[0, 2])
    assert steps[-1].start == pytest.approx(waterfall.baseline[2])
    assert [step.start for step in steps[:-1]] == [step.end for step in steps[1:]]


def test_an_attribution_grows_to_the_models_own_contributions(fitted):
    model, rows = fitted["forest"]
    stages = list(attribute(model, rows.features, 200))
    done, attribution = stages[-1]
    assert len(stages) > 1
    assert (done, len(set(attribution.rows))) == (1, 200)
    np.testing.assert_allclose(
        attribution.shares, model.margin_contributions(rows.features[attribution.rows])[:, :, :-1]
    )


def test_the_partner_is_the_feature_that_interacts():
    values = np.random.default_rng(0).normal(size=(3, 400))
    shares = np.stack([values[0] * (1 + values[2]), 3 * values[1], values[2]], axis=1)[:, None]
    assert Attribution(np.arange(400), np.arange(3), values, shares).partner(0, 0) == 2


def test_a_swarm_is_thick_only_where_dots_crowd():
    offsets = swarm_offsets(np.array([0.0] * 21 + [1.0]), 0, 1)
    assert (offsets.min(), offsets.max(), offsets[-1], len(set(offsets))) == (-1, 1, 0, 21)


def test_ice_curves_match_scikit_learns_for_dense_and_sparse_rows():
    matrix = np.random.default_rng(0).normal(size=(80, 3)).round().astype(np.float32)
    forest = RandomForestRegressor(3, random_state=0).fit(matrix, matrix[:, 0] * matrix[:, 1])
    theirs = partial_dependence(forest, matrix, [1], kind="individual", method="brute")
    for rows in (matrix, scipy.sparse.csr_matrix(matrix)):
        ours = conditional_expectations(convert_model(forest), rows, 1, theirs["grid_values"][0])
        np.testing.assert_allclose(ours[:, :, 0].T, theirs["individual"][0], atol=1e-6)


def test_rare_categories_and_missing_values_have_places_of_their_own():
    values = np.array([*range(14), 5, np.nan, -1])
    axis = FeatureAxis(Feature("town", tuple("abcdefghijklmn")), values)
    names = dict(axis.named)
    assert [names[place] for place in axis.places(values[-4:])] == ["others", "f", "missing", "others"]
    assert names[0] == "f"


def test_work_that_was_cancelled_is_done_again_in_full(fitted):
    explanation = Explanation(*fitted["xgboost"], 300)

    def cancel(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        explanation.find_attribution(cancel)
    explanation.find_attribution(lambda done: None)
    assert len(explanation.attribution.rows) == 300
