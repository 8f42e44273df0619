"""A run's own rows, read again for looking inside its model."""

import os
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...engines.errors import InputError
from ..run import Run
from . import run_files
from .attached import attached_rows, spare_columns
from .conforming import Conforming, ExtraColumnError, encoded_features
from .engine import Engine
from .opening import fingerprint, text_size
from .reader import SMALL_BYTES
from .run_files import DataChangedError
from .run_tables import RunTables, load_tables
from .settings import ReadSettings, TableSettings
from .streaming import StreamedTables
from .table import joined
from .task import Rows
from .validation import ValidationOutputs, held_out_outputs, prior_of


def splits_of(run: Run) -> list[str]:
    """The names that `run_rows` takes for this run."""
    info = run.record.info
    if not run.kind.sections:
        return ["valid"] if info.get("attached") else []
    present = {name for name, count in info.get("rows", {}).items() if count} | set(
        info.get("fingerprints", ())
    )
    return [name for name in ("valid", "train", "test") if name in present] + sorted(
        present - {"valid", "train", "test", "data"}
    )


def run_rows(run: Run, split: str = "valid") -> Rows:
    """The rows of a split, encoded for the run's model. With folds, `valid` has every fold's."""
    schema = run_files.current_model(run).schema
    if not run.kind.sections:
        return _attached_rows(run)
    if split not in splits_of(run):
        raise InputError(f"This run has no {split} rows.")
    tables, refitted = _tables(run), bool(run.record.info.get("refitted"))
    folded = bool(tables.settings.folds)
    rows = tables.rows(
        split, schema, None if (folded and split == "valid") or (refitted and split == "train") else 0
    )
    return replace(rows, seen=split == "train" or (split == "valid" and (refitted or folded)))


def some_features(run: Run) -> Any:
    """Encoded rows to try a model on: those that it was judged by, or the first of a table that is slow to read."""
    if (
        not run.kind.sections
        or text_size((settings := run.config.section(TableSettings)).data) <= SMALL_BYTES
    ):
        return run_rows(run, [*splits_of(run), "valid"][0]).dataset.features
    schema = run_files.current_model(run).schema
    batches = Conforming.open(settings.data, schema, settings).batches({})
    return encoded_features(schema, joined([batch for batch, _ in islice(batches, 2)]))


def validation_outputs(run: Run, step: int | None = None) -> ValidationOutputs:
    """The outputs for the validation rows, from models that never trained on them, at a step or at the best.

    Those at the best step of a run that has ended are stored, and need no file.
    """
    path = run.folder / run_files.VALIDATION
    if path.exists() and step in (None, (stored := ValidationOutputs.read(path)).step):
        return stored
    if not run.kind.sections:
        model, rows = run_files.current_model(run, step).best(), _attached_rows(run)
        if np.isnan(rows.dataset.target).all():
            raise DataChangedError("The attached table has no target column. Attach one that has.")
        prior = prior_of(rows.dataset.target, rows.dataset.weight, len(model.schema.classes))
        return held_out_outputs([(model, rows.dataset, rows.lines)], prior)
    run_files.current_model(run)
    if "valid" not in splits_of(run):
        raise InputError(
            "This run has no validation rows. Train with valid_fraction, valid or folds to get some."
        )
    tables, folds = _tables(run), []
    for fold, name in enumerate(run_files.validated_names(run, tables.settings)):
        model = run_files.stored_model(run, name) or run_files.stored_model(run, run_files.start_model(name))
        if model is None:
            raise InputError(f"The run's folder lacks {name}.")
        rows = tables.rows("valid", model.schema, fold)
        folds.append((model.best() if step is None else model.at(step), rows.dataset, rows.lines))
    return held_out_outputs(folds, tables.prior(folds[0][0].schema))


def attach_table(run: Run, path: Path | str, target: str | None = None) -> list[str]:
    """Relink one of a run's files that has moved, or give an imported model a table to be looked at with.

    Returns the columns to choose `target` from, if it is in doubt. Where that leaves the features in doubt too,
    nothing is attached.
    """
    data = os.path.abspath(os.path.expanduser(path))
    found = fingerprint(data)
    if not run.kind.sections:
        schema = run_files.current_model(run).schema
        try:
            rows = attached_rows(schema, data, target)
        except ExtraColumnError as error:
            return error.names
        run.inform(attached={"data": data, "target": target}, fingerprints={"data": found})
        is_settled = target or not np.isnan(rows.dataset.target).all()
        return [] if is_settled else spare_columns(Conforming.open(data, schema, ReadSettings()))
    names = [name for name, known in run.record.info.get("fingerprints", {}).items() if known == found]
    if not names:
        raise InputError(f"{Path(data).name} is none of the files that the run read: its contents differ.")
    config = run.config
    evals = {name: data if name in names else file for name, file in (config.resolved["evals"] or {}).items()}
    config = config.changed(
        {name: data for name in names if name not in evals} | ({"evals": evals} if evals else {})
    )
    run.store_config(config)
    run.edit(config=config.resolved)
    return []


def _tables(run: Run) -> RunTables:
    settings = run.config.section(TableSettings)
    run_files.require_unchanged(run)
    if Engine.of(run.config).streams:
        return StreamedTables(settings, run.record.info.get("task"))
    return load_tables(settings, run.record.info.get("task"), run.workspace.folder)


def _attached_rows(run: Run) -> Rows:
    if not (attached := run.record.info.get("attached")):
        raise DataChangedError("This model came without its table. Attach one that has the same columns.")
    run_files.require_unchanged(run, {"data": attached["data"]})
    return attached_rows(run_files.current_model(run).schema, attached["data"], attached["target"])
