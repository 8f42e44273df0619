"""Running and scoring one trial."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...engines.loop import Iteration
from ..config import RunConfig
from ..context import RunContext
from ..record import RunRecord
from ..run import Run
from .search import REPORT_EVERY, as_loss


@dataclass(frozen=True)
class Trial:
    """All that running a trial takes. It can be pickled, with a copy of the study for pruning."""

    run: Run
    config: RunConfig
    optuna: Any
    metric: str | None
    prune: bool


class _Supervisor:
    """The callback through which a sweep prunes and interrupts a trial."""

    order = 1000

    def __init__(self, trial: Trial, context: RunContext, wanted: Callable[[], bool]) -> None:
        self._trial, self._context, self._wanted = trial, context, wanted
        self._first_trainer: Any = None
        self.pruned = self.interrupted = False

    def __call__(self, iteration: Iteration) -> None:
        trial = self._trial
        if not (self._wanted() or self._context.must_yield):
            self.interrupted = True
            self._context.update(message="It goes on when its sweep does.")
            self._context.request_stop()
            return
        # A refit that follows the validated training is not compared with other trials.
        self._first_trainer = self._first_trainer or iteration.trainer
        if not trial.prune or iteration.step % REPORT_EVERY or iteration.trainer is not self._first_trainer:
            return
        metric = trial.metric or self._context.headline
        if metric in iteration.results and iteration.trainer.progress < 1:
            trial.optuna.report(as_loss(metric, iteration.results[metric]), iteration.step)
            if trial.optuna.should_prune():
                self.pruned = True
                self._context.update(message="Pruned: it lagged behind earlier trials.")
                self._context.request_stop()


def run_trial(trial: Trial, threads: int, wanted: Callable[[], bool]) -> RunRecord | None:
    """Train, and put the outcome in the trial's `info`. A trial that fails raises nothing.

    `wanted` is asked after each step. If not, the trial stops at a checkpoint, unscored, and the result is None.
    """
    context = RunContext(trial.run, trial.config)
    supervisor = _Supervisor(trial, context, wanted)
    context.callbacks.append(supervisor)
    with suppress(Exception), context:
        context.start(threads)
        trial.config.kind.job.run(context)
    if supervisor.interrupted and trial.run.record.status == "stopped":
        return None
    return conclude(trial.run, trial.metric, pruned=supervisor.pruned)


class LocalTrials:
    """Runs a sweep's trials one at a time, in its own warm process."""

    capacity = 1

    def __init__(self, sweep: RunContext) -> None:
        self._sweep = sweep
        self._waiting: list[Trial] = []

    def submit(self, trial: Trial) -> None:
        self._waiting.append(trial)

    def collect(self) -> tuple[Trial, RunRecord]:
        trial = self._waiting.pop()
        while not (record := run_trial(trial, self._sweep.threads, self._wanted)):
            self._sweep.attend()
            trial.run.edit(status="queued", launched=time.time())
            trial = replace(trial, config=trial.run.config)
        return trial, record

    def _wanted(self) -> bool:
        self._sweep.take_changes()
        return not self._sweep.must_yield


def conclude(run: Run, metric: str | None, *, pruned: bool) -> RunRecord:
    """Score a trial where its model would be used: at its best step if it has one, and else at its last."""
    record = run.record
    metric, score = metric or record.headline, None
    if metric in record.metrics and (pruned or record.status == "finished"):
        series = run.series(metric)
        steps = np.flatnonzero(series.steps <= (record.best_step or math.inf))
        if len(steps) and np.isfinite(series.values[steps[-1]]):
            score = float(series.values[steps[-1]])
    return run.inform(metric=metric, score=score, pruned=pruned)


def reported_curve(run: Run, metric: str) -> dict[int, float]:
    """What a trial reported for pruning."""
    reader = run.metrics()
    if metric not in reader.names():
        return {}
    series = reader.series(metric)
    kept = series.steps % REPORT_EVERY == 0
    return {
        int(s): as_loss(metric, float(v))
        for s, v in zip(series.steps[kept], series.values[kept], strict=True)
    }
