"""Self-play actors that Dask places. They speak to the learner directly, over TCP with CURVE."""

import time
from typing import Any, Self

from ...engines.selfplay.presets import Plan
from ..pace import Paced
from ..selfplay.processes import ActorProcesses
from ..sockets import Address
from .connection import Cluster
from .waiting import GLANCE_SECONDS, task_is_wanted


def _keep_actor(address: Address, plan: Plan) -> None:
    """The actor is a process of its own, so that several on one worker do not share an interpreter lock."""
    wanted = task_is_wanted()
    with ActorProcesses(address, plan, print) as processes:
        processes.grow_to(1)
        while wanted():
            processes.tend()
            time.sleep(GLANCE_SECONDS)


class ClusterActors:
    """An actor for each worker thread, as workers come and go. It stands in for `ActorProcesses`."""

    def __init__(self, cluster: Cluster, address: Address, plan: Plan) -> None:
        self._cluster, self._arguments = cluster, (address, plan)
        self._tasks: dict[tuple[str, int], Any] = {}
        self.tend = Paced(self._fill, 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tasks.clear()

    def grow_to(self, count: int) -> None:
        """The cluster's size decides the count."""
        self.tend.now()

    def _fill(self) -> None:
        for task in self._tasks.values():
            if task.status == "error":
                task.result()
        workers = self._cluster.workers()
        self._tasks = {
            (worker, thread): self._tasks.get((worker, thread))
            or self._cluster.client.submit(_keep_actor, *self._arguments, workers=[worker], pure=False)
            for worker, facts in workers.items()
            for thread in range(facts["nthreads"])
        }
