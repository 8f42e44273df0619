"""A match between two contenders, a game at a time, and what it says of their strength."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...engines.games.game import Game, Position
from ...engines.selfplay.elo import match_rating
from ...engines.selfplay.players import varied_openings
from .players import Concession, Contender
from .positions import result_code
from .record import record_of
from .sgf_records import save_record


@dataclass(frozen=True)
class MatchGame:
    player: str
    opponent: str
    side: int
    """The player's colour: 1 if it moves first, or -1."""
    end: Position
    winner: int
    """1, -1, or 0 for a draw."""
    concession: str = ""

    @property
    def outcome(self) -> int:
        """1 if the player won, and -1 if its opponent did."""
        return self.winner * self.side


def play_games(
    game: Game,
    player: Contender,
    opponent: Contender,
    games: int,
    seed: int = 0,
    jobs: int = 1,
    progress: Callable[[int, int], object] = lambda number, moves: None,
) -> Iterator[MatchGame]:
    """Yield each game as it ends. Each opening is played twice, with the colours swapped.

    After each move, `progress` is told the game's number and length, from that game's thread.
    """
    openings = varied_openings(game, (games + 1) // 2, np.random.default_rng(seed))
    abandoned, own, programs = threading.Event(), threading.local(), ExitStack()

    def play(index: int) -> MatchGame:
        position, side = openings[index // 2], -1 if index % 2 else 1
        heading = player.name, opponent.name, side
        if not hasattr(own, "players"):
            own.players = [programs.enter_context(each.enter(seed + index)) for each in (player, opponent)]
        while not (position.finished or len(position.moves) >= game.max_moves or abandoned.is_set()):
            try:
                move, _ = own.players[position.player != side].choose([position])[0]
            except Concession as concession:
                return MatchGame(*heading, position, -position.player, str(concession))
            position = position.play(move)
            progress(index + 1, len(position.moves))
        return MatchGame(*heading, position, int(np.sign(position.score)))

    pool = ThreadPoolExecutor(jobs)
    try:
        for finished in as_completed([pool.submit(play, index) for index in range(games)]):
            yield finished.result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
        programs.close()


def game_text(game: MatchGame) -> str:
    rules = game.end.game
    how = game.concession or (f"{abs(game.end.score):g}" if rules.counts_points and game.winner else "")
    verdict = ("drew", "won", "lost")[game.outcome] + (f" by {how}" if how else "")
    return f"{verdict} as {rules.player_name(game.side)}, {len(game.end.moves)} moves"


def match_facts(games: Sequence[MatchGame]) -> dict[str, Any]:
    """From the player's side. The Elo interval is at 95%."""
    outcomes, rules = [game.outcome for game in games], games[0].end.game
    points = outcomes.count(1) + outcomes.count(0) / 2
    rating = match_rating(points, len(games))
    return {
        "player": games[0].player,
        "opponent": games[0].opponent,
        "games": len(games),
        "distinct_games": len({game.end.moves for game in games}),
        "wins": outcomes.count(1),
        "draws": outcomes.count(0),
        "losses": outcomes.count(-1),
        "forfeits": sum(game.concession.startswith("forfeit") for game in games),
        "wins_as": {
            rules.player_name(side): sum(game.side == side == game.winner for game in games)
            for side in (1, -1)
        },
        "score": points / len(games),
        "elo": round(rating.elo),
        "elo_interval": [round(rating.low), round(rating.high)],
    }


def match_text(games: Sequence[MatchGame]) -> str:
    facts = match_facts(games)
    colours = " and ".join(f"{wins} as {name}" for name, wins in facts["wins_as"].items())
    forfeits = f" {facts['forfeits']} were forfeited by an illegal move." if facts["forfeits"] else ""
    return (
        "{player} against {opponent}: won {wins}, drew {draws}, lost {losses} ({score:.1%}).\n"
        "Elo {elo:+}, from {elo_interval[0]:+} to {elo_interval[1]:+} at 95%.\n"
        "Won {colours}. {distinct_games} of the {games} games were distinct.".format(colours=colours, **facts)
        + forfeits
    )


def save_game(game: MatchGame, folder: Path) -> Path:
    """Write it as SGF under the first free number, so that an earlier match's games stay."""
    last, (black, white) = record_of(game.end), (game.player, game.opponent)[:: game.side]
    result = result_code(game.end.score)
    if game.concession:
        result = f"{'B' if game.winner == 1 else 'W'}+{game.concession[0].upper()}"
    last.past()[0].details = {"black": black, "white": white, "result": result}
    number = 1
    while (path := folder / f"game-{number:03}.sgf").exists():
        number += 1
    save_record(last, path)
    return path
