"""Any number of labels for each image, scored by mean average precision."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor, nn

from augsearch.tasks.base import ClassScores, Fields, Task, pseudo_values


def precision_values(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Each image's, for one label. Leaving an image out changes only the precisions at or below its own score."""
    whole, positives = average_precision_score(present, scores), int(present.sum())
    level = np.unique(-scores, return_inverse=True)[1]
    found = np.bincount(level, present)  # at each score, from the highest down
    hits, said = np.cumsum(found), np.cumsum(np.bincount(level))
    above = np.cumsum(found * hits / said) - found * hits / said

    def from_here_on(lost: int) -> np.ndarray:
        precisions = (hits - lost) / np.maximum(said - 1, 1)
        return (above + np.cumsum((found * precisions)[::-1])[::-1] - lost * precisions)[level]

    without_positive = from_here_on(1) / (positives - 1) if positives > 1 else whole
    return pseudo_values(whole, np.where(present, without_positive, from_here_on(0) / positives))


@dataclass(frozen=True)
class MultiLabel(Task):
    name = "multilabel"
    noun = "labels"
    class_metric = "average_precision"
    idle_keys = (*Task.idle_keys, "child.label_smoothing")
    lucky_image = 1

    def loss(self, smoothing: float, reduction: str = "mean") -> nn.Module:
        return nn.BCEWithLogitsLoss(reduction=reduction)

    def stored(self, labels: np.ndarray, device: torch.device) -> Tensor:
        return torch.from_numpy(labels).to(device, torch.float32)

    @property
    def metric(self) -> str:
        return "mean_average_precision"

    def validated(self, kept: np.ndarray, labels: np.ndarray) -> Fields:
        each = [average_precision_score(labels[:, k], kept[:, k]) for k in np.flatnonzero(labels.any(0))]
        score = float(np.mean(each or [0]))
        return {"reward": score, "val_score": score}

    def wrong(self, labels: np.ndarray) -> np.ndarray:
        return np.zeros(labels.shape, np.float32)

    def chance(self, labels: np.ndarray) -> float:
        return float(labels.sum() / (len(labels) * max(labels.any(0).sum(), 1)))

    def by_class(self, answers: np.ndarray, labels: np.ndarray) -> Iterator[ClassScores]:
        """A label that no image has cannot be scored."""
        for label in np.flatnonzero(labels.any(0)):
            present = labels[:, label] > 0
            values = precision_values(answers[:, label], present)
            yield ClassScores(self.names[label], np.arange(len(labels)), values, int(present.sum()))
