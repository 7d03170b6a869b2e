"""Data that is already in Python: torch Datasets of (image, label), or (images, labels) arrays."""

from collections.abc import Sequence, Sized
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Subset

from augsearch.config.schema.data import DataSettings
from augsearch.data import no_data
from augsearch.data.arrays import channels_first, from_arrays, resized
from augsearch.data.decode import own_size, planes
from augsearch.data.frames import Frame, framed
from augsearch.data.readers.clipped import require_unclipped
from augsearch.data.readers.unlabelled import without_unlabelled
from augsearch.data.source import Source, encode, flat_labels, part_ids, spread
from augsearch.errors import InputError


def _numpy(value: Any) -> np.ndarray:
    return value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


def _item(dataset: Any, index: int) -> tuple[Any, Any]:
    item = dataset[index]
    if isinstance(item, dict) and {"image", "label"} <= item.keys():
        return item["image"], item["label"]
    if not isinstance(item, tuple | list) or len(item) < 2:
        raise InputError(f"A Dataset must give (image, label) pairs, but this one gives {type(item).__name__}.")
    return item[0], item[1]


def _listed_targets(dataset: Any) -> Any:
    if isinstance(dataset, Subset):
        whole = _listed_targets(dataset.dataset)
        return None if whole is None else [whole[index] for index in dataset.indices]
    targets = getattr(dataset, "targets", None)
    sound = isinstance(targets, Sized) and len(targets) == len(dataset)
    return targets if sound and not getattr(dataset, "target_transform", None) else None


def _class_names(dataset: Any) -> Any:
    """The names that its labels index, if it has any."""
    if isinstance(dataset, Subset):
        return _class_names(dataset.dataset)
    return None if getattr(dataset, "target_transform", None) else getattr(dataset, "classes", None)


def _labels(dataset: Any) -> np.ndarray:
    """From `targets` where that agrees with the items, which saves decoding every image."""
    probes = spread(len(dataset), 16)
    for first, again in ((_item(dataset, index)[0], _item(dataset, index)[0]) for index in probes * 2):
        first, again = _numpy(first), _numpy(again)
        if first.shape != again.shape or first.tobytes() != again.tobytes():
            raise InputError(
                "The Dataset gives a different image each time, so it is already randomly augmented. "
                "Pass it without its random transforms."
            )
    targets = _listed_targets(dataset)
    if targets is not None and all(np.array_equal(_numpy(targets[i]), _numpy(_item(dataset, i)[1])) for i in probes):
        return flat_labels(_numpy(targets))
    labels = [_numpy(_item(dataset, index)[1]) for index in range(len(dataset))]
    if len({label.shape for label in labels}) > 1 or labels[0].dtype == object:
        raise InputError("The Dataset's targets are not single labels. Multi-label data is not supported.")
    return flat_labels(labels)


def _require_unnormalised(image: np.ndarray) -> None:
    if image.min() >= -1e-3 and image.max() <= 1 + 1e-3:
        return
    values = image[~np.isin(image, no_data.values_in([image], most=4096))]
    low, high = (values.min(), values.max()) if values.size else (0, 0)
    if low < -1e-3 or (high > 1 + 1e-3 and (values != values.round()).any() and np.isfinite(high)):
        raise InputError(
            f"The Dataset's images span {low:.3g} to {high:.3g}, so they are already normalised. "
            "Remove Normalize: the search takes PIL images, uint8, or floats from 0 to 1."
        )


def _in_frame(image: Image.Image | np.ndarray, frame: Frame) -> np.ndarray:
    resize = partial(resized, image) if isinstance(image, np.ndarray) else partial(planes, image)
    return framed(resize, own_size(image), frame)


class _DatasetPixels:
    def __init__(self, datasets: list[Any], channels: str | None) -> None:
        self._places = [(dataset, row) for dataset in datasets for row in range(len(dataset))]
        self._channels, self.floats = channels, False

    def _image(self, index: int) -> Image.Image | np.ndarray:
        image = _item(*self._places[index])[0]
        if isinstance(image, Image.Image):
            self.floats |= image.mode == "F"
            return image
        array = channels_first(_numpy(image)[None], self._channels)[0]
        if array.dtype.kind == "f":
            self.floats = True
            _require_unnormalised(array)
        return array

    def shapes(self) -> list[tuple[int, int, int]]:
        images = map(self._image, spread(len(self._places), 16))
        return [image.shape if isinstance(image, np.ndarray) else (3, *image.size[::-1]) for image in images]

    def identities(self) -> None:
        return None

    def read(self, indices: np.ndarray, frames: Sequence[Frame]) -> list[list[np.ndarray] | str]:
        # One at a time, since a Dataset need not be safe to share between threads; and copied, since it may
        # reuse its buffer.
        images = map(self._image, indices.tolist())
        return [[_in_frame(image, frame).copy() for frame in frames] for image in images]


def _read(given: dict[int, Any], settings: DataSettings) -> Source:
    arrays = [isinstance(value, tuple | list) and len(value) == 2 for value in given.values()]
    if all(arrays):
        return from_arrays({part: (_numpy(x), _numpy(y)) for part, (x, y) in given.items()}, settings.channels)
    datasets = list(given.values())
    for dataset, is_arrays in zip(datasets, arrays, strict=True):
        indexed = hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")
        if is_arrays or not indexed or isinstance(dataset, np.ndarray | torch.Tensor | str) or not len(dataset):
            raise InputError(
                f"The data must be non-empty Datasets with a length, or (images, labels) pairs of arrays, "
                f"and all of one kind. Got {type(dataset).__name__}."
            )
    labels = [_labels(dataset) for dataset in datasets]
    for dataset in datasets:
        probes = [_numpy(_item(dataset, index)[0]) for index in spread(len(dataset), 8)]
        require_unclipped(dataset, probes, settings.max_pixels)
    # Each ImageFolder numbers the classes that it has, so splits are matched by name where there are names.
    names = [_class_names(dataset) for dataset in datasets]
    named = all(
        isinstance(own, list | tuple)
        and values.dtype.kind == "i"
        and 0 <= values.min() <= values.max() < len(own) == len(set(own))
        for own, values in zip(names, labels, strict=True)
    )
    if named:
        classes = list(dict.fromkeys(str(name) for own in names for name in own or ()))
        place = {name: index for index, name in enumerate(classes)}
        tables = [np.array([place[str(name)] for name in own or ()]) for own in names]
        encoded = classes, np.concatenate([table[values] for table, values in zip(tables, labels, strict=True)])
    else:
        encoded = encode(np.concatenate(labels))
    ids, parts = part_ids({part: len(dataset) for part, dataset in given.items()})
    return Source(ids, *encoded, _DatasetPixels(datasets, settings.channels), parts)


def read(given: dict[int, Any], settings: DataSettings) -> Source:
    """`given` holds a Dataset or a pair of arrays for each of the user's splits."""
    return without_unlabelled(_read(given, settings), settings.missing_labels)
