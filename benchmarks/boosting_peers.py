"""Sapwood and its peers, each given the same settings. A contender fits a table and returns its predictor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from measure import THREADS
from tables import Table

from sapwood.engines.metrics import find_metric, logloss, rmse

Predict = Callable[[Any], np.ndarray]
QUERY_ROWS = 100


@dataclass(frozen=True)
class Setup:
    """Always rate 0.1, L2 1, least leaf hessian 1, 255 bins and no sampling."""

    task: str = "binary"
    """binary, regression, multiclass or ranking."""
    depth: int = 6
    leaves: int = 0
    """If set, growth is leaf-wise with no limit on depth."""
    rounds: int = 100
    weight: np.ndarray | None = None
    group: np.ndarray | None = None
    """Query ids, sorted."""
    method: str = "hist"
    """hist, exact, dart (drop rate 0.1, never skipped), goss (0.2 and 0.1) or linear (no penalty)."""


def warm_up(fit: Callable[[Table, Setup], Predict], table: Table, setup: Setup) -> None:
    """Import the library, and load or compile its kernels."""
    head = table._replace(train=table.train[:5_000], train_target=table.train_target[:5_000])
    fit(head, replace(setup, rounds=1, depth=2, group=None if setup.group is None else setup.group[:5_000]))


def holdout_loss(table: Table, setup: Setup, predict: Predict) -> float:
    """RMSE, logloss, or 1 − NDCG@10 for queries of `QUERY_ROWS`."""
    target, outputs = table.test_target.astype(float), predict(table.test)
    if setup.task == "ranking":
        return 1 - find_metric("ndcg@10", np.arange(len(target)) // QUERY_ROWS)(target, outputs, None)
    return (rmse if setup.task == "regression" else logloss)(target, outputs)


def sapwood(table: Table, setup: Setup, policy: str = "auto") -> Predict:
    from sapwood.engines import BoostingClassifier, BoostingRanker, BoostingRegressor

    kind = {"regression": BoostingRegressor, "ranking": BoostingRanker}.get(setup.task, BoostingClassifier)
    settings = {
        "n_estimators": setup.rounds,
        "learning_rate": 0.1,
        "grow_policy": policy,
        "max_depth": 0 if setup.leaves else setup.depth,
        "max_leaves": setup.leaves,
        "reg_lambda": 1,
        "min_child_weight": 1,
        "subsample": 1,
        "max_features": 1,
        "n_jobs": THREADS,
    }
    settings |= {
        "exact": {"tree_method": "exact"},
        "dart": {"booster": "dart", "skip_drop": 0},
        "goss": {"sampling": "goss"},
        "linear": {"booster": "linear", "reg_lambda": 0},
    }.get(setup.method, {})
    model = kind(**settings)
    model.fit(table.train, table.train_target, setup.weight, group=setup.group, categorical=table.categorical)
    return getattr(model, "predict_proba", model.predict)


def sapwood_symmetric(table: Table, setup: Setup) -> Predict:
    return sapwood(table, setup, "symmetric")


def xgboost(table: Table, setup: Setup) -> Predict:
    import xgboost

    objective = {"binary": "binary:logistic", "regression": "reg:squarederror", "ranking": "rank:ndcg"}
    settings = {
        "objective": objective.get(setup.task, "multi:softprob"),
        "eta": 0.1,
        "max_depth": setup.depth,
    }
    if setup.task == "multiclass":
        settings["num_class"] = int(table.train_target.max()) + 1
    if setup.leaves:
        settings |= {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": setup.leaves}
    shared = {"max_bin": 255, "nthread": THREADS}
    settings |= {
        "exact": {"tree_method": "exact"},
        "dart": {"booster": "dart", "rate_drop": 0.1},
        "linear": {"booster": "gblinear", "updater": "coord_descent", "verbosity": 0},
    }.get(setup.method, {})
    kinds = ["c" if column in table.categorical else "q" for column in range(table.train.shape[1])]
    matrix = xgboost.QuantileDMatrix
    if setup.method in ("exact", "linear"):
        matrix, shared = xgboost.DMatrix, {"nthread": THREADS}
    rows = matrix(
        table.train,
        table.train_target,
        weight=setup.weight,
        qid=setup.group,
        feature_types=kinds if table.categorical else None,
        enable_categorical=True,
        **shared,
    )
    model = xgboost.train(settings | shared, rows, setup.rounds)
    if setup.method == "linear":
        return lambda rows: model.predict(xgboost.DMatrix(rows, nthread=THREADS))
    return model.inplace_predict


def lightgbm(table: Table, setup: Setup, quantised: bool = False) -> Predict:
    import lightgbm

    settings = {
        "objective": "lambdarank" if setup.task == "ranking" else setup.task,
        "num_class": int(table.train_target.max()) + 1 if setup.task == "multiclass" else 1,
        "learning_rate": 0.1,
        "max_depth": -1 if setup.leaves else setup.depth,
        "num_leaves": setup.leaves or 2**setup.depth,
        "lambda_l2": 1,
        "min_sum_hessian_in_leaf": 1,
        "min_data_in_leaf": 1,
        "max_bin": 255,
        "use_quantized_grad": quantised,
        "num_threads": THREADS,
        "verbose": -1,
    }
    settings |= {
        "dart": {"boosting": "dart", "skip_drop": 0, "xgboost_dart_mode": True, "uniform_drop": True},
        "goss": {"data_sample_strategy": "goss"},
    }.get(setup.method, {})
    sizes = None if setup.group is None else np.bincount(setup.group)
    rows = lightgbm.Dataset(
        table.train,
        table.train_target,
        weight=setup.weight,
        group=sizes,
        categorical_feature=list(table.categorical) or "auto",
    )
    return lightgbm.train(settings, rows, setup.rounds).predict


def lightgbm_quantised(table: Table, setup: Setup) -> Predict:
    return lightgbm(table, setup, quantised=True)


def catboost(table: Table, setup: Setup) -> Predict:
    import catboost
    import pandas as pd

    def framed(rows: Any) -> Any:
        return pd.DataFrame(rows).astype(dict.fromkeys(table.categorical, int)) if table.categorical else rows

    loss = {"binary": "Logloss", "regression": "RMSE", "multiclass": "MultiClass", "ranking": "LambdaMart"}
    settings = {
        "loss_function": loss[setup.task],
        "iterations": setup.rounds,
        "learning_rate": 0.1,
        "depth": setup.depth,
        "l2_leaf_reg": 1,
        "border_count": 254,
        "boosting_type": "Plain",
        "bootstrap_type": "No",
        "leaf_estimation_iterations": 1,
        "random_strength": 0,
        "one_hot_max_size": 255,
        "thread_count": THREADS,
        "verbose": 0,
        "allow_writing_files": False,
    }
    if setup.leaves:
        settings |= {"grow_policy": "Lossguide", "depth": 16, "max_leaves": setup.leaves}
    categories = list(table.categorical) or None
    rows = catboost.Pool(
        framed(table.train), table.train_target, categories, group_id=setup.group, thread_count=THREADS
    )
    model = catboost.CatBoost(settings).fit(rows)
    output = "Probability" if setup.task in ("binary", "multiclass") else "RawFormulaVal"
    return lambda rows: model.predict(framed(rows), output)


def onedal(table: Table, setup: Setup) -> Predict:
    """It has no leaf-wise growth, ranking, sparse input or category sets. Codes are taken as numbers."""
    import daal4py

    daal4py.daalinit(THREADS)
    settings = {
        "fptype": "float",
        "splitMethod": "exact" if setup.method == "exact" else "inexact",
        "maxIterations": setup.rounds,
        "maxTreeDepth": setup.depth,
        "shrinkage": 0.1,
        "lambda_": 1,
        "maxBins": 255,
    }
    if setup.task == "regression":
        model = (
            daal4py.gbt_regression_training(**settings)
            .compute(table.train, table.train_target[:, None])
            .model
        )
        return lambda rows: daal4py.gbt_regression_prediction(fptype="float").compute(rows, model).prediction
    classes = int(table.train_target.max()) + 1
    training = daal4py.gbt_classification_training(classes, **settings)
    model = training.compute(table.train, table.train_target[:, None]).model
    prediction = daal4py.gbt_classification_prediction(
        classes, fptype="float", resultsToEvaluate="computeClassProbabilities"
    )
    return lambda rows: prediction.compute(rows, model).probabilities
