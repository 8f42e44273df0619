"""The actor: it plays many games against itself in step, so that their leaves make one batch."""

import time
from typing import NamedTuple

import numpy as np

from ..games.game import Game
from ..games.rules import Rules
from ..jit import kernel
from .inference import Evaluator
from .presets import Plan
from .records import CUT_SHORT, NEVER_RESIGN, PLAYED_OUT, RESIGNED, UNFINISHED, Games
from .root import CANDIDATE, SEAT, Style, Table, seed_kernels, steer
from .search import Search

PLAYED_ON_SHARE = 0.1
"""These games never resign, to show how often resigning would have been a mistake."""

_WATCHED_MOVES_A_SECOND = 3
_CACHE_BYTES = 24 << 20
_REUSE_ROOM = 3
"""A tree holds this many moves' worth of simulations. A subtree too large to carry on with is dropped."""


class _Played(NamedTuple):
    """One game, with the fields that `Games` has columns for."""

    opening: int
    score: float
    ending: int
    played_on: bool
    moves: np.ndarray
    values: np.ndarray
    policies: np.ndarray


def games_in_step(plan: Plan, game: Game, gpu: bool) -> int:
    """A CPU is nearly as fast on a small batch, and with fewer games at once each is learned from sooner."""
    on_cpu = 64 if game.move_count <= 16 else 24 if game.move_count <= 128 else 6
    return plan.parallel_games or (512 if gpu else on_cpu)


def tree_bytes(plan: Plan, game: Game) -> int:
    """Roughly the memory that one game in step takes."""
    return _REUSE_ROOM * plan.simulations * (game.state_size + 2 * game.cells + 10 * game.move_count + 56)


class Actor:
    """Use it in the thread that made it, which is the one whose random numbers it seeds."""

    def __init__(self, game: Game, plan: Plan, evaluator: Evaluator, *, games: int, seed: int) -> None:
        self.step = 0
        """That of the checkpoint in use, which finished games are stamped with."""
        self.resign_below = NEVER_RESIGN
        self.simulations = 0
        self.search = Search(
            game,
            evaluator,
            trees=games,
            capacity=_REUSE_ROOM * plan.simulations,
            exploration=plan.exploration,
            cache_bytes=_CACHE_BYTES,
        )
        self._game, self._plan, self._start = game, plan, game.start()
        self._style = Style(*(kind(getattr(plan, name)) for name, kind in Style.__annotations__.items()))
        self._table = Table(
            np.zeros(games, SEAT),
            np.zeros((games, game.move_count), CANDIDATE),
            np.zeros((games, game.max_moves), np.int16),
            np.zeros((games, game.max_moves), np.float32),
            np.zeros((games, game.max_moves, game.move_count), np.uint8),
        )
        self._featured: _Played | None = None
        self._featured_since = time.monotonic()
        self._random = np.random.default_rng(seed)
        seed_kernels(self._random.integers(1 << 32))
        for tree in range(games):
            self._begin_game(tree)

    def play(self, seconds: float = 0.0, *, batches: int = 1) -> Games:
        """Play for at least this long and this many batches, and return the games that ended."""
        deadline, search, finished = time.monotonic() + seconds, self.search, []
        while batches > 0 or time.monotonic() < deadline:
            ended, asked = steer(self._style, search.forest, self._table)
            if ended:
                for tree in np.flatnonzero(self._table.seats["ending"] != UNFINISHED).tolist():
                    finished.append(self._game_so_far(tree))
                    if tree == 0 and self._featured is None:
                        self._featured = finished[-1]
                    self._begin_game(tree)
            search.step()
            self.simulations += asked
            batches -= 1
        return self._as_games(finished) if finished else Games.of()

    def featured_game(self) -> Games:
        """One game to watch as it is played. If it goes too fast to follow, the view lags behind it."""
        game = self._featured or self._game_so_far(0)
        shown = int((time.monotonic() - self._featured_since) * _WATCHED_MOVES_A_SECOND)
        if shown < len(game.moves):
            game = game._replace(opening=min(game.opening, shown), score=0.0, ending=UNFINISHED)
        elif self._featured and shown > len(game.moves) + 2 * _WATCHED_MOVES_A_SECOND:
            self._featured, self._featured_since = None, time.monotonic()
        moves, values, policies = game.moves[:shown], game.values[:shown], game.policies[:shown, :0]
        return self._as_games([game._replace(moves=moves, values=values, policies=policies)])

    def _as_games(self, rows: list[_Played]) -> Games:
        openings, scores, endings, played_on, moves, values, policies = zip(*rows, strict=True)
        return Games.of(
            lengths=[len(game) for game in moves],
            openings=openings,
            scores=scores,
            endings=endings,
            steps=self.step,
            played_on=played_on,
            moves=np.concatenate(moves),
            values=np.concatenate(values),
            policies=np.concatenate(policies),
        )

    def _begin_game(self, tree: int) -> None:
        opening = int(self._random.random() * (self._plan.random_opening + 1))
        resign_below = NEVER_RESIGN if self._random.random() < PLAYED_ON_SHARE else self.resign_below
        self._table.seats[tree] = 0
        seat = self._table.seats[tree]
        seat["opening"], seat["resign_below"], seat["ending"] = opening, resign_below, UNFINISHED
        self.search.plant(tree, self._start, 1, self._game.max_moves)

    def _game_so_far(self, tree: int) -> _Played:
        forest, table = self.search.forest, self._table
        seat, root = table.seats[tree], forest.nodes[tree, 0]
        length, player, ending = int(root["ply"]), int(root["player"]), int(seat["ending"])
        finished, score = _outcome(self._game.rules, forest.states[tree, 0], player)
        if ending == RESIGNED:
            score = -player
        elif ending == PLAYED_OUT and not finished:
            ending = CUT_SHORT
        opening = min(int(seat["opening"]), length)
        table.policies[tree, :opening] = 0
        played = (column[tree, :length].copy() for column in (table.moves, table.values, table.policies))
        return _Played(opening, score, ending, seat["resign_below"] == NEVER_RESIGN, *played)


@kernel
def _outcome(rules: Rules, state: np.ndarray, player: int) -> tuple[bool, float]:
    return rules.finished(state, player), rules.score(state)
