"""A Dataset's own targets, for the user's LightningModule. Only the tv_tensors in them are understood."""

import copy
import hashlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_leaves, tree_map
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional

from augsearch.data.frames import Size, nearest
from augsearch.data.shape import common_size
from augsearch.data.targets.base import Targets
from augsearch.errors import InputError

_LARGEST_DEFAULT_SIDE = 256  # objects are small parts of their images
_POINTS = (tv_tensors.BoundingBoxes, tv_tensors.KeyPoints)
_NAMED_POINTS = re.compile(r"\['(b?box(es)?|bndbox|keypoints|landmarks)'\]")
_NAMED_MASKS = re.compile(r"\['masks?'\]")


def _named_leaves(target: Any) -> list[tuple[str, Any]]:
    return [(keystr(path), leaf) for path, leaf in tree_flatten_with_path(target)[0]]


def holds_points(target: Any) -> bool:
    """Whether it has boxes or keypoints, by their type or by their key."""
    return any(isinstance(leaf, _POINTS) or _NAMED_POINTS.search(name) for name, leaf in _named_leaves(target))


def _require_wrapped(target: Any, image: str) -> None:
    """Plain boxes would stay behind when their image moves. COCO's raw lists may lie beside wrapped ones."""
    wrapped = any(isinstance(leaf, tv_tensors.TVTensor) for leaf in tree_leaves(target))
    for name, leaf in _named_leaves(target):
        placed = _NAMED_POINTS.search(name) or _NAMED_MASKS.search(name)
        is_plain_array = type(leaf) in (torch.Tensor, np.ndarray)
        if placed and (is_plain_array or not wrapped):
            raise InputError(
                f"The target {placed[0]} of image {image} is not a tv_tensor, so it cannot move with the image. "
                "Wrap it in torchvision's tv_tensors.BoundingBoxes, Mask or KeyPoints."
            )


def _resized(leaf: Any, own: Size, size: Size, image: str) -> Any:
    if not isinstance(leaf, tv_tensors.TVTensor):
        return copy.deepcopy(leaf)  # since the Dataset may reuse its buffer
    height, width = functional.get_size(leaf)
    if (height, width) != own:
        raise InputError(
            f"Image {image} has {own[1]}x{own[0]} pixels, but its {type(leaf).__name__} is made for {width}x{height}."
        )
    if isinstance(leaf, tv_tensors.Mask):
        return tv_tensors.Mask(nearest(leaf.numpy(), size).copy())
    if isinstance(leaf, _POINTS) and not leaf.is_floating_point():  # rounding would close small boxes
        leaf = leaf.to(torch.float32)
    return functional.resize(leaf.clone(), list(size))


def _content(leaf: Any) -> bytes:
    if isinstance(leaf, torch.Tensor):
        leaf = leaf.detach().cpu().double().numpy()
    if isinstance(leaf, np.ndarray) and leaf.dtype != object:
        return leaf.tobytes()
    return re.sub(r" at 0x\w+", "", repr(leaf)).encode()


class Other(Targets):
    """`values` are the numbers by which `read` gives an image's name, size and target."""

    task = "other"
    croppable = False

    def __init__(self, read: Callable[[int], tuple[str, Size, Any]], count: int) -> None:
        super().__init__([], np.arange(count))
        self._read = read

    def sameness(self) -> np.ndarray:
        return self.labels

    def strata(self, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
        return np.zeros(len(rows), int)

    def require_learnable(self, rows: np.ndarray) -> None:
        """Only the user's module can tell."""

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros(0, int)

    def default_size(self, shapes: list[tuple[int, int, int]], train: np.ndarray, most_side: int) -> Size:
        return common_size(shapes, None, min(_LARGEST_DEFAULT_SIDE, most_side))

    def _at_size(self, number: int, size: Size) -> Any:
        image, own, target = self._read(number)
        _require_wrapped(target, image)
        return tree_map(lambda leaf: _resized(leaf, own, size, image), target)

    def at(self, rows: np.ndarray, size: Size) -> np.ndarray:
        return np.fromiter((self._at_size(number, size) for number in self.values[rows].tolist()), object, len(rows))

    def content(self, values: np.ndarray) -> bytes:
        digest = hashlib.sha256()
        for name, leaf in _named_leaves(list(values)):
            digest.update(name.encode() + _content(leaf))
        return digest.digest()
