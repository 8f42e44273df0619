"""From margins to outputs, in one call: numpy's several would cost a single row more than its trees do."""

import math

import numpy as np

from ..jit import kernel

_IDENTITY, _SIGMOID, _EXP, _SOFTMAX, _SHARES = range(5)
LINK_CODES = {"identity": _IDENTITY, "sigmoid": _SIGMOID, "exp": _EXP, "softmax": _SOFTMAX, "shares": _SHARES}
"""Shares are probabilities already, which rounding has left a little off a sum of 1."""


def apply_link(link: str, margins: np.ndarray) -> np.ndarray:
    outputs = np.empty(margins.shape)
    fill_outputs(LINK_CODES[link], np.require(margins, np.float64, ["C", "A", "W"]), outputs)
    return outputs


@kernel(_nrt=False)
def fill_outputs(link: int, margins: np.ndarray, outputs: np.ndarray) -> None:
    """If `outputs` has a column more than `margins`, a lone probability p becomes the pair (1 - p, p)."""
    rows, width = margins.shape
    paired, shared = outputs.shape[1] - width, width if link >= _SOFTMAX else 0
    for row in range(rows):
        top, total = (-np.inf if link == _SOFTMAX else 0.0), 0.0
        for column in range(width if link == _SOFTMAX else 0):
            top = max(top, margins[row, column])
        for column in range(width):
            output = margins[row, column]
            if link != _IDENTITY and link != _SHARES:
                output = 1 / (1 + math.exp(-output)) if link == _SIGMOID else math.exp(output - top)
            outputs[row, paired + column] = output
            total += output
        for column in range(shared if total else 0):
            outputs[row, paired + column] /= total
        if paired:
            outputs[row, 0] = 1 - outputs[row, 1]
