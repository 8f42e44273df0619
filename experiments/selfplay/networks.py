"""A self-play run's kept checkpoints: one file for each, thinned as the run grows."""

import bisect
import math
import shutil
from collections.abc import Collection
from pathlib import Path

from ...engines.errors import InputError
from ...engines.selfplay.checkpoint import Checkpoint, read_checkpoint, write_checkpoint

_NETWORK, _PIN = ".sapwood", ".pin"


class Networks:
    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "networks"

    def steps(self) -> list[int]:
        return self._steps_of(_NETWORK)

    def pinned(self) -> list[int]:
        return self._steps_of(_PIN)

    def path(self, step: int) -> Path:
        return self._folder / f"{step:08d}{_NETWORK}"

    def nearest(self, step: int | None = None) -> int:
        """The last kept step that is not after `step`, or else the first. None asks for the newest."""
        if not (steps := self.steps()):
            raise InputError("This run has no network yet.")
        return steps[-1 if step is None else max(0, bisect.bisect_right(steps, step) - 1)]

    def load(self, step: int | None = None) -> Checkpoint:
        """The checkpoint at `nearest(step)`."""
        while True:
            path = self.path(self.nearest(step))
            try:
                return read_checkpoint(path)
            except InputError:
                # The run may have thinned it since it was listed.
                if path.exists() or path.is_symlink():
                    raise

    def save(self, checkpoint: Checkpoint) -> None:
        self._folder.mkdir(exist_ok=True)
        write_checkpoint(checkpoint, self.path(checkpoint.step))

    def pin(self, step: int | None = None) -> int:
        """Keep the checkpoint at `nearest(step)` from being thinned, and return its step."""
        while True:
            kept = self.nearest(step)
            self.path(kept).with_suffix(_PIN).touch()
            if kept in self.steps():
                return kept
            self.unpin(kept)

    def unpin(self, step: int) -> None:
        self.path(step).with_suffix(_PIN).unlink(missing_ok=True)

    def copy_to(self, other: "Networks", last: int) -> None:
        other._folder.mkdir(exist_ok=True)
        for step in self.steps():
            try:
                if step <= last:
                    shutil.copyfile(self.path(step), other.path(step))
            except FileNotFoundError:
                continue

    def discard_after(self, last: int) -> None:
        """Drop what a resume from `last` supersedes."""
        for step in self.steps():
            if step > last:
                self.path(step).unlink()
                self.unpin(step)

    def thin(self, most: int, *, needed: Collection[int], preferred: Collection[int]) -> None:
        """Delete checkpoints until `most` are left, where the gap would be least and the preferred ones last.

        Gaps are measured in the square root of the step, as a network changes fastest when it is young.
        """
        steps, spared = self.steps(), {*needed, *self.pinned()}
        while len(steps) > most:
            costs = [
                (step in preferred, math.sqrt(after) - math.sqrt(before), step)
                for before, step, after in zip(steps, steps[1:], steps[2:], strict=False)
                if step not in spared
            ]
            if not costs:
                return
            steps.remove(step := min(costs)[2])
            self.path(step).unlink()

    def _steps_of(self, suffix: str) -> list[int]:
        return sorted(int(path.stem) for path in self._folder.glob(f"*{suffix}") if path.stem.isdecimal())
