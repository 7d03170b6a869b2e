"""Cheaper trainings that the search may use in place of the child's. None suits all data, so a run checks them."""

import dataclasses
import math
from typing import Any

import numpy as np
import torch
from torch import nn

from augsearch.child import models
from augsearch.child.recipe import Recipe
from augsearch.child.work import Parts, StandIn, Workload
from augsearch.config import options
from augsearch.config.schema.child import ChildSettings
from augsearch.config.schema.fields import from_mapping
from augsearch.data.dataset import Split
from augsearch.data.frames import scaled
from augsearch.tasks.base import Task

_SMALLEST_HALVED = 32
_PASSES = 2  # over the training images, for a linear probe


def forms(kind: str, work: Workload) -> list[StandIn]:
    """The ways in which a kind of stand-in could serve this child, the best first. Some may fail to train."""
    height, width = work.train.images.shape[2:]
    epochs = work.child.epochs or 1
    if kind == "shrunk":
        halved = [StandIn(kind, height // 2, width // 2, math.ceil(epochs / 2))]
        return halved * (min(height, width) >= _SMALLEST_HALVED) + [StandIn(kind, height, width, math.ceil(epochs / 4))]
    if work.monitor:  # only the child itself logs it
        return []
    if kind == "features":
        return [StandIn(kind, height, width, _PASSES)] if work.child.pretrained else []
    shrink = min(1, (work.task.small_side or math.inf) / math.sqrt(height * width))
    return [StandIn(kind, *scaled((height, width), shrink), work.task.epochs(len(work.train)))]


def workload(stand_in: StandIn, work: Workload) -> Workload:
    size = stand_in.height, stand_in.width
    child = dataclasses.replace(work.child, epochs=stand_in.epochs)
    train, val = (_shrunk(split, size, work.task) for split in (work.train, work.val))
    task = work.task.at_scale(stand_in.height / work.train.images.shape[2])
    work = dataclasses.replace(work, train=train, val=val, child=child, task=task)
    if stand_in.kind == "features":
        child = dataclasses.replace(child, patience=None, log_curves=False)
        return dataclasses.replace(work, child=child, parts=Parts(module=_linear_probe), frozen=True)
    if stand_in.kind == "small":
        return _with_small_net(work)
    if work.model.packable:  # a built-in net fits itself to the size
        return dataclasses.replace(work, model=models.find_model(child, None, train.images.shape[1:], task.outputs))
    return work


def _linear_probe(net: nn.Module, recipe: Recipe) -> Any:
    from augsearch.child.linear_probe import LinearProbe  # in the worker, since Lightning is slow to load

    return LinearProbe(net, recipe)


def _shrunk(split: Split, size: tuple[int, int], task: Task) -> Split:
    if split.images.shape[2:] == size:
        return split
    images = torch.nn.functional.interpolate(torch.tensor(split.images), size, mode="bilinear", antialias=True)
    return dataclasses.replace(
        split, images=np.ascontiguousarray(images.numpy()), labels=task.resized(split.labels, size)
    )


def _with_small_net(work: Workload) -> Workload:
    child = from_mapping(ChildSettings, options.option("child", work.task.net))
    mean, std = models.normalization(child, work.train.images, models.Expected())
    child = dataclasses.replace(child, epochs=work.child.epochs, mean=mean, std=std)
    model = models.find_model(child, None, work.train.images.shape[1:], work.task.outputs)
    task = work.task.for_model(model, nn.Identity())
    task = task.at_scale(child.crop_size / task.crop[0]) if task.crop and child.crop_size else task
    trainer = dataclasses.replace(work.trainer, precision="auto")
    return dataclasses.replace(work, model=model, child=child, task=task, parts=Parts(), trainer=trainer)
