"""XGBoost's JSON and UBJSON models, read without XGBoost."""

import itertools
import json
from typing import Any

import numpy as np

from ..boosting.linear_model import LinearModel
from ..errors import InputError
from ..schema import Task
from ..trees.model import Link, TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, Trees
from ..trees.precision import upper_edge
from .foreign_schema import codes_in_use, foreign_schema, with_note
from .reshaping import imported_trees, offsets, pack_sets
from .ubjson import decode_ubjson
from .validation import check_model, check_sizes, require

OBJECTIVES: dict[str, tuple[str, Link, Task]] = {
    "reg:squarederror": ("squared", "identity", "regression"),
    "reg:linear": ("squared", "identity", "regression"),
    "reg:squaredlogerror": ("squared_log", "identity", "regression"),
    "reg:absoluteerror": ("absolute", "identity", "regression"),
    "reg:pseudohubererror": ("huber", "identity", "regression"),
    "reg:quantileerror": ("quantile", "identity", "regression"),
    "count:poisson": ("poisson", "exp", "regression"),
    "reg:gamma": ("gamma", "exp", "regression"),
    "reg:tweedie": ("tweedie", "exp", "regression"),
    "survival:cox": ("cox", "exp", "regression"),
    "survival:aft": ("aft", "exp", "regression"),
    "binary:logistic": ("logistic", "sigmoid", "classification"),
    "reg:logistic": ("logistic", "sigmoid", "regression"),
    "binary:logitraw": ("logit", "identity", "regression"),
    "multi:softprob": ("softmax", "softmax", "classification"),
    "multi:softmax": ("softmax", "softmax", "classification"),
    "rank:ndcg": ("lambdarank", "identity", "ranking"),
    "rank:map": ("lambdarank", "identity", "ranking"),
    "rank:pairwise": ("pairwise", "identity", "ranking"),
}
"""Sapwood's objective, link and task for each of XGBoost's."""

OPTIONS = {
    "reg:pseudohubererror": ("pseudo_huber_param", "huber_slope", "huber_delta", 1.0),
    "reg:quantileerror": ("quantile_loss_param", "quantile_alpha", "quantile", 0.5),
    "reg:tweedie": ("tweedie_regression_param", "tweedie_variance_power", "tweedie_power", 1.5),
}
"""Where XGBoost keeps an objective's option, its name there, its name in Sapwood, and its default."""


def parse_xgboost(content: bytes) -> TableModel:
    # The standard parser, because XGBoost writes NaN and Infinity. UBJSON's first key starts with its length.
    document = decode_ubjson(content) if content[:2] in (b"{L", b"{i", b"{U") else json.loads(content)
    if "learner" not in document:
        raise InputError("it is JSON, but not a model that XGBoost's save_model wrote.")
    if document["version"][0] > 3:
        raise InputError(f"XGBoost {document['version'][0]} wrote it, and Sapwood reads versions 1 to 3.")
    learner = document["learner"]
    booster, sizes, attributes = (
        learner["gradient_booster"],
        learner["learner_model_param"],
        learner["attributes"],
    )
    count = int(sizes["num_feature"])
    outputs = max(int(sizes["num_class"]), int(sizes.get("num_target", 1)))
    check_sizes(count, outputs)
    name = learner["objective"]["name"]
    if name not in OBJECTIVES:
        raise InputError(f"Sapwood has no link function for XGBoost's objective {name!r}.")
    objective, link, task = OBJECTIVES[name]
    if link == "sigmoid" and outputs > 1:
        # Each output is a label of its own, not one of several classes.
        task = "regression"
    classes = range(max(outputs, 2)) if task == "classification" else ()
    names = learner.get("feature_names", ())
    fields: dict[str, Any] = {
        "kind": "boosting",
        "objective": objective,
        "objective_options": _options(learner["objective"]),
        "link": link,
        "base": _base(sizes["base_score"], link, outputs),
    }
    stored = booster.get("gbtree", booster)["model"]
    if booster["name"] == "gblinear":
        weights = np.array(stored["weights"], np.float32).reshape(1, count + 1, outputs)
        schema = foreign_schema(count, names, {}, task, classes)
        # XGBoost's linear booster starts every output from the first one's intercept.
        fields["base"][:] = fields["base"][0]
        intercepts = weights[:, -1].astype(np.float64)
        model = LinearModel(schema=schema, coefficients=weights[:, :-1], intercepts=intercepts, **fields)
    else:
        trees = _trees(stored, booster.get("weight_drop"), outputs)
        categories = codes_in_use(trees) | _categories(stored.get("cats", {}).get("enc", ()))
        schema = foreign_schema(count, names, categories, task, classes, "missing")
        best = int(attributes["best_iteration"]) + 1 if "best_iteration" in attributes else None
        model = TreeModel(schema=schema, trees=trees, best_step=best, **fields)
    model = with_note(model, attributes.get("sapwood"))
    check_model(model)
    return model


