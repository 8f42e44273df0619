"""A search tree as a file: all of it in JSON, or its outline in SVG."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.sax.saxutils import escape

import msgspec

from ...engines.errors import InputError
from ...engines.files import write_whole
from .outline import MARGIN, NODE_HEIGHT, NODE_WIDTH, Branch, Focus, outline
from .report import PROOFS, report_facts

if TYPE_CHECKING:
    from .thinker import Thinker

TREE_TYPES = {".svg": "SVG drawing", ".json": "JSON, every node"}


def check_tree_path(path: Path) -> None:
    if path.suffix.lower() not in TREE_TYPES:
        raise InputError(f"A search tree is saved as .svg or .json, not as {path.name}.")


def save_tree(thinker: Thinker, path: Path, focus: Focus | None = None) -> None:
    check_tree_path(path)
    if path.suffix.lower() == ".json":
        content = msgspec.json.encode(_tree_facts(thinker))
    else:
        side = thinker.position.game.player_name(thinker.position.player)
        content = _drawing(
            outline(thinker, thinker.report(), focus or Focus(rows=32, columns=9)), side
        ).encode()
    write_whole(path, content)


def _tree_facts(thinker: Thinker) -> dict[str, Any]:
    """Nodes are a flat list, parents first, as trees run deeper than JSON readers like to nest."""
    report, game = thinker.report(), thinker.position.game
    nodes: list[dict[str, Any]] = [{"parent": None, "move": None, "visits": report.visits}]
    unread = [(0, 0)]
    for parent, node in unread:
        for row in thinker.rows(node, visited_only=True):
            if row.node is not None:
                unread.append((len(nodes), row.node))
            nodes.append(
                {
                    "parent": parent,
                    "move": game.move_text(row.move),
                    "visits": row.visits,
                    "prior": round(row.prior, 5),
                    "value": round(row.value, 5),
                    "proven": None if row.proven is None else PROOFS[row.proven],
                }
            )
    return {
        "format": "sapwood-search-tree",
        "version": 1,
        "game": game.name,
        "checkpoint": thinker.network.step,
        "board": thinker.position.board.tolist(),
        "root": report_facts(report),
        "nodes": nodes,
    }


def _drawing(root: Branch, side: str) -> str:
    width, height = root.size()
    width = max(width, 520)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height + 20}" '
        'font-family="sans-serif" font-size="11" fill="#1d2320">',
        '<rect width="100%" height="100%" fill="#ffffff"/>',
        f'<text x="{MARGIN}" y="{height + 10}" fill="#5f6a64">Width is visits. Blue is good for {escape(side)} '
        "and orange bad. Green is the principal variation.</text>",
    ]
    for child, points, thickness in root.edges():
        start, *curve = (f"{x:.1f},{y:.1f}" for x, y in points)
        ink = "#1f7a5a" if child.principal else "#c3c9c4"
        parts.append(
            f'<path d="M{start} C{" ".join(curve)}" fill="none" stroke="{ink}" stroke-width="{thickness:.2f}"/>'
        )
    for branch in root.walk():
        edge = "#1f7a5a" if branch.principal else "none"
        parts.append(
            f'<g transform="translate({branch.x:.1f},{branch.y:.1f})">'
            f'<rect y="{-NODE_HEIGHT / 2}" width="{NODE_WIDTH}" height="{NODE_HEIGHT}" rx="5" '
            f'fill="{branch.colour}" stroke="{edge}" stroke-width="1.5"/>'
            f'<text x="5" y="4" font-weight="600">{escape(branch.name)}</text>'
            f'<text x="{NODE_WIDTH - 4}" y="4" font-size="10" text-anchor="end">{branch.caption}</text></g>'
        )
    return "\n".join([*parts, "</svg>\n"])
