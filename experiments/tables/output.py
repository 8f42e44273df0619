"""Predictions as tables, written so that a spreadsheet takes users' text as text."""

import operator
from pathlib import Path

import numpy as np
import polars as pl

from ...engines.columns.frames import category_name
from ...engines.files import whole_file
from ...engines.trees.model import TableModel
from ..spreadsheet import FORMULA, SIGNED_NUMBER
from .validation import ValidationOutputs


def prediction_columns(model: TableModel, outputs: np.ndarray) -> list[pl.Series]:
    classes = model.schema.classes
    if classes:
        probabilities = model.probabilities(outputs)
        return [
            _labels("prediction", model, model.decide(outputs)),
            *(
                pl.Series(f"probability_{category_name(label)}", probabilities[:, at])
                for at, label in enumerate(classes)
            ),
        ]
    if outputs.shape[1] == 1:
        return [pl.Series("prediction", outputs[:, 0])]
    return [pl.Series(f"prediction_{at}", column) for at, column in enumerate(outputs.T, 1)]


def inert(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame itself, or if a name or text cell looks like a formula, a copy with an apostrophe before those."""
    given = [pl.Series(frame.columns), *frame.get_columns()]
    names, *columns = safe = [_inert(column) if column.dtype == pl.String else column for column in given]
    return (
        frame if all(map(operator.is_, safe, given)) else pl.DataFrame(dict(zip(names, columns, strict=True)))
    )


def write_out_of_fold(path: Path, model: TableModel, held_out: ValidationOutputs) -> None:
    actual = (
        _labels("actual", model, held_out.target.astype(np.intp))
        if model.schema.classes
        else pl.Series("actual", held_out.target)
    )
    columns = [pl.Series("line", held_out.lines), pl.Series("fold", held_out.fold), actual]
    with whole_file(path) as draft:
        inert(pl.DataFrame([*columns, *prediction_columns(model, held_out.outputs)])).write_csv(draft)


def _labels(name: str, model: TableModel, indices: np.ndarray) -> pl.Series:
    return pl.Series(name, model.schema.classes, strict=False).gather(indices)


def _inert(text: pl.Series) -> pl.Series:
    risky = (text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text
