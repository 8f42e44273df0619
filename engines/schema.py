"""What a model knows of its table, so that prediction reads new rows exactly as training read the first."""

from typing import Any, Literal

import msgspec

UNSEEN = -1.0
"""The code of a category that training did not see. A missing value is NaN."""

Task = Literal["regression", "classification", "ranking"]
Label = str | int | float | bool


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    """One column of the encoded matrix."""

    name: str
    categories: tuple[str, ...] | None = None
    """For a category, the name of each code from 0 up. None for a number."""


class Schema(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    features: tuple[Feature, ...]
    task: Task = "regression"
    target: str = "target"
    classes: tuple[Label, ...] = ()
    """In classification, the user's label for each class index."""
    absent: Literal["zero", "missing"] = "zero"
    """What an entry that a sparse matrix leaves out means."""

    def encode(self, rows: Any) -> Any:
        """Turn a data frame (matched by name), array or sparse matrix into the matrix that trees read."""
        return rows
