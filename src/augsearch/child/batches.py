"""Shuffled, freshly augmented training batches for a pack of children, made where the data lives."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.batch import run_plan
from augsearch.augment.device.constants import upload
from augsearch.augment.plan import COLUMNS, Program
from augsearch.child.work import Trial

# Values augmented at once: on CPU what the cache holds, elsewhere enough to hide the kernel launches.
_BLOCK_VALUES = {"cpu": 2**21}
_DEVICE_BLOCK_VALUES = 2**27


class Block(NamedTuple):
    """Several steps' batches. Lightning's loop costs as much as a tenth of a small net's step, so it is
    paid once for each block."""

    images: Tensor  # uint8 (steps, children, batch, C, H, W)
    labels: Tensor  # (steps, children, batch)


class Batches:
    """Each pass is one epoch. A child's batches depend on its seed and policy alone, never on its pack."""

    def __init__(self, images: Tensor, labels: Tensor, trials: Sequence[Trial], batch_size: int) -> None:
        self.images, self.labels = images, labels
        self.batch_size = min(batch_size, len(images))
        self.steps = math.ceil(len(images) / self.batch_size)
        self._programs = [Program(trial.policy) for trial in trials]
        self._generators = [np.random.default_rng(trial.seed) for trial in trials]
        self._depth = max(trial.policy.depth for trial in trials)
        values = _BLOCK_VALUES.get(images.device.type, _DEVICE_BLOCK_VALUES)
        self._block = max(1, values // (len(trials) * self.batch_size * images[0].numel()))

    def __len__(self) -> int:
        return math.ceil(self.steps / self._block)

    def __iter__(self) -> Iterator[Block]:
        count, _, height, width = self.images.shape
        shape = self.steps, len(self._programs), self.batch_size
        order, plan = np.empty(shape, np.int64), np.zeros((*shape, self._depth, COLUMNS), np.float32)
        for child, (program, generator) in enumerate(zip(self._programs, self._generators, strict=True)):
            # The last batch is topped up from the first, since kernels and graphs want one shape.
            order[:, child] = np.resize(generator.permutation(count), shape[::2])
            drawn = program.draw(self.steps * self.batch_size, height, width, int(generator.integers(2**63)))
            plan[:, child, :, : drawn.shape[1]] = drawn.reshape(*shape[::2], *drawn.shape[1:])
        for start in range(0, self.steps, self._block):
            steps = slice(start, start + self._block)
            indices = upload(order[steps], self.images.device)
            images = torch.index_select(self.images, 0, indices.flatten())
            # Policies with the user's own functions are never packed.
            run_plan(images, plan[steps].reshape(len(images), -1, COLUMNS), self._programs[0].functions)
            yield Block(images.unflatten(0, indices.shape), self.labels[indices])
