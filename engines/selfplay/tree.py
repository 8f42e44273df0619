"""The flat arrays that hold many search trees. Every value is for the player to move at its own node."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..jit import kernel
from .encoding import Encoding, copy_state

Record: TypeAlias = Any
Records: TypeAlias = Any
"""An array with one of the dtypes below. In kernels, fields are attributes."""

NONE = -1
NEW, OPEN, PROVEN, FINISHED = range(4)
"""A node's status: not yet evaluated; being searched; its `exact` value known; the game over there."""

NODE = np.dtype(
    [
        ("key", np.int64),  # board_key, for rules about repetition
        ("total", np.float64),  # the sum of the values backed up through it
        ("visits", np.int32),  # its own evaluation, plus its children's visits
        ("pending", np.int32),  # simulations on their way through it: its virtual loss
        ("estimate", np.float32),  # the evaluator's value
        ("exact", np.float32),  # if PROVEN or FINISHED
        ("tried_prior", np.float32),  # the sum of the priors of the edges that have a child
        ("parent", np.int32),
        ("first_edge", np.int32),
        ("ply", np.int32),
        ("edge_count", np.int16),
        ("branch", np.int16),  # which of its parent's edges leads here
        ("move", np.int16),
        ("player", np.int8),
        ("status", np.int8),
    ],
    align=True,
)
EDGE = np.dtype([("prior", np.float32), ("child", np.int32), ("move", np.int16)])
TREE = np.dtype(
    [
        ("node_count", np.int64),
        ("edge_count", np.int64),
        ("remaining", np.int64),  # simulations still to start
        ("forced", np.int64),  # the root's edge that simulations must take, or NONE
        ("last_ply", np.int64),  # where games are cut short and scored
    ]
)
LEAF = np.dtype(
    [
        ("key", np.int64),  # its planes' hash, for the cache
        ("tree", np.int32),
        ("node", np.int32),
        ("symmetry", np.int8),  # what turns it the way that the cache holds it
        ("player", np.int8),
        ("needs_value", np.bool_),
    ],
    align=True,
)


class Forest(NamedTuple):
    """Node 0 is a tree's root and owns the first `moves` edges. Parents come before their children."""

    trees: Records
    """TREE (trees,)"""
    nodes: Records
    """NODE (trees, capacity)"""
    edges: Records
    """EDGE (trees, edge capacity)"""
    states: np.ndarray
    """int8 (trees, capacity, state size)"""
    keys: np.ndarray
    """int64 (trees, plies): the board keys of the game up to the root, then of the path being searched."""
    moves: np.ndarray
    """int16 (moves,): room for the rules to list moves in."""


class Batch(NamedTuple):
    """One row for each simulation under way."""

    leaves: Records
    """LEAF (rows,)"""
    states: np.ndarray
    """int8 (rows, state size)"""
    planes: np.ndarray
    """uint8 (rows, cells, planes)"""
    outputs: np.ndarray
    """float32 (rows, moves + 2): move logits, the value and the score."""


def make_batch(rows: int, encoding: Encoding, moves: int) -> Batch:
    return Batch(
        np.zeros(rows, LEAF),
        np.zeros((rows, encoding.state_size), np.int8),
        np.zeros((rows, encoding.cells, encoding.planes), np.uint8),
        np.zeros((rows, moves + 2), np.float32),
    )


@kernel(_nrt=False)
def mean_value(node: Record) -> float:
    """The best guess at a visited node's value."""
    return np.float64(node.exact) if node.status >= PROVEN else node.total / node.visits


@kernel(_nrt=False)
def forget_search(forest: Forest, tree: int) -> None:
    """Leave only the root, not yet evaluated."""
    root = forest.nodes[tree, 0]
    root.status, root.visits, root.pending, root.total, root.edge_count = NEW, 0, 0, 0.0, 0
    forest.trees[tree].node_count, forest.trees[tree].edge_count = 1, len(forest.moves)


@kernel(_nrt=False)
def reroot(forest: Forest, tree: int, child: int) -> None:
    """Make a child of the root the root, moving its subtree to the front in one pass and dropping the rest."""
    header, nodes, edges, states = (
        forest.trees[tree],
        forest.nodes[tree],
        forest.edges[tree],
        forest.states[tree],
    )
    # No simulation is under way, so `pending` is free to mark the nodes to keep.
    nodes[child].pending, nodes[child].parent = 1, NONE
    count = edge_count = 0
    for old in range(child, header.node_count):
        if nodes[old].pending:
            nodes[old].pending = 0
            nodes[count] = nodes[old]
            copy_state(states[old], states[count])
            node = nodes[count]
            if count:
                edges[nodes[node.parent].first_edge + node.branch].child = count
            for branch in range(node.edge_count):
                edges[edge_count + branch] = edges[node.first_edge + branch]
                below = edges[edge_count + branch].child
                if below != NONE:
                    nodes[below].pending, nodes[below].parent = 1, count
            node.first_edge = edge_count
            edge_count += node.edge_count if count else len(forest.moves)
            count += 1
    header.node_count, header.edge_count, header.forced = count, edge_count, NONE
    forest.keys[tree, nodes[0].ply] = nodes[0].key
    if nodes[0].status == PROVEN and nodes[0].edge_count == 0:
        # Its result was foreseen without listing its moves, and a root needs them.
        forget_search(forest, tree)
