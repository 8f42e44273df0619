"""The rows, objective and current margins that a booster works on."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..class_weights import class_weights
from ..dataset import Dataset
from ..errors import InputError
from ..schema import Schema
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import Trees
from .gradients import Gradients
from .objectives import find_objective
from .settings import BoostingSettings
from .shard import Shard, unshared
from .team import Team

_TINY_ROWS = 100
_VALUES_PER_THREAD = 50_000
"""With less work than this, a thread costs more than it saves."""


class Problem:
    def __init__(
        self,
        settings: BoostingSettings,
        schema: Schema,
        datasets: dict[str, Dataset],
        threads: int,
        start: TableModel | None,
        shard: Shard | None,
    ) -> None:
        self.schema, self.datasets, self.threads, self.shard = schema, datasets, threads, shard
        self.train = train = datasets["train"]
        self.reduce = shard.reduce if shard else unshared
        self.team = Team(max(1, min(threads, train.features.size // _VALUES_PER_THREAD)))
        self.objective = objective = find_objective(settings, schema)
        weight = self._starting_weight(settings)
        sums = [len(train)] * 3 if weight is None else [len(train), np.count_nonzero(weight), weight.sum()]
        rows, counted, self.total_weight = self.reduce(np.array(sums, float)).tolist()
        if not counted:
            raise InputError("The class weights leave every training row with a weight of zero.")
        self.rows = int(rows)
        """Training rows in all shards."""
        self.is_tiny = self.rows <= _TINY_ROWS
        """Many splits of a tiny table tie. Its sums are kept exact, so that rounding never breaks a tie."""
        self.row_weight = float(np.float32(self.total_weight / counted))
        if start is not None and (len(start.base), start.link) != (objective.outputs, objective.link):
            raise InputError(
                f"A {start.objective} model cannot be continued with the {objective.name} objective."
            )
        self.base = (
            objective.base(settings.base_score, train, weight, self.reduce) if start is None else start.base
        )
        self.margins = {name: self._starting_margins(rows, start) for name, rows in datasets.items()}
        """(outputs, rows) for each set of rows. Kernels hold their addresses, so they change only in place."""
        self.gradients = Gradients(
            objective, train, self.margins["train"], settings.rank_depth, self.team, self.reduce, self.is_tiny
        )
        self.gradients.weigh(weight)

    def margins_of(self, trees: Trees, names: Iterable[str]) -> Iterator[tuple[str, np.ndarray]]:
        """What some trees add to each named set's margins, from its raw values."""
        base = np.zeros_like(self.base)
        model = TreeModel(
            schema=self.schema, kind="boosting", objective=self.objective.name, base=base, trees=trees
        )
        for name in names:
            yield name, model.margins(self.datasets[name].features, self.threads).T

    def _starting_weight(self, settings: BoostingSettings) -> np.ndarray | None:
        weight = None if self.train.weight is None else self.train.weight.astype(np.float64)
        if not settings.class_weight and settings.scale_pos_weight == 1:
            return weight
        classes = self.train.target.astype(np.intp)
        totals = self.reduce(np.bincount(classes, weight, len(self.schema.classes)).astype(float))
        by_class = class_weights(settings.class_weight, self.schema, totals)
        by_class[-1] *= settings.scale_pos_weight
        return by_class[classes] if weight is None else by_class[classes] * weight

    def _starting_margins(self, rows: Dataset, start: TableModel | None) -> np.ndarray:
        margins = np.empty((len(self.base), len(rows)))
        margins.T[:] = self.base if start is None else start.margins(rows.features, self.threads)
        if rows.base_margin is not None:
            margins.T[:] = margins.T - self.base + rows.base_margin
        return margins
