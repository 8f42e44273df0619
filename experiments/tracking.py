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


class Tracker(Owner):
    """A run that the calling script owns. Made by `track`."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.id = run.id
        self._booster: Any = None
        self._show_booster = Paced(self._store_booster, 1, share=0.05, at_once=True)
        self._process = os.getpid()
        self.set_status("running")
        atexit.register(self._end_with_script)

    def log(self, values: Mapping[str, float], step: int | None = None, fold: int | None = None) -> None:
        """Record numbers at a step, by default the next.

        While the run is paused this waits. Once the user has stopped the run, it leaves the `with` block.
        """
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

    def xgboost_callback(self) -> Any:
        """For `callbacks=[...]` in XGBoost: streams its metrics, obeys Pause and Stop, and shows its trees."""
        from .callbacks import xgboost_callback

        return xgboost_callback(self)

    def lightgbm_callback(self) -> Any:
        """For `callbacks=[...]` in LightGBM: streams its metrics, obeys Pause and Stop, and shows its trees."""
        from .callbacks import LightGBMCallback

        return LightGBMCallback(self)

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
            self._booster = None
            swallowed = super().__exit__(*details)
        return swallowed

    def _summarise(self) -> None:
        super()._summarise()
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
    config: Mapping[str, Any] | None = None,
    *,
    tags: Iterable[str] = (),
    steps: int | None = None,
    workspace: Workspace | str | os.PathLike[str] | None = None,
) -> Tracker:
    """Begin a run that shows in the window. `steps`, if known, gives it a progress bar."""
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


def _flatten(config: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables become dotted keys, which the run table can sort and filter by."""
    flat = {}
    for key, value in config.items():
        flat |= (
            _flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
        )
    return flat
