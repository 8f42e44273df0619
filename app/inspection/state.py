"""What a run's Trees, Evaluate and Explain tabs hold in common."""

from PySide6.QtCore import QObject, Signal

from ...experiments.inspection.following import Row
from ...experiments.inspection.subject import StandIn, Subject
from ..run_state import RunState


class InspectionState(QObject):
    row_changed = Signal()
    model_swapped = Signal()

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self.subject = Subject(state.run)
        self.row: Row | None = None
        """The row that is being followed."""

    @classmethod
    def of(cls, state: RunState) -> "InspectionState":
        return state.findChild(cls) or cls(state)

    def swap_model(self, stand_in: StandIn | None) -> None:
        if stand_in is not self.subject.stand_in:
            self.subject.stand_in = stand_in
            self.model_swapped.emit()

    def follow(self, row: Row | None) -> None:
        self.row = row
        self.row_changed.emit()
