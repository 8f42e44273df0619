"""Weka's ARFF: a list of attributes, then rows that are CSV with single quotes, or {index value} pairs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ...engines.columns.names import quoted
from ...engines.errors import InputError
from .delimited import Dialect, delimited_source
from .layout import Layout
from .limits import check_columns
from .settings import ReadSettings
from .source import Batch, Source, distinct_names
from .text import TextFile, TextSource

_VALUE = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_VALUE}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_ENTRY = re.compile(rf"\s*(\d+)\s+({_VALUE}|[^\s,}}]+)\s*(?:,|$)")
_BATCH_CELLS = 2_000_000


def is_arff(head: str) -> bool:
    return bool(re.match(r"(?:\s*%[^\n]*\n)*+\s*@(?:relation|attribute)\s", head, re.IGNORECASE))


def open_arff(file: TextFile, settings: ReadSettings) -> Source:
    attributes, data_line, head = _header(file)
    names = distinct_names([name for name, _ in attributes])
    rows = re.sub(r"(?m)^\s*%.*", "", head).lstrip()
    if not rows:
        raise InputError(f"{file.path.name} has a header but no rows.")
    if rows.startswith("{"):
        defaults = [
            _unquoted(re.findall(rf"{_VALUE}|[^\s,{{}}]+", kind)[0]) if kind[0] == "{" else "0"
            for _, kind in attributes
        ]
        source = _SparseRows(
            path=file.path, format="ARFF", names=names, file=file, after=data_line, defaults=defaults
        )
    else:
        quote = re.search(r"""(?m)(?:^|[,\t]) *(['"])""", rows)
        separator = "\t" if "\t" in rows and "," not in rows else ","
        dialect = Dialect(separator, quote[1] if quote else "'", escape="\\", comment="%")
        layout = Layout(names, names, data_line + 1, len(names))
        settings = replace(settings, decimal="point")
        source = delimited_source(file, "ARFF", "\n" * data_line + head, dialect, layout, settings)
    kinds = zip(names, (kind for _, kind in attributes), strict=True)
    source.categories = {name for name, kind in kinds if kind.startswith("{")}
    source.roles["target"] = names[-1:]
    return source


def _header(file: TextFile) -> tuple[list[tuple[str, str]], int, str]:
    """Each attribute's name and type, the line of `@data`, and the text that follows it."""
    attributes: list[tuple[str, str]] = []
    blocks = file.blocks()
    for block in blocks:
        lines = block.content.decode().split("\n")
        for at, line in enumerate(map(str.strip, lines)):
            number = block.first_line + at
            if line.lower().startswith("@data") and attributes:
                following = "\n".join(lines[at + 1 :])
                if not following.strip():
                    following += next((block.content.decode() for block in blocks), "")
                return attributes, number, following
            if (found := _ATTRIBUTE.fullmatch(line)) and not found[2].lower().startswith("relational"):
                attributes.append((_unquoted(found[1]), found[2]))
                check_columns(file.path, len(attributes))
            elif line and not line.lower().startswith(("%", "@relation")):
                raise InputError(
                    f"{file.path.name}, line {number:,}: expected a flat @attribute or @data, not {quoted(line)}."
                )
    raise InputError(f"{file.path.name} has no @data line, so it may be cut off.")


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] in "'\"" else value


@dataclass(kw_only=True)
class _SparseRows(TextSource):
    after: int
    defaults: list[str]
    """What a row means by leaving an attribute out: zero, or the first of its categories."""

    def batches(self, verbatim: Collection[str] = ()) -> Iterator[Batch]:
        size = max(1, _BATCH_CELLS // len(self.names))
        for block in self.blocks():
            lines = enumerate(map(str.strip, block.content.decode().split("\n")), block.first_line)
            rows = [(number, line) for number, line in lines if number > self.after and line[:1] not in "%"]
            for start in range(0, len(rows), size):
                part = rows[start : start + size]
                cells = [self._cells(number, line) for number, line in part]
                frame = pl.DataFrame(cells, schema=dict.fromkeys(self.names, pl.String), orient="row")
                yield Batch(frame, np.array([number for number, _ in part]), block.share)

    def _cells(self, number: int, line: str) -> list[str]:
        cells, inside = list(self.defaults), line[1:-1].strip()
        entries = [(int(index), value) for index, value in _ENTRY.findall(inside)]
        if line[0] + line[-1] != "{}" or _ENTRY.sub("", inside) or any(at >= len(cells) for at, _ in entries):
            raise InputError(
                f"{self.place(number)}: {quoted(line)} is not a row of {{index value, ...}} pairs."
            )
        for at, value in entries:
            cells[at] = _unquoted(value)
        return cells
