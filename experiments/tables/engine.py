"""Boosting and forests behind one face, each imported only when it is used."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from ...engines.boosting.settings import BoostingSettings
from ...engines.dataset import Dataset
from ...engines.forest.settings import ForestSettings
from ...engines.schema import Schema, Task
from ...engines.trees.model import TableModel
from ..config import RunConfig


@dataclass(frozen=True)
class Engine:
    name: str
    settings: Any
    on_cluster: bool = False

    @classmethod
    def of(cls, config: RunConfig) -> "Engine":
        name = config.kind.name
        settings = config.section(ForestSettings if name == "forest" else BoostingSettings)
        return cls(name, settings, bool(config.resolved.get("cluster")))

    @property
    def streams(self) -> bool:
        """Whether it trains without the whole table in this process's memory."""
        return self.on_cluster or getattr(self.settings, "partitions", 1) > 1

    def implied_task(self) -> Task | None:
        return self._module("checks").implied_task(self.settings)

    def check(self, schema: Schema, train: Dataset) -> None:
        self._module("checks").check_task(self.settings, schema, train)

    def trainer(
        self,
        schema: Schema,
        train: Dataset,
        evals: dict[str, Dataset],
        threads: int,
        start: TableModel | None,
    ) -> Any:
        trainer = getattr(self._module("trainer"), f"{self.name.title()}Trainer")
        return trainer(self.settings, schema, train, evals, threads=threads, start=start)

    def for_refit(self, steps: int) -> "Engine":
        """To train for exactly this many steps."""
        stopping = {"early_stopping_rounds": 0} if self.name == "boosting" else {}
        return replace(self, settings=replace(self.settings, n_estimators=steps, **stopping))

    def _module(self, name: str) -> Any:
        return import_module(f"...engines.{self.name}.{name}", __package__)
