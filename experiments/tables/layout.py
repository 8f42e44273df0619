"""Where the table is among a file's first rows: below any title, and with or without a header."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from ...engines.columns.cells import GAPS_AMONG_VALUES
from ...engines.columns.names import loose_name, quoted
from ...engines.errors import InputError
from ...engines.schema import MISSING_WORDS
from .settings import ReadSettings
from .source import distinct_names

Row = tuple[int, list[str]]
"""A row's line number, and its cells without the spaces round them."""

_VALUE = re.compile(
    r"[-+−－(]?[$€£¥]? ?[-+]?[.,]?\d[\d\s.,．:/'TZ+-]*(?:e[-+]?\d+)?\)? ?(?:[%€]|[ap]m)?"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}.*|[a-z]{3,9} \d\d?, \d{4}.*|true|false|[-+]?inf",
    re.IGNORECASE,
)
_GAPS = {"", *GAPS_AMONG_VALUES, *(word.lower() for word in MISSING_WORDS)}


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str] | None
    """The header's cells as written."""
    first_line: int
    """The line of the first row of data."""
    fields: int
    """Cells in a usual row, which may end with some empty ones past the named columns."""
    notes: list[str] = field(default_factory=list)


def find_layout(file: str, rows: list[Row], settings: ReadSettings, expected: Collection[str]) -> Layout:
    """Lay out rows that are not blank. `expected` holds names that a header may be known by."""
    rows = [row for row in rows if row[0] > (settings.skip_rows or 0)]
    if not rows:
        raise InputError(f"{file} has no rows" + (" below skip_rows." if settings.skip_rows else "."))
    judge = _Judge(file, [cells for _, cells in rows], {loose_name(name) for name in expected})
    start = 0 if settings.skip_rows is not None else judge.start()
    notes = []
    if start:
        lines = f"the {start} lines" if start > 1 else "the line"
        notes.append(f"Skipped {lines} above the table, from {_shown(rows[0][1])}. skip_rows overrides this.")
    line, first = rows[start]
    has_header = judge.is_header(start, line) if settings.header is None else settings.header
    body = rows[start + has_header :]
    if has_header and settings.header is None and judge.is_units(start + 1):
        notes.append(
            f"Skipped line {body[0][0]} below the header, which holds no values: {_shown(body[0][1])}. "
            "header=true keeps it."
        )
        body = body[1:]
    if not body:
        raise InputError(f"{file} has a header but no rows.")
    width = len(first) if has_header else judge.fields
    while width > 1 and not any(cells[width - 1 : width] not in ([], [""]) for _, cells in rows[start:]):
        width -= 1
    if not has_header:
        notes.append(
            f"There is no header, so the columns are column_1 to column_{width}. header overrides this."
        )
    names = distinct_names(first[:width] if has_header else [""] * width)
    return Layout(names, first[:width] if has_header else None, body[0][0], max(width, judge.fields), notes)


def _shown(cells: list[str]) -> str:
    return quoted(" ".join(filter(None, cells)))


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


