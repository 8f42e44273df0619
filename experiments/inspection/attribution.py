"""Contributions for a sample of rows, and the summaries that the Explain tab draws from them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...engines.trees.dense_columns import dense_columns
from ...engines.trees.model import TableModel, TreeModel
from .following import Row

_MOST_NUMBERS = 20_000_000
"""Fewer rows are explained if their contributions would be more than this."""
_FIRST_BATCH = 32
_BATCH_SECONDS = 0.3
_SWARM_BINS = 100
_INTERACTION_CANDIDATES = 20


def sample_rows(total: int, wanted: int) -> np.ndarray:
    """The same rows each time, in random order, so that any prefix is a fair sample too."""
    return np.random.default_rng(0).permutation(total)[:wanted]


@dataclass(frozen=True)
class Attribution:
    rows: np.ndarray
    """(rows,) places in the table."""
    features: np.ndarray
    """(used,) the features that the model uses. The others contribute nothing."""
    values: np.ndarray
    """(used, rows) encoded."""
    shares: np.ndarray
    """(rows, outputs, used)."""

    def magnitudes(self, output: int) -> np.ndarray:
        """(used,) the mean absolute contribution to one output."""
        return np.abs(self.shares[:, output]).mean(axis=0)

    def order(self, output: int) -> np.ndarray:
        """Places in `features`, the most telling first."""
        return np.argsort(-self.magnitudes(output), kind="stable")

    def partner(self, place: int, output: int) -> int:
        """The place of the feature that best accounts for the spread among rows alike in this one."""
        ranked = np.argsort(self.values[place], kind="stable")
        ranked = ranked[: len(ranked) // 20 * 20].reshape(-1, 20)
        others = [other for other in self.order(output)[:_INTERACTION_CANDIDATES] if other != place]
        if not len(ranked) or not others:
            return place

        def centred(numbers: np.ndarray) -> np.ndarray:
            return numbers[ranked] - numbers[ranked].mean(axis=1, keepdims=True)

        spread = centred(self.shares[:, output, place])

        def agreement(other: int) -> float:
            # The other's contribution stands in for its value, so that categories count like numbers.
            theirs = centred(self.shares[:, output, other])
            return (np.abs((spread * theirs).sum(axis=1)) / (np.linalg.norm(theirs, axis=1) + 1e-30)).sum()

        return int(max(others, key=agreement))


def attribute(model: TableModel, matrix: Any, wanted: int) -> Iterator[tuple[float, Attribution]]:
    """The fraction done and the attribution so far, a few times a second, until a sample of rows is explained."""
    if isinstance(model, TreeModel):
        from ...engines.trees.shap import TreeExplainer

        explainer = TreeExplainer(model)
        features, explain = explainer.features, explainer.used_contributions
    else:
        features, explain = (
            np.arange(matrix.shape[1]),
            lambda rows: model.margin_contributions(rows)[:, :, :-1],
        )
    most = max(1, _MOST_NUMBERS // max(1, len(features) * len(model.base)))
    rows = sample_rows(matrix.shape[0], min(wanted, most))
    sample = matrix[rows]
    values = dense_columns(model.schema, sample, features)
    shares = np.empty((len(rows), len(model.base), len(features)))
    done, batch = 0, _FIRST_BATCH
    while done < len(rows):
        began = time.monotonic()
        shares[done : done + batch] = explain(sample[done : done + batch])
        done = min(done + batch, len(rows))
        pace = _BATCH_SECONDS / max(time.monotonic() - began, 1e-4)
        batch = max(_FIRST_BATCH, int(batch * min(pace, 16)))
        yield done / len(rows), Attribution(rows[:done], features, values[:, :done], shares[:done])


def swarm_offsets(shares: np.ndarray, low: float, high: float) -> np.ndarray:
    """From -1 to 1: how far each dot steps off its line, so that a swarm is thick where dots are many."""
    bins = ((shares - low) / (high - low or 1) * _SWARM_BINS).astype(np.intp)
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(bins))
    place[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    return np.ceil(place / 2) * np.where(place % 2, 1, -1) / max(4, np.ceil(place.max(initial=0) / 2))


def value_levels(values: np.ndarray) -> np.ndarray:
    """From 0 for low values to 1 for high ones, ignoring outliers. NaN stays NaN."""
    known = values[np.isfinite(values)]
    if not len(known):
        return np.full(len(values), np.nan)
    low, high = np.quantile(known, [0.05, 0.95])
    low, high = (low, high) if low < high else (known.min(), known.max())
    return np.clip((values - low) / (high - low), 0, 1) if low < high else values * 0 + 0.5


class Step(NamedTuple):
    """One bar of a waterfall."""

    features: np.ndarray
    """One feature, or the many small ones that share the last bar."""
    start: float
    end: float


class Waterfall:
    """One row's contributions, leading from the baseline to its margins."""

    def __init__(self, model: TableModel, row: Row) -> None:
        self.model, self.row = model, row
        contributions = model.margin_contributions(row.values)[0]
        self.shares, self.baseline = contributions[:, :-1], contributions[:, -1] + row.offset
        self.margins = self.baseline + self.shares.sum(axis=1)

    def steps(self, output: int, most: int) -> list[Step]:
        """At most `most` bars, the largest first. The last starts at the baseline and the first ends at the margin."""
        shares = self.shares[output]
        order = np.argsort(-np.abs(shares), kind="stable")[: np.count_nonzero(shares)]
        groups = np.split(order, np.arange(1, min(most, len(order)))) if len(order) else []
        ends = self.margins[output] - np.cumsum([0, *(shares[group].sum() for group in groups)])
        return [Step(group, ends[at + 1], ends[at]) for at, group in enumerate(groups)]
