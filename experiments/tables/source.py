"""What every file format's reader provides."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    """The source's columns. Those that the format leaves in doubt are still text."""
    lines: np.ndarray
    """(rows,) int64: where in the file each row is, counted from 1."""
    share: float
    """The share of the file read so far."""
    sparse: Any = None
    """A libsvm file's features, as a CSR matrix."""

    @property
    def cells(self) -> int:
        return self.frame.height * self.frame.width + (0 if self.sparse is None else self.sparse.nnz)

    def without(self, rows: np.ndarray) -> "Batch":
        if not len(rows):
            return self
        kept = np.delete(np.arange(len(self.lines)), rows)
        return Batch(
            self.frame[kept], self.lines[kept], self.share, None if self.sparse is None else self.sparse[kept]
        )


class Mark(NamedTuple):
    """A line of a text file at which reading can start, and its offset in bytes."""

    line: int = 1
    offset: int = 0


class Span(NamedTuple):
    """The lines from `first` to `last`, and a place to start from that is no later."""

    first: int
    last: int
    mark: Mark = Mark()


@dataclass(kw_only=True)
class Source:
    """An opened file: its columns are known, and its rows can be read a batch at a time."""

    path: Path
    format: str
    names: list[str]
    header: bool = True
    is_sparse: bool = False
    roles: dict[str, list[str]] = field(default_factory=dict)
    """The columns that the file itself makes its target, weight, group or base margin."""
    categories: set[str] = field(default_factory=set)
    """The columns that it declares to be categories."""
    sheets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed. Reading the rows may add to it."""
    row_word: str = "line"
    encoding: str | None = None
    """What its text turned out to be in, if not in Unicode."""
    doubt_points: bool = False
    """Whether 1.234 may be a whole number here."""
    shown: set[str] = field(default_factory=set)
    """The decimal marks seen in its first rows."""

    def batches(self, verbatim: Collection[str] = ()) -> Iterator[Batch]:
        """The rows, starting with a small batch. Text in the `verbatim` columns is left as text."""
        raise NotImplementedError

    def narrow(self, span: Span) -> None:
        """Let `batches` pass over rows outside a span, where the format makes that quicker."""

    def marks(self) -> list[Mark]:
        """Places to start from, among the rows read so far."""
        return [Mark()]

    def place(self, line: int) -> str:
        return f"{self.path.name}, {self.row_word} {line:,}"

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass(kw_only=True)
class InMemory(Source):
    frame: pl.DataFrame
    lines: np.ndarray
    row_word: str = "row"

    def batches(self, verbatim: Collection[str] = ()) -> Iterator[Batch]:
        yield Batch(self.frame, self.lines, 1.0)


def distinct_names(names: list[str]) -> list[str]:
    """Names for columns that lack one or share one."""
    found: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name.strip() or f"column_{position}"
        if name.startswith("^") and name.endswith("$"):
            name += " "  # polars would take it for a pattern.
        while name in found:
            name = f"{name}_{position}"
        found[name] = None
    return list(found)
