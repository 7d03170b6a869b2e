"""Trials in, results out: builds the nets, picks the fastest safe way to run them, and fits a Trainer."""

import gc
import logging
import time
import warnings
from collections.abc import Callable, Sequence

import torch
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]

from augsearch.child.batches import Batches
from augsearch.child.devices import accelerator_name, has_bfloat16
from augsearch.child.lanes.net import LaneNet
from augsearch.child.lanes.vectors import LANES
from augsearch.child.module import Child
from augsearch.child.nets import NETS
from augsearch.child.packs import Normalize, Single, Stacked
from augsearch.child.work import Result, Trial, Workload
from augsearch.policy.ops import OPS

_LARGE_NETS = ("wrn40_2", "resnet18", "timm")
_LANE_NETS = ("convnet", "lenet")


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
            gains = work.child.net in _LARGE_NETS and has_bfloat16(self._accelerator)
            self._precision = "bf16-mixed" if gains else "32-true"
        with warnings.catch_warnings(action="ignore"):  # shared arrays are read-only, and stay unwritten
            root = self._trainer().strategy.root_device
            splits = [split for split in (work.train, work.val, work.test) if split]
            self._images, *self._held_out = (torch.from_numpy(split.images).to(root) for split in splits)
            self._labels = torch.from_numpy(work.train.labels).to(root)

    def _trainer(self) -> Trainer:
        return Trainer(
            accelerator=self._accelerator,
            devices=1 if self._accelerator == "cpu" else [self._device],  # more would relaunch the command
            precision=self._precision,  # type: ignore[arg-type]
            max_epochs=self.work.child.epochs,
            barebones=True,
            # Under SLURM, Lightning would requeue the job and load any checkpoint in its root folder.
            plugins=[LightningEnvironment()],
            default_root_dir="/nonexistent",
        )

    def _pack(self, nets: list[torch.nn.Module], trainer: Trainer, batch_size: int) -> Single | Stacked:
        recipe = self.work.child
        assert recipe.mean is not None and recipe.std is not None
        normalize = Normalize(recipe.mean, recipe.std)
        if len(nets) > 1:
            return Stacked(nets, normalize)
        plain_cpu = self._accelerator == "cpu" and trainer.precision == "32-true"
        if recipe.compiled and recipe.net in _LANE_NETS and plain_cpu and batch_size % LANES == 0:
            return LaneNet(nets[0], normalize, self._images.shape[1:], batch_size)
        # A user's net may call `view`, which channels-last memory breaks.
        return Single(nets[0], normalize, channels_last=recipe.net != "custom")

    def train(self, trials: Sequence[Trial]) -> list[Result]:
        start, recipe, nets = time.perf_counter(), self.work.child, []
        with warnings.catch_warnings(action="ignore"):
            for trial in trials:
                seed_everything(trial.seed, verbose=False)
                nets.append(self.work.make_net().train())
            trainer = self._trainer()
            batches = Batches(self._images, self._labels, trials, recipe.batch_size)
            # A graph would freeze whatever a user's net decides in Python, so only ours are captured.
            capturable = recipe.net in NETS and self._accelerator == "cuda" and trainer.precision != "16-mixed"
            child = Child(
                self._pack(nets, trainer, batches.batch_size),
                len(trials),
                self.work,
                self._held_out,
                batches.steps,
                recipe.compiled and capturable,
                self._heartbeat,
            )
            trainer.fit(child, batches)
        seconds = round((time.perf_counter() - start) / len(trials), 4)
        results = [
            Result(trial.id, seconds, curves=progress.curves, **progress.kept)
            if progress.kept
            else Result(trial.id, seconds, "The child diverged: its outputs are not finite. Try a lower child.lr.")
            for trial, progress in zip(trials, child.progress, strict=True)
        ]
        # A Trainer and its module refer to each other, so only the collector frees their buffers.
        del trainer, child
        gc.collect()
        return results
