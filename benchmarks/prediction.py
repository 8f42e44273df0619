"""Prediction beside oneDAL, on the very same trees.

`avx2` runs `batch` in a process where numba may not use AVX-512. oneDAL still does.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import tables
from measure import THREADS, at_least, at_most, interleaved, print_table, run_cases

from sapwood.engines.formats.loading import convert_model

ROWS, CALLS = 500_000, 2_000


@cache
def table() -> tables.Table:
    return tables.binary(100_000, test_rows=ROWS)


@cache
def booster(depth: int) -> lightgbm.Booster:
    settings = {"objective": "binary", "max_depth": depth, "num_leaves": 2**depth, "min_data_in_leaf": 1}
    rows = lightgbm.Dataset(table().train, table().train_target)
    return lightgbm.train(settings | {"num_threads": THREADS, "verbose": -1}, rows, 100)


def predictors(trees: lightgbm.Booster) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    import daal4py

    daal4py.daalinit(THREADS)
    return {
        "Sapwood": partial(convert_model(trees).predict_proba, threads=THREADS),
        "oneDAL": daal4py.mb.convert_model(trees).predict_proba,
    }


def batch(_: Path) -> None:
    held = "NUMBA_CPU_FEATURES" in os.environ

    def race(depth: int, dtype: str) -> list[Any]:
        rows = table().test.astype(dtype)
        calls = {name: partial(predict, rows) for name, predict in predictors(booster(depth)).items()}
        ours, theirs = (1000 * seconds for seconds, _ in interleaved(calls, 7).values())
        lead = at_least(theirs / ours, 1 if held else 2, "{:.1f}×")
        return [f"Depth {depth}, {dtype}", round(ours), round(theirs), lead]

    header = ["500k×28", f"Sapwood{' held to AVX2' * held}, ms", "oneDAL, ms", "Against oneDAL"]
    print_table(header, [race(8, "float32"), race(8, "float64"), race(6, "float32")])


def row(_: Path) -> None:
    """A different row at each call, so that neither branches nor caches learn one path."""
    rows = list(table().test[:CALLS, None])
    calls = predictors(booster(8)) | {"LightGBM": partial(booster(8).predict, num_threads=THREADS)}
    times = interleaved(
        {name: lambda call=call: [call(row) for row in rows] for name, call in calls.items()}, 5
    )
    ours, *theirs = (seconds / CALLS * 1e6 for seconds, _ in times.values())
    cells = [at_most(ours, 7, "{:.1f}"), *(f"{each:.1f}" for each in theirs)]
    print_table(["One row", *(f"{name}, µs" for name in calls)], [["Depth 8", *cells]])


def avx2(_: Path) -> None:
    from llvmlite.binding import get_host_cpu_features

    flags = [
        f"{'+' if on and not name.startswith(('avx512', 'avx10')) else '-'}{name}"
        for name, on in get_host_cpu_features().items()
    ]
    limits = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ",".join(flags)}
    subprocess.run([sys.executable, __file__, "batch"], env=os.environ | limits, check=True)


if __name__ == "__main__":
    run_cases(batch, avx2, row)
