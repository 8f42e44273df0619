import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

from sapwood.engines.errors import InputError
from sapwood.engines.schema import Feature, Schema, numbered_features
from sapwood.engines.trees.mask_plan import MaskPlan, suits_masks
from sapwood.engines.trees.model import TreeModel, WeightChanges
from sapwood.engines.trees.nodes import (
    CATEGORICAL,
    LEAF,
    MISSING_LEFT,
    UNSEEN_LEFT,
    ZERO_IS_MISSING,
    Trees,
    join_trees,
    no_trees,
    set_members,
    slice_trees,
)
from sapwood.engines.trees.packed import PackedWalk
from sapwood.engines.trees.precision import upper_edge
from sapwood.engines.trees.predict import Predictor

NUMBERS, FEATURES = 3, 5
EDGE_CASES = [0.0, -0.0, 1e-36, 0.1, np.float32(0.1), 1e39, -1e39, np.inf, -np.inf]


def random_tree(random, step, splits, width=1, output=0, zero_flag=0):
    """Any shape of tree, with every kind of split. The last features are categories."""
    nodes = 2 * splits + 1
    feature, left = np.full(nodes, LEAF, np.int32), np.zeros(nodes, np.int32)
    threshold, flags, sets, open_nodes = np.zeros(nodes), np.zeros(nodes, np.uint8), [], [0]
    for split in range(splits):
        node = open_nodes.pop(random.integers(len(open_nodes)))
        feature[node], left[node] = random.integers(FEATURES), 2 * split + 1
        open_nodes += [2 * split + 1, 2 * split + 2]
        flags[node] = random.choice([0, MISSING_LEFT])
        if feature[node] < NUMBERS:
            threshold[node] = random.choice(EDGE_CASES) if random.random() < 0.1 else random.normal()
            flags[node] |= random.choice([0, zero_flag])
        else:
            threshold[node] = len(sets)
            flags[node] |= CATEGORICAL | random.choice([0, UNSEEN_LEFT])
            sets.append(random.integers(2**32, size=random.integers(4), dtype=np.uint32))
    return Trees(
        *(np.array([0, nodes]), np.int32([step]), np.int32([output]), random.random(1)),
        *(feature, threshold, left, flags, random.normal(size=(nodes, width))),
        *(np.ones(nodes, np.float32), np.ones(nodes, np.int32), np.zeros(nodes, np.float32)),
        np.cumsum([0, *map(len, sets)]),
        np.concatenate([np.zeros(0, np.uint32), *sets]),
    )


def random_model(seed, trees=9, most_splits=40, width=1, outputs=1, zero_flag=0, **fields):
    random = np.random.default_rng(seed)
    sizes = [0, *random.integers(most_splits, size=trees - 1)]
    parts = [
        random_tree(random, t // outputs + 1, n, width, t % outputs, zero_flag) for t, n in enumerate(sizes)
    ]
    fields = {"schema": Schema(numbered_features(FEATURES)), "kind": "boosting", "objective": "any"} | fields
    return TreeModel(base=random.normal(size=width * outputs), trees=join_trees(parts), **fields)


def random_rows(model, count, dtype=np.float64):
    """Many values are at a threshold or just beside it."""
    random = np.random.default_rng(count)
    cuts = np.concatenate([model.trees.threshold[model.trees.flags & CATEGORICAL == 0], EDGE_CASES])
    with np.errstate(over="ignore"):
        cuts = cuts.astype(dtype)
        pool = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
    rows = random.choice(pool, (count, FEATURES))
    rows[:, NUMBERS:] = random.choice([*range(-2, 100), 1e30], (count, FEATURES - NUMBERS))
    rows[random.random(rows.shape) < 0.1] = np.nan
    return rows


def plain_leaves(trees, rows):
    """The rules in nodes.py, written out in numpy."""
    leaves = np.zeros((len(rows), len(trees.step)), np.int32)
    for tree, root in enumerate(trees.starts[:-1]):
        for node in root + np.flatnonzero(trees.feature[root : trees.starts[tree + 1]] != LEAF):
            values, flags = rows[:, trees.feature[node]].astype(np.float64), trees.flags[node]
            left = values <= trees.threshold[node]
            if flags & CATEGORICAL:
                left = np.isin(values, set_members(trees, int(trees.threshold[node])))
                left[values < 0] = flags & UNSEEN_LEFT
            missing = np.isnan(values) | (bool(flags & ZERO_IS_MISSING) & (np.abs(values) <= 1e-35))
            left[missing] = flags & MISSING_LEFT
            here = leaves[:, tree] == node - root
            leaves[here, tree] = trees.left[node] + ~left[here]
    return leaves


def plain_margins(model, rows):
    trees, margins = model.trees, np.tile(model.base, (len(rows), 1))
    for tree, leaves in enumerate(plain_leaves(trees, rows).T):
        columns = slice(trees.output[tree], trees.output[tree] + trees.value.shape[1])
        margins[:, columns] += model.tree_weights[tree] * trees.value[trees.starts[tree] + leaves]
    return margins


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [0, 1, 7, 9_000])
@pytest.mark.parametrize("shape", [{}, {"outputs": 3}, {"width": 3, "average": True}])
def test_walking_follows_every_flag(dtype, count, shape):
    model = random_model(count, zero_flag=ZERO_IS_MISSING, **shape)
    rows = random_rows(model, count, dtype)
    assert np.array_equal(model.leaves(rows), plain_leaves(model.trees, rows))
    assert np.array_equal(model.margins(rows, threads=2), plain_margins(model, rows))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("most_splits", [1, 2, 17, 600])
