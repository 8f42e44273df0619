"""The Help menu's dialogs."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QBoxLayout, QDialog, QFormLayout, QLayout, QWidget

from ..widgets.controls import STRETCH, button, column, row
from ..widgets.labels import Label

FILTERS = {
    "churn": "In the name, tags or notes",
    "kind:boosting status:running": "Every term must hold",
    "max_depth>4": "By a setting",
    "valid/auc>0.9": "By a metric's best value",
    "last/train/loss<0.1": "By its last value",
    "-tag:old": "Leave out",
}
_GESTURES = {
    "Click a chart": "Move the cursor",
    "Drag": "Zoom to a range; pan once zoomed",
    "Ctrl+wheel, + and -": "Zoom",
    "Shift+Left, Shift+Right": "Pan",
    "Double-click, 0": "Show everything",
    "Space on a run": "Tick it, to overlay and compare",
    "Ctrl+Enter in the form": "Start",
}
_ON_A_TREE = {
    "Arrows, Home": "Select a node",
    "Space, *": "Fold or unfold; unfold all below",
    "+, -, F": "Zoom; fit",
    "F3, Shift+F3": "Go through the uses of a feature",
}
_ON_A_BOARD = {
    "Left, Right, Home, End": "Step through the game",
    "Page Up, Page Down": "Step further",
    "Enter, arrows, Enter": "Choose a cell and play it",
    "P": "Pass",
    "Space": "Think in Search; replay in Games",
}


def show_shortcuts(parent: QWidget, actions: Iterable[QAction]) -> None:
    native = QKeySequence.SequenceFormat.NativeText
    keys = {
        action.shortcut().toString(native): action.iconText()
        for action in actions
        if not action.shortcut().isEmpty()
    }
    columns = (
        [_table("Keys", keys)],
        [_table("Charts and lists", _GESTURES), _table("Filters", FILTERS)],
        [_table("On a tree", _ON_A_TREE), _table("On a board", _ON_A_BOARD)],
    )
    _show(
        parent, "Keys and filters", row(*(column(*each, STRETCH, spacing=18) for each in columns), spacing=28)
    )


def show_about(parent: QWidget) -> None:
    from importlib.metadata import version

    name = Label(f"Sapwood {version('sapwood')}", scale="title")
    about = Label("A workbench for training trees and game players.")
    _show(
        parent,
        "About Sapwood",
        column(name, about, Label(f"MIT licence. Built on Qt {qVersion()}.", tone="muted")),
    )


def _table(title: str, entries: dict[str, str]) -> QBoxLayout:
    form = QFormLayout()
    form.setVerticalSpacing(3)
    form.setHorizontalSpacing(16)
    for key, meaning in entries.items():
        form.addRow(Label(key), Label(meaning, tone="muted"))
    return column(Label(title, scale="heading"), form)


def _show(parent: QWidget, title: str, content: QLayout) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(content, row(STRETCH, button("Close", dialog.accept)), margin=18))
    dialog.open()
