"""The status bar, and notices of what has happened."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QStatusBar, QSystemTrayIcon, QWidget

from ...experiments.record import RunRecord
from ..runs.store import RunStore
from ..runs.wording import joined, score_text
from ..widgets.controls import row, tool_button
from ..widgets.labels import ElidedLabel, Label
from ..widgets.numbers import size_text
from ..widgets.progress_bar import ProgressBar

_NOTICE_MS = 12_000


class StatusBar(QStatusBar):
    """Notices show here as well as on the desktop, because a desktop may have no tray."""

    def __init__(self, store: RunStore) -> None:
        super().__init__(sizeGripEnabled=False)
        self._store = store
        self._act: Callable[[], object] | None = None
        self._tray: QSystemTrayIcon | None = None
        self.summary = Label(tone="muted")
        self.notice = ElidedLabel()
        self.action = tool_button("", "Act on the notice", self._on_action)
        self.action.setObjectName("link")
        self.action.hide()
        self.busy = ProgressBar()
        self.busy.setFixedWidth(70)
        folder = self.folder = ElidedLabel(str(store.workspace.folder), tone="muted")
        folder.setMaximumWidth(320)
        folder.setAccessibleName("Workspace")
        line = QWidget()
        layout = row(
            self.summary, self.busy, row(self.notice, self.action, spacing=4), None, folder, spacing=16
        )
        layout.setContentsMargins(11, 0, 10, 2)
        line.setLayout(layout)
        line.setMinimumHeight(self.fontMetrics().height() + 6)
        self.addPermanentWidget(line, 1)
        self._expiry = QTimer(self, singleShot=True, interval=_NOTICE_MS)
        self._expiry.timeout.connect(self.clear_notice)
        store.changed.connect(self._summarise)
        self._summarise()

    def notify(
        self, text: str, action: tuple[str, Callable[[], object]] | None = None, tone: str = ""
    ) -> None:
        self.notice.setText(text)
        self.notice.set_tone(tone)
        self._act = action[1] if action else None
        self.action.setText(action[0] if action else "")
        self.action.setVisible(action is not None)
        self._expiry.start()

    def clear_notice(self) -> None:
        self.notify("")
        self._expiry.stop()

    def announce_end(self, record: RunRecord, show: Callable[[], object], *, on_desktop: bool) -> None:
        broken = record.status in ("failed", "crashed")
        detail = (
            record.message
            if broken
            else f"{record.headline} {score_text(record)}" * (record.score is not None)
        )
        title = f"{record.name} {record.status}"
        self.notify(joined(title, detail), ("Show", show), "bad" if broken else "")
        if on_desktop and record.status != "stopped" and not self.isActiveWindow():
            QApplication.alert(self.window())
            if QSystemTrayIcon.isSystemTrayAvailable():
                self._show_on_desktop(title, detail)

    def _show_on_desktop(self, title: str, detail: str) -> None:
        if self._tray is None:
            self._tray = QSystemTrayIcon(self.window().windowIcon(), self)
            self._tray.messageClicked.connect(self._on_action)
            self._tray.messageClicked.connect(self.window().activateWindow)
            self._tray.show()
        # Linux desktops read a notice's body as markup, but not its title.
        self._tray.showMessage(title, detail.replace("<", "‹").replace("&", "＆"))

    def _on_action(self) -> None:
        act = self._act
        self.clear_notice()
        if act:
            act()

    def _summarise(self) -> None:
        active = [record for record in self._store.active.values() if not record.sweep]
        statuses = [record.status for record in active]
        counts = (
            f"{statuses.count(each)} {each}" for each in ("running", "paused", "queued") if each in statuses
        )
        memory = sum(record.memory for record in active)
        usage = (f"CPU {sum(record.cpu for record in active):.0f}%", size_text(memory)) if memory else ()
        self.summary.setText(joined(*counts, *usage) or "Nothing running")
