"""Players that choose moves in many positions at once, and matches between them."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from ..errors import InputError
from ..games.game import Game, Position
from ..games.rules import FIRST, SECOND
from .inference import Evaluator
from .records import CUT_SHORT, PLAYED_OUT, Games
from .rollouts import RolloutEvaluator
from .search import Search
from .simulation import best_branch
from .tree import mean_value

_EDGES_AT_ONCE = 1 << 22
_MOST_TREES = 128


class Player(Protocol):
    def choose(self, positions: Sequence[Position]) -> list[tuple[int, float]]:
        """A move for each unfinished position, and its value for the player to move (NaN if it has none)."""
        ...


class RandomPlayer:
    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)

    def choose(self, positions: Sequence[Position]) -> list[tuple[int, float]]:
        return [(_random_move(position, self._random), np.nan) for position in positions]


class SearchPlayer:
    """Plays the move that an `Analysis` of as many simulations would."""

    def __init__(self, evaluator: Evaluator, simulations: int, exploration: float | None = None) -> None:
        self._evaluator, self._simulations, self._exploration = evaluator, max(1, simulations), exploration
        self._search: Search | None = None

    def choose(self, positions: Sequence[Position]) -> list[tuple[int, float]]:
        if any(position.finished for position in positions):
            raise InputError("The game is over, so there is no move to choose.")
        choices = []
        while len(choices) < len(positions):
            search = self._search_for(positions[0].game, len(positions))
            group = positions[len(choices) :][: len(search.forest.trees)]
            for tree, position in enumerate(group):
                search.plant(tree, position, self._simulations)
            while search.step():
                pass
            for nodes, edges in zip(search.forest.nodes[: len(group)], search.forest.edges, strict=False):
                move = edges["move"][best_branch(nodes, edges, nodes[0])]
                choices.append((int(move), float(mean_value(nodes[0]))))
        return choices

    def _search_for(self, game: Game, positions: int) -> Search:
        capacity = self._simulations + 1
        trees = max(1, min(positions, _MOST_TREES, _EDGES_AT_ONCE // (capacity * game.move_count)))
        if self._search is None or self._search.game is not game or len(self._search.forest.trees) < trees:
            self._search = Search(
                game, self._evaluator, trees=trees, capacity=capacity, exploration=self._exploration
            )
        return self._search


def rollout_player(game: Game, simulations: int, seed: int = 0) -> SearchPlayer:
    return SearchPlayer(RolloutEvaluator(game, seed), simulations)


def _random_move(position: Position, random: np.random.Generator) -> int:
    """Any legal move, but a pass only if there is no other."""
    moves = [move for move in position.legal_moves if move != position.game.pass_move] or position.legal_moves
    return moves[random.integers(len(moves))]


def varied_openings(game: Game, count: int, random: np.random.Generator) -> list[Position]:
    """Unfinished positions after a few random moves: all different, if the game has that many."""
    start, found = game.start(), {}
    for attempt in range(8 * count):
        position = start
        # Two moves seldom decide a game. More are played only when two give too few positions.
        for _ in range(2 + attempt // (2 * count)):
            following = position.play(_random_move(position, random))
            position = position if following.finished else following
        found.setdefault(int(position.keys[-1]), position)
        if len(found) == count:
            break
    openings = list(found.values())
    return [openings[index % len(openings)] for index in range(count)]


def play_match(
    player: Player,
    opponent: Player,
    openings: Sequence[Position],
    abandon: Callable[[], bool] = lambda: False,
) -> Games | None:
    """Play each opening twice, once with each colour. None if `abandon` said to stop."""
    positions = [opening for opening in openings for _ in range(2)]
    lengths = [len(position.moves) for position in positions]
    colours = [FIRST, SECOND] * len(openings)
    values = [[np.nan] * length for length in lengths]
    limit = positions[0].game.max_moves
    while going := [
        i for i, position in enumerate(positions) if not position.finished and len(position.moves) < limit
    ]:
        if abandon():
            return None
        own = [index for index in going if positions[index].player == colours[index]]
        for mover, turns in ((player, own), (opponent, [index for index in going if index not in own])):
            for index, (move, value) in zip(turns, mover.choose([positions[i] for i in turns]), strict=True):
                values[index].append(value * positions[index].player)
                positions[index] = positions[index].play(move)
    return Games.of(
        lengths=[len(position.moves) for position in positions],
        openings=lengths,
        scores=[position.score for position in positions],
        endings=[PLAYED_OUT if position.finished else CUT_SHORT for position in positions],
        colours=colours,
        played_on=True,
        moves=[move for position in positions for move in position.moves],
        values=np.concatenate(values),
    )


def match_points(games: Games) -> float:
    """What the side named by `colours` scored: 1 for a win and a half for a draw."""
    return float((np.sign(games.scores) * games.colours + 1).sum() / 2)
