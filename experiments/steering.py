"""Changing a run's settings after it has begun, in a way that can be repeated."""

from collections.abc import Mapping
from typing import Any, Literal

from ..engines.errors import SettingsError
from .config import RunConfig

LABELS = ("name", "tags")
"""Settings that describe a run without affecting it. The record, not the configuration, holds them."""


def differences(
    config: RunConfig, changes: Mapping[str, Any], when: Literal["live", "resume"]
) -> dict[str, Any]:
    """The checked changes that really alter something, provided that each may be made at this time."""
    before = config.resolved
    changed = {key: value for key, value in config.changed(changes).resolved.items() if value != before[key]}
    problems = {}
    for key in changed:
        allowed = "resume" if key == "n_jobs" else config.kind.definitions[key].about.change
        if allowed == "never":
            problems[key] = "cannot change once a run has begun. Start a new run with it."
        elif allowed == "resume" and when == "live":
            problems[key] = "cannot change while the run is live. Stop the run and resume it with the change."
    if problems:
        raise SettingsError(problems)
    return changed


def steered(config: RunConfig, changed: Mapping[str, Any], step: int) -> RunConfig:
    """The configuration with changes that take effect after `step`, and the earlier values kept in `until`."""
    definitions = config.kind.definitions
    replayed = [key for key in changed if definitions[key].about.change == "live"]
    replayed = [key for key in replayed if key not in (*LABELS, config.kind.budget)]
    current = values_for_step(config, step)
    entries = [entry for entry in config.earlier_values() if entry[1] not in replayed or entry[0] < step]
    entries += [(step, key, current[key]) for key in replayed if step > 0]
    until = tuple(f"{last}:{key}={definitions[key].text(value)}" for last, key, value in entries)
    return config.changed({**changed, "until": until})


def values_for_step(config: RunConfig, step: int) -> dict[str, Any]:
    """The steerable settings as they stand for one step."""
    definitions = config.kind.definitions
    values = {key: value for key, value in config.resolved.items() if definitions[key].about.change == "live"}
    return values | {key: value for last, key, value in reversed(config.earlier_values()) if step <= last}
