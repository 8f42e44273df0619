"""A sweep's own settings."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ...engines.settings import about


@dataclass(kw_only=True, eq=False, repr=False)
class SweepSettings:
    method: Annotated[
        Literal["tpe", "random", "grid"],
        about(
            "Method",
            "TPE learns from earlier trials; a grid tries each combination once.",
            section="Sweep",
            common=True,
        ),
    ] = "tpe"
    trials: Annotated[
        int,
        about(
            "Trials",
            "How many to run at most.",
            section="Sweep",
            common=True,
            ge=1,
            aliases=("n_trials",),
            change="live",
        ),
    ] = 40
    metric: Annotated[
        str | None,
        about(
            "Metric",
            "What to optimise. Left empty, the trials' headline metric.",
            section="Sweep",
            common=True,
        ),
    ] = None
    prune: Annotated[
        bool,
        about(
            "Prune",
            "Stop a trial that lags the median of earlier ones.",
            section="Sweep",
            common=True,
            change="resume",
        ),
    ] = True
    space: Annotated[
        dict[str, str] | None,
        about(
            "Space",
            "For each setting, a range such as 0.01..0.3 log, or choices such as 4, 6, 8.",
            section="Sweep",
        ),
    ] = None
    random_state: Annotated[int, about("Seed", "Seeds the choice of trials.", section="Sweep", ge=0)] = 0
    n_jobs: Annotated[
        int | None,
        about("Cores", "Cores for each trial. Left empty, those that are free.", section="Sweep", ge=1),
    ] = None

    def problems(self) -> dict[str, str]:
        if self.metric and self.metric.startswith("test/"):
            return {"metric": "cannot be a test metric: a test set that picks the winner no longer tests it."}
        return {}
