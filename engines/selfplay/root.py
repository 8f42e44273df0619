"""What self-play does at the root: noise, Gumbel's sequential halving, the policy target and the move played.

Gumbel search follows Danihelka et al., "Policy improvement by planning with Gumbel" (2022).
"""

from typing import NamedTuple

import numpy as np

from ..games.rules import as_int
from ..jit import kernel
from .records import PLAYED_OUT, RESIGNED, UNFINISHED
from .simulation import best_branch
from .tree import FINISHED, NEW, NONE, PROVEN, Forest, Record, Records, forget_search, mean_value, reroot

_NOISE_SHARE = 0.25
_VISIT_OFFSET = 50
"""The paper's c_visit."""

SEAT = np.dtype(
    [
        ("opening", np.int64),  # random moves at the start of this game
        ("resign_below", np.float64),
        ("ending", np.int64),
        ("budget", np.int64),  # simulations for this move; 0 until it has begun
        ("teaches", np.int64),  # whether this move's search is a policy target
        ("alive", np.int64),  # candidates not yet halved away
        ("phases", np.int64),
        ("turns", np.int64),  # simulations left before the next halving
    ]
)
CANDIDATE = np.dtype([("gumbel", np.float64), ("merit", np.float64), ("order", np.int64)])
"""One for each root edge. `order` lists edges, best first: it is the only field not about its own edge."""


class Style(NamedTuple):
    simulations: int
    root_moves: int
    """0 for PUCT."""
    value_scale: float
    prior_power: float
    dirichlet_alpha: float
    sampled_moves: int
    full_search_share: float
    reuse_subtree: bool


class Table(NamedTuple):
    """The games being played, one for each tree."""

    seats: Records
    """SEAT (trees,)"""
    candidates: Records
    """CANDIDATE (trees, moves)"""
    moves: np.ndarray
    """int16 (trees, plies)"""
    values: np.ndarray
    """float32 (trees, plies), for the first player."""
    policies: np.ndarray
    """uint8 (trees, plies, moves)"""


@kernel
def seed_kernels(seed: int) -> None:
    """Seed this thread's compiled code."""
    np.random.seed(seed)


@kernel(_nrt=False)
def _rate(style: Style, nodes: Records, edges: Records, candidates: Records) -> None:
    """Set each merit to the logit of the improved policy: the prior's, plus its completed value scaled up."""
    root = nodes[0]
    most, weighted, mass = 0, 0.0, 1e-30
    for branch in range(root.edge_count):
        edge = edges[branch]
        if edge.child != NONE:
            most = max(most, nodes[edge.child].visits)
            weighted -= edge.prior * mean_value(nodes[edge.child])
            mass += edge.prior
    untried = (root.estimate + (root.visits - 1) * weighted / mass) / root.visits
    scale = (_VISIT_OFFSET + most) * style.value_scale
    for branch in range(root.edge_count):
        edge = edges[branch]
        value = untried if edge.child == NONE else -mean_value(nodes[edge.child])
        candidates[branch].merit = style.prior_power * np.log(edge.prior + np.float32(1e-9)) + scale * value


@kernel(_nrt=False)
def _keep_best(seat: Record, candidates: Records, count: int) -> None:
    for place in range(count):
        best, chosen = -np.inf, place
        for later in range(place, seat.alive):
            candidate = candidates[candidates[later].order]
            if candidate.gumbel + candidate.merit > best:
                best, chosen = candidate.gumbel + candidate.merit, later
        candidates[place].order, candidates[chosen].order = candidates[chosen].order, candidates[place].order
    seat.alive = count


