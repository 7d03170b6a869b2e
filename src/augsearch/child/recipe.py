"""A child's loss, optimiser and schedule, from its settings. Both paths build them here."""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn

from augsearch.child.work import Factory, Parts
from augsearch.config.schema.child import ChildSettings
from augsearch.tasks.base import Task

LENGTHS = ("total_steps", "T_max", "total_iters")  # torch's names for the length of a schedule


def fresh(make: Factory, *given: Any, **more: Any) -> Any:
    """An argument may be a layer or hold state, which children must not share."""
    if isinstance(make, partial):
        make = partial(make.func, *copy.deepcopy(make.args), **copy.deepcopy(make.keywords))
    return make(*given, **more)


@dataclass(frozen=True)
class Recipe:
    settings: ChildSettings
    parts: Parts
    task: Task

    def loss(self) -> Any:
        if self.parts.loss:
            return fresh(self.parts.loss)
        return self.task.loss(self.settings.label_smoothing)

    def optimizer(self, parameters: Iterable[nn.Parameter], **options: Any) -> torch.optim.Optimizer:
        """`options` choose how a built-in optimiser computes, and never what."""
        settings, weights = self.settings, [weight for weight in parameters if weight.requires_grad]
        if self.parts.optimizer:
            return fresh(self.parts.optimizer, weights)
        options = {"lr": settings.lr, "weight_decay": settings.weight_decay} | options
        if settings.optimizer == "sgd":
            options.pop("capturable", None)  # it always is
            return torch.optim.SGD(weights, momentum=settings.momentum, **options)
        adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
        return adam(weights, betas=(settings.momentum, 0.999), **options)

    def rate_factor(self, step: int, steps: int) -> float:
        """The share of child.lr at one of `steps` steps."""
        rising = round(self.settings.warmup * steps)
        if step < rising:
            return (step + 1) / rising
        done = (step - rising) / max(steps - rising, 1)
        factors = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1}
        return factors[str(self.settings.schedule)]

    def schedule(self, optimizer: torch.optim.Optimizer, steps: int) -> Any:
        make = self.parts.schedule
        if make is None:
            return torch.optim.lr_scheduler.LambdaLR(optimizer, partial(self.rate_factor, steps=steps))
        length = steps if self.parts.interval == "step" else self.settings.epochs
        unset = [name for name in LENGTHS if getattr(make, "keywords", {}).get(name, 0) is None]
        return fresh(make, optimizer, **dict.fromkeys(unset, length))
