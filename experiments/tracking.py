"""Tracking any script, with no Qt, torch or numba imported."""

import atexit
import os
import struct
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..engines.errors import InputError
from .owner import Owner
from .pace import Paced
from .run import Run
from .workspace import Workspace

_HELD_OUT = ("val", "dev", "eval", "oob", "test")
"""How the names of held-out metrics begin, the likeliest headline first."""


class Tracker(Owner):
    """A run that the calling script owns. Made by `track`."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.id = run.id
        self.ended = False
        self.preferred_headline = ""
        """The metric that stands for the run. Left empty, a held-out one is chosen by its name."""
        self._booster: Any = None
        self._show_booster = Paced(self._store_booster, 1, share=0.05, at_once=True)
        self._process = os.getpid()
        self.set_status("running")
        atexit.register(self._end_with_script)

    def log(self, values: Mapping[str, float], step: int | None = None, fold: int | None = None) -> None:
        """Record numbers at a step, by default the next.

        While the run is paused this waits. Once the user has stopped the run, it leaves the `with` block.
        """
        if self.ended:
            raise InputError(f"Run {self.id} has ended. Log inside its with block, or track a new run.")
        step = self.step + 1 if step is None else step
        try:
            self._writer.log(values, step, fold)
        except struct.error as error:
            raise InputError(
                f"log takes numbers and a whole step; got {dict(values)} at step {step!r}."
            ) from error
        self.step = int(step)
        if self._interrupted:
            self.attend()

    def log_model(self, model: Any) -> None:
        """Hand the tree inspector an XGBoost, LightGBM, scikit-learn or Sapwood model."""
        from ..engines.formats.loading import convert_model
        from ..engines.formats.native import write_model

        write_model(convert_model(model), self.run.folder / "model.sapwood")

    def xgboost_callback(self, fold: int | None = None) -> Any:
        """For `callbacks=[...]` in XGBoost: streams its metrics, obeys Pause and Stop, and shows its trees."""
        from .callbacks import xgboost_callback

        return xgboost_callback(self, fold)

    def lightgbm_callback(self, fold: int | None = None) -> Any:
        """For `callbacks=[...]` in LightGBM: streams its metrics, obeys Pause and Stop, and shows its trees."""
        from .callbacks import LightGBMCallback

        return LightGBMCallback(self, fold)

    def follow_booster(self, booster: Any) -> None:
        """Keep the inspector's copy of a model that is being trained up to date, at little cost."""
        self._booster = booster
        self._show_booster()

    def finish(self) -> None:
        """End a run that was not used in a `with` block. The end of the script does the same."""
        self.__exit__(None, None, None)

    def __exit__(self, *details: Any) -> bool:
        atexit.unregister(self._end_with_script)
        try:
            self._store_booster()
        finally:
            self._booster, self.ended = None, True
            swallowed = super().__exit__(*details)
        return swallowed

    def _summarise(self) -> None:
        super()._summarise()
        # Chosen afresh, since many scripts validate for the first time long after they begin.
        headline = self.preferred_headline or min(self._record.metrics, key=_headline_rank, default="")
        if headline != self._record.headline:
            self.update(headline=headline)
        if self._record.end:
            self.update(progress=min(1.0, self.step / self._record.end))

    def _store_booster(self) -> None:
        if self._booster is not None:
            try:
                self.log_model(self._booster)
            except InputError as error:
                self.note(f"The model cannot be shown. {error}")

    def _end_with_script(self) -> None:
        if os.getpid() == self._process:
            interactive = hasattr(sys, "ps1")
            self.__exit__(None, None if interactive else getattr(sys, "last_value", None), None)


def track(
    name: str | None = None,
    config: Any = None,
    *,
    tags: Iterable[str] = (),
    steps: int | None = None,
    workspace: Workspace | str | os.PathLike[str] | None = None,
) -> Tracker:
    """Begin a run that shows in the window.

    `config` is a mapping, or an object such as argparse's or a dataclass. `steps`, if known, gives a progress bar.
    """
    if not (config is None or isinstance(config, Mapping)):
        config = vars(config)
    workspace = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
    run = workspace.create(
        "tracked",
        str(name or workspace.unused_name(Path(sys.argv[0]).stem.lstrip("-") or "script")),
        config=_flatten(config or {}),
        tags=(tags,) if isinstance(tags, str) else tuple(map(str, tags)),
        status="running",
        end=None if steps is None else int(steps),
        working_folder=os.getcwd(),
    )
    return Tracker(run)


def _headline_rank(name: str) -> int:
    return next((rank for rank, start in enumerate(_HELD_OUT) if name.startswith(start)), len(_HELD_OUT))


def _flatten(config: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables become dotted keys, which the run table can sort and filter by."""
    flat = {}
    for key, value in config.items():
        flat |= (
            _flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
        )
    return flat
