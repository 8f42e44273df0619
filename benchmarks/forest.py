"""Forests beside scikit-learn and scikit-learn-intelex.

python benchmarks/forest.py [CASE ...] [--repeats N]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tables
from measure import THREADS, interleaved, print_table

from sapwood.engines import ForestClassifier, ForestRegressor, metrics


class Case(NamedTuple):
    title: str
    table: Callable[[], tables.Table]
    trees: int = 100
    classify: bool = True


CASES = {
    "binary": Case("100k×28, 2 classes", partial(tables.binary, 100_000, test_rows=50_000)),
    "regression": Case(
        "100k×28, regression", partial(tables.regression, 100_000, test_rows=50_000), classify=False
    ),
    "classes": Case("100k×28, 10 classes", partial(tables.multiclass, 100_000, 10, test_rows=50_000)),
    "small": Case("5k×20, 2 classes", partial(tables.binary, 5_000, 20, test_rows=50_000)),
    "large": Case(
        "1M×28, 2 classes, 10 trees", partial(tables.binary, 1_000_000, test_rows=50_000), trees=10
    ),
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


def compare(case: Case, repeats: int) -> Iterator[list[Any]]:
    table, method = case.table(), "predict_proba" if case.classify else "predict"
    for forest in contenders(case, 2).values():
        getattr(forest.fit(table.train[:2_000], table.train_target[:2_000]), method)(table.test)
    forests = contenders(case, case.trees)
    fits = {name: partial(forest.fit, table.train, table.train_target) for name, forest in forests.items()}
    slowest = {"scikit-learn": fits.pop("scikit-learn")}
    fitted = interleaved(fits, repeats) | interleaved(slowest, 1)
    predicted = interleaved(
        {name: partial(getattr(forest, method), table.test) for name, forest in forests.items()}
    )
    sizes = {
        "Sapwood": sum(array.nbytes for array in forests["Sapwood"].model_.to_arrays().values()),
        "scikit-learn": sum(map(tree_bytes, forests["scikit-learn"].estimators_)),
    }
    for name in forests:
        loss = (brier if case.classify else metrics.mse)(table.test_target, predicted[name][1])
        error = metrics.error(table.test_target, predicted[name][1]) if case.classify else ""
        size = sizes[name] / 1e6 if name in sizes else ""
        yield [case.title, name, fitted[name][0], predicted[name][0], loss, error, size]
    ratios = [
        min(times[name][0] for name in ("intelex", "scikit-learn")) / times["Sapwood"][0]
        for times in (fitted, predicted)
    ]
    yield ["", "faster peer ÷ Sapwood", *(f"{ratio:.1f}×" for ratio in ratios), "", "", ""]


def brier(target: np.ndarray, chances: np.ndarray) -> float:
    """Logloss would be ruled by the few rows for which a forest's probability is exactly 0."""
    return float(np.square(chances - np.eye(chances.shape[1])[target.astype(int)]).sum(axis=1).mean())


def tree_bytes(estimator: Any) -> int:
    state = estimator.tree_.__getstate__()
    return state["nodes"].nbytes + state["values"].nbytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["Table", "Library", "Fit, s", "Predict 50k rows, s", "Brier score or MSE", "Error", "Model, MB"]
    print_table(header, (row for name in arguments.cases for row in compare(CASES[name], arguments.repeats)))


if __name__ == "__main__":
    main()
