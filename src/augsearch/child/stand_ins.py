"""Cheaper trainings that the search may use in place of the child's."""

import dataclasses
import math

import numpy as np
import torch

from augsearch.child import models
from augsearch.child.work import Parts, StandIn, Workload
from augsearch.config import options
from augsearch.config.schema.child import ChildSettings
from augsearch.config.schema.fields import from_mapping
from augsearch.config.schema.search import ProxySettings
from augsearch.data.dataset import Split


def workload(stand_in: StandIn, work: Workload) -> Workload:
    size = stand_in.height, stand_in.width
    child = dataclasses.replace(work.child, epochs=stand_in.epochs)
    work = dataclasses.replace(work, train=_shrunk(work.train, size), val=_shrunk(work.val, size), child=child)
    return work if stand_in.net == "child" else _with_net(work, stand_in.net)


def candidates(settings: ProxySettings, work: Workload) -> list[StandIn]:
    """In order of preference."""
    height, width = work.train.images.shape[2:]
    epochs = work.child.epochs or 1
    if settings.net == "convnet":
        shrink = min(1, 32 / (height * width) ** 0.5)
        return [StandIn("convnet", round(height * shrink), round(width * shrink), 30)]
    halved = [StandIn("child", height // 2, width // 2, math.ceil(epochs / 2))] * (min(height, width) >= 32)
    return [*halved, StandIn("child", height, width, math.ceil(epochs / 4))]


def _shrunk(split: Split, size: tuple[int, int]) -> Split:
    if split.images.shape[2:] == size:
        return split
    images = torch.nn.functional.interpolate(torch.tensor(split.images), size, mode="bilinear", antialias=True)
    return dataclasses.replace(split, images=np.ascontiguousarray(images.numpy()))


def _with_net(work: Workload, name: str) -> Workload:
    child = from_mapping(ChildSettings, options.option("child", name))
    mean, std = models.normalization(child, work.train.images, models.Expected())
    child = dataclasses.replace(child, epochs=work.child.epochs, mean=mean, std=std)
    model = models.find_model(child, None, work.train.images.shape[1:], int(work.train.labels.max()) + 1)
    trainer = dataclasses.replace(work.trainer, precision="auto", arguments={})
    return dataclasses.replace(work, model=model, child=child, parts=Parts(), trainer=trainer)
