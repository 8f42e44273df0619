"""Boosting on sharded rows, as the run's own process sees it."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
import numpy as np

from ...engines.boosting.callbacks import EarlyStopping
from ...engines.boosting.settings import BoostingSettings
from ...engines.dataset import Dataset, concatenated
from ...engines.errors import InputError
from ...engines.formats.native import model_bytes, parse_model
from ...engines.loop import Callback, CountedSteps, State
from ...engines.schema import Schema
from ...engines.settings import settings_of
from ...engines.trees.binning import SAMPLE_ROWS, Bins, find_bins
from ...engines.trees.model import TableModel
from ..context import RunContext
from ..sockets import Listener
from ..tables.streaming import StreamedTables
from .connection import Cluster
from .shard import Assignment, Order, Reply, read_pieces, sample_rows, serve
from .waiting import GLANCE_SECONDS, result_of

T = TypeVar("T")

_LIVE = [key for key, setting in settings_of(BoostingSettings).items() if setting.about.change == "live"]
_MOST_RESTARTS = 5
"""In a row, with no round done between them."""
_NOTICE_SECONDS = 3
"""How long after a shard's error the scheduler may take to report a lost worker as its cause."""


class _WorkerLost(Exception):
    pass


class _Crew:
    """A shard on each worker that the cluster has now."""

    def __init__(self, cluster: Cluster, context: RunContext, tables: StreamedTables, schema: Schema) -> None:
        self._cluster, self._context = cluster, context
        while not (workers := list(cluster.workers())):
            context.activity("Waiting for a worker…")
            context.attend()
            time.sleep(GLANCE_SECONDS)
        pieces = tables.pieces(schema, len(workers))
        self._workers = workers[: len(pieces)]
        shares = [
            pieces[part[0] : part[-1] + 1] for part in np.array_split(range(len(pieces)), len(self._workers))
        ]
        self._first_rows = [share[0].first_row for share in shares]
        self.rows = [self._submit(rank, read_pieces, share) for rank, share in enumerate(shares)]
        self._listener = Listener(cluster.host, most_bytes=-1)
        self._tasks: list[Any] = []
        self._identities: dict[int, bytes] = {}

    def sample(self, share: float) -> Dataset:
        samples = [
            self._submit(rank, sample_rows, rows, self._first_rows[rank], share)
            for rank, rows in enumerate(self.rows)
        ]
        return concatenated([result_of(sample, self._watch) for sample in samples])

    def begin(self, **work: Any) -> Reply:
        shared = Assignment(
            name=os.urandom(8).hex(), size=len(self.rows), address=self._listener.address, **work
        )
        (spread,) = self._cluster.client.scatter([shared], self._workers, broadcast=True, hash=False)
        self._tasks = [
            self._submit(rank, serve, rows, self._first_rows[rank], rank, spread)
            for rank, rows in enumerate(self.rows)
        ]
        return self._replies(len(self._tasks))

    def ask(self, order: Order) -> Reply:
        """All shards do a round, but one is enough to send the model."""
        ranks = [0] if order.settings is None else list(self._identities)
        for rank in ranks:
            self._listener.socket.send_multipart([self._identities[rank], msgspec.msgpack.encode(order)])
        return self._replies(len(ranks))

    def close(self) -> None:
        self.rows, self._tasks = [], []
        self._listener.close(0)

    def _submit(self, rank: int, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._cluster.client.submit(function, *arguments, workers=[self._workers[rank]], pure=False)

    def _replies(self, count: int) -> Reply:
        replies: dict[int, Reply] = {}
        while len(replies) < count:
            if self._listener.socket.poll(round(1000 * GLANCE_SECONDS)):
                identity, frame = self._listener.socket.recv_multipart()
                reply = msgspec.msgpack.decode(frame, type=Reply)
                replies[reply.rank], self._identities[reply.rank] = reply, identity
            else:
                self._watch()
        return replies[0]

    def _watch(self) -> None:
        """Raise if a shard has failed or its worker is gone."""
        if len(self._identities) < len(self._workers):
            self._context.attend()
        ended = [task for task in self._tasks if task.done()]
        errors = [task.exception() for task in ended if task.status == "error"]
        # A shard's own trouble shows in the others as a broken connection, which gloo raises as RuntimeError.
        for error in errors:
            if isinstance(error, InputError):
                raise error
        deadline = time.monotonic() + _NOTICE_SECONDS * bool(ended)
        while self._cluster.workers().keys() >= set(self._workers):
            if time.monotonic() >= deadline:
                if errors:
                    raise min(errors, key=lambda error: isinstance(error, RuntimeError))
                if not ended:
                    return
                break
            time.sleep(GLANCE_SECONDS)
        raise _WorkerLost


class ShardedBoosting(CountedSteps):
    """A trainer whose rounds are done on the workers. If one is lost, the rest go on from the last model fetched."""

    def __init__(
        self,
        cluster: Cluster,
        context: RunContext,
        settings: BoostingSettings,
        tables: StreamedTables,
        schema: Schema,
        evals: dict[str, Dataset],
        start: TableModel | None,
    ) -> None:
        self.settings, self.step = settings, start.steps if start else 0
        self.best_step: int | None = None
        self._cluster, self._context, self._tables = cluster, context, tables
        self._schema, self._evals = schema, evals
        self._bins: Bins | None = None
        self._crew: _Crew | None = None
        self._model = start
        self._orders: list[Order] = []
        """The rounds done since `_model`, to be done again after a restart."""
        self._ready = Reply(0)
        self._with_crew(lambda crew: None)

    @property
    def headline(self) -> str:
        return self._ready.headline

    def callbacks(self) -> list[Callback]:
        rounds, least = self.settings.early_stopping_rounds, self.settings.early_stopping_min_delta
        return (
            []
            if self._ready.rises is None or not rounds
            else [EarlyStopping(rounds, self.headline, self._ready.rises, least)]
        )

    def advance(self) -> dict[str, float]:
        order = Order({key: getattr(self.settings, key) for key in _LIVE})
        results = self._with_crew(lambda crew: crew.ask(order)).results
        self._orders.append(order)
        self.step += 1
        return results

    def model(self) -> TableModel:
        if self._orders or self._model is None:
            self._model, self._orders = parse_model(self._with_crew(lambda crew: crew.ask(Order())).model), []
        return replace(self._model, best_step=self.best_step)

    def state(self) -> State:
        return {"model": np.frombuffer(model_bytes(self.model()), np.uint8)}

    def restore(self, state: State) -> None:
        self.close()
        self._model, self._orders = parse_model(state["model"].tobytes()), []
        self.step = self._model.steps
        self.best_step = self._model.best_step if self.settings.early_stopping_rounds else None

    def close(self) -> None:
        if self._crew:
            self._crew.close()
            self._crew = None

    def _with_crew(self, action: Callable[[_Crew], T]) -> T:
        for _ in range(_MOST_RESTARTS):
            try:
                return action(self._crew or self._start_crew())
            except _WorkerLost:
                self.close()
                step = self.step - len(self._orders)
                self._context.note(
                    f"A worker was lost. The rows were dealt again, and training went on from round {step:,}."
                )
            except BaseException:
                self.close()
                raise
        raise InputError(
            f"Workers were lost {_MOST_RESTARTS} times in a row. Their logs may say why: is memory short?"
        )

    def _start_crew(self) -> _Crew:
        crew = self._crew = _Crew(self._cluster, self._context, self._tables, self._schema)
        if self._bins is None:
            self._bins = self._find_bins(crew)
        start = model_bytes(self._model) if self._model and self._model.steps else b""
        self._ready = crew.begin(
            settings=self.settings, schema=self._schema, evals=self._evals, bins=self._bins, start=start
        )
        for order in self._orders:
            crew.ask(order)
        return crew

    def _find_bins(self, crew: _Crew) -> Bins:
        sample = crew.sample(SAMPLE_ROWS / self._tables.training_rows)
        return find_bins(
            sample.features,
            self._schema,
            self.settings.max_bins,
            weight=sample.weight,
            sample_rows=len(sample),
        )
