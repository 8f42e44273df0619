"""The learner: gradient steps on the torch network."""

import math

import numpy as np
import torch
from torch.nn import functional

from ..errors import InputError
from . import fused_norm
from .checkpoint import Checkpoint, Design
from .encoding import score_scale
from .network import Network
from .optimiser import Optimiser
from .presets import Plan
from .replay import Examples
from .tower import processor_features

_OWNERSHIP_WEIGHT = 3.0
_SCORE_WEIGHT = 0.1
_WARM_UP_UPDATES = 30


def scheduled_rate(peak: float, progress: float) -> float:
    """Level for the first half of a run, then falling in a straight line almost to nothing."""
    return peak * min(1.0, 0.03 + 2 * max(0.0, 1 - progress))


class Learner:
    def __init__(self, design: Design, plan: Plan, device: torch.device) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(plan.random_state)
            self.network = Network(design).on(device)
        self._plan, self._device = plan, device
        # Once glibc has freed a block this large it keeps smaller ones, where it would otherwise hand each
        # step's tensors back to the system and fault them in again, at a sixth of the step's time.
        np.empty(30 << 20, np.uint8)
        self.optimiser = Optimiser(self.network, plan.optimiser)
        if device.type == "cuda":
            self._bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            self._bfloat16 = device.type == "cpu" and bool(processor_features().get("avx512bf16"))
            if self._bfloat16 and torch.get_num_threads() == 1:
                # Now, before the run's clock starts.
                fused_norm.compile_kernels()

    def learn(self, examples: Examples, rate: float) -> dict[str, float]:
        """Take one step, and return the losses before it."""
        policies, values, scores, owners = (
            torch.from_numpy(array).to(self._device) for array in examples[1:]
        )
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
            logits, value, score, ownership = self.network(self.network.as_input(examples.planes))
        logs = logits.log_softmax(1)
        found = {
            "policy_loss": -(policies * logs).sum() / policies.sum().clamp(min=1),
            "value_loss": functional.mse_loss(value, values),
        }
        loss = found["policy_loss"] + self._plan.value_weight * found["value_loss"]
        if owners.numel():
            counted, scale = ~scores.isnan(), score_scale(owners.shape[1])
            wrong = functional.binary_cross_entropy_with_logits(
                ownership, owners * 0.5 + 0.5, reduction="none"
            )
            off = functional.smooth_l1_loss(score / scale, scores.nan_to_num() / scale, reduction="none")
            found |= {
                "ownership_loss": (wrong.mean(1) * counted).mean(),
                "score_loss": (off * counted).mean(),
            }
            loss = loss + _OWNERSHIP_WEIGHT * found["ownership_loss"] + _SCORE_WEIGHT * found["score_loss"]
        self.optimiser.descend(loss, rate * min(1, (self.optimiser.updates + 1) / _WARM_UP_UPDATES))
        with torch.no_grad():
            found |= {"loss": loss, "policy_entropy": -(logs.exp() * logs).sum(1).mean()}
            losses = dict(zip(found, torch.stack(list(found.values())).tolist(), strict=True))
        if not math.isfinite(losses["loss"]):
            raise InputError(
                "Training diverged: the loss is not a number. Resume with a lower learning_rate."
            )
        return losses

    def checkpoint(self, step: int, seconds: float, typical_planes: np.ndarray) -> Checkpoint:
        self.network.calibrate(self.network.as_input(typical_planes))
        return Checkpoint(self.network.design, step, seconds, self.network.weights())
