"""A sweep's loop: ask for a trial, run it, and tell the search how it went."""

import math
import time
from typing import Any

from ...engines.errors import InputError, SettingsError
from ..config import RunConfig
from ..context import RunContext
from ..control import create_run, require_trust
from ..pace import Paced
from ..record import RunRecord
from ..run import Run
from .plan import trial_config, trials_of
from .search import Search, as_loss
from .settings import SweepSettings
from .space import parse_space
from .trial import LocalTrials, Trial, conclude, reported_curve

_FAILURES_IN_A_ROW = 3
"""So many failed trials before any success end the sweep, since the cause is then unlikely to be the values."""


class Sweep:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._workspace = context.run.workspace
        self._shared = trial_config(context.run)
        self._settings = context.config.section(SweepSettings)
        earlier = trials_of(context.run)
        self._search = Search(
            self._settings, parse_space(self._shared, self._settings.space or {}), len(earlier)
        )
        self._done: list[RunRecord] = []
        self._best: RunRecord | None = None
        self._metric = self._settings.metric
        """Unless given, the first scored trial's headline. Another's may differ, and cannot be compared."""
        self._interrupted = [record for record in earlier if record.hosted]
        self._numbered = max((record.info["trial"] for record in earlier), default=0)
        self._weigh = Paced(lambda: context.inform(importances=self._search.importances()), 3, share=0.05)
        context.supersede(0)
        for record in earlier:
            if not record.hosted:
                curve = reported_curve(self._workspace.run(record.id), record.info["metric"])
                self._search.remember(record.info["params"], _loss(record), record.info["pruned"], curve)
                self._count(record)

    @property
    def _end(self) -> int:
        return int(min(self._context.config.resolved["trials"], self._search.size))

    def run(self) -> None:
        context = self._context
        if self._end < self._search.size < math.inf:
            context.note(
                f"The grid has {self._search.size:,} combinations, and only the first {self._end:,} are tried. "
                "Raise trials, or use the random method."
            )
        if not context.config.resolved["cluster"]:
            self._run_on(LocalTrials(context))
        else:
            from ..cluster.sweep import cluster_trials

            with cluster_trials(context) as trials:
                self._run_on(trials)
        self._weigh.now()
        if self._best is None and self._done:
            last = self._done[-1]
            logged = f"It logged {', '.join(last.metrics)}, and no value of {last.info['metric']}."
            raise InputError(f"No trial gave a score. The last was {last.name}. {last.message or logged}")

    def _run_on(self, trials: Any) -> None:
        context = self._context
        start, begun, running = context.seconds, len(self._done), 0
        while True:
            context.update(end=self._end, activity="")
            context.attend()
            hopeless = self._best is None and len(self._done) - begun >= _FAILURES_IN_A_ROW
            more = self._interrupted or self._numbered < self._search.size
            if more and not hopeless and running < trials.capacity and len(self._done) + running < self._end:
                if trial := self._next_trial():
                    trials.submit(trial)
                    running += 1
            elif running:
                self._tell(*trials.collect())
                running -= 1
                each = (context.seconds - start) / (len(self._done) - begun)
                context.update(seconds_left=round(each * max(0, self._end - len(self._done)), 1))
                self._weigh()
            else:
                return

    def _next_trial(self) -> Trial | None:
        """None if the values drawn do not go together, which counts as a failed trial."""
        settings = self._settings
        if self._interrupted:
            record = self._interrupted.pop(0)
            run = self._workspace.run(record.id)
            run.edit(status="queued", launched=time.time())
            asked = self._search.ask(record.info["trial"], record.info["params"])
            return Trial(run, run.config, asked, self._metric, settings.prune)
        self._numbered += 1
        asked = self._search.ask(self._numbered)
        config = self._shared.changed({"name": f"{self._context.run.record.name}-{self._numbered}"})
        try:
            config = config.changed(asked.params)
        except SettingsError as error:
            run = self._create(config, asked.params)
            run.edit(status="failed", launched=None, message=f"These values do not go together. {error}")
            self._tell(
                Trial(run, config, asked, self._metric, False),
                conclude(run, self._metric, pruned=False),
            )
            return None
        return Trial(self._create(config, asked.params), config, asked, self._metric, settings.prune)

    def _tell(self, trial: Trial, record: RunRecord) -> None:
        if self._metric and record.info["metric"] != self._metric:
            record = conclude(trial.run, self._metric, pruned=record.info["pruned"])
        curve = reported_curve(trial.run, record.info["metric"])
        self._search.tell(trial.optuna, _loss(record), record.info["pruned"], curve)
        self._count(record)

    def _create(self, config: RunConfig, params: dict) -> Run:
        require_trust(self._context.run, config)
        info = {"trial": self._numbered, "params": params}
        return create_run(self._workspace, config, sweep=self._context.run.id, info=info)

    def _count(self, record: RunRecord) -> None:
        context = self._context
        self._done.append(record)
        loss = _loss(record)
        if loss is not None:
            if not self._metric and record.info["metric"].startswith("train/"):
                context.note(
                    "Trials are scored on their training rows, which favours overfitting. "
                    "Set valid_fraction, valid or folds."
                )
            self._metric = record.info["metric"]
            best_loss = _loss(self._best) if self._best else None
            if not record.info["pruned"] and (best_loss is None or loss < best_loss):
                self._best = record
                context.inform(best=record.id, metric=record.info["metric"])
                context.update(best_step=len(self._done))
            name = record.info["metric"].rpartition("/")[2]
            best = (self._best or record).info["score"]
            context.log({f"trial/{name}": record.info["score"], f"best/{name}": best}, len(self._done))
            context.update(headline=f"trial/{name}")
        context.step = len(self._done)
        context.update(progress=min(1.0, len(self._done) / self._end), saved_step=len(self._done))


def _loss(record: RunRecord) -> float | None:
    score = record.info["score"]
    return None if score is None else as_loss(record.info["metric"], score)
