"""The top of a run's page: its name, how it is doing, and anything that went wrong."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...experiments.record import RunRecord
from .. import theme
from ..run_state import RunState
from ..runs.store import RunStore
from ..runs.wording import joined, kind_title, score_text, status_text, step_name, step_text, time_text
from ..widgets.controls import STRETCH, button, card, column, row, tool_button
from ..widgets.labels import ElidedLabel, Label, as_html
from ..widgets.numbers import counted, size_text

_LOG_LINES = 5


class Header(QWidget):
    edit_requested = Signal()
    resume_requested = Signal()

    def __init__(self, store: RunStore) -> None:
        super().__init__()
        self._store = store
        self._state: RunState | None = None
        self._ending: tuple | None = None
        self.name = ElidedLabel(scale="title")
        self.tags = ElidedLabel(tone="muted")
        self.facts = ElidedLabel(tone="muted")
        self.score = Label(scale="title")
        self.score.setFont(theme.font(figures=True))
        self.headline = Label(tone="muted")
        edit = tool_button("pencil-outline", "Name, tags and notes (F2)", self.edit_requested.emit)
        self._notices_button = tool_button(
            "information-outline", "What the run has to say", text=" ", checkable=True
        )
        self._notices_button.toggled.connect(self._show)
        self.notices = Label(wrap=True, selectable=True, tone="muted")

        self.workers = Label(tone="muted", scale="small", wrap=True)
        self.message = Label(tone="bad", scale="heading", wrap=True, selectable=True)
        self.log_end = Label(tone="muted", selectable=True)
        self.log_end.setFont(theme.mono_font())
        self.log_end.setMinimumWidth(1)
        self.resume = button("Resume", self.resume_requested.emit)
        words = column(self.message, self.log_end, spacing=4)
        trouble = row(
            words, column(row(button("Whole log", self._open_log), self.resume), STRETCH), margin=10
        )
        trouble.setStretch(0, 1)
        self.trouble = card(trouble)

        naming = row(self.name, edit, self.tags, STRETCH, spacing=4)
        top = column(
            row(naming, self._notices_button, self.score, spacing=16),
            row(self.facts, STRETCH, self.headline),
            spacing=0,
        )
        layout = column(top, self.workers, self.notices, self.trouble, spacing=6)
        layout.setContentsMargins(16, 10, 16, 2)
        self.setLayout(layout)
        store.changed.connect(self._show_if_queued)

    def set_state(self, state: RunState | None) -> None:
        self._state, self._ending = state, None
        if state:
            state.record_changed.connect(self._show)
            self._show()

    def _show_if_queued(self) -> None:
        if self._state and self._state.record.status == "queued":
            self._show()

    def _open_log(self) -> None:
        if self._state:
            self._state.show_tab("Log")

    def _show(self) -> None:
        if (state := self._state) is None:
            return
        record = state.record
        broken = record.status in ("failed", "crashed")
        self.name.setText(record.name)
        self.tags.setText(joined(*record.tags, record.notes))
        status = "in the trash" if record.trashed else status_text(record, self._store.queue())
        remark = record.activity or ("" if broken else record.message)
        self.facts.setText(
            joined(
                kind_title(record), status, step_text(record), time_text(record), self._origin(record), remark
            )
        )
        self.score.setText(score_text(record))
        self.headline.setText(f"{record.scored_by} {record.headline}" if record.score is not None else "")
        count = len(record.notices)
        self._notices_button.setText(counted(count, "note"))
        self._notices_button.setToolTip(as_html("\n".join(record.notices)))
        self._notices_button.setVisible(bool(count))
        self.notices.setText("\n".join(record.notices[-8:]))
        self.notices.setVisible(bool(count) and self._notices_button.isChecked())
        workers = record.info.get("workers", ()) if record.active else ()
        self.workers.setText(_load_text(counted(len(workers), "worker"), workers))
        self.workers.setToolTip(as_html("\n".join(_load_text(each["name"], [each]) for each in workers)))
        self.workers.setVisible(bool(workers))
        self.trouble.setVisible(broken)
        if broken and self._ending != (record.status, record.message):
            self._ending = (record.status, record.message)
            self.message.setText(f"{record.status.capitalize()}: {record.message[:500]}")
            lines = [line for line in state.run.log_text(4096).splitlines() if line.strip(" ^~")]
            self.log_end.setText("\n".join(lines[-_LOG_LINES:]))
            self.log_end.setVisible(bool(lines))
            self.resume.setVisible(record.kind not in ("tracked", "imported"))
        elif not broken:
            self._ending = None

    def _origin(self, record: RunRecord) -> str:
        if parent := self._store.records.get(record.parent or ""):
            return f"forked from {parent.name} at {step_name(record)} {record.parent_step:,}"
        return ""


def _load_text(title: str, workers: Sequence[dict]) -> str:
    tasks, threads, cpu, memory = (
        sum(each[key] for each in workers) for key in ("tasks", "threads", "cpu", "memory")
    )
    return joined(title, f"{tasks} of {threads} threads busy", f"CPU {cpu:,.0f}%", size_text(memory))
