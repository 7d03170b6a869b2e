"""How well does each stand-in rank policies as the real fine-tuning does, and at what cost?"""

import dataclasses
import json
import time
from pathlib import Path
from typing import Any

import finetuning
import torch
from common import settings_of

from augsearch import Policy
from augsearch.child import models, stand_ins
from augsearch.child.train import ChildTrainer
from augsearch.child.work import Objective, StandIn, Trial, Workload

CANDIDATES = {
    "half the side, half the epochs": StandIn("shrunk", 48, 48, 4),
    "a quarter of the epochs": StandIn("shrunk", 96, 96, 2),
    "a linear head on frozen features": StandIn("features", 96, 96, 2),
    "convnet from scratch": StandIn("small", 32, 32, 32),
}


def real_workload(overrides: tuple[str, ...]) -> Workload:
    settings, data = settings_of(*overrides, *finetuning.CHILD), finetuning.splits(overrides)
    mean, std = models.normalization(settings.child, data.train.images, models.expected_input(settings.child))
    child = dataclasses.replace(settings.child, mean=mean, std=std)
    model = models.find_model(child, None, data.shape, len(data.classes))
    return Workload(data.train, data.val, None, model, child, settings.trainer, Objective("calibrated", False))


def trials(overrides: tuple[str, ...], stand_in: StandIn, policies: dict[str, Policy], kept: Path) -> dict[str, Any]:
    """Each policy's reward and seconds. They are `kept`, so the benchmark can stop and start again."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    found = json.loads(kept.read_text()) if kept.exists() else {}
    trainer = ChildTrainer(stand_ins.workload(stand_in, real_workload(overrides)))
    for name, policy in policies.items():
        if name not in found:
            began = time.process_time()
            (result,) = trainer.train([Trial(0, 0, policy)])
            found[name] = result.reward, time.process_time() - began
            kept.write_text(json.dumps(found))
    return found
