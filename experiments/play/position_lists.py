"""Files of positions to analyse."""

from pathlib import Path

from ...engines.errors import InputError
from ...engines.games.game import Game, Position
from .sgf_records import open_record

LARGEST_FILE = 10_000_000


def read_positions(path: Path, game: Game) -> list[Position]:
    """The main line of an SGF game, or a position for each line of moves. An empty line among them is the start."""
    if path.suffix.lower() == ".sgf":
        return [turn.position for turn in open_record(path, game.komi).line()]
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise InputError(f"{path.name} is over {LARGEST_FILE // 1_000_000} MB. Split it.")
    positions = []
    for number, line in enumerate(content.decode("utf-8-sig", "replace").rstrip().splitlines(), 1):
        try:
            positions.append(game.position(line))
        except InputError as error:
            raise InputError(f"{path.name}, line {number}: {error}") from None
    if not positions:
        raise InputError(f"{path.name} is empty. Put a list of moves on each line.")
    return positions
