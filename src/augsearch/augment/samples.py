"""A sample: one image or batch, the targets that follow its geometry, and labels that pass through."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor
from torchvision import tv_tensors

from augsearch.augment import targets
from augsearch.augment.conventions import COLOUR_CHANNELS
from augsearch.augment.nesting import map_items
from augsearch.augment.shapes import AnyImage, measure
from augsearch.errors import InputError

_IMAGE_KEYS = ("image", "images", "img")
_MASK_KEYS = ("mask", "masks")
_COORDINATE_KEYS = {"boxes": "BoundingBoxes", "bboxes": "BoundingBoxes", "keypoints": "KeyPoints"}
_MARK = "Wrap the image in tv_tensors.Image and masks in tv_tensors.Mask, or use the keys 'image' and 'mask'."


def augment_sample(
    sample: Any,
    draw: Callable[[int, int, int], np.ndarray],
    augment: Callable[[AnyImage, np.ndarray], AnyImage],
    mask_fill: float,
) -> Any:
    image = _find_image(sample)
    count, height, width = measure(image)
    plan = draw(count, height, width)

    def move(key: str, item: Any) -> Any:
        if _is_mask(key, item):
            return targets.move_mask(item, plan, (height, width), mask_fill)
        if isinstance(item, tv_tensors.Image):
            return tv_tensors.Image(augment(item.as_subclass(Tensor), plan))
        if item is image:
            return augment(item, plan)
        if isinstance(item, tv_tensors.TVTensor):
            return targets.move_coordinates(item, plan, (height, width))
        _require_label(key, item, (height, width))
        return item

    return map_items(move, sample)


def _is_array(item: Any) -> bool:
    """An array or tensor of two or more axes, with nothing in its type to say what it holds."""
    return isinstance(item, Tensor | np.ndarray) and not isinstance(item, tv_tensors.TVTensor) and item.ndim >= 2


def _is_picture(item: Any) -> bool:
    return isinstance(item, tv_tensors.Image | Image.Image)


def _is_mask(key: str, item: Any) -> bool:
    return isinstance(item, tv_tensors.Mask) or (key in _MASK_KEYS and (_is_array(item) or _is_picture(item)))


def _find_image(sample: Any) -> AnyImage:
    marked, unmarked = [], []

    def note(key: str, item: Any) -> Any:
        if _is_mask(key, item):
            return item
        if _is_picture(item) or (_is_array(item) and key in _IMAGE_KEYS):
            marked.append(item)
        elif _is_array(item):
            unmarked.append(item)
        return item

    map_items(note, sample)
    if len(marked) > 1 or not (marked or unmarked):
        raise InputError(f"A sample must hold one image or one batch, not {len(marked)}. {_MARK}")
    if marked:
        return marked[0]
    return unmarked[0] if len(unmarked) == 1 else _only_image_among(unmarked)


def _only_image_among(arrays: list[Any]) -> AnyImage:
    """The one that is shaped most like an image, if it also comes first or is the largest."""
    ranks = [_likeness(array) for array in arrays]
    best = ranks.index(max(ranks))
    sizes = [math.prod(array.shape) for array in arrays]
    if ranks.count(ranks[best]) > 1 or (best > 0 and sizes[best] < max(sizes)):
        shapes = " and ".join(str(tuple(array.shape)) for array in arrays[:4])
        raise InputError(f"Cannot tell which of {shapes} is the image. {_MARK}")
    return arrays[best]


def _likeness(array: Tensor | np.ndarray) -> tuple[bool, ...]:
    """What speaks for an image, the strongest sign first."""
    shape: tuple[int, ...] = (1, *array.shape)
    channels, height, width = shape[-3:]
    if isinstance(array, np.ndarray) and array.ndim > 2:
        height, width, channels = shape[-3:]
    has_sides = min(height, width) > 4  # boxes and points are lists of up to four numbers
    has_colours = array.ndim > 2 and channels <= COLOUR_CHANNELS
    return has_sides, has_colours, array.ndim == 4


def _require_label(key: str, item: Any, size: tuple[int, int]) -> None:
    """What ought to follow the image must never stay behind."""
    if key in _COORDINATE_KEYS and item is not None:
        raise InputError(f"'{key}' cannot follow the image unless wrapped in tv_tensors.{_COORDINATE_KEYS[key]}.")
    shape = tuple(item.shape) if _is_array(item) else ()
    if size in (shape[-2:], shape[-3:-1]):
        raise InputError(f"A second input, {shape}, is as large as the image. {_MARK}")
