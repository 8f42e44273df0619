"""From margins to outputs, in one call: numpy's several would cost a single row more than its trees do."""

import math

import numpy as np

from ..jit import kernel

_CODES = {"sigmoid": 0, "exp": 1, "softmax": 2}


def apply_link(link: str, margins: np.ndarray, both_classes: bool = False) -> np.ndarray:
    """With `both_classes`, a lone probability p becomes the pair (1 - p, p)."""
    margins = np.ascontiguousarray(margins, np.float64)
    outputs = np.empty((len(margins), 2) if both_classes else margins.shape)
    _apply(_CODES[link], margins, outputs)
    return outputs


@kernel(_nrt=False)
def _apply(code: int, margins: np.ndarray, outputs: np.ndarray) -> None:
    rows, width = margins.shape
    paired = outputs.shape[1] - width
    for row in range(rows):
        top, total = (-np.inf if code == 2 else 0.0), 0.0
        for column in range(width if code == 2 else 0):
            top = max(top, margins[row, column])
        for column in range(width):
            margin = margins[row, column]
            output = 1 / (1 + math.exp(-margin)) if code == 0 else math.exp(margin - top)
            outputs[row, paired + column] = output
            total += output
        for column in range(width if code == 2 else 0):
            outputs[row, paired + column] /= total
        if paired:
            outputs[row, 0] = 1 - outputs[row, 1]
