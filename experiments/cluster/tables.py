"""The trainer of a table run that names a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from ...engines.dataset import Dataset
from ...engines.schema import Schema
from ...engines.trees.model import TableModel
from ..context import RunContext
from ..tables.engine import Engine
from ..tables.streaming import StreamedTables
from .connection import cluster_of


@contextmanager
def cluster_trainer(
    context: RunContext,
    engine: Engine,
    tables: StreamedTables,
    schema: Schema,
    evals: dict[str, Dataset],
    start: TableModel | None,
) -> Iterator[Any]:
    with cluster_of(context) as cluster:
        context.activity("The workers are reading their rows…")
        if engine.name == "forest":
            from .forest import forest_trainer

            trainer = forest_trainer(cluster, context, engine.settings, tables, schema, evals, start)
        else:
            from .boosting import ShardedBoosting

            trainer = ShardedBoosting(cluster, context, engine.settings, tables, schema, evals, start)
        with closing(trainer):
            yield trainer
