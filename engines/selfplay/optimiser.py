"""Muon, AdamW and SGD, on torch's functional forms. Its optimiser classes import a compiler, which takes seconds."""

import math
from typing import Any, Literal

import numpy as np
import torch
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from ..loop import State
from .network import Network

_ADAMW = {"beta1": 0.9, "beta2": 0.98, "weight_decay": 0.03, "eps": 1e-8, "amsgrad": False}
_SGD = {"momentum": 0.9, "weight_decay": 2e-4, "dampening": 0.0, "nesterov": False}
_MUON_MOMENTUM = 0.9
_ADAMW_STEP = 0.2
"""The root mean square of AdamW's steps at a rate of 1. Muon's are scaled to it, so that one rate serves both."""


class Optimiser:
    """Muon steps the tower's convolutions alone, and leaves the other weights to AdamW."""

    def __init__(self, network: Network, method: Literal["muon", "adamw", "sgd"]) -> None:
        self.updates = 0
        self._method = method
        self._filters: list[torch.Tensor] = []
        self._others: list[torch.Tensor] = []
        for name, parameter in network.named_parameters():
            by_muon = method == "muon" and name.startswith("tower") and parameter.ndim == 4
            (self._filters if by_muon else self._others).append(parameter)
        self._slots = {"means": [torch.zeros_like(parameter) for parameter in self._others]}
        if method != "sgd":
            self._slots["squares"] = [torch.zeros_like(parameter) for parameter in self._others]
            self._slots["steps"] = [parameter.new_zeros(()) for parameter in self._others]
        if self._filters:
            self._slots["momenta"] = [torch.zeros_like(_matrices(self._filters))]

    def descend(self, loss: torch.Tensor, rate: float) -> None:
        parameters = self._others
        found = torch.autograd.grad(
            loss, parameters + self._filters, allow_unused=True, materialize_grads=True
        )
        # Fused kernels need each gradient laid out in memory as its parameter is.
        gradients = [
            gradient
            if gradient.stride() == parameter.stride()
            else torch.empty_like(parameter).copy_(gradient)
            for gradient, parameter in zip(found, parameters, strict=False)
        ]
        shared: dict[str, Any] = {"lr": rate, "fused": True, "maximize": False}
        slots = self._slots
        with torch.no_grad():
            if self._method == "sgd":
                sgd(parameters, gradients, list(slots["means"]), **shared | _SGD)
            else:
                moments = slots["means"], slots["squares"], [], slots["steps"]
                adamw(parameters, gradients, *moments, **shared | _ADAMW)
            if self._filters:
                self._step_filters(_matrices(list(found[len(parameters) :])), rate)
        self.updates += 1

    def _step_filters(self, gradients: torch.Tensor, rate: float) -> None:
        """Muon (Jordan et al., 2024): Nesterov's momentum, made nearly orthogonal."""
        momenta = self._slots["momenta"][0].mul_(_MUON_MOMENTUM).add_(gradients)
        steps = _orthogonalised(gradients.add_(momenta, alpha=_MUON_MOMENTUM))
        size = rate * _ADAMW_STEP * math.sqrt(steps.shape[2])
        for weights, step in zip(self._filters, steps, strict=True):
            weights = weights.permute(0, 2, 3, 1)
            weights.mul_(1 - rate * _ADAMW["weight_decay"]).sub_(step.view(weights.shape), alpha=size)

    def state(self) -> State:
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self._named().items()}
        return arrays | {"updates": np.array(self.updates)}

    def restore(self, state: State) -> None:
        self.updates = int(state["updates"])
        for name, tensor in self._named().items():
            tensor.copy_(torch.tensor(state[name]))

    def _named(self) -> dict[str, torch.Tensor]:
        return {
            f"{slot}{index}": each for slot in self._slots for index, each in enumerate(self._slots[slot])
        }


def _matrices(filters: list[torch.Tensor]) -> torch.Tensor:
    """(layers, outputs, inputs of all nine cells)"""
    return torch.stack([each.permute(0, 2, 3, 1) for each in filters]).flatten(2)


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """Bring each wide matrix's singular values close to 1, by Muon's five Newton-Schulz steps."""
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices
