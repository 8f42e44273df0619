"""The rows that the run list and the run table both show."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    Qt,
    QTimer,
    Signal,
)

from ...experiments.query import parse_query, value_of
from ...experiments.record import RunRecord
from ..widgets.labels import as_html
from ..widgets.numbers import duration_text, number_text
from ..widgets.table import Index, cell_alignment
from .arrangement import Arrangement, Row, arrange
from .store import RunStore
from .wording import date_text, joined, kind_title, score_text, status_text, step_text, value_text

_Role = Qt.ItemDataRole

FIXED_COLUMNS = {
    "name": "Name",
    "status": "Status",
    "kind": "Kind",
    "step": "Steps",
    "seconds": "Time",
    "created": "Created",
    "tags": "Tags",
}
_REARRANGE_MS = 1000


class RunModel(QAbstractTableModel):
    ticks_changed = Signal()
    rearranged = Signal()

    def __init__(self, store: RunStore) -> None:
        super().__init__(store)
        self.store = store
        self.how = Arrangement()
        self.rows: list[Row] = []
        self.columns: list[str] = list(FIXED_COLUMNS)
        self.ticked: dict[str, None] = {}
        """Ids, in the order ticked."""
        self.queue: list[str] = []
        self.selection = QItemSelectionModel(self, self)
        self._places: dict[str, int] = {}
        self._later = QTimer(self, singleShot=True, interval=_REARRANGE_MS)
        self._later.timeout.connect(self.rearrange)
        store.listing_changed.connect(self.rearrange)
        store.changed.connect(self._on_changed)

    def arrange_by(self, **changes: Any) -> None:
        """Change fields of the Arrangement. A filter that cannot be read raises InputError and changes nothing."""
        how = replace(self.how, **changes)
        parse_query(how.query)
        self.how = how
        self.rearrange()

    def rearrange(self) -> None:
        self._later.stop()
        records = self.store.records
        rows = arrange(records.values(), self.how)
        if rows != self.rows:
            self.layoutAboutToBeChanged.emit()
            before = self.persistentIndexList()
            keys = [self.rows[index.row()].key for index in before]
            self.rows = rows
            self._places = {row.key: place for place, row in enumerate(rows)}
            moved = [self.index_of(key, index.column()) for key, index in zip(keys, before, strict=True)]
            self.changePersistentIndexList(before, moved)
            self.layoutChanged.emit()
        self.set_ticked(
            [run_id for run_id in self.ticked if run_id not in records or records[run_id].trashed], False
        )
        self.rearranged.emit()

    def set_columns(self, keys: list[str]) -> None:
        """Show these keys of the filter language after the fixed columns."""
        fixed = len(FIXED_COLUMNS)
        if keys == self.columns[fixed:]:
            return
        if len(self.columns) > fixed:
            self.beginRemoveColumns(QModelIndex(), fixed, len(self.columns) - 1)
            del self.columns[fixed:]
            self.endRemoveColumns()
        if keys:
            self.beginInsertColumns(QModelIndex(), fixed, fixed + len(keys) - 1)
            self.columns += keys
            self.endInsertColumns()
            flags = QItemSelectionModel.SelectionFlag
            self.selection.select(self.selection.selection(), flags.ClearAndSelect | flags.Rows)

    def index_of(self, key: str, column: int = 0) -> QModelIndex:
        return self.index(self._places[key], column) if key in self._places else QModelIndex()

    def record_at(self, index: Index) -> RunRecord | None:
        return self.store.records.get(self.rows[index.row()].key) if index.isValid() else None

    def selected(self) -> list[RunRecord]:
        # By ranges, since listing each index of ten thousand selected rows is slow.
        selection = self.selection.selection()
        spans = (selection.at(number) for number in range(selection.count()))
        places = sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})
        return [record for place in places if (record := self.store.records.get(self.rows[place].key))]

    def select(self, run_id: str) -> None:
        """Make a run the current one, unfolding whatever hides it."""
        if run_id not in self._places and (
            holder := next((r for r in self.rows if run_id in r.members), None)
        ):
            self.toggle_fold(holder)
        flags = QItemSelectionModel.SelectionFlag
        self.selection.setCurrentIndex(self.index_of(run_id), flags.ClearAndSelect | flags.Rows)

    def toggle_fold(self, row: Row) -> None:
        self.arrange_by(toggled=self.how.toggled ^ {row.key})

    def is_ticked(self, row: Row) -> bool:
        return all(run_id in self.ticked for run_id in row.members or (row.key,))

    def toggle_tick(self, row: Row) -> None:
        """A heading or a sweep stands for its members."""
        self.set_ticked(list(row.members or (row.key,)), not self.is_ticked(row))

    def set_ticked(self, ids: list[str], on: bool) -> None:
        dropped = set(ids)
        ticked = (
            self.ticked | dict.fromkeys(ids)
            if on
            else {key: None for key in self.ticked if key not in dropped}
        )
        if ticked != self.ticked:
            self.ticked = ticked
            self._repaint(0, len(self.rows) - 1)
            self.ticks_changed.emit()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        key = self.columns[section]
        if role == _Role.DisplayRole:
            return FIXED_COLUMNS.get(key) or key.partition("/")[2]
        if role == _Role.ToolTipRole:
            return as_html(f"In the filter: {key}")
        return _alignment(key) if role == _Role.TextAlignmentRole else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.TextAlignmentRole:
            return _alignment(self.columns[index.column()])
        if role not in (_Role.DisplayRole, _Role.ToolTipRole, _Role.AccessibleTextRole):
            return None
        row, record, key = self.rows[index.row()], self.record_at(index), self.columns[index.column()]
        if record is None:
            return row.heading if key == "name" and role != _Role.ToolTipRole else None
        if role == _Role.DisplayRole or key != "name":
            text = self._cell(record, key)
        else:
            score = f"{record.headline} {score_text(record)}" if record.score is not None else ""
            facts = joined(kind_title(record), status_text(record, self.queue), step_text(record), score)
            text = "\n".join(filter(None, (record.name, facts, value_text(record.tags), record.notes[:400])))
        return as_html(text) if role == _Role.ToolTipRole else text

    def _cell(self, record: RunRecord, key: str) -> str:
        match key:
            case "status":
                return status_text(record, self.queue)
            case "kind":
                return kind_title(record)
            case "step":
                return f"{record.step:,}"
            case "seconds":
                return duration_text(record.seconds) if record.seconds else ""
            case "created":
                return date_text(record.created)
        value = value_of(record, key)
        return number_text(value) if _is_metric(key) and value is not None else value_text(value)

    def _on_changed(self, ids: list[str]) -> None:
        queue, self.queue = self.queue, self.store.queue()
        if len(ids) > 20 or queue != self.queue:
            self._repaint(0, len(self.rows) - 1)
        else:
            for place in (self._places[run_id] for run_id in ids if run_id in self._places):
                self._repaint(place, place)
        if not self.how.is_fixed and not self._later.isActive():
            self._later.start()

    def _repaint(self, first: int, last: int) -> None:
        if last >= first:
            self.dataChanged.emit(self.index(first, 0), self.index(last, len(self.columns) - 1))


def _is_metric(key: str) -> bool:
    return key.startswith(("best/", "last/"))


def _alignment(key: str) -> Qt.AlignmentFlag:
    return cell_alignment(numeric=key in ("step", "seconds") or _is_metric(key))
