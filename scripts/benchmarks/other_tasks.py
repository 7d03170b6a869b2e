"""Does a default search beat the best stock recipe on masks, several labels and numbers?"""

import contextlib
import io
import json
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from common import show, unpacked

import augsearch
from augsearch import Policy, request
from augsearch.child.train import ChildTrainer
from augsearch.child.work import Trial, Workload
from augsearch.config.compose import compose
from augsearch.config.overrides import for_hydra
from augsearch.executors.inline import InlineExecutor
from augsearch.stages.prepare import prepare
from augsearch.stages.statistics import over_seeds_and_images

FIRST_SEARCH_SEED = 11
TRAINING_SEEDS = range(500, 505)
CONTENDERS = 5


def sets(data: Path, scratch: Path) -> dict[str, list[str]]:
    def source(kind: str, archive: str, table: str = "") -> list[str]:
        return [f"data={kind}", f"data.path='{unpacked(data, archive, scratch) / table}'"]

    def sizes(train: int, val: int, test: int) -> list[str]:
        return [f"data.train_size={train}", f"data.val_size={val}", f"data.test_size={test}"]

    return {
        "CamVid": [*source("folder", "camvid"), "data.ignore_index=11", "data.train_size=100"],
        "wbc": [*source("folder", "wbc"), *sizes(30, 60, 200)],
        "membrane": source("folder", "membrane"),
        "scenes": [*source("csv", "scenes", "miml_labels_1.csv"), *sizes(600, 400, 950)],
        "elpv": [*source("csv", "elpv", "labels.csv"), "task=regression", *sizes(600, 500, 1200)],
    }


def with_test_split(overrides: list[str]) -> Workload:
    asked = request.for_evaluation(compose(for_hydra([*overrides, "policy=none"])), request.Objects())
    prepared = prepare(asked, InlineExecutor(asked.settings))
    return replace(prepared.final, test=prepared.data.test)


def _values(work: Workload, policy: Policy, kept: Path, seeds: Sequence[int] = TRAINING_SEEDS) -> np.ndarray:
    """(seeds, test images), whose mean is the score. They are `kept`, so the benchmark can stop and start again."""
    files = {seed: Path(f"{kept}-{seed}.npy") for seed in seeds}
    for seed, file in files.items():
        if not file.exists():
            (result,) = ChildTrainer(work).train([Trial(seed, seed, policy)])
            np.save(file, work.task.values({"kept": result.kept}, work.test.labels))
    return np.array([np.load(file) for file in files.values()])


def _error(work: Workload, values: np.ndarray) -> float:
    return abs(work.task.perfect - float(values.mean()))


def recipe_values(name: str, work: Workload, scratch: Path) -> dict[str, np.ndarray]:
    """Every recipe trains on two seeds. Those with the best test scores there, and `none`, train on all."""

    def values(recipe: str, seeds: Sequence[int]) -> np.ndarray:
        return _values(work, Policy.preset(recipe, work.train.images.shape[2:]), scratch / f"{name}-{recipe}", seeds)

    ranked = sorted(work.task.recipes, key=lambda recipe: _error(work, values(recipe, TRAINING_SEEDS[:2])))
    return {recipe: values(recipe, TRAINING_SEEDS) for recipe in ("none", *ranked[:CONTENDERS])}


def searched_values(name: str, overrides: list[str], work: Workload, seed: int, scratch: Path) -> np.ndarray:
    folder = scratch / f"{name}-{seed}"
    own = [f"seed={seed}", "verdict.seeds=0", "executor=inline", "search.resume=true", f"hydra.run.dir={folder}"]
    if not (folder / "summary.json").exists():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            augsearch.search(overrides=overrides + own)
    source = json.loads((folder / "summary.json").read_text())["policy_source"]
    kept = folder if source == "search" else scratch / f"{name}-{source}"
    return _values(work, Policy.load(folder / "policy.json"), kept)


def compare(name: str, overrides: list[str], scratch: Path, searches: int) -> tuple[list[object], float]:
    """A row of the table, and the change in error."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    work = with_test_split(overrides)
    task, seeds = work.task, range(FIRST_SEARCH_SEED, FIRST_SEARCH_SEED + searches)
    ours = np.array([searched_values(name, overrides, work, seed, scratch) for seed in seeds])
    recipes = recipe_values(name, work, scratch)
    rival = min(recipes, key=lambda own: _error(work, recipes[own]))

    gains = (ours - recipes[rival]) * task.sign
    weights, groups = task.weights(work.test.labels), work.test.groups
    margin = over_seeds_and_images(gains.mean(0), weights, groups, lucky=task.lucky_image).margin
    gain = f"{gains.mean():+.4f} ± {margin:.4f}"
    scores = [f"{recipes[own].mean():.4f}" for own in ("none", rival)]
    scores.append(", ".join(f"{values.mean():.4f}" for values in ours))
    change = _error(work, ours) / _error(work, recipes[rival]) - 1
    return [name, task.metric, rival, *scores, gain, f"{change:+.1%}"], change


def run(data: Path, scratch: Path, jobs: int, searches: int) -> None:
    every = sets(data, scratch)
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        rows, changes = zip(
            *pool.map(partial(compare, scratch=scratch, searches=searches), every, every.values()), strict=True
        )
    heading = ["set", "metric", "rival", "none", "the rival", "each search", "gain", "error"]
    show("Other tasks", [heading, *rows, ["mean", *[""] * 6, f"{fmean(changes):+.1%}"]])
