"""A run's outputs on rows that its model never trained on, kept so that they outlive the table's file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ...engines.dataset import Dataset
from ...engines.errors import InputError
from ...engines.files import write_whole
from ...engines.trees.model import TableModel

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class ValidationOutputs:
    target: np.ndarray
    """(rows,) float64, as in a `Dataset`."""
    outputs: np.ndarray
    """(rows, outputs) float64, after the model's link."""
    lines: np.ndarray
    """(rows,) int64, rising: each row's line in its file."""
    fold: np.ndarray
    """(rows,) int64, from 1."""
    train_prior: np.ndarray
    """Each class's share of the training rows, or their mean target: what a trivial model would say."""
    step: int
    weight: np.ndarray | None = None
    group: np.ndarray | None = None

    def write(self, path: Path) -> None:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: np.ascontiguousarray(part) for name, part in parts.items() if part is not None}
        write_whole(path, safetensors.numpy.save(arrays | {"version": np.array([FORMAT_VERSION])}))

    @classmethod
    def read(cls, path: Path) -> "ValidationOutputs":
        try:
            arrays = safetensors.numpy.load(path.read_bytes())
            if arrays.pop("version")[0] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer Sapwood. Upgrade to read it.")
            return cls(step=int(arrays.pop("step")[0]), **arrays)
        except (safetensors.SafetensorError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None


def outputs_of(
    model: TableModel, matrix: object, base_margin: np.ndarray | None, threads: int | None = None
) -> np.ndarray:
    margins = model.margins(matrix, threads)
    return model.outputs(margins if base_margin is None else margins - model.base + base_margin)


def prior_of(target: np.ndarray, weight: np.ndarray | None, classes: int) -> np.ndarray:
    if not classes:
        return np.array([np.average(target, weights=weight)])
    totals = np.bincount(target.astype(np.intp), weight, classes)
    return totals / totals.sum()


def held_out_outputs(
    folds: Sequence[tuple[TableModel, Dataset, np.ndarray]],
    train_prior: np.ndarray,
    threads: int | None = None,
) -> ValidationOutputs:
    """Score each fold's model on its validation rows, given with their lines, and put them in file order."""
    models, sets, lines = zip(*folds, strict=True)
    order = np.argsort(np.concatenate(lines), kind="stable")

    def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[order]

    return ValidationOutputs(
        target=joined([rows.target for rows in sets]),
        outputs=joined(
            [outputs_of(model, rows.features, rows.base_margin, threads) for model, rows, _ in folds]
        ),
        lines=joined(lines),
        fold=joined([np.full(len(rows), fold) for fold, rows in enumerate(sets, 1)]),
        train_prior=train_prior,
        step=models[0].steps,
        weight=None if sets[0].weight is None else joined([rows.weight for rows in sets]),
        group=None if sets[0].group is None else joined([rows.group for rows in sets]),
    )
