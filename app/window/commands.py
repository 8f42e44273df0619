"""Doing things to runs from the window. Each command runs off the GUI thread, since a worker may be slow to answer."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QWidget

from ...experiments.record import RunRecord
from ...experiments.run import Run
from ..data.linking import ask_and_link_table
from ..run_state import RunState
from ..runs.labels_dialog import LabelsDialog
from ..runs.store import RunStore
from ..tasks import Background, error_text
from ..widgets.dialogs import confirm, confirm_code, reporting_errors, show_problem
from ..widgets.numbers import counted
from .status import StatusBar


def _control() -> Any:
    """The module that starts and commands workers. It loads zmq, which start-up can do without."""
    from ...experiments import control

    return control


class Commands(QObject):
    run_made = Signal(Run)
    clone_made = Signal(object)
    """A RunConfig, for the form."""
    undo_changed = Signal()

    def __init__(self, window: QWidget, store: RunStore, status: StatusBar) -> None:
        super().__init__(window)
        self._window, self._store, self._status = window, store, status
        self._pending = 0
        self._linking = self._job()
        self.trashed: list[list[RunRecord]] = []
        """What each deletion moved to the trash, for undo."""

    def pause(self, records: list[RunRecord]) -> None:
        self._to_each(records, _control().pause, "pause")

    def stop(self, records: list[RunRecord], *, force: bool = False) -> None:
        self._to_each(records, lambda run: _control().stop(run, force=force), "stop")
        if not force:
            self._status.notify(
                "Stopping at a checkpoint…", ("Stop at once", lambda: self.stop(records, force=True))
            )

    def resume(self, records: list[RunRecord]) -> None:
        for record in records:
            self._with_trust(record, _control().resume, "resume")

    def start_now(self, records: list[RunRecord]) -> None:
        self._to_each(records, _control().start_now, "start")

    def move_in_queue(self, record: RunRecord, places: int) -> None:
        place = self._store.queue().index(record.id) + places
        self._to_each([record], lambda run: _control().move_in_queue(run, place), "move")

    def trash(self, records: list[RunRecord]) -> None:
        def done(_: object) -> None:
            self.trashed.append(records)
            self.undo_changed.emit()
            subject = records[0].name if len(records) == 1 else f"{len(records):,} runs"
            self._status.notify(f"Moved {subject} to the trash.", ("Undo", self.undo_trash))

        self._to_each(records, _control().trash, "delete", done)

    def restore(self, records: list[RunRecord]) -> None:
        self._to_each(records, _control().restore, "restore")

    def undo_trash(self) -> None:
        if self.trashed:
            self.restore(self.trashed.pop())
            self.undo_changed.emit()
            self._status.clear_notice()

    def empty_trash(self) -> None:
        count = sum(record.trashed for record in self._store.records.values())
        message = f"{counted(count, 'run')}, with metrics and models, will be deleted for good."
        if confirm(self._window, "Empty the trash?", message, "Delete for good"):
            self.trashed.clear()
            self.undo_changed.emit()
            self._do(self._store.workspace.empty_trash, "empty the trash", lambda _: self._store.reload())

    def relabel(self, records: list[RunRecord]) -> None:
        dialog = LabelsDialog(records, self._window)

        def store() -> None:
            fields = {record.id: dialog.fields_for(record) for record in records}
            self._to_each(records, lambda run: run.edit(**fields[run.id]), "edit")

        dialog.accepted.connect(store)
        _open(dialog)

    def change(self, state: RunState, purpose: Any) -> None:
        """Open the dialog that steers, continues or forks."""
        from ..form.change_dialog import ChangeDialog

        with reporting_errors(self._window, f"Could not {purpose}"):
            dialog = ChangeDialog(state, purpose, self._window)
            dialog.accepted.connect(lambda: self.run_made.emit(dialog.run))
            _open(dialog)

    def clone(self, record: RunRecord) -> None:
        def settings(run: Run) -> Any:
            _control().require_trust(run, run.config)
            return run.config.changed({"name": None, "tags": record.tags})

        self._with_trust(record, settings, "clone", self.clone_made.emit)

    def export(self, state: RunState) -> None:
        from ..export.dialog import ExportDialog

        with reporting_errors(self._window, "Could not export"):
            _open(ExportDialog(state, self._window))

    def predict(self, state: RunState) -> None:
        from ..data.predict_dialog import PredictDialog

        with reporting_errors(self._window, "Could not predict"):
            _open(PredictDialog(state, self._window))

    def is_pinned(self, state: RunState) -> bool:
        from ...experiments.selfplay.networks import Networks

        networks = Networks(state.run.folder)
        return bool(networks.steps()) and networks.nearest(state.pinned) in networks.pinned()

    def pin(self, state: RunState, pinned: bool) -> None:
        """Keep the checkpoint at the cursor from being thinned, or let it be."""
        from ...experiments.selfplay.networks import Networks

        networks, cursor = Networks(state.run.folder), state.pinned

        def act() -> str:
            if pinned:
                return f"The checkpoint at step {networks.pin(cursor):,} will be kept."
            networks.unpin(step := networks.nearest(cursor))
            return f"The checkpoint at step {step:,} may be thinned."

        self._do(act, "pin" if pinned else "unpin", self._status.notify)

    def show_folder(self, state: RunState) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(state.run.folder))

    def launch_example(self, name: str) -> None:
        from ...experiments.examples import launch_example

        self._do(lambda: launch_example(self._store.workspace, name), f"start {name}", self.run_made.emit)

    def refit(self, records: list[RunRecord]) -> None:
        for record in records:
            self._with_trust(record, lambda run: _control().resume(run, {"refit": True}), "refit")

    def link_table(self, state: RunState) -> None:
        ask_and_link_table(
            self._window, state, self._linking, lambda: self._status.notify("The table is attached.")
        )

    def import_file(self, path: Path, otherwise: Callable[[Exception], object] | None = None) -> None:
        from ...experiments.importing import import_file

        self._do(
            lambda: import_file(self._store.workspace, path),
            f"import {path.name}",
            self.run_made.emit,
            otherwise,
        )

    def _with_trust(
        self,
        record: RunRecord,
        act: Callable[[Run], Any],
        verb: str,
        on_done: Callable[[Any], object] | None = None,
    ) -> None:
        """Act on a run, asking first if that would run code that came with an import."""
        workspace = self._store.workspace

        def on_error(error: Exception) -> None:
            if not isinstance(error, _control().UntrustedCodeError):
                show_problem(self._window, f"Could not {verb}", error_text(error))
            elif confirm_code(self._window, str(error)):
                workspace.run(record.id).edit(trusted=True)
                self._with_trust(record, act, verb, on_done)

        self._do(lambda: act(workspace.run(record.id)), verb, on_done, on_error)

    def _to_each(
        self,
        records: Iterable[RunRecord],
        act: Callable[[Run], Any],
        verb: str,
        on_done: Callable[[Any], object] | None = None,
    ) -> None:
        self._do(lambda: [act(self._store.workspace.run(record.id)) for record in records], verb, on_done)

    def _do(
        self,
        function: Callable[[], Any],
        verb: str,
        on_done: Callable[[Any], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        job = self._job()
        job.failed.connect(lambda message: show_problem(self._window, f"Could not {verb}", message))
        job.busy_changed.connect(lambda busy: busy or job.deleteLater())
        job.start(lambda task: function(), on_done, on_error)

    def _job(self) -> Background:
        """Each command has a Background of its own, so that none cancels another."""
        job = Background(self)
        job.busy_changed.connect(self._show_busy)
        return job

    def _show_busy(self, busy: bool) -> None:
        self._pending += 1 if busy else -1
        self._status.busy.setVisible(self._pending > 0)
        if not busy:
            self._store.poll()


def _open(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
