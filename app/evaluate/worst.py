"""The rows that a model got most wrong, each a click from its explanation and from the trees to blame."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal

from ...experiments.inspection.subject import Scoring
from ..inspection.plots import Captioned
from ..inspection.rows import table_columns
from ..widgets.table import Column, Table


class WorstRows(Captioned):
    opened = Signal(str, int)
    """A tab's title, and the row's place in its set."""

    def __init__(self) -> None:
        self.table = Table("Worst rows")
        super().__init__("Worst rows", self.table)
        self.rows = np.zeros(0, np.intp)

    def show_rows(self, scoring: Scoring, rows: np.ndarray, verdicts: Sequence[Column], remark: str) -> None:
        self.rows = rows
        self.remark.setText(remark)

        def link(tab: str, tip: str) -> Column:
            def open_tab(at: int) -> None:
                self.opened.emit(tab, int(rows[at]))

            return Column(
                "",
                lambda _: tab,
                14 + self.fontMetrics().horizontalAdvance(tab + " "),
                tip=tip,
                link=open_tab,
            )

        columns = [
            Column("Line", lambda at: str(scoring.lines[rows[at]]), tip="The row's line in its file"),
            *verdicts,
        ]
        if scoring.rows is not None:
            links = [
                link("Explain", "What each feature added"),
                link("Trees", "The trees that pushed it wrong"),
            ]
            columns = [*links, *columns, *table_columns(scoring.schema, scoring.rows, rows)]
        self.table.show_rows(columns, len(rows))
