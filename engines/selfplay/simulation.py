"""The phases of a simulation, each run over a batch: select, expand, and (after evaluation) back up.

Only `expand` calls a game's rules, so only it is compiled afresh for each game.
"""

import numpy as np

from ..games.rules import Rules, as_int, board_key
from ..jit import kernel
from .encoding import Encoding, copy_state, remember_board, utility, write_boards
from .tree import FINISHED, NEW, NONE, OPEN, PROVEN, Batch, Forest, Record, Records, mean_value

UNTRIED_PENALTY = 0.1
"""An untried move is assumed to be this much worse than its parent's mean, or by the prior of the moves tried
so far if that is less. Flat priors on a large board would otherwise never earn a second move its first visit."""


@kernel(_nrt=False)
def parent_terms(node: Record, exploration: float) -> tuple[float, float]:
    """The value of a node's untried moves, and the factor that its exploration terms share."""
    penalty = min(UNTRIED_PENALTY, node.tried_prior)
    return node.total / node.visits - penalty, exploration * np.sqrt(node.visits + node.pending)


@kernel(_nrt=False)
def edge_terms(
    nodes: Records, node: Record, edge: Record, untried: float, factor: float
) -> tuple[float, float]:
    """PUCT's two terms for a move, for its player. Each simulation under way counts as a loss."""
    if node.status == PROVEN and node.parent != NONE:
        # Below the root there is nothing left to learn here, so simulations follow the proof.
        if edge.child != NONE and nodes[edge.child].status >= PROVEN:
            return -np.float64(nodes[edge.child].exact), 0.0
        return untried, -np.inf
    if edge.child == NONE:
        return untried, factor * edge.prior
    child = nodes[edge.child]
    count = child.visits + child.pending
    value = -np.float64(child.exact) if child.status >= PROVEN else -(child.total + child.pending) / count
    return value, factor * edge.prior / (1 + count)


@kernel(_nrt=False)
def _descend(header: Record, nodes: Records, edges: Records, exploration: float) -> int:
    """Follow the best edges to a node without any, adding it if it is not there yet."""
    index = 0
    while nodes[index].edge_count and nodes[index].status != NEW:
        node = nodes[index]
        branch = header.forced if index == 0 else NONE
        if branch == NONE:
            untried, factor = parent_terms(node, exploration)
            best = -np.inf
            for candidate in range(node.edge_count):
                value, bonus = edge_terms(nodes, node, edges[node.first_edge + candidate], untried, factor)
                if value + bonus > best:
                    best, branch = value + bonus, candidate
        edge = edges[node.first_edge + branch]
        if edge.child == NONE:
            edge.child = header.node_count
            header.node_count += 1
            node.tried_prior += edge.prior
            child = nodes[edge.child]
            child.parent, child.branch, child.move = index, branch, edge.move
            child.player, child.ply = -node.player, node.ply + 1
            child.status, child.visits, child.pending, child.total, child.edge_count = NEW, 0, 0, 0.0, 0
        index = as_int(edge.child)
    return index


@kernel(_nrt=False)
def select(forest: Forest, leaves: Records, count: int, width: int, exploration: float) -> int:
    """Add up to `width` leaves a tree to the `count` already chosen, and return the new count.

    Virtual loss steers them apart. A tree stops early if it still comes to a leaf that is waiting.
    """
    for tree in range(len(forest.trees)):
        header, nodes = forest.trees[tree], forest.nodes[tree]
        for _ in range(min(width, header.remaining)):
            index = _descend(header, nodes, forest.edges[tree], exploration)
            if nodes[index].status == NEW and nodes[index].pending:
                break
            leaves[count].tree, leaves[count].node = tree, index
            count += 1
            # Evaluating the root is not a simulation.
            header.remaining -= index != 0
            while index != NONE:
                nodes[index].pending += 1
                index = as_int(nodes[index].parent)
    return count


