"""Short questions and messages."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from ...engines.errors import InputError
from .labels import as_caption


def show_problem(parent: QWidget, title: str, message: str) -> None:
    """Say what went wrong, without blocking the caller."""
    box = _message_box(parent, title, message)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def confirm(parent: QWidget, title: str, message: str, action: str) -> bool:
    box = _message_box(parent, title, message)
    agree = box.addButton(as_caption(action), QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is agree


def confirm_code(parent: QWidget, message: str) -> bool:
    """Ask whether the code that an imported run names may run."""
    return confirm(
        parent, "Run this code?", f"{message}\n\nAgree only if you trust where it came from.", "Run it"
    )


@contextmanager
def reporting_errors(parent: QWidget, title: str) -> Iterator[None]:
    """Show a user's mistake, or a file's trouble, as a message."""
    try:
        yield
    except (InputError, OSError) as error:
        show_problem(parent, title, str(error))


def ask_save_path(
    parent: QWidget, title: str, name: str, types: Mapping[str, str], folder: Path = Path()
) -> Path | None:
    """Ask where to save. `types` describes each suffix; the path returned has one of them."""
    filters = {f"{description} (*{suffix})": suffix for suffix, description in types.items()}
    suggestion = re.sub(r'[\\/:*?"<>|]', "-", name) + next(iter(types))
    text, chosen = QFileDialog.getSaveFileName(parent, title, str(folder / suggestion), ";;".join(filters))
    if not text:
        return None
    if Path(text).suffix.lower() in types:
        return Path(text)
    path = Path(text + filters.get(chosen, next(iter(types))))
    # The dialog asked about replacing the name as typed, which is not this one.
    replace = not path.exists() or confirm(parent, title, f"{path.name} exists already.", "Replace")
    return path if replace else None


def ask_open_path(parent: QWidget, title: str, filters: str = "All files (*)") -> Path | None:
    text, _ = QFileDialog.getOpenFileName(parent, title, "", filters)
    return Path(text) if text else None


def _message_box(parent: QWidget, title: str, message: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{title}\n\n{message}")
    return box
