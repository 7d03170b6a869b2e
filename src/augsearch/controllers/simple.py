"""Controllers without a network, as yardsticks."""

from typing import Any

import numpy as np

from augsearch.controllers.base import Controller, Remembering, draw


class RandomSearch(Controller):
    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        return draw(self.prior, count, generator)


class Evolution(Remembering):
    """Two of the best policies so far are crossed slot by slot, and a few choices are drawn again."""

    def __init__(self, *given: Any, population: int) -> None:
        super().__init__(*given)
        self.population = population

    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        fresh = draw(self.prior, count, generator)
        if not len(self.rewards):
            return fresh
        population = self.choices[np.argsort(-self.rewards, kind="stable")[: self.population]]
        # The fittest of three drawn at random: the population is in order of reward.
        mothers, fathers = population[generator.integers(len(population), size=(2, count, 3)).min(-1)].round()
        offspring = np.where(generator.random((*fresh.shape[:2], 1)) < 0.5, mothers, fathers)
        mutated = generator.random(fresh.shape) < 3 / np.count_nonzero(self.space.sizes > 1)
        return np.where(mutated, fresh, offspring)


class Bandit(Remembering):
    """Thompson sampling, with each value of each choice as an arm that is judged by its mean rank."""

    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        if len(self.rewards) < 2:
            return draw(self.prior, count, generator)
        ranks = np.argsort(np.argsort(self.rewards, kind="stable")).astype(float)
        scores = (ranks - ranks.mean()) / ranks.std()
        pulled = self.choices.round()[..., None] == np.arange(self.prior.shape[2])
        weight = pulled.sum(0) + 1  # an arm starts with one imagined pull of average score
        means = np.einsum("n,nsdv->sdv", scores, pulled) / weight
        noise = generator.standard_normal((count, *means.shape)) * 0.5 / np.sqrt(weight)
        return (means + noise + 0.1 * self.prior).argmax(-1)
