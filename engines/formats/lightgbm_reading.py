"""LightGBM's text models, read without LightGBM."""

import json
import re
import urllib.parse
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..schema import Task
from ..trees.model import Link, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, ZERO_IS_MISSING, Trees
from .foreign_schema import codes_in_use, foreign_schema, with_note
from .reshaping import ZERO_BAND, imported_trees, offsets
from .validation import check_model, check_sizes, require

OBJECTIVES: dict[str, tuple[str, Link, Task]] = {
    "regression": ("squared", "identity", "regression"),
    "regression_l1": ("absolute", "identity", "regression"),
    "huber": ("huber", "identity", "regression"),
    "fair": ("fair", "identity", "regression"),
    "mape": ("mape", "identity", "regression"),
    "quantile": ("quantile", "identity", "regression"),
    "custom": ("custom", "identity", "regression"),
    "poisson": ("poisson", "exp", "regression"),
    "gamma": ("gamma", "exp", "regression"),
    "tweedie": ("tweedie", "exp", "regression"),
    "binary": ("logistic", "sigmoid", "classification"),
    "cross_entropy": ("logistic", "sigmoid", "regression"),
    "multiclass": ("softmax", "softmax", "classification"),
    "multiclassova": ("logistic", "sigmoid", "classification"),
    "lambdarank": ("lambdarank", "identity", "ranking"),
    "rank_xendcg": ("lambdarank", "identity", "ranking"),
}
"""Sapwood's objective, link and task for each of LightGBM's."""

OPTIONS = {
    "huber": ("alpha", "huber_delta"),
    "quantile": ("alpha", "quantile"),
    "tweedie": ("tweedie_variance_power", "tweedie_power"),
}
"""An objective's option, as LightGBM and Sapwood name it."""

ON_SET, DEFAULT_LEFT, ZERO_MISSING, NAN_MISSING = 1, 2, 4, 8
"""The bits of `decision_type`. With neither of the last two, NaN is read as zero."""


def parse_lightgbm(content: bytes) -> TreeModel:
    text = content.decode("utf-8-sig").replace("\r\n", "\n")
    body, end, tail = text.partition("\nend of trees")
    require(end, "it ends too soon")
    header, *listed = map(_fields, body.split("\nTree="))
    if header["version"] not in ("v2", "v3", "v4"):
        raise InputError(f"it is in LightGBM's format {header['version']}, and Sapwood reads v2 to v4.")
    if not listed:
        raise InputError("it has no trees.")
    if any(tree.get("is_linear") == "1" for tree in listed):
        raise InputError("its leaves are linear models (linear_tree), and Sapwood's leaves are constants.")
    count, outputs = int(header["max_feature_idx"]) + 1, int(header["num_tree_per_iteration"])
    check_sizes(count, outputs)
    expected = len(header.get("tree_sizes", "").split()) or len(listed)
    require(len(listed) == expected and len(listed) % outputs == 0, "some of its trees are missing")
    name, *words = header.get("objective", "custom").split()
    if name not in OBJECTIVES or "sqrt" in words:
        raise InputError(f"Sapwood has no link function for LightGBM's objective {header['objective']!r}.")
    objective, link, task = OBJECTIVES[name]
    steepness = float(dict(word.split(":") for word in words).get("sigmoid", 1))
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", tail, re.MULTILINE))
    theirs, ours = OPTIONS.get(name, ("", ""))

    trees = _trees(listed, outputs, steepness)
    names = header["feature_names"].split(" ")
    note = urllib.parse.unquote(header["sapwood"]) if "sapwood" in header else None
    schema = foreign_schema(
        count,
        () if all(name == f"Column_{index}" for index, name in enumerate(names)) else names,
        {} if note else _categories(trees, header["feature_infos"].split(" "), settings, tail),
        task,
        range(max(outputs, 2)) if task == "classification" else (),
    )
    model = TreeModel(
        schema=schema,
        kind="forest" if "average_output" in header and link == "identity" else "boosting",
        objective=objective,
        objective_options={ours: float(settings[theirs])} if theirs in settings else {},
        base=np.zeros(outputs),
        link=link,
        trees=trees,
        average="average_output" in header,
    )
    model = with_note(model, note)
    check_model(model)
    return model


