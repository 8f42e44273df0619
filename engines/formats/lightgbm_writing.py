"""A model as LightGBM's text, and that file run by LightGBM."""

import json
import re
import urllib.parse
from pathlib import Path

import msgspec
import numpy as np

from ..errors import InputError
from ..schema import Feature, Schema
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING
from .foreign_schema import category_values, schema_note
from .lightgbm_reading import DEFAULT_LEFT, NAN_MISSING, OBJECTIVES, ON_SET, OPTIONS, ZERO_MISSING
from .reshaping import left_children, named_side, offsets, owners, pack_sets, summed_scalars
from .usage import feature_lines, frame_lines, meaning_comment

_LARGEST = np.finfo(np.float64).max
_BY_LINK = {"identity": "regression", "sigmoid": "binary", "softmax": "multiclass", "exp": "poisson"}


def write_lightgbm(model: TableModel, path: Path) -> None:
    if not isinstance(model, TreeModel):
        raise InputError("LightGBM has no linear booster. Try XGBoost, ONNX or Python.")
    schema, scalars = model.schema, summed_scalars(model)
    outputs, blocks = len(scalars.base), _tree_blocks(scalars)
    objective, settings = _objective(model, outputs)
    named = [category_values(f.categories) for f in schema.features if f.categories is not None]
    lines = [
        "tree",
        "version=v4",
        f"num_class={outputs}",
        f"num_tree_per_iteration={outputs}",
        "label_index=0",
        f"max_feature_idx={len(schema.features) - 1}",
        *([f"objective={objective}"] if objective else []),
        f"feature_names={' '.join(_names(schema))}",
        f"feature_infos={' '.join(map(_range, schema.features))}",
        f"sapwood={urllib.parse.quote(schema_note(model), safe='{}[]:,')}",
        f"tree_sizes={' '.join(str(len(block)) for block in blocks)}",
        "",
        "".join(blocks) + "end of trees",
        *(["", "parameters:", *settings, "", "end of parameters"] if settings else []),
        "",
        f"pandas_categorical:{json.dumps(named)}\n",
    ]
    path.write_bytes("\n".join(lines).encode())


def run_lightgbm(path: Path, model: TableModel, matrix: np.ndarray) -> tuple[np.ndarray, None]:
    import lightgbm

    return np.asarray(lightgbm.Booster(model_file=path).predict(matrix)), None


def lightgbm_usage(model: TableModel, path: Path) -> list[str]:
    schema = model.schema
    types = {feature.name: "category" for feature in schema.features if feature.categories is not None}
    return [
        "import lightgbm, pandas",
        f"booster = lightgbm.Booster(model_file={str(path)!r})",
        *frame_lines(schema, whole_numbers=True),
        *feature_lines(schema),
        *([f"rows = rows.astype({types!r})"] if types else []),
        "predictions = booster.predict(rows)" + meaning_comment(schema),
    ]


def _objective(model: TableModel, outputs: int) -> tuple[str, list[str]]:
    """The objective's line and settings. With no line, LightGBM returns the sums as they are."""
    if outputs > 1:
        if model.link == "exp":
            raise InputError("LightGBM has no objective with several outputs and a log link. Try ONNX.")
        names = {
            "softmax": f"multiclass num_class:{outputs}",
            "sigmoid": f"multiclassova num_class:{outputs} sigmoid:1",
        }
        return names.get(model.link, ""), []
    alike = (
        name for name, ours in OBJECTIVES.items() if ours == (model.objective, model.link, model.schema.task)
    )
    name = next(alike, _BY_LINK[model.link])
    theirs, ours = OPTIONS.get(name, ("", ""))
    settings = [f"[{theirs}: {model.objective_options[ours]}]"] if ours in model.objective_options else []
    return {"binary": "binary sigmoid:1", "custom": ""}.get(name, name), settings


def _names(schema: Schema) -> list[str]:
    """Spaces separate LightGBM's names, and it writes them into JSON unescaped."""
    if not schema.named:
        return [f"Column_{index}" for index in range(len(schema.features))]
    return [re.sub(r'[\s"\\\x00-\x1f]', "_", name) or "_" for name in schema.names]


