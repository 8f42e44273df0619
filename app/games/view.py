"""The Games tab: watch a game being played, replay stored games and SGF records, and follow the openings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeyEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from ...engines.errors import InputError
from ...engines.selfplay.records import Games
from ...experiments.play.browsing import opponent_text, outcome_text, review, stored_record
from ...experiments.play.networks import LoadedNetwork
from ...experiments.play.record import Turn, record_of
from ...experiments.play.report import Moves
from ...experiments.selfplay.games import LIVE_TOPIC, read_games
from .. import theme
from ..board.network_view import NetworkView
from ..board.play_button import play_button
from ..board.record_pane import RecordPane
from ..run_state import RunState
from ..tasks import Background, Task
from ..widgets.controls import STRETCH, Segments, column, row, tool_button
from ..widgets.labels import ElidedLabel, Label, as_caption, as_html
from .game_list import GameList

if TYPE_CHECKING:
    from .openings_page import OpeningsPage


class GamesView(NetworkView):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, RecordPane(graph_height=60), parent)
        self.listing, self.reviewing = Background(self), Background(self)
        self.list = GameList()
        self.openings: OpeningsPage | None = None
        self.title, self.note = ElidedLabel(tone="muted"), Label(tone="warning", wrap=True)
        self.page = Segments("Page", ("Games", "Openings"))
        self.live = tool_button("broadcast", "Watch a game as it is played", text="Live", checkable=True)
        self.replay = play_button("Replay the game", 450, lambda: self.pane.step(1))
        self.search = self.search_button()
        self.swings = [
            tool_button("", "Swing", lambda rank=rank: self._go_to_swing(rank)) for rank in range(3)
        ]
        self._sgf = (
            tool_button("folder-open-outline", "Open an SGF file", self.ask_for_sgf, text="Open SGF"),
            self.pane.save_button(),
        )
        self._swings_label = Label("Swings", tone="muted")
        self._shown_live = False
        self._listed: tuple[int, str] | None = None

        self.pane.tools.insertWidget(2, self.replay)
        for widget in (self._swings_label, *self.swings, self.search):
            self.pane.tools.addWidget(widget)
        self._browser = QStackedWidget()
        self._browser.addWidget(self.list)
        progress = ElidedLabel(tone="muted")
        self.reviewing.progressed.connect(lambda _, text: progress.setText(text))
        self.reviewing.busy_changed.connect(lambda busy: progress.setText("Preparing the search…" * busy))
        right = column(row(self.page, progress, STRETCH, self.live, *self._sgf), spacing=6)
        right.addWidget(self.note)
        right.addWidget(self._browser, 1)
        layout = row(self.pane, right, margin=theme.MARGIN, spacing=16)
        layout.setStretch(0, 41)
        layout.setStretch(1, 59)
        self.content.setLayout(layout)
        self.pane.body.insertWidget(0, self.title)
        self.note.hide()
        self.live.setChecked(state.record.active)

        self.pane.moved.connect(self._on_moved)
        self.list.chosen.connect(self._show_stored)
        self.page.changed.connect(self._turn_page)
        self.pane.board.has_cursor = False
        self.pane.step_from(self.list.table)
        self.replay.toggled.connect(self._rewind)
        # A table would keep Space for itself, so this is no key event.
        space = QShortcut(Qt.Key.Key_Space, self.list.table, context=Qt.ShortcutContext.WidgetShortcut)
        space.activated.connect(self.replay.toggle)
        self.live.toggled.connect(lambda on: on and self.list.choose_none())
        for work in (self.listing, self.reviewing):
            work.failed.connect(self._say)
        state.record_changed.connect(self._list_games)
        state.published.connect(self._on_published)

    def begin(self, network: LoadedNetwork, prepared: None) -> None:
        for button in self._sgf:
            button.setVisible(network.game.name == "go")
        self._show(Turn(network.game.start()), "", live=self.live.isChecked())
        self.use_network(network)

    def use_network(self, network: LoadedNetwork) -> None:
        active = self.state.record.active
        self.live.setVisible(active)
        if self.live.isChecked() and not active:
            # The game that was being watched will never end, so the newest stored one takes its place.
            self.live.setChecked(False)
            self.title.clear()
            self._listed = None
        self._list_games()

    def shutdown(self) -> None:
        super().shutdown()
        self.replay.setChecked(False)
        self.listing.cancel()
        self.reviewing.cancel()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._list_games()

    def hideEvent(self, event: QHideEvent) -> None:
        self.replay.setChecked(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.replay.toggle()
        else:
            super().keyPressEvent(event)

    def _list_games(self) -> None:
        """The list follows the run even while the cursor, which this tab does not show, is held."""
        record, folder = self.state.record, self.state.run.folder
        if self.network and self.isVisible() and self._listed != (record.step, record.status):
            self._listed = record.step, record.status
            self.listing.start(lambda _: read_games(folder), self._show_games)

    def _show_games(self, games: Games) -> None:
        assert self.network
        self.list.show_games(games, self.network.game)
        if self.openings and self.page.index == 1:
            self.openings.show_games(games, self.network.game)
        if len(self.list.rows) and not self.title.text() and not self.live.isChecked():
            self.list.table.selectRow(0)

    def _show(self, turn: Turn, title: str, *, live: bool = False) -> None:
        self.reviewing.cancel()
        self.replay.setChecked(False)
        self.title.setText(title)
        self._say("")
        self._shown_live = live
        self.pane.go_to(turn)
        self._shown_live = False

    def _show_game(self, games: Games, index: int, *, live: bool = False) -> None:
        assert self.network
        game = self.network.game
        try:
            last = stored_record(games, index, game, self.network.checkpoint.design.score_weight)
        except InputError as error:
            return self._say(f"This game does not follow the rules as they are now. {error}")
        facts = (
            f"Step {games.steps[index]:,}",
            opponent_text(games, index, game),
            ("Winner: " if last.past()[0].details.get("result", "0") != "0" else "")
            + outcome_text(games, index, game),
        )
        self._show(last, "  ·  ".join(facts), live=live)

    def _show_stored(self, index: int) -> None:
        self._show_game(self.list.games, index)

    def _on_published(self, topic: str, content: bytes) -> None:
        if topic == LIVE_TOPIC and self.network and self.live.isChecked() and self.isVisible():
            self._show_game(Games.from_bytes(content), 0, live=True)

    def _show_opening(self, moves: Moves) -> None:
        assert self.network
        self.list.choose_none()
        self._show(record_of(self.network.game.position(moves)), "An opening")

    def show_record(self, turn: Turn) -> None:
        network, details, turns = self.network, turn.details, turn.line()
        assert network
        players = f"{details.get('black', 'Black')} against {details.get('white', 'White')}"
        self.list.choose_none()
        self._show(turn, "  ·  ".join(filter(None, (players, details.get("result"), details.get("date")))))
        if refusal := network.refusal(turn.position.game):
            return self._say(f"This game can be replayed but not analysed. {refusal}")
        self._say(network.caveat(turn.position.game))
        positions = [each.position for each in turns]

        def note(found: tuple[Turn, float | None]) -> None:
            found[0].value = found[1]
            self.pane.show_values()
            self._show_swings()

        def work(task: Task) -> None:
            for found in zip(turns, review(network, positions), strict=True):
                task.progress(text=f"Judging move {found[0].number} of {turns[-1].number}…")
                task.deliver(note, found)

        self.reviewing.start(work)

    def _say(self, text: str) -> None:
        self.note.setText(text)
        self.note.setVisible(bool(text))

    def _on_moved(self) -> None:
        assert self.pane.turn
        # Stepping back through a live game stops following it, or the next move would snatch it away.
        self.live.setChecked(self._shown_live)
        if not self.pane.turn.children:
            self.replay.setChecked(False)
        self._show_swings()

    def _show_swings(self) -> None:
        swings = self.pane.graph.swings
        self._swings_label.setVisible(bool(swings))
        for rank, button in enumerate(self.swings):
            button.setVisible(rank < len(swings))
            if rank < len(swings):
                turn, change = swings[rank].turn, swings[rank].change
                gainer = turn.position.game.player_name(1 if change > 0 else -1)
                button.setText(as_caption(str(turn.number)))
                button.setAccessibleName(f"{turn.label()}: {gainer} gains {abs(change) / 2:.0%}")
                button.setToolTip(as_html(button.accessibleName()))

    def _go_to_swing(self, rank: int) -> None:
        self.pane.go_to(self.pane.graph.swings[rank].turn)

    def _rewind(self, replaying: bool) -> None:
        if replaying and self.pane.turn and not self.pane.turn.children:
            self.pane.go_to(self.pane.turn.past()[0])

    def _turn_page(self, page: int) -> None:
        assert self.network
        if page == 1:
            if self.openings is None:
                from .openings_page import OpeningsPage

                self.openings = OpeningsPage()
                self.openings.chosen.connect(self._show_opening)
                self._browser.addWidget(self.openings)
            self.openings.show_games(self.list.games, self.network.game)
        self._browser.setCurrentIndex(page)
