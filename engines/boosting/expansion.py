"""The step that every grower takes: split a batch of nodes, and find their children's best splits.

For each node that is partition, the smaller child's histogram, its sibling's by subtraction, and a search of
both. One thread does all that for a small node. A large one is shared out, stage by stage.
"""

from ..trees.intrinsics import mix, shift
from .growth import NONE, SPARSE, Choice, Growth, Job, best_value, count_rows
from .histograms import build_histogram
from .routing import splits_last
from .structs import call, routine
from .team import run_tasks

PIECES_PER_THREAD = 3
_CELLS_AT_ONCE = 2048
"""Subtraction and search take turns over stretches of this size, which stay in the first-level cache."""
_PARTITION_COST = 0.12
_LEAST_SHARED_COST = 3
"""Costs are in rows added to a histogram. A job is shared only if it is this many times a histogram's upkeep."""


@routine(forceinline=True)
def _built_node(growth: Growth, job: Job) -> int:
    if not job.divide:
        return job.node
    left = growth.nodes[job.node].left
    if growth.reduce:
        # Shards must agree, and only the hessians are known across them.
        return left + (growth.nodes[left + 1].hessian < growth.nodes[left].hessian)
    return left + (count_rows(growth, left + 1) < count_rows(growth, left))


@routine
def _hand_over_slots(growth: Growth, job: Job) -> None:
    built = _built_node(growth, job)
    if job.divide:
        parent = growth.nodes[job.node]
        growth.nodes[2 * parent.left + 1 - built].slot = parent.slot
    growth.nodes[built].slot = job.slot


@routine(forceinline=True)
def _first_searched(growth: Growth, job: Job) -> int:
    return growth.nodes[job.node].left if job.divide else job.node


@routine
def _complete(growth: Growth, job: Job, first: int, stop: int, choices: Choice, thread: int) -> None:
    """For a range of features, add up the job's pieces, subtract for the sibling, and search each node."""
    scratch, offsets, size, width = (
        growth.scratch[thread],
        growth.offsets,
        growth.slot_size,
        growth.cell_width,
    )
    nodes, built = scratch.nodes, shift(growth.histograms, job.slot * size)
    for side in range(1 + job.divide):
        nodes[side] = _first_searched(growth, job) + side
        choices[side].gain, choices[side].feature = 0, NONE
        if growth.choose_features and growth.search:
            allowed = shift(scratch.allowed, side * growth.features)
            call(growth.choose_features, growth, nodes[side], growth.nodes[nodes[side]].depth, allowed)
    while first < stop:
        last = first + 1
        while last < stop and offsets[last] - offsets[first] < _CELLS_AT_ONCE:
            last += 1
        begin, end = offsets[first] * width, offsets[last] * width
        for piece in range(job.pieces - 1):
            part = shift(growth.histograms, (job.spare_slot + piece) * size)
            for cell in range(begin, end):
                built[cell] += part[cell]
        if growth.table.storage != SPARSE:
            call(growth.finish_histogram, growth, built, first, last)
        if job.divide:
            sibling = shift(growth.histograms, growth.nodes[job.node].slot * size)
            for cell in range(begin, end):
                sibling[cell] -= built[cell]
        for side in range((1 + job.divide) * (growth.search != 0)):
            allowed = shift(scratch.allowed, side * growth.features)
            call(growth.search, growth, shift(nodes, side), first, last, allowed, choices[side], scratch)
        first = last


