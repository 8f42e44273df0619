"""The linear booster's model. Importing it imports neither numba nor scipy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..schema import Schema
from ..trees.model import TableModel


def column_starts(schema: Schema) -> np.ndarray:
    """(features + 1,) int64: each feature's first design column. A number has one, and so has each category."""
    return np.cumsum([0, *(1 if f.categories is None else len(f.categories) for f in schema.features)])


def design_matrix(schema: Schema, matrix: Any) -> Any:
    """(rows, columns) CSR or CSC from an encoded matrix. Missing values and unseen categories count as zeros."""
    from scipy import sparse

    categorical = np.array([feature.categories is not None for feature in schema.features])
    blocks, rows = [], np.arange(matrix.shape[0], dtype=np.int32)
    for run in np.split(np.arange(len(categorical)), np.flatnonzero(categorical[1:] | categorical[:-1]) + 1):
        part = matrix if len(run) == len(categorical) else matrix[:, run[0] : run[-1] + 1]
        if (categories := schema.features[run[0]].categories) is not None:
            codes = (part.toarray() if sparse.issparse(part) else part)[:, 0]
            known = rows[codes >= 0]
            entries = np.ones(len(known), matrix.dtype), (known, codes[known].astype(np.int32))
            block = sparse.csc_matrix(entries, (len(rows), len(categories)))
        elif sparse.issparse(part):
            block = part.copy()
        else:
            # Zeros are stored too, because a full column is summed without looking up its rows.
            entries = part.flatten("F"), np.tile(rows, len(run)), np.arange(len(run) + 1) * len(rows)
            block = sparse.csc_matrix(entries, part.shape)
        block.data[np.isnan(block.data)] = 0
        blocks.append(block)
    return blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, format="csc")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinearModel(TableModel):
    """Margins are `base + intercepts[-1] + design_matrix(...) @ coefficients[-1]`.

    A number contributes its value times its coefficient, in the column's own units, and a category its own
    coefficient. NaN and unseen categories contribute nothing.
    """

    coefficients: np.ndarray
    """(steps, columns, outputs) float32, as they were after each step."""
    intercepts: np.ndarray
    """(steps, outputs) float64."""

    @property
    def steps(self) -> int:
        return len(self.intercepts)

    @cached_property
    def column_starts(self) -> np.ndarray:
        return column_starts(self.schema)

    @property
    def slopes(self) -> np.ndarray:
        """(columns, outputs) float64: the newest coefficients."""
        return self.coefficients[-1:].sum(axis=0, dtype=np.float64)

    @property
    def offset(self) -> np.ndarray:
        """(outputs,): the margins of a row of zeros."""
        return self.base + self.intercepts[-1:].sum(axis=0)

    def at(self, step: int) -> Self:
        return replace(
            self, coefficients=self.coefficients[:step], intercepts=self.intercepts[:step], best_step=None
        )

    def margins(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        if isinstance(matrix, np.ndarray) and all(
            feature.categories is None for feature in self.schema.features
        ):
            return np.where(np.isnan(matrix), 0, matrix) @ self.slopes + self.offset
        return design_matrix(self.schema, matrix) @ self.slopes + self.offset

    def margin_contributions(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        """Each feature's term. The baseline is the intercept, as in XGBoost."""
        entries = design_matrix(self.schema, matrix).tocoo()
        shares = np.zeros((matrix.shape[0], len(self.base), len(self.schema.features) + 1))
        features = np.searchsorted(self.column_starts, entries.col, side="right") - 1
        shares[entries.row, :, features] = entries.data[:, None] * self.slopes[entries.col]
        shares[:, :, -1] = self.offset
        return shares

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Every array but `base`, by name."""
        return {"coefficients": self.coefficients, "intercepts": self.intercepts}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], **fields: Any) -> Self:
        """Undo `to_arrays`, given the other fields. The arrays are trusted: check a file's first."""
        return cls(coefficients=arrays["coefficients"], intercepts=arrays["intercepts"], **fields)
