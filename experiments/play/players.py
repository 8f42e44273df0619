"""Who can play in a match: checkpoints, the engine's fixed opponents, and GTP programs."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass

from ...engines.errors import InputError
from ...engines.games.game import Game, Position
from ...engines.selfplay.inference import make_evaluator
from ...engines.selfplay.players import Player, RandomPlayer, SearchPlayer, rollout_player
from ..run import Run
from .gtp_client import GtpClient, GtpRefusal
from .networks import LoadedNetwork, open_network
from .thinker import Thinker

_ROLLOUTS = 1000
_FORMS = 'An opponent is RUN, RUN@STEP, @STEP, random, rollout, rollout:N or "gtp:COMMAND".'


class Concession(Exception):
    """A player lost without the game being played out. The message is "resignation" or "forfeit", and why."""


@dataclass(frozen=True)
class Contender:
    name: str
    enter: Callable[[int], AbstractContextManager[Player]]
    """Given a seed, makes a player for one thread."""


class GtpPlayer:
    def __init__(self, client: GtpClient, game: Game) -> None:
        self._client, self._game = client, game
        client.ask(f"boardsize {game.columns}")
        if game.komi is not None:
            client.ask(f"komi {game.komi:g}")
        self._cleans_up = {"kgs-genmove_cleanup", "undo"} <= set(client.ask("list_commands").split())
        self._told: tuple[int, ...] | None = None

    def choose(self, positions: Sequence[Position]) -> list[tuple[int, float]]:
        return [(self._choose(position), math.nan) for position in positions]

    def _choose(self, position: Position) -> int:
        game, ask, colour = self._game, self._client.ask, "b" if position.player == 1 else "w"
        told, self._told = self._told, None
        if told is None or position.moves[: len(told)] != told:
            ask("clear_board")
            told = ()
        for ply in range(len(told), len(position.moves)):
            ask(f"play {'bw'[ply % 2]} {game.move_text(position.moves[ply])}")
        answer = ask(f"genmove {colour}").lower()
        if answer == "pass" and self._cleans_up and game.name == "go":
            # Every stone on the board counts here, so a pass must wait until dead ones are taken.
            ask("undo")
            answer = ask(f"kgs-genmove_cleanup {colour}").lower()
        if answer == "resign":
            raise Concession("resignation")
        with suppress(InputError):
            if (move := game.parse_move(answer)) in position.legal_moves:
                self._told = (*position.moves, move)
                return move
        raise Concession(f"forfeit, as {answer[:20]!r} is not legal")


def network_contender(run: Run, network: LoadedNetwork, simulations: int) -> Contender:
    Thinker(network, network.game.start()).check_room(simulations)
    return Contender(
        f"{run.record.name}@{network.step}",
        lambda _: nullcontext(SearchPlayer(make_evaluator(network.checkpoint), simulations)),
    )


def contender_named(text: str, ours: Run, network: LoadedNetwork, simulations: int) -> Contender:
    """An opponent for `network`, which is a checkpoint of `ours`."""
    game, (kind, _, detail) = network.game, text.partition(":")
    if kind == "gtp":
        return _gtp_contender(detail, game)
    if text == "random":
        return Contender(text, lambda seed: nullcontext(RandomPlayer(seed)))
    if kind in ("rollout", "rollouts"):
        count = _count(detail) if detail else _ROLLOUTS
        Thinker(network, game.start()).check_room(count)
        return Contender(f"rollout:{count}", lambda seed: nullcontext(rollout_player(game, count, seed)))
    name, at, step = text.rpartition("@")
    if not (at and step.isdecimal()):
        name, step = text, ""
    try:
        run = ours if step and not name else ours.workspace.run(name)
    except InputError as error:
        raise InputError(f"{error} {_FORMS}") from None
    other = open_network(run, _count(step) if step else None)
    if refusal := other.refusal(game):
        raise InputError(f"{run.record.name} cannot play this match. {refusal}")
    return network_contender(run, other, simulations)


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 12:
        raise InputError(f"{text[:20]!r} is not a whole number. {_FORMS}")
    return int(text)


def _gtp_contender(command: str, game: Game) -> Contender:
    @contextmanager
    def enter(_: int) -> Iterator[Player]:
        with GtpClient(command) as client:
            yield GtpPlayer(client, game)

    with GtpClient(command, patience=120) as client:
        name = client.program
        with suppress(GtpRefusal):
            name = f"{client.ask('name')} {client.ask('version')}"
    return Contender(" ".join(name.split())[:60], enter)
