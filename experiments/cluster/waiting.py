"""Waiting on Dask tasks, and inside them, in a way that Stop can end."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import distributed

GLANCE_SECONDS = 0.25


def wait_for(future: Any, attend: Callable[[], None]) -> None:
    """`attend` is called a few times a second, and may raise."""
    while not future.done():
        with future.client.as_current(), suppress(TimeoutError):
            distributed.wait(future, GLANCE_SECONDS)
        attend()


def task_is_wanted() -> Callable[[], bool]:
    """For a long task to call on its worker. Dask cannot interrupt a task, so it must ask whether to go on."""
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    # A worker that has lost its scheduler closes without cancelling its tasks.
    return lambda: task.state == "executing" and worker.status.name not in ("closing", "closed")


def result_of(future: Any, attend: Callable[[], None]) -> Any:
    wait_for(future, attend)
    return future.result()
