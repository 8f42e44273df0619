"""The Play tab: a game against the checkpoint at the cursor."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from ...experiments.play.contest import STRENGTHS, Contest, consider
from ...experiments.play.networks import LoadedNetwork
from ...experiments.play.record import Turn
from ...experiments.play.report import NodeReport, win_share
from .. import theme
from ..board.live_table import LiveTable
from ..board.marks import candidate_marks
from ..board.network_view import NetworkView
from ..board.record_pane import RecordPane
from ..run_state import RunState
from ..tasks import Background
from ..widgets.controls import STRETCH, button, column, row, rule, tool_button
from ..widgets.labels import Label
from ..widgets.table import Column

_HINT_SIMULATIONS = 800


class PlayView(NetworkView):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.contest: Contest | None = None
        self.thinking = Background(self)
        self.pane = RecordPane()
        self.headline, self.detail = Label(scale="title"), Label(tone="muted", wrap=True)
        self.opponent, self.scoring = Label(), Label(tone="muted", scale="small", wrap=True)
        self.side, self.strength = QComboBox(), QComboBox()
        for name, simulations in STRENGTHS.items():
            effort = f"{simulations:,} simulations" if simulations else "the network alone"
            self.strength.addItem(f"{name}: {effort}", simulations)
        self.strength.setCurrentIndex(2)
        self.opinion = QCheckBox("Show who is ahead")
        self.opinion.setChecked(True)
        self.new_game = button("New game", self._start, primary=True)
        self.undo = button("Undo", self._undo, icon="undo")
        self.hint = button("Hint", self._hint, icon="lightbulb-outline")
        self.pass_button = button("Pass", self._pass)
        self.resign = button("Resign", self._resign, icon="flag-outline")
        self.moves = LiveTable("Moves")
        self._save = tool_button(
            "content-save-outline", "Save this game as SGF", self.pane.save_sgf, text="Save SGF"
        )
        self.search = tool_button(
            "magnify", "Open this position in Search", self._open_in_search, text="Search"
        )
        self._lay_out()

        self.pane.board.clicked.connect(self._on_click)
        self.pane.moved.connect(self._show_state)
        self.side.activated.connect(self._change_sides)
        self.opinion.toggled.connect(self._show_opinion)
        self.moves.clicked.connect(lambda index: self.pane.go_to(self._turns[index.row()]))
        self.thinking.failed.connect(self.show_error)

    def _lay_out(self) -> None:
        form = QFormLayout()
        for name, widget in (
            ("Opponent", self.opponent),
            ("Strength", self.strength),
            ("You play", self.side),
        ):
            form.addRow(Label(name, tone="muted"), widget)
            widget.setAccessibleName(name)
        for widget in (self._save, self.search):
            self.pane.tools.addWidget(widget)
        self.detail.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        panel = QWidget()
        panel.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 42))
        panel.setLayout(
            column(
                column(self.headline, self.detail, spacing=0),
                row(self.undo, self.hint, self.pass_button, self.resign, spacing=4),
                self.moves,
                rule(),
                form,
                row(self.opinion, STRETCH, self.new_game),
                self.scoring,
            )
        )
        self.content.setLayout(row(self.pane, panel, margin=theme.MARGIN, spacing=20))

    @property
    def engrossed(self) -> bool:
        return bool(self.contest and self.contest.persons_last_turn)

    def use_network(self, network: LoadedNetwork, first: bool) -> None:
        game = network.game
        self.opponent.setText(f"The checkpoint at step {network.step:,}")
        if first:
            for player in (1, -1):
                self.side.addItem(
                    f"{game.player_name(player)}, {'first' if player == 1 else 'second'}", player
                )
            self.pass_button.setVisible(game.can_pass)
            self._save.setVisible(game.name == "go")
            self.scoring.setText(game.scoring)
            self.scoring.setVisible(bool(game.scoring))
            self._start()
        elif self.contest and not self.contest.persons_turn and not self.thinking.busy:
            self._go_on()

    def shutdown(self) -> None:
        super().shutdown()
        self.thinking.cancel()

    @property
    def _turns(self) -> list[Turn]:
        return self.contest.end.past()[1:] if self.contest else []

    @property
    def _may_move(self) -> bool:
        return bool(self.contest and self.contest.persons_turn and self.pane.turn is self.contest.end)

    def _start(self) -> None:
        assert self.network
        self.contest = Contest(Turn(self.network.game.start()), self.side.currentData())
        self._go_on()
        self.catch_up()

    def _change_sides(self) -> None:
        """In the middle of a game, this turns the board round."""
        assert self.contest
        if self.contest.over or not self.contest.persons_last_turn:
            return self._start()
        self.contest.person = self.side.currentData()
        self._go_on()

    def _go_on(self) -> None:
        contest, network = self.contest, self.network
        assert contest
        assert network
        self.thinking.cancel()
        contest.note_details(f"{self.state.record.name}@{network.step}")
        self.pane.go_to(contest.end)
        if not (contest.over or contest.persons_turn):
            position, simulations = contest.end.position, self.strength.currentData()
            self.thinking.start(
                lambda task: consider(network, position, simulations, task.check), self._reply
            )

    def _reply(self, report: NodeReport) -> None:
        assert self.contest
        assert report.best is not None
        self.contest.end.value = report.first_player_value
        self.contest.play(report.best)
        self.contest.end.value = (
            report.rows[0].value * report.position.player if report.rows[0].visits else None
        )
        self._go_on()

    def _play(self, move: int | None) -> None:
        if self.contest and self._may_move and move in self.contest.end.position.legal_moves:
            self.contest.play(move)
            self._go_on()

    def _on_click(self, row: int, column: int) -> None:
        self._play(self.network and self.network.game.cell_move(row, column))

    def _pass(self) -> None:
        self._play(self.network and self.network.game.pass_move)

    def _undo(self) -> None:
        assert self.contest
        self.contest.undo()
        self._go_on()

    def _resign(self) -> None:
        assert self.contest
        self.contest.resigned = True
        self._go_on()

    def _hint(self) -> None:
        if (network := self.network) and self.contest:
            position = self.contest.end.position
            self.detail.setText("Thinking of a hint…")
            self.thinking.start(
                lambda task: consider(network, position, _HINT_SIMULATIONS, task.check), self._show_hint
            )

    def _show_hint(self, report: NodeReport) -> None:
        if report.position is self.pane.board.position:
            self.pane.board.show_position(report.position, candidate_marks(report)[:3])
            line = " ".join(map(report.position.game.move_text, report.line[:8]))
            self.detail.setText(f"The engine would play {line.replace(' ', ', expecting ', 1)}.")

    def _show_state(self) -> None:
        contest, turns = self.contest, self._turns
        assert contest
        position = contest.end.position
        game, passing = position.game, position.game.pass_move
        if contest.over:
            headline, detail = contest.verdict()
        elif self.pane.turn is not contest.end:
            headline, detail = "Looking back", "Go to the last move to play on."
        elif not contest.persons_turn:
            headline, detail = "Thinking…", ""
        elif position.legal_moves == [passing]:
            headline, detail = "Your move", "You have no move, so you must pass."
        else:
            last = position.moves and game.move_text(position.moves[-1])
            reply = "passed" if last == "pass" else f"played {last}"
            headline, detail = "Your move", f"{game.player_name(-contest.person)} {reply}." if last else ""
        self.headline.setText(headline)
        self.detail.setText(detail)
        self.pane.board.accepts_moves = self._may_move
        self.undo.setEnabled(contest.resigned or contest.persons_last_turn is not None)
        self.hint.setEnabled(self._may_move)
        self.pass_button.setEnabled(self._may_move and passing in position.legal_moves)
        self.resign.setEnabled(not contest.over)

        def chances(at: int) -> str:
            value = turns[at].value
            return "" if value is None else f"{win_share(value * contest.person):.0%}"

        columns = [
            Column("Move", lambda at: turns[at].label(), 0),
            Column("Your chances", chances, 110, True, "As the engine saw them after each move"),
        ]
        current = turns.index(self.pane.turn) if self.pane.turn in turns else None
        self.moves.replace_rows(columns[: 1 + self.opinion.isChecked()], len(turns), current)
        self.moves.scrollTo(self.moves.currentIndex())

    def _show_opinion(self, shown: bool) -> None:
        self.pane.graph.setVisible(shown)
        self.pane.balance.setVisible(shown)
        self._show_state()

    def _open_in_search(self) -> None:
        if self.pane.turn:
            self.state.show_tab("Search", self.pane.turn.copy())
