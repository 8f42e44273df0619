"""The job of a sweep."""

from typing import TYPE_CHECKING, Any

from ...engines.errors import InputError
from ..config import RunConfig
from ..run import Run

if TYPE_CHECKING:
    from ..context import RunContext


def check(config: RunConfig) -> None:
    if not config.resolved["space"]:
        raise InputError("A sweep varies a run's settings. Start one with: sapwood sweep FILE")


def run(context: "RunContext") -> None:
    from ..sweeps.loop import Sweep

    Sweep(context).run()


def model_at(run: Run, step: int | None) -> Any:
    """The best trial's model."""
    if not (best := run.record.info.get("best")):
        raise InputError("No trial of this sweep has finished yet.")
    return run.workspace.run(best).model_at(None)


def seed_fork(parent: Run, step: int, child: Run) -> int:
    raise InputError("A sweep cannot be forked. Fork one of its trials, or resume it with more trials.")
