"""The arena: a new checkpoint plays earlier ones and fixed opponents, for its Elo and for the gate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..games.game import Game
from .checkpoint import Checkpoint
from .elo import Match, ratings
from .inference import Evaluator
from .players import (
    Player,
    RandomPlayer,
    SearchPlayer,
    match_points,
    play_match,
    rollout_player,
    varied_openings,
)
from .presets import Plan
from .records import RANDOM, ROLLOUTS, Games

ROLLOUT_ELO = 1000
_OUTCLASSED = 0.95
"""A fixed opponent retires once it concedes this score twice running, as its games then say nothing."""
_STALL_MATCHES = 4


class Shelf(Protocol):
    """Where a run's checkpoints are kept."""

    def steps(self) -> list[int]: ...

    def load(self, step: int | None = None) -> Checkpoint: ...


class Arena:
    def __init__(
        self,
        game: Game,
        plan: Plan,
        shelf: Shelf,
        evaluator_for: Callable[[Checkpoint], Evaluator],
        matches: Sequence[Match] = (),
    ) -> None:
        self.matches = list(matches)
        """Players are steps, or RANDOM and ROLLOUTS."""
        self._game, self._plan, self._shelf, self._evaluator_for = game, plan, shelf, evaluator_for

    @property
    def rated(self) -> list[int]:
        return sorted({match.player for match in self.matches})

    @property
    def stalled(self) -> bool:
        """Whether the last few checkpoints did no better than even against ones of about half their age."""
        distant = [match for match in self.matches if 0 < match.opponent < 0.7 * match.player][
            -_STALL_MATCHES:
        ]
        points, games = sum(match.points for match in distant), sum(match.games for match in distant)
        return len(distant) == _STALL_MATCHES and points <= games / 2

    def rate(
        self, checkpoint: Checkpoint, champion: int | None, abandon: Callable[[], bool]
    ) -> tuple[dict[str, float], Games] | None:
        """Play a round of matches and return its metrics and games, or None if it was abandoned."""
        step, plan = checkpoint.step, self._plan
        random = np.random.default_rng([plan.random_state, step])
        player = SearchPlayer(self._evaluator_for(checkpoint), plan.arena_simulations)
        metrics, matches, played = {}, [], []
        for role, opponent in self._opponents(step, champion).items():
            pairs = (plan.arena_games + 1) // 2
            if champion is not None and role != "best":
                pairs = min(pairs, 10)
            openings = varied_openings(self._game, pairs, random)
            games = play_match(player, self._player(opponent, step), openings, abandon)
            if games is None:
                return None
            matches.append(Match(step, opponent, match_points(games), len(games)))
            played.append(
                replace(games, steps=games.steps + step, opponents=np.full_like(games.steps, opponent))
            )
            metrics[f"arena/score_vs_{role}"] = match_points(games) / len(games)
        self.matches += matches
        # Random moves lose nearly every game from the start, which ties a rating down only loosely.
        anchor, base = (ROLLOUTS, ROLLOUT_ELO) if plan.rollouts else (RANDOM, 0)
        elo, low, high = (base + each for each in ratings(self.matches, anchor)[step])
        metrics |= {"arena/elo": elo, "arena/elo_low": low, "arena/elo_high": high}
        return metrics, Games.join(played)

    def _opponents(self, step: int, champion: int | None) -> dict[str, int]:
        fixed = {"random": RANDOM, "rollouts": ROLLOUTS} if self._plan.rollouts else {"random": RANDOM}
        opponents = {role: name for role, name in fixed.items() if not self._outclassed(name)}
        earlier = sorted(set(self.rated).intersection(self._shelf.steps()))
        candidates = {} if champion is None else {"best": champion}
        if earlier:
            candidates |= {
                "previous": earlier[-1],
                "older": min(earlier, key=lambda old: abs(old - step / 2)),
            }
        for role, name in candidates.items():
            if name not in opponents.values():
                opponents[role] = name
        return opponents or {"random": RANDOM}

    def _outclassed(self, opponent: int) -> bool:
        scores = [match.points / match.games for match in self.matches if match.opponent == opponent]
        return len(scores) >= 2 and min(scores[-2:]) >= _OUTCLASSED

    def _player(self, opponent: int, seed: int) -> Player:
        if opponent == RANDOM:
            return RandomPlayer(seed)
        if opponent == ROLLOUTS:
            return rollout_player(self._game, self._plan.rollouts, seed)
        return SearchPlayer(self._evaluator_for(self._shelf.load(opponent)), self._plan.arena_simulations)
