"""Cross-validation as one trainer: every fold takes each step together, and stops by the folds' mean."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...engines.loop import Callback, Iteration, State, StopTraining
from ..checkpoint import stateful_parts


class Lockstep:
    def __init__(self, trainers: Sequence[Any], log: Callable[[dict[str, float], int, int], None]) -> None:
        """The trainers share one settings object. `log` takes a fold's results, the step and the fold, from 1."""
        self.trainers = trainers
        self.settings = trainers[0].settings
        self.headline: str = trainers[0].headline
        self._log = log
        self._callbacks = [
            sorted(trainer.callbacks(), key=lambda call: getattr(call, "order", 0)) for trainer in trainers
        ]
        self._results: list[dict[str, float]] = []

    @property
    def step(self) -> int:
        return self.trainers[0].step

    @property
    def end(self) -> int | None:
        return self.trainers[0].end

    @property
    def progress(self) -> float:
        return self.trainers[0].progress

    def advance(self) -> dict[str, float]:
        self._results = [trainer.advance() for trainer in self.trainers]
        return _means(self._results)

    def model(self) -> Any:
        return self.trainers[0].model()

    def callbacks(self) -> list[Callback]:
        def before(iteration: Iteration) -> None:
            if stop := self._call_each(iteration, before=True)[1]:
                raise stop

        before.before_iteration = True  # pyright: ignore[reportFunctionMemberAccess]
        return [before, self._after]

    def state(self) -> State:
        return {f"{name}/{key}": array for name, part in self._parts() for key, array in part.state().items()}

    def restore(self, state: State) -> None:
        for name, part in self._parts():
            prefix = f"{name}/"
            if own := {
                key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)
            }:
                part.restore(own)

    def _after(self, iteration: Iteration) -> None:
        added, stop = self._call_each(iteration, before=False)
        iteration.log(_means(added))
        for fold, (results, own) in enumerate(zip(self._results, added, strict=True), 1):
            if results or own:
                self._log(results | own, iteration.step, fold)
        if stop:
            raise stop

    def _call_each(
        self, iteration: Iteration, before: bool
    ) -> tuple[list[dict[str, float]], StopTraining | None]:
        """Show each fold's callbacks its trainer and the mean results. Return what they logged, and any stop."""
        added, first = [], None
        for trainer, callbacks in zip(self.trainers, self._callbacks, strict=True):
            own = Iteration(trainer, iteration.begin, iteration.step, dict(iteration.results))
            for callback in callbacks:
                try:
                    if getattr(callback, "before_iteration", False) == before:
                        callback(own)
                except StopTraining as stop:
                    first = first or stop
            added.append(
                {name: value for name, value in own.results.items() if name not in iteration.results}
            )
        return added, first

    def _parts(self) -> Iterator[tuple[str, Any]]:
        for fold, (trainer, callbacks) in enumerate(zip(self.trainers, self._callbacks, strict=True), 1):
            for name, part in stateful_parts(trainer, callbacks).items():
                yield f"{fold}/{name}", part


def _means(results: Sequence[dict[str, float]]) -> dict[str, float]:
    """A fold for which a metric is undefined, as AUC is with one class, is left out of that mean."""
    means = {}
    for name in dict.fromkeys(name for result in results for name in result):
        values = [result[name] for result in results if name in result]
        defined = (
            [value for value in values if value == value]
            if name.endswith(("auc", "precision", "r2"))
            else values
        )
        means[name] = sum(defined) / len(defined) if defined else float("nan")
    return means
