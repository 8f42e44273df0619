"""The base of the tabs that have a board, and think with the checkpoint at the cursor."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from ...experiments.control import UntrustedCodeError
from ...experiments.play.networks import LoadedNetwork, open_network
from ...experiments.play.record import Turn
from ..run_state import RunState
from ..tasks import Background, Task, error_text
from ..view import RunView
from ..widgets.controls import tool_button
from ..widgets.dialogs import ask_open_path, show_problem
from .record_pane import RecordPane


class NetworkView(RunView):
    live_interval = 2.0

    def __init__(self, state: RunState, pane: RecordPane, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.pane = pane
        # Buttons take no focus from a click, so any click that is not in a field leaves the keys with the board.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocusProxy(pane.board)
        self.network: LoadedNetwork | None = None
        self.reading = Background(self)
        self._pinned = state.pinned
        self._behind = False

    @property
    def engrossed(self) -> bool:
        """Whether to keep the present checkpoint while the run goes on. Moving the cursor still changes it."""
        return False

    def prepare(self, network: LoadedNetwork) -> Any:
        """Off the GUI thread, with the first network: slow work, whose result goes to `begin`."""

    def begin(self, network: LoadedNetwork, prepared: Any) -> None:
        """The first `network` has just been set."""

    def use_network(self, network: LoadedNetwork) -> None:
        """A later `network` has just been set. It may be the same one as before."""

    def show_record(self, turn: Turn) -> None:
        """Show a record that was opened, or that another tab sent."""

    def refresh(self) -> None:
        run, step, first = self.state.run, self.state.pinned, self.network is None
        self._behind = bool(self.network and self.engrossed and step == self._pinned)
        if self._behind:
            return
        self._pinned = step

        def load(_: Task) -> tuple[LoadedNetwork | UntrustedCodeError, Any]:
            try:
                network = open_network(run, step)
            except UntrustedCodeError as error:
                return error, None
            return network, self.prepare(network) if first else None

        text = "Loading the network. The first time, the game is compiled…"
        self.load(load, lambda loaded: self._receive(*loaded), text)

    def catch_up(self) -> None:
        """Take the checkpoints that came while the view was engrossed."""
        if self._behind and not self.engrossed:
            self.invalidate()

    def handle(self, request: Any) -> None:
        self.show_record(request)
        self.setFocus()

    def search_button(self) -> QToolButton:
        return tool_button(
            "magnify", "Open this position in Search", lambda: self.send_to("Search"), text="Search"
        )

    def send_to(self, tab: str) -> None:
        if self.pane.turn:
            self.state.show_tab(tab, self.pane.turn.copy())

    def ask_for_sgf(self) -> None:
        if path := ask_open_path(self, "Open a game", "Go records (*.sgf *.SGF);;All files (*)"):
            self.open_sgf(path)

    def open_sgf(self, path: Path) -> None:
        komi = self.network.game.komi if self.network else None

        def read(_: Task) -> Turn:
            from ...experiments.play.sgf_records import open_record

            return open_record(path, komi)

        self.reading.start(
            read, self.handle, lambda error: show_problem(self, "The game was not opened", error_text(error))
        )

    def shutdown(self) -> None:
        super().shutdown()
        self.reading.cancel()

    def _receive(self, network: LoadedNetwork | UntrustedCodeError, prepared: Any) -> None:
        if isinstance(network, UntrustedCodeError):
            self.show_empty(
                "This run's game is its own code", str(network), ("Trust it and go on", self._trust)
            )
            return
        if self.network is None:
            self.network = network
            return self.begin(network, prepared)
        if not network.same_as(self.network):
            self.network = network
        self.use_network(self.network)

    def _trust(self) -> None:
        self.state.run.edit(trusted=True)
        self.invalidate()
