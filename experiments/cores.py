"""The queue. There is no daemon: each core is an OS lock, and each waiting run watches for its own turn."""

from .environment import usable_cores
from .locks import try_lock
from .run import Run


class Cores:
    """The cores that one run holds."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._workspace = run.workspace
        self._held = []
        self.place = 0
        """How many runs were ahead at the last try."""

    def try_take(self, wanted: int | None, least: int, *, now: bool) -> int:
        """The number of threads to use, or 0 if the run must wait.

        With no `wanted` number, the free cores are shared among the waiting runs. `now` jumps the queue, and
        oversubscribes the machine if need be.
        """
        total = usable_cores()
        queue = [record.id for record in self._workspace.queue()]
        self.place = queue.index(self._run.id) if self._run.id in queue else 0
        if self.place and not now:
            return 0
        folder = self._workspace.folder / "cores"
        folder.mkdir(exist_ok=True)
        self._held = [lock for core in range(total) if (lock := try_lock(folder / f"{core}.lock"))]
        threads = wanted or min(total, max(least, len(self._held) // max(1, len(queue))))
        if len(self._held) < min(threads, total) and not now:
            threads = 0
        self.release(keep=threads)
        return threads

    def release(self, keep: int = 0) -> None:
        while len(self._held) > keep:
            self._held.pop().release()
