"""All that the window and the command line can do to a run."""

import math
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..engines.errors import InputError, SettingsError
from .config import RunConfig
from .link import command
from .record import Change, RunRecord, Status
from .run import Run
from .spawn import kill_worker, spawn_worker
from .steering import LABELS, differences, steered
from .workspace import Workspace

_STUCK_SECONDS = 5


class UntrustedCodeError(InputError):
    """An imported run names code to run. Once the user agrees, `run.edit(trusted=True)` lets it."""


def check(config: RunConfig) -> None:
    """Raise what can be known to be wrong before anything starts."""
    config.kind.job.check(config)
    if address := config.resolved["cluster"]:
        from .cluster.checks import check_cluster

        check_cluster(address, config)


def default_name(config: RunConfig) -> str:
    values = config.resolved
    subject = values.get("game") or Path(values.get("data") or "").name.split(".")[0]
    return "-".join(filter(None, (subject.rpartition(":")[2], config.kind.name)))


def create_run(workspace: Workspace, config: RunConfig, **fields: Any) -> Run:
    """Make a queued run, with no worker yet."""
    values = config.resolved
    name = values["name"] or workspace.unused_name(default_name(config))
    run = workspace.create(
        config.kind.name,
        name,
        tags=values["tags"],
        config=values,
        **{"working_folder": os.getcwd(), **fields},
    )
    try:
        run.store_config(config)
    except BaseException:
        workspace.discard(run)
        raise
    return run


def launch(workspace: Workspace, config: RunConfig, now: bool = False) -> Run:
    """Check what can be checked, then queue a run. With `now` it starts even if no core is free."""
    check(config)
    run = create_run(workspace, config)
    spawn_worker(run, now=now)
    return run


def pause(run: Run) -> None:
    """Ask a run to pause after its current step, freeing its cores."""
    _require_independent(run, "Pause")
    if not command(run, "pause"):
        raise InputError(f"Run {run.id} is {run.record.status}, so it cannot be paused.")


def stop(run: Run, *, force: bool = False) -> None:
    """Ask a run to stop at a checkpoint after its current step, or with `force` to end at once."""
    _require_here(run)
    if not force:
        command(run, "stop")
        return
    try:
        command(run, "kill", seconds=_STUCK_SECONDS)
    except InputError:
        if not kill_worker(run):
            raise
        run.edit(launched=None)
        wait(run, _STUCK_SECONDS)
        run.edit(status="stopped", message="It did not answer, so its process was killed.")


def start_now(run: Run) -> None:
    """Let a queued run start even though no core is free."""
    command(run, "start")


def move_in_queue(run: Run, place: int) -> None:
    """Give a queued run a new place, 0 being next."""
    turns = [record.turn for record in run.workspace.queue() if record.id != run.id]
    if turns:
        edges = [turns[0] - 2, *turns, max(time.time(), turns[-1])]
        place = min(max(place, 0), len(turns))
        run.edit(turn=(edges[place] + edges[place + 1]) / 2)


def steer(run: Run, changes: Mapping[str, Any]) -> None:
    """Change a live run's settings from its next step on."""
    _require_here(run)
    config = run.config
    changed = _relabel(run, differences(config, changes, "live"))
    texts = {key: config.kind.definitions[key].text(value) for key, value in changed.items()}
    if texts and not command(run, "set", texts):
        raise InputError(f"Run {run.id} is {run.record.status}. Resume it with the change instead.")


def resume(run: Run, changes: Mapping[str, Any] | None = None, now: bool = False) -> None:
    """Continue a paused run, or a run that has ended from its last checkpoint."""
    _require_independent(run, "Resume")
    if run.record.active:
        if changes:
            steer(run, changes)
        if now:
            start_now(run)
        if command(run, "resume"):
            return
    config = run.config
    changed = differences(config, changes or {}, "resume")
    step = run.record.saved_step
    config = steered(config, changed, step)
    if config.kind.budget in changed:
        _check_budget(config, step)
    _check_continuing(run, config)
    changed = _relabel(run, changed)
    with run.editing() as record:
        if record.active:
            raise InputError(f"Run {run.id} has just been resumed elsewhere.")
        run.store_config(config)
        record.status, record.message, record.trashed, record.config = "queued", "", False, config.resolved
        record.launched = record.turn = time.time()
        # The job says again whatever still holds.
        record.notices = ()
        if changed:
            record.changes += (Change(step, changed),)
    spawn_worker(run, now=now)


