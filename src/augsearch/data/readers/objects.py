"""Data that is already in Python: torch Datasets of (image, target), or (images, targets) arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image

from augsearch.config.schema.data import DataSettings
from augsearch.data import no_data
from augsearch.data.arrays import channels_first, from_arrays
from augsearch.data.decode import own_size, planes
from augsearch.data.frames import Frame, framed
from augsearch.data.items import ItemForm
from augsearch.data.readers import dataset_targets
from augsearch.data.readers.clipped import require_unclipped
from augsearch.data.readers.dataset_items import as_numpy, form_and_task
from augsearch.data.readers.unlabelled import without_unlabelled
from augsearch.data.resize import resized
from augsearch.data.source import Source, part_ids, spread
from augsearch.data.targets.choose import asked_for
from augsearch.errors import InputError


def _require_steady(dataset: Any, form: ItemForm) -> None:
    for index in spread(len(dataset), 16) * 2:
        first, again = (as_numpy(form.parts(dataset[index])[0]) for _ in range(2))
        if first.shape != again.shape or first.tobytes() != again.tobytes():
            raise InputError(
                "The Dataset gives a different image each time, so it is already randomly augmented. "
                "Pass it without its random transforms."
            )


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
    def __init__(self, datasets: list[Any], form: ItemForm, channels: str | None) -> None:
        self._places = [(dataset, row) for dataset in datasets for row in range(len(dataset))]
        self._form, self._channels, self.floats = form, channels, False

    def _image(self, index: int) -> Image.Image | np.ndarray:
        dataset, row = self._places[index]
        image = self._form.parts(dataset[row])[0]
        if isinstance(image, Image.Image):
            self.floats |= image.mode == "F"
            return image
        array = channels_first(as_numpy(image)[None], self._channels)[0]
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


def _read(given: dict[int, Any], settings: DataSettings, task: str) -> Source:
    arrays = [isinstance(value, tuple | list) and len(value) == 2 for value in given.values()]
    if all(arrays):
        pairs = {part: (as_numpy(x), as_numpy(y)) for part, (x, y) in given.items()}
        return from_arrays(pairs, settings.channels, task, settings.ignore_index)
    datasets = list(given.values())
    for dataset, is_arrays in zip(datasets, arrays, strict=True):
        indexed = hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")
        if is_arrays or not indexed or isinstance(dataset, np.ndarray | torch.Tensor | str) or not len(dataset):
            raise InputError(
                f"The data must be non-empty Datasets with a length, or (images, labels) pairs of arrays, "
                f"and all of one kind. Got {type(dataset).__name__}."
            )
    form, task = form_and_task([datasets[0][index] for index in spread(len(datasets[0]), 8)], task)
    for dataset in datasets:
        _require_steady(dataset, form)
        probes = [as_numpy(form.parts(dataset[index])[0]) for index in spread(len(dataset), 8)]
        require_unclipped(dataset, probes, settings.max_pixels)
    ids, parts = part_ids({part: len(dataset) for part, dataset in given.items()})
    targets = dataset_targets.targets(datasets, ids, form, task, settings)
    return Source(ids, targets, _DatasetPixels(datasets, form, settings.channels), parts, form=form)


def read(given: dict[int, Any], settings: DataSettings, task: str = "auto") -> Source:
    """`given` holds a Dataset or a pair of arrays for each of the user's splits."""
    return without_unlabelled(_read(given, settings, asked_for(task, settings)), settings.missing_labels)
