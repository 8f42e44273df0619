"""Holdout loss with each library's default settings, on public tables that the user has downloaded.

The folder holds adult/adult.data, wine/winequality-{red,white}.csv, penguins/penguins.csv,
nsl-kdd/KDDTrain+_20Percent.arff, mushroom/agaricus.txt.train, and LightGBM's examples under lightgbm/.
"""

import json
import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import print_table
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import train_test_split

from sapwood.engines.metrics import logloss, rmse

SPLITS = 5
PEERS = ("XGBoost", "LightGBM", "CatBoost")


def _csv(name: str, target: Any, **options: Any) -> Callable[[Path], tuple[pd.DataFrame, pd.Series]]:
    def read(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
        frame = pd.read_csv(folder / name, **options)
        return frame.drop(columns=target), frame[target]

    return read


def _mushroom(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    matrix, target = load_svmlight_file(folder / "mushroom/agaricus.txt.train")
    return pd.DataFrame(matrix.toarray()), pd.Series(target)


TABLES = {
    "adult": _csv("adult/adult.data", 14, header=None, skipinitialspace=True, na_values="?"),
    "red wine": _csv("wine/winequality-red.csv", "quality", sep=";"),
    "white wine": _csv("wine/winequality-white.csv", "quality", sep=";"),
    "penguins": _csv("penguins/penguins.csv", "species"),
    "NSL-KDD": _csv("nsl-kdd/KDDTrain+_20Percent.arff", 41, header=None, comment="@"),
    "mushroom": _mushroom,
    "LightGBM binary": _csv("lightgbm/binary_classification/binary.train", 0, header=None, sep="\t"),
    "LightGBM multiclass": _csv(
        "lightgbm/multiclass_classification/multiclass.train", 0, header=None, sep="\t"
    ),
}


def holdout_loss(folder: Path, table: str, library: str, split: int, **settings: Any) -> float:
    """RMSE for wine's quality and logloss elsewhere, on a fifth of the rows."""
    frame, target = TABLES[table](folder)
    frame.columns = [f"x{index}" for index in range(frame.shape[1])]
    texts = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    frame[texts] = (
        frame[texts].fillna("missing") if library == "CatBoost" else frame[texts].astype("category")
    )
    classify = "wine" not in table
    values = pd.factorize(target, sort=True)[0] if classify else target.to_numpy(float)
    train, test, train_target, test_target = train_test_split(
        frame, values, test_size=0.2, random_state=split
    )
    model = _estimator(library, classify, texts, settings).fit(train, train_target)
    return (
        logloss(test_target, model.predict_proba(test))
        if classify
        else rmse(test_target, model.predict(test))
    )


def _estimator(library: str, classify: bool, texts: list[str], settings: dict[str, Any]) -> Any:
    module, prefix, needed = {
        "Sapwood": ("sapwood.engines", "Boosting", {}),
        "XGBoost": ("xgboost", "XGB", {"enable_categorical": True}),
        "LightGBM": ("lightgbm", "LGBM", {"verbose": -1}),
        "CatBoost": (
            "catboost",
            "CatBoost",
            {"cat_features": texts, "verbose": 0, "allow_writing_files": False},
        ),
    }[library]
    return getattr(import_module(module), prefix + ("Classifier" if classify else "Regressor"))(
        **needed, **settings
    )


def compare_defaults(folder: Path) -> None:
    """The peers take ten CPU minutes, so their losses are kept in the JSON file named by PEER_LOSSES, if set."""
    cache = Path(os.environ["PEER_LOSSES"]) if "PEER_LOSSES" in os.environ else None
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    losses = {}
    for table in TABLES:
        for library in ("Sapwood", *PEERS):
            key = f"{table}/{library}"
            if library == "Sapwood" or key not in known:
                known[key] = [holdout_loss(folder, table, library, split) for split in range(SPLITS)]
            losses.setdefault(table, []).append(float(np.mean(known[key])))
    if cache:
        cache.write_text(json.dumps(known))
    matrix = np.array(list(losses.values()))
    ratios = matrix[:, :1] / matrix[:, 1:]
    rows = [[table, *values] for table, values in losses.items()]
    rows.append(["Sapwood's loss over the peer's, mean", "", *ratios.mean(axis=0).tolist()])
    rows.append(["The same, median", "", *np.median(ratios, axis=0).tolist()])
    print_table(["Defaults", "Sapwood", *PEERS], rows)
