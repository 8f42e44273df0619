"""One seed, one model: on any threads, shards, CPU and storage, and across a checkpoint."""

import gc
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from sapwood.engines.boosting import builder
from sapwood.engines.boosting.shard import Shard
from sapwood.engines.dataset import Dataset
from sapwood.engines.errors import SettingsError
from sapwood.engines.loop import train
from sapwood.engines.schema import Schema, numbered_features
from sapwood.engines.trees.binning import find_bins

SAMPLED = {"subsample": 0.7, "max_features": 0.7, "colsample_bytree": 0.9}
VARIANTS = [
    {"max_depth": 7},
    SAMPLED,
    {"max_depth": 0, "max_leaves": 40} | SAMPLED,
    {"grow_policy": "symmetric"} | SAMPLED,
    {"max_bins": 1000, "min_samples_leaf": 5},
    {"booster": "dart", "drop_rate": 0.5, "skip_drop": 0.2},
    {"sampling": "goss", "learning_rate_decay": 0.95},
    {"tree_method": "exact", "subsample": 0.5},
    {"booster": "linear", "feature_selector": "shuffle"},
]
each_variant = pytest.mark.parametrize("values", VARIANTS, ids=str)


@each_variant
def test_threads_change_nothing_and_margins_are_the_models(table, trained, assert_same_model, values):
    schema, rows = table(12_000, classes=3, categories=40)
    evals = {"valid": table(500, classes=3, categories=40, seed=1)[1]}
    one, three = (trained(schema, rows, evals, threads=threads, **values) for threads in (1, 3))
    assert_same_model(one.model(), three.model())
    for name, part in three.datasets.items():
        np.testing.assert_allclose(three.margins(name), three.model().margins(part.features), atol=1e-9)


@each_variant
def test_resuming_or_continuing_equals_never_stopping(table, trainer_for, trained, assert_same_model, values):
    schema, rows = table(classes=2, categories=9)
    evals = {"valid": table(200, classes=2, categories=9, seed=1)[1]}
    whole, first = (trained(schema, rows, evals, n_estimators=rounds, **values) for rounds in (9, 4))
    resumed = trainer_for(schema, rows, evals, n_estimators=9, **values)
    resumed.restore(first.state())
    train(resumed)
    assert_same_model(resumed.model(), whole.model())
    np.testing.assert_array_equal(resumed.margins("valid"), whole.margins("valid"))
    np.testing.assert_allclose(whole.model().at(4).margins(rows.features)[:, 0], first.margins(), atol=1e-9)
    forked = trained(schema, rows, n_estimators=9, start=whole.model().at(4), **values)
    np.testing.assert_allclose(forked.margins(), whole.margins(), atol=1e-6)


def test_the_seed_matters(table, trained):
    first, second = (trained(*table(), random_state=seed, **SAMPLED).margins() for seed in (1, 2))
    assert not np.allclose(first, second)


@pytest.mark.parametrize("values", [SAMPLED, {"grow_policy": "symmetric"}, {"min_samples_leaf": 9}], ids=str)
def test_sparse_rows_give_the_dense_model(table, trained, values):
    schema, rows = table(6000, classes=2)
    matrix = np.where(
        np.random.default_rng(0).random(rows.features.shape) < [0.1, 0.5, 0.9, 0.99, 1], 0, rows.features
    )
    dense, thin = replace(rows, features=matrix), replace(rows, features=sparse.csr_matrix(matrix))
    trainer = trained(schema, thin, {"valid": thin}, threads=2, **values)
    np.testing.assert_allclose(trainer.margins(), trained(schema, dense, **values).margins(), atol=1e-9)
    np.testing.assert_array_equal(trainer.margins("valid"), trainer.margins())


@pytest.mark.parametrize("absent", ["zero", "missing"])
@pytest.mark.parametrize("values", [{}, SAMPLED, {"gamma": 3}], ids=str)
def test_many_sparse_columns_give_the_dense_model(trained, assert_same_model, absent, values):
    random = np.random.default_rng(0)
    matrix = random.choice([-1, 1, 2], (1500, 700)) * (random.random((1500, 700)) < random.random(700) ** 8)
    matrix, schema = matrix.astype(np.float32), Schema(numbered_features(700), absent=absent)
    target = matrix @ random.normal(size=700)
    filled = np.where(matrix == 0, np.float32(np.nan), matrix) if absent == "missing" else matrix
    dense, thin = (Dataset(features, target) for features in (filled, sparse.csr_matrix(matrix)))
    assert_same_model(
        trained(schema, thin, threads=2, **values).model(), trained(schema, dense, **values).model()
    )


