"""The thin bar that shows a wait."""

from PySide6.QtWidgets import QProgressBar, QWidget

from ..tasks import Background


class ProgressBar(QProgressBar):
    """It begins hidden, as a wait of unknown length."""

    def __init__(self, parent: QWidget | None = None, *, during: Background | None = None) -> None:
        """With `during`, it shows itself while that is busy."""
        super().__init__(parent, textVisible=False, maximum=0)
        self.setAccessibleName("Progress")
        self.hide()
        if during:
            during.busy_changed.connect(self.setVisible)

    def show_fraction(self, fraction: float = -1) -> None:
        """A negative fraction means that it is unknown."""
        self.setMaximum(0 if fraction < 0 else 1000)
        self.setValue(round(1000 * max(0, fraction)))