def _range(feature: Feature) -> str:
    """The values seen in training. A model does not keep a number's range, and prediction does not need it."""
    if feature.categories is None:
        return "[-1e300:1e300]"
    return ":".join(map(str, range(-1, len(feature.categories)))) if feature.categories else "none"


def _tree_blocks(model: TreeModel) -> list[str]:
    trees, schema = model.trees, model.schema
    is_split, on_set = trees.feature != LEAF, (trees.flags & CATEGORICAL) > 0
    missing_left = (trees.flags & MISSING_LEFT) > 0
    if (on_set & (missing_left != ((trees.flags & UNSEEN_LEFT) > 0))).any():
        raise InputError(
            "LightGBM sends missing values and unseen categories the same way, and this model does not. "
            "Try XGBoost, ONNX or Python."
        )
    counts = np.bincount(trees.output, minlength=len(model.base))
    if counts.min() != counts.max():
        raise InputError("LightGBM needs the same number of trees for every class. Try XGBoost or ONNX.")
    # Its trees take turns at the outputs.
    order = np.argsort(trees.output, kind="stable").reshape(len(counts), -1).T.ravel()

    owner = owners(trees)
    splits_before, sets_before = offsets(is_split), offsets(on_set)
    split_number = splits_before[:-1] - splits_before[trees.starts[owner]]
    number = np.where(is_split, split_number, ~(np.arange(len(owner)) - trees.starts[owner] - split_number))
    # The categories that a split lists go left, and all others, with missing values, right.
    swapped, left = on_set & missing_left, left_children(trees)[is_split]
    gap = np.where(trees.flags & ZERO_IS_MISSING, ZERO_MISSING, NAN_MISSING)
    set_number = sets_before[:-1] - sets_before[trees.starts[owner]]
    value, cover = trees.value[:, 0], np.nan_to_num(trees.cover)
    # Explanations in LightGBM divide by these counts.
    rows = trees.rows if trees.rows.any() else np.clip(np.rint(cover), 1, 2**31 - 128).astype(np.int64)
    at_splits = {
        "split_feature": trees.feature[is_split],
        "split_gain": np.nan_to_num(trees.gain)[is_split],
        "threshold": np.where(on_set, set_number, np.clip(trees.threshold, -_LARGEST, _LARGEST))[is_split],
        "decision_type": np.where(on_set, ON_SET | NAN_MISSING, gap | missing_left * DEFAULT_LEFT)[is_split],
        "left_child": number[left + swapped[is_split]],
        "right_child": number[left + ~swapped[is_split]],
        "internal_value": value[is_split],
        "internal_weight": cover[is_split],
        "internal_count": rows[is_split],
    }
    at_leaves = {
        "leaf_value": value[~is_split],
        "leaf_weight": cover[~is_split],
        "leaf_count": rows[~is_split],
    }
    set_starts, words = pack_sets(
        [named_side(trees, node, schema) for node in np.flatnonzero(on_set).tolist()]
    )

    blocks = []
    for place, tree in enumerate(order):
        ends = trees.starts[tree : tree + 2]
        splits, leaves = slice(*splits_before[ends]), slice(*(ends - splits_before[ends]))
        bounds = set_starts[sets_before[ends[0]] : sets_before[ends[1]] + 1]
        fields = {key: column[splits] for key, column in at_splits.items()}
        fields |= {key: column[leaves] for key, column in at_leaves.items()}
        if len(bounds) > 1:
            fields |= {"cat_boundaries": bounds - bounds[0], "cat_threshold": words[bounds[0] : bounds[-1]]}
        lines = [f"Tree={place}", f"num_leaves={len(fields['leaf_value'])}", f"num_cat={len(bounds) - 1}"]
        lines += [f"{key}={_spaced(numbers)}" for key, numbers in fields.items()]
        blocks.append("\n".join([*lines, "is_linear=0", "shrinkage=1", "\n\n"]))
    return blocks


def _spaced(numbers: np.ndarray) -> str:
    """A JSON encoder prints exact floats many times faster than `repr`. The largest stands for infinity."""
    text = msgspec.json.encode(numbers.tolist())[1:-1].decode()
    return text.replace(",", " ").replace("1.7976931348623157e308", "inf")
