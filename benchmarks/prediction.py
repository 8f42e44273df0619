"""Prediction beside the libraries that predict fastest, on the very same trees.

python benchmarks/prediction.py [batch] [row] [imported] [avx2]

`avx2` runs `batch` again in a process where numba may not use AVX-512. oneDAL still does.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import lightgbm
import numpy as np
import tables
from measure import THREADS, interleaved, print_table

from sapwood.engines.formats.loading import convert_model

ROWS, CALLS = 500_000, 2_000


@cache
def table(missing: float = 0.0) -> tables.Table:
    return tables.binary(100_000, test_rows=ROWS, missing=missing)


@cache
def booster(depth: int, leaves: int, missing: float = 0.0) -> lightgbm.Booster:
    settings = {"objective": "binary", "max_depth": depth, "num_leaves": leaves, "min_data_in_leaf": 1}
    rows = lightgbm.Dataset(table(missing).train, table(missing).train_target)
    return lightgbm.train(settings | {"num_threads": THREADS, "verbose": -1}, rows, 100)


def predictors(trees: lightgbm.Booster) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    import daal4py

    daal4py.daalinit(THREADS)
    return {
        "Sapwood": partial(convert_model(trees).predict_proba, threads=THREADS),
        "oneDAL": daal4py.mb.convert_model(trees).predict_proba,
        "LightGBM": partial(trees.predict, num_threads=THREADS),
    }


def race(title: str, trees: lightgbm.Booster, rows: np.ndarray, peer: str) -> list[Any]:
    both = {name: predict for name, predict in predictors(trees).items() if name in ("Sapwood", peer)}
    first = interleaved({"Sapwood": partial(both["Sapwood"], rows)}, 1)["Sapwood"][0]
    times = interleaved(
        {name: partial(predict, rows) for name, predict in both.items()}, 3 if peer == "LightGBM" else 7
    )
    (ours, chances), (theirs, expected) = times["Sapwood"], times[peer]
    difference = np.abs(chances[:, 1] - expected.reshape(len(rows), -1)[:, -1]).max()
    leaves = sum(tree["num_leaves"] for tree in trees.dump_model()["tree_info"]) / 100
    return [title, round(leaves), first, ours, peer, theirs, f"{theirs / ours:.1f}×", f"{difference:.0e}"]


def batch() -> Iterator[list[Any]]:
    yield race("depth 8, float32", booster(8, 256), table().test, "oneDAL")
    yield race("depth 8, float64", booster(8, 256), table().test.astype(np.float64), "oneDAL")
    yield race("depth 6, float32", booster(6, 64), table().test, "oneDAL")


def imported() -> Iterator[list[Any]]:
    yield race("depth 8, float32", booster(8, 256), table().test, "LightGBM")
    yield race("31 leaves, float64", booster(-1, 31), table().test.astype(np.float64), "LightGBM")
    yield race("31 leaves, 20% missing", booster(-1, 31, 0.2), table(0.2).test, "LightGBM")


def row() -> Iterator[list[Any]]:
    """A different row at each call, so that neither branches nor caches learn one path."""
    rows = list(table().test[:CALLS, None])
    calls = predictors(booster(8, 256)) | {"Sapwood, labels": convert_model(booster(8, 256)).predict}
    times = interleaved(
        {name: lambda call=call: [call(row) for row in rows] for name, call in calls.items()}, 5
    )
    for name, (seconds, _) in times.items():
        yield [name, seconds / CALLS * 1e6]


def avx2() -> None:
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    flags = [
        f"{'+' if on and not name.startswith(('avx512', 'avx10')) else '-'}{name}"
        for name, on in features.items()
    ]
    limits = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ",".join(flags)}
    print("\nWith Sapwood held to AVX2:", flush=True)
    subprocess.run([sys.executable, __file__, "batch"], env=os.environ | limits, check=True)


def main() -> None:
    # Compile first, so that a model's first call is timed for its planning alone.
    for dtype in (np.float32, np.float64):
        convert_model(booster(-1, 31)).predict_proba(table().test[:20_000].astype(dtype))
    header = [
        "100 trees, 500k×28",
        "Leaves a tree",
        "First call, s",
        "Sapwood, s",
        "Peer",
        "Peer, s",
        "Ratio",
        "Largest difference",
    ]
    for case in sys.argv[1:] or ["batch", "imported", "row", "avx2"]:
        if case == "row":
            print_table(["One row, 100 trees of depth 8", "µs"], row())
        elif case == "avx2":
            avx2()
        else:
            print_table(header, {"batch": batch, "imported": imported}[case]())


if __name__ == "__main__":
    main()
