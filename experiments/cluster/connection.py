"""Starting or joining a Dask cluster, and making sure that its workers can do a run's work."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata, util
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...engines.errors import InputError, SettingsError
from ..environment import usable_cores

if TYPE_CHECKING:
    from ..context import RunContext

LOCAL = "local"
_CONNECT_SECONDS = 4
_REPORT_SECONDS = 2

_LOCAL_OPTIONS = {
    # These wake each process up to a hundred times a second, for a dashboard that nobody opens.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # Dask's own value makes every large array fresh memory.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}
_VERSION_PROBE = (
    "next((d.version for d in __import__('importlib.metadata').metadata.distributions(name='sapwood')), None)"
)
"""Source text, because a function of Sapwood's could not be unpickled by a worker that lacks Sapwood."""


def _refuse(problem: str) -> SettingsError:
    return SettingsError({"cluster": problem})


class Cluster:
    """A Dask client. With `local` it also owns a scheduler and `size` one-thread workers, all on loopback."""

    def __init__(self, address: str, size: int = 1) -> None:
        _check_address(address)
        import dask.config
        import distributed

        self._resources = ExitStack()
        target: Any = address
        if address == LOCAL:
            environment = dict(os.environ)
            self._resources.enter_context(dask.config.set(_LOCAL_OPTIONS))
            target = self._resources.enter_context(
                distributed.LocalCluster(
                    n_workers=size,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    memory_limit=0,
                    silence_logs=logging.ERROR,
                )
            )
            # LocalCluster sets thread counts in its caller's environment too.
            os.environ.clear()
            os.environ.update(environment)
        try:
            # Results otherwise pass through the scheduler, which a remote cluster's firewall may require.
            client = distributed.Client(
                target, timeout=_CONNECT_SECONDS, set_as_default=False, direct_to_workers=address == LOCAL
            )
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            self.close()
            raise _refuse(f"no Dask scheduler answers at {address}. {str(error).splitlines()[0]}") from error
        self.client: Any = self._resources.enter_context(client)

    @property
    def host(self) -> str:
        """This machine's address as the cluster sees it."""
        return urlsplit(self.client.scheduler_comm.comm.local_address).hostname or "127.0.0.1"

    def workers(self) -> dict[str, dict[str, Any]]:
        """Dask's facts on each worker, by address."""
        return dict(sorted(self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"].items()))

    def answers(self) -> bool:
        with suppress(Exception):
            self.client.sync(self.client.scheduler.identity, callback_timeout=_CONNECT_SECONDS)
            return True
        return False

    def check(self, files: Iterable[str] = ()) -> None:
        """Raise unless every worker has this version of Sapwood, and sees each file as this machine does."""
        if not self.workers():
            raise _refuse("the scheduler has no workers. Start some with: dask worker ADDRESS")
        ours = metadata.version("sapwood")
        for worker, version in self.client.run(eval, _VERSION_PROBE, {}).items():
            if version != ours:
                has = f"has Sapwood {version}" if version else "does not have Sapwood"
                raise _refuse(f"the worker at {worker} {has}. Install version {ours} there.")
        for file in files:
            for worker, size in self.client.run(_readable_size, file).items():
                if size != _readable_size(file):
                    trouble = "cannot read" if size is None else "sees a different file at"
                    raise _refuse(
                        f"the worker at {worker} {trouble} {file}. Put it on storage that all share."
                    )

    def close(self) -> None:
        self._resources.close()


def _check_address(address: str) -> None:
    if address != LOCAL and not address.startswith(("tcp://", "tls://")):
        raise _refuse(f"must be local, or a scheduler's address such as tcp://host:8786, not {address!r}.")
    if util.find_spec("distributed") is None:
        raise _refuse("needs Dask. In Sapwood's folder, run: pip install '.[cluster]'")


def _readable_size(file: str) -> int | None:
    with suppress(OSError), open(file, "rb") as opened:
        return opened.seek(0, os.SEEK_END)
    return None


def describe_cluster(address: str, files: Iterable[str] = ()) -> str:
    """Check a cluster, and say what it offers."""
    _check_address(address)
    if address == LOCAL:
        return f"The run will start a worker for each core that it gets, up to {usable_cores()}."
    cluster = Cluster(address)
    try:
        cluster.check(files)
        threads = [worker["nthreads"] for worker in cluster.workers().values()]
    finally:
        cluster.close()
    return f"Connected. Workers: {len(threads)}. Threads: {sum(threads)}."


@contextmanager
def cluster_of(context: "RunContext", local_size: int | None = None) -> Iterator[Cluster]:
    """The run's cluster, checked, with its workers shown in the run's record. Leaving releases it."""
    context.activity("Connecting to the cluster…")
    address = context.config.resolved["cluster"]
    cluster = Cluster(address, local_size or context.threads)
    done = threading.Event()

    def report() -> None:
        with suppress(Exception):  # The run itself meets and reports a lost scheduler or a full disk.
            while True:
                context.inform(workers=[_line(worker, facts) for worker, facts in cluster.workers().items()])
                if done.wait(_REPORT_SECONDS):
                    return

    reporter = threading.Thread(target=report, name="sapwood-cluster", daemon=True)
    try:
        cluster.check()
        reporter.start()
        yield cluster
    except Exception as error:
        # Whichever call came next reports the loss, each in words of its own.
        if cluster.answers():
            raise
        raise InputError(
            f"The Dask scheduler at {address} was lost. Resume the run once it is back."
        ) from error
    finally:
        done.set()
        if reporter.is_alive():
            reporter.join(_CONNECT_SECONDS)
        context.inform(workers=[])
        cluster.close()


def _line(address: str, facts: dict[str, Any]) -> dict[str, Any]:
    use = facts["metrics"]
    return {
        "name": address.partition("://")[2],
        "threads": facts["nthreads"],
        "tasks": use.get("task_counts", {}).get("executing", 0),
        "cpu": use.get("cpu", 0.0),
        "memory": use.get("memory", 0),
    }
