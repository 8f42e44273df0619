"""A drop-down list for views that refresh."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox


class Chooser(QComboBox):
    """A list that keeps its choice, and stays open, when a live run offers it the same items again."""

    def __init__(self, name: str, characters: int = 10) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(characters)
        self.setMaxVisibleItems(20)
        self._offered: dict[object, str] = {}

    def offer(self, items: dict, first_choice: object = None) -> None:
        """`items` gives each choice's text."""
        if items == self._offered:
            return
        chosen = self.currentData() if self.currentData() in items else first_choice
        self._offered = items
        with QSignalBlocker(self):
            self.clear()
            for key, text in items.items():
                self.addItem(text, key)
            self.choose(chosen)

    def choose(self, key: object) -> None:
        self.setCurrentIndex(list(self._offered).index(key) if key in self._offered else 0)
