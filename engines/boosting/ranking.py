"""LambdaRank's gradients, normalised as LightGBM does it."""

import numpy as np

from ..metrics import Queries
from ..trees.intrinsics import shift
from .losses import Rows, fast_exp
from .sorting import INDEX_MASK, sort_key, sort_keys
from .structs import Float32s, Int64s, Struct, routine
from .team import Team

_QUERIES_PER_TASK = 32


class _Ranking(Struct):
    rows: Rows
    queries: int
    starts: Int64s
    """(queries + 1,) into `members`."""
    members: Int64s
    """Row numbers, query by query."""
    gains: Float32s
    """Each member's gain over its query's ideal DCG."""
    discounts: Float32s
    depth: int
    by_ndcg: int
    """Weigh a pair by what swapping it would do to NDCG. Otherwise all pairs weigh the same."""
    longest: int
    keys: Int64s
    """(threads, 2, longest)."""
    scratch: Float32s
    """(threads, 4, longest)."""


@routine(fastmath={"reassoc"})
def _pull_pairs(ranking: _Ranking, size: int, scratch: Float32s) -> float:
    """From a query's scores and gains in ranked order, sum gradients and hessians. Returns the total pull."""
    longest, discounts, by_ndcg = ranking.longest, ranking.discounts, ranking.by_ndcg
    scores, gains, gradients, hessians = (
        scratch,
        shift(scratch, longest),
        shift(scratch, 2 * longest),
        shift(scratch, 3 * longest),
    )
    zero, one = np.float32(0), np.float32(1)
    nearness = np.float32(0.01) if scores[0] != scores[size - 1] else one
    total = zero
    for upper in range(min(size, ranking.depth)):
        score, gain, discount = scores[upper], gains[upper], discounts[upper]
        gradient = hessian = zero
        for lower in range(upper + 1, size):
            lead, better = score - scores[lower], gain - gains[lower]
            sign = (one if better > zero else zero) - (one if better < zero else zero)
            stake = abs(better) * (discount - discounts[lower]) / (nearness + lead) if by_ndcg else abs(sign)
            wrong = one / (one + fast_exp(sign * lead))
            pull, curve = stake * wrong, stake * wrong * (one - wrong)
            gradients[lower] += sign * pull
            hessians[lower] += curve
            gradient -= sign * pull
            hessian += curve
            total += pull
        gradients[upper] += gradient
        hessians[upper] += hessian
    return 2.0 * float(total)


@routine
def _rank_queries(ranking: _Ranking, task: int, thread: int) -> None:
    longest, margins, pairs = ranking.longest, ranking.rows.margins, ranking.rows.pairs
    keys, scratch = shift(ranking.keys, 2 * thread * longest), shift(ranking.scratch, 4 * thread * longest)
    ranked = shift(keys, longest)
    for query in range(task * _QUERIES_PER_TASK, min((task + 1) * _QUERIES_PER_TASK, ranking.queries)):
        start, size = ranking.starts[query], ranking.starts[query + 1] - ranking.starts[query]
        members = shift(ranking.members, start)
        for member in range(size):
            keys[member] = sort_key(-margins[members[member]], member)
        sort_keys(keys, size, ranked)
        for place in range(size):
            member = ranked[place] & INDEX_MASK
            scratch[place], scratch[longest + place] = margins[members[member]], ranking.gains[start + member]
            scratch[2 * longest + place] = scratch[3 * longest + place] = 0
        total = _pull_pairs(ranking, size, scratch)
        factor = np.log2(1 + total) / total if total > 0 else 0.0
        for place in range(size):
            row = members[ranked[place] & INDEX_MASK]
            pairs[2 * row], pairs[2 * row + 1] = (
                factor * scratch[3 * longest + place],
                factor * scratch[2 * longest + place],
            )


class LambdaRank:
    def __init__(self, rows: Rows, group: np.ndarray, depth: int, by_ndcg: bool, team: Team) -> None:
        queries, target = Queries(group), rows.target
        longest = int(queries.sizes.max())
        members = np.argsort(queries.query, kind="stable")
        discounts = 1 / np.log2(np.arange(longest) + 2)
        gains = target
        if by_ndcg:
            gains = np.exp2(target) - 1
            best = gains[queries.ranked(target)] * discounts[queries.place] * (queries.place < depth)
            gains = gains / np.maximum(np.add.reduceat(best, queries.starts), 1e-30)[queries.query]
        self._team = team
        self._ranking = _Ranking(
            rows=rows,
            queries=len(queries.sizes),
            starts=np.append(queries.starts, len(group)),
            members=members,
            gains=gains[members].astype(np.float32),
            discounts=discounts.astype(np.float32),
            depth=depth,
            by_ndcg=by_ndcg,
            longest=longest,
            keys=np.empty((team.threads, 2, longest), np.int64),
            scratch=np.empty((team.threads, 4, longest), np.float32),
        )

    def __call__(self) -> None:
        self._team.run(_rank_queries, self._ranking, -(-self._ranking.queries // _QUERIES_PER_TASK))
