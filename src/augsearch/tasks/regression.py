"""One or more numbers for each image, scored by mean absolute error."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.metrics import mean_absolute_error
from torch import Tensor, nn

from augsearch.child.work import Model
from augsearch.config.schema.run import Settings
from augsearch.data.dataset import Data
from augsearch.tasks.base import ClassScores, Fields, Task


@dataclass(frozen=True)
class Regression(Task):
    """Columns may be in any units, so each is scored in its own deviations, times the mean of the deviations."""

    mean: np.ndarray  # of each column, over the training images
    deviation: np.ndarray
    standardized: bool = True  # whether the child learns deviations from the mean, rather than the numbers

    name = "regression"
    noun = "numbers"
    mode = "min"
    perfect = 0
    class_metric = "mean_absolute_error"
    idle_keys = (*Task.idle_keys, "child.label_smoothing")

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Self:
        numbers = data.train.labels.astype(np.float64)
        deviation = numbers.std(0)
        return cls(data.classes, data.form, numbers.mean(0), np.where(deviation > 0, deviation, deviation.max() or 1))

    def for_model(self, model: Model, net: nn.Module) -> Self:
        """A LightningModule was written for the user's own units."""
        return dataclasses.replace(self, standardized=not model.hooks)

    def loss(self, smoothing: float, reduction: str = "mean") -> nn.Module:
        return nn.SmoothL1Loss(beta=0.1, reduction=reduction)

    def stored(self, labels: np.ndarray, device: torch.device) -> Tensor:
        numbers = (labels - self.mean) / self.deviation if self.standardized else labels
        return torch.tensor(numbers, dtype=torch.float32, device=device)

    def batch(self, images: Tensor, targets: Tensor, as_dataset: bool) -> Any:
        # A column (N, 1) against outputs (N,) would broadcast without an error.
        return super().batch(images, targets[:, 0] if as_dataset and self.form.scalar else targets, as_dataset)

    @property
    def metric(self) -> str:
        return "mean_absolute_error"

    @property
    def _column_weights(self) -> np.ndarray:
        return self.deviation.mean() / self.deviation / len(self.deviation)

    def kept(self, outputs: Tensor, labels: np.ndarray) -> np.ndarray:
        """In the user's units."""
        numbers = super().kept(outputs, labels).astype(np.float64)
        return numbers * self.deviation + self.mean if self.standardized else numbers

    def validated(self, kept: np.ndarray, labels: np.ndarray) -> Fields:
        """The reward is the same in any unit."""
        error = float(mean_absolute_error(labels, kept, multioutput="raw_values") @ self._column_weights)
        return {"reward": 1 - error / float(self.deviation.mean()), "val_score": error}

    def wrong(self, labels: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.mean, labels.shape)

    def values(self, record: Mapping[str, Any], labels: np.ndarray) -> np.ndarray:
        return np.abs(self.answers(record, labels) - labels) @ self._column_weights

    def chance(self, labels: np.ndarray) -> float:
        return float(self.values({"kept": np.median(labels, axis=0)}, labels).mean())

    def by_class(self, answers: np.ndarray, labels: np.ndarray) -> Iterator[ClassScores]:
        for name, errors in zip(self.names, np.abs(answers - labels).T, strict=True):
            yield ClassScores(name, np.arange(len(labels)), errors, len(labels))
