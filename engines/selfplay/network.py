"""The residual policy and value network, in torch."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ..errors import InputError
from . import fused_norm
from .checkpoint import HIDDEN, POOLING_GAIN, Checkpoint, Design
from .encoding import score_scale
from .tree import Batch


def choose_device(name: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(name for name, found in available.items() if found)
    if not available[name]:
        raise InputError(f"device: torch finds no {name} device on this machine. Use auto or cpu.")
    return torch.device(name)


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, board: torch.Tensor, residual: torch.Tensor | None = None) -> torch.Tensor:
        board = self.convolution(board)
        if fused_norm.applies(board, self.norm):
            return fused_norm.norm_and_activate(board, self.norm, residual)
        return (self.norm(board) if residual is None else self.norm(board) + residual).relu()


class Network(nn.Module):
    """Takes float planes (batch, planes, rows, columns). Every output is for the player to move.

    Returns move logits (batch, moves), not masked; the value in [-1, 1] (batch,); and, trained only where
    `design.counts_points`, the lead in points (batch,) and the logit of owning each cell (batch, cells).
    """

    ranges: torch.Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        width, narrow = design.channels, design.head_channels
        self.stem = _Layer(len(design.planes), width, 3)
        layers = [_Layer(width, width, 3) for _ in range(2 * design.blocks)]
        self.tower = nn.ModuleList(layers)
        self.head = _Layer(width, narrow, 1)
        inputs = narrow * design.cells if design.head == "dense" else narrow
        self.policy = nn.Linear(inputs, len(design.moves)) if design.head == "dense" else None
        self.cell = nn.Linear(narrow, 2)
        """Each cell's move logit (in a pooled head) and ownership logit."""
        self.hidden = nn.Linear(inputs, HIDDEN)
        self.summary = nn.Linear(HIDDEN, 3)
        """The value, the score and (in a pooled head) the logit of passing."""
        self.register_buffer("ranges", torch.ones(len(layers) + 1))
        for layer in layers[1::2]:
            # Blocks that start near the identity train faster at a high rate.
            nn.init.constant_(layer.norm.weight, 0.3)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "Network":
        """In evaluation mode."""
        network = cls(checkpoint.design)
        network.set_weights(checkpoint.weights)
        return network.eval()

    def forward(self, planes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        design = self.design
        features = self.head(self._activations(planes)[-1]).permute(0, 2, 3, 1).flatten(1, 2).float()
        # The heads are small, and a value needs more precision than bfloat16 has.
        with torch.autocast(planes.device.type, enabled=False):
            cells = self.cell(features)
            inputs = features.mean(1) * POOLING_GAIN if self.policy is None else features.flatten(1)
            summary = self.summary(self.hidden(inputs).relu())
            if self.policy is not None:
                logits = self.policy(inputs)
            elif len(design.moves) > design.cells:
                logits = torch.cat([cells[..., 0], summary[:, 2:]], 1)
            else:
                logits = cells[..., 0]
        return logits, summary[:, 0].tanh(), summary[:, 1] * score_scale(design.cells), cells[..., 1]

    def _activations(self, planes: torch.Tensor) -> list[torch.Tensor]:
        found = [self.stem(planes)]
        for index, layer in enumerate(self.tower):
            found.append(layer(found[-1], found[-2] if index % 2 else None))
        return found

    @torch.no_grad()
    def calibrate(self, planes: torch.Tensor) -> None:
        """Measure how large activations get on typical positions, for int8 inference."""
        training = self.training
        self.ranges.copy_(torch.stack([board.max() for board in self.eval()._activations(planes)]))
        self.train(training)

    def weights(self) -> dict[str, np.ndarray]:
        state = self.state_dict()
        return {name: np.array(state[name].cpu().numpy(), order="C") for name in self.design.shapes}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, strict=False)

    def as_input(self, planes: np.ndarray) -> torch.Tensor:
        """The search's uint8 (batch, cells, padded planes) as this module's input, channels last."""
        design = self.design
        tensor = torch.from_numpy(planes).to(self.ranges.device)[..., : len(design.planes)].float()
        return tensor.reshape(-1, design.rows, design.columns, len(design.planes)).permute(0, 3, 1, 2)

    def on(self, device: torch.device) -> "Network":
        options: dict[str, Any] = {"device": device, "memory_format": torch.channels_last}
        return self.to(**options)


class TorchEvaluator:
    """Batched inference on any torch device."""

    def __init__(self, checkpoint: Checkpoint, device: str = "cpu") -> None:
        self.design = checkpoint.design
        self._network = Network.from_checkpoint(checkpoint).on(choose_device(device))

    @torch.inference_mode()
    def evaluate(self, batch: Batch, rows: np.ndarray) -> None:
        planes = self._network.as_input(batch.planes[rows])
        with torch.autocast("cuda", torch.float16, enabled=planes.is_cuda):
            logits, value, score, _ = self._network(planes)
        batch.outputs[rows] = torch.column_stack([logits, value, score]).cpu().numpy()
