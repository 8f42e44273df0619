"""Running one trial inside its sweep's warm worker."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from ...engines.loop import Iteration
from ..config import RunConfig
from ..context import RunContext
from ..record import RunRecord
from ..run import Run
from .search import REPORT_EVERY, as_loss


class _Supervisor:
    """The callback through which a sweep prunes, pauses and stops its current trial."""

    order = 1000

    def __init__(self, sweep: RunContext, context: RunContext, trial: Any, metric: str | None) -> None:
        self._sweep, self._context, self._trial, self._metric = sweep, context, trial, metric
        self._prune = sweep.config.resolved["prune"]
        self._first_trainer: Any = None
        self.pruned = False

    def __call__(self, iteration: Iteration) -> None:
        self._sweep.attend()
        # Of a cross-validated trial, only the first fold is compared with other trials'.
        self._first_trainer = self._first_trainer or iteration.trainer
        if not self._prune or iteration.step % REPORT_EVERY or iteration.trainer is not self._first_trainer:
            return
        metric = self._metric or self._context.headline
        if metric in iteration.results and iteration.trainer.progress < 1:
            self._trial.report(as_loss(metric, iteration.results[metric]), iteration.step)
            if self._trial.should_prune():
                self.pruned = True
                self._context.update(message="Pruned: it lagged behind earlier trials.")
                self._context.request_stop()


def run_trial(sweep: RunContext, run: Run, config: RunConfig, trial: Any, metric: str | None) -> RunRecord:
    """Train, and put the outcome in the trial's `info`. A trial that fails does not end its sweep."""
    context = RunContext(run, config)
    supervisor = _Supervisor(sweep, context, trial, metric)
    context.callbacks.append(supervisor)
    sweep.on_pause[:] = [lambda paused: context.set_status("paused" if paused else "running")]
    try:
        with suppress(Exception), context:
            context.start(sweep.threads)
            config.kind.job.run(context)
    finally:
        sweep.on_pause.clear()
    if sweep.must_yield and run.record.status == "stopped" and not supervisor.pruned:
        # The trial's own context took the sweep's Stopped. Left unscored, the trial is carried on by a resume.
        sweep.attend()
    return conclude(run, metric, pruned=supervisor.pruned)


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
    series = reader.series(metric, reader.folds(metric)[0])
    kept = series.steps % REPORT_EVERY == 0
    return {
        int(s): as_loss(metric, float(v))
        for s, v in zip(series.steps[kept], series.values[kept], strict=True)
    }
