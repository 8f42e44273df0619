"""The one predictor. It chooses among kernels by the size of the batch, and all give the same bits."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..schema import Schema
from ..threads import even_ranges, spread, thread_count
from .links import LINK_CODES, fill_outputs
from .nodes import LEAF, Trees
from .walk import WALKERS, add_leaves, goes_left, predict_few, walk

if TYPE_CHECKING:
    from .mask_plan import MaskPlan

_FEW_WALKS = 1 << 13
"""Up to this many pairs of a row and a tree are done in one call."""
_WALKS_PER_THREAD = 1 << 15
_WALKS_AT_ONCE = 1 << 17
_MASK_WALKS, _MASK_ROWS = 1 << 20, 2048
"""Less work in all would not repay planning masks, nor a smaller batch using them."""
_PACKED_ROWS, _NODES_PER_ROW = 2048, 32
"""Fewer rows, or larger trees for them, would not repay packing."""
_PIECE_VALUES = 1 << 22
_SPREAD_VALUES, _SPREAD_ROWS = 1 << 18, 512
"""Sparse rows are spread over a piece that stays in the cache, if that leaves enough of them at a time."""


class Predictor:
    """Safe to share between threads. Its trees are trusted, so check those from a file first."""

    def __init__(self, trees: Trees, weights: np.ndarray, base: np.ndarray, schema: Schema) -> None:
        self._trees = trees = Trees(*map(_read_only, trees))
        self._weights = _read_only(np.asarray(weights, np.float64))
        self._base, self._width = np.array(base, np.float64), len(schema.features)
        self._schema, self._absent = schema, 0.0 if schema.absent == "zero" else np.nan
        self._walks_asked = 0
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
        if not isinstance(matrix, np.ndarray) and self._narrowed:
            used, narrow = self._narrowed
            return narrow.predict(matrix[:, used], threads, link, paired)
        outputs, walks = np.empty((rows, len(self._base) + paired)), rows * len(self._weights)
        if 0 < walks <= _FEW_WALKS and type(matrix) is np.ndarray:
            predict_few(matrix.astype(np.float64, "C"), *self._whole, code, outputs)
            return outputs
        self._walks_asked += walks
        plan = self._mask_plan if rows >= _MASK_ROWS and self._walks_asked >= _MASK_WALKS else None

        def fill(piece: np.ndarray, span: slice, threads: int) -> None:
            margins = np.empty((len(piece), len(self._base))) if code or paired else outputs[span]
            margins[:] = self._base
            if plan:
                plan.add(piece, margins)
            else:
                self._add_by_walking(piece, margins, threads)
            if code or paired:
                fill_outputs(code, margins, outputs[span])

        self._for_pieces(matrix, threads, fill, walks=not plan)
        return outputs

    def leaves(self, matrix: Any, threads: int | None = None) -> np.ndarray:
        leaves = np.empty((self._checked_length(matrix), len(self._weights)), np.int32)

        def fill(piece: np.ndarray, span: slice, threads: int) -> None:
            for part, found in self._walk_batches(piece, threads):
                leaves[span, part] = found.T

        self._for_pieces(matrix, threads, fill, walks=True)
        return leaves

    def path(self, row: Any, tree: int) -> list[int]:
        row = row.reshape(1, -1)
        self._checked_length(row)
        trees, values = self._trees, next(self._pieces(row, 0, 1))[0][0].tolist()
        root, path = trees.starts[tree], [0]
        while trees.feature[node := root + path[-1]] != LEAF:
            split = trees.threshold[node], trees.flags[node], trees.set_starts, trees.set_words
            path.append(int(trees.left[node]) + (not goes_left(values[trees.feature[node]], *split)))
        return path

    @cached_property
    def _mask_plan(self) -> "MaskPlan | None":
        from .mask_plan import MaskPlan, suits_masks

        return MaskPlan(self._trees, self._weights) if suits_masks(self._trees) else None

    @cached_property
    def _narrowed(self) -> "tuple[np.ndarray, Predictor] | None":
        """The columns that the trees split on, and a predictor that takes only those, unless they are all or none."""
        trees, schema = self._trees, self._schema
        used = np.flatnonzero(np.bincount(trees.feature + 1)[1:])
        if len(used) in (0, self._width):
            return None
        places = np.full(self._width + 1, LEAF, np.int32)
        places[used] = np.arange(len(used))
        narrow = Schema(tuple(schema.features[at] for at in used.tolist()), absent=schema.absent)
        return used, Predictor(
            trees._replace(feature=places[trees.feature]), self._weights, self._base, narrow
        )

    def _checked_length(self, matrix: Any) -> int:
        shape = matrix.shape
        if len(shape) != 2 or shape[1] != self._width:
            raise InputError(
                f"The model takes rows of {self._width} features, not an array of shape {shape}."
            )
        return shape[0]

    def _walk_batches(self, piece: np.ndarray, threads: int) -> Iterable[tuple[slice, np.ndarray]]:
        """A few trees at a time, and the (trees, rows) leaves that the rows reach in them."""
        starts, count, (rows, width) = self._trees.starts, len(self._weights), piece.shape
        packed = None
        if rows >= max(_PACKED_ROWS, starts[-1] // (_NODES_PER_ROW * count + 1)) and width <= 64 * count:
            from .packed import PackedWalk

            packed = PackedWalk(piece, self._schema.categorical)
        size = max(1, min(_WALKS_AT_ONCE // rows, count if threads == 1 else count // (8 * threads)))

        def batch(first: int) -> tuple[slice, np.ndarray]:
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
        return map(batch, firsts) if threads == 1 else spread(batch, firsts, threads)

    def _add_by_walking(self, piece: np.ndarray, margins: np.ndarray, threads: int) -> None:
        trees, batches = self._trees, self._walk_batches(piece, threads)

        def add(bounds: tuple[int, int]) -> None:
            span = slice(*bounds)
            for part, leaves in batches:
                about = trees.starts[part], trees.output[part], self._weights[part], trees.value
                add_leaves(np.ascontiguousarray(leaves[:, span]), *about, margins[span])

        spread(add, even_ranges(len(piece), threads), threads)

    def _for_pieces(
        self, matrix: Any, threads: int | None, visit: Callable[[np.ndarray, slice, int], None], walks: bool
    ) -> None:
        """`visit` is given a piece, its rows, and the threads that it may use."""
        rows, count = matrix.shape[0], len(self._weights)
        threads = max(1, min(thread_count(threads), rows, rows * count // _WALKS_PER_THREAD))
        # Where the trees outweigh the rows, threads share out the trees, so that each is read only once.
        by_tree = (
            walks and isinstance(matrix, np.ndarray) and count > 1 and self._trees.starts[-1] > rows * count
        )
        outer, inner = (1, threads) if by_tree else (threads, 1)

        def visit_range(bounds: tuple[int, int]) -> None:
            for piece, span in self._pieces(matrix, *bounds):
                visit(piece, span, inner)

        spread(visit_range, even_ranges(rows, outer), outer)

    def _pieces(self, matrix: Any, start: int, stop: int) -> Iterator[tuple[np.ndarray, slice]]:
        """Dense, row-major pieces of bounded size, each good until the next is asked for."""
        size = max(1, min(stop - start, _PIECE_VALUES // max(1, self._width)))
        if not isinstance(matrix, np.ndarray):
            size = min(size, max(_SPREAD_ROWS, _SPREAD_VALUES // self._width))
        dtype = np.float32 if matrix.dtype == np.float32 else np.float64
        spans = (slice(first, min(first + size, stop)) for first in range(start, stop, size))
        if isinstance(matrix, np.ndarray):
            for span in spans:
                yield np.require(matrix[span], dtype, ["C", "A", "W", "E"]), span
            return
        dense = np.full((size, self._width), self._absent, dtype)
        for span in spans:
            bounds = matrix.indptr[span.start : span.stop + 1]
            entries = slice(bounds[0], bounds[-1])
            cells = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)), matrix.indices[entries]
            dense[cells] = matrix.data[entries]
            yield dense[: len(bounds) - 1], span
            dense[cells] = self._absent


def _read_only(array: np.ndarray) -> np.ndarray:
    """Arrays from files are read-only, and numba would compile once for each kind."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
