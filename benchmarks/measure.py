"""What the benchmarks share: interleaved timing, Markdown tables and targets."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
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


def at_least(value: float, target: float, form: str = "{:.3g}") -> str:
    """A cell with a figure, its target and whether it is met. `form` writes both, as "{:.2f}×" would."""
    return _judged(form.format(value), f"≥ {form.format(target)}", value >= target)


def at_most(value: float, target: float, form: str = "{:.3g}") -> str:
    return _judged(form.format(value), f"≤ {form.format(target)}", value <= target)


def _judged(figure: str, target: str, met: bool) -> str:
    return f"{figure} ({target}: {'met' if met else '**missed**'})"


def run_cases(*cases: Callable[[Path], object]) -> None:
    """Call the functions that the command line names, or else all, each with a scratch folder."""
    known = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(known))
    chosen = parser.parse_args().cases or known
    if unknown := set(chosen) - set(known):
        parser.error(f"no such case: {', '.join(unknown)}")
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            known[name](Path(folder))
