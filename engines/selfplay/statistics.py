"""What the stream of self-play games says about itself: how they go, how varied they are, and when to resign."""

from collections import deque

import numpy as np

from .records import NEVER_RESIGN, RESIGNED, Games

_RECENT_GAMES = 500
_RESIGN_GAMES, _LEAST_RESIGN_GAMES = 2500, 100
_FALSE_RESIGNATIONS = 0.05
_BOLDEST_THRESHOLD = -0.5
_COLLAPSED = 0.25


class GameStatistics:
    def __init__(self, resign: bool) -> None:
        self.lows: deque[float] = deque(maxlen=_RESIGN_GAMES)
        """From each game that was played out: the worst value seen by a side that did not lose."""
        self._resign = resign
        self._recent: deque[int] = deque(maxlen=_RECENT_GAMES)

    @property
    def resign_below(self) -> float:
        if not self._resign or len(self.lows) < _LEAST_RESIGN_GAMES:
            return NEVER_RESIGN
        return min(_BOLDEST_THRESHOLD, float(np.quantile(self.lows, _FALSE_RESIGNATIONS, method="lower")))

    @property
    def distinct(self) -> float:
        """The share of recent games that repeat no other."""
        return len(set(self._recent)) / len(self._recent)

    @property
    def collapsed(self) -> bool:
        return len(self._recent) == _RECENT_GAMES and self.distinct < _COLLAPSED

    def add(self, games: Games) -> dict[str, float]:
        """Take in one step's games and return their metrics."""
        if not len(games):
            return {}
        for index in range(len(games))[-_RECENT_GAMES:]:
            self._recent.append(hash(games.moves[games.span(index)].tobytes()))
        metrics = {
            "games/length": games.lengths.mean(),
            "games/draw_rate": (games.scores == 0).mean(),
            "games/first_player_rate": (games.scores > 0).mean(),
            "games/distinct_rate": self.distinct,
        }
        if self._resign:
            for index in np.flatnonzero(games.played_on).tolist():
                self.lows.append(_lowest_hope(games.values[games.span(index)], games.scores[index]))
            metrics["games/resign_rate"] = (games.endings == RESIGNED).mean()
            if (threshold := self.resign_below) != NEVER_RESIGN:
                metrics["games/resign_threshold"] = threshold
        return {name: float(value) for name, value in metrics.items()}


def _lowest_hope(values: np.ndarray, score: float) -> float:
    first, second = values[0::2], -values[1::2]
    hopes = np.concatenate([first if score >= 0 else [], second if score <= 0 else [], [1.0]])
    return float(np.nanmin(hopes))
