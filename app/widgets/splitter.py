"""Panes whose divider stays where the user left it."""

from collections.abc import Sequence

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QWidget

from .. import theme


class Splitter(QSplitter):
    """Views are made afresh for each run, so the sizes are kept, under `name`, in the window's QSettings."""

    def __init__(
        self,
        name: str,
        *panes: QWidget,
        sizes: Sequence[int],
        upright: bool = False,
        gap: int = theme.MARGIN,
        grows: int | None = None,
    ) -> None:
        """`grows` is the pane that takes up the slack, if not all in proportion. A gap of 1 is a hairline."""
        super().__init__(Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal)
        self._key, self._recalled = f"panes/{name}", False
        self.setChildrenCollapsible(False)
        self.setHandleWidth(gap)
        self.setProperty("hairline", gap == 1)
        for pane in panes:
            self.addWidget(pane)
        if grows is not None:
            self.setStretchFactor(grows, 1)
        self.setSizes(list(sizes))
        self.splitterMoved.connect(self._remember)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self._recalled and (memory := self._memory()) and memory.contains(self._key):
            self.restoreState(memory.value(self._key))
        self._recalled = True

    def _remember(self) -> None:
        if memory := self._memory():
            memory.setValue(self._key, self.saveState())

    def _memory(self) -> QSettings | None:
        return self.window().findChild(QSettings, options=Qt.FindChildOption.FindDirectChildrenOnly)