@pytest.mark.parametrize("shape", [{}, {"outputs": 3}, {"width": 3, "average": True}])
def test_masks_give_the_same_bits_as_walking(dtype, most_splits, shape):
    model = random_model(most_splits, most_splits=most_splits, **shape)
    rows = random_rows(model, 1_100, dtype)
    margins = np.tile(model.base, (len(rows), 1))
    MaskPlan(model.trees, model.tree_weights).add(rows, margins)
    assert np.array_equal(margins, model.margins(rows))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("sets", [False, True])
def test_packed_trees_decide_their_splits_by_themselves(dtype, missing, sets):
    model = random_model(2, trees=2, most_splits=300)
    trees = model.trees
    with np.errstate(over="ignore"):
        threshold = upper_edge(
            np.where(np.abs(trees.threshold) < 1e38, trees.threshold, np.inf).astype(np.float32)
        )
    flags = trees.flags if sets else trees.flags & MISSING_LEFT
    threshold = np.where(flags & CATEGORICAL, trees.threshold, threshold)
    trees = slice_trees(trees._replace(flags=flags, threshold=threshold), 1, 2)
    rows = random_rows(replace(model, trees=trees), 1_000, dtype)
    rows = rows if missing else np.where(np.isnan(rows), 0, rows)
    reached = np.zeros(len(rows), np.int32)
    splits = Predictor(trees, trees.weight, model.base, model.schema)._splits
    assert PackedWalk(rows, np.arange(NUMBERS, FEATURES if sets else 0)).advance(
        splits[:4], splits[4:], reached
    )
    assert np.array_equal(reached, plain_leaves(trees, rows)[:, 0])


@pytest.mark.parametrize("zero_flag", [0, ZERO_IS_MISSING])
def test_a_row_gets_the_same_answer_in_a_batch_of_any_size(zero_flag):
    model = random_model(3, trees=120, zero_flag=zero_flag)
    rows = random_rows(model, 10_000, np.float32)
    assert suits_masks(model.trees) == (not zero_flag)
    whole = model.margins(rows, threads=2)
    assert np.array_equal(whole, plain_margins(model, rows))
    assert np.array_equal(whole, model.margins(np.asfortranarray(rows), threads=1))
    assert np.array_equal(whole[5:6], model.margins(rows[5:6]))


def test_threads_that_share_out_large_trees_give_the_same_bits():
    features = (*numbered_features(NUMBERS), Feature("kind", ("a",)), Feature("plain"))
    model = random_model(9, trees=2, most_splits=3_000, width=2, schema=Schema(features))
    large = slice_trees(model.trees, 1, 2)
    model = replace(model, trees=join_trees([large._replace(weight=large.weight + at) for at in range(40)]))
    rows = random_rows(model, 2_100)
    assert len(large.feature) > len(rows)
    assert np.array_equal(model.leaves(rows, threads=2), np.tile(plain_leaves(large, rows), 40))
    assert np.array_equal(model.margins(rows, threads=2), model.margins(rows, threads=1))


