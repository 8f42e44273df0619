"""A drop-down list for views that refresh."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox


class Chooser(QComboBox):
    """It keeps its choice, and stays open, when a live run offers it the same items again."""

    def __init__(self, name: str, characters: int = 10) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(characters)
        self.setMaxVisibleItems(20)
        self._keys: list[Any] = []
        self._texts: list[str] = []

    @property
    def chosen(self) -> Any:
        """The current item's key, or None if there are no items."""
        return self._keys[self.currentIndex()] if self._keys else None

    def offer(self, items: dict[Any, str], first_choice: object = None) -> None:
        """`items` gives each key's text."""
        if (list(items), list(items.values())) == (self._keys, self._texts):
            return
        chosen = self.chosen if self.chosen in items else first_choice
        self._keys, self._texts = list(items), list(items.values())
        with QSignalBlocker(self):
            self.clear()
            self.addItems(self._texts)
            self.choose(chosen)

    def offer_classes(self, names: Sequence[object]) -> None:
        """Keyed by index. Of two classes, the second comes chosen."""
        self.offer({index: f"Class {name}" for index, name in enumerate(names)}, int(len(names) == 2))

    def choose(self, key: object) -> None:
        self.setCurrentIndex(self._keys.index(key) if key in self._keys else 0)
