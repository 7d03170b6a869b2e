"""Any other task. The user's LightningModule learns and scores it, and its tv_tensors follow the policy."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.data import default_collate
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional
from torchvision.utils import draw_bounding_boxes

from augsearch.augment.targets import move_coordinates, move_mask
from augsearch.child.work import Model
from augsearch.config.schema.run import Settings
from augsearch.data.dataset import Data
from augsearch.data.frames import Size
from augsearch.errors import InputError
from augsearch.tasks.base import ClassScores, Task

_NEEDS = "These targets need your own LightningModule, and a metric that it logs: search.monitor and search.mode."


def _objects(items: Any) -> np.ndarray:
    return np.fromiter(items, object)


def _boxes(target: Any) -> list[tv_tensors.BoundingBoxes]:
    return [leaf for leaf in tree_leaves(target) if isinstance(leaf, tv_tensors.BoundingBoxes)]


def _without_lost_boxes(target: Any) -> Any:
    """A box that has left the image goes, and so does its row in each tensor that has one for every box."""
    if len(found := _boxes(target)) != 1:
        return target
    _, stays = functional.sanitize_bounding_boxes(found[0])

    def rows(leaf: Any) -> Any:
        is_whole_image = isinstance(leaf, tv_tensors.Mask) and leaf.ndim == 2
        if not isinstance(leaf, Tensor) or leaf.shape[:1] != stays.shape or is_whole_image:
            return leaf
        return tv_tensors.wrap(leaf[stays], like=leaf) if isinstance(leaf, tv_tensors.TVTensor) else leaf[stays]

    return target if stays.all() else tree_map(rows, target)


def _moved(target: Any, plan: np.ndarray, size: Size) -> Any:
    def move(leaf: Any) -> Any:
        if isinstance(leaf, tv_tensors.Mask):
            return move_mask(leaf, plan, size, 0)
        return move_coordinates(leaf, plan, size) if isinstance(leaf, tv_tensors.TVTensor) else leaf

    return _without_lost_boxes(tree_map(move, target))


@dataclass(frozen=True)
class Other(Task):
    name = "other"
    batch_size = 8
    placed = True
    reads_outputs = False
    class_metric = ""

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Self:
        if not settings.search.monitor:
            raise InputError(_NEEDS)
        return cls(data.classes, data.form)

    def for_model(self, model: Model, net: nn.Module) -> Self:
        if not model.hooks:
            raise InputError(_NEEDS)
        return self

    def resized(self, labels: np.ndarray, size: Size) -> np.ndarray:
        def resize(leaf: Any) -> Any:
            return functional.resize(leaf, list(size)) if isinstance(leaf, tv_tensors.TVTensor) else leaf

        return _objects(tree_map(resize, target) for target in labels)

    def stored(self, labels: np.ndarray, device: torch.device) -> np.ndarray:
        """They stay on the CPU, and Lightning moves each batch."""
        return labels

    def taken(self, targets: np.ndarray, indices: Tensor) -> np.ndarray:
        return targets[indices.cpu().numpy()]

    def moved(self, targets: np.ndarray, plan: np.ndarray, size: Size) -> np.ndarray:
        return _objects(_moved(target, rows[None], size) for target, rows in zip(targets, plan, strict=True))

    def as_samples(self, targets: np.ndarray) -> list[Any]:
        return copy.deepcopy(list(targets))

    def from_samples(self, samples: list[Any], like: np.ndarray) -> np.ndarray:
        return _objects(map(_without_lost_boxes, samples))

    def batch(self, images: Tensor, targets: np.ndarray, as_dataset: bool) -> Any:
        own = copy.deepcopy(list(targets))
        items = [self.form.item(image, target) for image, target in zip(images, own, strict=True)]
        if self.form.collate:
            return self.form.collate(items)
        # Images differ in their numbers of boxes, so those cannot be stacked.
        return [images, own] if _boxes(own) else default_collate(items)

    def drawn(self, pictures: np.ndarray, targets: np.ndarray) -> np.ndarray:
        for picture, target in zip(torch.from_numpy(pictures), targets, strict=True):
            for boxes in filter(len, _boxes(target)):
                corners = functional.convert_bounding_box_format(boxes, new_format=tv_tensors.BoundingBoxFormat.XYXY)
                picture.copy_(draw_bounding_boxes(picture, corners.as_subclass(Tensor), colors="yellow"))
        return pictures

    @property
    def usage(self) -> dict[str, str]:
        return {"note": "Call it as transform(image, target). Follow it with SanitizeBoundingBoxes if there are boxes."}

    def truth(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    # Only the module knows what its outputs mean.

    @property
    def metric(self) -> NoReturn:
        raise InputError(_NEEDS)

    def loss(self, smoothing: float, reduction: str = "mean") -> NoReturn:
        raise InputError(_NEEDS)

    def wrong(self, labels: np.ndarray) -> NoReturn:
        raise InputError(_NEEDS)

    def values(self, record: Mapping[str, Any], labels: np.ndarray) -> NoReturn:
        raise InputError(_NEEDS)

    def chance(self, labels: np.ndarray) -> NoReturn:
        raise InputError(_NEEDS)

    def by_class(self, answers: np.ndarray, labels: np.ndarray) -> Iterator[ClassScores]:
        raise InputError(_NEEDS)
