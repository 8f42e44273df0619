"""One shard of a boosting run: a Dask task that trains on its rows, a round at a time, as it is told."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import distributed
import msgspec
import numpy as np

from ...engines.boosting.callbacks import EarlyStopping
from ...engines.boosting.settings import BoostingSettings
from ...engines.boosting.shard import Shard
from ...engines.boosting.trainer import BoostingTrainer
from ...engines.dataset import Dataset, concatenated
from ...engines.formats.native import model_bytes, parse_model
from ...engines.schema import Schema
from ...engines.trees.binning import Bins
from ..sockets import Address, connect
from .waiting import GLANCE_SECONDS, task_is_wanted

_SAMPLING_SEED = 0x5A9_0003
"""Not one that people use, or the draws could be the very numbers from which a generated column was made."""


class Order(msgspec.Struct):
    """With no settings, send the model; with them, do a round."""

    settings: dict[str, Any] | None = None


class Reply(msgspec.Struct):
    rank: int
    results: dict[str, float] = {}
    model: bytes = b""
    headline: str = ""
    rises: bool | None = None
    """Whether early stopping wants the headline to rise; None if there is no early stopping."""


@dataclass(frozen=True)
class Assignment:
    """What all the shards of one attempt share."""

    name: str
    size: int
    address: Address
    settings: BoostingSettings
    schema: Schema
    evals: dict[str, Dataset]
    """Every shard scores all of these rows, so that metrics such as AUC are exact."""
    bins: Bins
    start: bytes


def read_pieces(pieces: list[Any]) -> Dataset:
    return concatenated([piece.read() for piece in pieces])


def sample_rows(rows: Dataset, first_row: int, share: float) -> Dataset:
    """Whether a row is taken depends only on its place among all rows, so any number of shards agree."""
    draws = np.random.Generator(np.random.PCG64(_SAMPLING_SEED).advance(first_row)).random(len(rows))
    return rows.take(np.flatnonzero(draws < share))


def serve(rows: Dataset, first_row: int, rank: int, work: Assignment) -> None:
    """Runs until Dask cancels the task, as it does when the run lets go of it or dies."""
    from .collective import Collective

    wanted = task_is_wanted()
    with closing(Collective(work.name, rank, work.size)) as collective, connect(work.address) as socket:
        trainer = BoostingTrainer(
            work.settings,
            work.schema,
            rows,
            work.evals,
            threads=distributed.get_worker().state.nthreads,
            start=parse_model(work.start) if work.start else None,
            shard=Shard(collective.sum, first_row, work.bins),
        )
        rises = next((each.rises for each in trainer.callbacks() if isinstance(each, EarlyStopping)), None)
        socket.send(msgspec.msgpack.encode(Reply(rank, headline=trainer.headline, rises=rises)))
        while wanted():
            if not socket.poll(round(1000 * GLANCE_SECONDS)):
                continue
            order = msgspec.msgpack.decode(socket.recv(), type=Order)
            if order.settings is None:
                reply = Reply(rank, model=model_bytes(trainer.model()))
            else:
                vars(trainer.settings).update(order.settings)
                before = collective.bytes_summed
                reply = Reply(rank, trainer.advance())
                reply.results["cluster/bytes_summed"] = collective.bytes_summed - before
            socket.send(msgspec.msgpack.encode(reply))
