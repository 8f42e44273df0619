"""CSV and its kin. polars parses each block that is regular, and Python's csv module any other."""

import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ...engines.columns.cells import tidy
from ...engines.errors import InputError
from ...engines.schema import MISSING_WORDS, Reading
from .layout import Layout, Row, find_layout
from .limits import MAX_LINE_BYTES, check_columns
from .settings import ReadSettings
from .source import Batch, Source
from .text import Block, TextFile, TextSource, count_byte

_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
"""In order of preference: commas turn up inside values more often than tabs do."""
_QUOTES = {"double": '"', "single": "'", "none": ""}
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 50_000
_BLOCKS_AHEAD = 2

CODE = r"^(?:0\d+|\d{16,})$"
"""Digits that a number would not keep: a postcode's leading zero, or all of a long id."""
_PLAIN = re.compile(r"(?!0\d|\d{16,}$)[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_SHOWS = {
    "point": re.compile(r"(?![-+]?[1-9]\d{0,2}\.\d{3}$)[-+]?[\d,]*\.\d+"),
    "comma": re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?[\d. \xa0]*,\d+ ?[%€]?"),
}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None

    def rows(self, text: str, first_line: int = 1, *, strict: bool = False) -> Iterator[Row]:
        """The rows that are not blank. A `csv.Error` has the line as its last argument."""
        if self.quote and f"{self.quote} " in text and self.separator != " ":
            text = self._quoted_value().sub(r"\1", text)
        lines: Any = io.StringIO(text, newline=None)
        if self.comment:
            lines = ("" if line.lstrip().startswith(self.comment) else line for line in lines)
        if self.separator == " ":
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        csv.field_size_limit(MAX_LINE_BYTES)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )
        line = first_line
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield line, cells
                line = first_line + reader.line_num
        except csv.Error as error:
            raise csv.Error(*error.args, line) from None

    def _quoted_value(self) -> re.Pattern[str]:
        """A value in quotes, as its one group, and the spaces after it, which the csv module refuses."""
        quote, escape = self.quote, re.escape(self.escape or "")
        inside = f"[^{quote}{escape}]++|{quote}{quote}" + (f"|{escape}." if escape else "")
        return re.compile(
            f"((?:^|{re.escape(self.separator)}) *{quote}(?:{inside})*+{quote}) *", re.MULTILINE
        )


def open_delimited(
    file: TextFile, head: str, settings: ReadSettings, expected: Collection[str], trained: Reading
) -> Source:
    separator = _separator(settings.separator)
    if hint := re.match(r'"?sep=(.)"?\r?\n', head):
        separator, head = separator or hint[1], head[hint.end() - 1 :]
    if settings.skip_rows:
        head = "\n" * settings.skip_rows + "".join(head.split("\n", settings.skip_rows)[settings.skip_rows :])
    quote = _QUOTES[settings.quote]
    separator = separator or _sniff(head, quote, _separator(trained.separator) or "")
    check_columns(file.path, head.lstrip().partition("\n")[0].count(separator) + 1)
    dialect = Dialect(separator, quote)
    rows = _sample(dialect, head)
    check_columns(file.path, max((len(cells) for _, cells in rows), default=0))
    layout = find_layout(file.path.name, rows, settings, expected)
    word = next((word for word, mark in _SEPARATORS.items() if mark == separator), repr(separator))
    return delimited_source(file, f"{word}-separated text", head, dialect, layout, settings)


def delimited_source(
    file: TextFile, format: str, head: str, dialect: Dialect, layout: Layout, settings: ReadSettings
) -> "Delimited":
    """A source that has polars parse those columns as numbers whose first rows hold plain ones."""
    source = Delimited(
        path=file.path,
        format=format,
        names=layout.names,
        header=layout.header is not None,
        notes=list(layout.notes),
        doubt_points=dialect.separator == ";",
        file=file,
        dialect=dialect,
        layout=layout,
        settings=settings,
    )
    body = "".join(head.split("\n", layout.first_line - 1)[layout.first_line - 1 :])
    rows = [cells for _, cells in _sample(dialect, body) if len(cells) >= len(layout.names)]
    gaps = set(MISSING_WORDS if settings.missing_values is None else settings.missing_values)
    for name, cells in zip(layout.names, map(set, zip(*rows, strict=False)), strict=False):
        values = cells - gaps - {""}
        plain = all(map(_PLAIN.fullmatch, values))
        if plain or 2 * sum(value[-1:].isdigit() for value in values) > len(values):
            source.shown |= {mark for mark, shows in _SHOWS.items() if any(map(shows.fullmatch, values))}
        if plain:
            source.plain[name] = not cells & gaps and settings.missing_values is None
    in_doubt = "comma" in source.shown or (source.doubt_points and "point" not in source.shown)
    if settings.decimal == "comma" or (settings.decimal == "auto" and in_doubt):
        source.plain.clear()
    return source


