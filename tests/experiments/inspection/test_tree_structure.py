import re

import numpy as np
import pytest

from sapwood.engines.schema import Feature
from sapwood.experiments.inspection.ensemble import Ensemble
from sapwood.experiments.inspection.layout import TreeLayout
from sapwood.experiments.inspection.node_rows import histogram, reached_leaves
from sapwood.experiments.inspection.outline import TreeOutline
from sapwood.experiments.inspection.wording import Split, bound_text, listed, rule, value_text


@pytest.mark.parametrize("open_share", [1.0, 0.9, 0.7, 0.0])
def test_the_layout_is_tidy_however_the_tree_is_folded(fitted, open_share):
    outline = TreeOutline(fitted["deep"][0], 0)
    assert outline.height > 17
    is_open = np.random.default_rng(1).random(len(outline)) < open_share
    layout = TreeLayout(outline, is_open)
    for node in range(len(outline)):
        assert layout.shows(node) == is_open[outline.path(node)[:-1]].all()
        if layout.shows(node) and layout.is_open[node]:
            yes, no = layout.place[list(outline.children(node))]
            assert yes < no
            assert layout.place[node] == pytest.approx((yes + no) / 2)
    assert all((np.diff(layout.place[level]) >= 1 - 1e-9).all() for level in layout.levels)
    assert np.nanmin(layout.place) == 0


def test_subtrees_tuck_in_closer_than_a_line_for_each_leaf(fitted):
    outline = TreeOutline(fitted["deep"][0], 0)
    assert TreeLayout(outline, outline.is_split).breadth < 0.7 * np.count_nonzero(~outline.is_split)


def holds(sentence, name, value):
    """Read a rule's sentence as a person would."""
    words = sentence.removeprefix(f"{name} is ")
    if value != value:
        return words.endswith("missing")
    words = words.removesuffix(", or missing")
    if isinstance(value, str):
        return (value in re.split(r", | or | ", words)) != words.startswith("any ")
    tests = {"over": value.__gt__, "at least": value.__ge__, "at most": value.__le__, "under": value.__lt__}
    bounds = re.findall(r"(over|at least|at most|under) (\S+)", words)
    return words != "missing" and all(tests[word](float(number)) for word, number in bounds)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "forest"])
def test_a_rule_in_words_picks_the_rows_that_the_model_routes_to_its_node(fitted, frame, name):
    model, rows = fitted[name]
    outline = TreeOutline(model, 0)
    leaves, columns = reached_leaves(outline, rows), frame[0].to_dict("list")
    for node in range(min(40, len(outline))):
        chosen = np.ones(len(rows), bool)
        for feature, sentence in rule(outline, node).items():
            column = model.schema.names[feature]
            chosen &= [holds(sentence, column, value) for value in columns[column]]
        np.testing.assert_array_equal(chosen, outline.subtree(node)[leaves])


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "forest"])
def test_a_histograms_yes_bars_hold_the_rows_that_go_to_the_yes_child(fitted, name):
    model, rows = fitted[name]
    outline = TreeOutline(model, 1)
    leaves = reached_leaves(outline, rows)
    for node in np.flatnonzero(outline.is_split)[:40]:
        reaching = np.flatnonzero(outline.subtree(node)[leaves])
        bars = histogram(outline, node, rows, reaching)
        missing = bars.counts[-1].sum() * (bars.has_missing and Split(outline, node).missing_is_yes)
        assert bars.counts.sum() == len(reaching)
        assert (
            bars.counts[: bars.yes_bars].sum() + missing
            == outline.subtree(outline.children(node)[0])[leaves].sum()
        )


def test_a_threshold_just_below_a_round_number_excludes_that_number():
    assert bound_text(Feature("age"), 27.99999905) == ("28", False)
    assert bound_text(Feature("age"), 2.5000001192) == ("2.5", True)
    assert bound_text(Feature("day", date="day", part="days"), 19_723.0009) == ("2024-01-01", True)


def test_values_and_lists_are_written_as_people_write_them():
    assert value_text(Feature("day", date="day", part="days"), 19_723.5) == "2024-01-01 12:00:00"
    assert [value_text(Feature("town", ("a",)), code) for code in (0, -1, np.nan)] == [
        "a",
        "unseen",
        "missing",
    ]
    assert [value_text(Feature("x"), value, 4) for value in (120_000, 123_456.5, -0.0)] == [
        "120000",
        "123456.5",
        "0",
    ]
    assert listed([*"abcdefg"], 2) == "a, b or 5 others"


def test_the_ensemble_has_each_trees_figures(fitted):
    model, rows = fitted["dart"]
    ensemble = Ensemble(model)
    outlines = [TreeOutline(model, index) for index in range(len(ensemble))]
    assert ensemble.depth.tolist() == [outline.height for outline in outlines]
    np.testing.assert_allclose(ensemble.gain, [outline.tree.gain.sum() for outline in outlines], rtol=1e-5)
    assert ensemble.uses(2)[0].tolist() == [len(outline.splits_on(2)) for outline in outlines]
    assert [ensemble.trees_of(step) for step in (0, 2, 99)] == [range(3), range(3, 6), range(15, 18)]

    def loss(step):
        chances = model.outputs(model.at(step).margins(rows.features))
        return -np.log(chances[np.arange(len(rows)), rows.target.astype(int)]).mean()

    ensemble.measure_metric(rows, "valid", lambda: None)
    np.testing.assert_allclose(ensemble.metric_change[::3], np.diff([loss(step) for step in range(7)]))
