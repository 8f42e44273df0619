"""Partial forests, as launched runs.

python benchmarks/partial_forest.py [memory] [nsl-kdd] [--data FOLDER] [--rows N]

`memory` writes two files of about 2.7 GB to the temporary folder, one after the other. `nsl-kdd` needs the
folder that holds KDDTrain+_20Percent.arff and KDDTest+.arff.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
import tables
from measure import THREADS, print_table

from sapwood.experiments import Workspace
from sapwood.experiments.config import make_config
from sapwood.experiments.control import launch, wait

PIECE_ROWS = 250_000


def run_forest(folder: Path, **settings: Any) -> tuple[float, int]:
    """The accuracy on the test file, and the worker's peak resident bytes as Linux counts them."""
    run = launch(Workspace(folder / "workspace"), make_config("forest", {"n_jobs": THREADS} | settings))
    workers, peak = psutil.Process().children(), 0
    while (record := wait(run, 0.05)).status in ("queued", "running"):
        for worker in workers:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{worker.pid}/status").read_text()
                peak = max(peak, 1024 * int(status.split("VmHWM:")[1].split()[0]))
    assert record.status == "finished", record.message
    return 1 - run.series("test/error").values[-1], peak


def piece(number: int) -> pl.DataFrame:
    random = np.random.default_rng(number)
    matrix = tables.measurements(PIECE_ROWS, 28, random)
    label = 1.45 * tables.signal(matrix) + random.logistic(size=PIECE_ROWS) > 0
    return pl.DataFrame(matrix).with_columns(label=pl.Series(label.astype(np.int8)))


def memory(folder: Path, rows: int) -> Iterator[list[Any]]:
    data, test = folder / "train.csv", folder / "test.csv"
    piece(0).head(50_000).write_csv(test)
    settings = {"target": "label", "test": test}
    # Compiling takes memory of its own, once.
    run_forest(folder, data=test, partitions=2, n_estimators=2, **settings)
    for order, passes in {"shuffled": [[0, 1]], "sorted by label": [[0], [1]]}.items():
        with data.open("wb") as file:
            for labels in passes:
                for number in range(1, rows // PIECE_ROWS + 1):
                    part = piece(number).filter(pl.col("label").is_in(labels))
                    part.write_csv(file, include_header=not file.tell())
        start, size = time.perf_counter(), data.stat().st_size
        accuracy, peak = run_forest(folder, data=data, partitions=100, min_samples_leaf=5, **settings)
        yield [
            order,
            round(size / 1e6),
            round(peak / 1e6),
            f"{size / peak:.1f}×",
            time.perf_counter() - start,
            accuracy,
        ]


def nsl_kdd(folder: Path, data: Path) -> Iterator[list[Any]]:
    settings = {
        "data": data / "KDDTrain+_20Percent.arff",
        "test": data / "KDDTest+.arff",
        "descriptor": "N 3 C 2 N C 4 N C 8 N 2 C 19 N L",
        "valid_fraction": 0,
        "m": 5,
        "criterion": "entropy",
    }
    for title, builder in {"Sapwood's": {}, "Mahout's": {"complemented": True, "minsplit": 2}}.items():
        for partitions in (1, 10):
            runs = (
                run_forest(folder, partitions=partitions, seed=seed, **settings, **builder)
                for seed in range(3)
            )
            yield [title, partitions, *(accuracy for accuracy, _ in runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["memory", "nsl-kdd"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--rows", type=int, default=13_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "memory" in arguments.cases:
            header = ["Rows", "File, MB", "Peak memory, MB", "Ratio", "Run, s", "Test accuracy"]
            print_table(header, memory(Path(name), arguments.rows))
        if "nsl-kdd" in arguments.cases and arguments.data:
            header = ["Builder defaults", "Partitions", "Seed 0", "Seed 1", "Seed 2"]
            print_table(header, nsl_kdd(Path(name), arguments.data))


if __name__ == "__main__":
    main()
