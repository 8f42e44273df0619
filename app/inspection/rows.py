"""A run's rows as the tabs name and list them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...engines.schema import Schema
from ...engines.trees.dense_columns import dense_columns
from ...experiments.inspection.wording import value_text
from ...experiments.record import RunRecord
from ..widgets.numbers import number_text
from ..widgets.table import Column

if TYPE_CHECKING:
    from ...experiments.tables.task import Rows

_MOST_COLUMNS = 100
_TITLES = {"valid": "Validation", "train": "Training", "test": "Test"}


def split_titles(splits: Sequence[str], record: RunRecord) -> dict[str, str]:
    """An imported model's one table may be anything, so it is not called validation."""
    return {split: "Attached" if "attached" in record.info else _TITLES.get(split, split) for split in splits}


def target_text(schema: Schema, target: float) -> str:
    if np.isnan(target):
        return "–"
    return str(schema.classes[int(target)]) if schema.classes else number_text(float(target))


def table_columns(
    schema: Schema, table: "Rows", rows: np.ndarray, leading: Sequence[int] | None = None
) -> list[Column]:
    """A table's own columns for some of its rows. The target and the `leading` features come first, if given."""
    frame, present = table.frame, set(table.frame.columns)

    def stored(name: str) -> Column:
        cells = frame[name]

        def text(row: int) -> str:
            cell = cells[int(rows[row])]
            return (
                ""
                if cell is None or cell != cell
                else f"{cell:.7g}"
                if isinstance(cell, float)
                else str(cell)
            )

        return Column(name, text, numeric=cells.dtype.is_numeric())

    def encoded(feature: int) -> Column:
        """A sparse table's frame does not hold its features."""

        def text(row: int) -> str:
            value = dense_columns(schema, table.dataset.features[rows[row : row + 1]], [feature])[0, 0]
            return value_text(schema.features[feature], value)

        return Column(schema.names[feature], text, numeric=True)

    columns = (
        {schema.target: stored(schema.target)} if leading is not None and schema.target in present else {}
    )
    for feature in leading or ():
        name = schema.features[feature].column
        columns[name] = stored(name) if name in present else encoded(feature)
    return [
        *columns.values(),
        *(stored(name) for name in frame.columns[:_MOST_COLUMNS] if name not in columns),
    ]
