"""Repeating a chore as often as is useful while keeping its share of the time small."""

import time
from collections.abc import Callable


class Paced:
    """Calling it does the chore if `seconds` have passed and the chore has used at most `share` of the time."""

    def __init__(
        self, chore: Callable[[], object], seconds: float, share: float = 0.02, *, at_once: bool = False
    ) -> None:
        self._chore, self._seconds, self._share = chore, seconds, share
        self._due = time.monotonic() + (0 if at_once else seconds)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def __call__(self) -> bool:
        """Whether it did."""
        if is_due := self.is_due:
            self.now()
        return is_due

    def now(self) -> None:
        start, processor_start = time.monotonic(), time.thread_time()
        self._chore()
        end = time.monotonic()
        # Waiting for a busy disk or core counts for little, or one stall would hold the chore off for minutes.
        cost = min(end - start, 2 * (time.thread_time() - processor_start))
        self._due = end + max(self._seconds, cost / self._share)
