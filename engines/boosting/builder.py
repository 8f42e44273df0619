"""Setting up the kernels that grow a tree, and running them."""

import ctypes
import math
from typing import Any

import numpy as np

from ..errors import InputError
from ..schema import Schema
from ..trees.binning import Bins, aligned_zeros, bin_dense, bin_sparse
from ..trees.intrinsics import cpu_has
from . import exact, expansion, features, growers, histograms, routing, splits
from .checks import interaction_groups, monotone_directions
from .defaults import UNLIMITED, Shape, tree_shape
from .gradients import Totals
from .growth import BYTES, NONE, SPARSE, WORDS, Choice, Growth, Job, Node, Scratch, Table
from .instructions import BYTE_STRIDE
from .problem import Problem
from .recording import TreeLog, record_tree
from .settings import BoostingSettings
from .structs import address_of

HISTOGRAM_BYTES = 1 << 29
"""Past this much, a tree's histograms are dropped and rebuilt."""
_MOST_SYMMETRIC_BYTES = 1 << 33
_LEAST_TYPICAL = 8
"""Narrow cells serve while a typical row's gradient and hessian are each at least this many units."""
_SHARDED_BATCH = 64


def binned_table(matrix: Any, margins: np.ndarray, bins: Bins, schema: Schema, threads: int) -> Table:
    rows = matrix.shape[0]
    table = Table(rows=rows, bin_starts=bins.starts, leaves=np.zeros(rows, np.uint32), margins=margins)
    if not isinstance(matrix, np.ndarray):
        table.update(storage=SPARSE, **bin_sparse(matrix, bins, schema, threads)._asdict())
        return table
    by_row, by_column = bin_dense(matrix, bins, threads)
    table.update(storage=BYTES if by_row.itemsize == 1 else WORDS, row_width=by_row.shape[1])
    table.update(by_row=by_row.view(np.uint8), by_column=by_column.view(np.uint8))
    return table


