"""The kinds of run. A new one is an entry here, a settings class, a job module and its views."""

import functools
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..engines.errors import InputError
from ..engines.settings import Setting, settings_of

_ROOT = __name__.rsplit(".", 2)[0]
_RUN = "experiments.run_settings:RunSettings"
_TABLE = "experiments.tables.settings:TableSettings"


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    step_name: str
    job_module: str
    """Defines `model_at`, and for a kind that is launched `check`, `run` and `seed_fork`.

    It may define `check_unchanged(run)`, which refuses a resume or fork whose inputs are no longer the same.
    """
    section_names: tuple[str, ...] = ()
    budget: str = ""
    """The setting that says when a run ends."""
    least_cores: int = 1

    @property
    def job(self) -> Any:
        return import_module(f"{_ROOT}.experiments.jobs.{self.job_module}")

    @functools.cached_property
    def sections(self) -> tuple[type, ...]:
        """Its settings classes, whose keys share one flat namespace."""
        return tuple(pkgutil.resolve_name(f"{_ROOT}.{name}") for name in self.section_names)

    @functools.cached_property
    def definitions(self) -> dict[str, Setting]:
        return {key: setting for cls in self.sections for key, setting in settings_of(cls).items()}


KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            "boosting",
            "Boosting",
            "round",
            "table",
            (_TABLE, "engines.boosting.settings:BoostingSettings", _RUN),
            "n_estimators",
        ),
        Kind(
            "forest",
            "Forest",
            "tree",
            "table",
            (_TABLE, "engines.forest.settings:ForestSettings", _RUN),
            "n_estimators",
        ),
        Kind(
            "selfplay",
            "Self-play",
            "step",
            "selfplay",
            ("engines.selfplay.settings:SelfPlaySettings", _RUN),
            "minutes",
            least_cores=2,
        ),
        Kind(
            "sweep", "Sweep", "trial", "sweep", ("experiments.sweeps.settings:SweepSettings", _RUN), "trials"
        ),
        Kind("imported", "Imported", "round", "table"),
        Kind("tracked", "Tracked", "step", "table"),
    )
}

TRAINABLE = ("boosting", "forest", "selfplay")
"""The kinds that the form and `sapwood train` offer."""


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no kind of run called {name!r}. Choose {', '.join(TRAINABLE)}.")
    return KINDS[name]
