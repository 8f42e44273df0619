"""Forests beside scikit-learn and scikit-learn-intelex.

python benchmarks/forest.py [CASE ...]
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tables
from measure import THREADS, at_least, at_most, interleaved, print_table

from sapwood.engines import ForestClassifier, ForestRegressor, metrics


class Case(NamedTuple):
    title: str
    table: Callable[[], tables.Table]
    classify: bool = True
    repeats: int = 1
    target: float = 2
    """How many times as fast as the faster peer the fit is to be."""


CASES = {
    "binary": Case(
        "100k×28, 2 classes", partial(tables.binary, 100_000, test_rows=50_000), repeats=3, target=4
    ),
    "regression": Case(
        "100k×28, regression", partial(tables.regression, 100_000, test_rows=50_000), classify=False
    ),
    "classes": Case("100k×28, 10 classes", partial(tables.multiclass, 100_000, 10, test_rows=50_000)),
    "small": Case("5k×20, 2 classes", partial(tables.binary, 5_000, 20, test_rows=50_000), repeats=3),
    "large": Case("1M×28, 2 classes", partial(tables.binary, 1_000_000, test_rows=50_000)),
}


def contenders(case: Case, trees: int) -> dict[str, Any]:
    import sklearn.ensemble
    import sklearnex.ensemble

    name = "RandomForestClassifier" if case.classify else "RandomForestRegressor"
    classes = {
        "Sapwood": ForestClassifier if case.classify else ForestRegressor,
        "intelex": getattr(sklearnex.ensemble, name),
        "scikit-learn": getattr(sklearn.ensemble, name),
    }
    settings = {"max_features": "sqrt" if case.classify else 1 / 3, "n_jobs": THREADS, "random_state": 0}
    return {name: cls(n_estimators=trees, **settings) for name, cls in classes.items()}


def compare(case: Case) -> tuple[list[Any], list[Any]]:
    """A row on fitting and a row on predicting."""
    table, method = case.table(), "predict_proba" if case.classify else "predict"
    for forest in contenders(case, 2).values():
        getattr(forest.fit(table.train[:2_000], table.train_target[:2_000]), method)(table.test)
    forests = contenders(case, 100)
    fits = {name: partial(forest.fit, table.train, table.train_target) for name, forest in forests.items()}
    slowest = {"scikit-learn": fits.pop("scikit-learn")}
    fitted = interleaved(fits, case.repeats) | interleaved(slowest, 1)
    predicted = interleaved(
        {name: partial(getattr(forest, method), table.test) for name, forest in forests.items()}
    )
    size = sum(array.nbytes for array in forests["Sapwood"].model_.to_arrays().values())
    their_size = sum(map(tree_bytes, forests["scikit-learn"].estimators_))
    loss, their_loss = (
        (brier if case.classify else metrics.mse)(table.test_target, predicted[name][1])
        for name in ("Sapwood", "scikit-learn")
    )
    fitting = [
        *race(fitted, case.target),
        at_most(loss / their_loss - 1, 0.01, "{:+.1%}"),
        at_most(size / their_size, 0.5, "{:.2f}"),
    ]
    return [case.title, *fitting], [case.title, *race(predicted, 2)]


def race(timings: dict[str, tuple[float, Any]], target: float) -> list[str]:
    ours, *theirs = (seconds for seconds, _ in timings.values())
    return [
        *(f"{seconds:.3f}" for seconds in (ours, *theirs)),
        at_least(min(theirs) / ours, target, "{:.2f}×"),
    ]


def brier(target: np.ndarray, chances: np.ndarray) -> float:
    """Logloss would be ruled by the few rows for which a forest's probability is exactly 0."""
    return float(np.square(chances - np.eye(chances.shape[1])[target.astype(int)]).sum(axis=1).mean())


def tree_bytes(estimator: Any) -> int:
    state = estimator.tree_.__getstate__()
    return state["nodes"].nbytes + state["values"].nbytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    warnings.simplefilter("ignore")
    fits, predictions = zip(*(compare(CASES[name]) for name in parser.parse_args().cases), strict=True)
    columns = ["Sapwood", "intelex", "scikit-learn", "Against the faster"]
    print_table(
        ["Seconds to fit", *columns, "Loss against scikit-learn's", "Size against scikit-learn's"], fits
    )
    print_table(["Seconds to predict", *columns], predictions)


if __name__ == "__main__":
    main()
