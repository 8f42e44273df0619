"""A form generated from settings' definitions: the common ones first, the rest folded by section."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QWidget

from ...engines.errors import SettingsError
from ...engines.settings import Setting, check_values
from .. import theme
from ..widgets.controls import STRETCH, column, rule, tool_button
from ..widgets.labels import Label, as_caption
from .field import Field


class _Fold(QWidget):
    def __init__(self, title: str, keys: list[str]) -> None:
        super().__init__()
        self.title, self.keys = title, keys
        self.button = tool_button("chevron-right", f"More settings: {title}", text=title, checkable=True)
        self.button.setToolTip("")
        self.button.setStyleSheet(
            "QToolButton { padding: 5px 0; } QToolButton:checked { background: transparent; }"
        )
        self.button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.body = column(spacing=0)
        self.setLayout(column(rule(), self.button, self.body, spacing=0))

    def show_state(self, is_open: bool, changed: int) -> None:
        self.button.setIcon(theme.icon("chevron-down" if is_open else "chevron-right"))
        self.button.setText(as_caption(self.title + (f"  ·  {changed} changed" if changed else "")))


class SettingsForm(QScrollArea):
    """Folded fields are made only when they are first shown, so a form of a hundred settings opens at once.

    `common` overrides which keys are unfolded, and `baseline` the values that count as unchanged.
    `automatic` says what settings that are left empty have come to.
    """

    changed = Signal(str)
    field_made = Signal(Field)

    def __init__(
        self,
        definitions: Mapping[str, Setting],
        *,
        common: Collection[str] | None = None,
        baseline: Mapping[str, Any] | None = None,
        automatic: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self.definitions, self._automatic = definitions, automatic or {}
        self._baseline = {
            key: (baseline or {}).get(key, setting.default) for key, setting in definitions.items()
        }
        self._entered: dict[str, Any] = {}
        """Text as the user typed it, or values as they were set."""
        self._fields: dict[str, Field] = {}
        self._columns: Sequence[str] = ()
        self._search = ""
        self._common = [
            k for k, s in definitions.items() if (s.about.common if common is None else k in common)
        ]
        sections: dict[str, list[str]] = {}
        for key, setting in definitions.items():
            if key not in self._common:
                sections.setdefault(setting.about.section or "Other", []).append(key)
        self._folds = [_Fold(title, keys) for title, keys in sections.items()]
        self._more = Label("More settings", tone="muted", scale="small")
        self._more.setContentsMargins(0, 12, 0, 4)

        inner = QWidget()
        inner.setObjectName("scrolled")
        layout = column(*map(self._make_field, self._common), self._more, *self._folds, STRETCH, spacing=0)
        layout.setContentsMargins(16, 6, 12, 12)
        inner.setLayout(layout)
        self.setWidgetResizable(True)
        self.setWidget(inner)
        self.setAccessibleName("Settings")
        for fold in self._folds:
            fold.button.toggled.connect(self._show_fields)
        self._show_fields()

    def field(self, key: str) -> Field:
        """A setting's field, unfolded if need be."""
        for fold in self._folds:
            if key in fold.keys:
                fold.button.setChecked(True)
        return self._fields[key]

    def focus_first(self) -> None:
        next(iter(self._fields.values())).editor.setFocus()

    def values(self) -> dict[str, Any]:
        """The settings that differ from the baseline, in their own types. Raises SettingsError."""
        checked = check_values(self.definitions, self._entered)
        return {key: value for key, value in checked.items() if value != self._baseline[key]}

    def readable_values(self) -> dict[str, Any]:
        """Like `values`, leaving out what is mistyped."""
        try:
            return self.values()
        except SettingsError as error:
            sound = {key: value for key, value in self._entered.items() if key not in error.problems}
            return check_values(self.definitions, sound)

    def set_values(self, values: Mapping[str, Any], *, only: bool = False) -> None:
        """Fill in the settings that this form has. With `only`, the others go back to the baseline."""
        touched = set(self._entered) if only else set()
        self._entered = ({} if only else self._entered) | {
            k: v for k, v in values.items() if k in self.definitions
        }
        for key in self._fields.keys() & (touched | values.keys()):
            self._fields[key].show_text(self._text(key))
            self._fields[key].show_note("")
        self._mark_changes()

    def offer_columns(self, names: Sequence[str]) -> None:
        self._columns = names
        for field in self._fields.values():
            if field.setting.about.role == "column":
                field.offer_columns(names)

    def show_problems(self, problems: Mapping[str, str]) -> dict[str, str]:
        """Put each problem beside its field, go to the first, and return those that have no field here."""
        for field in self._fields.values():
            field.show_note("")
        keys = [key for key in self.definitions if key in problems]
        for key in keys:
            self.field(key).show_note(problems[key])
            self.field(key).show()
        if keys:
            first = self.field(keys[0])
            first.editor.setFocus()
            # The layout has yet to make room for the notes.
            QTimer.singleShot(20, self, lambda: self.ensureWidgetVisible(first))
        return {key: problem for key, problem in problems.items() if key not in keys}

    def search(self, text: str) -> None:
        """Show only the settings whose label, key, other spellings or help have this text."""
        self._search = text.strip().casefold()
        self._show_fields()

    def _matches(self, key: str) -> bool:
        about = self.definitions[key].about
        return self._search in " ".join((key, about.label, about.help, *about.aliases)).casefold()

    def _show_fields(self) -> None:
        for key in self._common:
            self._fields[key].setHidden(not self._matches(key))
        for fold in self._folds:
            shown = (
                [key for key in fold.keys if self._matches(key)]
                if self._search or fold.button.isChecked()
                else []
            )
            if shown and not fold.body.count():
                previous: QWidget = fold.button
                for field in map(self._make_field, fold.keys):
                    fold.body.addWidget(field)
                    QWidget.setTabOrder(previous, previous := field.editor)
            for key in self._fields.keys() & fold.keys:
                self._fields[key].setHidden(key not in shown)
            fold.setHidden(bool(self._search) and not shown)
        found = any(map(self._matches, self.definitions))
        self._more.setText("More settings" if found else "No setting matches.")
        self._more.setHidden(found and (bool(self._search) or not self._folds))
        self._mark_changes()

    def _make_field(self, key: str) -> Field:
        field = self._fields[key] = Field(self.definitions[key], self._automatic.get(key, "not set"))
        if field.setting.about.role == "column":
            field.offer_columns(self._columns)
        field.show_text(self._text(key))
        field.edited.connect(self._on_edited)
        field.left.connect(self._check)
        self.field_made.emit(field)
        return field

    def _text(self, key: str) -> str:
        return self.definitions[key].text(self._entered.get(key, self._baseline[key]))

    def _on_edited(self, key: str, text: str) -> None:
        setting = self.definitions[key]
        means_default = not text.strip() and not setting.optional and not setting.is_list
        self._entered[key] = setting.default if means_default else text
        self._fields[key].show_note("")
        self._mark_changes()
        self.changed.emit(key)

    def _check(self, key: str) -> None:
        try:
            self.definitions[key].convert(self._entered.get(key, self._baseline[key]))
        except SettingsError as error:
            self._fields[key].show_note(error.problems[key])

    def _mark_changes(self) -> None:
        changed = {
            key for key in self._entered if self._text(key) != self.definitions[key].text(self._baseline[key])
        }
        for key, field in self._fields.items():
            field.mark_changed(key in changed)
        for fold in self._folds:
            fold.show_state(
                bool(self._search) or fold.button.isChecked(), len(changed.intersection(fold.keys))
            )
