"""Whole commands, and the forest estimators, on tables that nothing was tuned on.

python benchmarks/untuned.py [CASE ...] [--only COMMAND ...]

A command is timed once, from its start to its exit, beside the script in untuned_scripts.py that does its job.
Rounds and trees are few on the larger tables, which gives reading and writing their greatest weight.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import psutil
import tables
from measure import THREADS, at_least, interleaved, print_table

from sapwood import engines

SAPWOOD = Path(sys.executable).with_name("sapwood")
SCRIPTS = Path(__file__).with_name("untuned_scripts.py")
FORMATS = {"onnx": "model.onnx", "xgboost": "model.json", "lightgbm": "model.txt", "python": "model.py"}
USUAL = ("boosting", "forest", "predict")
EXPLAINED_ROWS = 1_000


def with_categories(rows: int, categories: int) -> tables.Table:
    """The last column is a category, of which a few are common and most are rare."""

    def label(matrix: np.ndarray, random: np.random.Generator) -> np.ndarray:
        codes = (categories * random.random(len(matrix)) ** 2).astype(int)
        matrix[:, -1] = codes
        return (
            tables.signal(matrix) + random.normal(size=categories)[codes] + random.logistic(size=len(codes))
            > 0
        )

    return tables.generated(rows, 21, 20_000, label)._replace(categorical=(20,))


class Case(NamedTuple):
    title: str
    table: Callable[[], tables.Table]
    rounds: int
    trees: int
    commands: tuple[str, ...] = USUAL
    forests: tuple[str, ...] = ("sklearnex", "sklearn")
    """The peers' packages. A script uses the first, with which it is quicker."""
    describer: str = "polars"
    """The quicker at `describe`, which in polars takes time as the square of the columns."""


CASES = {
    "small": Case(
        "300×21",
        partial(with_categories, 300, 5),
        100,
        100,
        (*USUAL, "predict-forest", "explain", "describe", "folds", *FORMATS, "import"),
        ("sklearn", "sklearnex"),
    ),
    "large": Case(
        "3M×20",
        partial(tables.binary, 3_000_000, 20, 20_000),
        10,
        2,
        (*USUAL, "describe"),
        ("sklearnex",),
    ),
    "wide": Case(
        "5k×2,000",
        partial(tables.binary, 5_000, 2_000, 2_000),
        10,
        10,
        (*USUAL, "describe"),
        describer="pandas",
    ),
    "classes": Case(
        "20k×20, 100 classes",
        partial(tables.multiclass, 20_000, 100, 20, 20_000),
        3,
        10,
        (*USUAL[:2], "predict-forest", "explain"),
    ),
    "categories": Case(
        "100k×21, 10,000 categories",
        partial(with_categories, 100_000, 10_000),
        30,
        10,
        (*USUAL, "folds", "onnx"),
    ),
    "text": Case(
        "20k×30,000, sparse",
        partial(tables.sparse, 20_000, 30_000, 50, 20_000),
        30,
        10,
        (*USUAL, "predict-forest"),
        ("sklearn",),
    ),
    "busy": Case("100k×20, one core busy", partial(tables.binary, 100_000, 20, 20_000), 30, 10, USUAL[:2]),
}


def write_table(table: tables.Table, folder: Path) -> tuple[Path, Path]:
    """The training rows as a file, and the first of them as another."""
    if not isinstance(table.train, np.ndarray):
        from sklearn.datasets import dump_svmlight_file

        dump_svmlight_file(table.train, table.train_target, str(folder / "table.svm"))
        return folder / "table.svm", folder / "table.svm"
    frame = pl.from_numpy(table.train, orient="row").rename(lambda name: name.replace("column_", "x"))
    frame = frame.with_columns(
        *(pl.format("c{}", pl.col(f"x{at}").cast(int)).alias(f"x{at}") for at in table.categorical),
        y=table.train_target.astype(int),
    )
    frame.write_csv(folder / "table.csv", float_precision=4)
    frame.head(EXPLAINED_ROWS).write_csv(folder / "first.csv", float_precision=4)
    return folder / "table.csv", folder / "first.csv"


def command_lines(case: Case, data: Path, first: Path) -> dict[str, tuple[str, str, list[Any], list[Any]]]:
    """By name: a title, the peer's name, Sapwood's arguments and the script's."""
    given = [
        f"data={data}",
        *["target=y"] * (data.suffix == ".csv"),
        "task=classification",
        f"n_jobs={THREADS}",
    ]
    boost = ["train", "boosting", *given, f"n_estimators={case.rounds}", "early_stopping_rounds=0"]
    grow = ["train", "forest", *given, f"n_estimators={case.trees}", "name=forest"]
    output, library = ["-o", data.with_name("ours.csv")], case.forests[0]
    peer = {"sklearn": "scikit-learn", "sklearnex": "intelex"}[library]
    exports = {
        format: (
            f"export {format}",
            "LightGBM, own format",
            ["export", "boosting", "--format", format, "-o", data.with_name(file)],
            ["export", first],
        )
        for format, file in FORMATS.items()
    }
    return exports | {
        "boosting": (
            f"train {case.rounds} rounds",
            "LightGBM",
            [*boost, "name=boosting"],
            ["boosting", data, case.rounds],
        ),
        "folds": (
            "train with 5 folds",
            "LightGBM",
            [*boost, "folds=5", "name=folds"],
            ["folds", data, case.rounds],
        ),
        "forest": (f"train {case.trees} trees", peer, grow, ["forest", data, case.trees, library]),
        "predict": (
            "predict, boosting",
            "LightGBM",
            ["predict", "boosting", data, *output],
            ["predict", data],
        ),
        "predict-forest": (
            "predict, forest",
            peer,
            ["predict", "forest", data, *output],
            ["predict_forest", data],
        ),
        "explain": (
            "predict --explain",
            "LightGBM",
            ["predict", "boosting", first, "--explain", *output],
            ["explain", first],
        ),
        "describe": (
            "describe",
            case.describer,
            ["describe", data, "target=y"],
            ["describe", data, case.describer],
        ),
        "import": ("import", "LightGBM", ["import", data.with_name("lightgbm.txt")], ["load", data]),
    }


