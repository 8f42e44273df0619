"""What a table run keeps in its folder and its record. Light to import."""

from dataclasses import replace
from pathlib import Path

from ...engines.errors import InputError
from ...engines.trees.model import TableModel
from ..run import Run
from .settings import TableSettings

MODEL = "model.sapwood"
HOLDOUT_MODEL = "model-holdout.sapwood"
"""The model that was validated, once a refit has taken its place."""
FINAL_MODEL = "model-final.sapwood"
"""The name under which a fork keeps the start of its own final model."""
VALIDATION = "validation.safetensors"
OUT_OF_FOLD = "out-of-fold.csv"
FINAL_FOLD = 0
"""Folds count from 1, which leaves this number for the checkpoints of the model that trains on all rows."""


class DataChangedError(InputError):
    """A run's file is gone or is not what the run trained on. `attach_table` can point it to the right one."""


def fold_model(fold: int) -> str:
    return f"model-fold{fold}.sapwood"


def start_model(name: str) -> str:
    """The file that a fork's model of that name carries on from."""
    return f"start-{name}"


def stored_model(run: Run, name: str = MODEL) -> TableModel | None:
    from ...engines.formats.native import read_model

    path = run.folder / name
    return read_model(path) if path.exists() else None


def current_model(run: Run, step: int | None = None) -> TableModel:
    model = stored_model(run) or stored_model(run, start_model(MODEL))
    record = run.record
    if model is None:
        raise InputError(f"Run {record.name} has no model{' yet' if record.active else ''}.")
    if (threshold := record.info.get("threshold")) is not None:
        model = replace(model, threshold=threshold)
    return model if step is None else model.at(step)


def validated_names(run: Run, settings: TableSettings) -> list[str]:
    """The files of the models that the run's validation rows were kept from, one a fold."""
    if settings.folds:
        return [fold_model(fold) for fold in range(1, settings.folds + 1)]
    return [HOLDOUT_MODEL if (run.folder / HOLDOUT_MODEL).exists() else MODEL]


def files_of(settings: TableSettings) -> dict[str, str]:
    """Every table that the settings name, by its split's name; the training table is `data`."""
    files = {"data": settings.data, "valid": settings.valid, "test": settings.test}
    return {name: path for name, path in files.items() if path} | (settings.evals or {})


def require_unchanged(run: Run, name: str, data: str) -> str:
    """One of a run's files' fingerprint, provided that the file is as the run first read it."""
    from .opening import fingerprint

    known = run.record.info.get("fingerprints", {}).get(name)
    relink = f"If it has moved, relink it: sapwood relink {run.id} FILE"
    if known and not known.startswith("example:") and not Path(data).is_file():
        raise DataChangedError(f"The run's table is no longer at {data}. {relink}")
    found = fingerprint(data)
    if known and found != known:
        sizes = [f"{int(mark.partition('-')[2]):,}" for mark in (known, found)]
        how = (
            f"it had {sizes[0]} bytes and now has {sizes[1]}"
            if sizes[0] != sizes[1]
            else "its contents differ"
        )
        raise DataChangedError(
            f"{data} has changed since the run read it ({how}), so its rows would not be those that the model was "
            f"trained and validated on. Start a new run, or relink the original: sapwood relink {run.id} FILE"
        )
    return found
