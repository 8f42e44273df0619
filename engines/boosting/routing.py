"""Sending binned rows down the tree that is being grown."""

from typing import Any

import numpy as np

from ..trees.intrinsics import mix, reinterpret, shift
from .growth import BYTES, SPARSE, WORDS, Growth, Node, Table, count_rows
from .instructions import compress_rows
from .structs import UInt8s, UInt32s, call, routine

WALKERS = 128
"""Rows that go down the tree side by side, so that their loads overlap."""
_MARKS_PER_SEARCH = 12
"""Marking this many of a sparse column's entries costs as much as searching one row for its entry."""


@routine(forceinline=True)
def _code_at(table: Table, row: int, feature: int) -> Any:
    if table.storage == BYTES:
        return np.int64(table.by_row[row * table.row_width + feature])
    if table.storage == WORDS:
        return np.int64(reinterpret(table.by_row, np.uint16)[row * table.row_width + feature])
    entry, stop, first = table.row_starts[row], table.row_starts[row + 1], table.bin_starts[feature]
    count = stop - entry
    while count > 0:
        half = count >> 1
        entry += (count - half) * (table.codes[entry + half] < first)
        count = half
    if entry < stop and table.codes[entry] < table.bin_starts[feature + 1]:
        return table.codes[entry] - first
    return table.absent[feature]


@routine(forceinline=True)
def _goes_left(node: Node, sets: UInt32s, code: int) -> Any:
    """0 or 1, with no branch to mispredict."""
    member = np.int64(sets[node.set_start + (code >> 5 & node.set_mask)]) >> (code & 31) & 1
    return member | ((node.low <= code) & (code <= node.high))


@routine
def _fill_sides(growth: Growth, node: Node, sides: UInt8s) -> None:
    low, high, bins = node.low, node.high, growth.bins[node.feature]
    if node.set_mask:
        for code in range(bins):
            sides[code] = _goes_left(node, growth.sets, code)
    else:
        for code in range(bins):
            sides[code] = (low <= code) & (code <= high)


@routine
def choose_rows(growth: Growth, segment: int, thread: int) -> None:
    """Give the root its rows. Those that the round leaves out go after them, to be walked down later."""
    rows, order = growth.table.rows, growth.order
    start, stop = rows * segment // growth.segments, rows * (segment + 1) // growth.segments
    front, back = start, stop
    if growth.select_rows:
        pairs = reinterpret(shift(growth.pairs, 2 * growth.output * rows), np.int64)
        key, first_row, limit = growth.row_key, growth.first_row, np.int64(growth.row_share * 2.0**32)
        for row in range(start, stop):
            counts = pairs[row] & 0x7FFFFFFF7FFFFFFF != 0
            chosen = counts & (mix(key, first_row + row) & 0xFFFFFFFF < limit)
            order[front] = order[back - 1] = row
            front += chosen
            back += chosen - 1
    else:
        for row in range(start, stop):
            order[row] = row
        front = stop
    growth.spans[2 * segment], growth.spans[2 * segment + 1] = start, front


@routine(forceinline=True)
def _share_span(growth: Growth, node: int, segment: int, middle: int) -> None:
    span = shift(growth.spans, 2 * (node * growth.segments + segment))
    left = shift(growth.spans, 2 * (growth.nodes[node].left * growth.segments + segment))
    right = shift(left, 2 * growth.segments)
    left[0], left[1], right[0], right[1] = span[0], middle, middle, span[1]


@routine
def _mark_column(table: Table, feature: int, sides: UInt8s, flip: int, marks: UInt8s) -> None:
    """Flag the rows of a sparse column that part from its absent entries. With `flip` 0, clear them again."""
    first, usual = table.bin_starts[feature], sides[table.absent[feature]]
    for entry in range(table.column_starts[feature], table.column_starts[feature + 1]):
        marks[table.column_rows[entry]] = (sides[table.column_codes[entry] - first] ^ usual) & flip


