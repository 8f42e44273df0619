"""What the benchmarks share: interleaved timing and Markdown tables."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

THREADS = 2


def interleaved(contenders: dict[str, Callable[[], Any]], repeats: int = 3) -> dict[str, tuple[float, Any]]:
    """Each contender's median seconds and last result. They take turns, so that drift hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    results = {}
    for _ in range(repeats):
        for name, contender in contenders.items():
            start = time.perf_counter()
            results[name] = contender()
            seconds[name].append(time.perf_counter() - start)
    return {name: (statistics.median(seconds[name]), results[name]) for name in contenders}


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print each row as soon as it is made."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
