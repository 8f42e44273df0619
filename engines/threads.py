"""Python threads over kernels that release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """None, 0 and -1 mean every core that this process may use, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))


def spread(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`map` on up to `threads` threads, this among them. Starting each costs about 0.1 ms."""
    items = list(items)
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = deque(enumerate(items))

    def work() -> None:
        try:
            for place, item in _claimed(waiting):
                results[place] = function(item)
        finally:
            # After a failure or Ctrl+C, the others end with the item that they have.
            waiting.clear()

    with ThreadPoolExecutor(threads) as pool:
        helpers = [pool.submit(work) for _ in range(min(threads, len(items)) - 1)]
        work()
    for helper in helpers:
        helper.result()
    return results


def _claimed(waiting: deque[Item]) -> Iterator[Item]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def even_ranges(total: int, parts: int) -> list[tuple[int, int]]:
    """Cut `range(total)` into `parts` runs of (start, stop)."""
    return list(pairwise(total * part // parts for part in range(parts + 1)))
