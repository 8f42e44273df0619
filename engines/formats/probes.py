"""Encoded rows made to catch an export that routes differently: gaps, unseen categories, values at thresholds."""

import numpy as np

from ..schema import UNSEEN, Schema
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, UNSEEN_LEFT, Trees
from ..trees.precision import floor32
from .reshaping import ZERO_BAND, left_children, named_side, parents

_LARGEST = float(np.finfo(np.float32).max)
_DEEPEST = 64


def make_probes(model: TableModel, real: np.ndarray, count: int, *, float32: bool) -> np.ndarray:
    """About `count` rows, each a real row (or a random one, if there are none) with some values changed.

    With `float32`, every value put at or beside a threshold is one that float32 can hold.
    """
    random, features = np.random.default_rng(0), model.schema.features
    sizes = np.array([-1 if feature.categories is None else len(feature.categories) for feature in features])
    if not len(real):
        real = random.normal(size=(min(count, 256), len(features))).astype(np.float32).astype(np.float64)
        real[:, sizes >= 0] = random.integers(-1, sizes[sizes >= 0], (len(real), (sizes >= 0).sum()))

    def some(rows: int) -> np.ndarray:
        return real[random.integers(len(real), size=rows)]

    trees = model.trees if isinstance(model, TreeModel) else None
    used = np.arange(len(features)) if trees is None else np.unique(trees.feature[trees.feature != LEAF])
    used = random.permutation(used)[:count]
    gaps, unseen = some(len(used)), some(len(used))
    gaps[np.arange(len(used)), used] = np.nan
    unseen[np.arange(len(used)), used] = np.where(sizes[used] >= 0, UNSEEN, 0)
    parts = [np.full((1, len(features)), np.nan), gaps, unseen]
    if trees is not None:
        splits = random.permutation(np.flatnonzero(trees.feature != LEAF))[: max(count // 4, 1)]
        rows = some(len(splits))
        _lead_to(rows, splits, trees, model.schema, float32)
        odd = np.where(trees.flags[splits] & CATEGORICAL, UNSEEN, 0)
        for values in (*_sides(splits, trees, model.schema, float32), np.nan, odd):
            rows[np.arange(len(splits)), trees.feature[splits]] = values
            parts.append(rows.copy())
    probes = np.concatenate(parts)
    # LightGBM reads these as zero, and no table tells them from zero either.
    tiny = (np.abs(probes) <= ZERO_BAND) & (probes != 0)
    probes[tiny] = np.copysign(2 * ZERO_BAND, probes[tiny])
    return probes


def _lead_to(rows: np.ndarray, nodes: np.ndarray, trees: Trees, schema: Schema, float32: bool) -> None:
    """Change each row so that it reaches its node: a value at a threshold tests nothing elsewhere."""
    parent, left = parents(trees), left_children(trees)
    which, changes = np.arange(len(nodes)), []
    for _ in range(_DEEPEST):
        has_parent = parent[nodes] >= 0
        which, nodes = which[has_parent], nodes[has_parent]
        above = parent[nodes]
        values = np.where(left[above] == nodes, *_sides(above, trees, schema, float32))
        changes.append((which, trees.feature[above], values))
        nodes = above
    # A lower split's bounds lie within those of the splits above it, so it is applied later.
    for which, columns, values in reversed(changes):
        rows[which, columns] = values


def _sides(splits: np.ndarray, trees: Trees, schema: Schema, float32: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each split, a value that only just goes left, and one that only just goes right."""
    low = np.clip(trees.threshold[splits], -_LARGEST / 2, _LARGEST / 2)
    low = floor32(low) if float32 else low
    low, high = low.astype(np.float64), np.nextafter(low, np.inf).astype(np.float64)
    on_sets = np.flatnonzero(trees.flags[splits] & CATEGORICAL)
    for node in np.unique(splits[on_sets]):
        places = on_sets[splits[on_sets] == node]
        count = len(schema.features[trees.feature[node]].categories or ())
        named, is_other = named_side(trees, node, schema), np.ones(count, bool)
        is_other[named[named < count]] = False
        codes = [np.flatnonzero(~is_other), np.flatnonzero(is_other)]
        picks = [side[places % len(side)] if len(side) else UNSEEN for side in codes]
        low[places], high[places] = picks[::-1] if trees.flags[node] & UNSEEN_LEFT else picks
    return low, high


def raw_columns(schema: Schema, matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Encoded rows as a table's columns: categories by name, with "" for a gap, and dates in days since 1970."""
    columns = {}
    for feature, values in zip(schema.features, matrix.T, strict=True):
        if feature.categories is not None:
            unseen = max(feature.categories, key=len, default="") + " (unseen)"
            codes = np.nan_to_num(values, nan=len(feature.categories)).astype(np.intp)
            columns[feature.name] = np.array([*feature.categories, "", unseen], object)[codes]
        elif feature.part in (None, "days"):
            columns[feature.column] = values
    return columns


def with_real_dates(schema: Schema, matrix: np.ndarray) -> np.ndarray:
    """Rows whose calendar fields agree with their day numbers, as they do when a format works them out."""
    dated = [index for index, feature in enumerate(schema.features) if feature.date is not None]
    if not dated:
        return matrix
    import polars as pl

    part = Schema(tuple(schema.features[index] for index in dated))
    stamps = {
        name: (np.rint(np.clip(days, -1e5, 1e5) * 86_400) * 1000).astype("timedelta64[ms]")
        + np.datetime64(0, "ms")
        for name, days in raw_columns(part, matrix[:, dated]).items()
    }
    matrix = matrix.copy()
    matrix[:, dated] = part.encode(pl.DataFrame(stamps))
    return matrix
