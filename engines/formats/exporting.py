"""Write a table model in any format, load the file again, and keep it only if it predicts the same."""

import importlib
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..columns.names import listed
from ..errors import InputError
from ..files import whole_file
from ..trees.dense_columns import dense_columns
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF
from ..trees.precision import floor32, upper_edge
from .dumps import numbers_text, write_json, write_text
from .graphviz import write_dot
from .lightgbm_writing import lightgbm_usage, run_lightgbm, write_lightgbm
from .loading import load_model
from .native import write_model
from .probes import make_probes, with_real_dates
from .python_file import python_usage, run_python, write_python
from .report import TOLERANCE, ExportReport, MismatchError, Proof
from .xgboost_writing import run_xgboost, write_xgboost, xgboost_usage

# The proof's size: as many rows as these limits on the slowest runtime's work and on memory allow.
_MOST_ROWS, _FEWEST_ROWS, _MOST_WALKS, _MOST_CELLS = 20_000, 64, 4_000_000, 10_000_000

Runner = Callable[[Path, TableModel, np.ndarray], tuple[np.ndarray, np.ndarray | None]]
"""Loads a file, and gives its outputs for encoded rows, with its labels if the format has them."""


@dataclass(frozen=True)
class _Format:
    write: Callable[[TableModel, Path], None]
    usage: Callable[[TableModel, Path], list[str]] | None = None
    run: Runner | None = None
    runtime: str = ""
    """The module that will load the file."""
    float32: bool = False
    """Whether it rounds its inputs."""
    takes_dates: bool = False
    """Whether it works out a date's calendar fields itself."""


def _run_sapwood(path: Path, model: TableModel, matrix: np.ndarray) -> tuple[np.ndarray, None]:
    loaded = load_model(path)
    return loaded.outputs(loaded.margins(matrix)), None


def _sapwood_usage(model: TableModel, path: Path) -> list[str]:
    header = "" if model.schema.named and model.schema.reading.header else ", has_header=False"
    return [
        "import polars",
        "from sapwood.engines import load_model",
        f"model = load_model({str(path)!r})",
        f"predictions = model.predict(polars.read_csv('rows.csv'{header}))",
    ]


def _dot_usage(model: TableModel, path: Path) -> list[str]:
    return [f"dot -Tsvg -O {shlex.quote(str(path.absolute()))}  # one picture for each tree"]


def _for_onnx(function: str) -> Callable[..., Any]:
    """Importing onnx takes longer than most exports do."""
    return lambda *given: getattr(importlib.import_module(".onnx_model", __package__), function)(*given)


_FORMATS = {
    "sapwood": _Format(write_model, _sapwood_usage, _run_sapwood),
    "onnx": _Format(
        _for_onnx("write_onnx"),
        _for_onnx("onnx_usage"),
        _for_onnx("run_onnx"),
        "onnxruntime",
        takes_dates=True,
    ),
    "xgboost": _Format(write_xgboost, xgboost_usage, run_xgboost, "xgboost", float32=True),
    "lightgbm": _Format(write_lightgbm, lightgbm_usage, run_lightgbm, "lightgbm"),
    "python": _Format(write_python, python_usage, run_python, "numpy", takes_dates=True),
    "text": _Format(write_text),
    "json": _Format(write_json),
    "dot": _Format(write_dot, _dot_usage),
}


def export_model(
    model: TableModel,
    format: str,
    path: str | Path,
    matrix: Any = None,
    progress: Callable[[str], object] = lambda text: None,
) -> ExportReport:
    """Export a model at its best step. `matrix` holds encoded rows for the proof, beside its own probes.

    `progress` is told of each stage, and may raise to cancel. After any failure, `path` is as it was.
    """
    if format not in _FORMATS:
        raise InputError(f"There is no format {format!r} for this model. Choose from {', '.join(_FORMATS)}.")
    model, target, report = model.best(), _FORMATS[format], ExportReport(Path(path))
    if not model.steps:
        raise InputError("This model has learned nothing yet, so there is nothing to export.")
    with whole_file(report.path) as draft:
        progress("Writing")
        target.write(model, draft)
        if target.run is not None:
            progress("Loading the file and comparing predictions")
            report.proof = _prove(model, target, target.run, draft, matrix, report.notes)
        progress("Saving")
    if target.usage is not None:
        report.usage = "\n".join(target.usage(model, report.path))
    if format in ("xgboost", "lightgbm") and model.threshold is not None:
        report.notes.append(
            f"The file gives probabilities. This model decides at {model.threshold:.6g}, not 0.5."
        )
    if target.runtime and (codes := model.schema.reading.missing):
        report.notes.append(
            f"Training read {listed(codes)} as missing. Give the file a gap in place of those."
        )
    if starts := model.schema.reading.base_margin:
        report.notes.append(
            f"Training started from the margins in {listed(starts)}. The file starts from a constant instead, "
            f"{numbers_text(model.base.tolist())}: replace that with each row's margin, before the link."
        )
    return report


