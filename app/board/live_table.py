"""A table whose rows are replaced while a person is using it."""

from collections.abc import Sequence

from ..widgets.table import Column, Table


class LiveTable(Table):
    @property
    def selected_row(self) -> int | None:
        picked = self.selectionModel().selectedRows()
        return picked[0].row() if picked else None

    def replace_rows(self, columns: Sequence[Column], count: int, selected: int | None = None) -> None:
        """The scroll position stays, and the selection goes to wherever its row is now."""
        scrolled = self.verticalScrollBar().value()
        self.show_rows(columns, count)
        self.updateGeometries()
        if selected is None:
            self.clearSelection()
        elif selected != self.selected_row:
            self.selectRow(selected)
        self.verticalScrollBar().setValue(scrolled)
