"""Builds a pack of nets, picks the quickest way to run them, and fits it."""

import gc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytorch_lightning
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.accelerators import CUDAAccelerator
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch import nn

from augsearch.child import lightning
from augsearch.child.batches import Blocks, OnDevice
from augsearch.child.fast.lanes.net import LaneNet
from augsearch.child.fast.lanes.vectors import LANES
from augsearch.child.fast.module import PackModule
from augsearch.child.fast.packs import Pack, TorchNet
from augsearch.child.work import Trial, Workload


class _KeepsWorkspaces(CUDAAccelerator):
    def setup(self, trainer: Trainer) -> None:
        """Lightning would free cuBLAS's workspaces here, which a captured graph still writes to."""


class _StaysOnDevice(SingleDeviceStrategy):
    def teardown(self) -> None:
        """Lightning would move the module to the CPU, away from where a captured graph expects it."""


class FastPath:
    def __init__(self, work: Workload, data: OnDevice, device: int, heartbeat: Callable[[], None]) -> None:
        self._work, self._data, self._device, self._heartbeat = work, data, device, heartbeat
        self._images = data.train[0]
        self._module: PackModule | None = None

    def _trainer(self) -> Trainer:
        arguments: dict[str, Any] = {"barebones": True}
        if self._images.is_cuda:
            arguments |= {"accelerator": _KeepsWorkspaces(), "strategy": _StaysOnDevice(f"cuda:{self._device}")}
        return lightning.trainer(pytorch_lightning, self._work, self._device, Path("/nonexistent"), **arguments)

    def _member(self, net: nn.Module, precision: str, batch_size: int) -> TorchNet:
        model, settings = self._work.model, self._work.child
        if model.lanes and self._images.is_cpu and precision == "32-true" and batch_size % LANES == 0:
            return LaneNet(net, settings, self._images.shape[1:], batch_size)
        return TorchNet(net, settings, model.channels_last)

    def _pack(self, nets: list[nn.Module], precision: str, blocks: Blocks) -> PackModule:
        module, self._module = self._module, None  # kept again only after a fit that succeeds
        if module and len(module.results) == len(nets):
            module.restart(nets)
            return module
        # A module and its Trainer refer to each other, so only the collector frees the old one's memory.
        del module
        gc.collect()
        pack = Pack([self._member(net, precision, blocks.batch_size) for net in nets])
        return PackModule(pack, self._work, self._data, blocks.steps, self._images.is_cuda, self._heartbeat)

    def train(self, trials: Sequence[Trial]) -> list[dict[str, Any]]:
        """Fields of each one's Result."""
        nets = []
        for trial in trials:
            seed_everything(trial.seed, verbose=False)
            nets.append(self._work.model.build().train())
        trainer = self._trainer()
        blocks = self._data.blocks(trials)
        module = self._pack(nets, trainer.precision, blocks)
        module.last_step, module.views = trials[0].steps, trials[0].views
        trainer.fit(module, blocks)
        self._module = module
        return [own | {"curves": h.curves} for own, h in zip(module.results, module.histories, strict=True)]
