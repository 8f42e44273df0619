"""Python threads over kernels that release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """None, 0 and -1 mean every core that this process may use, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + (n_jobs or -1))


def spread(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`map` on up to `threads` threads. Starting them costs about 0.1 ms."""
    items = list(items)
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        return list(pool.map(function, items))


def even_ranges(total: int, parts: int) -> list[tuple[int, int]]:
    """Cut `range(total)` into `parts` runs of (start, stop)."""
    return list(pairwise(total * part // parts for part in range(parts + 1)))
