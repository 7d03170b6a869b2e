"""The LightningModule that trains a pack of children as `Classifier` would train each of them."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from augsearch.augment.views import viewed
from augsearch.child import history
from augsearch.child.batches import Block, OnDevice
from augsearch.child.fast.graphs import Graphed
from augsearch.child.fast.packs import Pack
from augsearch.child.history import History, Outputs
from augsearch.child.recipe import Recipe
from augsearch.child.work import DIVERGED, Workload
from augsearch.data.dataset import Split
from augsearch.policy.extras import View, Views


class PackModule(LightningModule):
    """Lightning's loop costs as much as a tenth of a small net's step, so a batch here is a block of many steps."""

    _losses: Tensor
    last_step: int | None = None  # for children that are only timed
    views: tuple[Views, ...] = ()

    def __init__(
        self, pack: Pack, work: Workload, data: OnDevice, epoch_steps: int, graphed: bool, heartbeat: Callable[[], None]
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.pack, self.work, self.recipe = pack, work, Recipe(work.child, work.parts, work.task)
        self._data, self._epoch_steps, self._graphed, self._heartbeat = data, epoch_steps, graphed, heartbeat
        self.register_buffer("_losses", torch.zeros(len(pack.members)))
        self.loss = work.task.loss(work.child.label_smoothing, reduction="none")
        self._run_step = Graphed(self._step) if graphed else self._step
        self._forget()

    def _forget(self) -> None:
        self.histories = [History(self.work) for _ in self.pack.members]
        self.results: list[dict[str, Any]] = [{"error": DIVERGED} for _ in self.pack.members]  # fields of each Result
        self._steps_done = 0

    def _net(self, child: int) -> Any:
        return self.pack.members[child].net

    def restart(self, nets: list[nn.Module]) -> None:
        """Become new children in the same memory, so that buffers and a captured graph serve again."""
        for child, net in enumerate(nets):
            self._net(child).load_state_dict(net.state_dict())
        moments = [value for state in self._optimizer.state.values() for value in state.values()]
        torch._foreach_zero_([*moments, self._losses])
        self._forget()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._optimizer

    @functools.cached_property
    def _optimizer(self) -> torch.optim.Optimizer:
        options: dict[str, Any] = {"fused": self.device.type in ("cpu", "cuda")}
        if self._graphed:  # a graph would freeze a plain number
            options |= {"lr": torch.tensor(self.work.child.lr, device=self.device), "capturable": True}
        return self.recipe.optimizer(self.pack.parameters(), **options)

    def training_step(self, block: Block, _: int) -> None:
        group, steps = self._optimizer.param_groups[0], self.work.steps
        for images, labels in zip(block.images, block.labels, strict=True):
            rate = self.work.child.lr * self.recipe.rate_factor(self._steps_done, steps)
            group["lr"] = group["lr"].fill_(rate) if self._graphed else rate
            self._run_step(images, labels)
            self._steps_done += 1
            self._heartbeat()
            if self._steps_done == self.last_step:
                self.trainer.should_stop = True
                break

    def _step(self, images: Tensor, labels: Tensor) -> None:
        torch.clear_autocast_cache()  # one autocast spans the block, and would keep the first step's weights
        losses = self.loss(self.pack(images).flatten(0, 1), labels.flatten(0, 1)).reshape(len(images), -1)
        loss = losses.sum() / losses.shape[1]  # the sum of the children's means: each gets its own gradient
        if self.work.child.log_curves:
            self._losses += losses.detach().mean(1)
        # Past Lightning's wrappers, which cost a twentieth of a small step and which only loss scaling and XLA need.
        with torch.autocast(self.device.type, enabled=False):
            loss.backward()
            self._optimizer.step()
        self._optimizer.zero_grad()

    def on_train_epoch_end(self) -> None:
        settings, last = self.work.child, self._steps_done == (self.last_step or self.work.steps)
        if not (last or settings.patience or settings.log_curves):
            return
        losses, kept = (self._losses / self._epoch_steps).tolist(), []
        self._losses.zero_()
        validated = self._kept(self._data.val[0], self.work.val)
        for child, outputs in enumerate(validated):
            if self.histories[child].out_of_patience:
                continue  # it has stopped, though the rest of its pack goes on
            fields = history.validated(self.work, Outputs(outputs))
            best = self.histories[child].add(fields, losses[child])
            if "error" not in fields and (best if settings.patience else last):
                self.results[child] = fields
                kept.append(child)
        if kept:
            self._finish(kept, validated)
        self.trainer.should_stop |= all(own.out_of_patience for own in self.histories)

    def _finish(self, children: list[int], validated: np.ndarray) -> None:
        """Test predictions, views and weights are those of the epoch that validation chose."""
        work = self.work
        images, split = (self._data.test or self._data.val)[0], work.test or work.val
        plain = self._kept(images, split) if work.test else validated

        @functools.cache
        def of_all(view: View) -> np.ndarray:
            return self._kept(viewed(images, view), split)

        for child in children:
            result = self.results[child]
            if work.test:
                result |= history.tested(work, Outputs(plain[child]))
            if work.keep_weights:
                result["weights"] = history.weights_of(self._net(child))
            result["viewed"] = history.under_views(work, self.views, plain[child], lambda v, own=child: of_all(v)[own])  # type: ignore[misc]

    @torch.no_grad()
    def _kept(self, images: Tensor, split: Split) -> np.ndarray:
        """For each child, what the task keeps of its outputs."""
        self.pack.eval()
        batch_size, values = self.work.child.batch_size or 1, 2**19 if images.is_cpu else 2**23
        whole = batch_size if self.work.model.lanes else 1  # those kernels take whole batches
        count = whole * max(1, values // (whole * images[0].numel()))
        parts = []
        for start in range(0, len(images), count):
            batch, labels = images[start : start + count], split.labels[start : start + count]
            with self.trainer.precision_plugin.forward_context():
                outputs = self.pack(batch.expand(len(self.results), *batch.shape))
            parts.append([self.work.task.kept(own, labels) for own in outputs])
            self._heartbeat()
        self.pack.train()
        return np.concatenate(parts, axis=1)
