"""One row, picked from a table or typed in, on its way through a model."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np

from ...engines.schema import UNSEEN, Schema
from ...engines.trees.dense_columns import dense_columns
from ...engines.trees.model import TableModel, TreeModel
from .staging import staged_margins
from .wording import value_text

if TYPE_CHECKING:
    from ..tables.task import Rows

_LINEAR_STEPS = 400


@dataclass(frozen=True, eq=False)
class Row:
    schema: Schema
    values: np.ndarray
    """(1, features) encoded."""
    split: str = ""
    """Where it was picked from. Empty if it was typed in."""
    index: int = 0
    lines: np.ndarray | None = None
    """The file's line for each of the rows that it was picked from."""
    target: float | None = None
    should_rise: bool = False
    """In ranking, whether it is more relevant than its query's mean."""
    offset: np.ndarray | float = 0.0
    """What its table's base margin adds to the model's own base."""
    unedited: "Row | None" = None
    typed: dict[str, str] = field(default_factory=dict)
    """What the user has typed, by column."""

    @classmethod
    def blank(cls, schema: Schema) -> Self:
        return cls(schema, np.full((1, len(schema.features)), np.nan))

    @classmethod
    def picked(cls, model: TableModel, table: "Rows", split: str, index: int) -> Self:
        rows = table.dataset
        values = dense_columns(model.schema, rows.features[index : index + 1], slice(None)).T.copy()
        peers = rows.target if rows.group is None else rows.target[rows.group == rows.group[index]]
        target = float(rows.target[index])
        offset = 0.0 if rows.base_margin is None else rows.base_margin[index] - model.base
        known = None if np.isnan(target) else target
        return cls(
            model.schema, values, split, index, table.lines, known, bool(target > peers.mean()), offset
        )

    def edited(self, column: str, text: str) -> Self:
        """With one column read afresh, as prediction would read it. No text means a missing value."""
        places = [at for at, feature in enumerate(self.schema.features) if feature.column == column]
        alone = msgspec.structs.replace(
            self.schema, features=tuple(self.schema.features[at] for at in places)
        )
        values = self.values.copy()
        values[:, places] = alone.encode({column: text}) if text.strip() else np.nan
        return replace(self, values=values, unedited=self.unedited or self, typed=self.typed | {column: text})

    def text(self, feature: int) -> str:
        about, value = self.schema.features[feature], self.values[0, feature]
        if about.categories is not None and value == UNSEEN and about.name in self.typed:
            return f"{self.typed[about.name]} (unseen)"
        return value_text(about, value)

    def margins(self, model: TableModel) -> np.ndarray:
        """(outputs,)."""
        return model.margins(self.values)[0] + self.offset


class Trace:
    """A row's score after every step of a model."""

    def __init__(self, model: TableModel, row: Row) -> None:
        self.model, self.row = model, row
        self.leaves = np.zeros(0, np.int32)
        """(trees,) the leaf that it reaches in each."""
        if isinstance(model, TreeModel):
            self.leaves = model.leaves(row.values)[0]
            self.steps = np.arange(model.steps + 1)
            self.margins = np.concatenate(list(staged_margins(model, self.leaves[None]))) + row.offset
            """(steps, outputs)."""
        else:
            self.steps = np.unique(np.linspace(1, model.steps, _LINEAR_STEPS).round().astype(int))
            self.margins = np.array([row.margins(model.at(step)) for step in self.steps])
        self.outputs = model.outputs(self.margins)

    def outputs_at(self, step: int) -> np.ndarray:
        if not isinstance(self.model, TreeModel):
            return self.model.outputs(self.row.margins(self.model.at(step))[None])[0]
        return self.outputs[min(step, self.model.steps)]

    def pushes(self, step: int) -> np.ndarray:
        """(trees,) how far each tree moved the score towards the row's target. Negative is the wrong way.

        Without a target, towards what is predicted at `step`.
        A forest's trees are measured from their roots' values.
        """
        model = self.model
        if not isinstance(model, TreeModel):
            return np.zeros(0)
        trees = model.trees
        values = trees.value[trees.starts[:-1] + self.leaves].astype(np.float64)
        if model.average:
            values -= trees.value[trees.starts[:-1]]
        direction = self._direction(step)[trees.output[:, None] + np.arange(values.shape[1])]
        return (values * direction).sum(axis=1) * model.tree_weights

    def _direction(self, step: int) -> np.ndarray:
        """(outputs,) +1 for a margin that should be higher and -1 for one that should be lower."""
        model, row, outputs = self.model, self.row, self.outputs_at(step)
        if model.schema.task == "classification":
            wanted = int(model.decide(outputs[None])[0] if row.target is None else row.target)
            if len(outputs) == 1:
                return np.array([1.0 if wanted else -1.0])
            classes = np.arange(len(outputs))
            rival = np.where(classes == wanted, -np.inf, outputs).argmax()
            return (classes == wanted) - (classes == rival).astype(float)
        if row.target is None:
            return np.ones(len(outputs))
        rise = row.should_rise if model.schema.task == "ranking" else row.target > outputs[-1]
        return np.full(len(outputs), 1.0 if rise else -1.0)
