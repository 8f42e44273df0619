"""Checkpoints: the state of a trainer and its callbacks, in one safetensors file per fold."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors

from ..engines.errors import InputError
from ..engines.formats.native import write_arrays
from ..engines.formats.validation import check_arrays, reporting_damage
from ..engines.loop import State, Trainer

FORMAT_VERSION = 1


class Mark(msgspec.Struct):
    """Where training stood."""

    version: int = FORMAT_VERSION
    ended_after: int | None = None
    """If a callback ended training: how many changes of settings the run had seen by then."""
    best_step: int | None = None


def stateful_parts(trainer: Trainer, callbacks: Iterable[Any]) -> dict[str, Any]:
    """A trainer and those of its callbacks that have a state, by the names that a checkpoint gives them."""
    parts: dict[str, Any] = {"trainer": trainer}
    seen = Counter[str]()
    for callback in callbacks:
        if hasattr(callback, "state") and hasattr(callback, "restore"):
            seen[name := type(callback).__name__] += 1
            parts[f"{name}{seen[name]}"] = callback
    return parts


class Checkpoint:
    def __init__(self, folder: Path, fold: int | None, trainer: Trainer, callbacks: Iterable[Any]) -> None:
        self._path = folder / (
            "checkpoint.safetensors" if fold is None else f"checkpoint-fold{fold}.safetensors"
        )
        self._parts = stateful_parts(trainer, callbacks)

    def save(self, mark: Mark) -> None:
        arrays = {
            f"{name}/{key}": np.asarray(array, order="C")
            for name, part in self._parts.items()
            for key, array in part.state().items()
        }
        write_arrays(self._path, arrays, {"mark": msgspec.json.encode(mark).decode()})

    def restore(self) -> Mark:
        """Put the trainer and callbacks back as they were, if there is a checkpoint."""
        if not self._path.exists():
            return Mark()
        states: dict[str, dict[str, np.ndarray]] = {}
        try:
            with safetensors.safe_open(self._path, "numpy") as file:
                mark = msgspec.json.decode((file.metadata() or {}).get("mark", ""), type=Mark)
                for name in file.keys():  # noqa: SIM118
                    part, _, key = name.partition("/")
                    states.setdefault(part, {})[key] = file.get_tensor(name)
        except (safetensors.SafetensorError, msgspec.DecodeError) as error:
            raise InputError(f"The checkpoint {self._path} is damaged: {error}") from error
        if mark.version > FORMAT_VERSION:
            raise InputError(
                f"The checkpoint {self._path} was written by a newer Sapwood. Upgrade to resume it."
            )
        with reporting_damage(self._path):
            _check_models(self._parts["trainer"], states["trainer"])
            for name, part in self._parts.items():
                if name in states:
                    part.restore(states[name])
        return mark


def _check_models(trainer: Any, state: State) -> None:
    """Kernels do not check their indices, and an imported run's checkpoint may come from anyone."""
    for fold, member in enumerate(getattr(trainer, "trainers", ()), 1):
        prefix = f"{fold}/trainer/"
        _check_models(member, {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)})
    # Other trainers keep their models as files' bytes, which are checked as they are parsed.
    if "base" in state:
        check_arrays(state, trainer.model())