def _prove(
    model: TableModel, target: _Format, run: Runner, path: Path, matrix: Any, notes: list[str]
) -> Proof:
    runtime = "Sapwood"
    if target.runtime:
        try:
            runtime = f"{target.runtime} {importlib.import_module(target.runtime).__version__}"
        except (ImportError, OSError):
            if target.run not in (run_xgboost, run_lightgbm):
                raise
            run, runtime = _run_sapwood, "Sapwood's own reader"
            notes.append(f"Not checked with {target.runtime} itself, which is not installed.")
    rows, real = _proof_rows(model, target, matrix)
    if target.float32 and (fine := _columns_finer_than_float32(model, matrix)):
        raise InputError(
            f"XGBoost rounds values to float32, and this model's splits on {listed(fine)} need more digits. "
            "Try LightGBM, ONNX or Python, which keep them."
        )
    expected = model.outputs(model.margins(rows))
    try:
        outputs, labels = run(path, model, rows)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300]
        raise MismatchError(f"{runtime} could not run the file, so it was not kept: {cause}") from error
    difference = _compare(model, expected, np.reshape(outputs, (len(rows), -1)), labels, runtime)
    tested = f"{real:,} rows of the table and " * bool(real) + f"{len(rows) - real:,} probes"
    return Proof(runtime, tested, difference)


def _proof_rows(model: TableModel, target: _Format, matrix: Any) -> tuple[np.ndarray, int]:
    """Rows of the table, evenly spread, then probes. Also how many are the table's."""
    schema = model.schema
    walks = len(model.trees.step) if isinstance(model, TreeModel) else 1
    half = max(min(_MOST_ROWS, _MOST_WALKS // walks, _MOST_CELLS // len(schema.features)), _FEWEST_ROWS) // 2
    real = np.empty((0, len(schema.features)))
    if matrix is not None:
        spaced = np.linspace(0, matrix.shape[0] - 1, min(half, matrix.shape[0]), dtype=int)
        real = dense_columns(schema, matrix[spaced], slice(None)).T.copy()
    rows = np.concatenate([real, make_probes(model, real, half, float32=target.float32)])
    return with_real_dates(schema, rows) if target.takes_dates else rows, len(real)


def _columns_finer_than_float32(model: TableModel, matrix: Any) -> list[str]:
    """The columns in which rounding would merge two thresholds, or take a value of the table across one."""
    if not isinstance(model, TreeModel):
        return []
    trees, found = model.trees, []
    inside = upper_edge(floor32(trees.threshold)) != trees.threshold
    suspects = inside & (trees.feature != LEAF) & (trees.flags & CATEGORICAL == 0)
    for feature in np.unique(trees.feature[suspects]):
        cuts = np.unique(trees.threshold[suspects & (trees.feature == feature)])
        values = np.empty(0) if matrix is None else dense_columns(model.schema, matrix, [feature])[0]
        with np.errstate(over="ignore"):
            crosses = np.searchsorted(cuts, values) != np.searchsorted(cuts, values.astype(np.float32))
        if crosses.any() or len(np.unique(floor32(cuts))) < len(cuts):
            found.append(model.schema.names[feature])
    return found


def _compare(
    model: TableModel, expected: np.ndarray, outputs: np.ndarray, labels: np.ndarray | None, runtime: str
) -> float:
    """The largest difference, if it is allowed."""
    if model.schema.task == "classification":
        expected, outputs = model.probabilities(expected), model.probabilities(outputs)
    if outputs.shape != expected.shape:
        raise MismatchError(f"{runtime} gives the wrong number of outputs for the file, so it was not kept.")
    with np.errstate(invalid="ignore"):
        differences = np.where(expected == outputs, 0, np.abs(expected - outputs)).max(axis=1)
    finite = expected[np.isfinite(expected)]
    allowed = TOLERANCE * np.abs(finite).max(initial=0)
    if model.link == "identity" and finite.size and (spread := np.ptp(finite)):
        # Far from zero, an error that is small beside the values can swamp how they vary.
        allowed = min(allowed, max(spread / 100, allowed * 1e-7))
    wrong = ~(differences <= allowed)
    if labels is not None:
        chosen = model.schema.labels[model.decide(expected)]
        top = np.sort(expected, axis=1)[:, -2:]
        lead = np.ptp(top, axis=1) if model.threshold is None else np.abs(expected[:, -1] - model.threshold)
        wrong |= (labels.astype(str) != chosen.astype(str)) & (lead > allowed)
    if wrong.any():
        raise MismatchError(
            f"The file was not kept: in {runtime} it differs from the model on {wrong.sum():,} of {len(wrong):,} "
            f"rows, by up to {differences.max():.2g} where {allowed:.2g} is allowed. Try another format."
        )
    return float(differences.max())
