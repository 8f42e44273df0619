"""Exporting a run: its model in any format, its curves for TensorBoard, or all of it as an archive."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..engines.errors import InputError
from ..engines.formats.report import ExportReport
from .run import Run


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    suffix: str
    """Empty for a folder."""
    description: str
    holds_model: bool = True
    """Whether it holds the model at one step, not the whole run."""

    @property
    def is_proved(self) -> bool:
        return self.holds_model and self.name not in ("text", "json", "dot")


FORMATS = {
    format.name: format
    for format in (
        Format("sapwood", "Sapwood", ".sapwood", "For load_model and the command line."),
        Format("onnx", "ONNX", ".onnx", "For onnxruntime, in any language."),
        Format("xgboost", "XGBoost", ".json", "A JSON model that XGBoost loads."),
        Format("lightgbm", "LightGBM", ".txt", "A text model that LightGBM loads."),
        Format("python", "Python", ".py", "One file that needs only numpy."),
        Format("torch", "PyTorch", ".pt2", "A torch.export program."),
        Format("text", "Text dump", ".txt", "Every split and leaf, to read."),
        Format("json", "JSON dump", ".json", "Every split and leaf, for your own tools."),
        Format("dot", "Graphviz", ".dot", "A drawing of each tree."),
        Format(
            "archive", "Run archive", ".zip", "Settings, metrics and model, for another workspace.", False
        ),
        Format("tensorboard", "TensorBoard", "", "Every metric, as a folder of events.", False),
    )
}
_PROOF_POSITIONS = 64
_NETWORK_FORMATS = ("sapwood", "onnx", "torch", "archive", "tensorboard")


def formats_for(run: Run) -> list[Format]:
    record = run.record
    if record.kind == "selfplay":
        return [FORMATS[name] for name in _NETWORK_FORMATS]
    if record.kind == "sweep":
        return [FORMATS["tensorboard"]]
    has_model = record.kind != "tracked" or (run.folder / "model.sapwood").exists()
    return [
        format
        for format in FORMATS.values()
        if (has_model or not format.holds_model)
        and format.name != "torch"
        and (format.name, record.kind) != ("tensorboard", "imported")
    ]


def format_of(path: Path) -> str:
    """The format that a file's suffix stands for, if only one has it."""
    names = [format.name for format in FORMATS.values() if format.suffix == path.suffix.lower() != ""]
    if len(names) != 1:
        raise InputError(f"Say which format {path.name} is to have: {', '.join(names or FORMATS)}.")
    return names[0]


def export_run(
    run: Run,
    format: str,
    path: Path,
    step: int | None = None,
    progress: Callable[[str], object] = lambda text: None,
) -> ExportReport:
    """Export at `step`, or else at the best one. `progress` is told of each stage, and may raise to cancel."""
    if (record := run.record).kind == "sweep" and format in FORMATS and FORMATS[format].holds_model:
        if not record.info.get("best"):
            raise InputError("No trial of this sweep has finished yet.")
        trial = run.workspace.run(record.info["best"])
        report = export_run(trial, format, path, step, progress)
        report.notes.insert(0, f"The model is that of the sweep's best trial, {trial.record.name}.")
        return report
    offered = [choice.name for choice in formats_for(run)]
    if format not in offered:
        raise InputError(f"This run cannot be exported as {format!r}. Choose from: {', '.join(offered)}.")
    if step is not None and not FORMATS[format].holds_model:
        raise InputError(f"The format {format} holds the whole run, so it cannot be exported at one step.")
    path = Path(path).expanduser()
    _check_destination(run, path, is_folder=not FORMATS[format].suffix)
    try:
        if format == "archive":
            from .archive import write_archive

            return write_archive(run, path, progress)
        if format == "tensorboard":
            from .tensorboard import write_events

            return write_events(run, path, progress)
        progress("Reading the model")
        export = _export_network if run.record.kind == "selfplay" else _export_table_model
        return export(run, format, path, step, progress)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _check_destination(run: Run, path: Path, *, is_folder: bool) -> None:
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    if path.exists() and not (path.is_dir() if is_folder else path.is_file()):
        raise InputError(f"{path} is not a {'folder' if is_folder else 'file'}. Choose another name.")
    if path.resolve().is_relative_to(run.folder.parent.resolve()):
        raise InputError(
            f"{path} is among the workspace's own files. Choose a place outside {run.folder.parent}."
        )
    tables = (run.record.config.get(key) for key in ("data", "valid", "test"))
    if any(isinstance(table, str) and Path(table).resolve() == path.resolve() for table in tables):
        raise InputError(f"{path} is this run's table. Choose another name.")


def _export_table_model(
    run: Run, format: str, path: Path, step: int | None, progress: Callable[[str], object]
) -> ExportReport:
    from ..engines.formats.exporting import export_model

    newest, unit = run.model_at(), run.kind.step_name
    if step is not None and not 1 <= step <= newest.steps:
        raise InputError(f"This run's model has {unit}s 1 to {newest.steps:,}, and no {unit} {step:,}.")
    model = newest.best() if step is None else newest.at(step)
    matrix, note = _validation_rows(run) if FORMATS[format].is_proved else (None, "")
    report = export_model(model, format, path, matrix, progress)
    report.contents = f"{unit} {model.steps:,} of {newest.steps:,}" + ", the best" * (
        model.steps == newest.best_step
    )
    report.notes += [note] * bool(note)
    return report


def _validation_rows(run: Run) -> tuple[Any, str]:
    """The encoded rows for the proof, or None and why there are none."""
    from .tables.run_rows import some_features

    try:
        return some_features(run), ""
    except InputError as error:
        return None, f"The check used no real rows. {error}"


def _export_network(
    run: Run, format: str, path: Path, step: int | None, progress: Callable[[str], object]
) -> ExportReport:
    from ..engines.formats.networks import export_network

    record = run.record
    if step is not None and not 0 <= step <= record.step:
        raise InputError(f"This run has steps 0 to {record.step:,}, and no step {step:,}.")
    checkpoint = run.model_at(record.best_step if step is None else step)
    report = export_network(checkpoint, format, path, _played_planes(checkpoint.design), progress)
    report.contents = f"the network of step {checkpoint.step:,}" + ", the best" * (
        checkpoint.step == record.best_step
    )
    if step not in (None, checkpoint.step):
        report.notes.append(f"No network was kept at step {step:,}.")
    return report


def _played_planes(design: Any) -> Any:
    """The input planes of positions from random games."""
    from ..engines.selfplay.encoding import input_planes

    game, choose = design.make_game(), random.Random(0).choice
    positions = [game.start()]
    while len(positions) < _PROOF_POSITIONS:
        last = positions[-1]
        positions.append(game.start() if last.finished else last.play(choose(last.legal_moves)))
    return input_planes(positions, design)
