"""Growing a forest one tree a step."""

import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..dataset import Dataset
from ..errors import InputError
from ..loop import Callback, CountedSteps, State
from ..schema import Schema
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import Trees, slice_trees
from .builder import GrownTree, TreeBuilder
from .checks import check_task
from .partial import MapFunction, MemoryPartitions, Partitions, share_trees
from .settings import ForestSettings
from .store import TreeStore
from .votes import Ballot, Votes, WatchedRows, metric_names

_UNKNOWN_TABLE = -1


class _Ready(NamedTuple):
    """A tree that waits for its step."""

    grown: GrownTree
    bag: tuple[int, int, int]
    ballots: dict[str, Ballot]


class ForestTrainer(CountedSteps):
    """Threads grow whole trees a little ahead of the steps. A tree depends only on the seed and its number."""

    def __init__(
        self,
        settings: ForestSettings,
        schema: Schema,
        train: Dataset | Partitions,
        evals: dict[str, Dataset],
        *,
        threads: int,
        start: TableModel | None = None,
        map_function: MapFunction | None = None,
    ) -> None:
        """With `map_function`, the trees are grown by it and not by threads here."""
        self.settings, self._schema, self._threads, self._map = settings, schema, threads, map_function
        if isinstance(train, Dataset):
            check_task(settings, schema, train)
            train = MemoryPartitions(train, settings)
        if not all(train.sizes):
            raise InputError(
                f"partitions is {len(train.sizes):,}, but there are only {sum(train.sizes):,} rows."
            )
        self._partitions, self._watched = train, WatchedRows(train, settings)
        self._scored = dict(evals)
        if settings.oob_score and (settings.bootstrap or settings.subsample < 1 or settings.partitions > 1):
            self._scored = {"oob": self._watched.rows} | evals
        sampling = np.array([*train.sizes, settings.bootstrap, settings.subsample], np.float64)
        self._stamp = zlib.crc32(self._watched.rows.target.tobytes() + sampling.tobytes())
        self._entropy = np.random.SeedSequence(settings.random_state).generate_state(2).tolist()
        self._coming: Generator[_Ready, None, None] | None = None
        self._pool: ThreadPoolExecutor | None = None
        self._planned = 0
        self._begin(_base(schema, self._watched.rows.target), None, None)
        if start is not None:
            start = _checked_start(start, schema)
            self._begin(start.base, start.trees, start.bags)

    @property
    def step(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return len(self._store)

    @property
    def headline(self) -> str:
        split = next((name for name in ("valid", *self.votes) if name in self.votes), None)
        return f"{split}/{metric_names(self._schema)[0]}" if split else "tree/leaves"

    def callbacks(self) -> list[Callback]:
        return []

    def advance(self) -> dict[str, float]:
        grown = self.grow()
        results = {
            f"{split}/{name}": value for split, votes in self.votes.items() for name, value in votes.metrics()
        }
        return results | {"tree/depth": grown.depth, "tree/leaves": (len(grown.tree.feature) + 1) // 2}

    def grow(self) -> GrownTree:
        """A step without its metrics."""
        if self._coming is None or self._planned != self.end:
            self.close()
            self._coming, self._planned = self._grow_to(max(self.end, self.step + 1)), self.end
        ready = next(self._coming)
        self._store.add(ready.grown.tree, ready.bag, self.end)
        for split, ballot in ready.ballots.items():
            self.votes[split].add(ballot)
        if self.step >= self.end:
            self.close()
        return ready.grown

    def close(self) -> None:
        """End the threads and free their memory. A later step starts them again."""
        if self._coming is not None:
            self._coming.close()
            self._coming = None
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)
            self._pool = None

    def model(self) -> TreeModel:
        trees, regression = self._store.trees, self._schema.task == "regression"
        return TreeModel(
            schema=self._schema,
            kind="forest",
            objective="squared_error" if regression else self.settings.criterion.replace("auto", "gini"),
            base=self._base,
            trees=trees,
            average=True,
            bags=self._store.bags,
            interval_scores=self.votes["oob"].interval_scores(trees)
            if regression and "oob" in self.votes
            else None,
        )

    def state(self) -> State:
        return self._store.trees._asdict() | {"base": self._base, "bags": self._store.bags}

    def restore(self, state: State) -> None:
        self.close()
        self._begin(state["base"], Trees(*(state[name] for name in Trees._fields)), state["bags"])

    def _begin(self, base: np.ndarray, trees: Trees | None, bags: np.ndarray | None) -> None:
        """Start again from these trees, and count their votes."""
        self._base, self._store = np.array(base), TreeStore(len(base))
        self.votes = {split: Votes(rows, self._schema, base) for split, rows in self._scored.items()}
        if trees is None or not len(trees.step):
            return
        if bags is None or (bags.shape, bags.dtype) != ((len(trees.step), 3), np.int64):
            bags = np.full((len(trees.step), 3), _UNKNOWN_TABLE)
        self._store.extend(trees, bags, self.end)
        trees = self._store.trees
        for ballots in self._ahead(
            lambda tree: self._ballots(slice_trees(trees, tree, tree + 1), *self._store.bags[tree].tolist()),
            range(self.step),
        ):
            for split, ballot in ballots.items():
                self.votes[split].add(ballot)

    def _ballots(self, tree: Trees, partition: int, seed: int, stamp: int) -> dict[str, Ballot]:
        ballots = {split: votes.ballot(tree) for split, votes in self.votes.items() if split != "oob"}
        # A tree from another table may have seen any of these rows.
        if "oob" in self.votes and stamp == self._stamp:
            ballots["oob"] = self.votes["oob"].ballot(tree, self._watched.unseen_by(partition, seed))
        return ballots

    def _ready(self, grown: GrownTree, partition: int, seed: int) -> _Ready:
        return _Ready(
            grown, (partition, seed, self._stamp), self._ballots(grown.tree, partition, seed, self._stamp)
        )

    def _grow_to(self, end: int) -> Generator[_Ready, None, None]:
        bags = self._store.bags
        grown = np.bincount(bags[bags[:, 2] == self._stamp, 0], minlength=len(self._partitions.sizes))
        shares = share_trees(grown, end - self.step)
        seeds = np.random.default_rng(self._entropy).integers(2**63, size=end)[self.step :]
        plan = {
            index: part.tolist() for index, part in enumerate(np.split(seeds, np.cumsum(shares))) if len(part)
        }
        make_builder = partial(
            TreeBuilder,
            schema=self._schema,
            settings=self.settings,
            base=self._base[0],
            threads=self._threads,
        )
        if self._map is None:
            for partition, own in plan.items():
                yield from self._grow_here(make_builder(self._partitions.load(partition)), partition, own)
            return
        with closing(self._map(make_builder, plan)) as trees:
            for partition, own in plan.items():
                for seed in own:
                    yield self._ready(next(trees), partition, seed)

    def _ahead(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """`map` on threads that stay a little ahead of the reader, so that a paused run soon falls idle."""
        if self._threads == 1:
            yield from map(function, items)
            return
        # The same threads serve every partition: each new one would keep freed memory of its own.
        pool = self._pool = self._pool or ThreadPoolExecutor(self._threads)
        waiting = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * self._threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _grow_here(self, builder: TreeBuilder, partition: int, seeds: list[int]) -> Iterator[_Ready]:
        return self._ahead(lambda seed: self._ready(builder.grow(seed), partition, seed), seeds)


def _base(schema: Schema, target: np.ndarray) -> np.ndarray:
    """Zero, so that nodes read as predictions, unless the targets lie too far from it for float32."""
    if schema.task == "classification":
        return np.zeros(len(schema.classes))
    low, middle, high = np.quantile(target, [0.1, 0.5, 0.9])
    is_far = abs(middle) > 1_000 * (high - low)
    return np.array([middle if is_far else 0.0])


def _checked_start(model: TableModel, schema: Schema) -> TreeModel:
    outputs = max(1, len(schema.classes))
    if not (isinstance(model, TreeModel) and model.average and model.link == "identity"):
        raise InputError("A forest can only carry on from another forest, and this model is not one.")
    same_table = (model.schema.features, model.schema.classes) == (schema.features, schema.classes)
    if not same_table or model.trees.value.shape[1] != outputs or model.steps != len(model.trees.step):
        raise InputError(
            "The forest to carry on from has other features, categories or classes than this table."
        )
    return model
