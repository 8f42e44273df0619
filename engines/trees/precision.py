"""Thresholds for libraries that round every value to float32 before they compare it."""

import numpy as np

_UP, _DOWN = np.float32(np.inf), np.float32(-np.inf)


def floor32(values: np.ndarray) -> np.ndarray:
    """The largest float32 at or below each value: a float32 `x` is <= one exactly when it is <= the other."""
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
        return np.where(nearest > values, np.nextafter(nearest, _DOWN), nearest)


def upper_edge(values: np.ndarray) -> np.ndarray:
    """The largest float64 that rounds to each float32: `x <= edge` exactly when `float32(x) <= value`."""
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (values.astype(np.float64) + np.nextafter(values, _UP)) / 2
        edge = np.where(middle.astype(np.float32) == values, middle, np.nextafter(middle, -np.inf))
    return np.where(np.isfinite(middle), edge, values)


def portable_cuts(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """A float64 threshold midway between each pair of neighbouring values, `below <= cut < above`.

    Wherever float32 can tell the pair apart, no value changes sides by being rounded to float32.
    """
    below, above = below.astype(np.float64), above.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        middle = below / 2 + above / 2
        middle = np.where((below <= middle) & (middle < above), middle, below)
        last = np.minimum(middle.astype(np.float32), np.nextafter(above.astype(np.float32), _DOWN))
    edge = upper_edge(last)
    return np.where((below <= edge) & (edge < above), edge, middle)
