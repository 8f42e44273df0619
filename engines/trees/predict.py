"""The one predictor. It chooses among kernels by the size of the batch, and all give the same bits."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..jit import compiled_for
from ..schema import Schema
from ..threads import even_ranges, spread, thread_count
from .chains import Chains, SparseRows
from .dense_columns import dense_columns
from .links import LINK_CODES, fill_outputs
from .nodes import LEAF, Trees
from .walk import WALKERS, add_leaves, goes_left, predict_few, walk

if TYPE_CHECKING:
    from .mask_plan import MaskPlan

_FEW_WALKS = 1 << 13
"""Up to this many pairs of a row and a tree are done in one call."""
_STEPS_PER_THREAD = 3 << 16
_WALKS_AT_ONCE = 1 << 17
_MASK_WALKS, _MASK_WALKS_PER_NODE = 1 << 17, 8
"""Planning masks takes about as long as this many walks, so it waits until as many have been asked for."""
_MASK_ROWS = 256
"""A smaller batch would not repay using them."""
_PACKED_ROWS, _NODES_PER_ROW = 2048, 32
"""Fewer rows, or larger trees for them, would not repay packing."""
_PIECE_VALUES, _CACHED_MARGINS = 1 << 22, 1 << 16

Piece = np.ndarray | SparseRows
Batch = tuple[slice, np.ndarray]
"""A few trees, and the (trees, rows) leaves that the rows reach in them."""

_few_kernels: dict[tuple[np.dtype, ...], Callable[..., None]] = {}
"""Shared by all predictors, as a forest makes one for each tree that it scores. Only their dtypes differ."""


class Predictor:
    """Safe to share between threads. Its trees are trusted, so check those from a file first."""

    def __init__(self, trees: Trees, weights: np.ndarray, base: np.ndarray, schema: Schema) -> None:
        self._trees = trees = Trees(*map(_read_only, trees))
        self._weights = _read_only(np.asarray(weights, np.float64))
        self._base, self._width = np.array(base, np.float64), len(schema.features)
        self._schema, self._absent = schema, 0.0 if schema.absent == "zero" else np.nan
        self._walks_before_masks = _MASK_WALKS + _MASK_WALKS_PER_NODE * len(trees.feature)
        self._splits = (
            trees.feature,
            trees.threshold,
            trees.left,
            trees.flags,
            trees.set_starts,
            trees.set_words,
        )
        self._whole = trees.starts, *self._splits, trees.output, self._weights, trees.value, self._base

    def predict(
        self, matrix: Any, threads: int | None, link: str = "identity", paired: bool = False
    ) -> np.ndarray:
        """(rows, outputs) float64 after the link. If `paired`, a lone probability p becomes (1 - p, p)."""
        rows, code = self._checked_length(matrix), LINK_CODES[link]
        outputs, walks = np.empty((rows, len(self._base) + paired)), rows * len(self._weights)
        if 0 < walks <= _FEW_WALKS and type(matrix) is np.ndarray:
            self._predict_few(matrix.astype(np.float64, "C"), *self._whole, code, outputs)
            return outputs
        self._walks_before_masks -= walks
        plan = self._mask_plan if rows >= _MASK_ROWS and self._walks_before_masks <= 0 else None

        def fill(piece: Piece, span: slice, threads: int) -> None:
            batches = () if plan else self._walk_batches(piece, threads)

            def fill_range(bounds: tuple[int, int]) -> None:
                own = outputs[span][slice(*bounds)]
                margins = np.empty((len(own), 1)) if paired else own
                margins[:] = self._base
                if plan is None:
                    self._add_leaves(batches, bounds[0], margins)
                elif isinstance(piece, SparseRows):
                    plan.add_sparse(piece, self._absent, margins)
                else:
                    plan.add(piece, margins)
                if code or paired:
                    fill_outputs(code, margins, own)

            spread(fill_range, even_ranges(span.stop - span.start, threads), threads)

        self._for_pieces(matrix, threads, fill, walks=not plan)
        return outputs

    def leaves(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        leaves = np.empty((self._checked_length(matrix), len(self._weights)), np.int32)

        def fill(piece: Piece, span: slice, threads: int) -> None:
            for part, found in self._walk_batches(piece, threads):
                leaves[span, part] = found.T

        self._for_pieces(matrix, threads, fill, walks=True)
        return leaves

    def path(self, row: Any, tree: int) -> list[int]:
        row = row.reshape(1, -1)
        self._checked_length(row)
        trees, values = self._trees, dense_columns(self._schema, row, slice(None))[:, 0].tolist()
        root, path = trees.starts[tree], [0]
        while trees.feature[node := root + path[-1]] != LEAF:
            split = trees.threshold[node], trees.flags[node], trees.set_starts, trees.set_words
            path.append(int(trees.left[node]) + (not goes_left(values[trees.feature[node]], *split)))
        return path

    @cached_property
    def _predict_few(self) -> Callable[..., None]:
        """The compiled code itself, since finding it by its arguments' types takes a fifth of one row's time."""
        dtypes = tuple(array.dtype for array in self._whole)
        if dtypes not in _few_kernels:
            rows = np.empty((2, 2))
            _few_kernels[dtypes] = compiled_for(predict_few, rows, *self._whole, 0, rows)
        return _few_kernels[dtypes]

    @cached_property
    def _mask_plan(self) -> "MaskPlan | None":
        from .mask_plan import MaskPlan, suits_masks

        return MaskPlan(self._trees, self._weights) if suits_masks(self._trees) else None

    @cached_property
    def _chains(self) -> Chains:
        return Chains(self._trees.starts, self._splits, self._absent)

    def _checked_length(self, matrix: Any) -> int:
        shape = matrix.shape
        if len(shape) != 2 or shape[1] != self._width:
            raise InputError(
                f"The model takes rows of {self._width} features, not an array of shape {shape}."
            )
        return shape[0]

    def _walk_batches(self, piece: Piece, threads: int) -> Iterable[Batch]:
        if isinstance(piece, SparseRows):
            return [(slice(None), self._chains.leaves(piece))]
        starts, count, (rows, width) = self._trees.starts, len(self._weights), piece.shape
        packed = None
        if rows >= max(_PACKED_ROWS, starts[-1] // (_NODES_PER_ROW * count + 1)) and width <= 64 * count:
            from .packed import PackedWalk

            packed = PackedWalk(piece, self._schema.categorical)
        size = max(1, min(_WALKS_AT_ONCE // rows, count if threads == 1 else count // (8 * threads)))

        def batch(first: int) -> Batch:
            bounds = starts[first : first + size + 1]
            nodes = np.zeros((len(bounds) - 1, rows), np.int32)
            finished = packed and [
                packed.advance(tuple(part[begin:end] for part in self._splits[:4]), self._splits[4:], reached)
                for (begin, end), reached in zip(pairwise(bounds), nodes, strict=True)
            ]
            if not (finished and all(finished)):
                walk(piece, bounds, *self._splits, np.empty(4 * WALKERS, np.int64), nodes)
            return slice(first, first + size), nodes

        firsts = range(0, count, size)
        if threads == 1:
            return map(batch, firsts)
        # As one batch, so that each row's margins are visited once.
        return [(slice(None), np.concatenate([nodes for _, nodes in spread(batch, firsts, threads)]))]

    def _add_leaves(self, batches: Iterable[Batch], first_row: int, margins: np.ndarray) -> None:
        trees, size = self._trees, max(1, _CACHED_MARGINS // len(self._base))
        for part, leaves in batches:
            about = trees.starts[part], trees.output[part], self._weights[part], trees.value
            for first in range(0, len(margins), size):
                own = margins[first : first + size]
                reached = leaves[:, first_row + first :][:, : len(own)]
                add_leaves(np.ascontiguousarray(reached), *about, own)

    def _for_pieces(
        self, matrix: Any, threads: int | None, visit: Callable[[Piece, slice, int], None], walks: bool
    ) -> None:
        """`visit` is given a piece, its rows, and the threads that it may use: one, unless it `walks`."""
        rows, count, nodes = matrix.shape[0], len(self._weights), len(self._trees.feature)
        steps = rows * count * ((nodes // max(1, count)).bit_length() if walks else 1)
        threads = max(1, min(thread_count(threads), rows, steps // _STEPS_PER_THREAD))
        # Where the trees outweigh the rows, threads share out the trees, so that each is read only once.
        by_tree = walks and isinstance(matrix, np.ndarray) and count > 1 and nodes > rows * count
        outer, inner = (1, threads) if by_tree else (threads, 1)

        def visit_range(bounds: tuple[int, int]) -> None:
            for piece, span in self._pieces(matrix, *bounds):
                visit(piece, span, inner)

        spread(visit_range, even_ranges(rows, outer), outer)

    def _pieces(self, matrix: Any, start: int, stop: int) -> Iterator[tuple[Piece, slice]]:
        """Pieces of bounded size. Dense ones are row-major."""
        is_dense, dtype = (
            isinstance(matrix, np.ndarray),
            np.float32 if matrix.dtype == np.float32 else np.float64,
        )
        size = max(1, _PIECE_VALUES // max(1, self._width if is_dense else len(self._weights)))
        for first in range(start, stop, size):
            span = slice(first, min(first + size, stop))
            if is_dense:
                yield np.require(matrix[span], dtype, ["C", "A", "W", "E"]), span
            else:
                bounds = matrix.indptr[first : span.stop + 1].astype(np.int64)
                own = slice(bounds[0], bounds[-1])
                parts = (
                    np.require(matrix.indices[own], np.int32, ["C", "W"]),
                    np.require(matrix.data[own], dtype, ["C", "W"]),
                )
                yield SparseRows(bounds - bounds[0], *parts, self._width), span


def _read_only(array: np.ndarray) -> np.ndarray:
    """Arrays from files are read-only, and numba would compile once for each kind."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