def _numbers(text: str) -> np.ndarray:
    return np.array(text.strip("[]()").split(","), np.float32).astype(np.float64)


def _options(objective: dict[str, Any]) -> dict[str, float]:
    if objective["name"] not in OPTIONS:
        return {}
    section, theirs, ours, default = OPTIONS[objective["name"]]
    return {ours: round(float(_numbers(objective.get(section, {}).get(theirs, str(default)))[0]), 7)}


def _base(text: str, link: Link, outputs: int) -> np.ndarray:
    """XGBoost stores its intercept after the link, except for softmax."""
    score = np.broadcast_to(_numbers(text), outputs).copy()
    if link == "sigmoid":
        return np.log(score / (1 - score))
    return np.log(score) if link == "exp" else score


def _trees(stored: dict[str, Any], weights: Any, outputs: int) -> Trees:
    listed = stored["trees"]
    if not listed:
        raise InputError("it has no trees.")

    def joined(key: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.asarray(tree[key], dtype) for tree in listed])

    starts = offsets([len(tree["left_children"]) for tree in listed])
    left, right = joined("left_children", np.int64), joined("right_children", np.int64)
    condition = joined("split_conditions", np.float32)
    threshold = upper_edge(np.nextafter(condition, np.float32(-np.inf)))
    on_set, sets = np.zeros(len(left), bool), []
    for start, tree in zip(starts, listed, strict=False):
        codes = np.asarray(tree.get("categories", ()), np.int64)
        places = (tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes"))
        for node, first, size in zip(*places, strict=True):
            on_set[start + node], threshold[start + node] = True, len(sets)
            sets.append(codes[first : first + size])
    if "split_type" in listed[0]:
        require(((joined("split_type", bool) == on_set) | (left == -1)).all(), "a split lacks its categories")
    set_starts, set_words = pack_sets(sets)
    has_vectors = int(listed[0]["tree_param"]["size_leaf_vector"]) > 1
    # XGBoost sends a set's members right, and Sapwood left.
    trees = Trees(
        starts=starts,
        step=_steps(stored, 1 if has_vectors else outputs),
        output=np.asarray(stored["tree_info"], np.int32),
        weight=np.ones(len(listed)) if weights is None else np.asarray(weights, np.float32),
        feature=np.where(left == -1, LEAF, joined("split_indices", np.int64)),
        threshold=threshold,
        left=np.where(on_set, right, left),
        flags=(joined("default_left", bool) ^ on_set) * MISSING_LEFT | on_set * CATEGORICAL,
        value=_vector_values(listed, outputs) if has_vectors else condition[:, np.newaxis],
        cover=joined("sum_hessian", np.float32) if "sum_hessian" in listed[0] else np.zeros(len(left)),
        rows=np.zeros(len(left)),
        gain=joined("loss_changes", np.float32) if "loss_changes" in listed[0] else np.zeros(len(left)),
        set_starts=set_starts,
        set_words=set_words,
    )
    return imported_trees(trees, np.where(on_set, left, right))


def _steps(stored: dict[str, Any], groups: int) -> np.ndarray:
    trees = np.arange(len(stored["trees"]))
    if "iteration_indptr" in stored:
        return np.searchsorted(np.asarray(stored["iteration_indptr"], np.int64), trees, side="right")
    return trees // (groups * int(stored["gbtree_model_param"].get("num_parallel_tree", 1))) + 1


def _vector_values(listed: list[dict[str, Any]], outputs: int) -> np.ndarray:
    parts = []
    for tree in listed:
        values = np.array(tree["base_weights"], np.float32).reshape(-1, outputs)
        if "leaf_weights" in tree:
            # From XGBoost 3.2, a leaf's right child is its place among the leaves.
            is_leaf = np.asarray(tree["left_children"]) == -1
            leaves = np.asarray(tree["leaf_weights"], np.float32).reshape(-1, outputs)
            values = np.zeros((len(is_leaf), outputs), np.float32)
            values[is_leaf] = leaves[np.asarray(tree["right_children"])[is_leaf]]
        parts.append(values[: len(tree["left_children"])])
    return np.concatenate(parts)


def _categories(columns: list[dict[str, Any]]) -> dict[int, list[Any]]:
    """The categories' own values, which XGBoost stores from version 3.1."""
    categories = {}
    for index, column in enumerate(columns):
        if "offsets" not in column:
            categories[index] = np.asarray(column["values"]).tolist()
        elif len(column["offsets"]):
            text = np.asarray(column["values"], np.int64).astype(np.uint8).tobytes()
            try:
                categories[index] = [text[a:b].decode() for a, b in itertools.pairwise(column["offsets"])]
            except UnicodeDecodeError:
                raise InputError(
                    f"the category names of feature {index} are cut short, as XGBoost cuts names from pandas "
                    "that are not ASCII. Train it from polars, or on ASCII names."
                ) from None
    return categories
