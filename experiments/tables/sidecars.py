"""The files that XGBoost and LightGBM keep beside a table: weights, query sizes and base margins."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...engines.errors import InputError
from .source import Batch, Source

_ROLES = {
    ".weight": "weight",
    ".query": "group",
    ".group": "group",
    ".base_margin": "base_margin",
    ".init": "base_margin",
}


def sidecar_paths(path: Path) -> dict[str, Path]:
    """The files that are there, by the role of their values."""
    beside = ((role, path.with_name(path.name + suffix)) for suffix, role in reversed(_ROLES.items()))
    return {role: sidecar for role, sidecar in beside if sidecar.is_file()}


@dataclass
class Sidecars:
    """The sidecars' values as columns, named so as not to clash with the table's own."""

    columns: list[tuple[Path, pl.Series]]

    @classmethod
    def of(cls, source: Source) -> "Sidecars":
        """Read them, and give the source their names and roles."""
        columns: list[tuple[Path, pl.Series]] = []
        sizes = None
        for role, path in sorted(sidecar_paths(source.path).items(), key=lambda item: item[0] != "group"):
            values = _read(path)
            if role == "group":
                sizes = values.ravel()
                if not np.all((sizes >= 1) & (sizes < 2**31) & (sizes % 1 == 0)):
                    raise InputError(f"{path.name} must hold each query's number of rows, one a line.")
                sizes = sizes.astype(np.int64)
                values = np.repeat(np.arange(1, len(sizes) + 1), sizes)[:, np.newaxis]
            elif role == "weight" and sizes is not None and len(values) == len(sizes):
                values = np.repeat(values, sizes, axis=0)
            names = [
                f"({path.suffix[1:]} file{f', {at + 1}' if values.shape[1] > 1 else ''})"
                for at in range(values.shape[1])
            ]
            columns += [(path, pl.Series(name, column)) for name, column in zip(names, values.T, strict=True)]
            source.roles[role] = names if role == "base_margin" else names[:1]
            source.note(f"Read each row's {role.replace('_', ' ')} from {path.name}.")
        return cls(columns)

    def added(self, batch: Batch, before: int) -> Batch:
        """A batch with the values for its rows, which follow `before` others."""
        end = before + len(batch.lines)
        for path, column in self.columns:
            if len(column) < end or (batch.share == 1 and len(column) > end):
                rows = f"{end:,}" if batch.share == 1 else "more"
                raise InputError(f"{path.name} covers {len(column):,} rows, but its table has {rows}.")
        columns = [column[before:end] for _, column in self.columns]
        return replace(batch, frame=batch.frame.hstack(columns)) if columns else batch


def _read(path: Path) -> np.ndarray:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
        return np.loadtxt(lines, ndmin=2) if any(map(str.strip, lines)) else np.empty((0, 1))
    except ValueError as error:
        raise InputError(f"{path.name} must hold numbers only: {error}") from None
