"""Margins as they stood after each step, from the leaves that rows reach in the whole model."""

from collections.abc import Iterator

import numpy as np

from ...engines.trees.model import TreeModel


def staged_margins(model: TreeModel, leaves: np.ndarray) -> Iterator[np.ndarray]:
    """(rows, outputs) at step 0, 1 and so on, given (rows, trees) leaves."""
    trees, width = model.trees, model.trees.value.shape[1]
    steps, changed, weights = _weight_history(model)
    bounds = np.searchsorted(steps, np.arange(model.steps + 2)).tolist()
    current, total = np.zeros(len(trees.step)), np.zeros((len(leaves), len(model.base)))
    for step in range(model.steps + 1):
        for change in range(bounds[step], bounds[step + 1]):
            tree = changed[change]
            values = trees.value[trees.starts[tree] + leaves[:, tree]]
            total[:, trees.output[tree] : trees.output[tree] + width] += (
                weights[change] - current[tree]
            ) * values
            current[tree] = weights[change]
        yield model.base + total / (max(step, 1) if model.average else 1)


def _weight_history(model: TreeModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Step, tree and new weight, by rising step, for every tree's arrival and each of DART's rescalings."""
    trees, changes = model.trees, model.weight_changes
    if changes is None:
        return trees.step, np.arange(len(trees.step)), trees.weight
    steady = np.setdiff1d(np.arange(len(trees.step)), changes.tree)
    steps = np.concatenate([trees.step[steady], changes.step])
    order = np.argsort(steps, kind="stable")
    changed = np.concatenate([steady, changes.tree])
    return steps[order], changed[order], np.concatenate([trees.weight[steady], changes.weight])[order]
