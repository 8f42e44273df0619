"""The commands that move models and runs in and out of a workspace."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from ...experiments.workspace import Workspace
from .arguments import RunName
from .tables import link_table
from .waiting import waiting

_FORMAT_HELP = "sapwood, onnx, xgboost, lightgbm, python, torch, text, json, dot, archive or tensorboard."


def export(
    run: RunName,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to write; for tensorboard, a folder.")
    ],
    format: Annotated[str | None, typer.Option(help=f"{_FORMAT_HELP} Normally told from the suffix.")] = None,
    at: Annotated[
        int | None, typer.Option(help="The step to export. Normally the best.", metavar="STEP")
    ] = None,
) -> None:
    """Export a run's model, and prove that the file predicts the same. Or export its archive or its curves."""
    with waiting("Reading the model") as say:
        from ...experiments.export import export_run, format_of

        format = format or format_of(output)
        with _without_optional_imports() if format in ("xgboost", "lightgbm") else nullcontext():
            report = export_run(Workspace().run(run), format, output, at, say)
    print(report)


def import_(
    file: Annotated[Path, typer.Argument(help="A Sapwood, XGBoost or LightGBM model, or a run's archive.")],
    name: Annotated[str | None, typer.Option(help="What to call the run.")] = None,
    data: Annotated[Path | None, typer.Option(help="A table to explain and evaluate the model on.")] = None,
    target: Annotated[str | None, typer.Option(help="That table's target column.")] = None,
) -> None:
    """Add a model or an archived run to the workspace, and print the new run's id."""
    workspace = Workspace()
    with waiting("Reading the model"):
        from ...experiments.importing import import_file

        run = import_file(workspace, file, name)
    if data is not None:
        try:
            link_table(run, data, target)
        except BaseException:
            workspace.discard(run)
            raise
    record = run.record
    print(
        f"Imported {record.name}: {record.step:,} {run.kind.step_name}s.",
        *record.notices,
        sep="\n",
        file=sys.stderr,
    )
    print(run.id)


@contextmanager
def _without_optional_imports() -> Iterator[None]:
    """XGBoost and LightGBM spend most of a second importing these if they can, and the proof needs neither."""
    hidden: dict[str, Any] = {name: None for name in ("sklearn", "pandas") if name not in sys.modules}
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
