"""The controls that play a search back, and the account of what it is doing."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QPlainTextEdit, QSlider, QWidget

from ...experiments.play.report import BACK_UP, PHASES, SELECT, Moment, Step
from ..board.play_button import play_button
from ..widgets.controls import Segments, row, tool_button


class StepBar(QWidget):
    sought = Signal()
    """`moment` changed."""

    def __init__(self) -> None:
        super().__init__()
        self.moment = Moment(1, SELECT)
        self.step: Step | None = None
        self.back = tool_button(
            "step-backward", "Previous phase", lambda: self.seek(self.step and self.step.previous)
        )
        self.forward = tool_button("step-forward", "Next phase", self._advance)
        self.skip = tool_button("skip-next", "Next simulation", self._next_simulation)
        self.play = play_button("Play the search", 600, self._advance)
        self.phases = Segments("Phase", PHASES)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Simulation")
        self.account = QPlainTextEdit(readOnly=True)
        """Its owner finds room for this."""
        self.account.setAccessibleName("What the search is doing")
        self.account.setFixedHeight(6 * self.fontMetrics().lineSpacing() + 12)
        self.account.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.account.document().setDocumentMargin(2)
        buttons = row(self.play, self.back, self.forward, self.skip, spacing=1)
        self.setLayout(row(buttons, self.slider, self.phases))
        for button in (self.back, self.forward, self.skip):
            button.setAutoRepeat(True)
        self.slider.valueChanged.connect(lambda simulation: self.seek(Moment(simulation, SELECT)))
        self.phases.changed.connect(lambda phase: self.seek(Moment(self.moment.simulation, phase)))

    def show_step(self, step: Step) -> None:
        self.step, self.moment = step, step.moment
        for control in (self.slider, self.phases):
            control.blockSignals(True)
        self.slider.setRange(1, max(1, step.simulations))
        self.slider.setValue(step.moment.simulation)
        self.phases.set_index(step.moment.phase)
        for control in (self.slider, self.phases):
            control.blockSignals(False)
        self.back.setEnabled(step.previous is not None)
        for button in (self.forward, self.skip, self.play):
            button.setEnabled(step.next is not None)
        if step.next is None:
            self.play.setChecked(False)
        self.account.setPlainText("\n".join(step.explanation))

    def hideEvent(self, event: QHideEvent) -> None:
        self.play.setChecked(False)

    def _advance(self) -> None:
        self.seek(self.step and self.step.next)

    def _next_simulation(self) -> None:
        following = Moment(self.moment.simulation + 1, SELECT)
        self.seek(self.step and min(following, Moment(self.step.simulations, BACK_UP)))

    def seek(self, moment: Moment | None) -> None:
        if moment is not None and moment != self.moment:
            self.moment = moment
            self.sought.emit()
