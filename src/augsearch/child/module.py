"""The LightningModule that trains a net. To change how, subclass it and name the subclass as `child.module`."""

from typing import Any

from pytorch_lightning import LightningModule
from torch import Tensor, nn

from augsearch.child.nets import main_output
from augsearch.child.recipe import Recipe


class Classifier(LightningModule):
    """A batch is (images, labels): normalised floats (N, C, H, W) and their targets, such as class indices (N,)."""

    def __init__(self, net: nn.Module, recipe: Recipe) -> None:
        super().__init__()
        self.net = net
        self.recipe = recipe
        self.loss = recipe.loss()

    def forward(self, images: Tensor) -> Tensor:
        return main_output(self.net(images))

    def training_step(self, batch: tuple[Tensor, Tensor], batch_idx: int) -> Tensor:
        images, labels = batch
        loss = self.loss(self(images), labels)
        self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=len(labels))
        return loss

    def validation_step(self, batch: tuple[Tensor, Tensor], batch_idx: int) -> dict[str, Tensor]:
        images, labels = batch
        logits = self(images)
        self.log("val_loss", self.loss(logits, labels), batch_size=len(labels))
        self.log_dict(self.recipe.task.logged(logits, labels), batch_size=len(labels))
        return {"logits": logits}

    def configure_optimizers(self) -> Any:
        # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
        fused = self.device.type in ("cpu", "cuda") and not self.trainer.gradient_clip_val
        optimizer = self.recipe.optimizer(self.parameters(), fused=fused)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = self.recipe.schedule(optimizer, steps)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": schedule, "interval": self.recipe.parts.interval, "monitor": "val_loss"},
        }
