"""The default controller: a GRU that learns from a surrogate model of the reward.

A round's few rewards are too few to train a net on. They refit the surrogate instead, which then scores
thousands of the GRU's own policies for PPO, and picks the next round from what the GRU proposes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augsearch.controllers.base import Remembering
from augsearch.controllers.recurrent import PPO
from augsearch.controllers.surrogate import Surrogate

_FEWEST_TRIALS = 6
_BATCH = 88
_ELITE = 8
_ELITE_ADVANTAGE = 1.5
_CANDIDATES = 384
_EXPLORATION = 0.5  # standard deviations of the surrogate that are added to its mean


class ModelBased(Remembering, PPO):
    def __init__(self, *given: Any, rehearsals: int, **others: Any) -> None:
        # It standardises each batch's scores itself, and subtracts no baseline.
        super().__init__(*given, baseline=None, baseline_decay=self.baseline_decay, normalize=False, **others)
        self.rehearsals = rehearsals
        self._surrogate: Surrogate | None = None

    def _fit(self) -> None:
        if len(self.rewards) >= _FEWEST_TRIALS:
            self._surrogate = Surrogate(self.space.features(self.choices), self.rewards)

    def learn(self, choices: np.ndarray, rewards: np.ndarray, generator: np.random.Generator) -> None:
        super().learn(choices, rewards, generator)
        self._fit()
        if self._surrogate is None:
            return
        elite = self.choices[np.argsort(-self.estimate(self.choices, self.rewards), kind="stable")[:_ELITE]]
        for _ in range(self.rehearsals):
            sampled = self.sample(_BATCH, generator)
            scores = self._surrogate.upper_bound(self.space.features(sampled), _EXPLORATION)
            advantages = (scores - scores.mean()) / (scores.std() + 1e-8)
            # The best real trials join every batch, so that the GRU stays near the evidence.
            self.update(np.concatenate([sampled, elite]), np.append(advantages, [_ELITE_ADVANTAGE] * len(elite)))

    def propose(self, count: int, generator: np.random.Generator) -> np.ndarray:
        if self._surrogate is None:
            return super().propose(count, generator)
        candidates = super().propose(max(_CANDIDATES, 2 * count), generator)
        return candidates[self._surrogate.pick(self.space.features(candidates), count, generator)]

    def estimate(self, choices: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """Similar trials vouch for each other, which takes the luck out of the top of the list."""
        return rewards if self._surrogate is None else self._surrogate.smooth(self.space.features(choices), rewards)

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        super().load_state_dict(state)
        self._fit()
