"""Running and scoring one trial."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engines.loop import Iteration
from ..config import RunConfig
from ..context import RunContext
from ..owner import Stopped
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
    """The callback through which a sweep prunes, pauses and stops a trial."""

    order = 1000

    def __init__(self, trial: Trial, context: RunContext, attend: Callable[[RunContext], None]) -> None:
        self._trial, self._context, self._attend = trial, context, attend
        self._first_trainer: Any = None
        self.pruned = False

    def __call__(self, iteration: Iteration) -> None:
        trial = self._trial
        self._attend(self._context)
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


def run_trial(trial: Trial, threads: int, attend: Callable[[RunContext], None]) -> RunRecord:
    """Train, and put the outcome in the trial's `info`. A trial that fails raises nothing.

    `attend` is called after each step. If it raises `Stopped`, the trial is left unscored for a resume to finish.
    """
    context = RunContext(trial.run, trial.config)
    supervisor = _Supervisor(trial, context, attend)
    context.callbacks.append(supervisor)
    with suppress(Exception), context:
        context.start(threads)
        trial.config.kind.job.run(context)
    if trial.run.record.status == "stopped" and not context.must_yield:
        raise Stopped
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
        return trial, run_trial(trial, self._sweep.threads, self._attend)

    def _attend(self, context: RunContext) -> None:
        if not self._sweep.must_yield:
            self._sweep.attend()
            return
        context.set_status("paused")
        self._sweep.attend()
        context.set_status("running")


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
