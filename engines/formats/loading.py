"""Open any model that Sapwood reads. A file's content tells its format, whatever its name."""

import codecs
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError
from ..trees.model import TableModel
from .lightgbm_reading import parse_lightgbm
from .native import HEADER_KEY, is_safetensors, parse_model, read_bytes, safetensors_metadata
from .validation import check_model, reporting_damage
from .xgboost_reading import parse_xgboost

START_BYTES = 1024


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open Sapwood's own file, XGBoost's JSON or UBJSON, or LightGBM's text. Nothing in the file is run.

    The result is a `TableModel`, or for a self-play network a `Checkpoint`.
    """
    start = read_bytes(Path(path), START_BYTES)
    with reporting_damage(path):
        return _PARSERS[source_of(start)](read_bytes(Path(path)))


def _parse_sapwood(content: bytes) -> Any:
    if HEADER_KEY in safetensors_metadata(content):
        return parse_model(content)
    from ..selfplay.checkpoint import parse_checkpoint

    return parse_checkpoint(content)


_PARSERS = {"Sapwood": _parse_sapwood, "XGBoost": parse_xgboost, "LightGBM": parse_lightgbm}


def source_of(content: bytes) -> str:
    """The library whose format starts so."""
    if is_safetensors(content):
        return "Sapwood"
    start = content.removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"{"):
        return "XGBoost"
    if start.split()[:1] == [b"tree"]:
        return "LightGBM"
    if start.startswith(b"\x80"):
        raise InputError(
            "it is a pickle, and opening one runs code. If you trust it, load it in Python and pass the model "
            "to sapwood.experiments.importing.import_model."
        )
    raise InputError(
        "it is not a Sapwood model, an XGBoost model in JSON or UBJSON, or a LightGBM model in text. "
        "Save one in XGBoost's old binary format again with save_model('model.json')."
    )


def convert_model(fitted: Any) -> TableModel:
    """A Sapwood model from a live XGBoost, LightGBM or scikit-learn one, or from a Sapwood estimator."""
    model = getattr(fitted, "model_", fitted)
    if isinstance(model, TableModel):
        return model
    if hasattr(fitted, "__sklearn_is_fitted__") and not fitted.__sklearn_is_fitted__():
        raise InputError(f"This {type(fitted).__name__} is not fitted yet.")
    booster = fitted.get_booster() if hasattr(fitted, "get_booster") else getattr(fitted, "booster_", fitted)
    with reporting_damage(f"this {type(fitted).__name__}"):
        if hasattr(booster, "save_raw"):
            if (gap := getattr(fitted, "missing", None)) is not None and gap == gap:
                raise InputError(f"it reads {gap} as missing, and Sapwood only NaN.")
            model = parse_xgboost(bytes(booster.save_raw("ubj")))
        elif hasattr(booster, "model_to_string"):
            model = parse_lightgbm(booster.model_to_string(num_iteration=-1).encode())
            model = replace(model, best_step=booster.best_iteration if booster.best_iteration > 0 else None)
        else:
            from .scikit_learn import convert_scikit_learn

            model = convert_scikit_learn(fitted)
        if model.schema.classes and hasattr(fitted, "classes_"):
            classes = tuple(fitted.classes_.tolist())
            model = replace(model, schema=msgspec.structs.replace(model.schema, classes=classes))
        check_model(model)
    return model
