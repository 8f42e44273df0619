"""A validation, test or other file that is scored beside a training table."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...engines.columns.names import listed, quoted
from ...engines.errors import InputError
from ...engines.schema import UNSEEN, Label, Schema
from .conforming import Conforming
from .labels import class_indices, classes_of
from .table import joined
from .task import Rows, TableTask


class OtherFile:
    def __init__(self, task: TableTask, schema: Schema, data: str) -> None:
        file = Conforming.open(data, schema, task.settings)
        self.task, self.source = task, file.opened.source
        batch = joined([batch for batch, _ in file.batches(task.label_kinds(self.source))])
        self._batch = replace(batch, frame=self._with_labels(batch.frame))
        self._target = self._batch.frame[task.target]

    def with_own_classes(self, classes: tuple[Label, ...]) -> tuple[Label, ...]:
        """The training table's classes, and any more that a few of these rows have."""
        new = self._target.filter(self._unknown(classes))
        if not len(new) or isinstance(classes[0], bool):
            return classes
        added = classes_of(new.cast(pl.String) if isinstance(classes[0], str) else new)
        self.source.note(f"Training has no rows of {listed(added)}, so the model will get those wrong.")
        return tuple(sorted((*classes, *added)))

    def rows(self, schema: Schema) -> Rows:
        """Its rows, less any that cannot be scored."""
        source, left_out = self.source, np.isnan(self.task.targets_in(self._batch.frame, schema.classes))
        if left_out.any():
            source.note(f"Rows left out for having no target: {left_out.sum():,}.")
        if schema.classes and (unknown := self._unknown(schema.classes)).any():
            labels = listed(classes_of(self._target.filter(unknown)))
            source.note(f"Rows left out because training has no such class as {labels}: {unknown.sum():,}.")
            left_out |= unknown
        if left_out.all():
            raise InputError(f"{source.path.name} has no values for the target {quoted(self.task.target)}.")
        return self.task.encoded(schema, self._batch.without(np.flatnonzero(left_out)), source.place)

    def _unknown(self, classes: tuple[Label, ...]) -> np.ndarray:
        unknown = class_indices(self._target, classes) == UNSEEN
        if 2 * unknown.sum() > self._target.count():
            labels = listed(self._target.filter(unknown).unique(maintain_order=True).to_list(), 3)
            raise InputError(
                f"The targets in {self.source.path.name}, such as {labels}, are not those of training: "
                f"{listed(classes)}."
            )
        return unknown

    def _with_labels(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with its sidecars' columns named as the training table's columns of those roles are."""
        roles = self.task.roles
        for role in ("weight", "group", "base_margin"):
            for own, ours in zip(self.source.roles.get(role, ()), roles.columns(role), strict=False):
                frame = frame if ours in frame.columns else frame.rename({own: ours})
        needed = roles.columns("target", "base_margin")
        needed += roles.columns("group") if self.task.task == "ranking" else []
        if absent := [name for name in needed if name not in frame.columns]:
            raise InputError(f"{self.source.path.name} cannot be scored without {listed(absent)}.")
        return frame
