"""One class for each image."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from augsearch.config.schema.run import Settings
from augsearch.data.dataset import Data
from augsearch.tasks import class_metrics
from augsearch.tasks.base import ClassScores, Fields, Task

_OWN_METRICS = ("auroc", "f1")  # rewards that the verdict is in too


@dataclass(frozen=True)
class Classification(Task):
    reward: str = "calibrated"
    balanced: bool = False  # every class counts equally

    name = "classification"
    class_metric = "accuracy"
    metric_beside = "accuracy"
    idle_keys = ("child.crop_size",)
    mixes = True
    lucky_image = 1

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Self:
        balanced = class_metrics.is_uneven(data.val.labels) or class_metrics.is_uneven(data.train.labels)
        return cls(data.classes, data.form, settings.search.reward, balanced)

    def loss(self, smoothing: float, reduction: str = "mean") -> nn.Module:
        return nn.CrossEntropyLoss(label_smoothing=smoothing, reduction=reduction)

    def logged(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        return {"val_accuracy": (outputs.argmax(1) == targets).float().mean()}

    @property
    def metric(self) -> str:
        if self.reward in _OWN_METRICS:
            return self.reward
        return "balanced_accuracy" if self.balanced else "accuracy"

    def kept(self, outputs: Tensor, labels: np.ndarray) -> np.ndarray:
        if outputs.ndim != 2 or outputs.shape[1] < self.outputs:
            raise self.misfit(outputs, labels)
        return outputs.float().cpu().numpy()

    def validated(self, kept: np.ndarray, labels: np.ndarray) -> Fields:
        reward, accuracy = (class_metrics.score(own, kept, labels, self.balanced) for own in (self.reward, "accuracy"))
        fields = {"reward": reward, "val_accuracy": accuracy}
        return fields | ({"val_score": reward} if self.reward in _OWN_METRICS else {})

    def tested(self, kept: np.ndarray, labels: np.ndarray) -> Fields:
        values = class_metrics.auroc_values(kept, labels) if self.reward == "auroc" else None
        return {"predictions": kept.argmax(1), "test_values": values}

    def for_test(self, labels: np.ndarray) -> Self:
        return dataclasses.replace(self, balanced=self.balanced or class_metrics.is_uneven(labels))

    def answers(self, record: Mapping[str, Any], labels: np.ndarray) -> np.ndarray:
        return np.array(record.get("predictions", self.wrong(labels)), np.int32)

    def wrong(self, labels: np.ndarray) -> np.ndarray:
        return np.full(len(labels), -1)

    def values(self, record: Mapping[str, Any], labels: np.ndarray) -> np.ndarray:
        if self.reward == "auroc":
            return np.array(record.get("test_values", [0.5] * len(labels)))
        answers = self.answers(record, labels)
        return class_metrics.f1_values(answers, labels) if self.reward == "f1" else answers == labels

    def weights(self, labels: np.ndarray) -> np.ndarray:
        return class_metrics.image_weights(labels, self.balanced or self.reward in _OWN_METRICS)

    def chance(self, labels: np.ndarray) -> float:
        counts = np.unique(labels, return_counts=True)[1]
        return {"accuracy": counts.max() / len(labels), "auroc": 0.5}.get(self.metric, 1 / len(counts))

    def by_class(self, answers: np.ndarray, labels: np.ndarray) -> Iterator[ClassScores]:
        for label in np.unique(labels):
            rows = np.flatnonzero(labels == label)
            yield ClassScores(self.names[label], rows, (answers[rows] == label).astype(float), len(rows))

    def beside(self, answers: np.ndarray, labels: np.ndarray) -> float:
        return float(class_metrics.accuracy(answers, labels, self.balanced))

    def examples(self, labels: np.ndarray, count: int) -> np.ndarray:
        """Of different classes, where possible."""
        turns = np.empty(len(labels), int)  # each image's place within its class
        for label in np.unique(labels):
            turns[labels == label] = np.arange(np.count_nonzero(labels == label))
        return np.lexsort((labels, turns))[:count]