@pytest.mark.parametrize("values", [{"max_depth": 12}, {"max_depth": 0, "max_leaves": 100}], ids=str)
def test_dropping_histograms_changes_nothing(table, trained, assert_same_model, monkeypatch, values):
    expected = trained(*table(3000, categories=9), **values).model()
    monkeypatch.setattr(builder, "HISTOGRAM_BYTES", 0)
    assert_same_model(trained(*table(3000, categories=9), threads=2, **values).model(), expected)


def two_way_sum():
    barrier, parts = threading.Barrier(2, timeout=300), [None, None]

    def reduce_for(rank):
        def reduce(values):
            parts[rank] = values
            barrier.wait()
            total = parts[0] + parts[1]
            barrier.wait()
            return total

        return reduce

    return reduce_for


@pytest.mark.parametrize("values", VARIANTS[:6], ids=str)
def test_two_shards_build_the_single_machine_model(table, trainer_for, trained, assert_same_model, values):
    schema, rows = table(9000, classes=2, categories=40)
    values = values | {"class_weight": "balanced"}
    bins, reduce_for = find_bins(rows.features, schema, values.get("max_bins", 255)), two_way_sum()

    def run(rank, start, stop):
        shard = Shard(reduce_for(rank), start, bins)
        trainer = trainer_for(
            schema, rows.take(np.arange(start, stop)), threads=1 + rank, shard=shard, **values
        )
        return [trainer.advance() for _ in range(5)][-1], trainer.model()

    single = trainer_for(schema, rows, **values)
    results = [single.advance() for _ in range(5)][-1]
    with ThreadPoolExecutor(2) as pool:
        for shard_results, model in pool.map(run, (0, 1), (0, 2000), (2000, 9000)):
            assert_same_model(model, single.model())
            assert shard_results["train/logloss"] == pytest.approx(results["train/logloss"])


def test_a_failing_reduce_is_raised_and_unshardable_settings_are_named(table, trained):
    schema, rows = table()

    def reduce(values):
        if values.size > 1000:
            raise ConnectionError("lost")
        return values

    shard = Shard(reduce, 0, find_bins(rows.features, schema))
    with pytest.raises(ConnectionError, match="lost"):
        trained(schema, rows, shard=shard)
    with pytest.raises(SettingsError, match="sampling: goss cannot run on sharded rows"):
        trained(schema, rows, shard=shard, sampling="goss")


def test_helper_threads_end_with_their_trainer(table, trained, wait_for):
    trained(*table(), threads=3)
    gc.collect()
    wait_for(lambda: not any(thread.name.startswith("boosting") for thread in threading.enumerate()), 60)


FIT = """
import sys, numpy as np
from sapwood.engines.boosting.settings import BoostingSettings
from sapwood.engines.boosting.trainer import BoostingTrainer
from sapwood.engines.dataset import Dataset
from sapwood.engines.schema import Schema, numbered_features
from sapwood.engines.trees.intrinsics import cpu_has
matrix = np.random.default_rng(0).random((3000, 6), np.float32)
rows = Dataset(matrix, (matrix[:, 0] + matrix[:, 1] * matrix[:, 2] > 0.7).astype(float))
schema = Schema(numbered_features(6), "classification", classes=(0, 1))
trainer = BoostingTrainer(BoostingSettings(subsample=1, max_features=1), schema, rows, {}, threads=1)
for _ in range(5):
    trainer.advance()
"""


def test_a_cpu_without_vector_extensions_builds_the_same_model(tmp_path):
    save = "assert not cpu_has('avx2'); np.save(sys.argv[1], trainer.margins())"
    command = [sys.executable, "-c", FIT + save, str(tmp_path / "margins.npy")]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
    exec(FIT, names := {})
    np.testing.assert_array_equal(np.load(tmp_path / "margins.npy"), names["trainer"].margins())
