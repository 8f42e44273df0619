"""Settling what 1,234 and 03/04/2025 mean: by a setting, the column, the rest of the file, or training."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from ..errors import InputError
from ..schema import Reading
from .cells import Readings, first_true, tidy
from .dates import read_dates
from .names import quoted
from .numbers import read_numbers

Kind = Literal["number", "date"]

_CHOICES: dict[Kind, tuple[str, str, str]] = {
    "number": ("decimal", "point", "comma"),
    "date": ("date_order", "day-first", "month-first"),
}


class CellError(InputError):
    """A cell that cannot be read, or not in one way only. A reader adds the file and the line."""

    def __init__(self, column: str, row: int, cell: str, problem: str) -> None:
        super().__init__(column, row, cell, problem)
        self.column, self.row, self.cell, self.problem = column, row, cell, problem

    def at(self, place: str) -> str:
        return f"{place}, column {quoted(self.column)}: {quoted(self.cell)} {self.problem}"

    def __str__(self) -> str:
        return self.at(f"Row {self.row + 1:,}")


@dataclass
class Conventions:
    """What is known of how one file writes its values. It learns as the file's batches pass through."""

    trained: Reading = field(default_factory=Reading)
    given: Collection[str] = ()
    """Conventions that the user chose."""
    doubt_points: bool = False
    """Whether 1.234 needs settling too, as in a file with semicolons."""
    shown: set[str] = field(default_factory=set)
    """Conventions that some cell of the file could only be read by."""
    settled: dict[str, str] = field(default_factory=dict)
    """The convention that each column was read by, where it mattered."""

    def readings(self, text: pl.Series, kind: Kind) -> Readings:
        text = tidy(text.cast(pl.String), self.trained.missing)
        return read_numbers(text) if kind == "number" else read_dates(text)

    def values(self, name: str, readings: Readings, kind: Kind) -> pl.Series:
        """The column's values, null where unreadable. Add every column's `shown` to this object's first."""
        setting, *options = _CHOICES[kind]
        if name in self.settled:
            return readings.by_convention[self.settled[name]]
        if not readings.disputed.any():
            if len(readings.shown) == 1:
                (self.settled[name],) = readings.shown
            return readings.either
        row = first_true(readings.disputed)
        trained = dict(self.trained.conventions).get(name)
        for evidence in (self.given, readings.shown, self.shown, [trained]):
            if candidates := [option for option in options if option in evidence]:
                break
        if not candidates and kind == "number" and "." in readings.text[row] and not self.doubt_points:
            candidates = ["point"]
        if len(candidates) != 1:
            meanings = " or ".join(_spelled(readings.by_convention[option][row]) for option in options)
            fix = " or ".join(f"{setting}={option}" for option in options)
            raise CellError(name, row, readings.text[row], f"could be {meanings}. Set {fix}.")
        self.settled[name] = candidates[0]
        return readings.by_convention[candidates[0]]

    def as_trained(
        self, name: str, text: pl.Series, kind: Kind, readings: Readings | None = None
    ) -> pl.Series:
        """The values of a column that training read as `kind`."""
        readings = readings or self.readings(text, kind)
        values = self.values(name, readings, kind)
        unit = dict(self.trained.units).get(name, "")
        # A spreadsheet adds the currency that it shows when it saves as text. It would also turn 0.12 into 12%.
        is_currency = not unit and any(unicodedata.category(letter) == "Sc" for letter in readings.unit)
        if readings.unit not in ("", unit) and not is_currency:
            row = first_true(readings.text.str.normalize("NFKC").str.contains(readings.unit, literal=True))
            had = f"were in {unit}" if unit else "had no unit"
            raise CellError(
                name, row, readings.text[row], f"has a unit, and the training values {had}. Convert it."
            )
        if name not in self.trained.lenient and (unread := readings.unread(values)).any():
            row = first_true(unread)
            raise CellError(
                name, row, readings.text[row], f"is not a {kind} like those in training. Correct or empty it."
            )
        return values


def _spelled(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else f"{value:%d %B %Y}".lstrip("0")
