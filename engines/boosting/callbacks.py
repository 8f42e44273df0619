"""The built-in callbacks. Their orders are LightGBM's, so callbacks with no `order` run first."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, SettingsError
from ..loop import Callback, Iteration, State, StopTraining
from ..metric_names import higher_is_better
from ..settings import settings_of
from .settings import BoostingSettings


@dataclass
class EarlyStopping:
    """Keep the trainer's `best_step` at a metric's best, and stop after `rounds` without a better value."""

    rounds: int
    metric: str
    """A result's name, such as valid/auc."""
    rises: bool | None = None
    """Whether higher is better. None goes by the name."""
    min_delta: float = 0.0
    best_step: int = field(default=0, init=False)
    best_value: float = field(default=math.nan, init=False)
    order = 30

    def __call__(self, iteration: Iteration) -> None:
        value = iteration.results.get(self.metric)
        if value is None:
            return
        sign = 1 if (higher_is_better(self.metric) if self.rises is None else self.rises) else -1
        is_first = iteration.step <= self.best_step or not self.best_step
        if math.isfinite(value) and (is_first or sign * (value - self.best_value) > self.min_delta):
            self.best_step, self.best_value = iteration.step, value
        if self.best_step:
            iteration.trainer.best_step = self.best_step
            if iteration.step - self.best_step >= self.rounds:
                raise StopTraining(self.best_step)

    def state(self) -> State:
        return {"best": np.array([self.best_step, self.best_value])}

    def restore(self, state: State) -> None:
        self.best_step, self.best_value = int(state["best"][0]), float(state["best"][1])


@dataclass
class PrintResults:
    """Write a line to standard error every `period` rounds."""

    period: int = 1
    order = 10

    def __call__(self, iteration: Iteration) -> None:
        if iteration.results and iteration.step % self.period == 0:
            values = (f"{name}: {value:.6g}" for name, value in iteration.results.items())
            print(f"[{iteration.step}]", *values, sep="\t", file=sys.stderr)


@dataclass
class RecordResults:
    """Collect `history[split][metric]`, a list of values, and `steps[split][metric]`, the round of each."""

    history: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    steps: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    order = 20

    def __call__(self, iteration: Iteration) -> None:
        for name, value in iteration.results.items():
            split, _, metric = name.rpartition("/")
            self.history.setdefault(split, {}).setdefault(metric, []).append(value)
            self.steps.setdefault(split, {}).setdefault(metric, []).append(iteration.step)


class Schedule:
    """Change settings before each round: `Schedule(learning_rate=lambda step: 0.3 / step)`.

    Each is a function of the round, counted from 1, or a list whose last value goes on for good.
    """

    before_iteration = True
    order = 10

    def __init__(self, **schedules: Callable[[int], Any] | Sequence[Any]) -> None:
        live = [
            key for key, setting in settings_of(BoostingSettings).items() if setting.about.change == "live"
        ]
        if fixed := [key for key in schedules if key not in live]:
            raise SettingsError(
                dict.fromkeys(fixed, f"cannot change between rounds. These can: {', '.join(live)}.")
            )
        self.schedules = schedules

    def __call__(self, iteration: Iteration) -> None:
        for key, values in self.schedules.items():
            value = (
                values(iteration.step) if callable(values) else values[min(iteration.step, len(values)) - 1]
            )
            setattr(iteration.settings, key, settings_of(BoostingSettings)[key].convert(value))


@dataclass
class SaveModels:
    """Write the model to `folder` as 0010.sapwood, 0020.sapwood and so on."""

    folder: str | Path
    period: int = 100
    order = 40

    def __call__(self, iteration: Iteration) -> None:
        if iteration.step % self.period == 0:
            from ..formats.native import write_model

            Path(self.folder).mkdir(parents=True, exist_ok=True)
            write_model(iteration.model, Path(self.folder) / f"{iteration.step:04}.sapwood")


class Every:
    """Call another callback only every `period` rounds. Its order, phase and state carry over."""

    def __init__(self, period: int, callback: Callback) -> None:
        if period < 1:
            raise InputError("A callback's period must be at least 1.")
        self.period, self.callback = period, callback
        for name in ("order", "before_iteration", "state", "restore"):
            if hasattr(callback, name):
                setattr(self, name, getattr(callback, name))

    def __call__(self, iteration: Iteration) -> None:
        if iteration.step % self.period == 0:
            self.callback(iteration)
