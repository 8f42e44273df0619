"""Batch norm, residual and ReLU as one training operation, for bfloat16 on one CPU core.

torch makes a slow pass over memory for each, which together take two fifths of a gradient step. Here a board is one
row of uint16 (the upper halves of floats), so that the loops are long and plain enough to vectorise.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from ..jit import kernel


@kernel
def _widen(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << 16).view(np.float32)


@kernel
def _narrow(value: np.float32) -> np.uint16:
    return np.uint16(np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16)


@kernel(_nrt=False)
def _add_moments(boards: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    for row in range(len(boards)):
        for index in range(len(sums)):
            value = _widen(boards[row, index])
            sums[index] += value
            squares[index] += value * value


@kernel(_nrt=False)
def _activate(boards: np.ndarray, residual: np.ndarray, terms: np.ndarray, outputs: np.ndarray) -> None:
    for row in range(len(boards)):
        for index in range(boards.shape[1]):
            value = _widen(boards[row, index]) * terms[0, index] + terms[1, index]
            if len(residual):
                value += _widen(residual[row, index])
            outputs[row, index] = _narrow(np.float32(0) if value < 0 else value)


@kernel(_nrt=False)
def _pass_back(
    gradients: np.ndarray, outputs: np.ndarray, boards: np.ndarray, passed: np.ndarray, sums: np.ndarray
) -> None:
    """Take the gradients through the ReLU, and sum them and their products with the inputs."""
    for row in range(len(boards)):
        for index in range(boards.shape[1]):
            passed[row, index] = gradients[row, index] * (outputs[row, index] != 0)
        for index in range(boards.shape[1]):
            gradient = _widen(passed[row, index])
            sums[0, index] += gradient
            sums[1, index] += gradient * _widen(boards[row, index])


@kernel(_nrt=False)
def _input_gradients(passed: np.ndarray, boards: np.ndarray, terms: np.ndarray, result: np.ndarray) -> None:
    for row in range(len(boards)):
        for index in range(boards.shape[1]):
            direct = _widen(passed[row, index]) * terms[0, index]
            result[row, index] = _narrow(
                direct + _widen(boards[row, index]) * terms[1, index] + terms[2, index]
            )


def _rows(tensor: torch.Tensor) -> np.ndarray:
    """A view, if the tensor has its channels last."""
    return tensor.detach().view(torch.uint16).numpy().transpose(0, 2, 3, 1).reshape(len(tensor), -1)


def _by_cell(cells: int, *terms: np.ndarray) -> np.ndarray:
    return np.tile(np.array(terms, np.float32), cells)


class _FusedNorm(torch.autograd.Function):
    @staticmethod
    def forward(  # pyright: ignore[reportIncompatibleMethodOverride]
        context: Any, board: torch.Tensor, weight: Any, bias: Any, residual: torch.Tensor | None, norm: Any
    ) -> torch.Tensor:
        boards, channels = _rows(board), board.shape[1]
        cells, count = boards.shape[1] // channels, boards.size // channels
        sums = np.zeros((2, boards.shape[1]), np.float32)
        _add_moments(boards, sums[0], sums[1])
        mean, square = sums.reshape(2, cells, channels).sum(1, np.float64) / count
        variance = np.maximum(square - mean * mean, 0)
        for running, now in ((norm.running_mean, mean), (norm.running_var, variance * count / (count - 1))):
            running.numpy()[:] += norm.momentum * (now - running.numpy())
        spread = np.sqrt(variance + norm.eps)
        scale = weight.detach().numpy() / spread
        terms = _by_cell(cells, scale, bias.detach().numpy() - scale * mean)
        output = torch.empty_like(board, memory_format=torch.channels_last)
        _activate(boards, boards[:0] if residual is None else _rows(residual), terms, _rows(output))
        context.save_for_backward(board, output)
        context.facts = mean, spread, scale, cells, count, residual is not None
        return output

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple:  # pyright: ignore[reportIncompatibleMethodOverride]
        board, output = context.saved_tensors
        mean, spread, scale, cells, count, has_residual = context.facts
        boards, passed, result = _rows(board), torch.empty_like(output), torch.empty_like(output)
        sums = np.zeros((2, boards.shape[1]), np.float32)
        _pass_back(np.ascontiguousarray(_rows(gradient)), _rows(output), boards, _rows(passed), sums)
        of_bias, products = sums.reshape(2, cells, -1).sum(1, np.float64)
        of_weight = (products - mean * of_bias) / spread
        slope = -scale * of_weight / (spread * count)
        terms = _by_cell(cells, scale, slope, -scale * of_bias / count - slope * mean)
        _input_gradients(_rows(passed), boards, terms, _rows(result))
        parameters = (torch.from_numpy(each.astype(np.float32)) for each in (of_weight, of_bias))
        return result, *parameters, passed if has_residual else None, None


def applies(board: torch.Tensor, norm: nn.BatchNorm2d) -> bool:
    return norm.training and board.dtype == torch.bfloat16 and board.is_cpu and torch.get_num_threads() == 1


def norm_and_activate(board: torch.Tensor, norm: nn.BatchNorm2d, residual: torch.Tensor | None) -> Any:
    """`relu(norm(board) + residual)`."""
    return _FusedNorm.apply(board, norm.weight, norm.bias, residual, norm)


def compile_kernels() -> None:
    board = torch.ones(2, 2, 1, 1, dtype=torch.bfloat16, requires_grad=True)
    norm_and_activate(board, nn.BatchNorm2d(2), None).sum().backward()
