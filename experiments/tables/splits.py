"""Which rows train, validate and test: stratified at random, by whole groups, or by time."""

from dataclasses import dataclass

import numpy as np

from ...engines.errors import SettingsError


@dataclass(frozen=True)
class Split:
    """Row numbers, rising."""

    folds: list[tuple[np.ndarray, np.ndarray]]
    """Each fold's training and validation rows. A holdout is one fold, and its validation rows may be none."""
    fitted: np.ndarray
    """All the rows that are not for testing, which a final model trains on."""
    test: np.ndarray


def split_rows(
    strata: np.ndarray,
    *,
    valid_fraction: float = 0,
    test_fraction: float = 0,
    folds: int = 0,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    seed: int = 0,
) -> Split:
    """Split rows so that each part has its share of every stratum, or the latest times are held out.

    All three arrays have one entry a row. The test rows do not depend on how the rest are validated.
    """
    units = np.arange(len(strata))
    if groups is not None:
        _, units = np.unique(groups, return_inverse=True)
        strata = _greatest(strata, units)
        times = None if times is None else _greatest(times, units)
    if times is None:
        # RandomState's stream is frozen, so a run's split outlives numpy's releases.
        order = np.random.RandomState(seed).permutation(len(strata))
        order = order[np.argsort(strata[order], kind="stable")]
    else:
        order = np.argsort(times, kind="stable")

    def held_out(order: np.ndarray, fraction: float) -> np.ndarray:
        if times is not None:
            return _latest(times[order], fraction)
        return _evenly(strata[order], fraction)

    def rows(chosen: np.ndarray) -> np.ndarray:
        marked = np.zeros(len(strata), dtype=bool)
        marked[chosen] = True
        return np.flatnonzero(marked if groups is None else marked[units])

    is_test = held_out(order, test_fraction)
    test, order = order[is_test], order[~is_test]
    if not folds:
        is_valid = held_out(order, valid_fraction / (1 - test_fraction))
        parts = [(~is_valid, is_valid)]
    elif times is None:
        dealt = np.arange(len(order)) % folds
        parts = [(dealt != fold, dealt == fold) for fold in range(folds)]
    else:
        since = [_latest(times[order], 1 - fold / (folds + 1)) for fold in range(1, folds + 2)]
        parts = [(~since[fold], since[fold] & ~since[fold + 1]) for fold in range(folds)]
    if folds and not all(train.any() and valid.any() for train, valid in parts):
        what = "different times" if times is not None else "rows" if groups is None else "groups"
        raise SettingsError({"folds": f"the table has too few {what} for {folds} folds."})
    return Split(
        [(rows(order[train]), rows(order[valid])) for train, valid in parts], rows(order), rows(test)
    )


def _greatest(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    greatest = np.full(units.max() + 1, values.min())
    np.maximum.at(greatest, units, values)
    return greatest


def _evenly(strata: np.ndarray, fraction: float) -> np.ndarray:
    """Every so-manyth of units in order of stratum, but never a stratum's first, so that training sees each."""
    taken = np.diff(np.floor(np.arange(len(strata) + 1) * fraction + 1e-9)) > 0
    firsts = np.flatnonzero(np.diff(strata, prepend=-1, append=-1))
    displaced = firsts[:-1][taken[firsts[:-1]]]
    taken[firsts[:-1]] = False
    taken[displaced[~np.isin(displaced + 1, firsts)] + 1] = True
    return taken


def _latest(times: np.ndarray, fraction: float) -> np.ndarray:
    """About that share of rising times, from the end. Equal times stay together, and the first stays behind."""
    count = int(len(times) * fraction + 1e-9)
    if not count:
        return np.zeros(len(times), dtype=bool)
    return (times >= times[-count]) & (times > times[0])
