"""Two callbacks to copy: a per-group F1 chart, and more weight for the rows that the model gets wrong.

churn-callbacks.toml runs them. A copy saved as mine.py, in the folder that you launch from, is named
`callbacks = ["mine:group_f1", "mine:FocusOnMistakes"]`.
"""

from typing import Any

import numpy as np

PERIOD = 10


def _chosen_classes(probabilities: np.ndarray) -> np.ndarray:
    return (probabilities > 0.5).astype(int) if probabilities.ndim == 1 else probabilities.argmax(axis=1)


def group_f1(iteration: Any) -> None:
    """Chart the mean over groups of the F1 within each, so that a large group counts no more than a small one."""
    if iteration.step % PERIOD:
        return
    trainer = iteration.trainer
    for split, rows in trainer.datasets.items():
        if split == "test":
            continue
        group = np.zeros(len(rows), int) if rows.group is None else rows.group
        # The last class is the positive one.
        positive = len(trainer.schema.classes) - 1
        predicted, actual = _chosen_classes(trainer.predictions(split)) == positive, rows.target == positive
        index = np.unique(group, return_inverse=True)[1]
        hits, sizes = np.bincount(index, predicted & actual), np.bincount(index, 1.0 * predicted + actual)
        # A group with nothing to find, in which nothing is found, is scored as right.
        scores = np.divide(2 * hits, sizes, out=np.ones_like(sizes), where=sizes > 0)
        iteration.log({f"{split}/group_f1": float(scores.mean())})


class FocusOnMistakes:
    """Give a row a fifth more weight each time it is wrong, up to `most` times."""

    most = 5

    def __init__(self) -> None:
        self.raises: np.ndarray = np.zeros(0, int)

    def __call__(self, iteration: Any) -> None:
        if iteration.step % PERIOD:
            return
        trainer = iteration.trainer
        wrong = _chosen_classes(trainer.predictions("train")) != trainer.datasets["train"].target
        if not len(self.raises):
            self.raises = np.zeros(len(wrong), int)
        wrong &= self.raises < self.most
        self.raises += wrong
        trainer.weights[wrong] *= 1.2
        iteration.log({"train/raised_share": float(np.mean(self.raises > 0))})

    # With these two, a resumed run carries on exactly. The weights themselves are saved for you.
    def state(self) -> dict[str, np.ndarray]:
        return {"raises": self.raises}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.raises = state["raises"].copy()
