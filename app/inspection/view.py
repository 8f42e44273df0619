"""The base of the Trees, Evaluate and Explain tabs."""

from PySide6.QtWidgets import QWidget

from ..data.linking import ask_and_link_table
from ..run_state import RunState
from ..runs.wording import step_name
from ..tasks import Background
from ..view import RunView
from .progress import ProgressLine
from .state import InspectionState


class InspectionView(RunView):
    """A subclass puts `self.progress` in its tool bar, and takes any further threads from `side_job`."""

    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.inspection = InspectionState.of(state)
        self.subject = self.inspection.subject
        self.progress = ProgressLine()
        self.progress.watch(self.background)
        self.progress.resumed.connect(self.invalidate)
        self._linking = self.side_job()
        state.table_linked.connect(self.invalidate)

    def side_job(self) -> Background:
        """A thread whose progress shows, and which the user can cancel, along with the view's own."""
        job = Background(self)
        self.progress.watch(job)
        return job

    def shutdown(self) -> None:
        super().shutdown()
        for job in self.findChildren(Background):
            job.cancel()

    def show_loading(self, text: str = "Loading…") -> None:
        super().show_loading(text)
        self.placeholder.show_loading(text, ("Cancel", self._cancel_loading))

    def step_text(self, step: int) -> str:
        """Such as "round 212 (the best)"."""
        record = self.state.record
        best = " (the best)" if step == record.best_step and not record.active else ""
        return f"{step_name(record)} {step:,}{best}"

    def offer_table(self, problem: Exception) -> None:
        self.show_empty("This needs the table", str(problem), ("Choose the table…", self.ask_for_table))

    def ask_for_table(self) -> None:
        ask_and_link_table(self, self.state, self._linking)

    def _cancel_loading(self) -> None:
        self.background.cancel()
        self.show_empty("Cancelled", action=("Load", self.invalidate))
