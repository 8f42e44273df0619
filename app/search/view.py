"""The Search tab: a board beside the engine's search tree, for the checkpoint at the cursor."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from ...experiments.play.inspector import Frame, Inspector, Request
from ...experiments.play.kept_work import keep_study, kept_study
from ...experiments.play.learning import Pin
from ...experiments.play.networks import LoadedNetwork
from ...experiments.play.outline import Focus
from ...experiments.play.record import Turn
from ...experiments.play.report import SELECT, Moment, Moves
from ...experiments.play.tree_files import TREE_TYPES, save_tree
from .. import theme
from ..board.network_view import NetworkView
from ..run_state import RunState
from ..tasks import Background, Task, error_text
from ..widgets.controls import STRETCH, Segments, attach_menu, column, row, tool_button
from ..widgets.dialogs import ask_save_path, show_problem
from ..widgets.labels import ElidedLabel
from ..widgets.pictures import ask_and_save_picture
from ..widgets.placeholder import Placeholder
from ..widgets.splitter import Splitter
from .learning_page import LearningPage
from .move_table import MoveTable
from .position_pane import PositionPane
from .settings_bar import SettingsBar
from .step_bar import StepBar
from .tree_canvas import TreeCanvas

ANALYSE, STEP, LEARNING = range(3)
_REPLAYED_AT_ONCE = 200


class SearchView(NetworkView):
    pane: PositionPane  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, PositionPane(), parent)
        self.frame: Frame | None = None
        self.searching = Background(self)
        self._inspector = Inspector()
        self._selection: Moves = ()
        self._opened: dict[Moves, int] = {}
        self._forced: tuple[int, int] | None = None
        self.learning: LearningPage | None = None
        self._refit = QTimer(self, singleShot=True, interval=60)

        self.canvas, self.table = TreeCanvas(), MoveTable()
        self.settings, self.steps = SettingsBar(), StepBar()
        self.mode = Segments("Mode", ("Analyse", "Steps", "Learning"))
        self.status, self.heading = ElidedLabel(tone="muted"), ElidedLabel(tone="muted")
        self.caveat = ElidedLabel(tone="warning")
        self.force = tool_button(
            "target",
            "Send more simulations through the selected move. A right click on the board does too",
            lambda: self.table.chosen and self._force(self.table.chosen.move),
            text="Force",
        )
        self.pin = tool_button("pin-outline", "Pin this position, and see the run learn it", self._pin)
        self.obstacle = Placeholder()
        self._lay_out()

        self._refit.timeout.connect(self._search)
        self.pane.moved.connect(self._on_moved)
        self.pane.forced.connect(self._force)
        self.pane.step_from(self.table)
        self.canvas.selected.connect(self._select)
        self.canvas.opened.connect(self._open)
        self.table.pointed.connect(self.pane.preview)
        self.table.played.connect(self.pane.play)
        self.table.selectionModel().selectionChanged.connect(self._enable_force)
        self.settings.changed.connect(self._search_anew)
        self.steps.sought.connect(self._on_sought)
        self.mode.changed.connect(self._on_mode_changed)
        self.searching.failed.connect(lambda message: self._obstruct("The search failed", message))

    def _lay_out(self) -> None:
        self._more = more = tool_button("dots-horizontal", "Clear, play on, open and save")
        menu = attach_menu(more)
        menu.addAction("Clear the board", self._clear)
        self.play_on = menu.addAction("Play on from here against the network", lambda: self.send_to("Play"))
        self._go_actions = [
            menu.addAction("Open SGF…", self.ask_for_sgf),
            menu.addAction("Save SGF…", self.pane.save_sgf),
        ]
        menu.addAction("Save the search tree…", self._ask_to_save_tree)
        menu.addAction("Save a picture of the board…", lambda: ask_and_save_picture(self.pane.board, "board"))

        moves = QWidget()
        moves.setLayout(column(row(self.heading, STRETCH, self.force), self.table, spacing=2))
        self._halves = Splitter(
            "Search tree and moves", self.canvas.area, moves, sizes=[580, 420], upright=True
        )
        self._halves.splitterMoved.connect(lambda: self._refit.start())
        self._inspection = QStackedWidget()
        self._inspection.addWidget(searched := QWidget())
        self._inspection.addWidget(self.obstacle)
        searched.setLayout(column(self.settings, self.caveat, self.steps, self._halves, spacing=6))
        searched.layout().setStretch(3, 1)  # pyright: ignore
        self.pane.body.addWidget(self.steps.account)
        for hidden in (self.caveat, self.steps, self.steps.account):
            hidden.hide()

        self._toolbar = row(self.status, STRETCH, self.mode, row(self.pin, more, spacing=1))
        self._right = column(self._toolbar, self._inspection, spacing=6)
        layout = row(self.pane, self._right, margin=theme.MARGIN, spacing=16)
        layout.setStretch(0, 39)
        layout.setStretch(1, 61)
        self.content.setLayout(layout)

    @property
    def engrossed(self) -> bool:
        """A new checkpoint would throw away a tree that the user is working in."""
        exploring = self._selection or self._opened or self._forced or self.searching.busy
        exploring = exploring or self.settings.unending.isChecked()
        return self.mode.index == STEP or (self.mode.index == ANALYSE and bool(exploring))

    def prepare(self, network: LoadedNetwork) -> Turn:
        return kept_study(self.state.run, network.game) or Turn(network.game.start())

    def begin(self, network: LoadedNetwork, prepared: Turn) -> None:
        with QSignalBlocker(self.settings):
            self.settings.exploration.setValue(network.checkpoint.design.exploration)
        for action in self._go_actions:
            action.setVisible(network.game.name == "go")
        self.pane.go_to(self.pane.turn or prepared)

    def use_network(self, network: LoadedNetwork) -> None:
        self._search_anew()

    def show_record(self, turn: Turn) -> None:
        self.mode.set_index(ANALYSE)
        self.pane.go_to(turn)

    def save_tree(self, path: Path) -> None:
        """Write the tree as it stands, pausing the search meanwhile."""
        inspector, focus = self._inspector, self._focus()
        focus = replace(focus, rows=max(focus.rows, 32), columns=max(focus.columns, 9))

        def failed(error: Exception) -> None:
            show_problem(self, "The tree was not saved", error_text(error))
            self._search()

        self.searching.start(
            lambda _: inspector.thinker and save_tree(inspector.thinker, path, focus),
            lambda _: self._search(),
            failed,
        )

    def shutdown(self) -> None:
        super().shutdown()
        self._rest()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._search()

    def hideEvent(self, event: QHideEvent) -> None:
        self._rest()
        if self.pane.turn:
            # A run that has just been deleted has no folder.
            with suppress(OSError):
                keep_study(self.state.run, self.pane.turn)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.frame and self.isVisible():
            self._refit.start()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            (self.steps.play if self.mode.index == STEP else self.settings.unending).toggle()
        else:
            super().keyPressEvent(event)

    def _rest(self) -> None:
        self._refit.stop()
        self.searching.cancel()
        if self.learning:
            self.learning.background.cancel()

    def _focus(self) -> Focus:
        return Focus(*self.canvas.room, dict(self._opened))

    def _search(self) -> None:
        """Bring the search in line with the controls. Work already done for this position is kept."""
        network, turn, inspector = self.network, self.pane.turn, self._inspector
        if network is None or turn is None or not self.isVisible():
            return
        options, simulations = self.settings.options, self.settings.simulations.value()
        if self.learning and self.mode.index == LEARNING:
            self.searching.cancel()
            return self.learning.ask(options, simulations)
        if refusal := network.refusal(turn.position.game):
            return self._obstruct("This game cannot be analysed", refusal)
        self.caveat.setText(network.caveat(turn.position.game))
        self.caveat.setVisible(bool(self.caveat.text()))
        self._inspection.setCurrentIndex(0)
        for control in (self.pin, self.play_on):
            control.setEnabled(True)
        request = Request(
            network,
            turn.position,
            options,
            simulations,
            self._focus(),
            self._selection,
            self.settings.unending.isChecked(),
            self._forced,
            self.steps.moment if self.mode.index == STEP else None,
        )
        if self.frame is None:
            self.status.setText("Preparing. The first time, it compiles…")
        elif request.moment and request.moment.simulation > _REPLAYED_AT_ONCE:
            self.status.setText(f"Going to simulation {request.moment.simulation:,}…")

        def work(task: Task) -> None:
            for frame in inspector.frames(request, task.check):
                task.deliver(self._show_frame, frame)

        self.searching.start(work, lambda _: self.catch_up())

    def _show_frame(self, frame: Frame) -> None:
        assert self.network
        assert self.pane.turn
        self.frame, node, step = frame, frame.selected, frame.step
        side, status, choice = node.position.game.player_name(frame.root.position.player), frame.status, None
        if step:
            self.steps.show_step(step)
            status = f"simulation {step.moment.simulation:,} of {step.simulations:,}"
            trail, depth = step.trails[-1] if step.trails else (), len(node.path)
            choice = trail[depth] if trail[:depth] == node.path and len(trail) > depth else None
        else:
            self.pane.turn.value = frame.root.first_player_value
            self.pane.show_values()
        self.status.setText(f"Step {self.network.step:,}  ·  {status}")
        self.pane.show_report(node, step.trails[-1] if step and step.trails and not node.path else ())
        self.canvas.show_tree(frame.tree, side, node.path, step.trails if step else ())
        self.table.show_report(node, choice)
        self.heading.setText(_table_heading(frame, self.network.checkpoint.design.score_weight))
        self._enable_force()

    def _obstruct(self, title: str, reason: str) -> None:
        self.searching.cancel()
        self.frame = None
        self.status.clear()
        for control in (self.pin, self.play_on):
            control.setEnabled(False)
        self.obstacle.show_empty(title, reason)
        self._inspection.setCurrentWidget(self.obstacle)

    def _on_moved(self) -> None:
        self._selection, self._opened, self._forced = (), {}, None
        self.steps.moment = Moment(1, SELECT)
        self.table.show_report(None)
        self.canvas.clear()
        self._search()

    def _search_anew(self) -> None:
        self._forced = None
        self._search()

    def _on_sought(self) -> None:
        if self.steps.moment.phase == SELECT:
            self._selection = ()
        self._search()

    def _on_mode_changed(self, mode: int) -> None:
        assert self.network
        learning = mode == LEARNING
        self.setFocusProxy(None if learning else self.pane.board)  # pyright: ignore[reportArgumentType]
        if learning:
            if self.pane.board.hasFocus():
                # Hiding the board would otherwise light up the next button.
                self.pane.board.clearFocus()
            self._learning_page().open_pins(Pin.of(self.network.game.start()))
        if self.learning:
            self.learning.background.cancel()
            for widget in (self.learning, self.learning.tools):
                widget.setVisible(learning)
        for widget in (self.pane, self._inspection, self.pin, self._more):
            widget.setVisible(not learning)
        for widget in (self.steps, self.steps.account):
            widget.setVisible(mode == STEP)
        for widget in (self.settings.unending, self.force, self.pane.footer):
            widget.setVisible(mode == ANALYSE)
        self._selection, self._opened = (), {}
        self._right.activate()
        self._search()
        self.catch_up()
        self._refit.start()

    def _learning_page(self) -> LearningPage:
        if self.learning is None:
            self.learning = LearningPage(self.state)
            self.learning.status.connect(self.status.setText)
            self._right.addWidget(self.learning, 1)
            self._toolbar.insertWidget(0, self.learning.tools)
        return self.learning

    def _pin(self) -> None:
        if self.network and self.pane.board.position:
            self._learning_page().open_pins(
                Pin.of(self.network.game.start()), Pin.of(self.pane.board.position)
            )
            self.mode.set_index(LEARNING)

    def _select(self, path: Moves) -> None:
        self._selection = path
        self._search()

    def _open(self, path: Moves, children: int) -> None:
        self._opened = {
            other: count for other, count in self._opened.items() if children or other[: len(path)] != path
        } | {path: children}
        if not children and self._selection[: len(path)] == path:
            self._selection = path
        self._search()

    def _enable_force(self) -> None:
        self.force.setEnabled(self.mode.index == ANALYSE and not self._selection and bool(self.table.chosen))

    def _force(self, move: int) -> None:
        root = self.frame and self.frame.root
        if root and self.mode.index == ANALYSE and not self._selection and move in root.position.legal_moves:
            found = root.row(move)
            self._forced = move, (found.visits if found else 0) + self.settings.simulations.value()
            self._search()

    def _clear(self) -> None:
        assert self.network
        self.pane.go_to(Turn(self.network.game.start()))

    def _ask_to_save_tree(self) -> None:
        if self.frame and (path := ask_save_path(self, "Save the search tree", "search", TREE_TYPES)):
            self.save_tree(path)


def _table_heading(frame: Frame, score_weight: float) -> str:
    node = frame.selected
    side = node.position.game.player_name(node.position.player)
    if not node.rows:
        return "The game is over here." if node.position.finished else "The search has listed no moves here."
    margin = f" ({score_weight:.0%} from the margin)" if score_weight else ""
    return f"Values are for {side}{margin}. Network alone: {node.network_value:+.2f}"
