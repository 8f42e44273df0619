"""Checks on a model from a file. Kernels do not check their indices, so every one is checked here first."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..boosting.linear_model import LinearModel
from ..errors import InputError
from ..schema import MAX_CLASSES
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, NODE_FIELDS, Trees, no_trees

MAX_FEATURES = 5_000_000


@contextmanager
def reporting_damage(source: object) -> Iterator[None]:
    """Turn whatever a parser raises on bad content into one message that names its source."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"Cannot open {source}: {error}") from None
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{source} is damaged: {cause[:200]}. Save or copy it again.") from error


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def within(indices: np.ndarray, stop: int) -> bool:
    return not len(indices) or bool(indices.min() >= 0 and indices.max() < stop)


def check_sizes(features: int, outputs: int) -> None:
    """For counts that a file only claims, before anything of that size is made."""
    if features > MAX_FEATURES or outputs > MAX_CLASSES:
        raise InputError(f"the limits are {MAX_FEATURES:,} features and {MAX_CLASSES:,} outputs.")
    require(features > 0 and outputs > 0, "it has no features or no outputs")


def check_model(model: TableModel) -> None:
    """Raise ValueError unless the model is safe to predict with, explain and draw."""
    schema, base = model.schema, model.base
    require(base.dtype == np.float64 and base.ndim == 1, "its intercept has the wrong type")
    require(np.isfinite(base).all(), "its intercept is not finite")
    check_sizes(len(schema.features), len(base))
    if schema.task == "classification":
        classes = len(schema.classes)
        require(len(base) == classes or (len(base), classes) == (1, 2), "its classes do not fit its outputs")
    require(model.best_step is None or model.best_step >= 0, "its best step is negative")
    if isinstance(model, TreeModel):
        _check_shapes(model.trees)
        _check_trees(model.trees, len(schema.features), len(base))
        _check_history(model)
    elif isinstance(model, LinearModel):
        steps, columns = model.intercepts.shape[:1], model.column_starts[-1]
        for array, shape in ((model.coefficients, (columns, len(base))), (model.intercepts, base.shape)):
            require(
                array.dtype.kind == "f" and array.shape == steps + shape, "its coefficients do not fit it"
            )
            require(np.isfinite(array).all(), "a coefficient is not finite")


def check_arrays(arrays: dict[str, np.ndarray], like: TreeModel | LinearModel) -> None:
    """Raise ValueError unless a checkpoint's arrays are a safe model, of the same columns and outputs as `like`."""
    require(arrays["base"].shape == like.base.shape, "its outputs are not this run's")
    fields = {"schema": like.schema, "kind": like.kind, "objective": like.objective}
    check_model(like.from_arrays(arrays, base=arrays["base"], **fields))


def _check_shapes(trees: Trees) -> None:
    count, nodes = trees.step.size, trees.feature.size
    lengths = {"starts": count + 1, "output": count, "weight": count} | dict.fromkeys(NODE_FIELDS, nodes)
    for name, array, like in zip(Trees._fields, trees, no_trees(), strict=True):
        typed = array.dtype == like.dtype or (name == "value" and array.dtype == np.float32)
        shaped = array.ndim == like.ndim and len(array) == lengths.get(name, len(array))
        require(typed and shaped, f"its array {name!r} has the wrong type or size")
    require(_are_offsets(trees.starts, nodes) and np.diff(trees.starts).all(), "its trees overlap")
    require(_are_offsets(trees.set_starts, len(trees.set_words)), "its category sets overlap")


def _are_offsets(offsets: np.ndarray, total: int) -> bool:
    ends = len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == total
    return bool(ends and (offsets[1:] >= offsets[:-1]).all())


def _check_trees(trees: Trees, features: int, outputs: int) -> None:
    width = trees.value.shape[1]
    require(0 < width <= outputs and within(trees.output, outputs - width + 1), "a tree has no such output")
    in_order = (trees.step[1:] >= trees.step[:-1]).all()
    require(in_order and within(trees.step - 1, len(trees.step)), "its steps are out of order")
    require(np.isfinite(trees.weight).all() and np.isfinite(trees.value).all(), "a value is not finite")

    splits = np.flatnonzero(trees.feature != LEAF)
    require(within(trees.feature[splits], features), "a split is on a feature that does not exist")
    owner = np.repeat(np.arange(len(trees.step)), np.diff(trees.starts))[splits]
    left = trees.starts[owner] + trees.left[splits]
    require(((left > splits) & (left + 1 < trees.starts[owner + 1])).all(), "a child is outside its tree")
    # Counting each root as a child too, every node is one exactly once: no node is shared or stranded.
    parents = np.bincount(np.concatenate([left, left + 1, trees.starts[:-1]]), minlength=len(trees.feature))
    require((parents == 1).all(), "its nodes do not form trees")

    require(not np.isnan(trees.threshold[splits]).any(), "a threshold is not a number")
    on_sets = np.flatnonzero(trees.flags & CATEGORICAL)
    sets = trees.threshold[on_sets]
    known = within(sets, len(trees.set_starts) - 1) and (sets == np.floor(sets)).all()
    require(known and (trees.feature[on_sets] != LEAF).all(), "a split is on a set that does not exist")


def _check_history(model: TreeModel) -> None:
    if (scores := model.interval_scores) is not None:
        require(scores.ndim == 1 and scores.dtype.kind == "f", "its intervals have the wrong type")
    if (changes := model.weight_changes) is None:
        return
    step, tree, weight = changes
    shaped = step.ndim == 1 and step.shape == tree.shape == weight.shape
    typed = step.dtype.kind == tree.dtype.kind == "i" and weight.dtype.kind == "f"
    require(shaped and typed and within(tree, len(model.trees.step)), "its weight history is malformed")
    in_order = (step[1:] >= step[:-1]).all() and (step >= model.trees.step[tree]).all()
    require(in_order and np.isfinite(weight).all(), "its weight history is out of order")
