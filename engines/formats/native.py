"""Sapwood's own model file: safetensors, with the schema and a format version in its header."""

import zlib
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from ..boosting.linear_model import LinearModel
from ..errors import InputError
from ..files import whole_file
from ..schema import Schema
from ..trees.model import Link, TableModel, TreeModel
from .validation import check_model, reporting_damage, require

VERSION = 1
HEADER_KEY = "sapwood.table_model"


class _Header(msgspec.Struct):
    structure: Literal["trees", "linear"]
    schema: Schema
    kind: Literal["boosting", "forest"]
    objective: str
    objective_options: dict[str, float]
    link: Link
    best_step: int | None
    threshold: float | None
    average: bool = False


def write_arrays(
    path: Path, arrays: dict[str, np.ndarray], metadata: dict[str, str], sync: bool = True
) -> None:
    """A safetensors file of contiguous arrays, made without a copy of them in memory."""
    with whole_file(path, sync=sync) as draft:
        # The library leaves a file that only its owner can read.
        draft.touch()
        mode = draft.stat().st_mode
        try:
            safetensors.numpy.save_file(arrays, draft, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error
        draft.chmod(mode)


def write_model(model: TableModel, path: Path, sync: bool = True) -> None:
    write_arrays(Path(path), *_contents(model), sync)


def model_bytes(model: TableModel) -> bytes:
    return safetensors.numpy.save(*_contents(model))


def _contents(model: TableModel) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    assert isinstance(model, TreeModel | LinearModel)
    header = _Header(
        structure="trees" if isinstance(model, TreeModel) else "linear",
        schema=model.schema,
        kind=model.kind,
        objective=model.objective,
        objective_options={key: float(value) for key, value in model.objective_options.items()},
        link=model.link,
        best_step=None if model.best_step is None else int(model.best_step),
        threshold=None if model.threshold is None else float(model.threshold),
        average=isinstance(model, TreeModel) and model.average,
    )
    arrays = model.to_arrays() | {"base": model.base}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = msgspec.json.encode(header).decode()
    return arrays, {HEADER_KEY: text, "version": str(VERSION), "crc32": _checksum(text, arrays)}


def read_model(path: Path) -> TableModel:
    content = read_bytes(Path(path))
    with reporting_damage(path):
        return parse_model(content)


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def is_safetensors(content: bytes) -> bool:
    """They start with their header's length in 8 bytes, and the header is JSON."""
    return content[4:9] == b"\0\0\0\0{"


def safetensors_metadata(content: bytes) -> dict[str, str]:
    length = int.from_bytes(content[:8], "little")
    require(8 + length <= len(content), "it ends too soon")
    return msgspec.json.decode(content[8 : 8 + length]).get("__metadata__", {})


def parse_model(content: bytes) -> TableModel:
    metadata = safetensors_metadata(content) if is_safetensors(content) else {}
    if HEADER_KEY not in metadata:
        raise InputError("it is not a Sapwood table model.")
    if int(metadata["version"]) > VERSION:
        raise InputError("a newer version of Sapwood wrote it. Upgrade Sapwood.")
    try:
        arrays = safetensors.numpy.load(content)
    except safetensors.SafetensorError as error:
        raise ValueError(error) from error
    require(_checksum(metadata[HEADER_KEY], arrays) == metadata["crc32"], "its checksum does not match")
    fields = msgspec.structs.asdict(msgspec.json.decode(metadata[HEADER_KEY], type=_Header))
    structure, average, base = fields.pop("structure"), fields.pop("average"), arrays.pop("base")
    if structure == "trees":
        model = TreeModel.from_arrays(arrays, base=base, average=average, **fields)
    else:
        model = LinearModel.from_arrays(arrays, base=base, **fields)
    check_model(model)
    return model


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = zlib.crc32(header.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return f"{checksum:08x}"
