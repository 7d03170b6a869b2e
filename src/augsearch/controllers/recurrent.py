"""The recurrent controllers, updated by REINFORCE or PPO from each round's rewards."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from augsearch.config.schema.search import ControllerSettings
from augsearch.controllers.base import Controller
from augsearch.controllers.network import PolicyNetwork
from augsearch.seeding import seeded
from augsearch.spaces.space import Space


class Reinforce(Controller):
    def __init__(
        self,
        space: Space,
        settings: ControllerSettings,
        seed: int,
        *,
        cell: str,
        hidden: int,
        layers: int,
        alpha: float,
        optimizer: str,
        lr: float,
        entropy_weight: float,
        baseline: float | None,
        baseline_decay: float,
        normalize: bool,
    ) -> None:
        super().__init__(space, settings, seed)
        self.baseline, self.baseline_decay = baseline, baseline_decay
        self.entropy_weight, self.normalize = entropy_weight, normalize
        with seeded(seed):
            self.network = PolicyNetwork(space, self.prior, cell, hidden, layers, alpha)
        method = torch.optim.Adam if optimizer == "adam" else torch.optim.SGD
        self.optimizer = method(self.network.parameters(), lr=lr)

    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        return self.network.sample(count, generator).numpy()

    def learn(self, choices: np.ndarray, rewards: np.ndarray, generator: np.random.Generator) -> None:
        advantages = rewards - self.baseline
        if self.normalize:  # they are not centred, which would cancel the baseline
            advantages = advantages / (np.sqrt(np.mean(advantages**2)) + 1e-8)
        self.update(choices, advantages)

    @torch.enable_grad()
    def update(self, choices: np.ndarray, advantages: np.ndarray) -> None:
        self._improve(torch.tensor(choices.round()).long(), torch.tensor(advantages, dtype=torch.float32))

    def _ascend(self, objective: Tensor) -> None:
        self.optimizer.zero_grad()
        (-objective).backward()
        self.optimizer.step()

    def _improve(self, choices: Tensor, advantages: Tensor) -> None:
        """Ascend the sum of (reward - baseline) * log P(policy)."""
        log_probabilities, divergence = self.network(choices)
        gain = advantages * log_probabilities.sum((1, 2)) - self.entropy_weight * divergence
        self._ascend(gain.sum())

    def state_dict(self) -> dict[str, np.ndarray]:
        tensors = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items()}
        return super().state_dict() | {name: value.numpy().copy() for name, value in tensors.items()}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        super().load_state_dict(state)
        self.network.load_state_dict(
            {name: torch.tensor(state[f"network.{name}"]) for name in self.network.state_dict()}
        )
        saved = self.optimizer.state_dict()
        saved["state"] = {}
        for key in state:
            if key.startswith("optimizer."):
                _, index, name = key.split(".")
                saved["state"].setdefault(int(index), {})[name] = torch.tensor(state[key])
        self.optimizer.load_state_dict(saved)


class PPO(Reinforce):
    def __init__(self, *given: Any, passes: int, clip: float, **others: Any) -> None:
        super().__init__(*given, **others)
        self.passes, self.clip = passes, clip

    def _improve(self, choices: Tensor, advantages: Tensor) -> None:
        """Schulman et al. (2017), with each choice as an action. Their joint ratio would clip at once."""
        advantages, old = advantages[:, None, None], None
        for _ in range(self.passes):
            log_probabilities, divergence = self.network(choices)
            old = log_probabilities.detach() if old is None else old
            ratio = (log_probabilities - old).exp()
            clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
            gain = torch.minimum(ratio * advantages, clipped * advantages).sum((1, 2))
            self._ascend((gain - self.entropy_weight * divergence).mean())
        real = ratio.detach()[:, torch.from_numpy(self.space.sizes > 1)]
        self.statistics["kl"] = float((real - 1 - real.log()).mean())
        self.statistics["clip_fraction"] = float(((real - 1).abs() > self.clip).float().mean())
