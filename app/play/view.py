"""The Play tab: a game against the checkpoint at the cursor."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from ...experiments.play.contest import STRENGTHS, Contest, consider, courteous_move
from ...experiments.play.kept_work import keep_contest, kept_contest
from ...experiments.play.networks import LoadedNetwork, warm_up
from ...experiments.play.positions import refusal_text
from ...experiments.play.record import Turn, record_of
from ...experiments.play.report import NodeReport, win_share
from .. import theme
from ..board.marks import candidate_marks
from ..board.network_view import NetworkView
from ..board.record_pane import RecordPane
from ..run_state import RunState
from ..tasks import Background, Task
from ..widgets.controls import STRETCH, button, column, row, rule
from ..widgets.dialogs import confirm
from ..widgets.labels import Label
from ..widgets.table import Column, Table

_HINT_SIMULATIONS = 800


class PlayView(NetworkView):
    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, RecordPane(), parent)
        self.contest: Contest | None = None
        self.thinking = Background(self)
        self._asked: Turn | None = None
        """A position that another tab sent before the network was loaded."""
        self.headline, self.detail = Label(scale="title"), Label(tone="muted", wrap=True)
        self.opponent, self.scoring = Label(), Label(tone="muted", scale="small", wrap=True)
        self.side, self.strength = QComboBox(), QComboBox()
        for name, simulations in STRENGTHS.items():
            effort = f"{simulations:,} simulations" if simulations else "the network alone"
            self.strength.addItem(f"{name}: {effort}", simulations)
        self.strength.setCurrentIndex(2)
        self.opinion = QCheckBox("Show who is ahead")
        self.opinion.setChecked(True)
        self.new_game = button("New game", self._start_afresh, primary=True)
        self.undo = button("Undo", self._undo, icon="undo")
        self.hint = button("Hint", self._hint, icon="lightbulb-outline")
        self.pass_button = button("Pass", self._pass)
        self.resign = button("Resign", self._resign, icon="flag-outline")
        self.moves = Table("Moves")
        self._save, self.search = self.pane.save_button(), self.search_button()
        self._lay_out()

        self.pane.board.clicked.connect(self._on_click)
        self.pane.board.passed.connect(self._pass)
        self.pane.moved.connect(self._show_state)
        self.pane.step_from(self.moves)
        self.strength.activated.connect(self._go_on)
        self.side.activated.connect(self._change_sides)
        self.opinion.toggled.connect(self._show_opinion)
        self.moves.selectionModel().selectionChanged.connect(self._look_back)
        self.thinking.progressed.connect(lambda _, text: self.detail.setText(text))
        self.thinking.failed.connect(self.show_error)

    def _lay_out(self) -> None:
        form = QFormLayout()
        form.addRow(Label("Opponent", tone="muted"), self.opponent)
        self.opponent.setToolTip("The cursor below chooses it. An earlier step is a weaker player")
        for name, widget in (("Strength", self.strength), ("You play", self.side)):
            form.addRow(Label(name, tone="muted"), widget)
            widget.setAccessibleName(name)
        # A click leaves the keys with the board.
        for widget in (self.undo, self.hint, self.pass_button, self.resign, self.new_game, self.opinion):
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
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

    def prepare(self, network: LoadedNetwork) -> Contest | None:
        return kept_contest(self.state.run, warm_up(network).game)

    def begin(self, network: LoadedNetwork, prepared: Contest | None) -> None:
        game = network.game
        for player, order in ((1, "first"), (-1, "second")):
            self.side.addItem(f"{game.player_name(player)}, {order}", player)
        self.pass_button.setVisible(game.can_pass)
        self._save.setVisible(game.name == "go")
        self.scoring.setText(game.scoring)
        self.scoring.setVisible(bool(game.scoring))
        self.opponent.setText(f"The checkpoint at step {network.step:,}")
        if prepared:
            self._resume(prepared, network)
        else:
            self._start_afresh()
        if self._asked:
            self.show_record(self._asked)

    def use_network(self, network: LoadedNetwork) -> None:
        assert self.contest
        self.opponent.setText(f"The checkpoint at step {network.step:,}")
        waiting = not (self.contest.persons_turn or self.thinking.busy)
        if not self.contest.over and (waiting or network.step != self.contest.step):
            self._go_on()

    def show_record(self, turn: Turn) -> None:
        if self.network:
            self._start(record_of(turn.position))
        else:
            self._asked = turn

    def shutdown(self) -> None:
        super().shutdown()
        self.thinking.cancel()

    @property
    def _turns(self) -> list[Turn]:
        return self.contest.end.past()[1:] if self.contest else []

    @property
    def _may_move(self) -> bool:
        return bool(self.contest and self.contest.persons_turn and self.pane.turn is self.contest.end)

    def _resume(self, contest: Contest, network: LoadedNetwork) -> None:
        self.contest = contest
        self.side.setCurrentIndex(self.side.findData(contest.person))
        self.strength.setCurrentIndex(max(0, self.strength.findData(contest.simulations)))
        if contest.under_way and self.state.following and contest.step != network.step:
            # The game goes on once its own opponent is loaded.
            self.pane.go_to(contest.end)
            self.state.move_cursor(contest.step)
        else:
            self._go_on()

    def _start_afresh(self) -> None:
        assert self.network
        self._start(Turn(self.network.game.start()))

    def _start(self, turn: Turn) -> None:
        assert self.network
        question = "Start a new game?", "The game in progress will be lost.", "New game"
        if self.contest and self.contest.under_way and not confirm(self, *question):
            return
        self.contest = Contest(turn, self.side.currentData(), self.network.step, self.strength.currentData())
        self._go_on()
        self.catch_up()

    def _change_sides(self) -> None:
        """In the middle of a game, this turns the board round. A finished game stays as it was played."""
        contest = self.contest
        assert contest
        if contest.over or contest.person == self.side.currentData():
            return
        if not contest.under_way:
            contest.end = contest.end.past()[0]
            contest.end.children.clear()
        contest.person = self.side.currentData()
        self._go_on()

    def _go_on(self) -> None:
        contest, network = self.contest, self.network
        assert contest
        assert network
        self.thinking.cancel()
        if not contest.over:
            contest.step, contest.simulations = network.step, self.strength.currentData()
        contest.note_details(self.state.record.name)
        self.pane.go_to(contest.end)
        try:
            keep_contest(self.state.run, contest)
        except OSError as error:
            self.detail.setText(f"This game is not being kept with the run: {error.strerror}.")
        if not (contest.over or contest.persons_turn):
            self._think(contest.simulations, self._reply)

    def _think(self, simulations: int, on_done: Callable[[NodeReport], object]) -> None:
        assert self.contest
        assert self.network
        network, position = self.network, self.contest.end.position

        def work(task: Task) -> NodeReport:
            def progress(done: int) -> None:
                task.progress(text=f"{done:,} of {simulations:,} simulations")

            return consider(network, position, simulations, progress)

        self.thinking.start(work, on_done)

    def _reply(self, report: NodeReport) -> None:
        assert self.contest
        move = courteous_move(report)
        assert move is not None
        self.contest.end.value = report.first_player_value
        self.contest.play(move)
        if (searched := report.row(move)) and searched.visits:
            self.contest.end.value = searched.result * report.position.player
        self._go_on()

    def _play(self, move: int | None) -> None:
        if not (self.contest and self._may_move) or move is None:
            return
        position = self.contest.end.position
        if move in position.legal_moves:
            self.contest.play(move)
            self._go_on()
        else:
            self.detail.setText(refusal_text(position, move))

    def _on_click(self, row: int, column: int) -> None:
        self._play(self.network and self.network.game.cell_move(row, column))

    def _pass(self) -> None:
        self._play(self.network and self.network.game.pass_move)

    def _undo(self) -> None:
        assert self.contest
        self.contest.undo()
        self.side.setCurrentIndex(self.side.findData(self.contest.person))
        self._go_on()

    def _resign(self) -> None:
        assert self.contest
        self.contest.resigned = True
        self._go_on()

    def _hint(self) -> None:
        self._think(_HINT_SIMULATIONS, self._show_hint)

    def _show_hint(self, report: NodeReport) -> None:
        if report.position is self.pane.board.position:
            self.pane.board.show_position(report.position, candidate_marks(report)[:3])
            line = " ".join(map(report.position.game.move_text, report.line[:8]))
            self.detail.setText(f"The engine would play {line.replace(' ', ', expecting ', 1)}.")
        else:
            self._show_state()

    def _look_back(self) -> None:
        place = self.moves.selected_row
        if place is not None and self._turns[place] is not self.pane.turn:
            self.pane.go_to(self._turns[place])

    def _show_state(self) -> None:
        contest, turns = self.contest, self._turns
        assert contest
        position = contest.end.position
        if contest.over:
            headline, detail = contest.verdict()
        elif self.pane.turn is not contest.end:
            headline, detail = "Looking back", "Go to the last move to play on."
        elif not contest.persons_turn:
            headline, detail = "Thinking…", ""
        else:
            headline, detail = "Your move", contest.news()
        self.headline.setText(headline)
        self.detail.setText(detail)
        self.pane.board.accepts_moves = self._may_move
        self.undo.setEnabled(contest.resigned or contest.persons_last_turn is not None)
        self.hint.setEnabled(self._may_move)
        self.pass_button.setEnabled(self._may_move and position.game.pass_move in position.legal_moves)
        self.resign.setEnabled(not contest.over)

        def chances(at: int) -> str:
            value = None if turns[at].position.finished else turns[at].value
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
