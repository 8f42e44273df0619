"""A game's rules as compiled code sees them: a NamedTuple of its parameters, with the methods of `Rules`.

numba cannot cache a kernel that is handed another kernel, but it can cache one that finds the rules through
the type of an argument. So kernels take a `rules` tuple and call its methods, which are compiled on demand.

A state is an int8 array. It starts with the board, row by row from the top: FIRST, SECOND or 0 in each cell.
The game keeps what it likes in the bytes that follow. Players alternate strictly, so a pass is a move.
"""

import inspect
from typing import Any, Protocol

import numpy as np
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, overload_method

from ..jit import kernel

FIRST, SECOND = 1, -1
MAX_CELLS = 1024
CELL_KEYS = np.random.default_rng(0).integers(1, 1 << 62, MAX_CELLS)

as_int: Any = np.int64
"""numba compiles a function again for each width of integer, and for each constant, that it is called with."""


class Rules(Protocol):
    """The first four methods are required. A game that leaves out any other gets the one written here."""

    def play(self, state: np.ndarray, player: int, move: int, earlier: np.ndarray) -> None:
        """Make `player`'s move in place. `earlier` has the `board_key` of every position so far."""
        ...

    def legal_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        """Fill the start of `moves` and return how many there are: at least one in an unfinished game."""
        ...

    def finished(self, state: np.ndarray, player: int) -> bool:
        """Whether the game is over, with `player` next to move."""
        ...

    def score(self, state: np.ndarray) -> float:
        """The first player's lead if the game ended here. Its sign is the result, and 0 a draw."""
        ...

    def sensible_moves(self, state: np.ndarray, player: int, moves: np.ndarray) -> int:
        """As `legal_moves`, but only those worth searching: again at least one."""
        return self.legal_moves(state, player, moves)

    def foresee(self, state: np.ndarray, player: int) -> int:
        """1 or -1 if `player`, to move in an unfinished game, is certain to win or lose. Otherwise 0."""
        return 0

    def features(self, state: np.ndarray, player: int, planes: np.ndarray) -> None:
        """Set `planes[cell, 3 + k]` to 0 or 1 for each of the game's `feature_names`. Mind the symmetries."""
        return

    def ownership(self, state: np.ndarray, owners: np.ndarray) -> None:
        """Set `owners[cell]` to the player for whom the cell would count if the game ended here, or 0."""
        for cell in range(len(owners)):
            owners[cell] = state[cell]


REQUIRED_METHODS = ("play", "legal_moves", "finished", "score")


def _expose(name: str) -> None:
    default = getattr(Rules, name)

    def find(rules: Any, *arguments: Any) -> Any:
        return getattr(rules.instance_class, name, default)

    # numba binds a call's arguments to this signature.
    find.__signature__ = inspect.signature(default)  # pyright: ignore[reportFunctionMemberAccess]
    options: dict[str, Any] = {"strict": False, "jit_options": {"_nrt": True, "error_model": "numpy"}}
    overload_method(types.BaseNamedTuple, name, **options)(find)


class _FieldsFirst(AttributeTemplate):
    """The methods are seen on every NamedTuple in the process, where they must not hide a field of the same name."""

    def generic_resolve(self, kind: Any, name: str) -> Any:
        return kind[kind.fields.index(name)] if name in kind.fields else None


# numba tries these two classes' templates before those of their base.
for _kind in (types.NamedTuple, types.NamedUniTuple):
    infer_getattr(type("_FieldsFirst", (_FieldsFirst,), {"key": _kind}))
for _name in (*REQUIRED_METHODS, "sensible_moves", "foresee", "features", "ownership"):
    _expose(_name)


@kernel(_nrt=False)
def board_key(state: np.ndarray, cells: int) -> int:
    """A hash of the board that is a sum over cells, so that a move's effect on it can be worked out."""
    key = 0
    for cell in range(cells):
        key += state[cell] * CELL_KEYS[cell]
    return key
