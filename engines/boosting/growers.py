"""The orders in which trees grow."""

from ..trees.intrinsics import shift
from .expansion import best_choice
from .growth import NONE, Growth, Node, count_rows
from .structs import call, routine
from .team import run_tasks


@routine
def grow_tree(growth: Growth, task: int, thread: int) -> None:
    """Grow and record a tree, and note each training row's leaf."""
    root = growth.nodes[0]
    root.feature, root.left, root.kept, root.slot = NONE, 0, False, NONE
    root.key, root.least_value, root.most_value = growth.tree_key, -growth.largest_step, growth.largest_step
    growth.node_count, growth.free_count = 1, growth.slots
    for slot in range(growth.slots):
        growth.free_slots[slot] = growth.slots - 1 - slot
    run_tasks(growth.board, growth.choose_rows, growth.address, growth.segments)
    growth.batch[0] = growth.frontier[0] = 0
    call(growth.expand, growth, 1)
    call(growth.grow, growth)
    call(growth.record_tree, growth)
    run_tasks(growth.board, growth.mark_task, growth.address, growth.segments)
    rows = shift(growth.record.rows, growth.record.nodes - growth.listed_count)
    for place in range(growth.listed_count):
        rows[place] = count_rows(growth, growth.listed[place])


@routine
def grow_fully(growth: Growth) -> None:
    """Make every split that gains. Order cannot matter, so the newest nodes go first, while they are in cache."""
    nodes, stack = growth.nodes, growth.frontier
    size = 1 if nodes[0].feature != NONE else 0
    while size > 0:
        count = min(size, growth.batch_size)
        size -= count
        for place in range(count):
            growth.batch[place] = stack[size + place]
        call(growth.expand, growth, count)
        for place in range(count):
            node = nodes[growth.batch[place]]
            node.kept = True
            for child in range(node.left, node.left + 2):
                stack[size] = child
                size += nodes[child].feature != NONE


@routine(forceinline=True)
def _goes_before(growth: Growth, node: Node, other: Node) -> bool:
    return node.gain > other.gain if growth.by_gain or node.depth == other.depth else node.depth < other.depth


@routine
def grow_best_first(growth: Growth) -> None:
    """Split the leaf that gains most, or that is shallowest, until there are `max_leaves`.

    To keep threads busy, leaves near the head of the queue are split early. Splits are still kept in strict
    order, so the tree does not depend on the batch size.
    """
    nodes, queue = growth.nodes, growth.frontier
    size = 1 if nodes[0].feature != NONE else 0
    leaves = 1
    while size > 0 and leaves < growth.max_leaves:
        size -= 1
        node = nodes[queue[size]]
        if node.left == 0:
            count = 0
            for place in range(size, max(size - 1 - (growth.max_leaves - leaves) // 3, -1), -1):
                if nodes[queue[place]].left == 0 and count < growth.batch_size:
                    growth.batch[count] = queue[place]
                    count += 1
            call(growth.expand, growth, count)
        node.kept = True
        leaves += 1
        for child in range(node.left, node.left + 2):
            if nodes[child].feature != NONE:
                place = size
                while place > 0 and not _goes_before(growth, nodes[child], nodes[queue[place - 1]]):
                    queue[place] = queue[place - 1]
                    place -= 1
                queue[place] = child
                size += 1


@routine
def search_level(growth: Growth, part: int, thread: int) -> None:
    choice, features = growth.choices[part], growth.features
    choice.gain, choice.feature = 0, NONE
    for feature in range(features * part // growth.segments, features * (part + 1) // growth.segments):
        if growth.scratch.allowed[feature]:
            size, scratch = growth.frontier_size, growth.scratch[thread]
            call(growth.search_feature, growth, growth.frontier, size, feature, choice, scratch)


@routine
def grow_symmetric(growth: Growth) -> None:
    """Choose one split for all the leaves at once, `max_depth` times. A leaf that would not gain sits it out."""
    nodes, leaves, scratch = growth.nodes, growth.frontier, growth.scratch
    growth.frontier_size = 1
    for level in range(growth.max_depth):
        size = growth.frontier_size
        if growth.choose_features:
            call(growth.choose_features, growth, leaves[size - 1], level, scratch.allowed)
        run_tasks(growth.board, growth.level_task, growth.address, growth.segments)
        call(growth.settle, growth, leaves, size, best_choice(growth.choices, growth.segments, 1), scratch)
        count = 0
        for place in range(size):
            growth.batch[count] = leaves[place]
            count += nodes[leaves[place]].feature != NONE
        if count == 0:
            return
        call(growth.expand, growth, count)
        for place in range(size):
            node = nodes[leaves[place]]
            if node.feature != NONE:
                node.kept = True
                leaves[place], leaves[growth.frontier_size] = node.left, node.left + 1
                growth.frontier_size += 1
