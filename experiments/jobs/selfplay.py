"""The job of a self-play run."""

from typing import TYPE_CHECKING

from ...engines.selfplay.settings import SelfPlaySettings

if TYPE_CHECKING:
    from ...engines.selfplay.checkpoint import Checkpoint
    from ..config import RunConfig
    from ..context import RunContext
    from ..run import Run


def check(config: "RunConfig") -> None:
    from ..selfplay.training import prepare

    settings = config.section(SelfPlaySettings)
    prepare(settings)
    if settings.device in ("cuda", "mps"):
        from ...engines.selfplay.network import choose_device

        choose_device(settings.device)


def run(context: "RunContext") -> None:
    from ..selfplay.training import train

    train(context)


def model_at(run: "Run", step: int | None) -> "Checkpoint":
    """The kept checkpoint at or before the step."""
    from ..control import UntrustedCodeError
    from ..selfplay.networks import Networks

    checkpoint = Networks(run.folder).load(step)
    # The network's own header names the game, and in an imported run it need not match the settings.
    if ":" in checkpoint.design.game and not run.record.trusted:
        raise UntrustedCodeError(
            f"Run {run.id} was imported, and its game is this code: {checkpoint.design.game}."
        )
    return checkpoint


def seed_fork(parent: "Run", step: int, child: "Run") -> int:
    """The child inherits the network, its ratings and its games. Its optimiser and replay buffer start empty."""
    from ..selfplay.games import GameStore, read_games
    from ..selfplay.keeping import read_matches, write_matches
    from ..selfplay.networks import Networks

    networks = Networks(parent.folder)
    step = networks.pin(step)
    networks.copy_to(Networks(child.folder), step)
    write_matches(child.folder, [match for match in read_matches(parent.folder) if match.player <= step])
    most = child.config.section(SelfPlaySettings).kept_games
    GameStore(child.folder, most, read_games(parent.folder), step).write()
    return step
