"""Describing and launching a sweep."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from ...engines.errors import InputError
from ...engines.files import write_whole
from ..cluster.connection import describe_cluster
from ..config import (
    RunConfig,
    config_from_table,
    config_table,
    config_toml,
    make_config,
    read_config,
    read_toml,
)
from ..control import check, create_run, default_name
from ..kinds import KINDS, TRAINABLE
from ..record import RunRecord
from ..run import Run
from ..spawn import spawn_worker
from ..workspace import Workspace
from .space import default_space, dimension_text, parse_space

_SWEEPS_OWN = ("name", "tags", "cluster", "n_jobs")
"""Given among a run's settings, these are taken to describe its sweep."""


@dataclass(frozen=True)
class SweepPlan:
    sweep: RunConfig
    trial: RunConfig
    """What all trials share."""

    def toml(self) -> str:
        own = {key: value for key, value in config_table(self.sweep).items() if key != "kind"}
        return tomli_w.dumps(config_table(self.trial) | {"sweep": own})


def plan_sweep(config: RunConfig, values: Mapping[str, Any]) -> SweepPlan:
    """Check a sweep's settings against the run that it varies."""
    if config.kind.name not in TRAINABLE:
        raise InputError(f"Only {', '.join(TRAINABLE)} runs can be swept.")
    space = values.get("space") or default_space(config)
    if not isinstance(space, Mapping):
        raise InputError("A sweep's space is a table: [sweep.space], with a line for each setting.")
    space = {key: dimension_text(value) for key, value in space.items()}
    space = dict(zip(parse_space(config, space), space.values(), strict=True))
    moved = {key: config.given[key] for key in _SWEEPS_OWN if key in config.given}
    if (moved.get("n_jobs") or 0) < 1:
        moved.pop("n_jobs", None)
    trial = make_config(config.kind.name, {k: v for k, v in config.given.items() if k not in _SWEEPS_OWN})
    return SweepPlan(make_config("sweep", {**moved, **values, "space": space}), trial)


def read_sweep(path: Path, overrides: Mapping[str, Any] | None = None) -> SweepPlan:
    """A run's TOML file with an optional `[sweep]` table. Overrides go to the sweep if only it has the key."""
    table, overrides = read_toml(path), dict(overrides or {})
    own = table.pop("sweep", {})
    if not isinstance(own, dict):
        raise InputError(f"In {path}, sweep must be a table: [sweep].")
    shared = config_from_table(table, path, {}).kind.definitions
    for key in list(overrides):
        if key.startswith("sweep.") or (key in KINDS["sweep"].definitions and key not in shared):
            own[key.removeprefix("sweep.")] = overrides.pop(key)
    return plan_sweep(config_from_table(table, path, overrides), own)


def launch_sweep(workspace: Workspace, plan: SweepPlan, now: bool = False) -> Run:
    check(plan.trial)
    if address := plan.sweep.resolved["cluster"]:
        describe_cluster(address, plan.trial.files)
    name = plan.sweep.resolved["name"] or workspace.unused_name(f"{default_name(plan.trial)}-sweep")
    run = create_run(workspace, plan.sweep.changed({"name": name}))
    write_whole(run.folder / "trial.toml", config_toml(plan.trial).encode())
    spawn_worker(run, now=now)
    return run


def trial_config(sweep: Run) -> RunConfig:
    return read_config(sweep.folder / "trial.toml")


def trials_of(sweep: Run) -> list[RunRecord]:
    """In the order run. Each has its `trial` number, `params`, `score` and `pruned` in `info`."""
    trials = [record for record in sweep.workspace.changes()[1] if record.sweep == sweep.id]
    return sorted(trials, key=lambda record: record.info["trial"])
