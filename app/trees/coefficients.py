"""The linear booster's coefficients, step by step."""

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from ...engines.boosting.linear_model import LinearModel
from ...experiments.inspection.wording import margin_name, output_names
from .. import theme
from ..inspection.inks import class_colour, signed_text
from ..inspection.plots import Captioned, Chart
from ..widgets.chooser import Chooser
from ..widgets.controls import column
from ..widgets.table import Column, Table

_COLOURED_PATHS, _MOST_PATHS, _MOST_POINTS = 8, 60, 300


class Coefficients(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._model: LinearModel | None = None
        self._step = 1
        self._order = np.zeros(0, np.intp)
        self._cursor_line = None
        self.output = Chooser("Class")
        self.output.activated.connect(self._show_paths)
        self.chart, self.table = Chart("Coefficient paths"), Table("Coefficients")
        self.chart.set_x_unit("whole")
        self._captioned = Captioned("Coefficient paths", self.chart, self.output)
        layout = column(self._captioned, self.table)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.setLayout(layout)
        self.table.selectionModel().currentRowChanged.connect(lambda: self.chart.draw(self._draw))

    def show_model(self, model: LinearModel) -> None:
        self._model = model
        self.output.offer_classes(output_names(model))
        self.output.setVisible(len(model.base) > 1)
        self._show_paths()

    def show_step(self, step: int) -> None:
        self._step = step
        if (model := self._model) is None or self._cursor_line is None:
            return
        self._cursor_line.setValue(step)
        values = model.coefficients[min(max(step, 1), model.steps) - 1, self._order, self.output.chosen]
        largest = np.abs(values).max() or 1
        columns = [
            Column("Term", lambda at: _term(model, self._order[at]), 0, swatch=_ink),
            Column(
                "Coefficient at the cursor",
                lambda at: signed_text(values[at]),
                0,
                bar=lambda at: abs(values[at]) / largest,
            ),
        ]
        self.table.show_rows(columns, len(values))

    def _show_paths(self) -> None:
        if (model := self._model) is None:
            return
        output = self.output.chosen
        self._order = np.argsort(-np.abs(model.slopes[:, output]), kind="stable")
        self._captioned.remark.setText(
            f"Change in {margin_name(model, output)} for one unit of a column, or for a category"
        )
        self.chart.draw(self._draw)
        self.show_step(self._step)

    def _draw(self, chart: Chart) -> None:
        assert self._model
        kept = np.unique(np.linspace(0, self._model.steps - 1, _MOST_POINTS).astype(np.intp))
        chosen = self.table.currentIndex().row()
        places = [at for at in range(min(_MOST_PATHS, len(self._order)))[::-1] if at != chosen] + [chosen] * (
            chosen >= 0
        )
        paths = self._model.coefficients[kept[:, None], self._order[places], self.output.chosen]
        for at, path in zip(places, paths.T, strict=True):
            ink = theme.colour("text") if at == chosen >= _COLOURED_PATHS else _ink(at)
            chart.line(kept + 1, path, ink, width=2.5 if at == chosen else 1)
        chart.span(kept + 1, paths.ravel())
        self._cursor_line = chart.rule(self._step, upright=True, ink=theme.colour("text"))


def _ink(place: int) -> QColor:
    return class_colour(place) if place < _COLOURED_PATHS else theme.colour("border")


def _term(model: LinearModel, term: int) -> str:
    index = int(np.searchsorted(model.column_starts, term, side="right")) - 1
    feature = model.schema.features[index]
    if feature.categories is None:
        return feature.name
    return f"{feature.name} = {feature.categories[term - model.column_starts[index]]}"
