"""Opening any table: telling its format by its contents, and passing its rows on without a totals row."""

import functools
import re
import time
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ...engines.errors import InputError
from ...engines.schema import Reading
from .arff import is_arff, open_arff
from .delimited import open_delimited
from .examples import PREFIX, open_example
from .libsvm import is_libsvm, open_libsvm
from .parquet import open_parquet
from .settings import ReadSettings
from .sidecars import Sidecars, sidecar_paths
from .source import Batch, Source, Span
from .text import TextFile

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_TOTALS = re.compile(
    r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?|totale?:?|合计|合計|итого:?", re.IGNORECASE
)


@dataclass
class OpenTable:
    source: Source
    sidecars: Sidecars
    span: Span | None = None
    """If set, only the rows on these lines are wanted."""

    @property
    def names(self) -> list[str]:
        return [*self.source.names, *(column.name for _, column in self.sidecars.columns)]

    def batches(self, verbatim: Collection[str] = ()) -> Iterator[Batch]:
        """Batches that are not empty. Of the whole file's, only the last has a share of 1."""
        verbatim = {*verbatim, *self.source.categories}
        return self._all(verbatim) if self.span is None else self._within(self.span, verbatim)

    def _within(self, span: Span, verbatim: Collection[str]) -> Iterator[Batch]:
        # A sidecar's values are found by counting rows from the first.
        if not self.sidecars.columns:
            self.source.narrow(span)
        for batch in self._all(verbatim) if self.sidecars.columns else self.source.batches(verbatim):
            inside = batch.without(np.flatnonzero((batch.lines < span.first) | (batch.lines > span.last)))
            if len(inside.lines):
                yield inside

    def _all(self, verbatim: Collection[str]) -> Iterator[Batch]:
        rows, held = 0, None
        for batch in self.source.batches(verbatim):
            if not len(batch.lines):
                continue
            if held is not None:
                yield self.sidecars.added(replace(held, share=min(held.share, 0.999)), rows)
                rows += len(held.lines)
            held = batch
        if held is None:
            raise InputError(f"{self.source.path.name} has a header but no rows.")
        yield self.sidecars.added(self._without_totals(replace(held, share=1.0)), rows)

    def _without_totals(self, batch: Batch) -> Batch:
        if len(batch.lines) < 3 or self.source.is_sparse:
            return batch
        last = (column for column in batch.frame.get_columns() if column[-1] not in (None, ""))
        first = next(last, None)
        if first is None or first.dtype != pl.String or not _TOTALS.fullmatch(first[-1].strip()):
            return batch
        if (first == first[-1]).sum() > 1:
            return batch
        self.source.note(f"Skipped the totals on {self.source.row_word} {batch.lines[-1]:,}.")
        return batch.without(np.array([len(batch.lines) - 1]))


def open_table(
    data: str, settings: ReadSettings, expected: Collection[str] = (), trained: Reading | None = None
) -> OpenTable:
    """`expected` holds names that its header may have, and `trained` how a model's own table was written."""
    if data.startswith(PREFIX):
        return OpenTable(open_example(data), Sidecars([]))
    try:
        source = _open_file(existing_path(data), settings, expected, trained or Reading())
        return OpenTable(source, Sidecars.of(source))
    except OSError as error:
        raise InputError(f"Cannot read {data}: {error.strerror or error}.") from None


def existing_path(data: str) -> Path:
    path = Path(data).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Choose one file in it.")
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    return path


def text_size(data: str) -> int:
    """About how many bytes of text a file stands for, which tells how long reading it will take."""
    if data.startswith(PREFIX):
        return 0
    path = existing_path(data)
    packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".parquet", ".xlsx", ".ods")
    return path.stat().st_size * (5 if packed else 1)


def fingerprint(data: str) -> str:
    """A checksum of a file and its sidecars. It tells of a change made by mistake, not of a forgery."""
    if data.startswith(PREFIX):
        return data
    path = existing_path(data)
    parts = (path, *sidecar_paths(path).values())
    stamps = tuple((found.st_ctime, found.st_mtime, found.st_size) for found in map(Path.stat, parts))
    # A file that was just written could be written again within the same tick of its clock.
    is_settled = time.time() - max(max(stamp[:2]) for stamp in stamps) > 3
    return (_checksum if is_settled else _checksum.__wrapped__)(parts, stamps)


@functools.lru_cache(maxsize=32)
def _checksum(parts: tuple[Path, ...], stamps: object) -> str:
    checksum, size, buffer = 0, 0, memoryview(bytearray(1 << 20))
    for part in parts:
        with part.open("rb", buffering=0) as file:
            while count := file.readinto(buffer):
                checksum, size = zlib.crc32(buffer[:count], checksum), size + count
    return f"{checksum:08x}-{size}"


def _open_file(path: Path, settings: ReadSettings, expected: Collection[str], trained: Reading) -> Source:
    with path.open("rb") as file:
        format = (
            _SIGNATURES.get(file.read(4), "auto") if settings.data_format == "auto" else settings.data_format
        )
    if format == "parquet":
        return open_parquet(path)
    if format == "excel":
        from .workbook import open_workbook

        return open_workbook(path, settings, expected)
    text = TextFile(path, settings.encoding, trained.encoding)
    head = text.head()
    if format == "arff" or (format == "auto" and is_arff(head)):
        return open_arff(text, settings)
    if format == "libsvm" or (format == "auto" and is_libsvm(head)):
        return open_libsvm(text, head, settings.first_index or trained.first_index)
    if format == "auto" and (
        other := re.match(r'\s*(?:(\[\s*[{\[]|\{\s*")|<[!?]?(?:doctype|html|xml))', head, re.IGNORECASE)
    ):
        raise InputError(
            f"{path.name} is {'JSON' if other[1] else 'HTML or XML'}. Save the table as CSV or Parquet."
        )
    if settings.quote == "double":
        settings = replace(settings, quote=trained.quote)
    if settings.header is None and not trained.header and not re.search(r"(?i)column.1\b", head[:100_000]):
        settings = replace(settings, header=False)
    return open_delimited(text, head, settings, expected, trained)
