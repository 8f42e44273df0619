"""One feature at a time: its contributions against its values, over its partial dependence and ICE curves."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from ...experiments.inspection.attribution import Attribution
from ...experiments.inspection.explanation import Dependence, Explanation
from ...experiments.inspection.feature_axis import FeatureAxis
from ...experiments.inspection.wording import margin_name, output_names, value_text
from .. import theme
from ..inspection.legend import Legend
from ..inspection.plots import Captioned, Chart
from ..widgets.chooser import Chooser
from ..widgets.controls import column, row
from ..widgets.numbers import number_text
from ..widgets.splitter import Splitter
from ..widgets.table import Column, Table
from ..widgets.ticks import multiples, round_step, tick_text
from .colouring import dot_colours

_MOST_DOTS, _ICE_LINES, _MOST_PARTNERS = 5000, 60, 200
_CLOSEST = -1


class DependencePage(QWidget):
    feature_picked = Signal(int)
    row_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Explanation, Attribution, Dependence, int] | None = None
        self.features, self._legend = Table("Features"), Legend()
        self.scatter, self.curves = Chart("Dependence"), Chart("Partial dependence")
        self.partner, self.centred = Chooser("Colour the rows by", 16), QCheckBox("Start all at zero")
        self.partner.activated.connect(self._draw)
        self.centred.toggled.connect(self._draw)
        self.scatter.dot_picked.connect(
            lambda dot: self._shown and self.row_picked.emit(int(self._shown[1].rows[dot]))
        )
        for chart in (self.scatter, self.curves):
            chart.item.getAxis("left").setWidth(52)
        self._upper, self._lower = (
            Captioned("", self.scatter, self.partner),
            Captioned("Partial dependence and ICE", self.curves, self.centred),
        )
        self.charts, layout = QWidget(), column(self._upper, self._legend, self._lower, spacing=4)
        layout.setStretch(0, 1)
        layout.setStretch(2, 1)
        self.charts.setLayout(layout)
        self.setLayout(row(Splitter("dependence", self.features, self.charts, sizes=[250, 700], grows=1)))

    def show_explanation(self, explanation: Explanation, output: int) -> None:
        attribution, dependence = explanation.attribution, explanation.dependence
        if attribution is None or dependence is None:
            return
        self._shown = explanation, attribution, dependence, output
        names, order = explanation.model.schema.names, attribution.order(output)
        features, magnitudes = attribution.features[order].tolist(), attribution.magnitudes(output)[order]
        columns = [
            Column(
                "Feature",
                lambda at: names[features[at]],
                0,
                tone=lambda _: "text",
                link=lambda at: self.feature_picked.emit(features[at]),
            ),
            Column(
                "Mean size",
                lambda at: number_text(float(magnitudes[at]), 2),
                104,
                tip="Its mean absolute contribution",
                bar=lambda at: magnitudes[at] / (magnitudes[0] or 1),
            ),
        ]
        self.features.show_rows(columns, len(features))
        if dependence.feature in features:
            self.features.selectRow(features.index(dependence.feature))
        partners = {feature: names[feature] for feature in sorted(features[:_MOST_PARTNERS])}
        self.partner.offer({_CLOSEST: "Strongest interaction"} | partners)
        self._draw()

    def _draw(self) -> None:
        if self._shown is None:
            return
        explanation, _, dependence, output = self._shown
        model, name = explanation.model, dependence.axis.feature.name
        predicted = output_names(model)[output]
        predicted = {
            "classification": f"probability of {predicted}",
            "regression": predicted,
            "ranking": "score",
        }[model.schema.task]
        self._upper.title.setText(f"What {name} adds to the {margin_name(model, output)}")
        self._lower.remark.setText(
            f"The predicted {predicted} as {name} is varied: single rows, and in bold their mean"
        )
        self.scatter.draw(self._draw_scatter)
        self.curves.draw(self._draw_curves)

    def _draw_scatter(self, chart: Chart) -> None:
        assert self._shown
        explanation, attribution, dependence, output = self._shown
        axis, used = dependence.axis, attribution.features.tolist()
        self._name_ticks(chart, axis)
        chart.rule(0)
        if dependence.feature not in used:
            self._upper.remark.setText("Nothing: no tree splits on it")
            self._legend.show_entries([])
            chart.span(axis.ends, (-1, 1))
            return
        place, chosen = used.index(dependence.feature), self.partner.chosen
        partner = used.index(chosen) if chosen in used else attribution.partner(place, output)
        other = explanation.model.schema.features[used[partner]]
        inks, ink_of, legend = dot_colours(other, attribution.values[partner, :_MOST_DOTS])
        self._upper.remark.setText(f"Each dot is a row, coloured by {other.name}. Click one to explain it")
        self._legend.show_entries(legend)
        shares = attribution.shares[:_MOST_DOTS, output, place]
        chart.dots(
            axis.places(attribution.values[place, :_MOST_DOTS], scattered=True),
            shares,
            inks,
            ink_of,
            size=5,
            pickable=True,
        )
        chart.span(axis.ends, np.append(shares, 0))

    def _draw_curves(self, chart: Chart) -> None:
        assert self._shown
        _, _, (_, axis, curves), output = self._shown
        heights = curves[:, :, output] - (curves[:1, :, output] if self.centred.isChecked() else 0)
        places, means, lines = axis.places(axis.grid), heights.mean(axis=1), heights[:, :_ICE_LINES]
        apart = np.isnan(axis.grid) | axis.is_category
        along = np.append(np.where(apart, np.nan, places), np.nan)
        faint, bold = theme.series_colour(0, 0.22), theme.series_colour(1)
        chart.line(np.tile(along, lines.shape[1]), np.vstack([lines, lines[-1:]]).T.ravel(), faint)
        chart.line(along[:-1], means, bold, width=2.5)
        # Nothing lies between two categories, so no line joins them.
        scattered = axis.places(axis.grid[apart].repeat(lines.shape[1]), scattered=True)
        chart.dots(scattered, lines[apart].ravel(), [theme.series_colour(0, 0.35)])
        chart.dots(places[apart], means[apart], [bold], size=10)
        self._name_ticks(chart, axis)
        chart.span(axis.ends, np.append(lines, means))

    def _name_ticks(self, chart: Chart, axis: FeatureAxis) -> None:
        width = max(300, self.width() - self.features.width() - 80)
        room = width // max(1, len(axis.named)) - 2
        ticks = [
            (place, self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, room))
            for place, name in axis.named
        ]
        if not axis.is_category:
            step = round_step((axis.high - axis.low) / (width / 90) or 1)
            for tick in multiples(step, axis.low, axis.high):
                ticks.append(
                    (tick, value_text(axis.feature, tick) if axis.feature.part else tick_text(tick, step))
                )
        chart.name_ticks(ticks)