def seconds_of(arguments: list[Any], workspace: Path) -> float:
    """A training run parses its file afresh, and its worker has left before anything else is timed."""
    if "train" in arguments:
        shutil.rmtree(workspace / "cache", ignore_errors=True)
    environment, start = os.environ | {"SAPWOOD_WORKSPACE": str(workspace)}, time.perf_counter()
    done = subprocess.run(
        list(map(str, arguments)), env=environment, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    while any(str(workspace) in " ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])):
        time.sleep(0.02)
    return seconds


def own_seconds(arguments: list[Any], workspace: Path) -> float:
    """Timed again if it had kernels to compile, which startup.py measures."""
    start = time.time()
    seconds = seconds_of([SAPWOOD, *arguments], workspace)
    if all(kernel.stat().st_mtime < start for kernel in Path(engines.__file__).parent.rglob("*.nbc")):
        return seconds
    if arguments[0] == "train":
        seconds_of([SAPWOOD, "delete", arguments[-1].removeprefix("name=")], workspace)
    return seconds_of([SAPWOOD, *arguments], workspace)


@contextmanager
def busy_core(wanted: bool) -> Iterator[None]:
    spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"]) if wanted else None
    try:
        yield
    finally:
        if spinner:
            spinner.kill()
            spinner.wait()


@cache
def table_of(name: str) -> tables.Table:
    return CASES[name].table()


def commands(name: str, only: list[str]) -> Iterator[list[Any]]:
    case = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        lines = command_lines(case, *write_table(table_of(name), Path(folder)))
        workspace = Path(folder) / "workspace"
        with busy_core(name == "busy"):
            for title, peer, ours, theirs in (lines[key] for key in case.commands if not only or key in only):
                own = own_seconds(ours, workspace)
                other = seconds_of([sys.executable, SCRIPTS, *theirs], workspace)
                yield [
                    case.title,
                    title,
                    f"{own:.2f}",
                    f"{other:.2f}",
                    peer,
                    at_least(other / own, 1, "{:.2f}×"),
                ]


def estimators(name: str) -> list[Any]:
    case, table = CASES[name], table_of(name)
    classes = {"sapwood": engines.ForestClassifier}
    classes |= {peer: __import__(f"{peer}.ensemble").ensemble.RandomForestClassifier for peer in case.forests}
    forests = {
        key: cls(n_estimators=case.trees, max_features="sqrt", n_jobs=THREADS, random_state=0)
        for key, cls in classes.items()
    }
    fits = {key: partial(forest.fit, table.train, table.train_target) for key, forest in forests.items()}
    fits["sapwood"] = partial(fits["sapwood"], categorical=table.categorical)
    for fit in fits.values():
        fit.func(table.train[:100], table.train_target[:100], **fit.keywords).predict_proba(table.test)
    with busy_core(name == "busy"):
        fitted = interleaved(fits, 9 if name == "small" else 1)
        predicted = interleaved(
            {key: partial(forest.predict_proba, table.test) for key, forest in forests.items()}, 9
        )
    row: list[Any] = [case.title, case.trees]
    for times in (fitted, predicted):
        own, other = times["sapwood"][0], min(times[peer][0] for peer in case.forests)
        row += [f"{own:.3g}", f"{other:.3g}", at_least(other / own, 1, "{:.2f}×")]
    errors = {
        key: np.mean(forest.classes_[predicted[key][1].argmax(axis=1)] != table.test_target)
        for key, forest in forests.items()
    }
    return [*row, f"{errors['sapwood']:.3f}", f"{min(errors[peer] for peer in case.forests):.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    choices = [*CASES["small"].commands, "estimators"]
    parser.add_argument(
        "--only", nargs="+", default=[], choices=choices, help="Prediction needs its training too."
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.only != ["estimators"]:
        header = ["Table", "Command", "Sapwood, s", "Script, s", "Script uses", "Script ÷ Sapwood"]
        print_table(header, (row for name in arguments.cases for row in commands(name, arguments.only)))
    if not arguments.only or "estimators" in arguments.only:
        timings = [
            f"{step}: {column}"
            for step in ("Fit", "Predict")
            for column in ("Sapwood, s", "faster peer, s", "ratio")
        ]
        print_table(
            ["Table", "Trees", *timings, "Error", "Better peer's error"], map(estimators, arguments.cases)
        )


if __name__ == "__main__":
    main()
