"""A stand-in for fine-tuning: a pretrained net stays frozen, and a linear head is fitted to its features."""

from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from augsearch.child.recipe import Recipe


class LinearProbe(LightningModule):
    """Ridge regression in closed form, so it needs no backward pass and is never undertrained."""

    def __init__(self, net: Any, recipe: Recipe) -> None:
        super().__init__()
        self.net, self._outputs = net.requires_grad_(False), net.num_classes
        net.reset_classifier(0)  # timm's way to get pooled features
        self._features: list[Tensor] = []
        self._targets: list[Tensor] = []

    def _embed(self, images: Tensor) -> Tensor:
        return self.net.eval()(images).cpu().double()

    def training_step(self, batch: tuple[Tensor, Tensor], batch_idx: int) -> None:
        images, targets = batch
        if targets.ndim == 1:
            targets = torch.nn.functional.one_hot(targets, self._outputs)  # of class indices
        self._features.append(self._embed(images))
        self._targets.append(targets.cpu().double())

    def on_train_end(self) -> None:
        features, targets = torch.cat(self._features), torch.cat(self._targets)
        centred = features - features.mean(0)
        covariance = centred.T @ centred / len(features)
        penalty = (covariance.diagonal().mean() + 1e-12) * torch.eye(len(covariance))
        self._weights = torch.linalg.solve(covariance + penalty, centred.T @ targets / len(features))
        self._bias = targets.mean(0) - features.mean(0) @ self._weights

    def forward(self, images: Tensor) -> Tensor:
        return self._embed(images) @ self._weights + self._bias

    def validation_step(self, batch: tuple[Tensor, Tensor], batch_idx: int) -> dict[str, Tensor]:
        return {"logits": self(batch[0])}

    def configure_optimizers(self) -> None:
        return None
