"""Finding a run's table that has moved, or giving an imported model one."""

from collections.abc import Callable

from PySide6.QtWidgets import QInputDialog, QWidget
from shiboken6 import isValid

from ..run_state import RunState
from ..tasks import Background, Task, error_text
from ..widgets.dialogs import ask_open_path, show_problem

_QUESTION = "Which column holds what the model predicts?"


def ask_and_link_table(
    parent: QWidget, state: RunState, job: Background, then: Callable[[], object] = lambda: None
) -> None:
    """`job` reads the file, and whoever owns it shows its progress."""
    run = state.run
    if (path := ask_open_path(parent, "Choose the table")) is None:
        return

    def link(target: str | None) -> None:
        def attach(task: Task) -> list[str]:
            task.progress(None, "Reading the table")
            from ...experiments.tables.run_rows import attach_table

            return attach_table(run, path, target)

        job.start(
            attach,
            linked,
            lambda error: show_problem(parent, "The table was not attached", error_text(error)),
        )

    def linked(candidates: list[str]) -> None:
        if candidates:
            # An id tends to come first, and the target last.
            target, agreed = QInputDialog.getItem(
                parent, "Target", _QUESTION, candidates, current=len(candidates) - 1, editable=False
            )
            if agreed:
                link(target)
                return
        else:
            then()
        # The window may have gone on to another run meanwhile.
        if isValid(state):
            state.reload()
            state.table_linked.emit()

    link(None)