def _sample(dialect: Dialect, text: str) -> list[Row]:
    rows, cells = [], 0
    for row in itertools.islice(dialect.rows(text), _SAMPLE_ROWS):
        rows.append(row)
        if (cells := cells + len(row[1])) > _SAMPLE_CELLS and len(rows) > 4:
            break
    return rows


def _separator(given: str | None) -> str | None:
    separator = _SEPARATORS.get(given, given.replace("\\t", "\t")) if given else None
    if separator and (len(separator.encode()) != 1 or separator in "\"'\r\n"):
        raise InputError(
            f"separator must be one character or one of {', '.join(_SEPARATORS)}, not {given!r}."
        )
    return separator


def _sniff(head: str, quote: str, likely: str) -> str:
    """The separator that gives the most rows the same number of cells."""

    def regularity(separator: str) -> float:
        if separator not in head:
            return 0
        lengths = [len(cells) for _, cells in _sample(Dialect(separator, quote), head)]
        usual, count = Counter(lengths).most_common(1)[0] if lengths else (0, 0)
        split = sum(length > 1 for length in lengths)
        return (count + split) / (2 * len(lengths)) if usual > 1 else 0

    head = head[: max(65536, head.find("\n", 65536))]
    scores = {separator: regularity(separator) for separator in likely + "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 0.5 and re.search(r"\d +[-\d]", head) and regularity(" ") > 0.8:
        return " "
    return best if scores[best] else ","


@dataclass(kw_only=True)
class Delimited(TextSource):
    dialect: Dialect
    layout: Layout
    settings: ReadSettings
    plain: dict[str, bool] = field(default_factory=dict)
    """Columns that look like plain numbers, and whether they are also free of words such as NA."""

    def batches(self, verbatim: Collection[str] = ()) -> Iterator[Batch]:
        plain = {name: wordless for name, wordless in self.plain.items() if name not in verbatim}
        skipped: list[int] = []
        with ThreadPoolExecutor(_BLOCKS_AHEAD) as pool:
            ahead: deque[Future[Batch]] = deque()
            for block in self.body():
                ahead.append(pool.submit(self._parse, block, plain, skipped))
                if len(ahead) > _BLOCKS_AHEAD or block.first_line == self.layout.first_line:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        if skipped:
            self.note(f"Skipped ragged rows: {len(skipped):,}, the first on line {min(skipped):,}.")

    def body(self) -> Iterator[Block]:
        for block in self.blocks(self.dialect.quote.encode()):
            above = self.layout.first_line - block.first_line
            if above <= 0:
                yield block
            elif above < block.line_count:
                content = block.content.split(b"\n", above)[-1]
                yield Block(content, self.layout.first_line, block.line_count - above, block.share)

    def _parse(self, block: Block, plain: dict[str, bool], skipped: list[int]) -> Batch:
        floats = {name for name, wordless in plain.items() if wordless}
        batch = self._regular(block, floats) or (self._regular(block, set()) if floats else None)
        batch = self._without_blanks(batch) if batch else self._irregular(block, skipped)
        batch = self._without_headers(batch)
        columns = batch.frame.get_columns()
        for at, column in enumerate(columns):
            if column.dtype == pl.String and column.name in plain:
                text = tidy(column, self.settings.missing_values)
                if (numbers := text.cast(pl.Float64, strict=False)).count() == text.count():
                    columns[at] = numbers
        return replace(batch, frame=pl.DataFrame(columns))

    def _regular(self, block: Block, floats: set[str]) -> Batch | None:
        """The block's rows, unless it has anything that polars refuses or would pass over in silence."""
        content, dialect, fields = block.content, self.dialect, self.layout.fields
        separator, quote = dialect.separator.encode(), dialect.quote.encode()
        quoted = bool(quote) and quote in content
        if (
            quoted
            and b" " + quote in content
            and re.search(b"[%s\n] +%s" % (re.escape(separator), quote), content)
        ):
            return None
        if any(mark and mark.encode() in content for mark in (dialect.escape, dialect.comment)):
            return None
        types = [pl.Float64 if name in floats else pl.String for name in self.names]
        types += [pl.String] * (fields - len(types))
        try:
            frame = pl.read_csv(
                content,
                has_header=False,
                schema={str(at): dtype for at, dtype in enumerate(types)},
                separator=dialect.separator,
                quote_char=dialect.quote or None,
            )
        except (pl.exceptions.PolarsError, OSError):
            return None
        columns = frame.get_columns()
        texts = [column for column in columns if column.dtype == pl.String] if quoted else []
        if separator == b" " and any(column.has_nulls() for column in columns):
            return None
        if columns[-1].has_nulls():
            # polars pads a short row with nulls, so count the separators that each row should have.
            inside = sum(int(text.str.count_matches(dialect.separator, literal=True).sum()) for text in texts)
            if count_byte(content, separator) - inside != len(frame) * (fields - 1):
                return None
        if any(tidy(extra, ()).count() for extra in columns[len(self.names) :]):
            return None
        lines = np.arange(block.first_line, block.first_line + len(frame))
        if texts and len(frame) < block.line_count:
            breaks = sum(text.str.count_matches("\n", literal=True).fill_null(0).to_numpy() for text in texts)
            lines[1:] += np.cumsum(breaks, dtype=np.int64)[:-1]
        named = [column.alias(name) for name, column in zip(self.names, columns, strict=False)]
        return Batch(pl.DataFrame(named), lines, block.share)

    def _irregular(self, block: Block, skipped: list[int]) -> Batch:
        width, policy = len(self.names), self.settings.ragged_rows
        lines, rows = [], []
        try:
            for line, cells in self.dialect.rows(block.content.decode(), block.first_line, strict=True):
                if cells == ["```"]:
                    continue
                if len(cells) < width and policy == "pad":
                    cells += [""] * (width - len(cells))
                if len(cells) >= width and not any(cells[width:]):
                    lines.append(line)
                    rows.append(cells[:width])
                elif policy == "skip":
                    skipped.append(line)
                else:
                    raise self._ragged(block, line, len(cells))
        except csv.Error as error:
            cause = (
                "is never closed, so the file may be cut off" if "end of data" in str(error) else "is stray"
            )
            raise InputError(
                f"{self.place(error.args[-1])}: a quote mark in this row {cause}. "
                "If quote marks are plain text in this file, set quote=none."
            ) from None
        frame = pl.DataFrame(rows, schema=dict.fromkeys(self.names, pl.String), orient="row")
        return Batch(frame, np.array(lines, dtype=np.int64), block.share)

    def _ragged(self, block: Block, line: int, count: int) -> InputError:
        width = len(self.names)
        problem = f"{self.place(line)} has {count:,} of the table's {width:,} values"
        if count > width:
            return InputError(
                f"{self.place(line)} has {count:,} values, but the table has {width:,} columns and ends with "
                f"{self.names[-1]!r}. Put quotes round a value that holds the separator, or set ragged_rows=skip."
            )
        if (
            block.share == 1
            and line == block.first_line + block.line_count - 1
            and block.content[-1:] != b"\n"
        ):
            problem = (
                f"{self.path.name} looks cut off: its last line, {line:,}, has {count:,} of {width:,} values"
            )
        return InputError(
            f"{problem}, with none for column {self.names[count]!r}. "
            "Set ragged_rows=pad to count the rest as missing, or ragged_rows=skip to leave such rows out."
        )

    def _without_blanks(self, batch: Batch) -> Batch:
        blank = np.arange(len(batch.frame))
        for column in sorted(batch.frame.get_columns(), key=lambda column: column.dtype == pl.String):
            if column.dtype != pl.String and not column.has_nulls():
                return batch
            cells = column if len(blank) == len(column) else column.gather(blank)
            blank = blank[(tidy(cells, ()) if cells.dtype == pl.String else cells).is_null().to_numpy()]
            if not len(blank):
                return batch
        return batch.without(blank)

    def _without_headers(self, batch: Batch) -> Batch:
        """Files that were joined end to end repeat their header."""
        columns = batch.frame.get_columns()
        if self.layout.header is None or len(columns) < 2 or any(c.dtype != pl.String for c in columns):
            return batch
        repeats = np.arange(len(batch.frame))
        for column, name in zip(columns, self.layout.header, strict=True):
            repeats = repeats[(column.gather(repeats).fill_null("").str.strip_chars() == name).to_numpy()]
            if not len(repeats):
                return batch
        self.note("Skipped rows that repeat the header.")
        return batch.without(repeats)
