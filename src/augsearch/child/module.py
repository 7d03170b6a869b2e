"""The LightningModule that trains a pack of children, often a pack of one."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn.functional import cross_entropy

from augsearch.child import scores
from augsearch.child.batches import Block
from augsearch.child.fast.graphs import Graphed
from augsearch.child.fast.packs import Pack
from augsearch.child.work import Workload
from augsearch.config.schema.child import ChildSettings


def learning_rate(recipe: ChildSettings, step: int, steps: int) -> float:
    rising = round(recipe.warmup * steps)
    if step < rising:
        return recipe.lr * (step + 1) / rising
    done = (step - rising) / (steps - rising)
    shares = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1}
    return recipe.lr * shares[recipe.schedule]


@dataclass
class Progress:
    """One child's standing. `kept` holds fields of its Result, and stays empty if it diverged."""

    kept: dict[str, Any] = field(default_factory=dict)
    curves: list[dict[str, float]] = field(default_factory=list)
    stale_epochs: int = 0


class Child(LightningModule):
    _losses: Tensor

    def __init__(
        self,
        pack: Pack,
        work: Workload,
        held_out: list[Tensor],
        steps_per_epoch: int,
        graphed: bool,
        heartbeat: Callable[[], None],
    ) -> None:
        super().__init__()
        self.automatic_optimization = False  # a Lightning batch is a block of many steps
        self.pack, self.work, self.recipe = pack, work, work.child
        self.progress = [Progress() for _ in pack.members]
        self._held_out, self._heartbeat, self._graphed = held_out, heartbeat, graphed
        self._steps_per_epoch, self._steps_done = steps_per_epoch, 0
        self.register_buffer("_losses", torch.zeros(len(pack.members)))
        self._run_step = Graphed(self._step) if graphed else self._step

    def restart(self, nets: list[torch.nn.Module]) -> None:
        """Become new children in the same memory, so that buffers and a captured graph serve again."""
        for member, net in zip(self.pack.members, nets, strict=True):
            member.net.load_state_dict(net.state_dict())  # type: ignore[union-attr]
        torch._foreach_zero_(
            [value for state in self._optimizer.state.values() for value in state.values()] + [self._losses]
        )
        self.progress, self._steps_done = [Progress() for _ in nets], 0

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._optimizer

    @functools.cached_property
    def _optimizer(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        options: dict[str, Any] = {
            # A graph would freeze a plain number.
            "lr": torch.tensor(recipe.lr, device=self.device) if self._graphed else recipe.lr,
            "weight_decay": recipe.weight_decay,
            "fused": self.device.type in ("cpu", "cuda"),
        }
        weights = [weight for weight in self.pack.parameters() if weight.requires_grad]
        if recipe.optimizer == "sgd":
            return torch.optim.SGD(weights, momentum=recipe.momentum, **options)
        adam = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
        return adam(weights, betas=(recipe.momentum, 0.999), capturable=self._graphed, **options)

    def on_train_start(self) -> None:
        # Lightning's wrappers cost a twentieth of a small step. Only loss scaling and XLA need them.
        self._wrapped = self.trainer.precision == "16-mixed" or self.device.type == "xla"

    def training_step(self, block: Block, _: int) -> None:
        group, steps = self._optimizer.param_groups[0], self._steps_per_epoch * self.trainer.max_epochs  # type: ignore[operator]
        for images, labels in zip(block.images, block.labels, strict=True):
            rate = learning_rate(self.recipe, self._steps_done, steps)
            group["lr"] = group["lr"].fill_(rate) if self._graphed else rate
            self._run_step(images, labels)
            self._steps_done += 1
            self._heartbeat()

    def _step(self, images: Tensor, labels: Tensor) -> None:
        torch.clear_autocast_cache()  # one autocast spans the block, and would keep the first step's weights
        losses = cross_entropy(self.pack(images).flatten(0, 1), labels.flatten(), reduction="none")
        loss = losses.sum() / labels.shape[1]  # the sum of the children's means: each gets its own gradient
        if self.recipe.log_curves:
            self._losses += losses.detach().view_as(labels).mean(1)
        with torch.autocast(self.device.type, enabled=False):
            if self._wrapped:
                self.manual_backward(loss)
                self.optimizers().step()  # type: ignore[union-attr]
            else:
                loss.backward()
                self._optimizer.step()
        self._optimizer.zero_grad()

    def on_train_epoch_end(self) -> None:
        patience, last = self.recipe.patience, self.current_epoch + 1 == self.trainer.max_epochs
        if not (last or patience or self.recipe.log_curves):
            return
        work, improved = self.work, []
        losses = (self._losses / self._steps_per_epoch).tolist()
        self._losses.zero_()
        for child, logits in enumerate(self._logits(self._held_out[0])):
            progress = self.progress[child]
            if patience and progress.stale_epochs >= patience:
                continue  # it has stopped, though the rest of its pack goes on
            progress.stale_epochs += 1
            if not np.isfinite(logits).all():
                continue
            reward = scores.reward(work.reward, logits, work.val.labels, work.balanced)
            accuracy = float(scores.accuracy(logits.argmax(1), work.val.labels, work.balanced))
            if self.recipe.log_curves:
                progress.curves.append({"train_loss": losses[child], "val_accuracy": accuracy})
            if reward > progress.kept.get("reward", -1) if patience else last:
                progress.kept, progress.stale_epochs = {"reward": reward, "val_accuracy": accuracy}, 0
                improved.append(child)
        self._keep(improved)
        if patience and all(progress.stale_epochs >= patience for progress in self.progress):
            self.trainer.should_stop = True

    def _keep(self, children: list[int]) -> None:
        """Test predictions and weights are those of the epoch that validation chose."""
        tested = self._logits(self._held_out[1]) if children and self.work.test else None
        for child in children:
            if tested is not None:
                self.progress[child].kept["predictions"] = tested[child].argmax(1)
            if self.work.keep_weights:
                weights = self.pack.members[child].net.state_dict().items()  # type: ignore[union-attr]
                self.progress[child].kept["weights"] = {k: v.detach().cpu().numpy().copy() for k, v in weights}

    @torch.no_grad()
    def _logits(self, images: Tensor) -> np.ndarray:
        """(children, images, classes)."""
        self.pack.eval()
        parts, batch_size, values = [], self.recipe.batch_size, 2**19 if images.is_cpu else 2**23
        with self.trainer.precision_plugin.forward_context():
            for batch in images.split(batch_size * max(1, values // (batch_size * images[0].numel()))):
                parts.append(self.pack(batch.expand(len(self.progress), *batch.shape)))
                self._heartbeat()
        self.pack.train()
        return torch.cat(parts, dim=1).float().cpu().numpy()
