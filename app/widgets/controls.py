"""Buttons and layouts in the window's style, each with an accessible name."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .. import theme
from .labels import as_caption, as_html

STRETCH = None
"""In `row` and `column`, space that takes up the slack."""


def button(
    text: str, on_click: Callable[[], object] | None = None, *, icon: str = "", primary: bool = False
) -> QPushButton:
    made = QPushButton(as_caption(text))
    made.setProperty("primary", primary)
    made.setAutoDefault(False)
    if icon:
        made.setIcon(theme.icon(icon, "on_accent" if primary else "muted"))
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def tool_button(
    icon: str,
    name: str,
    on_click: Callable[[], object] | None = None,
    *,
    text: str = "",
    checkable: bool = False,
) -> QToolButton:
    """A flat button with an icon, a text, or both. `name` is its tooltip and its accessible name."""
    made = QToolButton()
    made.setToolTip(as_html(name))
    made.setAccessibleName(name)
    made.setCheckable(checkable)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setText(as_caption(text))
    if icon:
        made.setIcon(theme.icon(icon))
    if icon and text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def attach_menu(opener: QToolButton) -> QMenu:
    """An empty menu that a press on the button opens."""
    menu = QMenu(opener)
    opener.setMenu(menu)
    opener.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return menu


def passing_menu(parent: QWidget) -> QMenu:
    """An empty menu that is deleted when it closes."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def search_field(name: str) -> QLineEdit:
    made = QLineEdit(placeholderText=name, clearButtonEnabled=True)
    made.setAccessibleName(name)
    return made


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = theme.SPACING) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = theme.SPACING) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def _filled(
    layout: QBoxLayout, items: Sequence[QWidget | QLayout | None], margin: int, spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def card(layout: QLayout) -> QFrame:
    """A bordered panel around a layout."""
    frame = QFrame()
    frame.setProperty("card", True)
    frame.setLayout(layout)
    return frame


def rule() -> QFrame:
    """A hairline across a column."""
    frame = QFrame()
    frame.setProperty("rule", True)
    frame.setFixedHeight(1)
    return frame


def scrolled(layout: QLayout) -> QScrollArea:
    """A layout that scrolls up and down when it does not fit."""
    inner = QWidget()
    inner.setObjectName("scrolled")
    inner.setLayout(layout)
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(inner)
    return area


class Segments(QFrame):
    """A few choices side by side, one of which is on."""

    changed = Signal(int)

    def __init__(self, name: str, captions: Sequence[str]) -> None:
        super().__init__()
        self.setProperty("card", True)
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._group = QButtonGroup(self)
        layout = row(margin=1, spacing=1)
        self.setLayout(layout)
        for index, caption in enumerate(captions):
            segment = tool_button("", f"{name}: {caption}", text=caption, checkable=True)
            segment.setStyleSheet("QToolButton { padding: 1px 6px; border-radius: 4px; }")
            segment.setChecked(index == 0)
            self._group.addButton(segment, index)
            layout.addWidget(segment)
        self._group.idToggled.connect(self._on_toggled)

    @property
    def index(self) -> int:
        return self._group.checkedId()

    def set_index(self, index: int) -> None:
        self._group.button(index).setChecked(True)

    def _on_toggled(self, index: int, on: bool) -> None:
        if on:
            # A ring left on another choice would make two of them look chosen.
            if any(segment.hasFocus() for segment in self._group.buttons()):
                self._group.button(index).setFocus()
            self.changed.emit(index)
