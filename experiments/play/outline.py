"""The part of a search tree that is worth drawing, and where each node of it goes.

Only nodes that are shown are ever read, so the work does not grow with the tree.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .report import PROOFS, MoveRow, Moves, NodeReport, count_text

if TYPE_CHECKING:
    from .thinker import Thinker

NODE_WIDTH, NODE_HEIGHT = 62, 20
COLUMN, ROW, MARGIN = 104, 25, 8
"""Pixels from one generation to the next, from one leaf to the next, and around the whole."""

_WIDEST_EDGE = 18
_BAD, _EVEN, _GOOD = (0xF0, 0x93, 0x4E), (0xE6, 0xE7, 0xE3), (0x5C, 0xB0, 0xEE)


@dataclass(frozen=True)
class Focus:
    """What to show of a tree."""

    rows: int = 12
    columns: int = 5
    """The room that is filled, unasked, with the most visited nodes."""
    opened: Mapping[Moves, int] = field(default_factory=dict)
    """How many children to show, for nodes that the user opened or closed."""
    kept: tuple[Moves, ...] = ()
    """Paths to show whatever their visits."""
    steady: bool = False
    """Order siblings by prior, so that they keep their places as a search goes on."""


@dataclass(eq=False)
class Branch:
    path: Moves
    name: str
    visits: int
    value: float | None
    """For the player to move at the root, so that a line keeps its colour. None before its first visit."""
    proven: int | None
    """From the root player's side too."""
    principal: bool
    row: MoveRow | None = None
    """The move that leads here, as its parent sees it."""
    children: list[Branch] = field(default_factory=list)
    hidden: int = 0
    """Visited children that are not shown."""
    x: float = 0
    y: float = 0
    """The middle of its left side."""

    @property
    def caption(self) -> str:
        """Its visits, or its result once that is proven."""
        return count_text(self.visits) if self.proven is None else PROOFS[self.proven]

    @property
    def colour(self) -> str:
        return value_colour(self.value or 0.0)

    def walk(self) -> Iterator[Branch]:
        """Itself and all that is shown below it, parents first."""
        unseen: list[Branch] = [self]
        while unseen:
            yield (branch := unseen.pop())
            unseen.extend(reversed(branch.children))

    def size(self) -> tuple[int, int]:
        """The pixels that the drawing takes."""
        right, bottom = max(branch.x for branch in self.walk()), max(branch.y for branch in self.walk())
        return round(right + COLUMN), round(bottom + ROW / 2 + MARGIN)

    def edges(self) -> Iterator[tuple[Branch, list[tuple[float, float]], float]]:
        """For each child below: the four points of a cubic curve to it, and a width in step with its visits."""
        scale = _WIDEST_EDGE / max(1, sum(child.visits for child in self.children))
        for parent in self.walk():
            # Edges leave side by side, so that a node's visits are seen to divide.
            start = parent.y - sum(child.visits for child in parent.children) * scale / 2
            for child in parent.children:
                width, left = child.visits * scale, parent.x + NODE_WIDTH
                middle, y = (left + child.x) / 2, start + width / 2
                yield child, [(left, y), (middle, y), (middle, child.y), (child.x, child.y)], max(1.0, width)
                start += width


def value_colour(value: float) -> str:
    """Blue for a good value and orange for a bad one. Dark text can be read on them all."""
    end, share = _GOOD if value > 0 else _BAD, min(1.0, abs(value)) ** 0.6
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in zip(_EVEN, end, strict=True))


def outline(thinker: Thinker, report: NodeReport, focus: Focus) -> Branch:
    """Below the root's `report`: the principal variation and what was asked for, then what else fits."""
    text = thinker.position.game.move_text
    root = Branch((), "now", report.visits, report.value, report.proven, True)
    wanted = {path[: depth + 1] for path in (*focus.kept, *focus.opened) for depth in range(len(path))}
    waiting: list[tuple[bool, int, Moves, MoveRow, Branch]] = []

    def offer(parent: Branch, rows: list[MoveRow]) -> None:
        opened = focus.opened.get(parent.path)
        parent.hidden = sum(row.visits > 0 for row in rows)
        for rank, row in enumerate(rows):
            path = (*parent.path, row.move)
            asked = (path in wanted and opened != 0) or (row.visits > 0 and rank < (opened or 0))
            if asked or (row.visits and opened is None):
                leads = path == report.line[: len(path)]
                heapq.heappush(waiting, (not (asked or leads), -row.visits, path, row, parent))

    offer(root, report.rows)
    leaves = 1
    while waiting:
        optional, _, path, row, parent = heapq.heappop(waiting)
        if optional and (len(path) >= focus.columns or (parent.children and leaves >= focus.rows)):
            continue
        leaves += bool(parent.children)
        side = 1 if len(path) % 2 else -1
        value = side * row.value if row.visits else None
        proven = None if row.proven is None else side * row.proven
        branch = Branch(
            path, text(row.move), row.visits, value, proven, path == report.line[: len(path)], row
        )
        parent.children.append(branch)
        parent.hidden -= row.visits > 0
        if row.node is not None:
            # A board has hundreds of untried moves, and only a simulation under way shows one.
            offer(branch, thinker.rows(row.node, visited_only=path not in wanted))
    _place(root, focus.steady)
    return root


def _place(root: Branch, steady: bool) -> None:
    def order(branch: Branch) -> tuple[float, ...]:
        assert branch.row
        return (-branch.row.prior, branch.row.move) if steady else (not branch.principal, -branch.visits)

    for branch in list(root.walk()):
        branch.children.sort(key=order)
    branches, leaves = list(root.walk()), 0
    for branch in branches:
        branch.x, branch.y = MARGIN + len(branch.path) * COLUMN, MARGIN + (leaves + 0.5) * ROW
        leaves += not branch.children
    for branch in reversed(branches):
        if branch.children:
            branch.y = (branch.children[0].y + branch.children[-1].y) / 2
