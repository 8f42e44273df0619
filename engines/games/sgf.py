"""Go records in SGF, as a tree of moves and set-up stones. Nothing here applies the rules.

A cell is (row, column) with row 0 on top, as SGF has it. Black is +1 and White is -1.
"""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import chardet
from sgfmill import sgf, sgf_grammar

from ..errors import InputError
from ..files import write_whole

Cell = tuple[int, int]

LARGEST_FILE = 4_000_000
_SIDES = {"b": 1, "w": -1}
_COLOURS = {1: "b", -1: "w"}
_DETAILS = {
    "black": "PB", "black_rank": "BR", "white": "PW", "white_rank": "WR", "result": "RE", "date": "DT",
    "rules": "RU", "name": "GN", "event": "EV", "round": "RO", "place": "PC", "source": "SO", "about": "GC",
    "copyright": "CP",
}  # fmt: skip


@dataclass(eq=False, repr=False)
class SgfNode:
    mover: int = 0
    """Who moves here, or 0 if nobody does."""
    cell: Cell | None = None
    """Where the mover plays. None is a pass."""
    stones: dict[Cell, int] = field(default_factory=dict)
    """Stones put on the board before any move. 0 clears a cell."""
    to_move: int = 0
    """Whose turn the record says it is after this node, or 0 if it does not say."""
    comment: str = ""
    children: list["SgfNode"] = field(default_factory=list)
    """The main line comes first."""


@dataclass
class SgfGame:
    size: int
    komi: float | None
    root: SgfNode
    details: dict[str, str] = field(default_factory=dict)
    """The players, result, date and so on, under the names of `_DETAILS`."""


def read_sgf(path: Path) -> SgfGame:
    """The first game of a file."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > LARGEST_FILE:
        raise InputError(
            f"{path.name} is over {LARGEST_FILE // 1_000_000} MB. Save the game in a file of its own."
        )
    try:
        # CA is the format's own word on its encoding.
        if declared := re.search(rb"(?<![A-Za-z])CA\[([\w-]+)\]", content):
            text = content.decode(declared[1].decode(), "replace")
        else:
            text = content.decode(
                chardet.detect(content, max_bytes=LARGEST_FILE)["encoding"] or "utf-8", "replace"
            )
        return parse_sgf(text)
    except (ValueError, LookupError) as error:
        raise InputError(f"Cannot open {path.name} as an SGF game: {error}.") from error


def parse_sgf(text: str) -> SgfGame:
    """Raises ValueError if the text is not a Go record."""
    try:
        tree = sgf_grammar.parse_sgf_game(text.encode())
    except ValueError as error:
        raise ValueError(f"{error}. It may be cut short, or have stray text outside brackets") from None
    header = tree.sequence[0]
    if header.get("GM", [b"1"])[0].strip() not in (b"1", b""):
        raise ValueError("it records a game other than Go")
    if "SZ" in header:
        width, _, height = header["SZ"][0].decode().partition(":")
        if height and height.strip() != width.strip():
            raise ValueError(f"its board is {width}×{height}, and only square boards are read")
        header["SZ"] = [width.encode()]
    game = sgf.Sgf_game.from_coarse_game_tree(tree, override_encoding="UTF-8")
    size, top = game.get_size(), game.get_root()
    root = _read_node(top, size)
    # Records run to thousands of nodes, which is past Python's recursion limit.
    unread: list[tuple[Any, SgfNode]] = [(top, root)]
    while unread:
        source, node = unread.pop()
        node.children = [_read_node(child, size) for child in source]
        unread.extend(zip(source, node.children, strict=True))
    details = {name: top.get(key) for name, key in _DETAILS.items() if top.has_property(key)}
    return SgfGame(size, _read_komi(top), root, details)


def _read_komi(top: Any) -> float | None:
    text = top.get_raw("KM").decode().strip() if top.has_property("KM") else ""
    if not text:
        return None
    try:
        komi = float(text)
    except ValueError:
        komi = math.nan
    if not math.isfinite(komi):
        raise ValueError(f"its komi, KM[{text}], is not a number such as 6.5")
    return komi


def _read_node(source: Any, size: int) -> SgfNode:
    def cell(point: Cell) -> Cell:
        return size - 1 - point[0], point[1]

    node = SgfNode()
    try:
        for points, side in zip(source.get_setup_stones(), (1, -1, 0), strict=True):
            node.stones |= {cell(point): side for point in points}
        colour, point = source.get_move()
        if source.has_property("PL"):
            node.to_move = {b"B": 1, b"1": 1, b"W": -1, b"2": -1}[source.get_raw("PL").strip().upper()]
    except (ValueError, KeyError):
        raw = source.get_raw_property_map()
        keys = [key for key in ("B", "W", "AB", "AW", "AE", "PL") if key in raw]
        shown = "".join(f"{key}[{b']['.join(raw[key]).decode()}]" for key in keys)
        raise ValueError(f"{shown[:60]} does not fit a {size}×{size} board") from None
    if colour:
        node.mover, node.cell = _SIDES[colour], point and cell(point)
    if source.has_property("C"):
        node.comment = source.get("C").strip()
    return node


def sgf_text(game: SgfGame) -> str:
    def point(cell: Cell) -> Cell:
        return game.size - 1 - cell[0], cell[1]

    written = sgf.Sgf_game(game.size)
    top = written.get_root()
    top.set("AP", ("Sapwood", "1"))
    if game.komi is not None:
        top.set("KM", game.komi)
    for name, text in game.details.items():
        top.set(_DETAILS[name], text)
    unwritten: list[tuple[SgfNode, Any]] = [(game.root, top)]
    while unwritten:
        node, target = unwritten.pop()
        if node.stones:
            target.set_setup_stones(
                *(
                    [point(cell) for cell, stone in node.stones.items() if stone == side]
                    for side in (1, -1, 0)
                )
            )
        if node.mover:
            target.set_move(_COLOURS[node.mover], node.cell and point(node.cell))
        if node.to_move:
            target.set("PL", _COLOURS[node.to_move])
        if node.comment:
            target.set("C", node.comment)
        unwritten.extend((child, target.new_child()) for child in node.children)
    return written.serialise().decode()


def write_sgf(game: SgfGame, path: Path) -> None:
    write_whole(path, sgf_text(game).encode())
