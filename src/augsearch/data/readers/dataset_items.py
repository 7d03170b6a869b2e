"""Where a Dataset's items have their image and their target, and which task they show."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image

from augsearch.data.items import ItemForm
from augsearch.data.source import some
from augsearch.data.targets.choose import is_plane
from augsearch.data.targets.classes import is_one_hot
from augsearch.errors import InputError

_IMAGE_KEYS = ("image", "img", "pixel_values", "images", "x")
_LABEL_KEYS = ("label", "labels", "target", "targets", "y")
_MASK_KEYS = ("mask", "masks", "segmentation", "annotation")


def as_numpy(value: Any) -> np.ndarray:
    return value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


def _shape(target: Any) -> tuple[int, ...] | None:
    """None where it is no array of numbers or text."""
    try:
        array = as_numpy(target)
    except ValueError:  # ragged
        return None
    return None if array.dtype == object else array.shape


def _is_one_class(target: Any) -> bool:
    shape = _shape(target)
    return shape in ((), (1,)) or (shape is not None and is_one_hot(as_numpy(target)[None]))


def _image_key(item: Mapping[str, Any]) -> str:
    if key := next((key for key in _IMAGE_KEYS if key in item), None):
        return key
    raise InputError(f"The Dataset's items have no key 'image', only {some(list(item), 12)}. Rename one.")


def _target_key(item: Mapping[str, Any], task: str) -> str | None:
    keys = _MASK_KEYS + _LABEL_KEYS if task == "segmentation" else _LABEL_KEYS + _MASK_KEYS
    others = [key for key in item if key != _image_key(item)]
    only = others[0] if len(others) == 1 and task != "auto" else None
    return next((key for key in keys if key in item), only)


def _whole(item: Any) -> ItemForm:
    if isinstance(item, Mapping):
        return ItemForm(_image_key(item), rest=True)
    return ItemForm(rest=isinstance(item, tuple | list) and len(item) > 2)


def _task_of(items: list[Any], form: ItemForm) -> str:
    """`auto` where the targets are labels or numbers, since it takes all of them to tell."""
    targets = [form.parts(item)[1] for item in items]
    if form.target_key in (None, "label") and all(map(_is_one_class, targets)):  # whatever else the items hold
        return "auto"
    from augsearch.data.targets.other import holds_points  # late, since torchvision is slow to load

    if any(map(holds_points, items)) or any(isinstance(target, Mapping) for target in targets):
        return "other"
    if all(shape and is_plane(shape) for shape in map(_shape, targets)) or isinstance(targets[0], Image.Image):
        return "segmentation"
    return "auto"


def form_and_task(items: list[Any], task: str) -> tuple[ItemForm, str]:
    """From a few of the items."""
    form, first = ItemForm(), items[0]
    if isinstance(first, Mapping) and task != "other":
        form = ItemForm(_image_key(first), _target_key(first, task))
        if form.target_key is None and task != "auto":
            raise InputError(
                f"For task={task}, the Dataset's items need a key 'label' or 'mask', not {some(list(first), 12)}."
            )
        if form.target_key is None:
            task = "other"
    if task == "auto":
        task = _task_of(items, form)
    if task == "other":
        return _whole(first), task
    return dataclasses.replace(form, scalar=_shape(form.parts(first)[1]) == ()), task
