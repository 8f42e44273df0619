"""The Trees tab: the tree under the cursor, the whole ensemble below it, and a node or a row beside it."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget, QWidget

from ...engines.boosting.linear_model import LinearModel
from ...engines.errors import InputError
from ...engines.metric_names import higher_is_better
from ...engines.trees.model import TableModel, TreeModel
from ...experiments.inspection.ensemble import Ensemble
from ...experiments.inspection.outline import TreeOutline
from ...experiments.inspection.subject import StandIn
from ...experiments.inspection.wording import output_names
from .. import theme
from ..inspection.stand_in import StandInNotice
from ..inspection.view import InspectionView
from ..run_state import RunState
from ..tasks import Task
from ..widgets.controls import STRETCH, Segments, column, row, rule
from ..widgets.dialogs import ask_save_path
from ..widgets.pictures import PICTURE_TYPES
from ..widgets.splitter import Splitter
from .canvas import ZOOM_STEP, TreeCanvas
from .follow_panel import FollowPanel
from .node_panel import NodePanel
from .saving import save_tree
from .strip import EnsembleStrip, Lane
from .toolbar import TreeToolbar

if TYPE_CHECKING:
    from .coefficients import Coefficients

NODE, ROWS, FOLLOW = range(3)
_SETTLE_MS = 120
"""The side panel waits for the cursor to rest this long."""


class TreesView(InspectionView):
    """Any request opens the followed row at the tree that pushed it furthest wrong."""

    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.ensemble: Ensemble | None = None
        self.outline: TreeOutline | None = None
        self.coefficients: Coefficients | None = None
        self._stamp: object = ()
        self._member = 0
        """Which of the cursor's step's trees is shown."""
        self._beyond: int | None = None
        """A picked step that the cursor cannot reach, as in a script that handed over a model but logged no steps."""
        self._uses = np.zeros(0, np.intp), np.zeros(0)
        self._seeking_blame = False
        self._stand_in: StandIn | None = None
        self._saving, self._measuring = self.side_job(), self.side_job()

        self.toolbar = TreeToolbar(self.progress)
        self.canvas, self.strip = TreeCanvas(), EnsembleStrip()
        self.node, self.follow = NodePanel(self), FollowPanel(self)
        self.pages = Segments("Side panel", ["Node", "Rows", "Follow a row"])
        self._side = QStackedWidget()
        for page in (self.node.details, self.node.rows_page, self.follow):
            self._side.addWidget(page)
        self._lay_out()
        self.setFocusProxy(self.canvas)
        self._settled = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settled.timeout.connect(self._show_node)
        self._growing = QTimer(self, singleShot=True, interval=2000)
        self._growing.timeout.connect(self.invalidate)
        self._connect()

    def _lay_out(self) -> None:
        tree_side, panel = QWidget(), QWidget()
        layout = column(self.canvas, rule(), self.strip, spacing=4)
        layout.setStretch(0, 1)
        tree_side.setLayout(layout)
        panel.setLayout(column(row(self.pages, STRETCH), self._side))
        self._main = QStackedWidget()
        self._main.addWidget(tree_side)
        splitter = Splitter("trees", self._main, panel, sizes=[600, 276], grows=0)
        layout = column(StandInNotice(self), self.toolbar, splitter, spacing=6)
        layout.setContentsMargins(theme.MARGIN, theme.SPACING, theme.MARGIN, 4)
        layout.setStretch(2, 1)
        self.content.setLayout(layout)

    def _connect(self) -> None:
        tools = self.toolbar
        tools.tree.valueChanged.connect(lambda number: self.show_tree(number - 1))
        tools.member.activated.connect(self._choose_member)
        tools.levels.valueChanged.connect(self._unfold)
        tools.whole.toggled.connect(self._unfold)
        tools.feature.currentIndexChanged.connect(self._find_feature)
        tools.feature.activated.connect(lambda: self.canvas.marks.feature is None or self.next_match(1))
        tools.next.clicked.connect(lambda: self.next_match(1))
        tools.previous.clicked.connect(lambda: self.next_match(-1))
        tools.zoom_in.clicked.connect(lambda: self.canvas.zoom(ZOOM_STEP))
        tools.zoom_out.clicked.connect(lambda: self.canvas.zoom(1 / ZOOM_STEP))
        tools.fit.clicked.connect(self.canvas.fit)
        tools.save.clicked.connect(self._save)
        self.canvas.save_asked.connect(self._save)
        self.strip.picked.connect(self.show_tree)
        self.canvas.selected.connect(self._show_node)
        self.canvas.touched.connect(self._hold_tree)
        self.pages.changed.connect(self._show_page)
        self.node.row_picked.connect(self._follow_row)
        self.follow.traced.connect(self._show_trace)
        self.follow.tree_picked.connect(self.show_tree)
        self.state.cursor_moved.connect(self._rejoin_cursor)
        self.state.record_changed.connect(self._keep_growing)
        self.state.table_linked.connect(self._measure_metric)
        self.progress.resumed.connect(self.follow.retrace)

    def refresh(self) -> None:
        self._show_cursor()
        stamp = self.subject.stamp(self.state.record)
        if (stamp != self._stamp or not self.showing_content) and not self.background.busy:
            self.load(self._read, lambda read: self._show_model(stamp, *read), "Reading the model…")
        elif self.follow.trace is None or self.follow.trace.row is not self.inspection.row:
            self.follow.retrace()

    def handle(self, request: Any) -> None:
        self._seeking_blame = True
        self.follow.pages.set_index(1)
        self.pages.set_index(FOLLOW)
        self.follow.retrace()

    def show_tree(self, index: int) -> None:
        """Move the cursor to a tree's step, and show that tree."""
        if self.ensemble:
            step = int(self.ensemble.model.trees.step[index])
            self._member = index - self.ensemble.trees_of(step).start
            self.state.move_cursor(step)
            self._beyond = step if step > self.state.cursor else None
            self._show_cursor()

    def next_match(self, direction: int) -> None:
        """Select the next node that splits on the sought feature, going on to the next tree that has one."""
        feature, trees = self.canvas.marks.feature, np.flatnonzero(self._uses[0])
        if self.outline is None or feature is None or not len(trees):
            return
        nodes, selected = self.outline.splits_on(feature).tolist()[::direction], self.canvas.marks.selected
        onward = nodes[nodes.index(selected) + 1 :] if selected in nodes else nodes
        if not onward:
            side = "right" if direction > 0 else "left"
            self.show_tree(
                int(trees[(np.searchsorted(trees, self.outline.index, side) - (direction < 0)) % len(trees)])
            )
            onward = self.outline.splits_on(feature).tolist()[::direction]
        if onward:
            self.canvas.select(onward[0])

    def _read(self, task: Task) -> tuple[TableModel, Ensemble | None]:
        model = self.subject.model()
        task.check()
        if not isinstance(model, TreeModel) or not model.steps:
            return model, None
        ensemble = Ensemble(model)
        ensemble.read_metric(self.state.run)
        return model, ensemble

    def _show_model(self, stamp: object, model: TableModel, ensemble: Ensemble | None) -> None:
        self._stamp, self.ensemble = stamp, ensemble
        self._stand_in = stamp if isinstance(stamp, StandIn) else None
        if not model.steps:
            self.show_empty("No trees yet", "This view fills in once the run has trained a step.")
            return
        for part in (self.toolbar, self.pages):
            part.setVisible(ensemble is not None)
        if isinstance(model, LinearModel):
            self._show_coefficients(model)
        elif ensemble:
            names = model.schema.names
            self.toolbar.feature.offer(
                {None: ""} | {feature: names[feature] for feature in ensemble.features}
            )
            self._measure_metric()
        self._show_cursor()
        self._find_feature()
        self.follow.show_model(model)
        self._show_page()
        if not self.state.record.active and self.subject.stamp(self.state.record) != stamp:
            self.invalidate()

    def _show_coefficients(self, model: LinearModel) -> None:
        if self.coefficients is None:
            # Only this needs pyqtgraph, which takes longer to load than the rest of the tab takes to open.
            from .coefficients import Coefficients

            self.coefficients = Coefficients()
            self._main.setCurrentIndex(self._main.addWidget(self.coefficients))
        self.coefficients.show_model(model)
        self.pages.set_index(FOLLOW)

    def _measure_metric(self) -> None:
        if (ensemble := self.ensemble) is None or ensemble.metric or self.state.record.active:
            return

        def measure(task: Task) -> None:
            task.progress(None, "Scoring each tree")
            split = self.subject.splits()[0]
            with suppress(InputError):
                rows = self.subject.rows(split, ensemble.model.schema)
                ensemble.measure_metric(rows.dataset, split, task.check)

        self._measuring.start(measure, lambda _: self._show_lanes())

    def _keep_growing(self) -> None:
        """A pinned cursor does not move as the run goes on, but the strip should grow."""
        if not self.state.following and self.state.record.active and not self._growing.isActive():
            self._growing.start()

    def _rejoin_cursor(self) -> None:
        self._beyond = None

    def _hold_tree(self) -> None:
        if self.outline and self.state.following and self.state.record.active:
            self.state.move_cursor(int(self.outline.tree.step[0]))

    def _show_cursor(self) -> None:
        cursor = self.state.cursor
        self.follow.chart.show_step(cursor)
        if self.coefficients:
            self.coefficients.show_step(cursor)
        if self.ensemble is None:
            return
        model = self.ensemble.model
        members = self.ensemble.trees_of(self._beyond or cursor)
        index = members[min(self._member, len(members) - 1)]
        names, outputs = output_names(model), model.trees.output[members.start : members.stop].tolist()
        one_each = len(set(outputs)) == len(outputs)
        self.toolbar.member.offer(
            {
                at: f"For {names[output]}" + f" ({at + 1})" * (not one_each)
                for at, output in enumerate(outputs)
            }
        )
        self.toolbar.member.choose(index - members.start)
        self.toolbar.member.setVisible(len(members) > 1)
        self.toolbar.show_tree(index, len(self.ensemble))
        self.strip.show_current(index)
        if self.outline is None or not self.outline.is_tree(model, index):
            self.outline = TreeOutline(model.at(int(model.trees.step[index])), index)
            self._unfold()
            self._show_matches()

    def _choose_member(self, member: int) -> None:
        self._member = member
        self._show_cursor()

    def _unfold(self) -> None:
        if self.outline:
            self.canvas.show_tree(self.outline, self.toolbar.open_levels, self._path())
            if not self.node.title.text():
                self._show_node()
            # A live run replaces the tree more often than a restarted timer would fire.
            if not (self.state.following and self._settled.isActive()):
                self._settled.start()

    def _show_node(self) -> None:
        if self.canvas.drawing and self.pages.index != FOLLOW:
            self.node.show_node(self.canvas.drawing.cards, self.canvas.marks.selected or 0)

    def _show_page(self) -> None:
        self._side.setCurrentIndex(self.pages.index)
        if self.pages.index == FOLLOW:
            self.follow.retrace()
        else:
            self._settled.start()
        self._light()

    def _follow_row(self, split: str, index: int) -> None:
        self.follow.editor.pick(split, index)
        self.pages.set_index(FOLLOW)

    def _path(self) -> list[int]:
        trace = self.follow.trace
        if self.outline is None or trace is None or self.pages.index != FOLLOW:
            return []
        index = self.outline.index
        traced = isinstance(trace.model, TreeModel) and self.outline.is_tree(trace.model, index)
        return self.outline.path(int(trace.leaves[index])) if traced else []

    def _light(self) -> None:
        self.canvas.light(self._path())
        self._show_lanes()

    def _show_trace(self) -> None:
        if self._stand_in is not self.subject.stand_in:
            return
        if self._seeking_blame and len(self.follow.blamed):
            self.show_tree(int(self.follow.blamed[0]))
        self._seeking_blame = False
        self._light()

    def _find_feature(self) -> None:
        self.canvas.marks.feature = feature = self.toolbar.feature.chosen
        if self.ensemble and feature is not None:
            self._uses = self.ensemble.uses(feature)
        self.canvas.update()
        self._show_matches()
        self._show_lanes()

    def _show_matches(self) -> None:
        counts = self._uses[0]
        if self.outline is None or self.canvas.marks.feature is None or self.outline.index >= len(counts):
            self.toolbar.show_found("")
        else:
            self.toolbar.show_found(f"{counts[self.outline.index]:,} here, {counts.sum():,} in all")

    def _show_lanes(self) -> None:
        if (ensemble := self.ensemble) is None:
            return
        lanes = [Lane("Gain", ensemble.gain), Lane("Depth", ensemble.depth, linear=True)]
        if ensemble.metric:
            good = 1 if higher_is_better(ensemble.metric) else -1
            lanes.append(Lane(f"Δ {ensemble.metric}", ensemble.metric_change, good))
        if (feature := self.canvas.marks.feature) is not None:
            lanes.append(Lane(f"Gain of {ensemble.model.schema.names[feature]}", self._uses[1]))
        if self.pages.index == FOLLOW and self.follow.trace:
            pushes = self.follow.pushes[: len(ensemble)]
            pushes = np.append(pushes, np.full(len(ensemble) - len(pushes), np.nan))
            lanes.append(Lane("Push on the row", pushes, 1, linear=True))
        self.strip.show_lanes(lanes)

    def _save(self) -> None:
        if (drawing := self.canvas.drawing) is None:
            return
        marks, name = replace(self.canvas.marks), f"{self.state.record.name}-tree-{drawing.outline.index + 1}"
        if path := ask_save_path(self, "Save the tree", name, PICTURE_TYPES):
            self._saving.start(
                lambda task: save_tree(self, drawing.outline, drawing.layout, marks, path, task.check)
            )
