"""The loop that one would write without augsearch: a torchvision transform on PIL images, a DataLoader, eager steps."""

import itertools
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pytorch_lightning as pl
import torch
from common import PRETRAINED, settings_of
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, Dataset
from torchvision import tv_tensors
from torchvision.transforms import v2

from augsearch.child.nets import NETS, convnet
from augsearch.cores import usable_cores
from augsearch.data.dataset import IGNORED, Data
from augsearch.data.load import load
from augsearch.data.readers.choose import read


class OwnModule(pl.LightningModule):
    """A user's, which trains `convnet` by its own hooks."""

    def __init__(self, shape: tuple[int, int, int], num_classes: int) -> None:
        super().__init__()
        self.net = convnet(shape, num_classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.net(images)

    def training_step(self, batch: Sequence[Tensor], _: int) -> Tensor:
        images, labels = batch
        return cross_entropy(self(images if images.is_floating_point() else images / 255), labels)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 0.003)


class _Pictures(Dataset[Any]):
    def __init__(self, data: Data) -> None:
        self.images = [Image.fromarray(image.transpose(1, 2, 0).squeeze()) for image in data.train.images]
        self.labels = torch.from_numpy(data.train.labels)
        self.transform = v2.AutoAugment(v2.AutoAugmentPolicy.CIFAR10)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        return v2.functional.pil_to_tensor(self.transform(self.images[index])), self.labels[index]


class _PicturesWithMasks(_Pictures):
    """AutoAugment takes no masks, so this is about as many steps of the same kinds."""

    def __init__(self, data: Data) -> None:
        super().__init__(data)
        turn = v2.RandomAffine(15, scale=(0.8, 1.25), fill={"others": 0, tv_tensors.Mask: IGNORED})
        self.transform = v2.Compose([v2.RandomHorizontalFlip(), turn, v2.ColorJitter(0.2, 0.2), v2.RandomCrop(64)])

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        image, mask = self.transform(self.images[index], tv_tensors.Mask(self.labels[index]))
        return v2.functional.pil_to_tensor(image), mask.as_subclass(Tensor).long()


@dataclass
class PlainLoop:
    net: str  # a built-in one, PRETRAINED or "own"
    data_overrides: Sequence[str] = ()
    epochs: int = 20
    batch_size: int = 64
    device: str = "cpu"

    @cached_property
    def data(self) -> Data:
        settings = settings_of(*self.data_overrides).data
        return load(read(settings), settings)

    def _built(self) -> nn.Module:
        shape, classes = self.data.shape, len(self.data.classes)
        if self.net == PRETRAINED:
            import timm

            return timm.create_model(PRETRAINED, pretrained=True, num_classes=classes, in_chans=shape[0])
        builders: dict[str, Callable[..., nn.Module]] = {**NETS, "own": OwnModule}
        return builders[self.net](shape, classes)

    def _fit(self, net: nn.Module, loader: DataLoader[Any], epochs: int) -> None:
        if isinstance(net, pl.LightningModule):
            logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
            pl.Trainer(max_epochs=epochs, accelerator=self.device, devices=1, barebones=True).fit(net, loader)
            return
        optimizer = torch.optim.AdamW(net.parameters(), 0.003)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.003, epochs * len(loader))
        for _ in range(epochs):
            for batch in loader:
                images, labels = (own.to(self.device, non_blocking=True) for own in batch)
                optimizer.zero_grad()
                cross_entropy(net(images / 255), labels, ignore_index=IGNORED).backward()
                optimizer.step()
                schedule.step()

    def child(self, threads: int, workers: int, epochs: int | None = None) -> float:
        """Seconds to train and validate one."""
        torch.set_num_threads(threads)
        data, start = self.data, time.perf_counter()
        pictures = (_PicturesWithMasks if data.task == "segmentation" else _Pictures)(data)
        options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": self.device == "cuda"}
        net = self._built().to(self.device)
        self._fit(net, DataLoader(pictures, self.batch_size, shuffle=True, **options), epochs or self.epochs)
        net.to(self.device).eval()
        with torch.no_grad():
            batches = torch.from_numpy(data.val.images).to(self.device).split(4 * self.batch_size)
            torch.cat([net(batch / 255).argmax(1) for batch in batches]).cpu()
        return time.perf_counter() - start

    def best(self) -> tuple[float, str]:
        """Children per minute at the best numbers of threads and workers, which shorter trainings pick."""
        cores = usable_cores()
        counts = sorted({1, cores // 2 or 1, cores})
        options = list(itertools.product(counts, [0, *counts]))
        if self.device != "cpu":
            options = [(1, workers) for workers in sorted({cores // 4, cores // 2, cores - 2})]
        short = partial(self.child, epochs=max(1, self.epochs // 4))
        short(*options[0])  # warms up
        first, second = sorted(options, key=lambda option: short(*option))[:2]
        seconds, (threads, workers) = min((self.child(*option), option) for option in (first, second, first))
        return 60 / seconds, f"{threads} thread(s), {workers} DataLoader workers"
