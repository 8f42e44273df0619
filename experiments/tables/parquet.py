"""Parquet files, whose columns come with their types."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...engines.errors import InputError
from .limits import check_columns
from .source import Batch, Source, Span, distinct_names

_FIRST_CELLS = 100_000
_BATCH_CELLS = 2_000_000


def open_parquet(path: Path) -> Source:
    with path.open("rb") as file:
        file.seek(-min(4, path.stat().st_size), os.SEEK_END)
        if file.read() != b"PAR1":
            raise InputError(
                f"{path.name} is cut off: a Parquet file ends with its index, and this one does not."
            )
    with _reading(path):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        types, rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
    check_columns(path, len(types))
    if not rows:
        raise InputError(f"{path.name} has a header but no rows.")
    names = distinct_names(types.names())
    categories = {
        name for name, dtype in zip(names, types.dtypes(), strict=True) if dtype in (pl.Categorical, pl.Enum)
    }
    return _Parquet(
        path=path,
        format="Parquet",
        names=names,
        row_word="row",
        categories=categories,
        scan=scan,
        rows=rows,
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path.name} is a damaged Parquet file: {str(error).splitlines()[0]}") from None


@dataclass(kw_only=True)
class _Parquet(Source):
    scan: pl.LazyFrame
    rows: int
    span: Span | None = None

    def narrow(self, span: Span) -> None:
        self.span = span

    def batches(self, verbatim: Collection[str] = ()) -> Iterator[Batch]:
        done, end = (self.span.first - 1, self.span.last) if self.span else (0, self.rows)
        with _reading(self.path):
            first = self.scan.slice(done, min(end - done, 1 + _FIRST_CELLS // len(self.names))).collect()
            yield self._batch(first, done)
            done += len(first)
            if done < end:
                size = max(1, _BATCH_CELLS // len(self.names))
                for frame in self.scan.slice(done, end - done).collect_batches(chunk_size=size):
                    yield self._batch(frame, done)
                    done += len(frame)

    def _batch(self, frame: pl.DataFrame, before: int) -> Batch:
        frame.columns = self.names
        columns = [c.cast(pl.String) if c.name in self.categories else c for c in frame.get_columns()]
        end = before + len(frame)
        return Batch(pl.DataFrame(columns), np.arange(before + 1, end + 1), end / self.rows)
