"""One setting on screen: its label, its help and bounds, an editor that suits its type, and its error."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from ...engines.settings import Setting
from .. import theme
from ..widgets.controls import column, passing_menu, row
from ..widgets.dialogs import ask_open_path
from ..widgets.labels import Label, as_caption, as_html, restyle

_EDITOR_WIDTH = 160
_TRAILING = QLineEdit.ActionPosition.TrailingPosition


class _Choice(QComboBox):
    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, 480))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling the form must not change a setting that passes under the pointer.
        event.ignore()


class Field(QWidget):
    edited = Signal(str, str)
    """The setting's key, and the text that stands for its new value."""
    left = Signal(str)
    """The user has finished typing in this setting."""

    def __init__(self, setting: Setting, unset_text: str) -> None:
        """`unset_text` stands in an optional setting that is left empty."""
        super().__init__()
        self.setting, self._unset_text = setting, unset_text
        self._columns: Sequence[str] = ()
        self._is_setting = False
        about = setting.about
        self.editor = self._make_editor()
        self.editor.setAccessibleName(about.label)
        self.editor.setAccessibleDescription(about.help)
        self._label = Label(about.label)
        for widget in (self._label, self.editor):
            widget.setToolTip(
                as_html(f"{setting.key}  (default: {setting.text(setting.default) or 'empty'})")
            )
        bounds = f" {setting.bounds.capitalize()}." if setting.bounds else ""
        self.help = Label(about.help + bounds, tone="muted", scale="small", wrap=True)
        self.note = Label(tone="bad", wrap=True, selectable=True)
        self.note.hide()

        self.help.setAlignment(Qt.AlignmentFlag.AlignTop)
        words = column(self._label, self.help, spacing=2)
        if about.role == "file":
            line = column(words, self.editor, spacing=4)
        else:
            self.editor.setFixedWidth(_EDITOR_WIDTH)
            line = row(words, spacing=14)
            line.addWidget(self.editor, alignment=Qt.AlignmentFlag.AlignTop)
        self.box = column(line, self.note, spacing=2)
        self.box.setContentsMargins(0, 5, 0, 5)
        self.setLayout(self.box)

    def show_text(self, text: str) -> None:
        self._is_setting = True
        editor = self.editor
        if isinstance(editor, QCheckBox):
            editor.setChecked(text == "true")
        elif isinstance(editor, QLineEdit):
            if editor.text() != text:
                editor.setText(text)
        elif editor.isEditable():
            editor.setEditText(text)
        else:
            editor.setCurrentIndex(max(0, editor.findData(text)))
        self._is_setting = False

    def show_note(self, text: str, tone: str = "bad") -> None:
        self.note.setText(text[:1].upper() + text[1:])
        self.note.set_tone(tone)
        self.note.setVisible(bool(text))
        restyle(self.editor, "wrong", bool(text) and tone == "bad")

    def mark_changed(self, changed: bool) -> None:
        restyle(self._label, "scale", "heading" if changed else "")

    def offer_columns(self, names: Sequence[str]) -> None:
        self._columns = names
        if isinstance(self.editor, QComboBox):
            self._is_setting = True
            text = self.editor.currentText()
            self.editor.clear()
            self.editor.addItems(list(names))
            self.editor.setCurrentIndex(self.editor.findText(text))
            self.show_text(text)

    def _make_editor(self) -> QCheckBox | QComboBox | QLineEdit:
        setting = self.setting
        if setting.forms == (bool,) and not setting.optional:
            box = QCheckBox()
            box.toggled.connect(lambda on: self._on_edited(str(on).lower()))
            return box
        choices = [
            setting.text(choice)
            for choice in ((True, False) if setting.forms == (bool,) else setting.choices)
        ]
        if not setting.is_list and (choices or setting.about.role == "column"):
            return self._make_choice(choices)
        line = self._watched(QLineEdit())
        if setting.about.role == "file" and str in setting.forms:
            line.addAction(theme.icon("folder-open-outline"), _TRAILING).triggered.connect(self._browse)
            line.actions()[-1].setToolTip("Choose a file")
        elif setting.about.role == "column":
            line.addAction(theme.icon("chevron-down"), _TRAILING).triggered.connect(self._pick_columns)
            line.actions()[-1].setToolTip("Choose columns")
        return line

    def _make_choice(self, choices: list[str]) -> QComboBox:
        combo = _Choice()
        combo.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        combo.setMaxVisibleItems(16)
        if choices and len(self.setting.forms) == 1:
            for choice in [""] * self.setting.optional + choices:
                combo.addItem(choice or "automatic", choice)
            combo.currentIndexChanged.connect(lambda: self._on_edited(combo.currentData()))
        else:
            combo.addItems(choices)
            line = QLineEdit()
            combo.setLineEdit(line)
            combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            # Completing inline would turn a column "age" into "age_group" as it is typed.
            combo.setCompleter(None)  # pyright: ignore[reportArgumentType]
            self._watched(line)
        return combo

    def _watched(self, line: QLineEdit) -> QLineEdit:
        line.textChanged.connect(self._on_edited)
        line.editingFinished.connect(lambda: self.left.emit(self.setting.key))
        line.setPlaceholderText(
            self._unset_text if self.setting.optional else self.setting.text(self.setting.default)
        )
        return line

    def _on_edited(self, text: str) -> None:
        if not self._is_setting:
            self.edited.emit(self.setting.key, text)

    def _enter(self, value: Any) -> None:
        text = self.setting.text(value)
        self.show_text(text)
        self._on_edited(text)

    def _browse(self) -> None:
        if path := ask_open_path(self, self.setting.about.label):
            self._enter(str(path))

    def _pick_columns(self) -> None:
        assert isinstance(self.editor, QLineEdit)
        chosen = self.setting.convert(self.editor.text()) or ()
        menu = passing_menu(self)
        menu.setStyleSheet("QMenu { menu-scrollable: 1; }")
        for name in self._columns:
            action = menu.addAction(as_caption(name))
            action.setCheckable(True)
            action.setChecked(name in chosen)
            toggled = tuple(each for each in chosen if each != name) if name in chosen else (*chosen, name)
            action.triggered.connect(lambda _=False, toggled=toggled: self._enter(toggled))
        if not self._columns:
            menu.addAction("Choose a data file first").setEnabled(False)
        menu.popup(self.editor.mapToGlobal(self.editor.rect().bottomLeft()))
