"""One sheet of an Excel or OpenDocument workbook."""

import logging
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from ...engines.columns.cells import tidy
from ...engines.columns.names import listed, match_names
from ...engines.errors import InputError
from .layout import Row, find_layout
from .limits import MAX_SHEET_CELLS, check_expansion, check_memory
from .settings import ReadSettings
from .source import InMemory, Source

_TOP_ROWS = 200
_TABLE_ROWS = 10

# It would otherwise warn on standard error of every empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def open_workbook(path: Path, settings: ReadSettings, expected: Collection[str]) -> Source:
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        return _read(path, fastexcel.read_excel(path.read_bytes()), settings, expected)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path.name} is a cut-off, damaged or locked workbook: {cause}.") from None


def _check_archive(path: Path) -> None:
    """Refuse what would unpack, or be laid out, beyond reason: a sheet is held as its whole rectangle."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InputError(f"{path.name} is a zip archive, not a workbook. Unpack it first.")
        unpacked = sum(member.file_size for member in members)
        check_expansion(path, path.stat().st_size, unpacked)
        check_memory(path, 2 * unpacked)
        for member in members:
            if member.filename.startswith("xl/worksheets/") and member.filename.endswith(".xml"):
                cells = _extent(archive.read(member))
                if cells > MAX_SHEET_CELLS:
                    raise InputError(
                        f"A sheet of {path.name} spans {cells:,} cells, and the limit is {MAX_SHEET_CELLS:,}. "
                        "Delete any stray cell far from the table."
                    )


def _extent(sheet: bytes) -> int:
    """Rows times columns up to the last cell that has a value. A cell with only a style ends in `/>`."""
    columns, last_row = 0, 0
    letters = set(re.findall(rb'<c r="([A-Z]{1,3})\d+"[^>]*(?<!/)>', sheet))
    for name in letters:
        columns = max(columns, sum((letter - 64) * 26**place for place, letter in enumerate(reversed(name))))
    if found := re.match(rb'<c r="[A-Z]+(\d+)', sheet[sheet.rfind(b'<c r="', 0, sheet.rfind(b"</c>")) :]):
        last_row = int(found[1])
    return columns * last_row


def _read(
    path: Path, book: fastexcel.ExcelReader, settings: ReadSettings, expected: Collection[str]
) -> Source:
    sheets = book.sheet_names
    names = [_chosen(path, sheets, settings.sheet)] if settings.sheet else sheets
    name, rows = _first_table(book, names, _TOP_ROWS + (settings.skip_rows or 0))
    if not rows:
        raise InputError(
            f"Sheet {name!r} of {path.name} is empty." if settings.sheet else f"{path.name} is empty."
        )
    layout = find_layout(path.name, rows, settings, expected)

    def body(**options: Any) -> list[pl.Series]:
        sheet: Any = book.load_sheet(name, header_row=None, skip_rows=layout.first_line - 1, **options)
        return sheet.to_polars().get_columns()

    columns = body(schema_sample_rows=None)
    if any(column.dtype == pl.String and column.str.contains(r"^-?\d+(\.\d+)?$").any() for column in columns):
        columns = list(map(_with_all_digits, columns, body(dtypes="float")))
    frame = pl.DataFrame([column.alias(name) for name, column in zip(layout.names, columns, strict=False)])
    filled = np.zeros(len(frame), dtype=bool)
    for column in frame.get_columns():
        filled |= (tidy(column, ()) if column.dtype == pl.String else column).is_not_null().to_numpy()
    notes = list(layout.notes)
    if len(sheets) > 1 and not settings.sheet:
        notes.append(f"Read the sheet {name!r}. Set sheet for another of {listed(sheets)}.")
    return InMemory(
        path=path,
        format=f"sheet {name!r}",
        names=layout.names,
        header=layout.header is not None,
        notes=notes,
        sheets=sheets,
        frame=frame.filter(filled),
        lines=layout.first_line + np.flatnonzero(filled),
    )


def _first_table(book: fastexcel.ExcelReader, names: list[str], count: int) -> tuple[str, list[Row]]:
    """The first sheet that looks like a table and not a cover note, or else the fullest, with its top rows."""
    tops = {}
    for name in names:
        frame = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=count, dtypes="string").to_polars()
        cells = ([(cell or "").strip() for cell in row] for row in frame.rows())
        tops[name] = [(line, row) for line, row in enumerate(cells, 1) if any(row)]
        if sum(len(row) - row.count("") > 1 for _, row in tops[name]) >= _TABLE_ROWS:
            return name, tops[name]
    return max(tops.items(), key=lambda top: sum(len(row) for _, row in top[1]))


def _chosen(path: Path, sheets: list[str], wanted: str) -> str:
    if found := match_names([wanted], sheets):
        return sheets[found[wanted]]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise InputError(f"{path.name} has no sheet {wanted!r}. Its sheets are {listed(sheets)}.")


def _with_all_digits(column: pl.Series, numbers: pl.Series) -> pl.Series:
    """In a column that also holds text, the library rounds each number to nine decimals."""
    if column.dtype != pl.String:
        return column
    rounded = (column.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, column)
