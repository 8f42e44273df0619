"""The controls above a tree."""

from PySide6.QtCore import QLocale, QSignalBlocker, Qt
from PySide6.QtWidgets import QCompleter, QSpinBox, QWidget

from ..widgets.chooser import Chooser
from ..widgets.controls import STRETCH, row, tool_button
from ..widgets.labels import ElidedLabel

FIRST_LEVELS = 4


class TreeToolbar(QWidget):
    def __init__(self, progress: QWidget) -> None:
        super().__init__()
        self.tree = QSpinBox(prefix="Tree ", minimum=1)
        self.tree.setGroupSeparatorShown(True)
        self.tree.setLocale(QLocale(QLocale.Language.English))
        self.tree.setAccessibleName("Tree")
        self.member = Chooser("Which of this step's trees", 8)
        self.levels = QSpinBox(prefix="Levels ", minimum=1, maximum=999, value=FIRST_LEVELS)
        self.levels.setAccessibleName("Levels that are unfolded")
        for box in (self.tree, self.levels):
            box.setKeyboardTracking(False)
        self.whole = tool_button("arrow-expand-all", "Unfold the whole tree", checkable=True)
        self.whole.toggled.connect(self.levels.setDisabled)
        self.feature = Chooser("Find the nodes that use a feature", 13)
        self.feature.setEditable(True)
        self.feature.setInsertPolicy(Chooser.InsertPolicy.NoInsert)
        if (field := self.feature.lineEdit()) and (completer := self.feature.completer()):
            field.setPlaceholderText("Find a feature")
            field.editingFinished.connect(lambda: field.text() or self.feature.choose(None))
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        self.previous = tool_button("chevron-up", "The previous node that uses it (Shift+F3)")
        self.next = tool_button("chevron-down", "The next node that uses it (F3)")
        self.previous.setShortcut("Shift+F3")
        self.next.setShortcut("F3")
        self.found = ElidedLabel(tone="muted", scale="small")
        self.zoom_out = tool_button("magnify-minus-outline", "Zoom out (−)")
        self.zoom_in = tool_button("magnify-plus-outline", "Zoom in (+)")
        self.fit = tool_button("fit-to-screen-outline", "Fit the tree (F)")
        self.save = tool_button("image-outline", "Save the tree as SVG or PNG…")
        self.setLayout(
            row(
                row(self.tree, self.member, spacing=4),
                row(self.levels, self.whole, spacing=2),
                row(self.feature, self.previous, self.next, self.found, spacing=2),
                STRETCH,
                progress,
                row(self.zoom_out, self.zoom_in, self.fit, self.save, spacing=0),
                spacing=10,
            )
        )
        self.show_found("")

    @property
    def open_levels(self) -> int:
        return 2**31 if self.whole.isChecked() else self.levels.value()

    def show_tree(self, index: int, count: int) -> None:
        if self.tree.hasFocus() and self.tree.lineEdit().isModified():
            return
        with QSignalBlocker(self.tree):
            if self.tree.maximum() != count or not self.tree.suffix():
                self.tree.setMaximum(count)
                self.tree.setSuffix(f" of {count:,}")
            self.tree.setValue(index + 1)

    def show_found(self, text: str) -> None:
        self.found.setText(text)
        self.previous.setVisible(bool(text))
        self.next.setVisible(bool(text))
