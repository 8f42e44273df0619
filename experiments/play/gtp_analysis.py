"""Leela Zero's analysis commands: what they ask for, and the lines that answer them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from ...engines.errors import InputError
from ...engines.games.game import Position
from .gtp_words import COLOURS, parse_colour, parse_vertex, parse_whole
from .report import NodeReport, win_share

RESIGN = -1
"""Stands for resigning among the moves to avoid."""

_USAGE = "[colour] [interval N] [minmoves N] [allow|avoid colour vertex,vertex depth]..."
_MOST_CANDIDATES = 30


class Restriction(NamedTuple):
    player: int
    moves: set[int]
    """Those that it rules out."""
    depth: int
    """It holds for this many moves from the root, counting both sides'."""
    allows: bool


@dataclass
class Request:
    player: int
    interval: float = math.inf
    """Seconds between lines."""
    least_moves: int = 0
    restrictions: list[Restriction] = field(default_factory=list)

    def barred(self, player: int, depth: int) -> set[int]:
        """A move is barred if any `avoid` names it, or if there is an `allow` and none names it."""
        holding = [each for each in self.restrictions if each.player == player and depth < each.depth]
        unnamed = [each.moves for each in holding if each.allows] or [set()]
        return set.intersection(*unnamed).union(*(each.moves for each in holding if not each.allows))


def parse_request(words: Sequence[str], position: Position) -> Request:
    request, rest = Request(position.player, interval=1), [word.lower() for word in words]
    while rest:
        word = rest.pop(0)
        if word in COLOURS:
            request.player = COLOURS[word]
        elif word.isdigit() or (word == "interval" and rest):
            request.interval = parse_whole(rest.pop(0) if word == "interval" else word) / 100
        elif word == "minmoves" and rest:
            request.least_moves = parse_whole(rest.pop(0))
        elif word in ("allow", "avoid") and len(rest) >= 3:
            colour, vertices, depth, *rest = rest
            moves, allows = _parse_vertices(vertices, position), word == "allow"
            if allows:
                # Passing stays open unless it is avoided by name.
                moves = set(range(position.game.move_count - position.game.can_pass)) - moves
            request.restrictions.append(Restriction(parse_colour(colour), moves, parse_whole(depth), allows))
        else:
            raise InputError(f"syntax error: expected {_USAGE}")
    return request


def _parse_vertices(text: str, position: Position) -> set[int]:
    """A list such as `a1,c3:d5,pass,resign`, in which two corners stand for a rectangle."""
    game, moves = position.game, set[int]()
    for item in text.split(","):
        first, colon, last = item.partition(":")
        if not colon:
            moves.add(RESIGN if item == "resign" else parse_vertex(item, game))
            continue
        one, other = (game.move_cell(position, parse_vertex(corner, game)) for corner in (first, last))
        if not (one and other):
            raise InputError(f"syntax error: {item[:20]!r} is not two corners of a rectangle")
        rows, columns = (range(min(ends), max(ends) + 1) for ends in zip(one, other, strict=True))
        moves.update(game.cell_move(*cell) for cell in product(rows, columns))
    return moves


def analysis_lines(report: NodeReport, least_moves: int) -> list[str]:
    """One line, whose rates are in hundredths of a percent, or none if there is no move to list."""
    text, entries = report.position.game.move_text, []
    rows = [row for rank, row in enumerate(report.rows) if row.visits or rank < least_moves]
    for order, row in enumerate(rows[: max(_MOST_CANDIDATES, least_moves)]):
        share = min(1.0, max(0.0, win_share(row.result)))
        doubt = 1.96 * math.sqrt(share * (1 - share) / row.visits) if row.visits else share
        entries.append(
            f"info move {text(row.move)} visits {row.visits} winrate {round(share * 1e4)} "
            f"prior {round(row.prior * 1e4)} lcb {round(max(0.0, share - doubt) * 1e4)} order {order} "
            f"pv {' '.join(map(text, row.line))}"
        )
    return [" ".join(entries)] if entries else []
