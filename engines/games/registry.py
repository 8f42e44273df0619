"""The games by name. Importing this loads none of them, and no numba."""

import importlib
import inspect
from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError
from ..user_code import load_user_code

if TYPE_CHECKING:
    from .game import Game


class Entry(NamedTuple):
    """A built-in game, which lives in the module of its name."""

    class_name: str
    title: str
    sizes: range | None = None
    """The board sizes on offer, if there is a choice."""


GAMES = {
    "go": Entry("Go", "Go", range(5, 20)),
    "connect4": Entry("ConnectFour", "Connect Four"),
    "gomoku": Entry("Gomoku", "Gomoku", range(5, 20)),
    "othello": Entry("Othello", "Othello", range(4, 11, 2)),
    "tictactoe": Entry("TicTacToe", "Tic-tac-toe"),
}

_rules_by_name: dict[str, type] = {}


def option_problems(name: str, board_size: int | None, komi: float | None) -> dict[str, str]:
    """What is wrong with these settings, as far as can be told without loading the game."""
    if name not in GAMES:
        choices = ", ".join(GAMES)
        return {} if ":" in name else {"game": f"must be one of {choices}, or module:Class, not {name!r}."}
    title, sizes, problems = GAMES[name].title, GAMES[name].sizes, {}
    if board_size is not None and not sizes:
        problems["board_size"] = f"{title} has one board size, so leave this empty."
    elif board_size is not None and sizes and board_size not in sizes:
        even = "even and " if sizes.step == 2 else ""
        problems["board_size"] = f"must be {even}from {sizes[0]} to {sizes[-1]} for {title}."
    if komi is not None and name != "go":
        problems["komi"] = f"{title} has no komi, so leave this empty."
    return problems


def make_game(name: str, board_size: int | None = None, komi: float | None = None) -> "Game":
    """A built-in game, or a user's `module:Class`. Options that are given go to the class's constructor."""
    from .game import Game

    for key, problem in option_problems(name, board_size, komi).items():
        raise InputError(f"{key}: {problem}")
    if name in GAMES:
        cls = getattr(importlib.import_module(f".{name}", __package__), GAMES[name].class_name)
    else:
        cls = load_user_code(name)
    if not (isinstance(cls, type) and issubclass(cls, Game)):
        raise InputError(f"{name} is not a subclass of sapwood.engines.games.game.Game.")
    given = {"board_size": board_size, "komi": komi}
    options = {key: value for key, value in given.items() if value is not None}
    try:
        inspect.signature(cls).bind(**options)
    except TypeError as error:
        raise InputError(f"Cannot make {name} from these settings: {error}.") from None
    game = cls(**options)  # pyright: ignore[reportArgumentType]
    game.name, game.title = name, game.title or cls.__name__
    _check(game)
    return game


def _check(game: "Game") -> None:
    from .rules import MAX_CELLS, REQUIRED_METHODS

    rules = type(game.rules)
    if not getattr(rules, "_fields", None):
        raise InputError(f"The rules of {game.name} must be a NamedTuple with at least one field.")
    if missing := [method for method in REQUIRED_METHODS if not hasattr(rules, method)]:
        raise InputError(f"The rules of {game.name} lack these methods: {', '.join(missing)}.")
    if game.cells > MAX_CELLS:
        raise InputError(f"The board of {game.name} has more than {MAX_CELLS} cells.")
    # numba tells NamedTuples apart by name, and would silently run the other game's rules.
    if (other := _rules_by_name.setdefault(rules.__name__, rules)) is not rules:
        raise InputError(f"{other.__module__} has rules called {rules.__name__} too. Rename the class.")