@routine
def partition_task(growth: Growth, task: int, thread: int) -> None:
    job, segment = growth.jobs[growth.shared_jobs[task // growth.segments]], task % growth.segments
    if job.divide:
        call(growth.partition, growth, job.node, segment, segment + 1, thread)


@routine
def build_task(growth: Growth, task: int, thread: int) -> None:
    job, piece, scratch = (
        growth.jobs[growth.tasks[2 * task]],
        growth.tasks[2 * task + 1],
        growth.scratch[thread],
    )
    if job.alone and job.divide:
        call(growth.partition, growth, job.node, 0, growth.segments, thread)
    if piece == 0:
        _hand_over_slots(growth, job)
    slot = job.spare_slot + piece - 1 if piece else job.slot
    build_histogram(growth, _built_node(growth, job), slot, piece, job.pieces)
    if job.alone:
        _complete(growth, job, 0, growth.features, scratch.choices, thread)
        for side in range((1 + job.divide) * (growth.search != 0)):
            call(growth.settle, growth, shift(scratch.nodes, side), 1, scratch.choices[side], scratch)


@routine
def search_task(growth: Growth, task: int, thread: int) -> None:
    job, part = growth.jobs[growth.shared_jobs[task // growth.segments]], task % growth.segments
    first, stop = growth.features * part // growth.segments, growth.features * (part + 1) // growth.segments
    _complete(growth, job, first, stop, growth.choices[2 * task], thread)


@routine(forceinline=True)
def best_choice(choices: Choice, count: int, step: int) -> Choice:
    """The first of the best, which is the one with the lowest feature."""
    best = choices[0]
    for index in range(1, count):
        if choices[index * step].gain > best.gain:
            best = choices[index * step]
    return best


@routine
def _run_jobs(growth: Growth) -> None:
    jobs, tasks, segments, scratch = growth.jobs, growth.tasks, growth.segments, growth.scratch
    upkeep, total = growth.upkeep, 0.0
    for index in range(growth.job_count):
        jobs[index].cost += upkeep
        total += jobs[index].cost
    fair_cost = max(total / (PIECES_PER_THREAD * segments), _LEAST_SHARED_COST * upkeep)
    task_count = shared = 0
    spare_slot = growth.slots
    for index in range(growth.job_count):
        job = jobs[index]
        growth.free_count -= 1
        job.slot, job.spare_slot = growth.free_slots[growth.free_count], spare_slot
        job.pieces = min(segments, 1 + int(job.cost / fair_cost))
        job.alone = job.pieces == 1 and not growth.reduce
        spare_slot += job.pieces - 1
        if not job.alone:
            growth.shared_jobs[shared] = index
            shared += 1
        # The longest tasks go first, so that threads finish together.
        job.cost /= job.pieces
        for piece in range(job.pieces):
            place = task_count
            while place > 0 and jobs[tasks[2 * place - 2]].cost < job.cost:
                tasks[2 * place], tasks[2 * place + 1] = tasks[2 * place - 2], tasks[2 * place - 1]
                place -= 1
            tasks[2 * place], tasks[2 * place + 1] = index, piece
            task_count += 1
    run_tasks(growth.board, growth.partition_task, growth.address, shared * segments)
    run_tasks(growth.board, growth.build_task, growth.address, task_count)
    if growth.reduce:
        call(growth.reduce)
    run_tasks(growth.board, growth.search_task, growth.address, shared * segments)
    for index in range(shared * (growth.search != 0)):
        job = jobs[growth.shared_jobs[index]]
        for side in range(1 + job.divide):
            scratch.nodes[0] = _first_searched(growth, job) + side
            choice = best_choice(growth.choices[2 * index * segments + side], segments, 2)
            call(growth.settle, growth, scratch.nodes, 1, choice, scratch)


@routine
def _add_children(growth: Growth, index: int) -> None:
    node, penalty, l1_penalty = growth.nodes[index], growth.penalty, growth.l1_penalty
    node.left = growth.node_count
    growth.node_count += 2
    middle = 0.0
    for side in range(2):
        child = growth.nodes[node.left + side]
        child.feature, child.left, child.kept, child.slot = NONE, 0, False, NONE
        child.parent, child.depth, child.key = index, node.depth + 1, mix(node.key, side)
        child.gradient = node.gradient - node.left_gradient if side else node.left_gradient
        child.hessian = node.hessian - node.left_hessian if side else node.left_hessian
        child.least_value, child.most_value = node.least_value, node.most_value
        middle += (
            best_value(child.gradient, child.hessian + penalty, l1_penalty, node.least_value, node.most_value)
            / 2
        )
    direction = growth.monotone[node.feature]
    if direction:
        growth.nodes[node.left + (direction < 0)].most_value = middle
        growth.nodes[node.left + (direction > 0)].least_value = middle


@routine
def expand(growth: Growth, count: int) -> None:
    """Split the first `count` nodes of the batch. A root that has no split yet is only searched."""
    nodes, jobs = growth.nodes, growth.jobs
    for divide in range(2):
        growth.job_count = 0
        for place in range(count):
            index = growth.batch[place]
            node, job = nodes[index], jobs[growth.job_count]
            if node.feature == NONE and divide:
                continue
            if divide:
                _add_children(growth, index)
            if (node.feature == NONE or not splits_last(growth, node)) and (divide or node.slot == NONE):
                share = min(node.left_hessian, node.hessian - node.left_hessian) / node.hessian
                job.node, job.divide = index, divide
                job.cost = count_rows(growth, index) * (_PARTITION_COST + share if divide else 1)
                growth.job_count += 1
        unsplit_root = nodes[0].feature == NONE
        if growth.job_count:
            _run_jobs(growth)
        if unsplit_root:
            return
    for place in range(growth.job_count * (growth.search != 0)):
        for side in range(2):
            child = nodes[nodes[jobs[place].node].left + side]
            if child.feature == NONE or splits_last(growth, child) or growth.free_count < growth.reserve:
                growth.free_slots[growth.free_count] = child.slot
                growth.free_count += 1
                child.slot = NONE
