"""Boosting beside its peers on other shapes, inputs and methods than boosting.py covers.

    python benchmarks/boosting_untuned.py [CASE ...]

Large cases have few rounds, to keep the whole run short.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any, NamedTuple

import boosting_peers as peers
import numpy as np
import pandas as pd
import polars as pl
import tables
from boosting_peers import Setup
from measure import at_least, interleaved, print_table
from tables import Table

CONTENDERS = {
    "Sapwood": peers.sapwood,
    "XGBoost": peers.xgboost,
    "LightGBM": peers.lightgbm,
    "LightGBM quantised": peers.lightgbm_quantised,
    "oneDAL": peers.onedal,
}
EVERY_PEER = tuple(CONTENDERS)[1:]
BUT_ONEDAL = EVERY_PEER[:-1]


class Case(NamedTuple):
    title: str
    table: Callable[[], Table]
    setup: Setup
    peers: tuple[str, ...] = EVERY_PEER
    repeats: int = 1
    surroundings: Callable[[], AbstractContextManager[Any]] = nullcontext


def with_categories(rows: int, sizes: tuple[int, ...], test_rows: int = 100_000) -> Table:
    """Twenty numbers, then a column for each size. A few categories are common, and each has its own effect."""

    def label(matrix: np.ndarray, random: np.random.Generator) -> np.ndarray:
        score = tables.signal(matrix) + random.logistic(size=len(matrix))
        for column, size in enumerate(sizes, 20):
            codes = random.permutation(size)[(size * random.random(len(matrix)) ** 3).astype(int)]
            matrix[:, column] = codes
            score += random.normal(size=size)[codes] / len(sizes) ** 0.5
        return score > 0

    table = tables.generated(rows, 20 + len(sizes), test_rows, label)
    return table._replace(categorical=tuple(range(20, 20 + len(sizes))))


def pandas_table() -> Table:
    sizes = (5, 30, 200)
    table = with_categories(300_000, sizes)

    def framed(matrix: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(matrix, dtype=np.float64).add_prefix("x")
        for column, size in zip(table.categorical, sizes, strict=True):
            names = [f"kind {code}" for code in range(size)]
            frame[f"x{column}"] = pd.Categorical.from_codes(matrix[:, column].astype(int), names)
        return frame

    return Table(framed(table.train), table.train_target, framed(table.test), table.test_target)


def polars_table() -> Table:
    table = tables.binary(300_000, test_rows=100_000)
    return table._replace(train=pl.DataFrame(table.train), test=pl.DataFrame(table.test))


@contextmanager
def busy_core() -> Iterator[None]:
    # It spins for as long as its input is open, so it cannot outlive this process.
    spin = "import select\nwhile not select.select([0], [], [], 0)[0]: sum(range(100_000))"
    with subprocess.Popen([sys.executable, "-c", spin], stdin=subprocess.PIPE):
        yield


def binary(rows: int, columns: int = 28, test_rows: int = 100_000) -> Callable[[], Table]:
    return partial(tables.binary, rows, columns, test_rows)


CASES = {
    "tiny": Case("300×20", binary(300, 20, 2_000), Setup(), repeats=15),
    "rows": Case("3M×20", binary(3_000_000, 20, 500_000), Setup(rounds=20)),
    "columns": Case("6k×2,000", binary(6_000, 2_000, 10_000), Setup(rounds=10)),
    "classes": Case(
        "100 classes, 20k×28",
        partial(tables.multiclass, 20_000, 100, test_rows=20_000),
        Setup("multiclass", rounds=5),
    ),
    "categories": Case(
        "10,000 categories, 200k×21",
        partial(with_categories, 200_000, (10_000,)),
        Setup(rounds=50),
        BUT_ONEDAL,
    ),
    "text": Case(
        "Word counts, 25k×30,000",
        partial(tables.sparse, 25_000, 30_000, 100),
        Setup(rounds=50),
        ("XGBoost", "LightGBM"),
    ),
    "busy": Case("One core busy, 200k×28", binary(200_000), Setup(rounds=50), surroundings=busy_core),
    "pandas": Case("pandas with categories, 300k×23", pandas_table, Setup(rounds=30), BUT_ONEDAL),
    "polars": Case("polars, 300k×28", polars_table, Setup(rounds=30), BUT_ONEDAL),
    "dart": Case("DART, 100k×28", binary(100_000), Setup(rounds=60, method="dart"), BUT_ONEDAL),
    "goss": Case("GOSS, 300k×28", binary(300_000), Setup(method="goss"), BUT_ONEDAL[1:]),
    "linear": Case("Linear, 300k×28", binary(300_000), Setup(rounds=20, method="linear"), ("XGBoost",)),
    "exact": Case(
        "Exact splits, 20k×28", binary(20_000), Setup(rounds=30, method="exact"), ("XGBoost", "oneDAL")
    ),
}


def measure(case: Case) -> tuple[dict[str, float], dict[str, float], dict[str, float]]:
    """By contender: seconds to fit, milliseconds to predict the holdout rows, and their loss."""
    table, fits = case.table(), {name: CONTENDERS[name] for name in ("Sapwood", *case.peers)}
    for fit in fits.values():
        peers.warm_up(fit, table, case.setup)
    # Some kernels load only in later rounds or for large batches.
    peers.sapwood(table, case.setup)(table.test)
    with case.surroundings():
        fitted = interleaved(
            {name: partial(fit, table, case.setup) for name, fit in fits.items()}, case.repeats
        )
        # Not in turns: a peer's threads spin for some milliseconds after its call, as long as the next one takes.
        predicted = {name: interleaved({name: partial(fitted[name][1], table.test)})[name] for name in fits}
    return (
        {name: fitted[name][0] for name in fits},
        {name: 1000 * predicted[name][0] for name in fits},
        {name: peers.holdout_loss(table, case.setup, fitted[name][1]) for name in fits},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    chosen = parser.parse_args().cases or CASES
    if unknown := set(chosen) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    measured = cache(measure)

    def rows(part: int, verdict: Callable[[float, float], str]) -> Iterator[list[Any]]:
        for case in map(CASES.__getitem__, chosen):
            title, figures = f"{case.title}, {case.setup.rounds} rounds", measured(case)
            ours, *theirs = figures[part].values()
            yield [title, *(figures[part].get(name, "") for name in CONTENDERS), verdict(ours, min(theirs))]

    for part, corner in enumerate(("Seconds to fit", "Milliseconds to predict")):
        speeds = rows(part, lambda ours, best: at_least(best / ours, 1, "{:.2f}×"))
        print_table([corner, *CONTENDERS, "Fastest peer over Sapwood"], speeds)
    losses = rows(2, lambda ours, best: f"{ours / best - 1:+.2%}")
    print_table(["Holdout loss", *CONTENDERS, "Against the best peer"], losses)


if __name__ == "__main__":
    main()
