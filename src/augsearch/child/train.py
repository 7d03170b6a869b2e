"""Trials in, results out, by whichever path the workload may take."""

import gc
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch

from augsearch.child import lightning
from augsearch.child.batches import OnDevice
from augsearch.child.devices import peak_memory
from augsearch.child.fast.path import FastPath
from augsearch.child.plain import PlainPath
from augsearch.child.work import Result, Trial, Workload
from augsearch.errors import InputError
from augsearch.policy.ops import OPS

_COLLECT_SECONDS = 2


def is_out_of_memory(error: BaseException) -> bool:
    # Torch's CPU allocator, MPS and CUDA's own libraries raise a plain RuntimeError.
    phrases = "can't allocate memory", "out of memory", "ALLOC_FAILED"
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(phrase in str(error) for phrase in phrases)


def failure(trial: Trial, error: Exception, seconds: float = 0.0) -> Result:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Result(trial.id, round(seconds, 4), cause.strip(), "".join(traceback.format_exception(error)))


class ChildTrainer:
    """Holds one workload on one device, and trains children on it."""

    def __init__(self, work: Workload, device: int = 0, heartbeat: Callable[[], None] = lambda: None) -> None:
        OPS.update(work.functions)
        self.work, self._collected = work, time.monotonic()
        with warnings.catch_warnings(action="ignore"):
            trainer = lightning.trainer(pytorch_lightning, work, device, Path("/nonexistent"), barebones=True)
        self._root, self._device, self._heartbeat = trainer.strategy.root_device, device, heartbeat
        self._data = {0: OnDevice(work, self._root)}  # by fold
        self._paths: dict[tuple[int, bool], PlainPath | FastPath] = {}

    def _path(self, trial: Trial) -> PlainPath | FastPath:
        """One for each fold, and another for soft labels, since a captured graph takes one shape of them."""
        key = trial.fold, trial.policy.mix is None
        if key not in self._paths:
            work = self.work.in_fold(trial.fold)
            if trial.fold not in self._data:
                self._data[trial.fold] = OnDevice(work, self._root)
            kind = PlainPath if work.needs_plain_path else FastPath
            self._paths[key] = kind(work, self._data[trial.fold], self._device, self._heartbeat)
        return self._paths[key]

    def _fields(self, trials: Sequence[Trial]) -> list[dict[str, Any]]:
        with warnings.catch_warnings(action="ignore"):
            path = self._path(trials[0])
            if isinstance(path, FastPath):
                return path.train(trials)
            # Past modules and their Trainers refer to each other. Small ones come too quickly to collect each.
            if time.monotonic() - self._collected > _COLLECT_SECONDS:
                gc.collect()
                self._collected = time.monotonic()
            return [path.train(trials[0])]

    def train(self, trials: Sequence[Trial]) -> list[Result]:
        """An error is its own child's result. Only faults of the device or its memory are raised."""
        alike = all(trial.setup == trials[0].setup and not trial.transform for trial in trials)
        if len(trials) > 1 and not (self.work.packs and alike):
            return [result for trial in trials for result in self.train([trial])]
        start = time.perf_counter()
        try:
            fields = self._fields(trials)
        except Exception as error:
            if is_out_of_memory(error) or isinstance(error, torch.AcceleratorError):
                raise
            if len(trials) == 1:
                return [failure(trials[0], error, time.perf_counter() - start)]
        else:
            seconds = round((time.perf_counter() - start) / len(trials), 4)
            return [
                Result(trial.id, seconds, memory=peak_memory(), **own)
                for trial, own in zip(trials, fields, strict=True)
            ]
        return [result for trial in trials for result in self.train([trial])]  # to find whose error it was
