"""Shuffled, freshly augmented training batches, made where the data lives. Both paths draw them here."""

import math
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.augment.backends.torch.constants import upload
from augsearch.augment.batch import run_plan
from augsearch.augment.foreign import ForeignTransform
from augsearch.augment.mix import MIX_COLUMNS, draw_mix, mixed
from augsearch.augment.plan import COLUMNS, Program
from augsearch.child.work import Trial, Workload
from augsearch.config.schema.child import ChildSettings
from augsearch.data.dataset import Split
from augsearch.tasks.base import Task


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
    labels: Any  # (steps, children, batch, ...), as the loss takes them


class Blocks:
    """Each pass is one epoch. A child's batches depend on its seed and policy alone, never on its pack."""

    def __init__(
        self,
        images: Tensor,
        labels: Any,
        task: Task,
        trials: Sequence[Trial],
        batch_size: int,
        epochs: int,
        transform: ForeignTransform | None = None,
    ) -> None:
        self.images, self.labels, self._task, self._transform = images, labels, task, transform
        if transform:
            transform.seed(trials[0].seed)
        self.batch_size = min(batch_size, len(images))
        self.steps = math.ceil(len(images) / self.batch_size)
        self._programs = [Program(trial.policy) for trial in trials]
        self._generators = [np.random.default_rng(trial.seed) for trial in trials]
        # With a generator of its own, so that mixing is all that tells such a child from a plain one.
        self._mixes = [(t.policy.mix, np.random.default_rng([t.seed, 1])) for t in trials if t.policy.mix]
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
            epochs = [slice(start, start + self.steps) for start in range(0, len(block.images), self.steps)]
            self._ready.extend(Block(block.images[own], block.labels[own]) for own in epochs)
        self._epochs_left -= 1
        yield self._ready.popleft()

    def _blocks(self, epochs: int) -> Iterator[Block]:
        count, _, height, width = self.images.shape
        shape = epochs * self.steps, len(self._programs), self.batch_size
        order, plan = np.empty(shape, np.int64), np.zeros((*shape, self._slots, COLUMNS), np.float32)
        places = np.zeros((*shape, 2))  # of crops
        for child, (program, generator) in enumerate(zip(self._programs, self._generators, strict=True)):
            for start in range(0, len(order), self.steps):
                steps, epoch = slice(start, start + self.steps), (self.steps, self.batch_size)
                # The last batch is topped up from the first, since kernels and graphs want one shape.
                order[steps, child] = np.resize(generator.permutation(count), epoch)
                drawn = program.draw(math.prod(epoch), height, width, int(generator.integers(2**63)))
                plan[steps, child, :, : program.slots] = drawn.reshape(*epoch, program.slots, COLUMNS)
                if self._task.crop:
                    places[steps, child] = generator.random((*epoch, 2))
        mixes = self._mix_draws(epochs, height, width)
        for start in range(0, len(order), self._block):
            steps = slice(start, start + self._block)
            block = self._block_of(order[steps], plan[steps], places[steps])
            if self._mixes:
                soft_labels = nn.functional.one_hot(block.labels, self._task.outputs).float()
                block = Block(*mixed(block.images, soft_labels, mixes[steps]))
            yield block

    def _mix_draws(self, epochs: int, height: int, width: int) -> np.ndarray:
        draws = np.empty((epochs, self.steps, len(self._mixes), self.batch_size, MIX_COLUMNS), np.float32)
        for child, (mix, generator) in enumerate(self._mixes):
            for epoch in draws:
                drawn = draw_mix(mix, self.steps * self.batch_size, height, width, generator)
                epoch[:, child] = drawn.reshape(self.steps, self.batch_size, MIX_COLUMNS)
        return draws.reshape(epochs * self.steps, *draws.shape[2:])

    def _block_of(self, order: np.ndarray, plan: np.ndarray, places: np.ndarray) -> Block:
        task, indices = self._task, upload(order, self.images.device).flatten()
        images, plan = torch.index_select(self.images, 0, indices), plan.reshape(order.size, self._slots, COLUMNS)
        # Policies with the user's own functions are never packed.
        run_plan(images, plan, self._programs[0].functions)
        targets = task.moved(task.taken(self.labels, indices), plan, (images.shape[2], images.shape[3]))
        if self._transform and task.placed:
            images, samples = self._transform.with_targets(images, task.as_samples(targets))
            targets = task.from_samples(samples, targets)
        elif self._transform:
            images = self._transform(images)
        if task.crop:
            images, targets = (_cropped(own, task.crop, places.reshape(-1, 2)) for own in (images, targets))
        targets = task.encoded(targets)
        return Block(images.unflatten(0, order.shape), targets.reshape(*order.shape, *targets.shape[1:]))


def _cropped(batch: Tensor, most: tuple[int, int], places: np.ndarray) -> Tensor:
    """Of (N, ..., H, W). `places` (N, 2) run from 0 to 1 over the room that the crop has."""
    height, width = map(min, most, batch.shape[-2:])
    if (height, width) == batch.shape[-2:]:
        return batch
    windows = batch.unfold(-2, height, 1).unfold(-2, width, 1)  # (N, ..., tops, lefts, height, width)
    top, left = upload((places * windows.shape[-4:-2]).astype(np.int64), batch.device).T
    return windows[torch.arange(len(batch), device=batch.device), ..., top, left, :, :].contiguous()


class OnDevice:
    """The (images, labels) of a workload's splits, where its children train."""

    def __init__(self, work: Workload, device: torch.device) -> None:
        def moved(split: Split) -> tuple[Tensor, Any]:
            with warnings.catch_warnings(action="ignore"):  # shared arrays are read-only, and stay unwritten
                return torch.from_numpy(split.images).to(device), work.task.stored(split.labels, device)

        self._work = work
        self.train, self.val = moved(work.train), moved(work.val)
        self.test = moved(work.test) if work.test else None

    def blocks(self, trials: Sequence[Trial]) -> Blocks:
        settings, transform = self._work.child, self._work.transforms.get(trials[0].transform or "")
        return Blocks(*self.train, self._work.task, trials, settings.batch_size or 1, settings.epochs or 1, transform)