def _fields(block: str) -> dict[str, str]:
    return {key: value.strip(" \t") for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _trees(listed: list[dict[str, str]], outputs: int, steepness: float) -> Trees:
    """LightGBM lists splits and leaves apart. Here each tree's leaves follow its splits, until renumbered."""
    leaves = np.array([tree["num_leaves"] for tree in listed], np.int64)

    def joined(key: str, dtype: type, count: int | None = None) -> np.ndarray:
        values = np.array(" ".join(tree.get(key, "") for tree in listed).split(), dtype)
        require(count in (None, len(values)), f"its {key} has the wrong length")
        return values

    leaf_values = joined("leaf_value", np.float64, int(leaves.sum()))
    require(((leaves > 0) & (leaves <= len(leaf_values))).all(), "a tree has no leaves")
    starts = offsets(2 * leaves - 1)
    owner = np.repeat(np.arange(len(listed)), 2 * leaves - 1)
    is_split = np.arange(starts[-1]) - starts[owner] < leaves[owner] - 1

    def at_splits(key: str, dtype: type) -> np.ndarray:
        values = np.zeros(len(owner), dtype)
        values[is_split] = joined(key, dtype, int(is_split.sum()))
        return values

    def children(key: str) -> np.ndarray:
        child = at_splits(key, np.int64)
        return np.where(child < 0, leaves[owner] - 1 + ~child, child)

    value, rows = np.zeros(len(owner)), at_splits("internal_count", np.int64)
    value[~is_split] = leaf_values * steepness
    # Some versions leave out the count of a tree that is one leaf.
    for tree in listed:
        tree["leaf_count"] = tree.get("leaf_count") or "0"
    rows[~is_split] = joined("leaf_count", np.int64, len(leaf_values))

    decision, threshold = at_splits("decision_type", np.int64), at_splits("threshold", np.float64)
    on_set = (decision & ON_SET) > 0
    # The band that LightGBM reads as zero goes whole to one side.
    edge = np.where(threshold < 0, np.nextafter(-ZERO_BAND, -1), ZERO_BAND)
    threshold = np.where(~on_set & (np.abs(threshold) <= ZERO_BAND), edge, threshold)
    missing_left = (
        np.where(decision & (ZERO_MISSING | NAN_MISSING), decision & DEFAULT_LEFT, threshold >= 0) > 0
    )
    flags = missing_left * MISSING_LEFT | ((decision & ZERO_MISSING) > 0) * ZERO_IS_MISSING

    set_sizes = [np.diff(np.array(tree.get("cat_boundaries", "0").split(), np.int64)) for tree in listed]
    set_counts = np.array([len(sizes) for sizes in set_sizes])
    in_range = (threshold >= 0) & (threshold < set_counts[owner]) & (threshold == np.floor(threshold))
    require(in_range[on_set].all(), "a split is on a set that does not exist")
    trees = Trees(
        starts=starts,
        step=np.arange(len(listed)) // outputs + 1,
        output=np.arange(len(listed)) % outputs,
        weight=np.ones(len(listed)),
        feature=np.where(is_split, at_splits("split_feature", np.int32), LEAF),
        threshold=np.where(on_set, threshold + offsets(set_counts)[owner], threshold),
        left=children("left_child"),
        flags=np.where(on_set, CATEGORICAL, flags),
        value=value[:, np.newaxis],
        # LightGBM's explanations weigh branches by their rows, not by their hessians.
        cover=rows,
        rows=rows,
        gain=at_splits("split_gain", np.float64),
        set_starts=offsets(np.concatenate(set_sizes)),
        set_words=joined("cat_threshold", np.uint32),
    )
    return imported_trees(trees, children("right_child"))


def _categories(
    trees: Trees, ranges: list[str], settings: dict[str, str], tail: str
) -> dict[int, Sequence[Any]]:
    """Each category feature's values: the names that pandas gave, or else the codes themselves."""
    codes = codes_in_use(trees)
    for index, seen in enumerate(ranges):
        if seen != "none" and not seen.startswith("["):
            codes[index] = range(max(len(codes.get(index, ())), *(int(code) + 1 for code in seen.split(":"))))
    listing = re.search(r"^pandas_categorical:(.*)$", tail, re.MULTILINE)
    named = json.loads(listing[1]) if listing else None
    if not named:
        return dict(codes)
    # A category column that never varied has no range, and only the settings say where it is.
    declared = settings.get("categorical_feature", "")
    columns = sorted({*codes, *map(int, declared.split(",") if re.fullmatch(r"[0-9,]+", declared) else ())})
    if len(columns) != len(named) or any(
        len(codes.get(index, ())) > len(values) for index, values in zip(columns, named, strict=True)
    ):
        raise InputError(
            "it does not say which columns its pandas categories belong to. This happens when some are ordered, "
            "or when other columns were declared categorical. Train it with unordered category columns only."
        )
    return dict(zip(columns, named, strict=True))
