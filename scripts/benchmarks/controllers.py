"""Does the GRU matter? Five searchers with the same space, warm start, children and seeds."""

from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import quality
import shifts
from common import show
from contest import FIRST_SEARCH_SEED, in_parallel, prepared

from augsearch.child.train import ChildTrainer
from augsearch.child.work import Trial
from augsearch.controllers.base import Controller
from augsearch.controllers.simple import RandomSearch
from augsearch.stages.statistics import quantile

TASKS = ("MNIST", "Fashion-MNIST", "EuroSAT", "steel", "stain", "scanner")
TRIALS = 96
SEARCHERS = {
    "gru": ["controller=gru"],
    "its surrogate alone": ["controller=gru", "controller.rehearsals=0"],  # the net stays at the prior
    "random": ["controller=random", "controller.warm_start=true"],
    "gru_reinforce": ["controller=gru_reinforce"],
    "TPE": ["controller=user/custom", "controller._target_=controllers.TPE"],
}
_FINALISTS = 5


class TPE(RandomSearch):
    """Optuna's, with its defaults. Its constant liar keeps the policies of one round apart."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._told: list[optuna.trial.FrozenTrial] = []
        self._places = {f"{slot} {column}": (slot, column) for slot, column in np.argwhere(self.space.sizes > 1)}
        self._distributions = {name: self._distribution(*place) for name, place in self._places.items()}

    def _distribution(self, slot: int, column: int) -> Any:
        size = int(self.space.sizes[slot, column])
        if column == 0:
            return optuna.distributions.CategoricalDistribution(tuple(range(size)))
        return optuna.distributions.IntUniformDistribution(0, size - 1)

    def learn(self, choices: np.ndarray, rewards: np.ndarray, generator: np.random.Generator) -> None:
        for own, reward in zip(choices, rewards, strict=True):
            values = {name: int(own[place]) for name, place in self._places.items()}
            self._told.append(optuna.trial.create_trial(params=values, distributions=self._distributions, value=reward))

    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        sampler = optuna.samplers.TPESampler(seed=int(generator.integers(2**32)), constant_liar=True)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(self._told)
        choices = np.zeros((count, *self.space.sizes.shape))
        for own in choices:
            for name, value in study.ask(self._distributions).params.items():
                own[self._places[name]] = value
        return choices


def search(task: str, searcher: str, seed: int, every: dict[str, list[str]], scratch: Path) -> dict[str, np.ndarray]:
    """Its trials, and two scores each at half and at full cost."""
    if (kept := scratch / f"{task}-{searcher}-{seed}.npz").exists():
        return dict(np.load(kept))
    run = prepared([*every[task], *SEARCHERS[searcher], f"seed={seed}"])
    controller, total, size = run.subject, TRIALS, run.settings.controller.m
    assert isinstance(controller, Controller)
    space, cheap, full = controller.space, ChildTrainer(run.trial), ChildTrainer(replace(run.final, test=run.data.test))

    def rewards_of(choices: np.ndarray, first: int) -> np.ndarray:
        trials = [Trial(id, 10_000 * seed + id, space.policy(own)) for id, own in enumerate(choices, first)]
        return np.array([cheap.train([trial])[0].reward for trial in trials], float)

    def scores(choices: np.ndarray, rewards: np.ndarray) -> list[float]:
        best = choices[np.argsort(-controller.estimate(choices, rewards), kind="stable")[:_FINALISTS]]
        joined = space.shortened([space.policy(own) for own in best])
        results = [full.train([Trial(0, 500 + 2 * seed + index, joined)])[0] for index in range(2)]
        accuracy = np.mean([result.predictions == run.data.test.labels for result in results])
        return [rewards_of(best, total).mean(), accuracy]

    choices, rewards, found = np.empty((0, *space.sizes.shape)), np.empty(0), []
    while len(rewards) < total:
        asked = controller.ask(size)
        choices, rewards = np.concatenate([choices, asked]), np.append(rewards, rewards_of(asked, len(rewards)))
        controller.tell(asked, rewards[-size:])
        if len(rewards) in (total // 2, total):
            found.append(scores(choices, rewards))
    np.savez(kept, choices=choices, rewards=rewards, scores=found)
    return dict(np.load(kept))


def _margin(differences: np.ndarray) -> str:
    values = 100 * differences.ravel()
    return f"{values.mean():+.2f} ± {quantile(len(values)) * values.std(ddof=1) / np.sqrt(len(values)):.2f}"


def run(data: Path, fashion: Path, scratch: Path, jobs: int, searches: int) -> None:
    seeds, every = range(FIRST_SEARCH_SEED, FIRST_SEARCH_SEED + searches), quality.tasks(data, fashion, scratch)
    every |= {name: shifts.planted(name, data, fashion, scratch) for name in TASKS if name in shifts.SHIFTS}
    each = list(product(TASKS, SEARCHERS, seeds))
    found = in_parallel(jobs, partial(search, every=every, scratch=scratch), *zip(*each, strict=True))
    shape = len(TASKS), len(SEARCHERS), searches, 2, 2  # the last two are the cost and the score
    scores = np.array([own["scores"] for own in found]).reshape(shape)
    titles = "The best five trials' reward on new seeds", "Test accuracy of their join, trained in full"
    for title, own in zip(titles, np.moveaxis(scores, -1, 0), strict=True):
        rows: list[list[object]] = [["searcher", *TASKS, "gru's lead", "at half the cost"]]
        for number, name in enumerate(SEARCHERS):
            full = own[:, number, :, 1]
            leads = [_margin(own[:, 0, :, cost] - full) for cost in (1, 0)]
            rows.append([name, *(f"{score:.2%}" for score in full.mean(1)), *leads])
        show(title, rows)
