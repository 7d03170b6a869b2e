"""Ask, tell and state: what every controller does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from augsearch.config.schema.search import ControllerSettings
from augsearch.spaces.space import Space


class Controller(ABC):
    """A subclass gives `sample`, and `learn` if it learns. Its state is arrays, so nothing is pickled.

    The keys of its configuration, other than those in `settings`, are keyword arguments of its constructor.
    """

    baseline: float | None = None  # a moving mean of the rewards
    baseline_decay = 0.7

    def __init__(self, space: Space, settings: ControllerSettings, seed: int) -> None:
        self.space, self.settings, self._seed = space, settings, seed
        self.asked = self.told = 0
        self.statistics: dict[str, float] = {}  # of the last update, for TensorBoard
        self._starts = space.starts() if settings.warm_start else space.starts()[:0]
        # Logits (slots, 3, largest size) to begin from, with minus infinity where a slot has no such value.
        prior = space.prior() * settings.warm_start
        self.prior = np.where(np.arange(prior.shape[2]) < space.sizes[..., None], prior, -np.inf)

    @abstractmethod
    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """Whole-numbered choices (count, slots, 3) from the present state, which stays as it is."""

    def learn(self, choices: np.ndarray, rewards: np.ndarray, generator: np.random.Generator) -> None:  # noqa: B027
        """Update from one round. `self.baseline` is still that of the rounds before."""

    def propose(self, count: int, generator: np.random.Generator) -> np.ndarray:
        return self.space.within_bins(self.sample(count, generator), generator)

    def estimate(self, choices: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """The best guess at how good some tried policies really are, for picking finalists."""
        return rewards

    def _generator(self, purpose: int, position: int) -> np.random.Generator:
        # Made afresh from the seed and a counter, so there is no random state to save or disturb.
        return np.random.default_rng([self._seed, purpose, position])

    def ask(self, count: int) -> np.ndarray:
        starts = self._starts[self.asked : self.asked + count]
        proposed = (
            self.propose(count - len(starts), self._generator(0, self.asked)) if count > len(starts) else starts[:0]
        )
        self.asked += count
        return np.concatenate([starts, proposed])

    def tell(self, choices: np.ndarray, rewards: np.ndarray, left_out: int = 0) -> None:
        """NaN marks a child that diverged, which counts as the round's worst.

        `left_out` counts the round's trials that raised an error, which says nothing about their policies.
        """
        if not np.isnan(rewards).all():
            rewards = np.where(np.isnan(rewards), np.nanmin(rewards), rewards)
            if self.baseline is None:
                self.baseline = float(rewards.mean())
            self.learn(choices, rewards, self._generator(1, self.told))
            decay = self.baseline_decay
            self.baseline = decay * self.baseline + (1 - decay) * float(rewards.mean())
        self.told += len(rewards) + left_out

    def preferences(self) -> tuple[dict[str, float], float]:
        """Each function's probability, and the mean entropy of a choice in nats, from a sample."""
        choices = self.sample(512, self._generator(2, 0))
        shares = (choices[:, self.space.sizes > 1, None] == np.arange(self.prior.shape[2])).mean(0)
        return self.space.shares(choices), float(-(shares * np.log(shares + 1e-12)).sum(1).mean())

    def state_dict(self) -> dict[str, np.ndarray]:
        baseline = np.nan if self.baseline is None else self.baseline
        return {"counters": np.array([self.asked, self.told]), "baseline": np.array([baseline])}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        self.asked, self.told = state["counters"].tolist()
        self.baseline = None if np.isnan(state["baseline"][0]) else float(state["baseline"][0])


def draw(logits: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Independent choices from logits (slots, 3, size), by the Gumbel trick."""
    return (logits + generator.gumbel(size=(count, *logits.shape))).argmax(-1)


class Remembering(Controller):
    """A controller that keeps past trials, up to a bound that keeps the cost of a round flat."""

    memory = 320

    def __init__(self, *given: Any, **others: Any) -> None:
        super().__init__(*given, **others)
        self.choices, self.rewards = np.empty((0, *self.space.sizes.shape)), np.empty(0)

    def learn(self, choices: np.ndarray, rewards: np.ndarray, generator: np.random.Generator) -> None:
        """Past the bound, the best half stays and the newest fill the rest."""
        choices, rewards = np.concatenate([self.choices, choices]), np.concatenate([self.rewards, rewards])
        priority = np.arange(len(rewards))
        priority[np.argsort(-rewards, kind="stable")[: self.memory // 2]] += len(rewards)
        kept = np.sort(np.argsort(priority)[-self.memory :])
        self.choices, self.rewards = choices[kept], rewards[kept]

    def state_dict(self) -> dict[str, np.ndarray]:
        return super().state_dict() | {"choices": self.choices, "rewards": self.rewards}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        super().load_state_dict(state)
        self.choices, self.rewards = state["choices"], state["rewards"]