def fork(
    run: Run, step: int | None = None, changes: Mapping[str, Any] | None = None, now: bool = False
) -> Run:
    """Queue a new run that carries on from another's model at a step, by default its latest."""
    workspace, record = run.workspace, run.record
    config = run.config.changed({"name": None, "until": ()})
    changed = differences(config, changes or {}, "resume")
    config = config.changed(
        {"name": workspace.unused_name(f"{record.name}-fork"), "tags": record.tags} | changed
    )
    step = record.step if step is None else step
    if not 0 < step <= record.step:
        raise InputError(
            f"Run {run.id} has {record.step} steps so far, so it cannot be forked at step {step}."
        )
    _check_budget(config, step)
    _check_continuing(run, config)
    child = create_run(workspace, config, parent=run.id, working_folder=record.working_folder)
    try:
        step = config.kind.job.seed_fork(run, step, child)
    except BaseException:
        workspace.discard(child)
        raise
    child.edit(parent_step=step, step=step, saved_step=step, launched=time.time())
    spawn_worker(child, now=now)
    return child


def trash(run: Run) -> None:
    """Move a run that has ended, with a sweep's trials, to the trash."""
    for member in _deletable(run):
        member.edit(trashed=True)


def erase(run: Run) -> None:
    """Delete for good what `trash` would move. It writes nothing, so it can make room on a full disk."""
    for member in _deletable(run):
        run.workspace.discard(member)


def restore(run: Run) -> None:
    for member in _with_trials(run):
        member.edit(trashed=False)


def wait(run: Run, seconds: float = math.inf, *, until: tuple[Status, ...] = ()) -> RunRecord:
    """Return a run's record once it has ended or has a status in `until`, or when `seconds` have passed."""
    deadline = time.monotonic() + seconds
    while (record := run.record).active and record.status not in until and time.monotonic() < deadline:
        time.sleep(0.05)
    return record


def _with_trials(run: Run) -> list[Run]:
    workspace = run.workspace
    records = workspace.changes()[1] if run.record.kind == "sweep" else []
    return [run, *(workspace.run(record.id) for record in records if record.sweep == run.id)]


def _deletable(run: Run) -> list[Run]:
    members = _with_trials(run)
    for member in members:
        if (record := member.record).active:
            raise InputError(f"Run {record.name} is {record.status}. Stop it before deleting it.")
    return members


def _relabel(run: Run, changed: dict[str, Any]) -> dict[str, Any]:
    """Put a new name or tags in the record, and return the other changes."""
    if labels := {key: changed[key] for key in LABELS if changed.get(key) is not None}:
        run.edit(**labels)
    return {key: value for key, value in changed.items() if key not in LABELS}


def _require_independent(run: Run, verb: str) -> None:
    if (record := run.record).hosted:
        raise InputError(f"{record.name} is run by its sweep. {verb} the sweep instead: {record.sweep}.")


def _require_here(run: Run) -> None:
    """A trial on a cluster has no socket on this machine."""
    record = run.record
    if record.active and record.hosted and run.workspace.run(record.sweep or "").record.config["cluster"]:
        raise InputError(
            f"{record.name} is on a cluster, where only its sweep can be reached: {record.sweep}."
        )


def _check_budget(config: RunConfig, step: int) -> None:
    """A budget of steps counts from the run's first, and not from where it carries on."""
    key = config.kind.budget
    if config.kind.definitions[key].forms == (int,) and config.resolved[key] < step:
        raise SettingsError(
            {
                key: f"is the total, so it must be at least {step:,}, the {config.kind.step_name}s already done."
            }
        )


def _check_continuing(run: Run, config: RunConfig) -> None:
    require_trust(run, config)
    if hasattr(config.kind.job, "check_unchanged"):
        config.kind.job.check_unchanged(run)
    check(config)


def require_trust(run: Run, config: RunConfig) -> None:
    if config.code and not run.record.trusted:
        raise UntrustedCodeError(
            f"Run {run.id} was imported, and its settings run this code: {', '.join(config.code)}."
        )
