"""The commands that read a table: to describe it, to predict for it, or to find it again."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...engines.errors import InputError
from ...experiments import Workspace
from ...experiments.run import Run
from .arguments import AsJson, Assignments, RunName
from .printing import printable
from .waiting import waiting

if TYPE_CHECKING:
    from ...engines.trees.model import TableModel
    from ...experiments.tables.description import Description

_Data = Annotated[str, typer.Argument(help="A CSV, TSV, Parquet, Excel, ARFF or libsvm file.")]
_BARS = " ▁▂▃▄▅▆▇█"


def describe(data: _Data, settings: Assignments = None, as_json: AsJson = False) -> None:
    """Show how a table is read: each column's role and values, and anything that would spoil a model.

    Takes the table settings of `train`, such as target=price.
    """
    import msgspec

    with waiting("Reading the table") as say:
        from ...engines.settings import build_settings
        from ...experiments.config import parse_assignments
        from ...experiments.tables import description
        from ...experiments.tables.reader import read_table
        from ...experiments.tables.settings import TableSettings

        chosen = build_settings(TableSettings, parse_assignments(settings or ()) | {"data": data})
        table = read_table(chosen, progress=say)
        say("Looking at its columns")
        found = description.describe(table, chosen)
    if as_json:
        fields = {key: value for key, value in msgspec.to_builtins(found).items() if key != "preview"}
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(fields)) + b"\n")
    else:
        _print_description(found)
    if found.problems:
        raise InputError("\n".join(found.problems[:10]))


def predict(
    model: Annotated[str, typer.Argument(metavar="RUN|MODEL", help="A run, or a model file.")],
    data: _Data,
    settings: Assignments = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy this column, such as an id. Repeat for more."),
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(
            metavar="OUTPUT", help="Write only prediction or probability_<class>, under the target's name."
        ),
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add each column's contribution.")] = False,
    interval: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="For a regression forest, add bounds that hold this share, such as 0.9."
        ),
    ] = None,
    at: Annotated[
        int | None, typer.Option(metavar="STEP", help="The round or tree. Normally the best.")
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Put no apostrophe before text that looks like a formula.")
    ] = False,
) -> None:
    """Predict for each row of a file of any length, as CSV.

    Takes the settings for reading a file, such as decimal=comma.
    """
    file = None if output is None or str(output) == "-" else output.expanduser()
    with ExitStack() as sign:
        say = sign.enter_context(waiting("Predicting"))
        from ...experiments.tables.prediction import Prediction, settings_for_predicting

        whole = _model_named(model)
        if at is not None and not 1 <= at <= whole.steps:
            raise InputError(f"The model has steps 1 to {whole.steps:,}, and no step {at:,}.")
        chosen = whole.best() if at is None else whole.at(at)
        reading = settings_for_predicting(data, settings or ())
        prediction = Prediction(chosen, reading, keep or (), explain, interval, only=only)

        def progress(share: float) -> None:
            say(share)
            # Rows that scroll by are their own sign of progress, and would run through this one.
            if file is None and sys.stdout.isatty():
                sign.close()

        if file is None:
            report = prediction.write(sys.stdout.buffer, progress, verbatim)
        else:
            report = prediction.save(file, progress, verbatim)
    unit = "tree" if whole.kind == "forest" else "round"
    best = ", the best" if chosen.steps == whole.best_step else ""
    said = f"Predicted {report.rows:,} rows at {unit} {chosen.steps:,} of {whole.steps:,}{best}."
    print(*report.notes, said, sep="\n", file=sys.stderr)


def relink(
    run: RunName,
    file: Annotated[Path, typer.Argument(help="Where the table is now.")],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For an imported model, the target column.")
    ] = None,
) -> None:
    """Point a run at a table of its own that has moved, or give an imported model a table."""
    link_table(Workspace().run(run), file, target)


def link_table(run: Run, file: Path, target: str | None) -> None:
    with waiting("Reading the table"):
        from ...engines.columns.names import listed
        from ...experiments.tables.run_rows import attach_table

        choices = attach_table(run, file, target)
    if choices:
        advice = f"Say with --target which column of {file.name} is the target: {listed(choices)}."
        if run.record.info.get("attached", {}).get("data") != os.path.abspath(file.expanduser()):
            raise InputError(advice)
        print(f"The model can be explained, but not evaluated. {advice}", file=sys.stderr)


def _model_named(name: str) -> "TableModel":
    from ...engines.trees.model import TableModel

    if Path(name).expanduser().is_file():
        from ...engines.formats.loading import load_model

        model = load_model(Path(name).expanduser())
    else:
        model = Workspace().run(name).model_at()
    if not isinstance(model, TableModel):
        raise InputError(f"{name} is a game player, not a model of a table. Try sapwood analyze.")
    return model


def _print_description(found: "Description") -> None:
    from rich.cells import cell_len, set_cell_size

    rows = [["Column", "Role", "Missing", "Histogram", "Values"]]
    for column in found.columns:
        tallest = max(column.bars, default=1)
        bars = "".join(_BARS[-(-8 * count // tallest)] for count in column.bars)
        role = f"{column.role} ({column.reason})" if column.reason else column.role
        missing = f"{max(column.missing, 0.001):7.1%}" if column.missing else ""
        rows.append([printable(column.name), role, missing, bars, printable(column.values)])
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    widths = [min(room // 4, max(cell_len(row[at]) for row in rows)) for at in range(4)]
    widths.append(max(8, room - sum(widths) - 8))
    print(printable(f"{found.file}: {found.summary}"), end="\n\n")
    for row in rows:
        cells = zip(row, widths, strict=True)
        fitted = (set_cell_size(c, w - 1) + "…" if cell_len(c) > w else set_cell_size(c, w) for c, w in cells)
        print("  ".join(fitted).rstrip())
    lines = [f"{'Warning' if finding.warning else 'Note'}: {finding.text}" for finding in found.findings]
    if found.column_count > len(found.columns):
        lines.insert(0, f"… and {found.column_count - len(found.columns):,} more columns.")
    if found.target is None:
        lines.append("Add target=COLUMN to check the table for that target.")
    print("", *map(printable, lines), sep="\n")
