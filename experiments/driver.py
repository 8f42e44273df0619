"""The callback that makes a training loop a run: it logs, checkpoints, and lets the user pause, stop and steer."""

import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from ..engines.loop import Callback, Iteration, StopTraining, Trainer, train
from .checkpoint import Checkpoint, Mark
from .pace import Paced
from .steering import values_for_step

if TYPE_CHECKING:
    from .context import RunContext

_CHECKPOINT_SECONDS = 5
_SNAPSHOT_SECONDS = 0.25


class Driver:
    order = math.inf
    """Last, so that it sees what the other callbacks logged, changed and decided."""

    def __init__(
        self,
        context: "RunContext",
        trainer: Trainer,
        callbacks: list[Callback],
        fold: int | None,
        share: tuple[float, float],
        snapshot: Callable[[], object] | None,
        fixed: Collection[str],
    ) -> None:
        self._context, self._trainer, self._callbacks = context, trainer, callbacks
        self._fold, self._share, self._fixed = fold, share, fixed
        self._checkpoint = Checkpoint(context.run.folder, fold, trainer, callbacks)
        self._mark = Mark()
        self._snapshot = Paced(snapshot or (lambda: None), _SNAPSHOT_SECONDS, at_once=True)
        self._save = Paced(self._write_checkpoint, _CHECKPOINT_SECONDS)
        self._first: tuple[float, float] | None = None
        """The run's seconds and progress after the first step, which may have included compiling."""
        self._config = context.config
        self._applied: dict[str, Any] = context.config.resolved
        self._next_change = 0

    def run(self) -> StopTraining | None:
        context, trainer = self._context, self._trainer
        mark = self._checkpoint.restore()
        context.step = trainer.step
        context.supersede(trainer.step, self._fold)
        if mark.ended_after == len(context.changes):
            self._snapshot.now()
            return StopTraining(mark.best_step)
        context.attend()
        self._steer()
        context.update(end=trainer.end)
        stop = train(trainer, [*self._callbacks, self])
        if stop:
            self._mark = Mark(ended_after=len(context.changes), best_step=stop.best_step)
        self._save_now()
        return stop

    def __call__(self, iteration: Iteration) -> None:
        context = self._context
        if iteration.results:
            context.log(iteration.results, iteration.step, self._fold)
        context.step = iteration.step
        is_wanted = self._first is None or context.watched or self._save.is_due
        self._report_progress()
        # A checkpoint of a step that ends training would have a resume do one step more.
        if iteration.stop is None:
            if context.must_yield:
                self._save_now()
            elif is_wanted and self._snapshot():
                self._save()
            context.attend()
            self._steer()

    def _save_now(self) -> None:
        self._snapshot.now()
        self._save.now()

    def _write_checkpoint(self) -> None:
        """Only ever straight after a snapshot, so that a large model is not written again for its sake."""
        self._checkpoint.save(self._mark)
        self._context.update(saved_step=self._trainer.step)

    def _steer(self) -> None:
        config, step = self._context.config, self._trainer.step + 1
        if config is self._config and step < self._next_change:
            return
        values = values_for_step(config, step)
        for key, value in values.items():
            # Only what changed, so that a value that a schedule set is left alone.
            if (
                value != self._applied[key]
                and key not in self._fixed
                and hasattr(self._trainer.settings, key)
            ):
                setattr(self._trainer.settings, key, value)
        self._config, self._applied = config, values
        self._next_change = min(
            (last + 1 for last, _, _ in config.earlier_values() if last >= step), default=math.inf
        )

    def _report_progress(self) -> None:
        begin, end = self._share
        progress = begin + (end - begin) * min(1.0, self._trainer.progress)
        seconds = self._context.seconds
        first_seconds, first_progress = self._first = self._first or (seconds, progress)
        left = None
        if progress > first_progress:
            left = round((1 - progress) * (seconds - first_seconds) / (progress - first_progress), 1)
        self._context.update(progress=progress, end=self._trainer.end, seconds_left=left, activity="")
