"""A sweep's trials on Dask workers. Each trains in a scratch workspace there, and its folder comes back whole."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import distributed

from ...engines.files import write_whole
from ..context import RunContext
from ..control import create_run
from ..locks import try_lock
from ..record import RunRecord, decode_record
from ..sweeps.trial import Trial, conclude, run_trial
from ..workspace import Workspace
from .connection import Cluster, cluster_of
from .waiting import GLANCE_SECONDS, task_is_wanted

_OWN_FIELDS = ("id", "name", "number", "created", "tags", "notes", "sweep", "working_folder")
"""What the scratch run does not know."""


def _train(pickled: bytes) -> dict[str, bytes]:
    trial: Trial = pickle.loads(pickled)
    with tempfile.TemporaryDirectory(prefix="sapwood-") as scratch:
        run = create_run(Workspace(scratch), trial.config, sweep=trial.run.id)
        run_trial(replace(trial, run=run), 1, task_is_wanted())
        files = (path for path in run.folder.rglob("*") if path.is_file() and path.suffix != ".lock")
        return {path.relative_to(run.folder).as_posix(): path.read_bytes() for path in files}


class ClusterTrials:
    def __init__(self, cluster: Cluster, sweep: RunContext) -> None:
        self._cluster, self._sweep = cluster, sweep
        self._running: dict[Any, tuple[Trial, Any]] = {}
        """By future: a trial, and its lock, which keeps it alive while it is away."""

    @property
    def capacity(self) -> int:
        return max(1, sum(worker["nthreads"] for worker in self._cluster.workers().values()))

    def submit(self, trial: Trial) -> None:
        lock = try_lock(trial.run.folder / "owner.lock", seconds=5)
        trial.run.edit(status="running", launched=None, activity="Training on the cluster…")
        # Pickled here, as Dask would otherwise look through the whole study for futures.
        self._running[self._cluster.client.submit(_train, pickle.dumps(trial), pure=False)] = trial, lock

    def collect(self) -> tuple[Trial, RunRecord]:
        while not (future := next((future for future in self._running if future.done()), None)):
            with self._cluster.client.as_current(), suppress(TimeoutError):
                distributed.wait(list(self._running), GLANCE_SECONDS, return_when="FIRST_COMPLETED")
            self._sweep.attend()
        trial, lock = self._running[future]
        self._bring_back(trial, future)
        del self._running[future]
        lock.release()
        return trial, trial.run.record

    def close(self) -> None:
        for trial, lock in self._running.values():
            trial.run.edit(status="stopped", activity="")
            lock.release()
        self._running.clear()

    def _bring_back(self, trial: Trial, future: Any) -> None:
        run = trial.run
        if future.status == "error":
            run.edit(
                status="failed", activity="", message=f"The cluster could not run it: {future.exception()}"
            )
            conclude(run, trial.metric, pruned=False)
            return
        files = future.result()
        theirs = decode_record(files.pop("run.json"))
        for name, content in files.items():
            path = Path(run.folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
        with run.editing() as record:
            theirs.info = record.info | theirs.info
            for field in set(RunRecord.__struct_fields__).difference(_OWN_FIELDS):
                setattr(record, field, getattr(theirs, field))


@contextmanager
def cluster_trials(sweep: RunContext) -> Iterator[ClusterTrials]:
    with cluster_of(sweep) as cluster:
        trials = ClusterTrials(cluster, sweep)
        try:
            yield trials
        finally:
            trials.close()
