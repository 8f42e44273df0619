"""The notice that a tab is showing a fold's model, or the one from before a refit."""

from PySide6.QtWidgets import QWidget

from ..widgets.controls import STRETCH, row, tool_button
from ..widgets.labels import ElidedLabel
from .view import InspectionView


class StandInNotice(QWidget):
    def __init__(self, view: InspectionView) -> None:
        super().__init__(view)
        self._subject, self._label = view.subject, ElidedLabel(tone="warning")
        self.button = tool_button("undo", "Show the model that predictions use", text="Show the final model")
        self.button.clicked.connect(lambda: view.inspection.swap_model(None))
        self.setLayout(row(self._label, self.button, STRETCH))
        view.inspection.model_swapped.connect(self._show)
        view.inspection.model_swapped.connect(view.invalidate)
        self._show()

    def _show(self) -> None:
        stand_in = self._subject.stand_in
        self.setVisible(stand_in is not None)
        if stand_in:
            self._label.setText(f"This is {stand_in.title}, which scored the row that you opened.")
