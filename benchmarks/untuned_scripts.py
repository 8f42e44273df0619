"""The short scripts that a user would write in place of each command, for untuned.py to time from start to exit.

python benchmarks/untuned_scripts.py SCRIPT TABLE [ARGUMENT ...]

Each imports only what it needs, and keeps its models beside the table.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np

THREADS = 2


def read(table: Path, width: int | None = None) -> tuple[Any, np.ndarray, list[int]]:
    """The features, the target, and which features are categories."""
    if table.suffix == ".svm":
        from sklearn.datasets import load_svmlight_file

        return *load_svmlight_file(table, n_features=width, zero_based=True), []
    import polars as pl

    frame = pl.read_csv(table)
    features = frame.drop("y")
    text = [at for at, dtype in enumerate(features.dtypes) if dtype == pl.String]
    # A script would keep a table of codes. Reading the number in a category's name is a little quicker.
    features = features.with_columns(pl.col(pl.String).str.slice(1).cast(pl.Int32))
    return features.to_numpy(), frame["y"].to_numpy(), text


def holdout(rows: int) -> tuple[np.ndarray, np.ndarray]:
    held = np.random.default_rng(0).random(rows) < 0.2
    return np.flatnonzero(~held), np.flatnonzero(held)


def write(table: Path, *blocks: np.ndarray) -> None:
    import polars as pl

    pl.from_numpy(np.column_stack(blocks), orient="row").write_csv(table.with_name("theirs.csv"))


def objective(target: np.ndarray) -> dict[str, Any]:
    classes = int(target.max()) + 1
    loss = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    return loss | {"num_threads": THREADS, "verbose": -1}


def booster(table: Path) -> Any:
    import lightgbm

    return lightgbm.Booster(model_file=table.with_name("lightgbm.txt"))


def boosting(table: Path, rounds: str) -> None:
    import lightgbm

    features, target, text = read(table)
    train, valid = holdout(len(target))
    rows = lightgbm.Dataset(features[train], target[train], categorical_feature=text)
    held = lightgbm.Dataset(features[valid], target[valid], reference=rows)
    lightgbm.train(objective(target), rows, int(rounds), [held]).save_model(table.with_name("lightgbm.txt"))


def folds(table: Path, rounds: str) -> None:
    import lightgbm

    features, target, text = read(table)
    rows = lightgbm.Dataset(features, target, categorical_feature=text, free_raw_data=False)
    lightgbm.cv(objective(target), rows, int(rounds), nfold=5)
    lightgbm.train(objective(target), rows, int(rounds)).save_model(table.with_name("final.txt"))


def forest(table: Path, trees: str, library: str) -> None:
    ensemble = __import__(f"{library}.ensemble").ensemble
    features, target, _ = read(table)
    train, valid = holdout(len(target))
    model = ensemble.RandomForestClassifier(int(trees), n_jobs=THREADS).fit(features[train], target[train])
    print(model.score(features[valid], target[valid]))
    with table.with_name("forest.pickle").open("wb") as file:
        pickle.dump(model, file, 5)


def predict(table: Path) -> None:
    model = booster(table)
    write(table, model.predict(read(table, model.num_feature())[0], num_threads=THREADS))


def predict_forest(table: Path) -> None:
    with table.with_name("forest.pickle").open("rb") as file:
        model = pickle.load(file)
    write(table, model.predict_proba(read(table, model.n_features_in_)[0]))


def explain(table: Path) -> None:
    model = booster(table)
    features = read(table, model.num_feature())[0]
    chances = model.predict(features, num_threads=THREADS)
    shares = model.predict(features, pred_contrib=True, num_threads=THREADS)
    if chances.ndim == 2:
        shares = shares.reshape(*chances.shape, -1)[np.arange(len(chances)), chances.argmax(axis=1)]
    write(table, chances, shares if isinstance(shares, np.ndarray) else shares.toarray())


def describe(table: Path, library: str) -> None:
    print(__import__(library).read_csv(table).describe())


def export(table: Path) -> None:
    """Save the model again, and check the copy on some rows."""
    import lightgbm

    model, copy = booster(table), table.with_name("copy.txt")
    model.save_model(copy)
    features = read(table, model.num_feature())[0]
    assert np.allclose(model.predict(features), lightgbm.Booster(model_file=copy).predict(features))


def load(table: Path) -> None:
    booster(table)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