@kernel(_nrt=False)
def expand(rules: Rules, encoding: Encoding, forest: Forest, batch: Batch, count: int) -> None:
    """Play the move into each new leaf, then either settle it or list its moves and write its planes."""
    for row in range(count):
        leaf = batch.leaves[row]
        header, nodes, keys = forest.trees[leaf.tree], forest.nodes[leaf.tree], forest.keys[leaf.tree]
        node, state = nodes[leaf.node], forest.states[leaf.tree, leaf.node]
        player = as_int(node.player)
        leaf.needs_value = False
        if node.status != NEW:
            continue
        if leaf.node:
            above = node.parent
            copy_state(forest.states[leaf.tree, above], state)
            while above:
                keys[nodes[above].ply] = nodes[above].key
                above = nodes[above].parent
            rules.play(state, -player, as_int(node.move), keys[: node.ply])
            remember_board(encoding, state)
            node.key = board_key(state, encoding.cells)
            if rules.finished(state, player) or node.ply >= header.last_ply:
                node.status, node.exact = FINISHED, player * utility(float(rules.score(state)), encoding)
                continue
            node.exact = rules.foresee(state, player) if encoding.knowledge else 0
            if node.exact:
                node.status = PROVEN
                continue
        if encoding.knowledge:
            node.edge_count = rules.sensible_moves(state, player, forest.moves)
        else:
            node.edge_count = rules.legal_moves(state, player, forest.moves)
        if node.edge_count < 1:
            raise ValueError("The rules list no move in a game that is not finished.")
        node.first_edge = header.edge_count if leaf.node else 0
        header.edge_count += node.edge_count if leaf.node else 0
        for branch in range(node.edge_count):
            edge = forest.edges[leaf.tree, node.first_edge + branch]
            edge.move, edge.child = forest.moves[branch], NONE
        leaf.needs_value, leaf.player = True, player
        copy_state(state, batch.states[row])
        write_boards(encoding, state, player, batch.planes[row])
        if not encoding.history:
            rules.features(state, player, batch.planes[row])


@kernel(_nrt=False)
def _set_priors(node: Record, edges: Records, logits: np.ndarray) -> np.float32:
    """A softmax over the node's own moves alone. Returns its denominator, which shows any NaN."""
    most, total = np.float32(-np.inf), np.float32(0)
    for index in range(node.first_edge, node.first_edge + node.edge_count):
        most = max(most, logits[edges[index].move])
    for index in range(node.first_edge, node.first_edge + node.edge_count):
        edges[index].prior = np.exp(logits[edges[index].move] - most)
        total += edges[index].prior
    for index in range(node.first_edge, node.first_edge + node.edge_count):
        edges[index].prior /= total
    return total


@kernel(_nrt=False)
def _prove(nodes: Records, edges: Records, node: Record) -> None:
    """A node is proven once a move is sure to win outright, or every move is proven."""
    best, complete = np.float32(-1), True
    for index in range(node.first_edge, node.first_edge + node.edge_count):
        child = edges[index].child
        if child != NONE and nodes[child].status >= PROVEN:
            best = max(best, -nodes[child].exact)
        else:
            complete = False
    if complete or best == 1:
        node.status, node.exact = PROVEN, best


@kernel(_nrt=False)
def back_up(forest: Forest, batch: Batch, count: int) -> bool:
    """Add each leaf's value along its path and lift its virtual loss. False if an output was not a number."""
    for row in range(count):
        leaf = batch.leaves[row]
        nodes, edges = forest.nodes[leaf.tree], forest.edges[leaf.tree]
        node = nodes[leaf.node]
        if leaf.needs_value:
            node.status, node.estimate, node.tried_prior = OPEN, batch.outputs[row, -2], 0.0
            if np.isnan(_set_priors(node, edges, batch.outputs[row]) + node.estimate):
                return False
        else:
            node.estimate = node.exact
        value, proven, index = node.estimate, False, leaf.node
        while index != NONE:
            node = nodes[index]
            if proven and node.status == OPEN:
                _prove(nodes, edges, node)
            node.visits += 1
            node.pending -= 1
            node.total += value
            value, proven, index = -value, node.status >= PROVEN, node.parent
    return True


@kernel(_nrt=False)
def best_branch(nodes: Records, edges: Records, node: Record) -> int:
    """The edge to play: one that achieves a proof, else the most visited that is not a proven loss."""
    best, chosen = -np.inf, 0
    for branch in range(node.edge_count):
        edge = edges[node.first_edge + branch]
        merit = np.float64(edge.prior) - 1
        if edge.child != NONE and nodes[edge.child].visits:
            child = nodes[edge.child]
            merit = child.visits - 0.4 * mean_value(child)
            if child.status >= PROVEN and node.status == PROVEN:
                # Of equal proofs, one that ends the game at once is best, unless it is a loss.
                merit += 1e13 * (2 - child.exact) - 1e9 * child.exact * (child.status == FINISHED)
            elif child.status >= PROVEN and child.exact == 1:
                merit -= 1e10
        if merit > best:
            best, chosen = merit, branch
    return chosen
