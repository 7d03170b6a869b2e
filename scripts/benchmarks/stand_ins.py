"""How well does each stand-in rank policies as the real fine-tuning does, and at what cost?"""

import dataclasses
import functools
import json
import time
from pathlib import Path
from statistics import fmean, median
from typing import Any

import finetuning
import torch
from common import settings_of, show

from augsearch import Policy
from augsearch.child import models, stand_ins
from augsearch.child.train import ChildTrainer
from augsearch.child.work import StandIn, Trial, Workload
from augsearch.stages.check import rank_correlation
from augsearch.tasks.class_metrics import calibrated
from augsearch.tasks.classification import Classification

CANDIDATES = {
    "half the side, half the epochs": StandIn("shrunk", 48, 48, 4),
    "a linear head on frozen features": StandIn("features", 96, 96, 2),
    "convnet from scratch": StandIn("small", 32, 32, 32),
}
_WHOLE = StandIn("shrunk", 96, 96, 8)  # the child itself


@functools.lru_cache(1)
def real_workload(overrides: tuple[str, ...]) -> Workload:
    settings, data = settings_of(*overrides, *finetuning.CHILD), finetuning.splits(overrides)
    mean, std = models.normalization(settings.child, data.train.images, models.expected_input(settings.child))
    child = dataclasses.replace(settings.child, mean=mean, std=std)
    model = models.find_model(child, None, data.shape, len(data.classes))
    return Workload(data.train, data.val, None, model, child, settings.trainer, Classification.of(data, settings))


def trials(overrides: tuple[str, ...], stand_in: StandIn, names: list[str], kept: Path) -> dict[str, Any]:
    """Each recipe's reward and processor seconds. They are `kept`, so the benchmark can stop and start again."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    found = json.loads(kept.read_text()) if kept.exists() else {}
    for name in names:
        if name not in found:
            trainer = ChildTrainer(stand_ins.workload(stand_in, real_workload(overrides)))
            began = time.process_time()
            (result,) = trainer.train([Trial(0, 0, Policy.preset(name, (finetuning.SIDE,) * 2))])
            found[name] = result.reward, time.process_time() - began
            kept.write_text(json.dumps(found))
    return found


def measure(task: str, overrides: tuple[str, ...], scratch: Path) -> dict[str, tuple[float, float]]:
    """For each stand-in, its rank correlation with the plain loop over the recipes, and its share of the cost."""

    def rewards(stand_in: StandIn, names: list[str]) -> dict[str, Any]:
        kept = scratch / f"{task}-stand-in-{stand_in.kind}-{stand_in.height}-{stand_in.epochs}.json"
        return trials(overrides, stand_in, names, kept)

    labels, trainings = finetuning.splits(overrides).val.labels, finetuning.recipe_trainings(task, overrides, scratch)
    real = [fmean(calibrated(one["val"], labels, False) for one in own) for own in trainings.values()]
    _, whole = rewards(_WHOLE, ["flip_crop"])["flip_crop"]
    figures = {}
    for name, stand_in in CANDIDATES.items():
        found = rewards(stand_in, list(trainings))
        cheap, seconds = zip(*map(found.get, trainings), strict=True)
        figures[name] = rank_correlation(list(cheap), real), median(seconds) / whole
    return figures


def run(data: Path, fashion: Path, scratch: Path) -> None:
    found = {task: measure(task, own, scratch) for task, own in finetuning.tasks(data, fashion, scratch).items()}
    rows: list[list[object]] = [["stand-in", "cost", *found, "mean"]]
    for name in CANDIDATES:
        agreements, costs = zip(*(own[name] for own in found.values()), strict=True)
        rows.append([name, *(f"{value:.2f}" for value in (fmean(costs), *agreements, fmean(agreements)))])
    show("Rank correlation with fine-tuning", rows)
