"""A class for each pixel, scored by mean intersection over union."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.augment.batch import move_masks
from augsearch.child.work import Model
from augsearch.config.schema.run import Settings
from augsearch.data.dataset import IGNORED, Data
from augsearch.data.frames import Size, nearest
from augsearch.policy.recipes import FIXED_RECIPES, SEGMENTATION_RECIPES
from augsearch.tasks.base import ClassScores, Task, pseudo_values
from augsearch.tasks.overlays import with_masks

HITS, SAID, TRUE = range(3)  # the pixels of each class in an image: all that is kept of a predicted mask
_OWN_CROP = 256  # for a net that names none
_STRIDE = 32  # most encoders halve an image five times, and need sides that allow it
_TORCH_IGNORES = -100


class PixelLoss(nn.CrossEntropyLoss):
    """Its mean is over all pixels, so a crop with nothing to score gives 0 rather than NaN."""

    def __init__(self, weights: Tensor, ignored: int, smoothing: float, reduction: str) -> None:
        super().__init__(weights, ignore_index=ignored, label_smoothing=smoothing, reduction="none")
        self._averages = reduction == "mean"

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        losses = super().forward(outputs, targets)
        return losses.mean() if self._averages else losses


def _pixel_counts(masks: np.ndarray, classes: int) -> np.ndarray:
    return np.array([np.bincount(mask.ravel(), minlength=256)[:classes] for mask in masks])


def _channels(names: list[str]) -> list[int]:
    """Masks of indices keep them, even with gaps. Grey levels and colours are numbered."""
    are_indices = all(name.isdecimal() and int(name) < min(len(names) + 32, IGNORED) for name in names)
    return [int(name) for name in names] if are_indices else list(range(len(names)))


@dataclass(frozen=True)
class Segmentation(Task):
    channels: list[int]  # the net's output for each class
    shares: np.ndarray  # of the training pixels, for each class
    crop_side: int
    ignored: int | None  # the user's value for pixels that are not scored, if their masks have one
    stride: int = _STRIDE

    name = "segmentation"
    net = "unet"
    small_side = None
    batch_size = 8
    # A child costs several times a classifier, and its score over many pixels is steadier.
    most_trials = 48
    most_playoff_seeds = 3
    recipes = (*FIXED_RECIPES, *SEGMENTATION_RECIPES)
    shown = ("none", "torchvision_segmentation", "nnunet")
    idle_keys = ("search.reward",)
    placed = True
    class_metric = "iou"
    metric_beside = "dice"
    few_images = 20

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Self:
        masks, channels, ignored = data.train.labels, _channels(data.classes), settings.data.ignore_index
        if not isinstance(ignored, int) or ignored in channels:
            ignored = IGNORED if masks.max() == IGNORED else None
        if isinstance(loss := settings.child.loss, dict) and isinstance(loss.get("ignore_index"), int):
            ignored = loss["ignore_index"]
        pixels = _pixel_counts(masks[:: 1 + masks.size // 2**25], len(channels)).sum(0)
        crop = settings.child.crop_size or _OWN_CROP
        return cls(data.classes, data.form, channels, pixels / max(pixels.sum(), 1), crop, ignored)

    @property
    def outputs(self) -> int:
        return max(self.channels) + 1

    @property
    def crop(self) -> Size:
        return self.crop_side, self.crop_side

    def epochs(self, images: int) -> int:
        """400 batches of 8, and more for over 100 images."""
        return max(1, round(3200 / images * max(1, images / 100) ** 0.5))

    def output_shape(self, size: Size) -> tuple[int, ...]:
        return self.outputs, *size

    def for_model(self, model: Model, net: nn.Module) -> Self:
        """A LightningModule must get the value that its loss ignores, which only its layers and the data can tell."""
        task = dataclasses.replace(self, stride=1 if model.packable else _STRIDE)
        if not model.hooks:
            return task
        named = [getattr(layer, "ignore_index", None) for layer in net.modules()]
        values = [value for value in (*named, self.ignored, _TORCH_IGNORES) if isinstance(value, int)]
        return dataclasses.replace(task, ignored=values[0])

    def at_scale(self, factor: float) -> Self:
        return dataclasses.replace(self, crop_side=max(4, round(self.crop_side * factor)))

    @property
    def _unscored(self) -> int:
        return IGNORED if self.ignored is None else self.ignored

    def loss(self, smoothing: float, reduction: str = "mean") -> nn.Module:
        """Every class counts equally in the metric, so rare ones weigh more: by the root of their rarity."""
        rarity = np.maximum(self.shares, 1e-3) ** -0.5
        weights = torch.zeros(self.outputs)
        weights[self.channels] = torch.tensor(rarity / max(rarity @ self.shares, 1), dtype=torch.float32)
        return PixelLoss(weights, self._unscored, smoothing, reduction)

    @property
    def loss_arguments(self) -> dict[str, Any]:
        return {"ignore_index": self._unscored}

    def resized(self, labels: np.ndarray, size: Size) -> np.ndarray:
        return np.ascontiguousarray(nearest(labels, size))

    def moved(self, targets: Tensor, plan: np.ndarray, size: Size) -> Tensor:
        move_masks(targets, plan, IGNORED)
        return targets

    def as_samples(self, targets: Tensor) -> list[Any]:
        from torchvision.tv_tensors import Mask

        return [Mask(mask) for mask in targets.cpu()]

    def from_samples(self, samples: list[Any], like: Tensor) -> Tensor:
        masks = torch.stack([torch.as_tensor(mask).as_subclass(Tensor) for mask in samples]).reshape(like.shape)
        # A transform may fill the border with the user's own value for what is not scored.
        return torch.where((masks < 0) | (masks >= len(self.names)), IGNORED, masks).to(like)

    def encoded(self, targets: Tensor) -> Tensor:
        table = torch.full((256,), self._unscored)
        table[: len(self.channels)] = torch.tensor(self.channels)
        return table.to(targets.device).take(targets.long())

    def _padding(self, images: Tensor) -> tuple[int, int, int, int]:
        return 0, -images.shape[-1] % self.stride, 0, -images.shape[-2] % self.stride

    def padded(self, images: Tensor) -> Tensor:
        return nn.functional.pad(images, self._padding(images))

    def batch(self, images: Tensor, targets: Tensor, as_dataset: bool) -> Any:
        targets = nn.functional.pad(targets, self._padding(targets), value=self._unscored)
        return super().batch(self.padded(images), targets, as_dataset)

    @property
    def metric(self) -> str:
        return "mean_iou"

    def kept(self, outputs: Tensor, labels: np.ndarray) -> np.ndarray:
        from torchmetrics.functional.classification import multiclass_confusion_matrix

        count, height, width = labels.shape
        if outputs.ndim == 4 and outputs.shape[1] == 1 and self.outputs == 2:  # one logit for two classes
            outputs = torch.cat([torch.zeros_like(outputs), outputs], dim=1)
        if (
            outputs.ndim != 4
            or outputs.shape[1] < self.outputs
            or outputs.shape[2] < height
            or outputs.shape[3] < width
        ):
            raise self.misfit(outputs, labels)
        if self.channels != list(range(outputs.shape[1])):
            outputs = outputs[:, self.channels]
        best, said = outputs[:, :, :height, :width].max(1)
        if not best.isfinite().all():
            return np.full((count, 3, len(self.names)), np.nan)
        # Pixels that are not scored get a class of their own, which is much quicker than picking the others out.
        classes = len(self.names)
        true = torch.tensor(labels, device=said.device).clamp(max=classes)
        pairs = zip(said, true, strict=True)
        tables = torch.stack([multiclass_confusion_matrix(*pair, classes + 1, validate_args=False) for pair in pairs])
        tables = tables[:, :classes, :classes]
        return torch.stack([tables.diagonal(0, 1, 2), tables.sum(1), tables.sum(2)], dim=1).cpu().numpy()

    def wrong(self, labels: np.ndarray) -> np.ndarray:
        true = _pixel_counts(labels, len(self.names))
        return np.stack([0 * true, 0 * true, true], axis=1)

    def chance(self, labels: np.ndarray) -> float:
        """Of giving every pixel the commonest class."""
        pixels = _pixel_counts(labels, len(self.names)).sum(0)
        return float(pixels.max() / max(pixels.sum() * np.count_nonzero(pixels), 1))

    def by_class(self, answers: np.ndarray, labels: np.ndarray) -> Iterator[ClassScores]:
        """A class that no mask has cannot be scored."""
        for index in np.flatnonzero(answers[:, TRUE].any(0)):
            hits, said, true = answers[:, :, index].T
            union = said + true - hits
            whole, others = hits.sum() / union.sum(), union.sum() - union
            left_out = np.where(true < true.sum(), (hits.sum() - hits) / np.maximum(others, 1), whole)
            rows, images = np.arange(len(answers)), int(np.count_nonzero(true))
            yield ClassScores(self.names[index], rows, pseudo_values(whole, left_out), images)

    def beside(self, answers: np.ndarray, labels: np.ndarray) -> float:
        hits, said, true = answers.sum(0)[:, answers[:, TRUE].any(0)]
        return float(np.mean(2 * hits / (said + true)))

    def truth(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def drawn(self, pictures: np.ndarray, targets: Tensor) -> np.ndarray:
        return with_masks(pictures, targets.numpy())

    @property
    def usage(self) -> dict[str, str]:
        note = (
            "Call it as transform(image, tv_tensors.Mask(mask)), and let your loss ignore mask_fill. Images above "
            f"{self.crop_side} px trained on random crops of that size, cut after the policy."
        )
        return {"arguments": f"mask_fill={self._unscored}", "note": note}
