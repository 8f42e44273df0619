"""An array that is appended to without copying what it holds each time."""

import numpy as np


class GrowingArray:
    def __init__(self, dtype: type = np.float64) -> None:
        self._buffer = np.empty(0, dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> np.ndarray:
        return self._buffer[: self._size]

    def extend(self, more: np.ndarray) -> None:
        size = self._size + len(more)
        if size > len(self._buffer):
            grown = np.empty(size + size // 4, self._buffer.dtype)
            grown[: self._size] = self.values
            self._buffer = grown
        self._buffer[self._size : size] = more
        self._size = size
