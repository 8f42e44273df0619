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


def require_unchanged(run: Run, files: dict[str, str] | None = None) -> dict[str, str]:
    """The fingerprints of a run's files by name, provided that each is as the run first read it."""
    from .opening import fingerprint

    known, found = run.record.info.get("fingerprints", {}), {}
    for name, data in (files or files_of(run.config.section(TableSettings))).items():
        relink = f"sapwood relink {run.id} FILE"
        if known.get(name, data) != data and not Path(data).is_file():
            raise DataChangedError(f"The run's table is no longer at {data}. If it has moved: {relink}")
        found[name] = fingerprint(data)
        if known.get(name, found[name]) != found[name]:
            before, now = (int(mark.partition("-")[2]) for mark in (known[name], found[name]))
            how = "its contents differ" if before == now else f"it had {before:,} bytes and now has {now:,}"
            raise DataChangedError(
                f"{data} has changed since the run read it ({how}), so its rows are not those that the model "
                f"was trained and validated on. Start a new run, or point to the original: {relink}"
            )
    return found
