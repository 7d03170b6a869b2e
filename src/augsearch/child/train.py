"""Trials in, results out: builds the nets, picks the fastest safe way to run them, and fits a Trainer."""

import gc
import logging
import time
import warnings
from collections.abc import Callable, Sequence

import torch
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.accelerators import CUDAAccelerator
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import SingleDeviceStrategy

from augsearch.child.batches import Batches
from augsearch.child.devices import accelerator_name, best_precision
from augsearch.child.fast.lanes.net import LaneNet
from augsearch.child.fast.lanes.vectors import LANES
from augsearch.child.fast.packs import Pack, TorchNet
from augsearch.child.module import Child
from augsearch.child.nets import NETS
from augsearch.child.work import Result, Trial, Workload
from augsearch.policy.ops import OPS

_LANE_NETS = ("convnet", "lenet")
_DIVERGED = "The child diverged: its outputs are not finite. Try a lower child.lr."


class _KeepsWorkspaces(CUDAAccelerator):
    def setup(self, trainer: Trainer) -> None:
        """Lightning would free cuBLAS's workspaces here, which a captured graph still writes to."""


class _Resident(SingleDeviceStrategy):
    def teardown(self) -> None:
        """Lightning would move the module to the CPU, away from where a captured graph expects it."""


class Gym:
    """Holds one workload on one device, and trains packs of children on it."""

    def __init__(self, work: Workload, device: int = 0, heartbeat: Callable[[], None] = lambda: None) -> None:
        OPS.update(work.functions)
        for name in ("pytorch_lightning", "lightning_fabric"):
            logging.getLogger(name).setLevel(logging.ERROR)
        self.work, self._device, self._heartbeat = work, device, heartbeat
        self._accelerator = accelerator_name(work.trainer.accelerator)
        self._precision = work.trainer.precision
        if self._precision == "auto":
            self._precision = best_precision(self._accelerator, work.child.net)
        self._child: Child | None = None
        with warnings.catch_warnings(action="ignore"):  # shared arrays are read-only, and stay unwritten
            root = self._trainer().strategy.root_device
            splits = [split for split in (work.train, work.val, work.test) if split]
            self._images, *self._held_out = (torch.from_numpy(split.images).to(root) for split in splits)
            self._labels = torch.from_numpy(work.train.labels).to(root)

    def _trainer(self) -> Trainer:
        cuda = self._accelerator == "cuda"
        return Trainer(
            accelerator=_KeepsWorkspaces() if cuda else self._accelerator,
            devices=1 if self._accelerator == "cpu" else [self._device],  # more would relaunch the command
            strategy=_Resident(f"cuda:{self._device}") if cuda else "auto",
            precision=self._precision,  # type: ignore[arg-type]
            max_epochs=self.work.child.epochs,
            barebones=True,
            # Under SLURM, Lightning would requeue the job and load any checkpoint in its root folder.
            plugins=[LightningEnvironment()],
            default_root_dir="/nonexistent",
        )

    def _member(self, net: torch.nn.Module, precision: str, batch_size: int) -> TorchNet:
        recipe = self.work.child
        assert recipe.mean is not None and recipe.std is not None
        plain_cpu = self._accelerator == "cpu" and precision == "32-true"
        if recipe.compiled and recipe.net in _LANE_NETS and plain_cpu and batch_size % LANES == 0:
            return LaneNet(net, recipe.mean, recipe.std, self._images.shape[1:], batch_size)
        # A user's net may call `view`, which channels-last memory breaks.
        return TorchNet(net, recipe.mean, recipe.std, channels_last=recipe.net != "custom")

    def _module(self, nets: list[torch.nn.Module], precision: str, batches: Batches) -> Child:
        """Only our own nets are reused or captured: a user's may keep state, or decide things in Python."""
        ours = self.work.child.net in NETS
        child, self._child = self._child, None  # kept again only after a fit that succeeds
        if child and ours and len(child.progress) == len(nets):
            child.restart(nets)
            return child
        # A module and its Trainer refer to each other, so only the collector frees the old one's memory.
        del child
        gc.collect()
        graphed = self.work.child.compiled and ours and self._accelerator == "cuda" and precision != "16-mixed"
        pack = Pack([self._member(net, precision, batches.batch_size) for net in nets])
        return Child(pack, self.work, self._held_out, batches.steps, graphed, self._heartbeat)

    def train(self, trials: Sequence[Trial]) -> list[Result]:
        start, nets = time.perf_counter(), []
        with warnings.catch_warnings(action="ignore"):
            for trial in trials:
                seed_everything(trial.seed, verbose=False)
                nets.append(self.work.make_net().train())
            trainer = self._trainer()
            batches = Batches(self._images, self._labels, trials, self.work.child.batch_size, trainer.max_epochs or 1)
            child = self._module(nets, trainer.precision, batches)
            trainer.fit(child, batches)
        self._child = child
        seconds = round((time.perf_counter() - start) / len(trials), 4)
        return [
            Result(trial.id, seconds, None if progress.kept else _DIVERGED, curves=progress.curves, **progress.kept)
            for trial, progress in zip(trials, child.progress, strict=True)
        ]
