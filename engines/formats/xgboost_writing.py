"""A model as XGBoost's JSON, and that file run by XGBoost."""

import itertools
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..boosting.linear_model import LinearModel
from ..errors import InputError
from ..schema import Schema
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT
from ..trees.precision import floor32
from .foreign_schema import category_values, schema_note
from .reshaping import diverts_zero, named_side, offsets, owners, parents, renumbered, summed_scalars
from .ubjson import encode_ubjson
from .usage import feature_lines, frame_lines, meaning_comment
from .xgboost_reading import OBJECTIVES, OPTIONS

_LARGEST = np.finfo(np.float32).max
_NO_PARENT = 2**31 - 1
_INT64_CATEGORIES = 15
_BY_LINK = {
    "identity": "reg:squarederror",
    "sigmoid": "binary:logistic",
    "softmax": "multi:softprob",
    "exp": "count:poisson",
}
_SECTIONS = {
    "count": ("poisson_regression_param", {"max_delta_step": "0.7"}),
    "rank": ("lambdarank_param", {}),
}


def write_xgboost(model: TableModel, path: Path) -> None:
    schema = model.schema
    if isinstance(model, TreeModel):
        model = _dithered(summed_scalars(model)) if model.average else summed_scalars(model)
        booster = _tree_booster(model)
    else:
        assert isinstance(model, LinearModel)
        booster = _linear_booster(model)
    outputs, is_softmax = len(model.base), model.link == "softmax"
    learner = {
        "attributes": {"sapwood": schema_note(model)},
        "feature_names": schema.names if schema.named else [],
        "feature_types": ["float" if f.categories is None else "c" for f in schema.features],
        "gradient_booster": booster,
        "learner_model_param": {
            # The score whose margin is zero. The real intercept is in the booster, where float32 harms it less.
            "base_score": {"sigmoid": "0.5", "exp": "1"}.get(model.link, "0"),
            "boost_from_average": "0",
            "num_class": str(outputs if is_softmax else 0),
            "num_feature": str(len(schema.features)),
            "num_target": str(1 if is_softmax else outputs),
        },
        "objective": _objective(model, outputs),
    }
    # XGBoost tells the two encodings apart by the suffix.
    encode = encode_ubjson if path.suffix == ".ubj" else msgspec.json.encode
    path.write_bytes(encode({"learner": learner, "version": [3, 1, 0]}))


def run_xgboost(path: Path, model: TableModel, matrix: np.ndarray) -> tuple[np.ndarray, None]:
    import xgboost

    with warnings.catch_warnings(action="ignore"):
        booster = xgboost.Booster(model_file=path)
        # XGBoost refuses infinity, so a number beyond every finite threshold stands in for it.
        limit = np.nextafter(_LARGEST, 0)
        rows = xgboost.DMatrix(np.clip(matrix, -limit, limit))
        return booster.predict(rows, validate_features=False), None


def xgboost_usage(model: TableModel, path: Path) -> list[str]:
    schema = model.schema
    has_categories = any(feature.categories is not None for feature in schema.features)
    coding = [
        "for feature in json.loads(booster.attr('sapwood'))['schema']['features']:",
        "    if codes := {name: code for code, name in enumerate(feature.get('categories', []))}:",
        "        rows[feature['name']] = rows[feature['name']].map(lambda x: codes.get(x, -1), na_action='ignore')",
    ]
    return [
        f"import {'json, ' if has_categories else ''}numpy, pandas, xgboost",
        f"booster = xgboost.Booster(model_file={str(path)!r})",
        *frame_lines(schema),
        *(coding if has_categories else []),
        *feature_lines(schema),
        "matrix = xgboost.DMatrix(numpy.asarray(rows, float))",
        "predictions = booster.predict(matrix, validate_features=False)" + meaning_comment(schema),
    ]


def _objective(model: TableModel, outputs: int) -> dict[str, Any]:
    """The same objective where XGBoost has it. Prediction needs only its link."""
    alike = (
        name for name, ours in OBJECTIVES.items() if ours == (model.objective, model.link, model.schema.task)
    )
    name = next(alike, _BY_LINK[model.link])
    if name.startswith("survival") or (outputs > 1 and model.link == "identity"):
        name = _BY_LINK[model.link]
    section, values = _SECTIONS.get(name.partition(":")[0], ("reg_loss_param", {"scale_pos_weight": "1"}))
    if name in OPTIONS:
        section, theirs, ours, default = OPTIONS[name]
        values = {theirs: str(model.objective_options.get(ours, default))}
    elif model.link == "softmax":
        section, values = "softmax_multiclass_param", {"num_class": str(outputs)}
    # Before version 2, XGBoost needed ranking's settings under another name.
    return {"name": name, section: values} | ({"lambda_rank_param": {}} if name.startswith("rank") else {})


def _linear_booster(model: LinearModel) -> dict[str, Any]:
    if any(feature.categories is not None for feature in model.schema.features):
        raise InputError("XGBoost's linear booster cannot take categories. Try ONNX or Python.")
    weights = np.vstack([model.slopes, model.offset]).ravel().tolist()
    return {"name": "gblinear", "model": {"boosted_rounds": model.steps, "weights": weights}}


