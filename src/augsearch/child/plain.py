"""The plain path: one child at a time, as any LightningModule trains under a Trainer."""

import copy
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from pytorch_lightning import seed_everything
from torch import Tensor

from augsearch.augment.views import viewed
from augsearch.child import history, lightning
from augsearch.child.batches import Normalize, OnDevice
from augsearch.child.module import Classifier
from augsearch.child.parts import FOLDER_ARGUMENTS
from augsearch.child.recipe import Recipe, fresh
from augsearch.child.scoring import Scoring
from augsearch.child.work import Trial, Workload
from augsearch.errors import InputError
from augsearch.policy.extras import View

Pairs = Callable[[], Iterator[tuple[Tensor, Any]]]


class _Loader:
    """One normalised batch for each step."""

    def __init__(self, pairs: Pairs, steps: int, normalize: Normalize, work: Workload) -> None:
        self._pairs, self._steps, self._normalize, self._work = pairs, steps, normalize, work

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Any]:
        for pixels, targets in self._pairs():
            yield self._work.task.batch(self._normalize(pixels), targets, as_dataset=self._work.model.hooks)


def _no_validation_step(*_: Any) -> None:
    """Lightning skips the validation loop of a module without one, and the reward is taken in that loop."""


class PlainPath:
    def __init__(self, work: Workload, data: OnDevice, device: int, heartbeat: Callable[[], None]) -> None:
        self._work, self._data, self._device, self._heartbeat = work, data, device, heartbeat
        self._normalize = Normalize(work.child, work.model.channels_last).to(data.train[0].device)
        self._batch_size = work.child.batch_size or 0

    def _loader(self, pairs: Pairs, steps: int) -> _Loader:
        return _Loader(pairs, steps, self._normalize, self._work)

    def _training(self, trial: Trial) -> _Loader:
        blocks = self._data.blocks([trial])

        def pairs() -> Iterator[tuple[Tensor, Any]]:
            for block in blocks:
                yield from zip(block.images[:, 0], block.labels[:, 0], strict=True)

        return self._loader(pairs, blocks.steps)

    def _held_out(self, images: Tensor, targets: Any) -> _Loader:
        batches = [slice(start, start + self._batch_size) for start in range(0, len(images), self._batch_size)]
        return self._loader(
            lambda: ((images[own], self._work.task.encoded(targets[own])) for own in batches), len(batches)
        )

    def _module(self) -> Any:
        work, net = self._work, self._work.model.build().train()
        if work.model.hooks:
            if type(net).validation_step is lightning.package_of(net).LightningModule.validation_step:  # type: ignore[attr-defined]
                net.validation_step = MethodType(_no_validation_step, net)  # type: ignore[assignment]
            return net
        net = net.to(memory_format=torch.channels_last) if work.model.channels_last else net
        return (work.parts.module or Classifier)(net, Recipe(work.child, work.parts, work.task))

    def _trainer(self, package: ModuleType, scoring: Any, folder: Path) -> Any:
        parts = self._work.parts
        callbacks = [fresh(make) for make in parts.callbacks]
        for callback in callbacks:
            if not isinstance(callback, package.Callback):
                raise InputError(
                    f"{type(callback).__name__} must be a Callback of {package.__name__}, as the module is."
                )
        loggers = [
            fresh(make, **{name: str(folder) for name in FOLDER_ARGUMENTS if name in getattr(make, "keywords", ())})
            for make in parts.loggers
        ]

        def has(kind: type) -> bool:
            return any(isinstance(callback, kind) for callback in callbacks)

        arguments = {
            "callbacks": [*callbacks, scoring],
            "logger": loggers or False,
            "num_sanity_val_steps": 0,
            # Hundreds of children train, so these are off unless they are asked for.
            "enable_checkpointing": has(package.callbacks.Checkpoint),
            "enable_progress_bar": has(package.callbacks.ProgressBar),
            "enable_model_summary": False,
        }
        return lightning.trainer(package, self._work, self._device, folder, **arguments | copy.deepcopy(parts.trainer))

    def _fit(self, trial: Trial, folder: Path) -> dict[str, Any]:
        work, data = self._work, self._data
        seed_everything(trial.seed, verbose=False)
        module = self._module()
        package = lightning.package_of(module)
        scoring = type("Scoring", (Scoring, package.Callback), {})(work, trial.steps, self._heartbeat)
        trainer = self._trainer(package, scoring, folder)
        validation = self._held_out(*data.val)
        trainer.fit(module, self._training(trial), validation if work.validates_each_epoch else [])

        if scoring.best_state:
            module.load_state_dict(scoring.best_state)
        trainer.validate(module, validation, verbose=False)
        fields = history.validated(work, scoring.outputs) | {"curves": scoring.history.curves}
        if "error" in fields:
            return fields

        trainer.loggers = []  # they would record what follows under validation's names
        images, targets = data.test or data.val
        scoring.labels = (work.test or work.val).labels

        def kept(view: View) -> np.ndarray:
            trainer.validate(module, self._held_out(viewed(images, view), targets), verbose=False)
            return scoring.outputs.kept

        if work.test:
            kept(View())
            fields |= history.tested(work, scoring.outputs)
        fields["viewed"] = history.under_views(work, trial.views, scoring.outputs.kept, kept)
        if "error" not in fields and work.keep_weights:
            fields["weights"] = history.weights_of(module if work.model.hooks else module.net)
        return fields

    def train(self, trial: Trial) -> dict[str, Any]:
        """Fields of its Result."""
        if self._work.log_folder:
            folder = self._work.log_folder / trial.folder
            shutil.rmtree(folder, ignore_errors=True)  # what an earlier attempt left
            return self._fit(trial, folder)
        with tempfile.TemporaryDirectory() as temporary:
            fields = self._fit(trial, Path(temporary, trial.folder))
            files = [path for path in Path(temporary).rglob("*") if path.is_file()]
            return fields | {"files": {str(path.relative_to(temporary)): path.read_bytes() for path in files}}
