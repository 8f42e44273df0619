"""A forest whose checkpoints lean on its model file, since a forest can run to gigabytes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...engines.formats.native import read_model
from ...engines.formats.validation import check_arrays
from ...engines.loop import State
from ...engines.trees.model import TreeModel

if TYPE_CHECKING:
    from ...engines.forest.trainer import ForestTrainer


class StoredForest:
    """Stands in for the trainer. Trees never change once grown, so any later model file starts with the same."""

    def __init__(self, trainer: "ForestTrainer", model_file: Callable[[], Path]) -> None:
        self._trainer, self._model_file = trainer, model_file
        self.leans_on_file = False
        """Once a checkpoint does, every model file that replaces it must survive a power cut too."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._trainer, name)

    def state(self) -> State:
        """The model file must have just been written."""
        with self._model_file().open("rb+") as file:
            os.fsync(file.fileno())
        self.leans_on_file = True
        return {"bags": self._trainer.state()["bags"]}

    def restore(self, state: State) -> None:
        self.leans_on_file = True
        model = read_model(self._model_file()).at(len(state["bags"]))
        if not isinstance(model, TreeModel):
            raise ValueError("the run's model is not a forest")
        whole = model.to_arrays() | {"base": model.base} | state
        check_arrays(whole, self._trainer.model())
        self._trainer.restore(whole)
