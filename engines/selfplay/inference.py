"""Running a checkpoint for the search, by the fastest path that the machine has."""

from typing import Protocol

import numpy as np

from ..errors import InputError
from ..jit import kernel
from .checkpoint import POOLING_GAIN, Checkpoint, Design
from .encoding import score_scale
from .tower import (
    Instructions,
    aligned_bytes,
    available_instructions,
    compile_tower,
    pack_weights,
    scratch_bytes,
)
from .tree import Batch

NOT_FINITE = "The network gives values that are not numbers. Train again with a lower learning_rate."


class Evaluator(Protocol):
    design: Design

    def evaluate(self, batch: Batch, rows: np.ndarray) -> None:
        """Fill in these rows (int64, at least one) of `batch.outputs`."""
        ...


def choose_instructions(inference: str = "auto") -> Instructions:
    for instructions in available_instructions():
        if inference == "auto" or instructions.quantised == (inference == "int8"):
            return instructions
    raise InputError("inference: int8 needs a processor with VNNI, which this one lacks. Use auto.")


def make_evaluator(checkpoint: Checkpoint, inference: str = "auto", device: str = "cpu") -> Evaluator:
    """torch is imported only if it is asked for, or the device is not the CPU."""
    if inference == "torch" or (inference == "auto" and device != "cpu"):
        from .network import TorchEvaluator

        return TorchEvaluator(checkpoint, device)
    return CompiledEvaluator(checkpoint, choose_instructions(inference))


class CompiledEvaluator:
    """The network on one CPU core. It has scratch space, so each thread needs its own."""

    def __init__(self, checkpoint: Checkpoint, instructions: Instructions | None = None) -> None:
        design, weights = checkpoint.design, checkpoint.weights
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(NOT_FINITE)
        self.design = design
        self.instructions = instructions or choose_instructions()
        self._tower = compile_tower(design, self.instructions)
        self._packed = pack_weights(checkpoint, self.instructions)
        self._scratch = aligned_bytes(scratch_bytes(design))
        self._features = np.zeros((0, design.cells * design.head_channels), np.float32)
        self._cell = weights["cell.weight"], weights["cell.bias"]
        policy = "policy" if design.head == "dense" else "cell"
        names = [f"{layer}.{part}" for layer in (policy, "hidden", "summary") for part in ("weight", "bias")]
        self._heads = [np.array(weights[name]) for name in names]
        for array in self._heads[-2:]:
            array[1] *= score_scale(design.cells)
        if design.head == "pooled":
            self._heads[2] *= POOLING_GAIN / design.cells
        self._run_heads = _dense_heads if design.head == "dense" else _pooled_heads

    def evaluate(self, batch: Batch, rows: np.ndarray) -> None:
        if len(rows) > len(self._features):
            self._features = np.zeros((len(batch.planes), self._features.shape[1]), np.float32)
        buffers = self._packed.ctypes.data, self._scratch.ctypes.data, self._features.ctypes.data
        self._tower(batch.planes.ctypes.data, rows.ctypes.data, len(rows), *buffers)
        self._run_heads(self._features, rows, batch.outputs, *self._heads)

    def ownership(self, count: int) -> np.ndarray:
        """(count, cells) in [-1, 1] for the player to move, for the rows last evaluated."""
        features = self._features[:count].reshape(count, self.design.cells, -1)
        return np.tanh((features @ self._cell[0][1] + self._cell[1][1]) / 2)


_SUMS = {"reassoc", "contract", "nsz"}
"""Enough freedom to vectorise sums, while NaN still comes through."""


@kernel(fastmath=_SUMS, _nrt=False)
def _linear(inputs: np.ndarray, weights: np.ndarray, biases: np.ndarray, outputs: np.ndarray) -> None:
    for output in range(len(weights)):
        total = biases[output]
        for index in range(len(inputs)):
            total += weights[output, index] * inputs[index]
        outputs[output] = total


@kernel(fastmath=_SUMS, _nrt=False)
def _summarise(hidden: np.ndarray, weights: np.ndarray, biases: np.ndarray, outputs: np.ndarray) -> float:
    """Write the value and score at the end of `outputs`, and return the logit of passing."""
    value, score, passing = biases[0], biases[1], biases[2]
    for index in range(len(hidden)):
        active = max(hidden[index], np.float32(0))
        value += weights[0, index] * active
        score += weights[1, index] * active
        passing += weights[2, index] * active
    outputs[-2], outputs[-1] = np.tanh(value), score
    return passing


# fmt: off
@kernel
def _dense_heads(
    features: np.ndarray, rows: np.ndarray, outputs: np.ndarray,
    policy_weights: np.ndarray, policy_biases: np.ndarray,
    hidden_weights: np.ndarray, hidden_biases: np.ndarray,
    summary_weights: np.ndarray, summary_biases: np.ndarray,
) -> None:
    hidden = np.empty(len(hidden_biases), np.float32)
    for index in range(len(rows)):
        _linear(features[index], policy_weights, policy_biases, outputs[rows[index]])
        _linear(features[index], hidden_weights, hidden_biases, hidden)
        _summarise(hidden, summary_weights, summary_biases, outputs[rows[index]])


@kernel(fastmath=_SUMS)
def _pooled_heads(
    features: np.ndarray, rows: np.ndarray, outputs: np.ndarray,
    cell_weights: np.ndarray, cell_biases: np.ndarray,
    hidden_weights: np.ndarray, hidden_biases: np.ndarray,
    summary_weights: np.ndarray, summary_biases: np.ndarray,
) -> None:
    cells = features.shape[1] // 16
    hidden, pooled = np.empty(len(hidden_biases), np.float32), np.empty(16, np.float32)
    for index in range(len(rows)):
        row = outputs[rows[index]]
        for cell in range(cells):
            logit = cell_biases[0]
            for channel in range(16):
                logit += cell_weights[0, channel] * features[index, 16 * cell + channel]
            row[cell] = logit
        for channel in range(16):
            total = np.float32(0)
            for cell in range(cells):
                total += features[index, 16 * cell + channel]
            pooled[channel] = total
        _linear(pooled, hidden_weights, hidden_biases, hidden)
        passing = _summarise(hidden, summary_weights, summary_biases, row)
        if len(row) - 2 > cells:
            row[cells] = passing
