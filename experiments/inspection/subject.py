"""A run's model and rows, read once for all the views that look inside it."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...engines.errors import InputError
from ...engines.schema import Schema
from ...engines.trees.model import TableModel
from ..record import RunRecord
from ..run import Run
from ..tables.run_files import MODEL, DataChangedError, stored_model, validated_names
from ..tables.settings import TableSettings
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
    fold: np.ndarray | None
    """Each row's fold, from 1, if the outputs are not those of the run's own model."""
    held_out: bool
    """Whether the outputs are those of models that did not train on the rows."""


class StandIn(NamedTuple):
    """A model that was kept from some validation rows, which the run's final model has since trained on."""

    title: str
    model: TableModel


class Subject:
    """Any thread may ask. All but `stamp` can be slow."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.stand_in: StandIn | None = None
        """What `model` gives in place of the run's own, so that a mistake is looked for where it was made."""
        self._model_lock, self._rows_lock = threading.Lock(), threading.Lock()
        self._model: tuple[object, TableModel] | None = None
        self._rows: dict[str, tuple[object, Rows]] = {}
        self._recoded: dict[str, tuple[Rows, Schema, Rows]] = {}

    def stamp(self, record: RunRecord) -> object:
        """Changes whenever `model` would."""
        return self.stand_in or self._own_stamp(record)

    def model(self) -> TableModel:
        """The one to look inside, with all its steps."""
        return stand_in.model if (stand_in := self.stand_in) else self.own_model()

    def own_model(self) -> TableModel:
        with self._model_lock:
            stamp = self._own_stamp(self.run.record)
            if self._model is None or self._model[0] != stamp:
                self._model = stamp, self.run.model_at()
            return self._model[1]

    def at_cursor(self, model: TableModel, pinned: int | None) -> TableModel:
        """At a pinned step; else the newest while the run is live, and then as predictions use it."""
        if pinned is None and not self.run.record.active:
            return model.best()
        return model.at(model.steps if pinned is None else max(1, pinned))

    def scorer(self, scoring: Scoring, row: int) -> StandIn | None:
        """The model that scored a row, if that is not the run's own and has the same features."""
        if scoring.fold is None:
            return None
        settings, fold, own = self.run.config.section(TableSettings), int(scoring.fold[row]), self.own_model()
        model = stored_model(self.run, validated_names(self.run, settings)[fold - 1])
        if model is None or model.schema.names != own.schema.names:
            return None
        title = f"fold {fold}'s model" if settings.folds else "the model from before the refit"
        return StandIn(title, replace(model, threshold=own.threshold))

    def splits(self) -> list[str]:
        """The sets of rows that the run has, the best for judging it first."""
        from ..tables.run_rows import splits_of

        return splits_of(self.run) or ["valid"]

    def rows(self, split: str, schema: Schema) -> "Rows":
        """Encoded for a model with this schema, since each fold numbers the categories in its own way."""
        rows = self._own_rows(split)
        if schema == self.own_model().schema or not len(schema.categorical):
            return rows
        with self._rows_lock:
            known = self._recoded.get(split)
            if known is None or known[0] is not rows or known[1] != schema:
                dataset = replace(rows.dataset, features=schema.encode(rows.frame))
                known = self._recoded[split] = rows, schema, replace(rows, dataset=dataset)
            return known[2]

    def _own_rows(self, split: str) -> "Rows":
        from ..tables.run_rows import run_rows

        with self._rows_lock:
            info = self.run.record.info
            stamp = [
                self.own_model().schema,
                *(info.get(key) for key in ("attached", "fingerprints", "refitted")),
            ]
            if split not in self._rows or self._rows[split][0] != stamp:
                self._rows[split] = stamp, run_rows(self.run, split)
            return self._rows[split][1]

    def score(self, split: str, pinned: int | None) -> Scoring:
        """Validation rows are always scored by a model that did not train on them, even after a refit."""
        from ..tables.run_rows import validation_outputs
        from ..tables.validation import outputs_of

        model = self.at_cursor(self.own_model(), pinned)
        try:
            rows = self._own_rows(split)
        except DataChangedError:
            if split != "valid":
                raise
            rows = None
        if rows is None or (rows.seen and split == "valid"):
            ended = pinned is None and not self.run.record.active
            known = validation_outputs(self.run, None if ended else model.steps)
            outputs, step, lines, fold, held_out = known.outputs, known.step, known.lines, known.fold, True
        else:
            known, step, lines, fold, held_out = rows.dataset, model.steps, rows.lines, None, not rows.seen
            outputs = outputs_of(model, known.features, known.base_margin)
        if np.isnan(known.target).any():
            raise DataChangedError("The attached table has no target column. Attach one that has.")
        weight = np.ones(len(outputs)) if known.weight is None else known.weight
        if not weight.sum() > 0:
            raise InputError("There are no rows with any weight to evaluate.")
        outputs = model.probabilities(outputs)
        return Scoring(
            model.schema,
            Scored(known.target, outputs, weight, known.group),
            step,
            rows,
            lines,
            fold,
            held_out,
        )

    def save_threshold(self, threshold: float | None) -> None:
        """It goes in the record, which `Run.model_at` applies, as a live run keeps rewriting its model file."""
        self.run.inform(threshold=threshold)

    def _own_stamp(self, record: RunRecord) -> object:
        try:
            status = (self.run.folder / MODEL).stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size, record.info.get("threshold")
