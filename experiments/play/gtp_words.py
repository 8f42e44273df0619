"""The arguments of GTP commands. A bad one is a "syntax error", as the protocol words it."""

import math

from ...engines.errors import InputError
from ...engines.games.game import Game

COLOURS = {"b": 1, "black": 1, "w": -1, "white": -1}


def parse_vertex(word: str, game: Game) -> int:
    try:
        return game.parse_move(word)
    except InputError as error:
        raise InputError(f"syntax error: {error}") from None


def parse_colour(colour: str) -> int:
    if colour.lower() not in COLOURS:
        raise InputError(f"syntax error: {colour[:20]!r} is not a colour")
    return COLOURS[colour.lower()]


def parse_number(word: str) -> float:
    try:
        if math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    raise InputError(f"syntax error: {word[:20]!r} is not a number")


def parse_whole(word: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 10):
        raise InputError(f"syntax error: {word[:20]!r} is not a whole number")
    return int(word)
