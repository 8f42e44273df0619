import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sapwood.engines import metrics
from sapwood.engines.errors import InputError, SettingsError
from sapwood.engines.forest.bagging import draw_rows
from sapwood.engines.forest.partial import MemoryPartitions, deal, share_trees
from sapwood.engines.forest.settings import ForestSettings
from sapwood.engines.forest.trainer import ForestTrainer
from sapwood.engines.formats.native import read_model, write_model
from sapwood.engines.loop import train
from sapwood.engines.settings import build_settings


def trainer_of(schema, rows, evals=None, threads=1, start=None, map_function=None, **settings):
    settings = ForestSettings(**{"n_estimators": 12} | settings)
    return ForestTrainer(
        settings, schema, rows, evals or {}, threads=threads, start=start, map_function=map_function
    )


def finished(trainer):
    train(trainer)
    return trainer.model()


def same_forest(first, second):
    ours, theirs = first.to_arrays(), second.to_arrays()
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("partitions", [1, 5])
def test_the_seed_decides_the_forest_whatever_the_threads_and_stops(
    mixed_table, tmp_path, classes, partitions
):
    schema, rows = mixed_table(classes=classes)

    def make(**changes):
        return trainer_of(schema, rows, {"valid": rows}, partitions=partitions, **changes)

    straight = make()
    curve = [straight.advance() for _ in range(12)]
    assert same_forest(finished(make(threads=3)), straight.model())
    assert not same_forest(finished(make(random_state=1)), straight.model())

    stopped, resumed = make(threads=2), make(threads=4)
    for _ in range(7):
        stopped.advance()
    resumed.restore(stopped.state())
    stopped.close()
    write_model(straight.model().at(7), tmp_path / "fork")
    for continued in (resumed, make(start=read_model(tmp_path / "fork"))):
        assert [continued.advance() for _ in range(5)] == curve[7:]
        assert same_forest(continued.model(), straight.model())


def test_a_forest_can_be_given_more_trees_while_it_grows_or_afterwards(mixed_table):
    schema, rows = mixed_table()
    trainer = trainer_of(schema, rows, threads=2, n_estimators=5)
    trainer.advance()
    early = trainer.model()
    before = early.predict(rows.features)
    trainer.settings.n_estimators = 8
    assert finished(trainer).steps == 8
    trainer.settings.n_estimators = 12
    assert same_forest(finished(trainer), finished(trainer_of(schema, rows)))
    assert np.array_equal(replace(early).predict(rows.features), before)


def test_metrics_score_only_rows_that_have_an_out_of_bag_vote(mixed_table):
    (schema, rows), (_, valid) = mixed_table(weighted=True), mixed_table(seed=1)
    trainer = trainer_of(schema, rows, {"valid": valid})
    results = [trainer.advance() for _ in range(3)][-1]
    model = trainer.model()
    values = model.trees.value[model.trees.starts[:-1] + model.leaves(rows.features), 0]
    unseen = np.array([draw_rows(trainer.settings, len(rows), seed) == 0 for seed in model.bags[:, 1]]).T
    voted = unseen.any(axis=1)
    means = (values * unseen).sum(axis=1)[voted] / unseen.sum(axis=1)[voted]
    assert 0.6 < voted.mean() < 0.9
    assert results["oob/rmse"] == pytest.approx(metrics.rmse(rows.target[voted], means, rows.weight[voted]))
    assert results["valid/rmse"] == pytest.approx(metrics.rmse(valid.target, model.predict(valid.features)))
    assert results["tree/leaves"] == (np.diff(model.trees.starts)[-1] + 1) / 2
    assert trainer.headline == "valid/rmse"


@pytest.mark.parametrize("partitions", [1, 4])
def test_the_out_of_bag_error_is_that_of_new_rows(mixed_table, partitions):
    (schema, rows), (_, valid) = mixed_table(3_000, 2), mixed_table(3_000, 2, seed=1)
    trainer = trainer_of(schema, rows, {"valid": valid}, n_estimators=60, partitions=partitions)
    results = [trainer.advance() for _ in range(60)][-1]
    assert results["oob/error"] == pytest.approx(results["valid/error"], abs=0.03)


def test_trees_from_another_table_cast_no_out_of_bag_votes(mixed_table):
    schema, rows = mixed_table()
    start = finished(trainer_of(schema, rows.take(np.arange(len(rows))[::-1])))
    trainer = trainer_of(schema, rows, start=start, n_estimators=13)
    assert np.isnan(trainer.votes["oob"].outputs()).all()
    assert trainer.advance()["oob/rmse"] > 0.5


def test_each_partition_grows_its_share_from_its_own_rows_and_seeds(mixed_table):
    schema, rows = mixed_table(603)
    settings = {"partitions": 5, "bootstrap": False, "max_features": "all"}
    model = finished(trainer_of(schema, rows, **settings))
    assert model.bags[:, 0].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4]
    assert len(set(model.bags[:, 1])) == 12
    values = model.trees.value[model.trees.starts[:-1] + model.leaves(rows.features), 0]
    learnt = values == rows.target.astype(np.float32)[:, None]
    assert np.array_equal(learnt, deal(0, 603, ForestSettings(**settings))[:, None] == model.bags[:, 0])


