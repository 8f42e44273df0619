"""How the Search tab searches."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QSpinBox, QWidget

from ...experiments.play.report import SearchOptions
from ..widgets.controls import STRETCH, row, tool_button
from ..widgets.labels import Label


class SettingsBar(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.simulations = QSpinBox(minimum=1, maximum=1_000_000, value=800)
        self.simulations.setGroupSeparatorShown(True)
        self.simulations.setStepType(QSpinBox.StepType.AdaptiveDecimalStepType)
        self.exploration = QDoubleSpinBox(maximum=100, singleStep=0.25)
        self.leaves = QSpinBox(minimum=1, maximum=32)
        self.unending = tool_button("infinity", "Think until stopped (Space)", text="Think", checkable=True)
        layout = row(spacing=5)
        for name, box, width, tip in (
            ("Simulations", self.simulations, 11, "How many to run for each position"),
            ("Exploration", self.exploration, 8, "The weight of a move's prior against its value (PUCT's c)"),
            ("Batch", self.leaves, 6, "Leaves that go to the network together, kept apart by virtual loss"),
        ):
            box.setAccessibleName(name)
            box.setToolTip(tip)
            box.setKeyboardTracking(False)
            box.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * width) + 6)
            box.valueChanged.connect(lambda: self.changed.emit())
            layout.addLayout(row(Label(name, tone="muted"), box, spacing=5))
            layout.addSpacing(6)
        self.setLayout(row(layout, STRETCH, self.unending))
        self.unending.toggled.connect(lambda: self.changed.emit())

    @property
    def options(self) -> SearchOptions:
        return SearchOptions(self.exploration.value(), self.leaves.value())
