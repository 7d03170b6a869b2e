"""Shuffled, freshly augmented training batches, made where the data lives. Both paths draw them here."""

import math
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.augment.backends.torch.constants import upload
from augsearch.augment.batch import run_plan
from augsearch.augment.foreign import ForeignTransform
from augsearch.augment.plan import COLUMNS, Program
from augsearch.child.work import Trial, Workload
from augsearch.config.schema.child import ChildSettings
from augsearch.data.dataset import Split


def _block_values(device: torch.device) -> int:
    """Values augmented at once: on CPU what the cache holds, elsewhere enough to hide the kernel launches."""
    if device.type == "cuda":
        return min(2**28, torch.cuda.get_device_properties(device).total_memory // 128)
    return 2**21 if device.type == "cpu" else 2**25


class Normalize(nn.Module):
    """From uint8 images to what a net gets."""

    gain: Tensor
    offset: Tensor

    def __init__(self, settings: ChildSettings, channels_last: bool) -> None:
        super().__init__()
        self.layout = torch.channels_last if channels_last else torch.contiguous_format
        mean, std = (torch.tensor(v, dtype=torch.float32).view(-1, 1, 1) for v in (settings.mean, settings.std))
        self.register_buffer("gain", 1 / (255 * std))
        self.register_buffer("offset", -mean / std)

    def forward(self, images: Tensor) -> Tensor:
        return torch.addcmul(self.offset, images, self.gain).contiguous(memory_format=self.layout)


class Block(NamedTuple):
    """The batches of several steps and children, since augmenting many images at once costs less."""

    images: Tensor  # uint8 (steps, children, batch, C, H, W)
    labels: Tensor  # (steps, children, batch)


class Blocks:
    """Each pass is one epoch. A child's batches depend on its seed and policy alone, never on its pack."""

    def __init__(
        self,
        images: Tensor,
        labels: Tensor,
        trials: Sequence[Trial],
        batch_size: int,
        epochs: int,
        transform: ForeignTransform | None = None,
    ) -> None:
        self.images, self.labels, self._transform = images, labels, transform
        if transform:
            transform.seed(trials[0].seed)
        self.batch_size = min(batch_size, len(images))
        self.steps = math.ceil(len(images) / self.batch_size)
        self._programs = [Program(trial.policy) for trial in trials]
        self._generators = [np.random.default_rng(trial.seed) for trial in trials]
        self._slots = max(program.slots for program in self._programs)
        self._epochs_left, self._ready = epochs, deque[Block]()
        values = _block_values(images.device)
        self._block = max(1, values // (len(trials) * self.batch_size * images[0].numel()))

    def __len__(self) -> int:
        return math.ceil(self.steps / self._block)

    def __iter__(self) -> Iterator[Block]:
        if self._block < self.steps:
            yield from self._blocks(epochs=1)
            return
        if not self._ready:  # a block holds several epochs, which are handed out one by one
            (block,) = self._blocks(max(1, min(self._block // self.steps, self._epochs_left)))
            self._ready.extend(map(Block, block.images.split(self.steps), block.labels.split(self.steps)))
        self._epochs_left -= 1
        yield self._ready.popleft()

    def _blocks(self, epochs: int) -> Iterator[Block]:
        count, _, height, width = self.images.shape
        shape = epochs * self.steps, len(self._programs), self.batch_size
        order, plan = np.empty(shape, np.int64), np.zeros((*shape, self._slots, COLUMNS), np.float32)
        for child, (program, generator) in enumerate(zip(self._programs, self._generators, strict=True)):
            for start in range(0, len(order), self.steps):
                steps, epoch = slice(start, start + self.steps), (self.steps, self.batch_size)
                # The last batch is topped up from the first, since kernels and graphs want one shape.
                order[steps, child] = np.resize(generator.permutation(count), epoch)
                drawn = program.draw(math.prod(epoch), height, width, int(generator.integers(2**63)))
                plan[steps, child, :, : program.slots] = drawn.reshape(*epoch, program.slots, COLUMNS)
        for start in range(0, len(order), self._block):
            steps = slice(start, start + self._block)
            indices = upload(order[steps], self.images.device)
            images = torch.index_select(self.images, 0, indices.flatten())
            # Policies with the user's own functions are never packed.
            run_plan(images, plan[steps].reshape(len(images), self._slots, COLUMNS), self._programs[0].functions)
            if self._transform:
                images = self._transform(images)
            yield Block(images.unflatten(0, indices.shape), self.labels[indices])


class OnDevice:
    """The (images, labels) of a workload's splits, where its children train."""

    def __init__(self, work: Workload, device: torch.device) -> None:
        def moved(split: Split) -> tuple[Tensor, Tensor]:
            with warnings.catch_warnings(action="ignore"):  # shared arrays are read-only, and stay unwritten
                return torch.from_numpy(split.images).to(device), torch.from_numpy(split.labels).to(device)

        self._work = work
        self.train, self.val = moved(work.train), moved(work.val)
        self.test = moved(work.test) if work.test else None

    def blocks(self, trials: Sequence[Trial]) -> Blocks:
        settings, transform = self._work.child, self._work.transforms.get(trials[0].transform or "")
        return Blocks(*self.train, trials, settings.batch_size or 1, settings.epochs or 1, transform)
