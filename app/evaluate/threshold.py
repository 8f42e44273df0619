"""The probability from which a two-class model predicts the second class."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QSlider, QWidget

from ...experiments.inspection.evaluation import EVEN_ODDS
from ..widgets.controls import attach_menu, button, column, row, tool_button
from ..widgets.labels import ElidedLabel

_TICKS = 1000


class ThresholdControl(QWidget):
    moved = Signal()
    best_asked = Signal(str)
    save_asked = Signal(object)
    """The threshold, or None for the model's own."""

    def __init__(self) -> None:
        super().__init__()
        self._saved: float | None = None
        self._tried: float | None = None
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_TICKS)
        self.slider.setPageStep(50)
        self.slider.setSingleStep(5)
        self.slider.setAccessibleName("Threshold")
        self.slider.valueChanged.connect(lambda ticks: self.move_to(ticks / _TICKS))
        self.number = QDoubleSpinBox(decimals=4, maximum=1.0, singleStep=0.01)
        self.number.setKeyboardTracking(False)
        self.number.setAccessibleName("Threshold")
        self.number.valueChanged.connect(self.move_to)
        self.suggest = tool_button("target", "Move the threshold to where a figure peaks")
        menu = attach_menu(self.suggest)
        for measure in ("F1", "accuracy", "balanced accuracy"):
            menu.addAction(f"Best {measure}", lambda measure=measure: self.best_asked.emit(measure))
        menu.addSeparator()
        menu.addAction("Forget the saved threshold", lambda: self._save(None))
        self.save = button("Save", lambda: self._save(self.value))
        self.save.setToolTip("Keep this threshold with the model, for predictions and exports")
        self.status = ElidedLabel(tone="muted", scale="small")
        self.setLayout(
            column(row(self.slider, self.number, self.suggest, self.save, spacing=4), self.status, spacing=1)
        )
        self._show()

    @property
    def value(self) -> float:
        return next(value for value in (self._tried, self._saved, EVEN_ODDS) if value is not None)

    def show_saved(self, threshold: float | None) -> None:
        self._saved = threshold
        if self._tried == threshold:
            self._tried = None
        self._show()

    def move_to(self, threshold: float) -> None:
        self._tried = threshold
        self._show()
        self.moved.emit()

    def _save(self, threshold: float | None) -> None:
        self._tried = threshold
        self.save_asked.emit(threshold)

    def _show(self) -> None:
        with QSignalBlocker(self.slider), QSignalBlocker(self.number):
            self.slider.setValue(round(self.value * _TICKS))
            if self.number.value() != round(self.value, 4):
                self.number.setValue(self.value)
        unsaved = self._tried not in (None, self._saved)
        self.save.setEnabled(unsaved)
        in_use = f"Predictions and exports use {0.5 if self._saved is None else self._saved:.4g}"
        self.status.setText(f"Not saved. {in_use}" if unsaved else in_use)
        self.status.set_tone("warning" if unsaved else "muted")
