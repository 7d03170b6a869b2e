"""Does the GRU matter? Five searchers with the same space, warm start, children and seeds."""

import copy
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
from augsearch.controllers.simple import RandomSearch
from augsearch.spaces.space import Space
from augsearch.stages.prepare import Prepared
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
_FINALISTS, _SEEDS = 5, 5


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


def _rewards(child: ChildTrainer, space: Space, choices: np.ndarray, seed: int, first: int) -> np.ndarray:
    trials = [Trial(id, 10_000 * seed + id, space.policy(own)) for id, own in enumerate(choices, first)]
    return np.array([child.train([trial])[0].reward for trial in trials], float)


def _trials(run: Prepared, seed: int, kept: Path) -> tuple[np.ndarray, np.ndarray]:
    """The choices and rewards of one search."""
    if not kept.exists():
        controller, child, size = copy.deepcopy(run.subject), ChildTrainer(run.trial), run.settings.controller.m
        choices, rewards = [], []
        for first in range(0, TRIALS, size):
            choices.append(controller.ask(size))
            rewards.append(_rewards(child, controller.space, choices[-1], seed, first))
            controller.tell(choices[-1], rewards[-1])
        np.savez(kept, choices=np.concatenate(choices), rewards=np.concatenate(rewards))
    with np.load(kept) as saved:
        return saved["choices"], saved["rewards"]


def search(task: str, searcher: str, seed: int, every: dict[str, list[str]], scratch: Path) -> np.ndarray:
    """Two scores each at half and at full cost."""
    if (kept := scratch / f"{task}-{searcher}-{seed}-scores.npy").exists():
        return np.load(kept)
    run = prepared([*every[task], *SEARCHERS[searcher], f"seed={seed}"])
    choices, rewards = _trials(run, seed, scratch / f"{task}-{searcher}-{seed}.npz")
    controller, space, test = run.subject, run.subject.space, run.data.test
    cheap, full, scores = ChildTrainer(run.trial), ChildTrainer(replace(run.final, test=test, folds=1)), []
    for count in (TRIALS // 2, TRIALS):
        controller.tell(choices[count - TRIALS // 2 : count], rewards[count - TRIALS // 2 : count])
        estimates = controller.estimate(choices[:count], rewards[:count])
        best = choices[np.argsort(-estimates, kind="stable")[:_FINALISTS]]
        joined = space.shortened([space.policy(own) for own in best])
        results = [full.train([Trial(0, 500 + _SEEDS * seed + index, joined)])[0] for index in range(_SEEDS)]
        accuracy = np.mean([result.predictions == test.labels for result in results])
        scores.append([_rewards(cheap, space, best, seed, TRIALS).mean(), accuracy])
    np.save(kept, scores)
    return np.load(kept)


def _margin(differences: np.ndarray) -> str:
    values = 100 * differences.ravel()
    return f"{values.mean():+.2f} ± {quantile(len(values)) * values.std(ddof=1) / np.sqrt(len(values)):.2f}"


def run(data: Path, fashion: Path, scratch: Path, jobs: int, searches: int) -> None:
    seeds, every = range(FIRST_SEARCH_SEED, FIRST_SEARCH_SEED + searches), quality.tasks(data, fashion, scratch)
    every |= {name: shifts.planted(name, data, fashion, scratch) for name in TASKS if name in shifts.SHIFTS}
    each = list(product(TASKS, SEARCHERS, seeds))
    found = in_parallel(jobs, partial(search, every=every, scratch=scratch), *zip(*each, strict=True))
    shape = len(TASKS), len(SEARCHERS), searches, 2, 2  # the last two are the cost and the score
    scores = np.array(found).reshape(shape)
    titles = "The best five trials' reward on new seeds", "Test accuracy of their join, trained in full"
    for title, own in zip(titles, np.moveaxis(scores, -1, 0), strict=True):
        rows: list[list[object]] = [["searcher", *TASKS, "gru's lead", "at half the cost"]]
        for number, name in enumerate(SEARCHERS):
            full = own[:, number, :, 1]
            leads = [_margin(own[:, 0, :, cost] - full) for cost in (1, 0)]
            rows.append([name, *(f"{score:.2%}" for score in full.mean(1)), *leads])
        show(title, rows)
