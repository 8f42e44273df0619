"""A leaderboard over parallel coordinates and a scatter plot, which Compare and a sweep's tab both show."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QSplitter, QWidget

from ...experiments.comparison import axis_of, differing_settings, ranked, shared_metrics, validation_groups
from ...experiments.query import value_of
from ...experiments.record import RunRecord
from .. import theme
from ..runs.wording import value_text
from ..widgets.controls import STRETCH, Segments, card, column, row
from ..widgets.labels import Label
from ..widgets.numbers import duration_text, number_text
from ..widgets.table import Column
from .leaderboard import Leaderboard
from .run_plots import ParallelCoordinates, Scatter

_MOST_AXES = 7


class Board(QWidget):
    run_requested = Signal(str)

    def __init__(self, beside: QWidget | None = None) -> None:
        """`beside` goes to the right of the leaderboard."""
        super().__init__()
        self._records: Sequence[RunRecord] = ()
        self.rank_by, self.across = _chooser("Rank by"), _chooser("Scatter against")
        self.which = Segments("Metric values", ["Best", "Last"])
        self.warning = Label(tone="warning", wrap=True)
        self.leaderboard = Leaderboard()
        self.parallel, self.scatter = ParallelCoordinates(), Scatter()
        for chooser in (self.rank_by, self.across):
            chooser.activated.connect(self._redraw)
        self.which.changed.connect(self._redraw)
        for plot in (self.parallel, self.scatter):
            self.leaderboard.picked.connect(plot.pick)
            plot.picked.connect(self.leaderboard.pick)
            plot.opened.connect(self.run_requested)
        self.leaderboard.opened.connect(self.run_requested)

        upper, lower = QWidget(), QWidget()
        upper.setLayout(row(self.leaderboard, *filter(None, [beside])))
        plots = row()
        plots.addWidget(card(column(self.parallel, margin=4)), 5)
        plots.addWidget(card(column(self.scatter, margin=4)), 3)
        lower.setLayout(plots)
        halves = QSplitter(Qt.Orientation.Vertical)
        halves.addWidget(upper)
        halves.addWidget(lower)
        halves.setHandleWidth(8)
        halves.setStyleSheet("QSplitter::handle { background: transparent; }")
        halves.setSizes([900, 1000])
        controls = row(
            Label("Rank by", tone="muted"),
            self.rank_by,
            self.which,
            STRETCH,
            Label("Scatter against", tone="muted"),
            self.across,
        )
        layout = column(controls, self.warning)
        layout.addWidget(halves, 1)
        self.setLayout(layout)

    def show_runs(self, records: Sequence[RunRecord], metric: str = "") -> None:
        """`metric` is the one to rank by until the user picks another."""
        self._records = records
        _offer(self.rank_by, sorted(shared_metrics(records), key=lambda name: name != metric))
        _offer(self.across, [*differing_settings(records), "seconds", "step"])
        self._redraw()

    def _redraw(self) -> None:
        metric, which = self.rank_by.currentText(), ("best", "last")[self.which.index]
        records = ranked(self._records, metric, which)
        settings, groups = differing_settings(records), validation_groups(records)
        mixed = len(set(groups.values())) > 1
        self.warning.setVisible(mixed)
        self.warning.setText(
            "⚠ These runs were validated on different rows. Only those with the same number under Rows can be ranked."
            * mixed
        )
        score = f"{which}/{metric}"

        def of_runs(title: str, text: Callable[[RunRecord], str], **options: Any) -> Column:
            return Column(title, lambda at: text(records[at]), **options)

        columns = [
            Column("#", lambda at: str(at + 1), width=44, numeric=True, tip="Place"),
            of_runs("Run", lambda record: record.name, swatch=lambda at: theme.run_colour(records[at])),
            of_runs(metric, lambda record: number_text(value_of(record, score))),
            *([of_runs("Rows", lambda record: str(groups.get(record.id, "?")))] if mixed else []),
            *(of_runs(key, lambda record, key=key: value_text(record.config.get(key))) for key in settings),
            of_runs("Status", lambda record: "pruned" if record.info.get("pruned") else record.status),
            of_runs("Steps", lambda record: f"{record.step:,}"),
            of_runs("Time", lambda record: duration_text(record.seconds)),
        ]
        self.leaderboard.show_runs(records, columns)
        # A setting that only some kinds of run have says little, so those that all have get the axes.
        common = sorted(settings, key=lambda key: sum(key not in record.config for record in records))
        keys = [f"config/{key}" for key in common[:_MOST_AXES]] or ["field/seconds"]
        self.parallel.show_runs(records, [axis_of(records, key) for key in (*keys, score)])
        across = self.across.currentText()
        across = f"config/{across}" if across in settings else f"field/{across}"
        self.scatter.show_runs(records, [axis_of(records, across), axis_of(records, score)])


def _chooser(name: str) -> QComboBox:
    chooser = QComboBox()
    chooser.setAccessibleName(name)
    chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    chooser.setMaximumWidth(240)
    chooser.textActivated.connect(lambda text: chooser.setProperty("chosen", text))
    return chooser


def _offer(chooser: QComboBox, names: list[str]) -> None:
    if names != [chooser.itemText(index) for index in range(chooser.count())]:
        chooser.clear()
        chooser.addItems(names)
        chooser.setCurrentText(chooser.property("chosen") or "")
