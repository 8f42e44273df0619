"""A run's model and rows, read once for all the views that look inside it."""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...engines.errors import InputError
from ...engines.schema import Schema
from ...engines.trees.model import TableModel
from ..record import RunRecord
from ..run import Run
from ..tables.run_files import MODEL, DataChangedError
from .evaluation import Scored

if TYPE_CHECKING:
    from ..tables.task import Rows


class Scoring(NamedTuple):
    schema: Schema
    scored: Scored
    step: int
    rows: "Rows | None"
    """None if the table is out of reach, and only the run's stored outputs are left."""
    lines: np.ndarray
    held_out: bool
    """Whether the outputs are those of models that did not train on the rows."""


class Subject:
    """Any thread may ask. All but `stamp` can be slow."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._model_lock, self._rows_lock = threading.Lock(), threading.Lock()
        self._model: tuple[object, TableModel] | None = None
        self._rows: dict[str, tuple[object, Rows]] = {}

    def stamp(self, record: RunRecord) -> object:
        """Changes whenever `model` would."""
        try:
            status = (self.run.folder / MODEL).stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size, record.info.get("threshold")

    def model(self) -> TableModel:
        """The newest, with all its steps."""
        with self._model_lock:
            stamp = self.stamp(self.run.record)
            if self._model is None or self._model[0] != stamp:
                self._model = stamp, self.run.model_at()
            return self._model[1]

    def model_for(self, pinned: int | None) -> TableModel:
        """At a pinned step; else the newest while the run is live, and then the one that predictions use."""
        model = self.model()
        if pinned is None and not self.run.record.active:
            return model.best()
        return model.at(model.steps if pinned is None else max(1, pinned))

    def splits(self) -> list[str]:
        """The sets of rows that the run has, the best for judging it first."""
        from ..tables.run_rows import splits_of

        return splits_of(self.run) or ["valid"]

    def rows(self, split: str) -> "Rows":
        from ..tables.run_rows import run_rows

        with self._rows_lock:
            info = self.run.record.info
            stamp = [
                self.model().schema,
                *(info.get(key) for key in ("attached", "fingerprints", "refitted")),
            ]
            if split not in self._rows or self._rows[split][0] != stamp:
                self._rows[split] = stamp, run_rows(self.run, split)
            return self._rows[split][1]

    def score(self, split: str, pinned: int | None) -> Scoring:
        """Validation rows are always scored by a model that did not train on them, even after a refit."""
        from ..tables.run_rows import validation_outputs
        from ..tables.validation import outputs_of

        model = self.model_for(pinned)
        try:
            rows = self.rows(split)
        except DataChangedError:
            if split != "valid":
                raise
            rows = None
        if rows is None or (rows.seen and split == "valid"):
            ended = pinned is None and not self.run.record.active
            known = validation_outputs(self.run, None if ended else model.steps)
            outputs, step, lines, held_out = known.outputs, known.step, known.lines, True
        else:
            known, step, lines, held_out = rows.dataset, model.steps, rows.lines, not rows.seen
            outputs = outputs_of(model, known.features, known.base_margin)
        if np.isnan(known.target).any():
            raise DataChangedError("The attached table has no target column. Attach one that has.")
        weight = np.ones(len(outputs)) if known.weight is None else known.weight
        if not weight.sum() > 0:
            raise InputError("There are no rows with any weight to evaluate.")
        outputs = model.probabilities(outputs)
        return Scoring(
            model.schema, Scored(known.target, outputs, weight, known.group), step, rows, lines, held_out
        )

    def save_threshold(self, threshold: float | None) -> None:
        """It goes in the record, which `Run.model_at` applies, as a live run keeps rewriting its model file."""
        self.run.inform(threshold=threshold)
