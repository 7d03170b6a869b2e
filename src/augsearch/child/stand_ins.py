"""Cheaper trainings that the search may use in place of the child's."""

import dataclasses
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from augsearch.child import nets
from augsearch.child.work import Model, Parts, Workload
from augsearch.config import options
from augsearch.config.schema.child import ChildSettings
from augsearch.config.schema.fields import from_mapping
from augsearch.data.dataset import Split


@dataclass(frozen=True)
class StandIn:
    net: str  # "child", or a built-in net that trains from scratch
    height: int
    width: int
    epochs: int

    def workload(self, work: Workload) -> Workload:
        size = self.height, self.width
        child = dataclasses.replace(work.child, epochs=self.epochs)
        work = dataclasses.replace(work, train=_shrunk(work.train, size), val=_shrunk(work.val, size), child=child)
        return work if self.net == "child" else _with_net(work, self.net)


def _shrunk(split: Split, size: tuple[int, int]) -> Split:
    if split.images.shape[2:] == size:
        return split
    images = torch.nn.functional.interpolate(torch.tensor(split.images), size, mode="bilinear", antialias=True)
    return dataclasses.replace(split, images=np.ascontiguousarray(images.numpy()))


def _with_net(work: Workload, name: str) -> Workload:
    from augsearch.child import models

    child = from_mapping(ChildSettings, options.option("child", name))
    mean, std = models.normalization(child, work.train.images, models.Expected())
    child = dataclasses.replace(child, epochs=work.child.epochs, mean=mean, std=std)
    model = models.find_model(child, None, work.train.images.shape[1:], int(work.train.labels.max()) + 1)
    trainer = dataclasses.replace(work.trainer, precision="auto", arguments={})
    return dataclasses.replace(work, model=model, child=child, parts=Parts(), trainer=trainer)