def _dithered(model: TreeModel) -> TreeModel:
    """A forest whose leaves XGBoost can add up in float32 without drifting.

    Trees that agree add the same number again and again, and every addition would round the same way. Instead each
    leaf is rounded to a step that such a sum can hold, up in some trees and down in others, so that errors cancel.
    """
    trees = model.trees
    # Shrunk by a hair, so that a sum that only just reaches 1 gets the finer step of the numbers below it.
    step = np.ldexp(1.0, np.frexp(trees.value * model.steps * (1 - 1e-9))[1] - 24)
    # Multiples of the golden ratio spread evenly between 0 and 1.
    dither = (trees.step * (5**0.5 - 1) / 2 % 1)[owners(trees), np.newaxis]
    return replace(model, trees=trees._replace(value=np.floor(trees.value / step + dither) * step))


def _tree_booster(model: TreeModel) -> dict[str, Any]:
    trees, schema = model.trees, model.schema
    if diverts_zero(trees).any():
        raise InputError(
            "XGBoost cannot treat zero as a missing value, as this model does. Try ONNX or Python."
        )
    # XGBoost sends the categories that a split lists right, and all others, unseen ones too, left.
    swapped = trees.flags & (CATEGORICAL | UNSEEN_LEFT) == CATEGORICAL
    flags = trees.flags ^ (swapped * MISSING_LEFT)
    trees = renumbered(trees._replace(left=trees.left + swapped, flags=flags), trees.left + ~swapped)
    is_leaf, on_set, parent = trees.feature == LEAF, (trees.flags & CATEGORICAL) > 0, parents(trees)
    with np.errstate(over="ignore"):
        cut = np.clip(np.nextafter(floor32(trees.threshold), np.float32(np.inf)), -_LARGEST, _LARGEST)
    value = trees.value[:, 0]
    if np.abs(value).max() > _LARGEST:
        raise InputError("This model's values are too large for XGBoost's float32. Try LightGBM or ONNX.")
    columns = {
        "base_weights": value,
        "default_left": trees.flags & MISSING_LEFT,
        "left_children": np.where(is_leaf, -1, trees.left),
        "loss_changes": np.nan_to_num(trees.gain),
        "parents": np.where(parent < 0, _NO_PARENT, parent - trees.starts[owners(trees)]),
        "right_children": np.where(is_leaf, -1, trees.left + 1),
        "split_conditions": np.where(is_leaf, value, np.where(on_set, 0, cut)),
        "split_indices": np.where(is_leaf, 0, trees.feature),
        "split_type": on_set.astype(np.uint8),
        "sum_hessian": np.nan_to_num(trees.cover),
    }
    listed = []
    for index, (start, end) in enumerate(itertools.pairwise(trees.starts.tolist())):
        nodes = np.flatnonzero(on_set[start:end]).tolist()
        sets = [named_side(trees, start + node, schema).tolist() for node in nodes]
        sizes = [len(members) for members in sets]
        tree = {key: column[start:end].tolist() for key, column in columns.items()}
        listed.append(
            tree
            | {
                "id": index,
                "categories": list(itertools.chain(*sets)),
                "categories_nodes": nodes,
                "categories_segments": offsets(sizes)[:-1].tolist(),
                "categories_sizes": sizes,
                "tree_param": {
                    "num_deleted": "0",
                    "num_feature": str(len(schema.features)),
                    "num_nodes": str(end - start),
                    "size_leaf_vector": "1",
                },
            }
        )
    parallel = max(len(listed) // (model.steps * len(model.base)), 1)
    stored = {
        "cats": _category_names(schema),
        "gbtree_model_param": {"num_parallel_tree": str(parallel), "num_trees": str(len(listed))},
        "iteration_indptr": np.searchsorted(trees.step, np.arange(model.steps + 1), side="right").tolist(),
        "tree_info": trees.output.tolist(),
        "trees": listed,
    }
    return {"name": "gbtree", "model": stored}


def _category_names(schema: Schema) -> dict[str, Any]:
    """With these, XGBoost matches a data frame's categories by name. Without, it would trust their order."""
    if all(feature.categories is None for feature in schema.features):
        return {"enc": [], "feature_segments": [], "sorted_idx": []}
    columns, order = [], []
    for feature in schema.features:
        values = category_values(feature.categories or ())
        if values and isinstance(values[0], int):
            columns.append({"type": _INT64_CATEGORIES, "values": values})
        else:
            values = [name.encode() for name in values]
            text = np.frombuffer(b"".join(values), np.int8).tolist()
            columns.append(
                {"offsets": offsets(list(map(len, values))).tolist() if values else [], "values": text}
            )
        order += sorted(range(len(values)), key=values.__getitem__)
    segments = offsets([len(feature.categories or ()) for feature in schema.features])
    return {"enc": columns, "feature_segments": segments.tolist(), "sorted_idx": order}
