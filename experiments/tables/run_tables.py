"""All the rows that one run's settings name, by split: from the training table and from any other files."""

import hashlib
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from ...engines.columns.names import listed
from ...engines.dataset import Dataset
from ...engines.errors import InputError, SettingsError
from ...engines.schema import UNSEEN, Schema, Task
from ...engines.settings import values_of
from .findings import table_findings, task_findings
from .opening import fingerprint
from .other_file import OtherFile
from .reader import load_table
from .run_files import files_of
from .settings import TableSettings
from .table import Progress
from .task import Rows, TableTask
from .validation import prior_of

_last: dict[str, "RunTables"] = {}


class RunTables:
    def __init__(self, task: TableTask) -> None:
        self.task, self.settings = task, task.settings
        self._files = files_of(task.settings)
        self._others: dict[str, OtherFile] = {}

    @property
    def fold_count(self) -> int:
        return len(self.task.split.folds)

    @property
    def training_rows(self) -> int:
        split = self.task.split
        return len(split.fitted if self.settings.folds else split.folds[0][0])

    def has(self, split: str) -> bool:
        held = {"valid": self.task.split.folds[0][1], "test": self.task.split.test}
        return split == "train" or split in self._files or len(held.get(split, ())) > 0

    def schema(self, fold: int | None) -> Schema:
        """That of a fold's training rows, counted from 0, or with None that of all rows but the test's."""
        schema = self._fit_schema(fold)
        if self.settings.valid and self.task.classes:
            classes = self._other("valid", schema).with_own_classes(schema.classes)
            schema = msgspec.structs.replace(schema, classes=classes)
        return schema

    def rows(self, split: str, schema: Schema, fold: int | None = 0) -> Rows:
        """With no fold, `train` is every row but the test's, and `valid` every fold's."""
        if split in self._files:
            return self._other(split, schema).rows(schema)
        parts = self.task.split
        if split == "test":
            chosen = parts.test
        elif fold is not None:
            chosen = parts.folds[fold][split == "valid"]
        elif split == "valid":
            chosen = np.sort(np.concatenate([valid for _, valid in parts.folds]))
        else:
            chosen = parts.fitted
        return self.task.rows(schema, chosen)

    def training_set(self, schema: Schema, fold: int | None) -> Dataset:
        split = self.task.split
        return self.task.dataset(schema, split.fitted if fold is None else split.folds[fold][0])

    def prior(self, schema: Schema) -> np.ndarray:
        split = self.task.split
        rows = split.fitted if self.settings.folds else split.folds[0][0]
        weight = self.task.roles.column("weight")
        frame = self.task.table.frame
        weights = None if weight is None else frame[weight].gather(rows).to_numpy()
        return prior_of(self.task.targets_in(frame, schema.classes)[rows], weights, len(schema.classes))

    def notes(self) -> list[str]:
        """What the user should know of the table, and of the other files read so far."""
        others = (file.source for file in self._others.values())
        return self._findings + [f"{source.path.name}: {note}" for source in others for note in source.notes]

    @cached_property
    def _findings(self) -> list[str]:
        task = self.task
        return [found.text for found in table_findings(task.table, task.roles) + task_findings(task)]

    def validation_mark(self, fingerprints: dict[str, str]) -> str:
        """Equal for two runs if they predict the same target on the same validation rows."""
        mark = hashlib.sha256(
            repr((fingerprints.get("valid") or fingerprints["data"], self.task.target)).encode()
        )
        for _, valid in self.task.split.folds:
            mark.update(valid.astype(np.int64).tobytes() + b"|")
        return mark.hexdigest()[:16]

    def check(self) -> None:
        """Raise if a split that was asked for came out empty."""
        split = self.task.split
        if self.settings.test_fraction and not len(split.test):
            raise SettingsError({"test_fraction": "is too small to hold out any of these rows."})
        if not len(split.folds[0][0]):
            raise InputError("No rows are left to train on.")

    def _fit_schema(self, fold: int | None) -> Schema:
        split = self.task.split
        return self.task.fit_schema(split.fitted if fold is None else split.folds[fold][0])

    def _other(self, name: str, schema: Schema) -> OtherFile:
        if name not in self._others:
            self._others[name] = OtherFile(self.task, schema, self._files[name])
        return self._others[name]


def load_tables(
    settings: TableSettings,
    implied: Task | None,
    workspace_folder: Path | None = None,
    progress: Progress | None = None,
) -> RunTables:
    """The last call's result if nothing has changed, as between a sweep's trials."""
    key = repr((values_of(settings), implied, list(map(fingerprint, files_of(settings).values()))))
    if (tables := _last.get(key)) is None:
        _last.clear()
        task = TableTask(load_table(settings, workspace_folder, progress), settings, implied)
        task.check_whole()
        tables = _last[key] = RunTables(task)
    return tables


def unseen_counts(schema: Schema, matrix: object) -> dict[str, int]:
    """By column, the rows of an encoded matrix whose category training did not see."""
    if not isinstance(matrix, np.ndarray):
        return {}
    categories = [
        (at, feature.name) for at, feature in enumerate(schema.features) if feature.categories is not None
    ]
    return {
        name: count for at, name in categories if (count := int(np.count_nonzero(matrix[:, at] == UNSEEN)))
    }


def unseen_note(counts: dict[str, int]) -> str:
    total = sum(counts.values())
    return f"Categories that training did not see count as missing: {total:,}, in {listed(list(counts))}."
