"""The base of the tabs that think with the checkpoint at the cursor."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...experiments.control import UntrustedCodeError
from ...experiments.play.networks import LoadedNetwork, open_network
from ...experiments.play.record import Turn
from ..run_state import RunState
from ..tasks import Background, Task, error_text
from ..view import RunView
from ..widgets.dialogs import show_problem


class NetworkView(RunView):
    live_interval = 2.0

    def __init__(self, state: RunState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.network: LoadedNetwork | None = None
        self.reading = Background(self)
        self._pinned = state.pinned
        self._behind = False

    @property
    def engrossed(self) -> bool:
        """Whether to keep the present checkpoint while the run goes on. Moving the cursor still changes it."""
        return False

    def use_network(self, network: LoadedNetwork, first: bool) -> None:
        """`network` has just been set. It may be the same one as before."""

    def refresh(self) -> None:
        run, step = self.state.run, self.state.pinned
        self._behind = bool(self.network and self.engrossed and step == self._pinned)
        if self._behind:
            return
        self._pinned = step

        def load(_: Task) -> LoadedNetwork | UntrustedCodeError:
            try:
                return open_network(run, step)
            except UntrustedCodeError as error:
                return error

        self.load(load, self._receive, "Loading the network. The first time, the game is compiled…")

    def catch_up(self) -> None:
        """Take the checkpoints that came while the view was engrossed."""
        if self._behind and not self.engrossed:
            self.invalidate()

    def read_sgf(self, path: Path, on_done: Callable[[Turn], object]) -> None:
        komi = self.network.game.komi if self.network else None

        def read(_: Task) -> Turn:
            from ...experiments.play.sgf_records import open_record

            return open_record(path, komi)

        self.reading.start(
            read, on_done, lambda error: show_problem(self, "The game was not opened", error_text(error))
        )

    def shutdown(self) -> None:
        super().shutdown()
        self.reading.cancel()

    def _receive(self, network: LoadedNetwork | UntrustedCodeError) -> None:
        if isinstance(network, UntrustedCodeError):
            self.show_empty(
                "This run's game is its own code", str(network), ("Trust it and go on", self._trust)
            )
            return
        first = self.network is None
        if self.network is None or not network.same_as(self.network):
            self.network = network
        self.use_network(self.network, first)

    def _trust(self) -> None:
        self.state.run.edit(trusted=True)
        self.invalidate()
