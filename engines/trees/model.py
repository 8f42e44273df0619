"""Fitted table models. Importing this module does not import numba; the first prediction does."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..schema import Schema
from .nodes import Trees, slice_trees

if TYPE_CHECKING:
    from .predict import Predictor
    from .shap import TreeExplainer

Link = Literal["identity", "sigmoid", "softmax", "exp"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableModel:
    """What tree models and linear models share. Change one with `dataclasses.replace`."""

    schema: Schema
    kind: Literal["boosting", "forest"]
    objective: str
    objective_options: dict[str, float] = field(default_factory=dict)
    base: np.ndarray
    """(outputs,) float64. Binary boosting has one output; a forest classifier has one per class."""
    link: Link = "identity"
    best_step: int | None = None
    threshold: float | None = None
    """With two classes, the probability of the second from which it is predicted."""

    @property
    def steps(self) -> int:
        raise NotImplementedError

    def at(self, step: int) -> Self:
        """The model as it was after `step`, sharing this one's arrays."""
        raise NotImplementedError

    def margins(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        """(rows, outputs) float64 from an encoded matrix, before the link, with every step held."""
        raise NotImplementedError

    def margin_contributions(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        """(rows, outputs, features + 1) from an encoded matrix: shares of the margins, baseline last."""
        raise NotImplementedError

    def output_contributions(self, matrix: Any, output: int) -> np.ndarray:
        """(rows, features + 1): `margin_contributions` for one output."""
        return self.margin_contributions(matrix)[:, output]

    def best(self) -> Self:
        """The model at its best step, or whole if it has none."""
        return self if self.best_step is None or self.best_step >= self.steps else self._best

    @cached_property
    def _best(self) -> Self:
        return self.at(self.best_step or 0)

    def outputs(self, margins: np.ndarray) -> np.ndarray:
        """Apply the link to (rows, outputs) margins."""
        if self.link == "identity":
            return margins
        from .links import apply_link

        return apply_link(self.link, margins)

    def predictions(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        """From an encoded matrix, with every step held: (rows, classes) probabilities, or else outputs."""
        return self.probabilities(self.outputs(self.margins(matrix, threads)))

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, classes) from a classifier's outputs."""
        if outputs.shape[1] == 1 and len(self.schema.classes) == 2:
            return np.concatenate([1 - outputs, outputs], axis=1)
        return outputs

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """(rows,) indices into `schema.classes` from a classifier's outputs."""
        if self.threshold is not None and len(self.schema.classes) == 2:
            return (outputs[:, -1] >= self.threshold).astype(np.intp)
        return self.probabilities(outputs).argmax(1)

    def predict(self, rows: Any, threads: int | None = None) -> np.ndarray:
        """The user's labels, or numbers, for raw rows at the best step."""
        outputs = self.best().predictions(self.schema.encode(rows), threads)
        if self.schema.task == "classification":
            return self.schema.labels[self.decide(outputs)]
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def predict_proba(self, rows: Any, threads: int | None = None) -> np.ndarray:
        """(rows, classes) for raw rows at the best step, in the order of `schema.classes`."""
        if self.schema.task != "classification":
            raise InputError(f"A {self.schema.task} model has no class probabilities. Use predict.")
        return self.best().predictions(self.schema.encode(rows), threads)

    def contributions(self, rows: Any, threads: int | None = None) -> np.ndarray:
        """(rows, outputs, features + 1) for raw rows at the best step. They sum to the margins."""
        return self.best().margin_contributions(self.schema.encode(rows), threads)

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickled estimators leave out what is cached for prediction."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class WeightChanges(NamedTuple):
    """DART's history, by rising step. A tree that appears at all has an entry for its first weight too."""

    step: np.ndarray
    """(changes,) int32."""
    tree: np.ndarray
    """(changes,) int32."""
    weight: np.ndarray
    """(changes,) float64: the tree's weight from that step on."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TreeModel(TableModel):
    """Margins are `base` plus the weighted sum of the leaves that a row reaches."""

    trees: Trees
    average: bool = False
    """Divide the sum by the number of steps, as forests do."""
    weight_changes: WeightChanges | None = None
    bags: np.ndarray | None = None
    """(trees, 3) int64, for a forest to carry on from: each tree's partition, seed, and a stamp of its table."""
    interval_scores: np.ndarray | None = None
    """A regression forest's out-of-bag errors, rising, from which its prediction intervals come."""

    @cached_property
    def _steps(self) -> int:
        return int(self.trees.step[-1]) if len(self.trees.step) else 0

    @property
    def steps(self) -> int:
        return self._steps

    @property
    def tree_weights(self) -> np.ndarray:
        """(trees,) what each tree's values are multiplied by in the margins, averaging included."""
        return self.trees.weight / max(self.steps, 1) if self.average else self.trees.weight

    def at(self, step: int) -> Self:
        if step >= self.steps:
            return self if self.best() is self else replace(self, best_step=None)
        trees = slice_trees(self.trees, 0, int(np.searchsorted(self.trees.step, step, side="right")))
        changes = self.weight_changes
        if changes is not None:
            count = np.searchsorted(changes[0], step, side="right")
            changes = WeightChanges(*(part[:count] for part in changes))
            changed, latest = np.unique(changes.tree[::-1], return_index=True)
            trees = trees._replace(weight=trees.weight.copy())
            trees.weight[changed] = changes.weight[::-1][latest]
        bags = None if self.bags is None else self.bags[: len(trees.step)]
        return replace(self, trees=trees, weight_changes=changes, bags=bags, best_step=None)

    @cached_property
    def _predictor(self) -> "Predictor":
        from .predict import Predictor

        return Predictor(self.trees, self.tree_weights, self.base, self.schema)

    @cached_property
    def _explainer(self) -> "TreeExplainer":
        from .shap import TreeExplainer

        return TreeExplainer(self)

    def margins(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        return self._predictor.predict(matrix, threads)

    def predictions(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        classes, outputs = len(self.schema.classes), len(self.base)
        link = "shares" if self.average and self.link == "identity" and classes == outputs else self.link
        return self._predictor.predict(matrix, threads, link, (outputs, classes) == (1, 2))

    def leaves(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        """(rows, trees) int32: the leaf that each encoded row reaches, counted from its tree's root."""
        return self._predictor.leaves(matrix, threads)

    def path(self, row: Any, tree: int) -> list[int]:
        """The nodes from a tree's root to the leaf of one encoded row, counted from the root."""
        return self._predictor.path(row, tree)

    def margin_contributions(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        return self._explainer.contributions(matrix, threads)

    def output_contributions(self, matrix: Any, output: int) -> np.ndarray:
        return self._explainer.contributions(matrix, None, slice(output, output + 1))[:, 0]

    def predict_interval(self, rows: Any, coverage: float = 0.9, threads: int | None = None) -> np.ndarray:
        """(rows, 2) from a regression forest: bounds that hold about this share of new rows' targets."""
        from .intervals import prediction_intervals

        return prediction_intervals(self.best(), self.schema.encode(rows), coverage, threads)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Every array but `base`, by name."""
        arrays = self.trees._asdict()
        if self.weight_changes is not None:
            arrays |= dict(zip(_CHANGE_NAMES, self.weight_changes, strict=True))
        return arrays | {name: array for name in _FOREST_NAMES if (array := getattr(self, name)) is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], **fields: Any) -> Self:
        """Undo `to_arrays`, given the other fields. The arrays are trusted: check a file's first."""
        changes = WeightChanges(*map(arrays.__getitem__, _CHANGE_NAMES)) if "change_step" in arrays else None
        return cls(
            trees=Trees(*(arrays[name] for name in Trees._fields)),
            weight_changes=changes,
            **{name: arrays.get(name) for name in _FOREST_NAMES},
            **fields,
        )


_CHANGE_NAMES = ("change_step", "change_tree", "change_weight")
_FOREST_NAMES = ("bags", "interval_scores")
