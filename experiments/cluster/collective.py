"""Summing arrays over the shards of one run, with torch.distributed's gloo."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

import distributed
import numpy as np
import torch
import torch.distributed

_MEET = timedelta(seconds=60)
_WAIT = timedelta(minutes=30)
"""How long to wait for another shard's sums, which may be compiling. A lost shard is noticed at once."""


class _SchedulerStore(torch.distributed.Store):  # pyright: ignore[reportPrivateImportUsage]
    """gloo's meeting point, kept by the Dask scheduler, so that no further port has to listen."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._client = name, distributed.get_client()
        self.own: list[Any] = []

    def set(self, key: str, value: Any) -> None:
        self.own.append(distributed.Variable(f"{self._name}/{key}", self._client))
        self.own[-1].set(bytes(value))

    def get(self, key: str) -> bytes:
        variable: Any = distributed.Variable(f"{self._name}/{key}", self._client)
        return variable.get(_MEET.total_seconds())

    def wait(self, keys: list[str], timeout: Any = None) -> None:
        for key in keys:
            self.get(key)


class Collective:
    """Made on a Dask worker. Every rank gets the same bits from `sum`."""

    def __init__(self, name: str, rank: int, size: int) -> None:
        self.bytes_summed = 0
        self._store = _SchedulerStore(name)
        with ThreadPoolExecutor(1) as pool:
            self._group: Any = pool.submit(self._join, distributed.get_worker().ip, rank, size).result()
        self._group.barrier().wait()
        for variable in self._store.own:
            variable.delete()

    def _join(self, host: str, rank: int, size: int) -> Any:
        # gloo's threads inherit this policy. Without it they interrupt each other whenever they wake on a busy
        # core, which made sums three times slower.
        if sys.platform == "linux":
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        gloo: Any = torch.distributed.ProcessGroupGloo  # pyright: ignore[reportPrivateImportUsage]
        options = gloo._Options()
        options._devices = [gloo.create_device(hostname=host)]
        options._timeout = _WAIT
        return gloo(self._store, rank, size, options)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """The sum takes the place of `values`, as fresh memory would cost more than the transfer."""
        total = np.ascontiguousarray(values)
        self.bytes_summed += total.nbytes
        self._group.allreduce([torch.from_numpy(total.reshape(-1))]).wait()
        return total

    def close(self) -> None:
        """Drop the connections, so that any shard that is waiting on this one gives up."""
        self._group = None
