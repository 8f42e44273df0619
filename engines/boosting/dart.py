"""DART: fitting each round to what a random part of the earlier rounds leaves unexplained."""

import numpy as np

from ..trees.model import WeightChanges
from ..trees.nodes import join_trees, slice_trees
from .problem import Problem
from .recording import TreeLog
from .settings import BoostingSettings


class Dart:
    def __init__(self, problem: Problem, log: TreeLog, history: WeightChanges | None) -> None:
        self._problem, self._log = problem, log
        self._changes: list[tuple[int, int, float]] = []
        if history is not None:
            self._changes = list(zip(*(part.tolist() for part in history), strict=True))
        self._changed = {tree for _, tree, _ in self._changes}
        self._owed: dict[str, np.ndarray] = {}

    def drop(self, settings: BoostingSettings, step: int, rate: float, key: int) -> float:
        """Take some rounds out of the margins and shrink them. Returns the weight for this round's trees."""
        random, problem, log = np.random.default_rng(key), self._problem, self._log
        if random.random() < settings.skip_drop:
            return 1.0
        rounds = random.permutation(np.flatnonzero(random.random(step - 1) < settings.drop_rate) + 1)
        rounds = np.sort(rounds[: settings.max_drop or None])
        if not len(rounds):
            return 1.0
        trees = log.trees()
        spans = np.searchsorted(trees.step, [rounds, rounds + 1]).T.tolist()
        dropped = join_trees([slice_trees(trees, first, stop) for first, stop in spans])
        factor = len(rounds) / (len(rounds) + rate)
        for name, part in problem.margins_of(dropped, problem.datasets):
            problem.margins[name] -= part
            self._owed[name] = factor * part
        for tree in np.flatnonzero(np.isin(trees.step, rounds)).tolist():
            if tree not in self._changed:
                self._changed.add(tree)
                self._changes.append((log.steps[tree], tree, log.weights[tree]))
            log.weights[tree] *= factor
            self._changes.append((step, tree, log.weights[tree]))
        return 1 / (len(rounds) + rate)

    def put_back(self) -> None:
        while self._owed:
            name, part = self._owed.popitem()
            self._problem.margins[name] += part

    def changes(self) -> WeightChanges | None:
        if not self._changes:
            return None
        self._changes.sort()
        steps, trees, weights = zip(*self._changes, strict=True)
        return WeightChanges(np.array(steps, np.int32), np.array(trees, np.int32), np.array(weights))
