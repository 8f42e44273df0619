"""The slider under a run's views, which moves its cursor."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QSpinBox, QWidget

from ..run_state import RunState
from ..runs.wording import step_name
from ..widgets.controls import row, tool_button
from ..widgets.labels import Label

_MOST_STEPS = 2**31 - 1


class CursorBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._state: RunState | None = None
        self._unit = Label(tone="muted")
        self.step = QSpinBox()
        self.step.setKeyboardTracking(False)
        self.step.setAccelerated(True)
        self.step.setGroupSeparatorShown(True)
        self.step.setAccessibleName("Step under the cursor")
        self.step.setFixedWidth(96)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Cursor")
        self.slider.setToolTip("The views, Export and Fork use the model as it was at this point")
        self.best = tool_button(
            "rhombus-medium", "Put the cursor on the best step (Ctrl+B)", self.go_to_best, text="Best"
        )
        self.live = tool_button(
            "skip-next", "Follow the newest step (Ctrl+L)", self.follow, text="Latest", checkable=True
        )
        layout = row(self._unit, self.step, self.slider, row(self.best, self.live, spacing=2), spacing=10)
        layout.setContentsMargins(16, 6, 12, 6)
        self.setLayout(layout)
        self.step.valueChanged.connect(self._move)
        self.slider.valueChanged.connect(self._move)
        self.slider.sliderReleased.connect(self._show)

    def set_state(self, state: RunState | None) -> None:
        self._state = state
        if state:
            state.cursor_moved.connect(self._show)
            state.record_changed.connect(self._show)
            self._show()

    def follow(self) -> None:
        if self._state:
            self._state.move_cursor(None)
            self._show()

    def go_to_best(self) -> None:
        if self._state and (step := self._best_step(self._state)):
            self._state.move_cursor(step)

    def nudge(self, steps: int) -> None:
        if self._state:
            self._move(max(1, self._state.cursor + steps))

    @staticmethod
    def _best_step(state: RunState) -> int | None:
        summary = state.record.metrics.get(state.record.headline)
        return state.record.best_step or (summary.best_step if summary else None)

    def _move(self, step: int) -> None:
        if self._state:
            self._state.move_cursor(None if step >= self.slider.maximum() else step)

    def _show(self) -> None:
        if (state := self._state) is None:
            return
        last = min(state.record.step, _MOST_STEPS)
        self.setEnabled(last > 0)
        self._unit.setText(step_name(state.record).capitalize())
        self.live.setText("Live" if state.record.active else "Latest")
        self.live.setChecked(state.following)
        self.best.setEnabled(bool(self._best_step(state)))
        # A control that the user is working is not moved under their hands.
        typing = self.step.hasFocus() and self.step.lineEdit().isModified()
        for control, in_use in ((self.slider, self.slider.isSliderDown()), (self.step, typing)):
            if not in_use:
                with QSignalBlocker(control):
                    control.setRange(min(1, last), last)
                    control.setValue(min(state.cursor, last))
        self.slider.setPageStep(max(1, last // 20))
