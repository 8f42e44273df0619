"""A leaderboard over parallel coordinates and a scatter plot, which Compare and a sweep's tab both show."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...experiments.comparison import axis_of, differing_settings, ranked, shared_metrics, validation_groups
from ...experiments.query import value_of
from ...experiments.record import RunRecord
from .. import theme
from ..runs.wording import status_text
from ..widgets.chooser import Chooser
from ..widgets.controls import STRETCH, Segments, card, column, row
from ..widgets.labels import Label
from ..widgets.numbers import duration_text, number_text
from ..widgets.splitter import Splitter
from ..widgets.table import Column
from .leaderboard import Leaderboard
from .run_plots import ParallelCoordinates, Scatter, setting_text

_MOST_AXES = 7


class Board(QWidget):
    run_requested = Signal(str)

    def __init__(
        self, beside: QWidget | None = None, title_of: Callable[[RunRecord], str] = attrgetter("name")
    ) -> None:
        """`beside` goes to the right of the leaderboard."""
        super().__init__()
        self._title_of = title_of
        self._records: Sequence[RunRecord] = ()
        self.rank_by, self.across = Chooser("Rank by", 14), Chooser("Scatter against", 14)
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
        halves = Splitter("compare", upper, lower, sizes=[900, 1000], upright=True, gap=8)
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
        self.rank_by.offer({name: name for name in shared_metrics(records)}, metric)
        settings = {f"config/{key}": key for key in _telling_settings(records)}
        self.across.offer(settings | {"field/seconds": "Time", "field/step": "Steps"})
        self._redraw()

    def _redraw(self) -> None:
        metric, which = self.rank_by.currentText(), ("best", "last")[self.which.index]
        records = ranked(self._records, metric, which)
        settings, groups = _telling_settings(records), validation_groups(records)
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
            of_runs("Run", self._title_of, swatch=lambda at: theme.run_colour(records[at])),
            of_runs(metric, lambda record: number_text(value_of(record, score))),
            *([of_runs("Rows", lambda record: str(groups.get(record.id, "?")))] if mixed else []),
            *(of_runs(key, lambda record, key=key: setting_text(record.config.get(key))) for key in settings),
            of_runs("Status", lambda record: status_text(record, [])),
            of_runs("Steps", lambda record: f"{record.step:,}"),
            of_runs("Time", lambda record: duration_text(record.seconds)),
        ]
        self.leaderboard.show_runs(records, columns)
        keys = [f"config/{key}" for key in settings[:_MOST_AXES]] or ["field/seconds"]
        self.parallel.show_runs(records, [axis_of(records, key) for key in (*keys, score)])
        self.scatter.show_runs(records, [axis_of(records, self.across.chosen), axis_of(records, score)])


def _telling_settings(records: Sequence[RunRecord]) -> list[str]:
    """Those that differ, the most widely held first. That another kind of run lacks one is no difference."""
    held = {
        key: [each.config[key] for each in records if key in each.config]
        for key in differing_settings(records)
    }
    one_kind = len({record.kind for record in records}) == 1
    telling = (key for key, values in held.items() if one_kind or len(set(map(repr, values))) > 1)
    return sorted(telling, key=lambda key: -len(held[key]))
