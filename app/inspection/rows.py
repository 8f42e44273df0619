"""A run's rows as the tabs name and list them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...engines.schema import Schema
from ...experiments.record import RunRecord
from ..widgets.numbers import number_text
from .table import Column

if TYPE_CHECKING:
    import polars

_MOST_COLUMNS = 100
_TITLES = {"valid": "Validation", "train": "Training", "test": "Test"}


def split_titles(splits: Sequence[str], record: RunRecord) -> dict[str, str]:
    """An imported model's one table may be anything, so it is not called validation."""
    return {split: "Attached" if "attached" in record.info else _TITLES.get(split, split) for split in splits}


def target_text(schema: Schema, target: float) -> str:
    if np.isnan(target):
        return "–"
    return str(schema.classes[int(target)]) if schema.classes else number_text(float(target))


def frame_columns(frame: "polars.DataFrame", rows: np.ndarray, first: Sequence[str] = ()) -> list[Column]:
    """The table's own columns for some of its rows, those named in `first` leading."""
    names = dict.fromkeys(
        [*(name for name in first if name in frame.columns), *frame.columns[:_MOST_COLUMNS]]
    )

    def column(name: str) -> Column:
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

    return [column(name) for name in names]
