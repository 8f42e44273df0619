"""The Log tab."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from .. import theme
from ..run_state import RunState
from ..view import RunView
from ..widgets.controls import STRETCH, column, row, search_field
from ..widgets.labels import ElidedLabel


class LogView(RunView):
    """Follows the end of the log unless the user has scrolled up."""

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._shown = ""
        self.search = search_field("Only lines with…")
        self.search.textChanged.connect(self.refresh)
        self.text = QPlainTextEdit(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.text.setFont(theme.mono_font())
        self.text.setAccessibleName("Log")
        top = row(self.search, STRETCH, ElidedLabel(str(state.run.log_path), tone="muted", scale="small"))
        self.content.setLayout(column(top, self.text, margin=theme.MARGIN))
        # A run may print without taking a step.
        self._watch = QTimer(self, interval=1000)
        self._watch.timeout.connect(self._refresh_if_live)

    def refresh(self) -> None:
        text = self.state.run.log_text()
        if not text:
            self.show_empty("Nothing printed", "What the run prints or is told shows here.")
            return
        self.show_content()
        if wanted := self.search.text().casefold():
            text = "".join(line for line in text.splitlines(keepends=True) if wanted in line.casefold())
        if text == self._shown:
            return
        bar = self.text.verticalScrollBar()
        place, following = bar.value(), bar.value() == bar.maximum()
        if text.startswith(self._shown):
            end = QTextCursor(self.text.document())
            end.movePosition(QTextCursor.MoveOperation.End)
            end.insertText(text[len(self._shown) :])
        else:
            self.text.setPlainText(text)
        self._shown = text
        bar.setValue(bar.maximum() if following else place)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._watch.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._watch.stop()

    def _refresh_if_live(self) -> None:
        if self.state.record.active:
            self.refresh()