def test_partitions_can_be_grown_through_any_map(mixed_table):
    schema, rows = mixed_table(classes=2)

    def far_away(make_builder, plan):
        stored = MemoryPartitions(rows, ForestSettings(partitions=4))
        for partition, seeds in plan.items():
            builder = pickle.loads(pickle.dumps(make_builder))(stored.load(partition))
            yield from (pickle.loads(pickle.dumps(builder.grow(seed))) for seed in seeds)

    mapped = finished(trainer_of(schema, rows, partitions=4, map_function=far_away))
    assert same_forest(mapped, finished(trainer_of(schema, rows, partitions=4)))


def test_rows_sorted_by_label_score_as_shuffled_ones_do(mixed_table):
    (schema, rows), (_, valid) = mixed_table(4_000, 3), mixed_table(4_000, 3, seed=1)
    errors = [
        np.mean(
            finished(trainer_of(schema, part, n_estimators=40, partitions=10)).predict(valid.features)
            != valid.target
        )
        for part in (rows, rows.take(np.argsort(rows.target)))
    ]
    assert errors[1] == pytest.approx(errors[0], abs=0.03) and errors[0] < 0.4


@given(st.lists(st.integers(0, 20), min_size=1, max_size=8), st.integers(0, 60))
def test_trees_go_one_at_a_time_to_the_partition_with_fewest(grown, more):
    expected = np.array(grown)
    for _ in range(more):
        expected[expected.argmin()] += 1
    assert np.array_equal(share_trees(np.array(grown), more) + grown, expected)


def test_targets_far_from_zero_keep_their_detail(mixed_table):
    schema, rows = mixed_table()
    near, far = (
        finished(trainer_of(schema, replace(rows, target=rows.target + offset))) for offset in (0, 1e12)
    )
    assert near.base[0] == 0
    assert metrics.rmse(rows.target + 1e12, far.predict(rows.features)) < 1.1 * metrics.rmse(
        rows.target, near.predict(rows.features)
    )


def test_rows_of_no_weight_have_no_say_even_when_few_have_any(mixed_table):
    schema, rows = mixed_table()
    model = finished(trainer_of(schema, replace(rows, weight=np.arange(600.0) == 7)))
    assert np.allclose(model.predict(rows.features), rows.target[7])


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"target": np.full(600, 1e35)}, {}, "must be finite and within"),
        ({"weight": np.zeros(600)}, {}, "above zero"),
        ({"weight": -np.ones(600)}, {}, "negative"),
        ({"base_margin": np.zeros((600, 1))}, {}, "base margins"),
        ({}, {"criterion": "gini"}, "not for regression"),
        ({}, {"class_weight": "balanced"}, "needs a classification target"),
        ({}, {"partitions": 601, "n_estimators": 700}, "only 600 rows"),
    ],
)
def test_mistakes_are_refused_before_any_tree(mixed_table, change, settings, message):
    schema, rows = mixed_table()
    with pytest.raises(InputError, match=message):
        trainer_of(schema, replace(rows, **change), **settings)


def test_only_a_forest_of_the_same_table_can_be_carried_on(mixed_table):
    schema, rows = mixed_table(classes=2)
    model = finished(trainer_of(schema, rows))
    with pytest.raises(InputError, match="not one"):
        trainer_of(schema, rows, start=replace(model, average=False))
    with pytest.raises(InputError, match="other features"):
        trainer_of(*mixed_table(classes=3), start=model)


def test_mahouts_spellings_and_defaults():
    settings = build_settings(ForestSettings, {"nbtrees": "7", "m": "5", "minsplit": "2", "minprop": "0.001"})
    assert (settings.n_estimators, settings.features_per_split(41, True), settings.min_samples_leaf) == (
        7,
        5,
        2,
    )
    assert [ForestSettings().features_per_split(41, classify) for classify in (True, False)] == [7, 14]
    with pytest.raises(SettingsError, match="at most the number of trees"):
        build_settings(ForestSettings, {"n_estimators": 5, "partitions": 6})


ELSEWHERE = """
import pickle, sys
from sapwood.engines.forest.trainer import ForestTrainer
from sapwood.engines.loop import train
settings, schema, rows, fresh = pickle.load(sys.stdin.buffer)
trainer = ForestTrainer(settings, schema, rows, {}, threads=1)
train(trainer)
model = trainer.model()
pickle.dump((model, model.margins(fresh), model.at(3).margins(fresh)), sys.stdout.buffer)
"""


def test_a_cpu_without_vector_extensions_gives_the_same_bits(mixed_table):
    schema, rows = mixed_table(classes=3, weighted=True)
    trainer, fresh = (
        trainer_of(schema, rows, criterion="entropy", n_estimators=30),
        mixed_table(40_000)[1].features,
    )
    given = pickle.dumps((trainer.settings, schema, rows, fresh))
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    ran = subprocess.run(
        [sys.executable, "-c", ELSEWHERE], input=given, stdout=subprocess.PIPE, env=environment, check=True
    )
    theirs, by_masks, by_walking = pickle.loads(ran.stdout)
    model = finished(trainer)
    assert same_forest(model, theirs)
    assert np.array_equal(model.margins(fresh), by_masks)
    assert np.array_equal(model.at(3).margins(fresh), by_walking)
