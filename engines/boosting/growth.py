"""What the kernels that grow a tree share.

Rows are cut into one *segment* per thread, and a node holds a span of row numbers in each. A histogram holds
running sums over each feature's bins, as integers, so no order of addition can change it. A *narrow* cell is one
int64: gradient in the high half, hessian in the low. A *wide* cell is two: the gradient, then the hessian above
`count_bits` of row count.
"""

from .structs import Address, Float32s, Float64s, Int32s, Int64s, Struct, UInt8s, UInt32s, routine
from .team import Board

BYTES, WORDS, SPARSE = 0, 1, 2
"""How a table's bins are stored."""
NONE = -1


class Table(Struct):
    """Binned rows, laid out as `binning` describes, and where the newest tree sends them."""

    rows: int
    storage: int
    row_width: int
    by_row: UInt8s
    by_column: UInt8s
    row_starts: Int64s
    codes: UInt32s
    absent: Int64s
    column_starts: Int64s
    column_rows: Int32s
    column_codes: UInt32s
    """The entries of a sparse training table again, column by column."""
    bin_starts: Int64s
    leaves: UInt32s
    """(rows,): the leaf of each row, counted from the recorded tree's root."""
    margins: Float64s
    """(outputs, rows)."""


class Node(Struct):
    # What routes a row comes first, so that a walk reads one cache line of each node.
    feature: int
    """Of the best split, or NONE."""
    low: int
    high: int
    """Bins from low to high go left, and so do the members of the node's set."""
    set_start: int
    set_mask: int
    """-1 with a set. Without one it is 0, and `set_start` is that of an empty word."""
    left: int
    """The left child, or 0 before the split is made. The right child is the next node."""
    kept: int
    """Whether the split is part of the tree. Best-first growth makes a few splits that it does not keep."""
    index: int
    """Its place in the recorded tree."""
    threshold: float
    gain: float
    left_gradient: float
    left_hessian: float
    gradient: float
    hessian: float
    least_value: float
    most_value: float
    parent: int
    depth: int
    key: int
    """A hash of the path from the root, which unlike a node's number does not depend on the order of growth."""
    slot: int
    """Which histogram is the node's, or NONE."""


class Choice(Struct):
    """The best split so far in a search."""

    gain: float
    feature: int
    position: int
    """The last bin on the left, or the last place in the categories' ranking."""
    variant: int
    """1 if missing values go left, or if categories are taken from the top of the ranking."""


class Job(Struct):
    """One histogram to build: a node's own or, with `divide`, its smaller child's."""

    node: int
    divide: int
    slot: int
    alone: int
    """One thread does all of it, search included."""
    pieces: int
    spare_slot: int
    """Pieces after the first are built in the slots from here on."""
    cost: float


class Scratch(Struct):
    """One thread's working space. Arrays have room for the feature with the most bins."""

    gradients: Float64s
    hessians: Float64s
    counts: Float64s
    """Sums on the left of each candidate split, and after them the node's totals."""
    gains: Float64s
    weights: Float64s
    cells: Int64s
    ranking: Int64s
    ranked: int
    sides: UInt8s
    allowed: UInt8s
    """(2, features): what each of two nodes may split on."""
    nodes: Int64s
    """(2,)."""
    choices: Choice
    """(2,)."""
    members: UInt32s
    """(8,): a set of byte codes."""
    marks: UInt8s
    """(rows,) with sparse storage, all zero between uses."""
    walkers: UInt32s


class Record(Struct):
    """Where the next tree is written, in the layout of `Trees`."""

    nodes: int
    sets: int
    feature: Int32s
    threshold: Float64s
    left: Int32s
    flags: UInt8s
    value: Float64s
    cover: Float32s
    rows: Int32s
    gain: Float32s
    set_starts: Int64s
    set_words: UInt32s


class Growth(Struct):
    board: Board
    table: Table
    record: Record
    scratch: Scratch
    segments: int

    features: int
    bins: Int64s
    """(features,) how many each has."""
    offsets: Int64s
    """(features + 1,) each feature's first cell in a histogram."""
    last_cells: Int32s
    """With sparse storage, for each cell its feature's last, or NONE if it comes before the absent bin."""
    upper: Float64s
    least: Float64s
    """Those of `Bins`."""
    categorical: UInt8s
    monotone: Int64s
    group_count: int
    groups: UInt8s
    """(group_count, features): which features may interact."""

    pairs: Float32s
    """(outputs, rows, 2): hessian, gradient."""
    output: int
    gradient_scale: float
    hessian_scale: float
    """Powers of two that turn gradients and hessians into the histogram's integers."""
    cell_width: int
    count_bits: int
    row_hessian: float
    """An average row's."""

    learning_rate: float
    penalty: float
    l1_penalty: float
    least_gain: float
    least_hessian: float
    least_rows: float
    largest_step: float
    max_depth: int
    max_leaves: int
    by_gain: int
    one_hot_bins: int
    largest_set: int
    category_smoothing: float
    category_penalty: float

    all_rows: int
    first_row: int
    """Of this shard, among all rows."""
    row_key: int
    tree_key: int
    row_share: float
    select_rows: int
    tree_features: int
    level_features: int
    node_features: int

    nodes: Node
    node_count: int
    order: UInt32s
    """(2, rows): row numbers. Nodes at even depths use the first line and their children the second."""
    spans: Int64s
    """(nodes, segments, 2): start and stop in `order`."""
    sets: UInt32s
    """An empty word, then `set_width` for each node. Bit b stands for bin b."""
    set_width: int
    frontier: Int64s
    frontier_size: int
    batch: Int64s
    batch_size: int
    listed: Int64s
    """The recorded tree's nodes, level by level."""
    listed_count: int

    histograms: Int64s
    slot_size: int
    slots: int
    free_slots: Int64s
    free_count: int
    reserve: int
    """With fewer free slots than this, nodes give theirs up and are measured again when their turn comes."""
    upkeep: float
    """What clearing, subtracting and searching a histogram costs, in rows added to it."""
    jobs: Job
    job_count: int
    shared_jobs: Int64s
    tasks: Int64s
    """(tasks, 2): job, piece."""
    choices: Choice
    """(jobs, 2, segments)."""

    # Routines. Those that a run does not need stay 0, and are never compiled.
    choose_rows: Address
    partition: Address
    partition_task: Address
    accumulate: Address
    finish_histogram: Address
    build_task: Address
    reduce: Address
    choose_features: Address
    search: Address
    search_plain: Address
    search_feature: Address
    search_task: Address
    rank_categories: Address
    arrange_categories: Address
    settle: Address
    place_threshold: Address
    expand: Address
    grow: Address
    level_task: Address
    record_tree: Address
    mark_task: Address
    walk: Address

    target: Table
    """The table to whose margins the newest tree is being added."""
    tree_weight: float


@routine(forceinline=True)
def count_rows(growth: Growth, node: int) -> int:
    spans, first = growth.spans, 2 * node * growth.segments
    rows = 0
    for place in range(first, first + 2 * growth.segments, 2):
        rows += spans[place + 1] - spans[place]
    return rows


@routine(forceinline=True)
def best_value(gradient: float, hessian: float, l1_penalty: float, least: float, most: float) -> float:
    """The leaf value that minimises the second-order loss. `hessian` includes the L2 penalty."""
    return min(max((min(max(gradient, -l1_penalty), l1_penalty) - gradient) / hessian, least), most)