@pytest.mark.parametrize("trees", [9, 800], ids=["chains", "masks"])
def test_a_sparse_matrix_is_read_by_the_columns_that_the_trees_use(trees):
    narrow, places = random_model(4, trees, 9), np.int32([1, 7, 8, 30, 499, LEAF])
    trees = narrow.trees._replace(feature=places[narrow.trees.feature])
    wide = replace(narrow, trees=trees, schema=Schema(numbered_features(500)))
    rows = sparse.random(1_500, 500, 0.5, random_state=0).toarray()
    assert np.array_equal(wide.margins(sparse.csr_matrix(rows)), narrow.margins(rows[:, places[:-1]]))


@pytest.mark.parametrize("absent", ["zero", "missing"])
def test_what_a_sparse_matrix_leaves_out_means_what_the_schema_says(absent):
    model = random_model(4, schema=Schema(numbered_features(FEATURES), absent=absent))
    rows = random_rows(model, 300)
    rows[np.random.default_rng(0).random(rows.shape) < 0.5] = 0
    meant = np.where(rows == 0, 0 if absent == "zero" else np.nan, rows)
    matrix = sparse.csr_matrix(rows)
    assert np.array_equal(model.margins(matrix), plain_margins(model, meant))
    assert model.path(matrix[3], 2) == model.path(meant[3], 2)


def test_a_path_runs_from_the_root_to_the_rows_leaf():
    model = random_model(5)
    rows, tree = random_rows(model, 20), int(np.diff(model.trees.starts).argmax())
    for row, leaf in zip(rows, model.leaves(rows)[:, tree], strict=True):
        path = model.path(row, tree)
        assert (path[0], path[-1]) == (0, leaf)
        assert set(path[1:] - model.trees.left[model.trees.starts[tree] + path[:-1]]) <= {0, 1}


def test_rows_of_the_wrong_width_are_refused():
    with pytest.raises(InputError, match="5 features"):
        random_model(0).margins(np.zeros((2, 4)))


def test_slices_join_back_into_the_same_model():
    model = random_model(6)
    rows = random_rows(model, 200)
    parts = [slice_trees(model.trees, 0, 4), no_trees(), slice_trees(model.trees, 4, 9)]
    assert np.array_equal(replace(model, trees=join_trees(parts)).margins(rows), model.margins(rows))


def test_an_earlier_step_has_its_own_trees_weights_and_average():
    history = WeightChanges(np.int32([2, 3, 4]), np.int32([1, 1, 1]), np.array([1.0, 0.5, 0.25]))
    model = random_model(7, average=True, weight_changes=history, best_step=3)
    rows = random_rows(model, 50)
    assert [model.at(step).trees.weight[1] for step in (2, 3, 4)] == [1.0, 0.5, 0.25]
    assert np.array_equal(model.at(3).tree_weights, model.at(3).trees.weight / 3)
    assert np.array_equal(model.predict(rows), plain_margins(model.at(3), rows)[:, 0])
    assert np.array_equal(model.at(9).predict(rows), plain_margins(model, rows)[:, 0])
    assert np.array_equal(model.at(0).margins(rows), np.tile(model.base, (50, 1)))


def test_links_match_scipy_and_do_not_overflow():
    margins = np.array([[-1e4, 0.3, 2.0], [1e4, -1.0, 1e4]])
    assert np.allclose(random_model(0, link="sigmoid").outputs(margins), expit(margins))
    assert np.allclose(random_model(0, link="softmax").outputs(margins), softmax(margins, axis=1))
    assert np.allclose(random_model(0, link="exp").outputs(margins[:1]), np.exp(margins[:1]))


def test_a_classifier_answers_in_the_users_labels_and_obeys_its_threshold():
    schema = Schema(numbered_features(FEATURES), "classification", classes=("no", "yes"))
    model = random_model(8, schema=schema, link="sigmoid")
    rows = random_rows(model, 200)
    chance = expit(model.margins(rows)[:, 0])
    assert np.allclose(model.predict_proba(rows), np.column_stack([1 - chance, chance]))
    assert np.array_equal(model.predict(rows) == "yes", chance > 0.5)
    assert np.array_equal(replace(model, threshold=0.8).predict(rows) == "yes", chance >= 0.8)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(rows), model.predict(rows))
