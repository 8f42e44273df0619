"""The commands that list, show and organise runs."""

import csv
import sys
import time
from typing import Annotated, Any

import msgspec
import typer

from ...engines.errors import InputError
from ...experiments.record import RunRecord
from ...experiments.run import Run
from ...experiments.spreadsheet import as_text_cell
from ...experiments.workspace import Workspace
from ..widgets.numbers import duration_text, number_text
from .arguments import AsJson, RunName
from .printing import print_table

_HIDDEN = ("version", "turn", "launched", "number")


def runs(
    query: Annotated[
        list[str] | None, typer.Argument(metavar="FILTER", help="Such as kind:boosting 'max_depth>4'.")
    ] = None,
    trash: Annotated[bool, typer.Option("--trash", help="List the deleted runs.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the runs, newest first."""
    # Unknown options arrive as terms, since a term may start with a dash.
    if unknown := [term for term in query or () if term.startswith("--")]:
        raise InputError(f"There is no option {unknown[0]}. See: sapwood runs --help")
    records = Workspace().runs(" ".join(query or ()), trashed=trash)
    if as_json:
        _print_json([_plain(record) for record in records])
    elif records:
        print_table([("ID", "NAME", "KIND", "STATUS", "STEP", "SCORE", "CREATED"), *map(_row, records)])
    else:
        print("No runs match." if query or trash else "No runs yet. Try: sapwood demo", file=sys.stderr)


def show(run: RunName, as_json: AsJson = False) -> None:
    """Show a run's state, metrics and settings."""
    found = Workspace().run(run)
    record = found.record
    if as_json:
        _print_json(_plain(record) | {"folder": str(found.folder), "environment": found.environment})
        return
    facts = {
        "id": record.id,
        "name": record.name,
        "kind": record.kind,
        "status": f"{record.status}  {record.message or record.activity}",
        "step": f"{_steps(record)}  in {duration_text(record.seconds)}",
        "best step": record.best_step,
        "best trial": best_trial_text(found),
        "forked from": record.parent and f"{record.parent} at step {record.parent_step}",
        "tags": ", ".join(record.tags),
        "notes": record.notes,
        "folder": found.folder,
    }
    print_table(
        [(key, value) for key, value in facts.items() if value] + [("notice", n) for n in record.notices]
    )
    summaries = [
        (name, number_text(s.best), s.best_step, number_text(s.last)) for name, s in record.metrics.items()
    ]
    # As they would be typed on the command line.
    settings = [
        (key, value if isinstance(value, str) else msgspec.json.encode(value).decode())
        for key, value in record.config.items()
        if value not in (None, [])
    ]
    for header, rows in ((("METRIC", "BEST", "AT", "LAST"), summaries), (("SETTING", "VALUE"), settings)):
        if rows:
            print()
            print_table([header, *rows])
    if record.status == "crashed":
        print(f"\nThe end of its log:\n{found.log_text(2000)}")


def metrics(
    run: RunName,
    everything: Annotated[
        bool, typer.Option("--all", help="Include the points that a resume replaced.")
    ] = False,
) -> None:
    """Print every point as CSV: name,step,time,value. A fold's points are named NAME#FOLD."""
    reader = Workspace().run(run).metrics()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(("name", "step", "time", "value"))
    for name, fold, series in reader.every_series(superseded=everything):
        label = as_text_cell(name if fold is None else f"{name}#{fold}")
        points = zip(series.steps.tolist(), series.times.tolist(), series.values.tolist(), strict=True)
        writer.writerows((label, *point) for point in points)


def rename(run: RunName, name: str) -> None:
    """Give a run a new name."""
    if not name.strip():
        raise InputError("A run's name cannot be empty.")
    Workspace().run(run).edit(name=name)


def tag(
    run: RunName,
    tags: list[str],
    remove: Annotated[bool, typer.Option("--remove", help="Take the tags off instead.")] = False,
) -> None:
    """Add tags to a run."""
    if not all(map(str.strip, tags)):
        raise InputError("A tag cannot be empty.")
    with Workspace().run(run).editing() as record:
        record.tags = tuple(
            tag for tag in dict.fromkeys((*record.tags, *tags)) if not (remove and tag in tags)
        )


def delete(
    runs: Annotated[list[str] | None, typer.Argument(metavar="RUN")] = None,
    empty_trash: Annotated[
        bool, typer.Option("--empty-trash", help="Delete them, and all that is in the trash, for good.")
    ] = False,
) -> None:
    """Move runs to the trash."""
    from ...experiments.control import erase, trash

    if not runs and not empty_trash:
        raise InputError("Name a run to delete.")
    workspace = Workspace()
    named = [workspace.run(reference) for reference in runs or ()]
    if not empty_trash:
        for run in named:
            trash(run)
        return
    before = len(workspace.changes()[1])
    for run in named:
        # A trial may have gone with its sweep.
        if run.folder.exists():
            erase(run)
    workspace.empty_trash()
    count = before - len(workspace.changes()[1])
    print(f"Deleted {count} run{'s' * (count != 1)} for good.", file=sys.stderr)


def restore(run: RunName) -> None:
    """Take a run out of the trash."""
    from ...experiments import control

    control.restore(Workspace().run(run))


def best_trial_text(run: Run) -> str:
    """A sweep's best trial and the values that it drew, or else nothing."""
    best = run.record.info.get("best")
    if run.record.kind != "sweep" or not best or not (run.folder.parent / best).is_dir():
        return ""
    trial = run.workspace.run(best).record
    values = " ".join(f"{key}={value}" for key, value in trial.info["params"].items())
    return f"{trial.name} ({trial.id}): {values}"


def _plain(record: RunRecord) -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(record).items() if key not in _HIDDEN}


def _steps(record: RunRecord) -> str:
    return f"{record.step}/{record.end}" if record.end else str(record.step)


def _row(record: RunRecord) -> tuple[str, ...]:
    best = "" if record.score is None else f"{record.headline} {number_text(record.score)}"
    created = time.strftime("%Y-%m-%d %H:%M", time.localtime(record.created))
    return record.id, record.name, record.kind, record.status, _steps(record), best, created


def _print_json(value: Any) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())
