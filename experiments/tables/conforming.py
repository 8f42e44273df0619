"""Reading another file as the training table was read, a batch at a time."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ...engines.columns.conventions import CellError, Conventions
from ...engines.columns.names import match_names, require_names
from ...engines.errors import InputError
from ...engines.schema import Schema
from .opening import OpenTable, open_table
from .settings import ReadSettings
from .source import Batch
from .table import conventions_for, with_width
from .values import ColumnKind, clean_text


class ExtraColumnError(InputError):
    """A file whose columns are taken by position has one too many, which may be any of `names`."""

    names: list[str]


def feature_kinds(schema: Schema) -> dict[str, ColumnKind]:
    return {
        feature.column: "date" if feature.date else "number" if feature.categories is None else "category"
        for feature in schema.features
    }


def encoded_features(schema: Schema, batch: Batch) -> Any:
    """The matrix of a batch whose columns go by the schema's names."""
    if batch.sparse is not None:
        return schema.encode(with_width(batch.sparse, len(schema.features)))
    return schema.encode(
        batch.frame if schema.named else pl.DataFrame([batch.frame[name] for name in schema.columns])
    )


@dataclass
class Conforming:
    """A file opened for a model: it has the model's columns, under whatever spelling and in whatever order."""

    opened: OpenTable
    schema: Schema
    conventions: Conventions
    names: list[str]
    """The file's columns, called as in training where the file has no header."""
    features: dict[str, int]
    """The position of each of the model's columns. None of a libsvm file's features is here."""

    @classmethod
    def open(
        cls, data: str, schema: Schema, settings: ReadSettings, spare: Collection[str] = ()
    ) -> "Conforming":
        """`spare` names columns that are not features, for a model that takes its columns by position."""
        opened = open_table(data, settings, [*schema.columns[:1000], schema.target], schema.reading)
        source, trained = opened.source, schema.reading.columns
        names, features = opened.names, {}
        if source.is_sparse:
            if trained:
                raise InputError(
                    f"{source.path.name} is a libsvm file, but the model was trained on named columns."
                )
        else:
            if not source.header or not schema.reading.header:
                names[: len(source.names)] = _by_position(opened, schema, spare)
            elif not schema.named and len(match_names(schema.columns, names)) < len(schema.columns):
                names[: len(source.names)] = _by_position(opened, schema, {*spare, schema.target})
            try:
                features = dict(zip(schema.columns, require_names(schema.columns, names), strict=True))
            except InputError as error:
                raise InputError(f"{source.path.name}: {error}") from None
        return cls(opened, schema, conventions_for(opened, settings, schema.reading), names, features)

    def batches(
        self, others: Mapping[str, ColumnKind], raw: Collection[int] = ()
    ) -> Iterator[tuple[Batch, pl.DataFrame]]:
        """Each batch typed, with the model's columns and those `others` that the file has, under training's names.

        With each comes the batch as it was read, in which the columns at the `raw` positions are as written.
        """
        positions = self.features | match_names(others, self.names)
        kinds = (feature_kinds(self.schema) if self.features else {}) | dict(others)
        # Where training wrote 1.234 for over a thousand, a column of such numbers is not plainly decimals.
        doubted = {
            name
            for name, mark in self.schema.reading.conventions
            if mark == "comma" and "point" not in self.conventions.shown
        }
        verbatim = [
            *raw,
            *(at for name, at in positions.items() if kinds[name] != "number" or name in doubted),
        ]
        file_names = self.opened.names
        for batch in self.opened.batches({file_names[at] for at in verbatim}):
            columns = batch.frame.get_columns()
            try:
                frame = self._typed({name: columns[at] for name, at in positions.items()}, kinds)
            except CellError as error:
                raise InputError(error.at(self.opened.source.place(batch.lines[error.row]))) from None
            yield replace(batch, frame=frame), batch.frame

    def matrices(self) -> Iterator[Any]:
        """The rows, encoded."""
        return (encoded_features(self.schema, batch) for batch, _ in self.batches({}))

    def _typed(self, columns: dict[str, pl.Series], kinds: Mapping[str, ColumnKind]) -> pl.DataFrame:
        conventions, found = self.conventions, {}
        for name, column in columns.items():
            if column.dtype == pl.String:
                kind = kinds[name]
                if kind == "category":
                    columns[name] = clean_text(column, conventions.trained.missing)
                else:
                    found[name] = kind, conventions.readings(column, kind)
                    conventions.shown |= found[name][1].shown
        for name, (kind, readings) in found.items():
            columns[name] = conventions.as_trained(name, columns[name], kind, readings)
        return pl.DataFrame(columns)


def _by_position(opened: OpenTable, schema: Schema, spare: Collection[str]) -> list[str]:
    """Training's names for a file's columns: all that it had, all but the target, or only the features."""
    source, trained = opened.source, list(schema.reading.columns)
    if source.header and len(match_names(schema.columns, source.names)) == len(schema.columns):
        return source.names
    used = [name for name in source.names if name not in spare]
    layouts = [trained, [name for name in trained if name != schema.target], schema.columns]
    names = next((layout for layout in layouts if len(layout) == len(used)), None)
    if names is None:
        wanted = " or ".join(f"{count:,}" for count in sorted({len(layout) for layout in layouts} - {0}))
        problem = (
            f"{source.path.name} has {len(used):,} columns, and with no names to match them by the model needs "
            f"{wanted}. List any that are extra under ignore, by number."
        )
        if spare or len(used) != len(schema.columns) + 1:
            raise InputError(problem)
        error = ExtraColumnError(problem)
        error.names = used
        raise error
    if not source.header and schema.reading.header and schema.named:
        source.note("The file has no header, so its columns are taken to be in the training table's order.")
    source.notes[:] = [note for note in source.notes if not note.startswith("There is no header")]
    remaining = iter(names)
    return [f"({name})" if name in spare else next(remaining) for name in source.names]
