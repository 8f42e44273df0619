"""The one training loop: every engine yields to the same list of callbacks once per step."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

State = dict[str, np.ndarray]
"""What a trainer or callback needs in order to carry on, as named numeric arrays."""


class Trainer(Protocol):
    """An engine part-way through training. A step is a boosting round, a forest's tree or a learner cycle."""

    settings: Any
    """Read afresh at each step wherever a setting is declared `change="live"`."""
    step: int
    """Steps completed, so the first step is step 1."""

    @property
    def end(self) -> int | None:
        """The last step, or None where time is the budget."""
        ...

    @property
    def progress(self) -> float:
        """The share of the budget used. Training ends at 1."""
        ...

    def advance(self) -> dict[str, float]:
        """Do one step, and return its metrics by `split/metric` name."""
        ...

    def model(self) -> Any:
        """The model as trained so far."""
        ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class CountedSteps:
    """`end` and `progress` for a trainer whose budget is `n_estimators` steps."""

    settings: Any
    step: int

    @property
    def end(self) -> int:
        return self.settings.n_estimators

    @property
    def progress(self) -> float:
        return self.step / self.end


@dataclass(slots=True)
class Iteration:
    """What a callback is given."""

    trainer: Any
    begin: int
    """Steps that were already done when the loop started."""
    step: int
    """The step about to be done, or just done."""
    results: dict[str, float] = field(default_factory=dict)
    """This step's metrics; empty before the step."""
    stop: "StopTraining | None" = None
    """The first request to end training that a callback of this step has made."""

    @property
    def end(self) -> int | None:
        return self.trainer.end

    @property
    def settings(self) -> Any:
        return self.trainer.settings

    @property
    def model(self) -> Any:
        return self.trainer.model()

    def log(self, values: dict[str, float]) -> None:
        """Add metrics to this step's results, for later callbacks and the charts."""
        self.results.update(values)


Callback = Callable[[Iteration], None]
"""Called after each step, or before it if it has a true `before_iteration` attribute.

Callbacks run by rising `order` attribute (0 if absent), ties as listed. One that has `state()` and
`restore(state)` methods is saved in checkpoints.
"""


class StopTraining(Exception):
    """Raised by a callback to end training. The other callbacks of the step still run."""

    def __init__(self, best_step: int | None = None) -> None:
        super().__init__(best_step)
        self.best_step = best_step


def train(trainer: Trainer, callbacks: Iterable[Callback] = ()) -> StopTraining | None:
    """Advance until the budget is used, and return the first request to stop if one came sooner."""
    ordered = sorted(callbacks, key=lambda callback: getattr(callback, "order", 0))
    before = [callback for callback in ordered if getattr(callback, "before_iteration", False)]
    after = [callback for callback in ordered if not getattr(callback, "before_iteration", False)]
    begin = trainer.step
    while trainer.progress < 1:
        iteration = Iteration(trainer, begin, trainer.step + 1)
        _call_all(before, iteration)
        if iteration.stop is None:
            iteration.results.update(trainer.advance())
            _call_all(after, iteration)
        if iteration.stop:
            return iteration.stop
    return None


def _call_all(callbacks: list[Callback], iteration: Iteration) -> None:
    for callback in callbacks:
        try:
            callback(iteration)
        except StopTraining as stop:
            iteration.stop = iteration.stop or stop
