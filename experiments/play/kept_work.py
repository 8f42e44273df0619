"""What a person has on a tab's board, kept with the run so that it outlasts the tab and the window.

The files' names start with a dot, which leaves them out of the run's archives.
"""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from ...engines.files import write_whole
from .contest import Contest
from .positions import open_to
from .record import Turn

if TYPE_CHECKING:
    from ...engines.games.game import Game
    from ..run import Run

_CONTEST, _STUDY = ".play.json", ".search.json"


class _Turn(msgspec.Struct, array_like=True):
    parent: int
    move: int | None
    player: int
    board: list[Literal[-1, 0, 1]] | None
    """Given where the rules and `move` do not make it."""
    value: float | None
    comment: str


class _Work(msgspec.Struct):
    version: Literal[1]
    rows: int
    komi: float | None
    details: dict[str, str]
    turns: list[_Turn]
    """Parents first."""
    current: int
    contest: tuple[Literal[-1, 1], int, int, bool] | None
    """The rest of a Contest's fields."""


def keep_study(run: Run, turn: Turn) -> None:
    _write(run, _STUDY, turn, None)


def kept_study(run: Run, game: Game) -> Turn | None:
    found = _read(run, _STUDY, game)
    return found and found[0]


def keep_contest(run: Run, contest: Contest) -> None:
    _write(run, _CONTEST, contest.end, (contest.person, contest.step, contest.simulations, contest.resigned))


def kept_contest(run: Run, game: Game) -> Contest | None:
    found = _read(run, _CONTEST, game)
    return Contest(found[0], *found[1]) if found and found[1] else None


def _write(run: Run, name: str, current: Turn, contest: tuple | None) -> None:
    turns = [current.past()[0]]
    for turn in turns:
        turns.extend(turn.children)
    places: dict[Turn | None, int] = {None: -1} | {turn: place for place, turn in enumerate(turns)}
    stored = [
        _Turn(
            places[turn.parent],
            turn.move,
            turn.position.player,
            None if turn.parent and turn.position.previous else turn.position.board.ravel().tolist(),
            turn.value,
            turn.comment,
        )
        for turn in turns
    ]
    game = current.position.game
    work = _Work(1, game.rows, game.komi, turns[0].details, stored, places[current], contest)
    write_whole(run.folder / name, msgspec.json.encode(work), sync=False)


def _read(run: Run, name: str, game: Game) -> tuple[Turn, tuple | None] | None:
    try:
        work = msgspec.json.decode((run.folder / name).read_bytes(), type=_Work)
        return _turns(work, game)[work.current], work.contest
    except FileNotFoundError:
        return None
    except (ValueError, IndexError) as error:
        # An edit to a user's own game can make its moves illegal, which must not shut the tab for good.
        logging.getLogger(__name__).warning("%s was not restored: %s", run.folder / name, error)
        return None


def _turns(work: _Work, game: Game) -> list[Turn]:
    if game.name == "go" and (work.rows, work.komi) != (game.rows, game.komi):
        from .sgf_records import any_go

        game = any_go(work.rows, work.komi)
    turns: list[Turn] = []
    for stored in work.turns:
        if stored.board is None and stored.move is not None:
            position = open_to(turns[stored.parent].position, -stored.player).play(stored.move)
        else:
            position = game.setup(np.array(stored.board), stored.player)
        turn = (
            turns[stored.parent].add(position, stored.move) if turns else Turn(position, details=work.details)
        )
        turn.value, turn.comment = stored.value, stored.comment
        turns.append(turn)
    return turns
