"""The rows that reach a node, and how they spread over a feature."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...engines.dataset import Dataset
from ...engines.trees.dense_columns import dense_columns
from .outline import TreeOutline
from .wording import Split, value_text

_BINS = 32
_CATEGORY_BARS = 8
"""On each side of a split."""


def reached_leaves(outline: TreeOutline, rows: Dataset) -> np.ndarray:
    """(rows,) by the model's own routing."""
    return replace(outline.model, trees=outline.tree, weight_changes=None).leaves(rows.features)[:, 0]


@dataclass(frozen=True)
class Histogram:
    """Bars in order: those on the yes side, those on the no side, then missing values if there are any."""

    counts: np.ndarray
    """(bars, classes) rows, with one column if there are no classes."""
    mean_target: np.ndarray
    """(bars,) NaN for an empty bar."""
    names: list[str]
    yes_bars: int
    has_missing: bool
    ends: tuple[str, str] | None
    """A number's lowest and highest bar edges. None for categories."""


def histogram(outline: TreeOutline, node: int, rows: Dataset, reaching: np.ndarray) -> Histogram:
    """How some rows spread over the feature that a node splits on. No bar straddles the split."""
    split, schema = Split(outline, node), outline.model.schema
    values = dense_columns(schema, rows.features, [split.index])[0, reaching]
    missing = np.isnan(values) | ((values == 0) & split.zero_is_missing)
    cut = _number_bars if split.is_yes is None else _category_bars
    known_bars, names, yes_bars, ends = cut(split, values[~missing])
    bars = np.full(len(values), len(names))
    bars[~missing] = known_bars
    names += ["missing"] * bool(missing.any())

    target = rows.target[reaching]
    classes = 1 if np.isnan(target).any() else max(1, len(schema.classes))
    kinds = target.astype(np.intp) if classes > 1 else 0
    counts = np.bincount(bars * classes + kinds, minlength=len(names) * classes).reshape(-1, classes)
    with np.errstate(invalid="ignore"):
        means = np.bincount(bars, target, len(names)) / counts.sum(axis=1)
    return Histogram(counts, means, names, yes_bars, bool(missing.any()), ends)


Bars = tuple[np.ndarray, list[str], int, tuple[str, str] | None]


def _number_bars(split: Split, values: np.ndarray) -> Bars:
    distinct, bars = np.unique(values, return_inverse=True)
    if len(distinct) <= _BINS:
        names = [value_text(split.feature, value, 5) for value in distinct]
        ends = (names[0], names[-1]) if names else ("", "")
        return bars, names, int(np.count_nonzero(distinct <= split.threshold)), ends
    # The end bars take in the outliers, which would otherwise squeeze the rest into one.
    finite = values[np.isfinite(values)]
    pivot = float(np.clip(split.threshold, finite.min(), finite.max()))
    low, high = np.quantile(finite, [0.005, 0.995])
    low, high = (min(low, pivot), max(high, pivot)) if low < high else (finite.min(), finite.max())
    width = (high - low) / _BINS
    if (distinct == distinct.round()).all():
        width = np.ceil(width)
    below = max(1, int(np.ceil((pivot - low) / width))) * bool(distinct[0] <= split.threshold)
    above = max(1, int(np.ceil((high - pivot) / width))) * bool(distinct[-1] > split.threshold)
    inner = pivot + width * np.arange(1 - below, above)
    edges = [value_text(split.feature, edge, 4) for edge in (distinct[0], *inner, distinct[-1])]
    names = [f"{start} to {end}" for start, end in pairwise(edges)]
    return np.searchsorted(inner, values), names, below, (edges[0], edges[-1])


def _category_bars(split: Split, values: np.ndarray) -> Bars:
    assert split.is_yes is not None
    unseen = len(split.is_yes)
    codes = np.where((values >= 0) & (values < unseen), values, unseen).astype(np.intp)
    counts, is_yes = np.bincount(codes, minlength=unseen + 1), np.append(split.is_yes, split.unseen_is_yes)
    bar_of, names, sizes = np.zeros(len(counts), np.intp), [], []
    for side in (is_yes, ~is_yes):
        members = np.flatnonzero(side & (counts > 0))
        members = members[np.argsort(-counts[members], kind="stable")]
        bar_of[members] = len(names) + np.minimum(np.arange(len(members)), _CATEGORY_BARS - 1)
        shown = [value_text(split.feature, code) for code in members[:_CATEGORY_BARS]]
        if len(members) > _CATEGORY_BARS:
            shown[-1] = f"{len(members) - _CATEGORY_BARS + 1:,} others"
        names += shown
        sizes.append(len(shown))
    return bar_of[codes], names, sizes[0], None