class _Judge:
    """Compares the top rows with the rest, by the columns that hold numbers, dates or truth values."""

    def __init__(self, file: str, rows: list[list[str]], expected: set[str]) -> None:
        self.file, self.rows, self.expected = file, rows, expected
        lower = rows[min(len(rows) // 2, 20) :]
        self.fields = Counter(map(len, lower)).most_common(1)[0][0]
        self.body = [cells for cells in lower if len(cells) == self.fields]
        columns = [
            [cell for cell in cells if cell.lower() not in _GAPS]
            for cells in zip(*self.body[:40], strict=True)
        ]
        self.used = max(1, sum(map(bool, columns)))
        self.typed = [
            at
            for at, cells in enumerate(columns)
            if cells and 3 * sum(bool(_VALUE.fullmatch(cell)) for cell in cells) >= 2 * len(cells)
        ]

    def start(self) -> int:
        """The index of the table's first row."""
        top = self.rows[:40]
        first_data = next((at for at, cells in enumerate(top) if self._is_data(cells)), len(top))
        known = list(map(self._known, top[: first_data + 1]))
        if max(known) and self._is_full(top[best := known.index(max(known))]):
            return best
        full = next((at for at, cells in enumerate(top) if self._is_full(cells)), 0)
        if self._names_columns(full) and full <= first_data:
            below = self.rows[full + 1 : full + 2]
            # A row of group names repeats them or leaves gaps, and the real names below it do not.
            has_more = below and len(set(below[0]) - {""}) > len(set(top[full]) - {""})
            return full + bool(has_more and self.typed and self._names_columns(full + 1))
        titles = (
            cells[0].startswith("#") or (_filled(cells) == 1 and not self._is_data(cells))
            for cells in top[:full]
        )
        return next((at for at, is_title in enumerate(titles) if not is_title), full)

    def is_header(self, at: int, line: int) -> bool:
        cells = self.rows[at]
        words, values = self._split(cells)
        if self._names_columns(at):
            return True
        if words and values:
            raise InputError(
                f"{self.file}, line {line}: this could be a header or a row, as it has both {quoted(words[0])} and "
                f"{quoted(values[0])} above numbers. Set header=true or header=false."
            )
        return bool(words)

    def is_units(self, at: int) -> bool:
        if at + 1 >= len(self.rows):
            return False
        words, values = self._split(self.rows[at])
        return bool(words) and not values and (len(self.typed) > 1 or _filled(self.rows[at]) == 1)

    def _known(self, cells: list[str]) -> int:
        """How many expected names a row holds. A number proves nothing, as it may be a value."""
        if not self.expected:
            return 0
        return sum(loose_name(cell) in self.expected and not _VALUE.fullmatch(cell) for cell in set(cells))

    def _is_full(self, cells: list[str]) -> bool:
        fits = self.used <= len(cells) >= self.fields - 1 and not any(cells[self.fields :])
        return fits and 2 * _filled(cells) > self.used and (len(cells) >= self.fields or self._ends_empty())

    def _ends_empty(self) -> bool:
        return not any(cells[-1] for cells in self.body)

    def _is_data(self, cells: list[str]) -> bool:
        words, values = self._split(cells)
        return (
            len(cells) == self.fields and not words and len(values) > (cells[0] != "" and 0 not in self.typed)
        )

    def _split(self, cells: list[str]) -> tuple[list[str], list[str]]:
        """A row's words and its values, in the typed columns."""
        above = [cells[at] for at in self.typed if at < len(cells) and cells[at].lower() not in _GAPS]
        return [cell for cell in above if not _VALUE.fullmatch(cell)], list(filter(_VALUE.fullmatch, above))

    def _names_columns(self, at: int) -> bool:
        cells = self.rows[at]
        words, values = self._split(cells)
        if self._known(cells) and not self._recurs(at):
            return True
        if words and (not values or (len(words) >= len(values) and not self._recurs(at))):
            return True
        if values:
            return self._count_up(values, bool(words))
        return not self._recurs(at)

    def _recurs(self, at: int) -> bool:
        """Whether a good part of the row's text comes again in the same columns, as categories do."""
        cells = self.rows[at]
        others = [row for row in self.rows[at + 1 :] if row != cells and len(row) == len(cells)]
        texts = [(column, cell) for column, cell in enumerate(cells) if cell and not _VALUE.fullmatch(cell)][
            :100
        ]
        return 3 * sum(any(row[column] == cell for row in others) for column, cell in texts) > len(texts)

    def _count_up(self, values: list[str], among_words: bool) -> bool:
        """Whether numbers serve as names: years, or the 0, 1, 2 that pandas writes."""
        if not all(value.isdecimal() and len(value) < 10 for value in values):
            return False
        numbers = list(map(int, values))
        if numbers != sorted(set(numbers)) or len(numbers) < 2:
            return False
        years = numbers[0] >= 1900 and numbers[-1] <= 2100
        counted = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        below = [cells[at] for cells in self.body[-10:] for at in self.typed]
        unlike = sum(not cell.isdecimal() or (years and not 1900 <= int(cell[:9]) <= 2100) for cell in below)
        return among_words or ((years or counted) and 2 * unlike > len(below))
