"""AdamW and SGD through torch's functional forms. Its optimiser classes import a compiler, which takes seconds."""

from typing import Any, Literal

import numpy as np
import torch
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from ..loop import State

_ADAMW = {"beta1": 0.9, "beta2": 0.98, "weight_decay": 0.03, "eps": 1e-8, "amsgrad": False}
_SGD = {"momentum": 0.9, "weight_decay": 2e-4, "dampening": 0.0, "nesterov": False}


class Optimiser:
    def __init__(self, parameters: list[torch.nn.Parameter], method: Literal["adamw", "sgd"]) -> None:
        self.updates = 0
        self._parameters, self._method = parameters, method
        self._slots = {"means": [torch.zeros_like(parameter) for parameter in parameters]}
        if method == "adamw":
            self._slots["squares"] = [torch.zeros_like(parameter) for parameter in parameters]
            self._slots["steps"] = [parameter.new_zeros(()) for parameter in parameters]

    def descend(self, loss: torch.Tensor, rate: float) -> None:
        found = torch.autograd.grad(loss, self._parameters, allow_unused=True, materialize_grads=True)
        # Fused kernels need each gradient laid out in memory as its parameter is.
        gradients = [
            gradient
            if gradient.stride() == parameter.stride()
            else torch.empty_like(parameter).copy_(gradient)
            for gradient, parameter in zip(found, self._parameters, strict=True)
        ]
        shared: dict[str, Any] = {"lr": rate, "fused": True, "maximize": False}
        parameters, slots = list[torch.Tensor](self._parameters), self._slots
        with torch.no_grad():
            if self._method == "adamw":
                adamw(
                    parameters,
                    gradients,
                    slots["means"],
                    slots["squares"],
                    [],
                    slots["steps"],
                    **shared | _ADAMW,
                )
            else:
                sgd(parameters, gradients, list(slots["means"]), **shared | _SGD)
        self.updates += 1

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
