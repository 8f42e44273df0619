"""The Curves tab."""

import time
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QStackedWidget, QWidget

from ...experiments.kinds import KINDS
from ...experiments.record import RunRecord
from ...experiments.series import MetricReader
from .. import theme
from ..run_state import RunState
from ..runs.live import LiveRuns
from ..tasks import Background
from ..widgets.controls import STRETCH, Segments, column, row, search_field, tool_button
from ..widgets.dialogs import ask_save_path, reporting_errors, show_problem
from ..widgets.labels import ElidedLabel, Label
from ..widgets.pictures import PICTURE_TYPES, save_picture
from ..widgets.placeholder import Placeholder
from .card import ChartCard
from .grid import ChartGrid
from .lines import Line, Options
from .names import charts_of, is_training
from .sources import Source, by_seed, lines_of, write_points
from .usage import TITLES, usage_lines

_SMOOTHINGS = (0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999)
_LEAST_FRAME_SECONDS = 0.016
_REST = {False: 0.25, True: 20.0}
"""How many times a live frame's cost to wait before the next, by whether training needs every core."""


class CurvesView(QWidget):
    """One of these serves every run, so that its options and charts outlast a change of run."""

    def __init__(self, live: LiveRuns) -> None:
        super().__init__()
        self.state: RunState | None = None
        self._live = live
        self._sources: dict[str, Source] = {}
        self._groups: list[list[Source]] = []
        self._charts: dict[str, list[str]] = {}
        self._usage: list[tuple[Source, MetricReader]] = []
        self._next_frame = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._draw_live)

        self.grid = ChartGrid(self._lines)
        self.usage_grid = ChartGrid(self._usage_lines)
        self.usage_grid.view.options = Options(axis="time")
        self.placeholder = Placeholder()
        self._pages = QStackedWidget()
        for page in (self.grid, self.usage_grid, self.placeholder):
            self._pages.addWidget(page)
        layout = column(self._make_bar(), self._pages, spacing=0)
        layout.setContentsMargins(0, 0, 0, theme.SPACING)
        self.setLayout(layout)
        self._add_shortcuts()

        for grid in (self.grid, self.usage_grid):
            grid.save_requested.connect(self._ask_and_save)
        self.grid.view.cursor_requested.connect(self._move_cursor)
        self.grid.view.changed.connect(self._show_zoom)
        live.points_arrived.connect(self._on_points)
        live.record_arrived.connect(self._on_record)

    def show_runs(self, state: RunState | None, ids: Sequence[str], ghost: str | None = None) -> None:
        """Chart runs that `live` follows, the first on top. `ghost` is a fork's parent."""
        if state is not self.state:
            self.state = state
            self.grid.view.zoom = None
            if state:
                state.cursor_moved.connect(self._show_cursor)
        sources = {}
        for run_id in [*ids, ghost] if ghost else ids:
            if feed := self._live.feeds.get(run_id):
                source = self._sources.get(run_id)
                if source is None or source.metrics is not feed.metrics:
                    source = Source(feed.record, feed.metrics)
                source.ghost = run_id == ghost
                source.sweep = state.record if state and state.run.id == feed.record.sweep else None
                sources[run_id] = source
        self._sources = sources
        kind = KINDS.get(next(iter(sources.values())).record.kind if sources else "")
        self.grid.view.step_name = kind.step_name if kind else "step"
        self._show_cursor()
        self._regroup()

    def save(self, card: ChartCard, path: Path) -> None:
        """Write a chart as a picture, or its points as CSV."""
        if path.suffix.lower() == ".csv":
            if card in self.usage_grid.cards.values():
                names, sources = (
                    [card.name],
                    [Source(source.record, usage) for source, usage in self._usage],
                )
            else:
                names, sources = self._charts[card.name], list(self._sources.values())
            writing = Background(self)
            writing.failed.connect(lambda message: show_problem(self, "The points were not saved", message))
            writing.start(lambda task: write_points(path, names, sources), lambda _: writing.deleteLater())
            return
        for each in card.buttons:
            each.hide()
        with reporting_errors(self, "The picture was not saved"):
            save_picture(card, path)
        for each in card.buttons:
            each.show()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._draw()

    def _make_bar(self) -> QWidget:
        self.axis = Segments("Horizontal axis", ["Step", "Time"])
        self.log = QCheckBox("Log scale")
        self.smoothing = QSlider(Qt.Orientation.Horizontal)
        self.smoothing.setMaximum(len(_SMOOTHINGS) - 1)
        self.smoothing.setPageStep(3)
        self.smoothing.setAccessibleName("Smoothing")
        self.smoothing.setFixedWidth(90)
        self._smoothing_text = Label("off", tone="muted")
        self._smoothing_text.setMinimumWidth(38)
        self.averaging = QComboBox()
        self.averaging.addItems(["Each run", "Mean of seeds", "Mean of all"])
        self.averaging.setAccessibleName("Averaging")
        self.averaging.setToolTip(
            "A mean with a band of one standard deviation. Seeds: runs that differ in nothing else."
        )
        self._dashes = ElidedLabel("Dashed: training", tone="muted", scale="small")
        self.filter = search_field("Find a metric")
        self._unzoom = tool_button(
            "magnify-minus-outline", "Show everything (0)", self.grid.view.reset_zoom, text="Reset"
        )
        self._unzoom.hide()
        self.usage = tool_button("memory", "Chart CPU and memory", text="CPU and memory", checkable=True)
        for signal in (self.axis.changed, self.log.toggled, self.smoothing.valueChanged):
            signal.connect(self._apply_options)
        self.averaging.currentIndexChanged.connect(self._regroup)
        self.filter.textChanged.connect(self._draw)
        self.usage.toggled.connect(self._draw)
        bar = QWidget()
        smoothing = (Label("Smoothing", tone="muted"), self.smoothing, self._smoothing_text)
        layout = row(
            self.axis,
            self.log,
            row(*smoothing, spacing=6),
            self.averaging,
            self._dashes,
            self._unzoom,
            STRETCH,
            self.filter,
            self.usage,
        )
        layout.setSpacing(14)
        layout.setContentsMargins(theme.MARGIN, theme.SPACING, theme.MARGIN, theme.SPACING)
        bar.setLayout(layout)
        return bar

    def _add_shortcuts(self) -> None:
        view = self.grid.view

        def pan(share: float) -> None:
            view.pan(share * (view.range[1] - view.range[0]))

        keys = {
            "+": lambda: view.zoom_by(1.5),
            "=": lambda: view.zoom_by(1.5),
            "-": lambda: view.zoom_by(1 / 1.5),
            "0": view.reset_zoom,
            "Shift+Left": lambda: pan(-0.25),
            "Shift+Right": lambda: pan(0.25),
        }
        for key, act in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(act)

    def _apply_options(self) -> None:
        weight = _SMOOTHINGS[self.smoothing.value()]
        self._smoothing_text.setText(f"{weight:g}" if weight else "off")
        self.grid.view.set_options(
            Options("time" if self.axis.index else "step", self.log.isChecked(), weight)
        )

    def _regroup(self) -> None:
        solid = [source for source in self._sources.values() if not source.ghost]
        ghosts = [[source] for source in self._sources.values() if source.ghost]
        groupings = ([[source] for source in solid], by_seed(solid), [solid])
        self._groups = groupings[self.averaging.currentIndex() if len(solid) > 1 else 0] + ghosts
        self.averaging.setVisible(len(solid) > 1)
        self._draw()

    def _lines(self, chart: str) -> list[Line]:
        return lines_of(self._charts.get(chart, ()), self._groups, self.grid.view.options.axis)

    def _usage_lines(self, name: str) -> list[Line]:
        return usage_lines(name, self._usage)

    def _on_points(self, run_id: str) -> None:
        if source := self._sources.get(run_id):
            source.mark_stale()
            self._schedule()

    def _on_record(self, record: RunRecord) -> None:
        if source := self._sources.get(record.id):
            before, source.record = source.record, record
            looks = [(each.name, each.headline, each.changes, each.status) for each in (before, record)]
            if looks[0] != looks[1] or self._pages.currentWidget() is not self.grid:
                self._schedule()

    def _schedule(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(max(0, round(1000 * (self._next_frame - time.monotonic()))))

    def _draw_live(self) -> None:
        start, busy = time.monotonic(), time.thread_time()
        self._next_frame = start + _LEAST_FRAME_SECONDS
        self._draw()

        def rest() -> None:
            seconds = (time.thread_time() - busy) * _REST[self._live.cores_are_busy]
            self._next_frame = max(self._next_frame, time.monotonic() + min(seconds, 0.5))
            if self._timer.isActive():
                self._timer.stop()
                self._schedule()

        # The frame's cost is known only on the next turn of the loop, once it has been painted.
        QTimer.singleShot(1, self, rest)

    def _draw(self) -> None:
        if self.state is None or not self.isVisible():
            return
        solid = [source for source in self._sources.values() if not source.ghost]
        for control in (self.axis, self.log, self.smoothing, self.averaging, self.filter):
            control.setDisabled(self.usage.isChecked())
        if self.usage.isChecked():
            self._draw_usage(solid)
            return
        record = solid[0].record if solid else self.state.record
        every = charts_of((name for source in solid for name in source.metrics.names()), record.headline)
        wanted = self.filter.text().casefold()
        self._charts = {
            chart: found
            for chart, names in every.items()
            if (found := [n for n in names if wanted in n.casefold()])
        }
        self.filter.setVisible(bool(wanted) or len(every) > 4)
        self.grid.marks = [
            (change.step, ", ".join(f"{key} → {value}" for key, value in change.values.items()))
            for change in self.state.record.changes
            if self.state.run.id in self._sources
        ]
        self._pages.setCurrentWidget(self.grid if self._charts else self.placeholder)
        self.grid.show_charts(list(self._charts))
        self._show_zoom()
        lines = (line for card in self.grid.cards.values() for line in card.chart.lines)
        self._dashes.setVisible(
            len(solid) > 1 and any(line.dashes and is_training(line.split) for line in lines)
        )
        if every and not self._charts:
            self.placeholder.show_empty("No metric matches", action=("Show all", self.filter.clear))
        elif not every:
            self._explain_absence(self.state.record)

    def _draw_usage(self, sources: list[Source]) -> None:
        self._usage = [(source, self._live.feeds[source.record.id].run.usage()) for source in sources]
        if any(usage.names() for _, usage in self._usage):
            self._pages.setCurrentWidget(self.usage_grid)
            self.usage_grid.show_charts(list(TITLES), TITLES)
        else:
            self._pages.setCurrentWidget(self.placeholder)
            self.placeholder.show_empty(
                "No samples", "CPU and memory are sampled every two seconds of running."
            )

    def _explain_absence(self, record: RunRecord) -> None:
        if problem := self._live.problems.get(record.id):
            self.placeholder.show_error(problem)
        elif record.status == "running" or (record.active and record.launched):
            self.placeholder.show_loading(record.activity or "Starting…")
        elif record.status == "queued":
            self.placeholder.show_empty(
                "Waiting for free cores", "It starts by itself, even with the window closed."
            )
        else:
            self.placeholder.show_empty("No points", "This run has logged no metrics.")

    def _show_zoom(self) -> None:
        self._unzoom.setVisible(self.grid.view.zoom is not None)

    def _show_cursor(self) -> None:
        if self.state:
            self.grid.view.set_cursor(self.state.pinned)

    def _move_cursor(self, step: int | None) -> None:
        if self.state and self.state.run.id in self._sources:
            self.state.move_cursor(step)

    def _ask_and_save(self, card: ChartCard) -> None:
        if path := ask_save_path(
            self, "Save chart", card.name, PICTURE_TYPES | {".csv": "Every point as CSV"}
        ):
            self.save(card, path)