class TreeBuilder:
    """Grows one tree at a time into a log. The caller sets the penalties and sampling fields of `growth`."""

    def __init__(
        self, settings: BoostingSettings, problem: Problem, bins: Bins, table: Table, log: TreeLog
    ) -> None:
        schema, team, shard, all_rows = problem.schema, problem.team, problem.shard, problem.rows
        self._log, self._team, self._shard, self._all_rows = log, team, shard, all_rows
        self._is_tiny = problem.is_tiny
        self._shape = shape = tree_shape(settings)
        self._mode: tuple[bool, bool] | None = None
        self._failure: BaseException | None = None
        most_leaves = min(shape.leaves, 1 << min(shape.depth, 30), all_rows)
        self._most_nodes = 2 * most_leaves
        counts = bins.counts
        groups, monotone = interaction_groups(settings, schema), monotone_directions(settings, schema)
        self.is_monotone = bool(monotone.any())
        self.growth = Growth(
            board=team.board,
            table=table,
            record=log.record,
            scratch=_scratch(team.threads, int(counts.max()), len(counts)),
            segments=team.threads,
            features=len(counts),
            bins=counts,
            offsets=_offsets(table.storage, counts),
            upper=bins.upper,
            categorical=bins.categorical.astype(np.uint8),
            monotone=monotone,
            group_count=len(groups),
            groups=groups,
            pairs=problem.gradients.pairs,
            count_bits=all_rows.bit_length(),
            max_depth=shape.depth,
            max_leaves=shape.leaves,
            by_gain=shape.policy == "leafwise",
            one_hot_bins=min(settings.max_cat_to_onehot, UNLIMITED) + 1,
            largest_set=min(settings.max_cat_threshold, UNLIMITED),
            category_smoothing=settings.cat_smooth,
            category_penalty=settings.cat_l2,
            all_rows=all_rows,
            first_row=shard.first_row if shard else 0,
            order=np.empty((2, table.rows), np.uint32),
            set_width=int(counts[bins.categorical].max()) // 32 + 2 if bins.categorical.any() else 0,
        )
        # A tree's leaves are noted once it is grown, when the first output's gradients have had their use.
        table.leaves = problem.gradients.pairs.view(np.uint32).ravel()[: table.rows]
        if table.storage == SPARSE:
            self._index_columns(table, problem.train.features)
        if settings.tree_method == "exact":
            self.growth.update(least=bins.least, place_threshold=address_of(exact.place_threshold))
        self._allocate_nodes(most_leaves)
        self._allocate_histograms(shape, most_leaves)
        self._link_routines(shape, table)

    def sample_features(self, by_tree: float, by_level: float, by_node: float) -> None:
        growth = self.growth
        growth.tree_features = max(1, int(by_tree * growth.features))
        growth.level_features = max(1, int(by_level * growth.tree_features))
        growth.node_features = max(1, int(by_node * growth.level_features))
        limited = growth.node_features < growth.features or growth.group_count
        growth.choose_features = address_of(features.choose_features) if limited else 0
        for thread in range(growth.segments):
            growth.scratch[thread].allowed[:] = 1

    def sample_rows(self, share: float, skip_zeros: bool) -> None:
        growth = self.growth
        growth.row_share, growth.select_rows = share, share < 1 or skip_zeros
        if growth.select_rows:
            growth.walk = address_of(routing.walk)

    def grow(self, output: int, totals: Totals, least_hessian: float, least_rows: int) -> None:
        """Record a tree for one output, given its gradients' totals. Counting rows needs wide cells."""
        growth, rows = self.growth, self._all_rows
        # Rounding can add half a unit for each row.
        hessian_scale = _scale(totals.hessians, 2**31 - 1 - rows)
        gradient_scale = _scale(totals.gradient_sizes, 2**31 - 1 - rows)
        wide = (
            least_rows > 1
            or self._is_tiny
            or _is_coarse(hessian_scale, totals.hessian_exponents, totals.hessian_count)
            or _is_coarse(gradient_scale, totals.gradient_exponents, totals.gradient_count)
        )
        if wide:
            hessian_scale = _scale(totals.hessians, 2**62 >> growth.count_bits)
            gradient_scale = _scale(totals.gradient_sizes, 2**61)
        # Keeps the scaled penalty within single precision when every hessian is tiny.
        hessian_scale = min(hessian_scale, _scale(growth.penalty, 2**55))
        plain = not (wide or self.is_monotone or growth.l1_penalty or growth.largest_step < math.inf)
        if self._mode != (wide, plain):
            self._set_mode(wide, plain)
        growth.output, growth.hessian_scale, growth.gradient_scale = output, hessian_scale, gradient_scale
        growth.least_hessian = max(least_hessian, 1 / hessian_scale)
        growth.least_rows = least_rows if wide else 0
        growth.row_hessian = totals.row_hessian
        self._log.make_room(self._most_nodes, growth.set_width)
        self._team.run(growers.grow_tree, growth)
        if self._failure:
            raise self._failure
        if self._shard:
            counts = self._log.newest("rows")
            counts[:] = self._shard.reduce(counts.astype(np.int64))

    def add_to(self, table: Table, weight: float) -> None:
        """Add the newest tree to a table's margins."""
        growth = self.growth
        growth.target, growth.tree_weight = table, weight
        if table is not growth.table:
            growth.walk = address_of(routing.walk)
        self._team.run(routing.add_tree, growth, growth.segments)

    def _index_columns(self, table: Table, matrix: Any) -> None:
        columns = type(matrix)((table.codes, matrix.indices, matrix.indptr), matrix.shape).tocsc()
        table.column_starts, table.column_codes = columns.indptr.astype(np.int64), columns.data
        table.column_rows = columns.indices.astype(np.int32, copy=False)
        starts, counts = table.bin_starts, self.growth.bins
        early = np.arange(starts[-1]) < np.repeat(starts[:-1] + table.absent, counts)
        self.growth.last_cells = np.where(early, NONE, np.repeat(starts[1:] - 1, counts)).astype(np.int32)
        for thread in range(self._team.threads):
            self.growth.scratch[thread].marks = np.zeros(table.rows, np.uint8)

    def _allocate_nodes(self, most_leaves: int) -> None:
        # Twice the tree's size, for the splits that best-first growth makes early. Untouched memory is free.
        growth, nodes = self.growth, 2 * self._most_nodes
        growth.update(
            nodes=Node(nodes),
            spans=np.zeros((nodes, growth.segments, 2), np.int64),
            sets=np.zeros(1 + nodes * growth.set_width, np.uint32),
            frontier=np.zeros(most_leaves + 2, np.int64),
            listed=np.zeros(nodes, np.int64),
        )

    def _allocate_histograms(self, shape: Shape, most_leaves: int) -> None:
        growth, threads = self.growth, self._team.threads
        self._cells = (int(growth.offsets[-1]) + 8) // 8 * 8
        slot_bytes = 2 * 8 * self._cells
        if shape.policy == "symmetric":
            if most_leaves * slot_bytes > _MOST_SYMMETRIC_BYTES:
                raise InputError(
                    "Symmetric trees this deep need over 8 GB for this table. Lower max_depth or max_bins."
                )
            batch, slots = most_leaves, most_leaves + 1
        else:
            batch = _SHARDED_BATCH if self._shard else 1 if threads == 1 else 16 * threads
            affordable = max(8, HISTOGRAM_BYTES // slot_bytes)
            batch = min(batch, most_leaves, affordable // 4)
            slots = min(2 * most_leaves + 2 * batch, affordable)
        spare = expansion.PIECES_PER_THREAD * threads
        table = growth.table
        entries_per_row = (
            len(table.codes) / max(table.rows, 1) if table.storage == SPARSE else growth.features
        )
        growth.update(
            histograms=aligned_zeros(((slots + spare) * 2 * self._cells,), np.int64),
            slots=slots,
            free_slots=np.zeros(slots, np.int64),
            reserve=2 * batch,
            upkeep=2 * self._cells / max(entries_per_row, 1),
            batch=np.zeros(batch + 1, np.int64),
            batch_size=batch,
            jobs=Job(batch + 1),
            shared_jobs=np.zeros(batch, np.int64),
            tasks=np.zeros((batch + spare, 2), np.int64),
            choices=Choice(2 * batch * threads),
        )

    def _link_routines(self, shape: Shape, table: Table) -> None:
        routines = {
            "choose_rows": routing.choose_rows,
            "partition": routing.PARTITIONS[table.storage],
            "partition_task": expansion.partition_task,
            "build_task": expansion.build_task,
            "search_task": expansion.search_task,
            "settle": splits.settle,
            "expand": expansion.expand,
            "grow": growers.grow_fully if shape.leaves == UNLIMITED else growers.grow_best_first,
            "record_tree": record_tree,
            "mark_task": routing.mark_leaves,
        }
        if table.storage == BYTES and cpu_has("avx512f"):
            routines["partition"] = routing.partition_vector
        if shape.policy == "symmetric":
            routines |= {"grow": growers.grow_symmetric, "level_task": growers.search_level}
        if self.growth.set_width:
            routines |= {
                "rank_categories": splits.rank_categories,
                "arrange_categories": splits.arrange_categories,
            }
        self.growth.update(**{name: address_of(routine) for name, routine in routines.items()})
        if self._shard:
            self._reducer = ctypes.CFUNCTYPE(None)(self._reduce_histograms)
            self.growth.reduce = ctypes.cast(self._reducer, ctypes.c_void_p).value or 0

    def _set_mode(self, wide: bool, plain: bool) -> None:
        growth, self._mode = self.growth, (wide, plain)
        storage, symmetric = growth.table.storage, self._shape.policy == "symmetric"
        narrow_finish = histograms.finish_sparse if storage == SPARSE else histograms.finish_dense
        routines = {
            "accumulate": histograms.accumulate_any
            if wide or storage != BYTES
            else histograms.accumulate_bytes,
            "finish_histogram": histograms.finish_any if wide else narrow_finish,
        }
        if plain and not symmetric:
            routines["search_plain"] = splits.search_plain
            routines["search"] = splits.search_sparse if storage == SPARSE else splits.search_plain
        elif not symmetric:
            routines["search"] = splits.search_any
        if symmetric or not plain or growth.set_width:
            routines["search_feature"] = splits.search_feature
        growth.update(cell_width=1 + wide, slot_size=(1 + wide) * self._cells)
        growth.update(**{name: address_of(routine) for name, routine in routines.items()})

    def _reduce_histograms(self) -> None:
        """Called from the kernel: replace each new histogram with its sum over all shards."""
        if self._failure or not self._shard:
            return
        growth = self.growth
        slots = growth.histograms[: len(growth.histograms) // growth.slot_size * growth.slot_size]
        slots = slots.reshape(-1, growth.slot_size)
        jobs = [growth.jobs[index] for index in range(growth.job_count)]
        for job in jobs:
            for piece in range(job.pieces - 1):
                slots[job.slot] += slots[job.spare_slot + piece]
            job.pieces = 1
        places = [job.slot for job in jobs]
        try:
            slots[places] = self._shard.reduce(slots[places])
        except BaseException as failure:
            # An exception cannot cross the kernel. With no gain worth a split, the tree ends at once.
            self._failure, growth.least_gain = failure, math.inf


def _offsets(storage: int, counts: np.ndarray) -> np.ndarray:
    """Each feature's first cell in a histogram. A dense table's features are padded to whole vectors."""
    sizes = {BYTES: np.full_like(counts, BYTE_STRIDE), WORDS: (counts + 15) // 16 * 16, SPARSE: counts}
    return np.r_[0, np.cumsum(sizes[storage])]


def _scratch(threads: int, bins: int, features: int) -> Scratch:
    scratch = Scratch(threads)
    room = max(bins, 256) + 8
    for thread in range(threads):
        scratch[thread].update(
            **{
                name: aligned_zeros((room,), np.float64)
                for name in ("gradients", "hessians", "counts", "gains", "weights")
            },
            cells=np.zeros(2 * room, np.int64),
            ranking=np.zeros(room, np.int64),
            sides=np.zeros(room, np.uint8),
            allowed=aligned_zeros((2, features), np.uint8),
            nodes=aligned_zeros((2,), np.int64),
            choices=Choice(2),
            members=aligned_zeros((8,), np.uint32),
            walkers=np.zeros(2 * routing.WALKERS, np.uint32),
        )
    return scratch


def _scale(total: float, limit: int) -> float:
    """The largest power of two that keeps a total within a limit, and within single precision itself."""
    return 2.0 ** min(math.frexp(limit / total)[1] - 1, 100) if total > 1e-100 else 2.0**100


def _is_coarse(scale: float, exponents: float, count: float) -> bool:
    """Whether the geometric mean of the values would be too few units, as it is beside huge outliers."""
    return count > 0 and scale * 2.0 ** (exponents / count - 126.5) < _LEAST_TYPICAL
