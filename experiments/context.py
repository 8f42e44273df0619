"""What a worker hands a job: a launched run's owner, with its configuration, its cores and the driven loop."""

import os
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any

from ..engines.errors import InputError
from ..engines.files import remove_drafts
from .config import RunConfig
from .cores import Cores
from .messages import Command
from .owner import Owner, Stopped
from .record import Change
from .run import Run
from .sockets import forget_address
from .steering import differences, steered

if TYPE_CHECKING:
    from ..engines.loop import Callback, StopTraining, Trainer


class RunContext(Owner):
    def __init__(self, run: Run, config: RunConfig, *, now: bool = False) -> None:
        self.config = config
        self.threads = 0
        self.on_pause: list[Callable[[bool], None]] = []
        """Each is called with True before a pause and with False after it."""
        self.callbacks: list[Callback] = []
        """Added to those of every driven loop."""
        self._cores = Cores(run)
        super().__init__(run)
        self._start_asked |= now
        # What a killed worker was writing may be as large as a checkpoint.
        for suffix in (".safetensors", ".sapwood"):
            remove_drafts(run.folder, suffix)

    def take_cores(self) -> None:
        """Wait in the queue until it is this run's turn and its cores are free."""
        wanted = self.threads or max(0, self.config.resolved.get("n_jobs") or 0)
        while not self._stop_asked:
            self.take_changes()
            if self._pause_asked:
                self.set_status("paused")
                self._wait_while_paused()
                self.set_status("queued")
            elif threads := self._cores.try_take(wanted, self.config.kind.least_cores, now=self._start_asked):
                self.start(threads)
                return
            else:
                self._sleep(min(1.0, 0.1 * (1 + self._cores.place)))
        raise Stopped

    def start(self, threads: int) -> None:
        self.threads = threads
        self.update(threads=threads)
        self.set_status("running")

    def drive(
        self,
        trainer: "Trainer",
        callbacks: "Iterable[Callback]" = (),
        *,
        fold: int | None = None,
        share: tuple[float, float] = (0, 1),
        snapshot: Callable[[], object] | None = None,
        fixed: Collection[str] = (),
    ) -> "StopTraining | None":
        """Train from the last checkpoint, logging each step and obeying the user.

        `share` is the span of the run's progress that this loop covers. `snapshot` stores the model for viewers:
        it is called after the first step, before every checkpoint, and while watched as often as stays cheap.
        `fixed` names the settings that steering must leave as the trainer has them.
        """
        from .driver import Driver

        return Driver(self, trainer, [*callbacks, *self.callbacks], fold, share, snapshot, fixed).run()

    def supersede(self, step: int, fold: int | None = None) -> None:
        """Hide the points past `step` that were logged before this resume."""
        self._writer.supersede(step, fold)

    @property
    def changes(self) -> tuple[Change, ...]:
        return self._record.changes

    @property
    def headline(self) -> str:
        return self._record.headline

    @property
    def must_yield(self) -> bool:
        """Whether `attend` would now pause or stop."""
        return self._pause_asked or self._stop_asked

    def __exit__(self, *details: Any) -> bool:
        self._cores.release()
        return super().__exit__(*details)

    def _pause(self) -> None:
        for hook in self.on_pause:
            hook(True)
        self._cores.release()
        self.set_status("paused")
        self._wait_while_paused()
        try:
            if not self._stop_asked:
                self.set_status("queued")
            self.take_cores()
        finally:
            for hook in self.on_pause:
                hook(False)

    def take_changes(self) -> None:
        while self._changes:
            try:
                changed = differences(self.config, self._changes.popleft(), "live")
            except InputError as error:
                self.write_log(f"A change was refused. {error}")
                continue
            if changed:
                self.config = steered(self.config, changed, self.step)
                self.run.store_config(self.config)
                self.update(config=self.config.resolved, changes=(*self.changes, Change(self.step, changed)))
                self.write_log(
                    f"After step {self.step}: " + ", ".join(f"{k} = {v}" for k, v in changed.items())
                )
                self._store()

    def _obey(self, command: Command) -> None:
        if command.order == "kill" and not self._record.hosted:
            try:
                self._record_kill()
            finally:
                os._exit(0)
        super()._obey(command)

    def _record_kill(self) -> None:
        ending = {"message": "Ended at once, without a new checkpoint.", "cpu": 0.0, "memory": 0}
        trials = [r.id for r in self.run.workspace.active() if r.hosted and r.sweep == self.run.id]
        for run in (self.run, *(Run(self.run.folder.with_name(trial)) for trial in trials)):
            (run.folder / "reserve").unlink(missing_ok=True)
            forget_address(run.folder)
            if run is not self.run:
                run.edit(status="stopped", activity="", seconds_left=None, launched=None, **ending)
        self.update(**ending)
        self.set_status("stopped")
