import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from sapwood.engines.dataset import Dataset
from sapwood.engines.errors import InputError
from sapwood.engines.forest.settings import ForestSettings
from sapwood.engines.forest.trainer import ForestTrainer
from sapwood.engines.loop import train
from sapwood.engines.schema import Schema, numbered_features
from sapwood.experiments.partitions import partitioned_trainer

SCHEMA = Schema(numbered_features(20))


def rows_of(count, seed=0):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(count, 20)) * (random.random((count, 20)) < 0.5)
    return Dataset(matrix, matrix[:, 0] + matrix[:, 1], random.random(count))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_batches_on_disk_give_the_forest_that_rows_in_memory_do(tmp_path, form):
    rows, settings = rows_of(500), ForestSettings(n_estimators=9, partitions=7)
    rows = Dataset(form(rows.features), rows.target, rows.weight)
    batches = [rows.take(part) for part in np.split(np.arange(500), [3, 3, 220])]
    in_memory = ForestTrainer(settings, SCHEMA, rows, {}, threads=1)
    with partitioned_trainer(settings, SCHEMA, lambda: batches, {}, folder=tmp_path, threads=2) as on_disk:
        assert [on_disk.advance() for _ in range(9)] == [in_memory.advance() for _ in range(9)]
    assert all(map(np.array_equal, on_disk.model().trees, in_memory.model().trees))
    assert not list(tmp_path.iterdir())


def test_memory_holds_a_partition_and_not_the_table(tmp_path):
    def peak(batch_count, partitions):
        settings = ForestSettings(n_estimators=partitions, partitions=partitions, max_depth=2)
        batches = (rows_of(5_000, seed) for seed in range(batch_count))
        tracemalloc.start()
        with partitioned_trainer(
            settings, SCHEMA, lambda: batches, {}, folder=tmp_path, threads=1
        ) as trainer:
            train(trainer)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    with partitioned_trainer(
        ForestSettings(partitions=2), SCHEMA, lambda: [rows_of(9_000)], {}, folder=tmp_path, threads=1
    ) as compiled:
        compiled.advance()
    # Both tables are past the size of the out-of-bag sample. The larger holds 32 MB more.
    assert peak(64, 32) < peak(24, 12) + 3e6


def test_a_bad_value_in_a_late_batch_is_refused_before_training(tmp_path):
    batches, settings = [rows_of(50), rows_of(50)], ForestSettings(partitions=2)
    batches[1].target[-1] = np.inf
    with pytest.raises(InputError, match="finite"):
        partitioned_trainer(settings, SCHEMA, lambda: batches, {}, folder=tmp_path, threads=1).__enter__()
