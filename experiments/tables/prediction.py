"""Predicting a file of any length, a batch at a time."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from ...engines.columns.frames import category_name
from ...engines.columns.names import listed, quoted
from ...engines.errors import InputError, SettingsError
from ...engines.files import whole_file
from ...engines.settings import check_values, settings_of
from ...engines.trees.model import TableModel, TreeModel
from ..config import parse_assignments
from .conforming import Conforming, encoded_features
from .declared import find_column
from .labels import numbers_of
from .limits import MAX_COLUMNS
from .opening import open_table
from .output import inert, prediction_columns
from .run_tables import unseen_counts, unseen_note
from .settings import ReadSettings, TableSettings
from .source import Batch, distinct_names
from .table import Progress
from .validation import outputs_of

_NO_ROW = "starts no row, and gets no prediction. For a row of nothing but missing values, write NA."
_OUTPUT_CELLS = 4_000_000
_FIRST_EXPLAINED_ROWS, _EXPLAINING_SECONDS = 256, 0.3


@dataclass
class Report:
    rows: int = 0
    notes: list[str] = field(default_factory=list)
    first_rows: pl.DataFrame = field(default_factory=pl.DataFrame)


def settings_for_predicting(data: str, assignments: Sequence[str]) -> TableSettings:
    """From `key=value` words, which may say how to read the file and which of its columns to pass over."""
    given = check_values(settings_of(TableSettings), parse_assignments(assignments))
    allowed = {*settings_of(ReadSettings), "target", "ignore"} - {"absent", "feature_map"}
    if settled := [key for key in given if key not in allowed]:
        raise SettingsError(dict.fromkeys(settled, "was settled in training."))
    return TableSettings(data=data, **given)


class Prediction:
    """A model and a file that fits it. `settings.data` is the file, and the rest say how to read it."""

    def __init__(
        self,
        model: TableModel,
        settings: TableSettings,
        keep: Sequence[str] = (),
        explain: bool = False,
        interval: float | None = None,
        *,
        only: str | None = None,
    ) -> None:
        """With `only`, one of `output_names`, that alone follows the kept columns, under the target's name."""
        self.only = only
        self.output_names = [c.name for c in prediction_columns(model, np.zeros((0, len(model.base))))]
        if only is not None and only not in self.output_names:
            raise InputError(f"There is no output {quoted(only)}. Choose from {listed(self.output_names)}.")
        if only is not None and (explain or interval is not None):
            raise InputError("A file of only one output has no place for contributions or intervals.")
        self.model, self.explain, self.interval, schema = model, explain, interval, model.schema
        if interval is not None and not isinstance(model, TreeModel):
            raise InputError("Only a regression forest gives prediction intervals.")
        spare = [*filter(None, [settings.target]), *settings.ignore]
        if spare:
            names = open_table(settings.data, settings, schema.columns[:1000], schema.reading).names
            spare = [find_column("ignore", name, names) for name in spare]
        self.file = Conforming.open(settings.data, schema, settings, spare)
        names = self.file.names
        self._kept = [names.index(find_column("keep", name, names)) for name in keep]
        self._margins = self.file.opened.source.roles.get("base_margin") or list(schema.reading.base_margin)
        if explain and len(schema.columns) > MAX_COLUMNS:
            raise InputError(
                f"The model has {len(schema.columns):,} columns, and explaining is limited to {MAX_COLUMNS:,}."
            )

    def save(self, path: Path, progress: Progress | None = None, verbatim: bool = False) -> Report:
        """Write a CSV or TSV file, which appears only once it is whole."""
        if path.suffix.lower() in (".parquet", ".xlsx", ".xls", ".gz", ".zip"):
            raise InputError(f"Predictions are written as CSV or TSV, so {path.name} would be misnamed.")
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(
                f"{path} is a folder." if path.is_dir() else f"There is no folder {path.parent}."
            )
        source = self.file.opened.source.path
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path.name} is the file being read. Choose another for the predictions.")
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                return self.write(device, progress, verbatim, separator)
        with whole_file(path) as draft, draft.open("wb") as file:
            return self.write(file, progress, verbatim, separator)

    def write(
        self, file: BinaryIO, progress: Progress | None = None, verbatim: bool = False, separator: str = ","
    ) -> Report:
        """Unless `verbatim`, text that a spreadsheet would take for a formula gets an apostrophe before it."""
        report, unseen, guarded = Report(), Counter[str](), False
        source = self.file.opened.source
        for frame, share in self._frames(unseen):
            if progress:
                progress(share)
            safe = frame if verbatim else inert(frame)
            guarded = guarded or safe is not frame
            file.write(safe.write_csv(include_header=not report.rows, separator=separator).encode())
            report.first_rows = report.first_rows if report.rows else frame.head(100)
            report.rows += len(frame)
        report.notes += source.notes
        if unseen:
            report.notes.append(unseen_note(unseen))
        if guarded:
            report.notes.append(
                "Text that a spreadsheet would run as a formula was given a leading apostrophe."
            )
        return report

    def _frames(self, unseen: Counter[str]) -> Iterator[tuple[pl.DataFrame, float]]:
        schema, before = self.model.schema, 0.0
        most = max(1, _OUTPUT_CELLS // (len(self.model.base) + len(schema.features) * self.explain))
        size = min(most, _FIRST_EXPLAINED_ROWS) if self.explain else most
        for batch, raw in self.file.batches(dict.fromkeys(self._margins, "number"), self._kept):
            matrix, margins = encoded_features(schema, batch), self._base_margin(batch)
            start, rows = 0, len(batch.lines)
            if not self._kept and (gaps := np.flatnonzero(np.diff(batch.lines) > 1)).size:
                source = self.file.opened.source
                if not any(note.endswith(_NO_ROW) for note in source.notes):
                    source.note(f"{source.place(int(batch.lines[gaps[0]]) + 1)} {_NO_ROW}")
            unseen.update(unseen_counts(schema, matrix))
            while start < rows:
                part, began = slice(start, start + size), time.monotonic()
                columns = self._columns(matrix[part], None if margins is None else margins[part])
                columns += [_flat(raw.to_series(at)[part]).alias(self.file.names[at]) for at in self._kept]
                names = distinct_names([column.name for column in columns])
                named, made = list(zip(names, columns, strict=True)), len(columns) - len(self._kept)
                start = min(part.stop, rows)
                # Explaining a row takes microseconds or seconds, and progress must show either way.
                if time.monotonic() - began < _EXPLAINING_SECONDS:
                    size = min(most, 4 * size)
                yield (
                    pl.DataFrame(dict(named[made:] + named[:made])),
                    before + (batch.share - before) * start / rows,
                )
            before = batch.share

    def _base_margin(self, batch: Batch) -> np.ndarray | None:
        if absent := [name for name in self._margins if name not in batch.frame.columns]:
            self.file.opened.source.note(
                f"Training started from the base margins in {listed(absent)}, which these rows lack."
            )
        if absent or not self._margins:
            return None
        return np.column_stack([numbers_of(batch.frame[name]) for name in self._margins])

    def _columns(self, matrix: Any, base_margin: np.ndarray | None) -> list[pl.Series]:
        model, schema = self.model, self.model.schema
        outputs = outputs_of(model, matrix, base_margin)
        columns = prediction_columns(model, outputs)
        if self.only is not None:
            return [columns[self.output_names.index(self.only)].alias(schema.target)]
        if self.interval is not None and isinstance(model, TreeModel):
            from ...engines.trees.intervals import prediction_intervals

            lower, upper = prediction_intervals(model, matrix, self.interval, None).T
            columns += [pl.Series("lower", lower), pl.Series("upper", upper)]
        if not self.explain:
            return columns
        explained = (
            model.decide(outputs) if len(schema.classes) > 2 else np.full(len(outputs), len(model.base) - 1)
        )
        shares = np.empty((len(outputs), len(schema.features) + 1), order="F")
        for output in np.unique(explained).tolist():
            rows = np.flatnonzero(explained == output)
            shares[rows] = model.output_contributions(matrix[rows], output)
            if base_margin is not None:
                shares[rows, -1] += (base_margin[rows] - model.base)[:, output]
        by_column: dict[str, Any] = dict.fromkeys(schema.columns, 0.0)
        for at, feature in enumerate(schema.features):
            by_column[feature.column] += shares[:, at]
        if schema.classes:
            self.file.opened.source.note(f"Contributions add up to {_explained(model)}.")
        named = [*by_column.items(), ("baseline", shares[:, -1])]
        return columns + [pl.Series(f"contribution_{name}", values) for name, values in named]


def _explained(model: TableModel) -> str:
    scale = {"identity": "probability", "sigmoid": "log-odds"}.get(model.link, "raw score")
    classes = list(model.schema.classes)
    explained = "each row's predicted class" if len(classes) > 2 else repr(category_name(classes[-1]))
    return f"the {scale} of {explained}"


def _flat(column: pl.Series) -> pl.Series:
    """CSV has no place for lists, bytes or durations."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.Series(
            [None if value is None else str(value) for value in column.to_list()], dtype=pl.String
        )
    return column
