"""Each round's weighted gradients and hessians, and the totals from which their integer scales are chosen."""

import math
from typing import NamedTuple

import numpy as np

from ..dataset import Dataset
from ..errors import InputError
from ..trees.binning import aligned_zeros
from ..trees.intrinsics import float_bits, mix, reinterpret, shift
from .losses import STRETCH, Rows
from .objectives import Objective
from .shard import Reduce
from .structs import Float32s, Float64s, address_of, call, routine
from .team import Team

_BLOCK_ROWS = 4 * STRETCH
"""Fixed, so that floating-point totals do not depend on the number of threads."""
_GOSS_SAMPLE = 20_000


class Totals(NamedTuple):
    """Sums over the rows of one output. Counts leave zeros out, and exponents are those of float32."""

    hessians: float
    hessian_exponents: float
    hessian_count: float
    gradient_sizes: float
    gradient_exponents: float
    gradient_count: float
    gradient_squares: float

    @property
    def row_hessian(self) -> float:
        return _rounded(self.hessians / (self.hessian_count or 1))

    @property
    def error_size(self) -> float:
        """The mean size of the gradients, each weighted by its size."""
        return _rounded(self.gradient_squares / (self.gradient_sizes or 1))


_TOTALS = len(Totals._fields)


def _rounded(value: float) -> float:
    """Without the last bits, which depend on how the rows are sharded."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(round(fraction * 4096), exponent - 12)


@routine(fastmath={"reassoc"})
def _add_totals(pairs: Float32s, count: int, totals: Float64s) -> None:
    hessians = gradients = squares = 0.0
    hessian_tally = gradient_tally = np.int32(0)
    for row in range(count):
        hessian, gradient = pairs[2 * row], abs(pairs[2 * row + 1])
        hessians += hessian
        gradients += gradient
        squares += np.float64(gradient) * gradient
        # A stretch's exponents fit in the low 20 bits, and its count above them.
        hessian_tally = np.int32(hessian_tally + (float_bits(hessian) >> 23 | (hessian > 0) << 20))
        gradient_tally = np.int32(gradient_tally + (float_bits(gradient) >> 23 | (gradient > 0) << 20))
    totals[0] += hessians
    totals[1] += hessian_tally & 0xFFFFF
    totals[2] += hessian_tally >> 20
    totals[3] += gradients
    totals[4] += gradient_tally & 0xFFFFF
    totals[5] += gradient_tally >> 20
    totals[6] += squares


@routine
def _compute_block(rows: Rows, block: int, thread: int) -> None:
    totals, scratch = (
        shift(rows.totals, _TOTALS * block * rows.outputs),
        shift(rows.scratch, thread * (rows.outputs + 2) * STRETCH),
    )
    for place in range(_TOTALS * rows.outputs):
        totals[place] = 0
    for start in range(block * _BLOCK_ROWS, min((block + 1) * _BLOCK_ROWS, rows.count), STRETCH):
        count = min(STRETCH, rows.count - start)
        if rows.loss:
            call(rows.loss, rows, start, start + count, scratch)
        for output in range(rows.outputs):
            pairs, weight = shift(rows.pairs, 2 * (output * rows.count + start)), shift(rows.weight, start)
            bits = reinterpret(pairs, np.int32)
            for place in range(2 * count * rows.tiny):
                # With its last four bits free, a value times a small whole weight is exact.
                bits[place] = bits[place] + 8 & -16 if np.isfinite(pairs[place]) else bits[place]
            for row in range(count * rows.weighted):
                pairs[2 * row] *= weight[row]
                pairs[2 * row + 1] *= weight[row]
            _add_totals(pairs, count, shift(totals, _TOTALS * output))


@routine
def _compute(rows: Rows, segment: int, thread: int) -> None:
    """A thread takes about the rows that it has in the tree's first levels, which its cache already holds."""
    for block in range(rows.blocks * segment // rows.segments, rows.blocks * (segment + 1) // rows.segments):
        _compute_block(rows, block, thread)


@routine
def _thin(rows: Rows, start: int, stop: int, scratch: Float32s) -> None:
    """GOSS: keep the rows that matter most, and a sample of the rest that stands in for them all."""
    key, threshold, share = rows.goss_key, np.float32(rows.goss_threshold), rows.goss_share
    limit, factor = np.int64(share * 2.0**32), np.float32(1 / share)
    for row in range(stop - start):
        scratch[row] = 0
    for output in range(rows.outputs):
        pairs = shift(rows.pairs, 2 * (output * rows.count + start))
        for row in range(stop - start):
            scratch[row] += abs(pairs[2 * row] * pairs[2 * row + 1])
    for row in range(stop - start):
        drawn = factor if mix(key, start + row) & 0xFFFFFFFF < limit else np.float32(0)
        scratch[row] = np.float32(1) if scratch[row] >= threshold else drawn
    for output in range(rows.outputs):
        pairs = shift(rows.pairs, 2 * (output * rows.count + start))
        for row in range(stop - start):
            pairs[2 * row] *= scratch[row]
            pairs[2 * row + 1] *= scratch[row]


class Gradients:
    def __init__(
        self,
        objective: Objective,
        train: Dataset,
        margins: np.ndarray,
        rank_depth: int,
        team: Team,
        reduce: Reduce,
        tiny: bool,
    ) -> None:
        outputs, count = margins.shape
        self.objective, self.train = objective, train
        self.pairs = aligned_zeros((outputs, count, 2), np.float32)
        """(outputs, rows, 2): hessian, gradient."""
        self.weight: np.ndarray | None = None
        self.totals: list[Totals] = []
        """For each output, over all shards."""
        self._team, self._reduce = team, reduce
        blocks = -(-count // _BLOCK_ROWS)
        self._rows = Rows(
            count=count,
            outputs=outputs,
            blocks=blocks,
            segments=team.threads,
            tiny=tiny,
            margins=margins,
            pairs=self.pairs,
            loss=address_of(objective.loss) if objective.loss else 0,
            option=objective.option,
            hessian_factor=objective.hessian_factor,
            totals=np.zeros((blocks, outputs, _TOTALS)),
            scratch=np.empty((team.threads, outputs + 2, STRETCH), np.float32),
        )
        if objective.link in ("sigmoid", "softmax"):
            self._rows.labels = np.ascontiguousarray(train.target, np.float32)
        else:
            self._rows.target = np.ascontiguousarray(train.target, np.float64)
        self._rank = None
        if not objective.loss and not objective.custom:
            from .ranking import LambdaRank

            assert train.group is not None
            self._rank = LambdaRank(self._rows, train.group, rank_depth, objective.name == "lambdarank", team)

    def weigh(self, weight: np.ndarray | None) -> None:
        """Use this very array from now on, so that changes to it count."""
        self.weight, self._rows.weighted = weight, weight is not None
        if weight is not None:
            self._rows.weight = weight

    def compute(self) -> None:
        if self._rank:
            self._rank()
        elif self.objective.custom:
            self.objective.fill_custom(self.pairs, self.train, self._rows.margins)
        self._run()

    def thin(self, top_rate: float, other_rate: float, key: int) -> None:
        """Apply GOSS to the computed pairs. The rows left out become zeros."""
        rows = self._rows
        sample = self.pairs[:, :: 1 + rows.count // _GOSS_SAMPLE]
        importance = np.sort(np.abs(sample[..., 0] * sample[..., 1]).sum(axis=0))
        threshold = float(importance[min(int((1 - top_rate) * len(importance)), len(importance) - 1)])
        usual = {"loss": rows.loss, "weighted": rows.weighted}
        rows.update(goss_threshold=threshold, goss_share=min(1.0, other_rate / (1 - top_rate)), goss_key=key)
        rows.update(loss=address_of(_thin), weighted=False)
        self._run()
        rows.update(**usual)

    def _run(self) -> None:
        self._team.run(_compute, self._rows, self._team.threads)
        self.totals = [Totals(*sums) for sums in self._reduce(np.add.reduce(self._rows.totals)).tolist()]
        if not all(math.isfinite(totals.hessians + totals.gradient_sizes) for totals in self.totals):
            raise InputError(
                "The gradients are no longer finite. Lower the learning rate, rescale the target or the weights, "
                "or check a custom objective."
            )
