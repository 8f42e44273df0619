"""Summing arrays over the shards of one run, with torch.distributed's gloo."""

from datetime import timedelta
from typing import Any

import distributed
import numpy as np
import torch
import torch.distributed

_MEET = timedelta(seconds=60)
_WAIT = timedelta(minutes=30)
"""How long to wait for another shard's sums, which may be compiling. A lost shard is noticed at once."""


class _SchedulerStore(torch.distributed.Store):
    """gloo's meeting point, kept by the Dask scheduler, so that no further port has to listen."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._client = name, distributed.get_client()
        self.own: list[Any] = []

    def set(self, key: str, value: Any) -> None:
        self.own.append(distributed.Variable(f"{self._name}/{key}", self._client))
        self.own[-1].set(bytes(value))

    def get(self, key: str) -> bytes:
        return distributed.Variable(f"{self._name}/{key}", self._client).get(_MEET.total_seconds())

    def wait(self, keys: list[str], timeout: Any = None) -> None:
        for key in keys:
            self.get(key)


class Collective:
    """Made on a Dask worker. Every rank gets the same bits from `sum`."""

    def __init__(self, name: str, rank: int, size: int) -> None:
        self.bytes_summed = 0
        self._rank, self._size = rank, size
        self._inbox = torch.empty(0, dtype=torch.uint8)
        gloo: Any = torch.distributed.ProcessGroupGloo  # pyright: ignore[reportPrivateImportUsage]
        options = gloo._Options()
        options._devices = [gloo.create_device(hostname=distributed.get_worker().ip)]
        options._timeout = _WAIT
        self._store = _SchedulerStore(name)
        self._group = gloo(self._store, rank, size, options)
        self._group.barrier().wait()
        for variable in self._store.own:
            variable.delete()

    def sum(self, values: np.ndarray) -> np.ndarray:
        """The sum takes the place of `values`, as fresh memory would cost more than the transfer."""
        total = np.ascontiguousarray(values)
        self.bytes_summed += total.nbytes
        ours = torch.from_numpy(total.reshape(-1))
        if self._size == 2:
            # One exchange takes a fraction of the time of gloo's ring.
            if len(self._inbox) < total.nbytes:
                self._inbox = torch.empty(total.nbytes, dtype=torch.uint8)
            theirs, other = self._inbox[: total.nbytes].view(ours.dtype), 1 - self._rank
            for transfer in (self._group.recv([theirs], other, 0), self._group.send([ours], other, 0)):
                transfer.wait()
            total += theirs.numpy().reshape(total.shape)
        elif self._size > 2:
            self._group.allreduce([ours]).wait()
        return total

    def close(self) -> None:
        """Drop the connections, so that any shard that is waiting on this one gives up."""
        self._group = None
