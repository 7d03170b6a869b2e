"""Default searches against the stock recipes on the test split, as `quality` and `tasks` hold them.

Every child's result is kept in the scratch folder, so a benchmark can stop and start again.
"""

import json
import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import search_quietly

from augsearch import Policy, request
from augsearch.child.train import ChildTrainer
from augsearch.child.work import Trial
from augsearch.config.compose import compose
from augsearch.config.overrides import for_hydra
from augsearch.executors.inline import InlineExecutor
from augsearch.stages.prepare import Prepared, prepare
from augsearch.stages.statistics import over_seeds_and_images

FIRST_SEARCH_SEED = 21
TRAINING_SEEDS = range(500, 505)
_CONTENDERS = 4


def prepared(overrides: Sequence[str]) -> Prepared:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    asked = request.for_search(compose(for_hydra(overrides)), request.Objects())
    return prepare(asked, InlineExecutor(asked.settings))


def quiet_search(folder: Path, overrides: Sequence[str], **data: Any) -> dict[str, Any]:
    """Its summary."""
    if not (folder / "summary.json").exists():
        own = ["executor=inline", "search.resume=true", f"hydra.run.dir={folder}"]
        search_quietly([*overrides, *own], **data)
    return json.loads((folder / "summary.json").read_text())


def in_parallel(jobs: int, function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, *arguments))


class Contest:
    """On one data set. Values are (seeds, test images), and their weighted mean is the score."""

    def __init__(self, name: str, overrides: list[str], scratch: Path) -> None:
        self.name, self.overrides, self.scratch = name, overrides, scratch
        run = prepared(overrides)
        self.test, self.task = run.data.test, run.final.task.for_test(run.data.test.labels)
        self.weights = self.task.weights(self.test.labels)
        self._trainer = ChildTrainer(replace(run.final, test=self.test, folds=1))

    def recipe(self, name: str) -> Policy:
        return Policy.preset(name, self.test.images.shape[2:])

    def _child(self, entry: str, policy: Policy, seed: int) -> np.ndarray:
        plain, viewed = (self.scratch / f"{self.name}-{entry}-{seed}{end}.npy" for end in ("", "-views"))
        wanted = viewed if policy.views else plain
        if not wanted.exists():
            trial = Trial(seed, seed, replace(policy, views=()), views=(policy.views,) if policy.views else ())
            (result,) = self._trainer.train([trial])
            for file, fields in zip((plain, viewed), (vars(result), *result.viewed), strict=False):
                given = {key: value for key, value in fields.items() if value is not None}
                np.save(file, self.task.values(given, self.test.labels))
        return np.load(wanted)

    def values(self, entry: str, policy: Policy, seeds: Sequence[int] = TRAINING_SEEDS) -> np.ndarray:
        """`entry` names the training. One that has views gives the values without them too."""
        return np.array([self._child(entry, policy, seed) for seed in seeds], float)

    def score(self, values: np.ndarray) -> float:
        return float((values @ self.weights).mean())

    def error(self, values: np.ndarray) -> float:
        return abs(self.task.perfect - self.score(values))

    def best(self, entries: dict[str, Policy], contenders: int = _CONTENDERS) -> str:
        """With hindsight. All train on two seeds, and those with the best test scores there on all."""
        ranked = sorted(entries, key=lambda name: self.error(self.values(name, entries[name], TRAINING_SEEDS[:2])))
        return min(ranked[:contenders], key=lambda name: self.error(self.values(name, entries[name])))

    def rival(self) -> str:
        return self.best({name: self.recipe(name) for name in self.task.recipes})

    def searched(self, number: int) -> tuple[str, Policy]:
        """The entry and the policy of one search."""
        seed = FIRST_SEARCH_SEED + number
        folder = self.scratch / f"{self.name}-{seed}"
        quiet_search(folder, [*self.overrides, f"seed={seed}", "verdict.seeds=0"])
        return str(seed), Policy.load(folder / "policy.json")

    def gain(self, ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
        """Of the mean over the searches on the first axis of `ours`, with its 95% margin over seeds and test images."""
        gains = (ours.mean(0) - theirs) * self.task.sign
        estimate = over_seeds_and_images(gains, self.weights, self.test.groups, lucky=self.task.lucky_image)
        return estimate.mean, estimate.margin

    def change(self, ours: np.ndarray, theirs: np.ndarray) -> float:
        """In error."""
        return self.error(ours) / self.error(theirs) - 1
