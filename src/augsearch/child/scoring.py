"""The callback that watches a module on the plain path."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from augsearch.child.history import History, Outputs, validated
from augsearch.child.work import Workload
from augsearch.errors import InputError, unknown


class Scoring:
    """Gathers the module's outputs in each validation loop, and keeps its best epoch where there is a patience.

    It is mixed with the Callback class of whichever Lightning package the module comes from.
    """

    def __init__(self, work: Workload, steps: int | None, heartbeat: Callable[[], None]) -> None:
        self._work, self._heartbeat = work, heartbeat
        self._steps_left = steps or math.inf
        self._classes = 1 + max(int(split.labels.max()) for split in (work.train, work.val, work.test) if split)
        self._logits: list[Tensor] = []
        self._losses: list[Tensor] = []
        self._has_logits = True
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

    def _forward(self, trainer: Any, module: Any, outputs: Any, batch: Any) -> Tensor:
        images = batch["image"] if isinstance(batch, Mapping) else batch[0]
        if isinstance(outputs, Mapping) and "logits" in outputs:
            logits = outputs["logits"]
        else:
            with trainer.precision_plugin.forward_context():
                logits = module(images)
        if not isinstance(logits, Tensor) or logits.ndim != 2 or logits.shape[1] < self._classes:
            got = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
            raise InputError(f"it gives {got} for {len(images)} images of {self._classes} classes")
        return logits

    def on_validation_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, *_: Any) -> None:
        self._heartbeat()
        if not self._has_logits:
            return
        try:
            self._logits.append(self._forward(trainer, module, outputs, batch).detach().float().cpu())
        except (InputError, NotImplementedError) as error:
            self._has_logits = False
            if not self._work.objective.monitor:
                raise InputError(
                    f"The reward needs logits (images, classes) from the module's `forward`, but {error}. "
                    "Or name a metric that it logs, with search.monitor and search.mode."
                ) from None

    def _logged(self, trainer: Any) -> float | None:
        name, metrics = self._work.objective.monitor, trainer.callback_metrics
        if name and not metrics:
            raise InputError(f"search.monitor={name}, but the module logs nothing in validation.")
        if name and name not in metrics:
            raise InputError(f"search.monitor must be logged in validation. {unknown('metric', name, metrics)}")
        return float(metrics[name]) if name else None

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        logits, self._logits = self._logits, []
        if trainer.sanity_checking:
            return
        self.outputs = Outputs(torch.cat(logits).numpy() if self._has_logits else None, self._logged(trainer))
        if trainer.state.fn != "fit":
            return
        loss = float(torch.stack(self._losses).mean()) if self._losses else None
        self._losses = []
        best = self.history.add(validated(self._work, self.outputs), loss)
        if best and self._work.child.patience:
            self.best_state = copy.deepcopy(module.state_dict())
        trainer.should_stop |= self.history.out_of_patience
