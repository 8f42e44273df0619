"""Partial forests, as launched runs.

python benchmarks/partial_forest.py [memory] [nsl-kdd] [--data FOLDER] [--rows N]

`memory` writes two files of 3.5 GB to the temporary folder, one after the other. `nsl-kdd` reads
nsl-kdd/KDDTrain+_20Percent.arff and nsl-kdd/KDDTest+.arff in the data folder.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
import tables
from measure import THREADS, at_least, print_table

from sapwood.experiments import Workspace
from sapwood.experiments.config import make_config
from sapwood.experiments.control import launch, wait

PIECE_ROWS = 250_000
SCIKIT_LEARNS_LOWEST = 0.766
"""Its accuracy on NSL-KDD with the same settings, over three seeds."""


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
    shuffled = None
    for order, passes in {"Shuffled": [[0, 1]], "Sorted by label": [[0], [1]]}.items():
        with data.open("wb") as file:
            for labels in passes:
                for number in range(1, rows // PIECE_ROWS + 1):
                    part = piece(number).filter(pl.col("label").is_in(labels))
                    part.write_csv(file, include_header=not file.tell())
        size = data.stat().st_size
        accuracy, peak = run_forest(folder, data=data, partitions=100, min_samples_leaf=5, **settings)
        score = at_least(accuracy, shuffled - 0.005, "{:.3f}") if shuffled else f"{accuracy:.3f}"
        yield [order, f"{size / 1e6:,.0f}", f"{peak / 1e6:,.0f}", at_least(size / peak, 4, "{:.1f}×"), score]
        shuffled = accuracy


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
            scores = [
                run_forest(folder, partitions=partitions, seed=seed, **settings, **builder)[0]
                for seed in range(3)
            ]
            listed = ", ".join(f"{score:.3f}" for score in scores)
            yield [title, partitions, listed, at_least(min(scores), SCIKIT_LEARNS_LOWEST, "{:.3f}")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["memory", "nsl-kdd"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--rows", type=int, default=13_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if "memory" in arguments.cases:
            header = ["Rows", "File, MB", "Peak memory, MB", "Ratio", "Test accuracy"]
            print_table(header, memory(Path(name), arguments.rows))
        if "nsl-kdd" in arguments.cases and arguments.data:
            header = ["Builder defaults", "Partitions", "Accuracy for seeds 0, 1 and 2", "Lowest"]
            print_table(header, nsl_kdd(Path(name), arguments.data / "nsl-kdd"))


if __name__ == "__main__":
    main()