def _partition(name: str, storage: int, vector: bool = False) -> Any:
    def partition(growth: Growth, index: int, first: int, stop: int, thread: int) -> None:
        """Deal a node's rows in some segments to its children: left from the front, right from the back."""
        node, table, scratch = growth.nodes[index], growth.table, growth.scratch[thread]
        source = shift(growth.order, (node.depth & 1) * table.rows)
        target = shift(growth.order, (~node.depth & 1) * table.rows)
        feature, sides, members, marks = node.feature, scratch.sides, scratch.members, scratch.marks
        column = shift(table.by_column, feature * table.rows * (2 if storage == WORDS else 1))
        _fill_sides(growth, node, sides)
        marked = usual = 0
        if vector:
            for byte in range(32):
                # The product gathers the low bits of eight bytes in its top byte.
                eight = reinterpret(sides, np.int64)[byte]
                reinterpret(members, np.uint8)[byte] = eight * 0x0102040810204080 >> 56
        if storage == SPARSE:
            entries = table.column_starts[feature + 1] - table.column_starts[feature]
            marked, usual = (
                entries < _MARKS_PER_SEARCH * count_rows(growth, index),
                sides[table.absent[feature]],
            )
            if marked:
                _mark_column(table, feature, sides, 1, marks)
        for segment in range(first, stop):
            span = shift(growth.spans, 2 * (index * growth.segments + segment))
            done, end = span[0], span[1]
            front, back = done, end
            if vector:
                while done + 32 <= end:
                    left = compress_rows(
                        shift(source, done), column, members, shift(target, front), shift(target, back)
                    )
                    front, back, done = front + left, back + left - 16, done + 16
            for place in range(done, end):
                row = source[place]
                if storage == SPARSE:
                    left = np.int64(marks[row] ^ usual if marked else sides[_code_at(table, row, feature)])
                else:
                    left = np.int64(
                        sides[column[row] if storage == BYTES else reinterpret(column, np.uint16)[row]]
                    )
                target[front] = target[back - 1] = row
                front, back = front + left, back + left - 1
            _share_span(growth, index, segment, front)
        if storage == SPARSE and marked:
            _mark_column(table, feature, sides, 0, marks)

    # Compiled code is cached and linked by name.
    partition.__qualname__ = name
    return routine(partition)


partition_vector = _partition("partition_vector", BYTES, vector=True)
PARTITIONS = {
    BYTES: _partition("partition_bytes", BYTES),
    WORDS: _partition("partition_words", WORDS),
    SPARSE: _partition("partition_sparse", SPARSE),
}


@routine(forceinline=True)
def splits_last(growth: Growth, node: Node) -> bool:
    """Whether its children can only be leaves, so that they need no histograms and no lists of rows."""
    return node.depth + 1 >= growth.max_depth


@routine
def mark_leaves(growth: Growth, segment: int, thread: int) -> None:
    """Note the leaf of each training row in a segment."""
    table, sides = growth.table, growth.scratch[thread].sides
    leaves = table.leaves
    for place in range(growth.listed_count):
        index = growth.listed[place]
        node = growth.nodes[index]
        rows = shift(growth.order, (node.depth & 1) * table.rows)
        span = shift(growth.spans, 2 * (index * growth.segments + segment))
        start, stop = span[0], span[1]
        if node.kept and splits_last(growth, node):
            if table.storage != BYTES:
                call(growth.partition, growth, index, segment, segment + 1, thread)
                continue
            _fill_sides(growth, node, sides)
            column, right = (
                shift(table.by_column, node.feature * table.rows),
                growth.nodes[node.left + 1].index,
            )
            lefts = 0
            for at in range(start, stop):
                row = rows[at]
                left = np.int64(sides[column[row]])
                leaves[row] = right - left
                lefts += left
            _share_span(growth, index, segment, start + lefts)
        elif not node.kept and (node.depth < growth.max_depth or table.storage != BYTES):
            for at in range(start, stop):
                leaves[rows[at]] = place
    chosen, stop = growth.spans[2 * segment + 1], table.rows * (segment + 1) // growth.segments
    if chosen < stop:
        call(growth.walk, growth, table, chosen, stop, thread)


@routine
def walk(growth: Growth, table: Table, start: int, stop: int, thread: int) -> None:
    """Note the leaves of a range of rows, or in the training table of a range of `order`. Leaves lead to themselves."""
    nodes, sets, places = growth.nodes, growth.sets, growth.scratch[thread].walkers
    rows, listed = shift(places, WALKERS), table.address == growth.table.address
    depth = nodes[growth.listed[growth.listed_count - 1]].depth
    for first in range(start, stop, WALKERS):
        count = min(WALKERS, stop - first)
        for walker in range(count):
            places[walker] = 0
            rows[walker] = growth.order[first + walker] if listed else first + walker
        for _ in range(depth):
            for walker in range(count):
                node = nodes[places[walker]]
                places[walker] = (
                    node.left + 1 - _goes_left(node, sets, _code_at(table, rows[walker], node.feature))
                )
        for walker in range(count):
            table.leaves[rows[walker]] = nodes[places[walker]].index


@routine
def add_tree(growth: Growth, segment: int, thread: int) -> None:
    """Add the newest tree to a segment of the target table's margins."""
    table, weight = growth.target, growth.tree_weight
    start, stop = table.rows * segment // growth.segments, table.rows * (segment + 1) // growth.segments
    if table.address != growth.table.address:
        call(growth.walk, growth, table, start, stop, thread)
    margins, leaves = shift(table.margins, growth.output * table.rows), table.leaves
    values = shift(growth.record.value, growth.record.nodes - growth.listed_count)
    for row in range(start, stop):
        margins[row] += weight * values[leaves[row]]
