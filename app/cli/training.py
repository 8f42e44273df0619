"""The commands that start, continue and steer runs."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from ...engines.errors import InputError
from ...experiments.kinds import TRAINABLE
from ...experiments.run import Run
from ...experiments.workspace import Workspace
from .arguments import Assignments, RunName
from .listing import best_trial_text
from .printing import printable
from .waiting import waiting

T = TypeVar("T")

Detach = Annotated[bool, typer.Option("--detach", help="Return at once, leaving the run going.")]
Now = Annotated[bool, typer.Option("--now", help="Start even if no core is free.")]


def train(
    what: Annotated[
        str, typer.Argument(metavar="KIND|FILE", help=f"{', '.join(TRAINABLE)}, or a .toml or .conf file.")
    ],
    settings: Assignments = None,
    detach: Detach = False,
    now: Now = False,
) -> None:
    """Train a model, and print the run's id last.

    For example: sapwood train boosting data=rows.csv target=price max_depth=6
    """
    from ...experiments.config import RunConfig, make_config, read_config
    from ...experiments.control import launch

    values, workspace = _values(settings), Workspace()

    def start(config: RunConfig) -> Run:
        return _follow(_checked(lambda: launch(workspace, config, now)), detach)

    if what in TRAINABLE:
        run = start(make_config(what, values))
    elif not Path(what).is_file():
        raise InputError(f"{what!r} is neither a kind of run ({', '.join(TRAINABLE)}) nor a file.")
    elif what.lower().endswith(".conf"):
        from ...experiments.xgboost_conf import run_conf

        if detach:
            raise InputError(
                "A .conf file's outputs are written when training ends, so it cannot be detached."
            )
        run = run_conf(workspace, Path(what), values, start)
    else:
        run = start(read_config(Path(what), values))
    if run:
        print(run.id)


def sweep(
    file: Annotated[Path, typer.Argument(help="A run's .toml file, with an optional [sweep] table.")],
    settings: Assignments = None,
    detach: Detach = False,
    now: Now = False,
) -> None:
    """Search a run's settings, and print the sweep's id last."""
    from ...experiments.sweeps.plan import launch_sweep, read_sweep

    run = _checked(lambda: launch_sweep(Workspace(), read_sweep(file, _values(settings)), now))
    print(_follow(run, detach).id)


def pause(run: RunName) -> None:
    """Pause a run, freeing its cores."""
    from ...experiments import control

    found = Workspace().run(run)
    with waiting("Pausing"):
        control.pause(found)
        control.wait(found, until=("paused",))


def stop(
    run: RunName,
    force: Annotated[bool, typer.Option("--force", help="End at once, without a new checkpoint.")] = False,
) -> None:
    """Stop a run at a checkpoint."""
    from ...experiments import control

    found = Workspace().run(run)
    with waiting("Stopping"):
        control.stop(found, force=force)
        control.wait(found)


def resume(run: RunName, settings: Assignments = None, detach: Detach = False, now: Now = False) -> None:
    """Continue a run that is paused or has ended, or follow a live one."""
    from ...experiments import control

    found = Workspace().run(run)
    with_consent(found, lambda: _checked(lambda: control.resume(found, _values(settings), now)))
    print(_follow(found, detach).id)


def fork(
    run: RunName,
    settings: Assignments = None,
    at: Annotated[
        int | None, typer.Option(metavar="STEP", help="Where to branch. Default: the last step.")
    ] = None,
    detach: Detach = False,
    now: Now = False,
) -> None:
    """Start a new run from another's model, and print its id last."""
    from ...experiments import control

    found = Workspace().run(run)
    child = with_consent(found, lambda: _checked(lambda: control.fork(found, at, _values(settings), now)))
    print(_follow(child, detach).id)


def set_(run: RunName, settings: Annotated[list[str], typer.Argument(metavar="KEY=VALUE")]) -> None:
    """Change a live run's learning rate or budget."""
    from ...experiments import control

    control.steer(Workspace().run(run), _values(settings))


def _values(settings: list[str] | None) -> dict[str, str]:
    from ...experiments.config import parse_assignments

    return parse_assignments(settings or ())


def _checked(start: Callable[[], T]) -> T:
    """A run's table is read before the run starts, and so before its progress bar does."""
    with waiting("Checking the settings"):
        return start()


def _follow(run: Run, detach: bool) -> Run:
    if not detach:
        from .progress import follow

        follow(run)
        if best := best_trial_text(run):
            print(f"The best trial is {printable(best)}", file=sys.stderr)
    return run


def with_consent(run: Run, action: Callable[[], T]) -> T:
    from ...experiments.control import UntrustedCodeError

    try:
        return action()
    except UntrustedCodeError as error:
        typer.confirm(f"{error} Run it?", abort=True, err=True)
    run.edit(trusted=True)
    return action()