@kernel(_nrt=False)
def _begin_move(style: Style, seat: Record, root: Record, edges: Records, candidates: Records) -> None:
    count = root.edge_count
    seat.teaches = np.random.random() < style.full_search_share
    seat.budget = style.simulations if seat.teaches else max(2, style.simulations // 4)
    if count == 1:
        seat.budget = max(1, seat.budget // 8)
    seat.alive, seat.phases, seat.turns = count, 0, 0
    total = 1e-300
    for branch in range(count):
        candidate = candidates[branch]
        candidate.order = branch
        if style.root_moves:
            candidate.gumbel = -np.log(-np.log(np.random.random() + 1e-300))
        else:
            candidate.merit = np.random.gamma(style.dirichlet_alpha, 1.0)
            total += candidate.merit
    if seat.teaches and not style.root_moves:
        for branch in range(count):
            edges[branch].prior += _NOISE_SHARE * (candidates[branch].merit / total - edges[branch].prior)


@kernel(_nrt=False)
def _next_candidate(style: Style, seat: Record, nodes: Records, edges: Records, candidates: Records) -> int:
    """The candidates take turns, and after each phase the worse half drop out."""
    if seat.turns == 0:
        _rate(style, nodes, edges, candidates)
        if seat.phases:
            _keep_best(seat, candidates, min(seat.alive, max(2, (seat.alive + 1) // 2)))
        else:
            _keep_best(seat, candidates, min(seat.alive, min(style.root_moves, seat.budget)))
            seat.phases = 1
            while 1 << seat.phases < seat.alive:
                seat.phases += 1
        seat.turns = seat.alive * max(1, seat.budget // (seat.alive * seat.phases))
    seat.turns -= 1
    return candidates[seat.alive - 1 - seat.turns % seat.alive].order


@kernel(_nrt=False)
def _decide(style: Style, seat: Record, nodes: Records, edges: Records, candidates: Records) -> int:
    """Choose the edge to play, and leave the search's policy in `merit`, with a peak of 1."""
    root = nodes[0]
    most, chosen = -np.inf, best_branch(nodes, edges, root)
    if style.root_moves:
        _rate(style, nodes, edges, candidates)
        _keep_best(seat, candidates, 1)
        if root.status != PROVEN or root.exact < 1:
            chosen = candidates[0].order
    else:
        if edges[chosen].child == NONE:
            # Every move tried is a proven loss. The game can only go on into a node, so it takes the first.
            chosen = as_int(nodes[1].branch)
        draw = np.random.random() * (root.visits - 1)
        for branch in range(root.edge_count):
            visits = 0 if edges[branch].child == NONE else nodes[edges[branch].child].visits
            candidates[branch].merit = np.log(visits + 1e-30)
            if root.ply < style.sampled_moves and 0 <= draw < visits:
                chosen = branch
            draw -= visits
    for branch in range(root.edge_count):
        most = max(most, candidates[branch].merit)
    for branch in range(root.edge_count):
        candidates[branch].merit = np.exp(candidates[branch].merit - most)
    return chosen


@kernel(_nrt=False)
def _record(seat: Record, nodes: Records, edges: Records, candidates: Records, policy: np.ndarray) -> float:
    """Write the policy target, and return what the position is worth to a player who follows it."""
    root = nodes[0]
    for move in range(len(policy)):
        policy[move] = 0
    weighted, mass = 0.0, 1e-300
    for branch in range(root.edge_count):
        edge, share = edges[branch], candidates[branch].merit
        policy[edge.move] = int(255 * share + 0.5) * seat.teaches
        if edge.child != NONE:
            weighted -= share * mean_value(nodes[edge.child])
            mass += share
    return np.float64(root.exact) if root.status == PROVEN else weighted / mass


@kernel(_nrt=False)
def steer(style: Style, forest: Forest, table: Table) -> tuple[int, int]:
    """Between batches, play the moves that are decided and say where each tree's next simulation starts.

    Returns how many games have ended and how many simulations were asked for.
    """
    ended = asked = 0
    for tree in range(len(table.seats)):
        header, seat, candidates = forest.trees[tree], table.seats[tree], table.candidates[tree]
        nodes, edges = forest.nodes[tree], forest.edges[tree]
        root = nodes[0]
        if seat.budget and header.remaining == 0:
            if root.ply < seat.opening:
                branch, value = header.forced, np.nan
            else:
                branch = _decide(style, seat, nodes, edges, candidates)
                value = _record(seat, nodes, edges, candidates, table.policies[tree, root.ply])
            table.moves[tree, root.ply], table.values[tree, root.ply] = (
                edges[branch].move,
                value * root.player,
            )
            seat.budget = 0
            if value < seat.resign_below and root.ply >= seat.opening + style.sampled_moves:
                seat.ending = RESIGNED
            else:
                reroot(forest, tree, as_int(edges[branch].child))
                if root.status == FINISHED:
                    seat.ending = PLAYED_OUT
                elif not style.reuse_subtree or header.node_count + style.simulations > len(nodes):
                    forget_search(forest, tree)
        if seat.ending != UNFINISHED:
            ended += 1
        elif root.status == NEW:
            header.remaining = 1
        elif root.ply < seat.opening:
            header.forced = int(np.random.random() * root.edge_count)
            header.remaining = seat.budget = 1
        else:
            if seat.budget == 0:
                _begin_move(style, seat, root, edges, candidates)
                header.remaining = seat.budget
            header.forced = (
                _next_candidate(style, seat, nodes, edges, candidates) if style.root_moves else NONE
            )
            asked += 1
    return ended, asked
