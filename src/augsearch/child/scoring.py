"""The callback that watches a module on the plain path."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from augsearch.child.history import History, Outputs, validated
from augsearch.child.nets import main_output
from augsearch.child.work import Workload
from augsearch.errors import InputError, unknown


class Scoring:
    """Gathers the module's outputs in each validation loop, and keeps its best epoch where there is a patience.

    It is mixed with the Callback class of whichever Lightning package the module comes from.
    """

    def __init__(self, work: Workload, steps: int | None, heartbeat: Callable[[], None]) -> None:
        self._work, self._heartbeat = work, heartbeat
        self._steps_left = steps or math.inf
        self.labels = work.val.labels  # of the split that the validation loop is given
        self._kept: list[np.ndarray] = []
        self._losses: list[Tensor] = []
        self._has_logits = work.task.reads_outputs
        self.history = History(work)
        self.best_state: dict[str, Any] | None = None
        self.outputs = Outputs(None)

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *_: Any) -> None:
        self._heartbeat()
        self._steps_left -= 1
        trainer.should_stop |= self._steps_left <= 0 < trainer.global_step  # its optimiser must have run too
        if self._work.child.log_curves and isinstance(outputs, Mapping) and "loss" in outputs:
            # Lightning has divided it by this.
            self._losses.append(outputs["loss"].detach().float() * trainer.accumulate_grad_batches)

    def _keep(self, trainer: Any, module: Any, outputs: Any, batch: Any) -> np.ndarray:
        images = batch[self._work.task.form.image_key] if isinstance(batch, Mapping) else batch[0]
        if isinstance(outputs, Mapping) and "logits" in outputs:
            logits = outputs["logits"]
        else:
            with trainer.precision_plugin.forward_context():
                logits = main_output(module(images))
        if not isinstance(logits, Tensor):
            raise InputError(f"it gives a {type(logits).__name__}")
        done = sum(map(len, self._kept))
        return self._work.task.kept(logits.detach(), self.labels[done : done + len(images)])

    def on_validation_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, *_: Any) -> None:
        self._heartbeat()
        if not self._has_logits:
            return
        try:
            self._kept.append(self._keep(trainer, module, outputs, batch))
        except (InputError, NotImplementedError) as error:
            self._has_logits = False
            if not self._work.monitor:
                raise InputError(
                    f"The reward needs logits for each image from the module's `forward`, but {error}. "
                    "Or name a metric that it logs, with search.monitor and search.mode."
                ) from None

    def _logged(self, trainer: Any) -> float | None:
        name, metrics = self._work.monitor and self._work.monitor.name, trainer.callback_metrics
        if name and not metrics:
            raise InputError(f"search.monitor={name}, but the module logs nothing in validation.")
        if name and name not in metrics:
            raise InputError(f"search.monitor must be logged in validation. {unknown('metric', name, metrics)}")
        return float(metrics[name]) if name else None

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        kept, self._kept = self._kept, []
        if trainer.sanity_checking:
            return
        self.outputs = Outputs(np.concatenate(kept) if self._has_logits else None, self._logged(trainer))
        if trainer.state.fn != "fit":
            return
        loss = float(torch.stack(self._losses).mean()) if self._losses else None
        self._losses = []
        best = self.history.add(validated(self._work, self.outputs), loss)
        if best and self._work.child.patience:
            self.best_state = copy.deepcopy(module.state_dict())
        trainer.should_stop |= self.history.out_of_patience
