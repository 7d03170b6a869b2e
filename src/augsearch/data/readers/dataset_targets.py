"""The targets of torch Datasets, one for each of the user's splits."""

from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
from PIL import Image
from torch.utils.data import Subset

from augsearch.config.schema.data import DataSettings
from augsearch.data.arrays import channels_first
from augsearch.data.decode import own_size
from augsearch.data.frames import Size
from augsearch.data.items import ItemForm
from augsearch.data.masks.mask import Mask, fitting, from_array, from_picture
from augsearch.data.readers.dataset_items import as_numpy
from augsearch.data.source import spread
from augsearch.data.targets.base import Targets
from augsearch.data.targets.choose import from_values
from augsearch.data.targets.masks import Masks
from augsearch.data.targets.multilabel import Labels
from augsearch.errors import InputError


def _listed_targets(dataset: Any) -> Any:
    if isinstance(dataset, Subset):
        whole = _listed_targets(dataset.dataset)
        return None if whole is None else [whole[index] for index in dataset.indices]
    targets = getattr(dataset, "targets", None)
    sound = isinstance(targets, Sized) and len(targets) == len(dataset)
    return targets if sound and not getattr(dataset, "target_transform", None) else None


def _class_names(dataset: Any) -> list[str] | None:
    """The names that its labels index, if it has any."""
    if isinstance(dataset, Subset):
        return _class_names(dataset.dataset)
    names = None if getattr(dataset, "target_transform", None) else getattr(dataset, "classes", None)
    return [str(name) for name in names] if isinstance(names, list | tuple) else None


def _values(dataset: Any, form: ItemForm) -> list[np.ndarray]:
    """From `targets` where that agrees with the items, which saves decoding every image."""

    def own(index: int) -> np.ndarray:
        target = form.parts(dataset[index])[1]
        try:
            return as_numpy(sorted(target) if isinstance(target, set | frozenset) else target).copy()
        except ValueError:  # ragged
            return np.array(None)

    listed = _listed_targets(dataset)
    if listed is not None and all(np.array_equal(as_numpy(listed[i]), own(i)) for i in spread(len(dataset), 16)):
        return [as_numpy(target) for target in listed]
    return [own(index) for index in range(len(dataset))]


def _from_lists(values: list[list[np.ndarray]], names: list[list[str] | None]) -> Labels:
    """Each image has the names or the indices of its labels."""
    lists = []
    for own, classes in zip(values, names, strict=True):
        for target in own:
            labels = target.ravel().tolist()
            indexed = classes and all(isinstance(label, int) and 0 <= label < len(classes) for label in labels)
            lists.append([classes[label] if classes and indexed else str(label) for label in labels])
    return Labels.from_lists(lists)


def _labels_or_numbers(datasets: list[Any], form: ItemForm, task: str) -> Targets:
    values = [_values(dataset, form) for dataset in datasets]
    names = [_class_names(dataset) for dataset in datasets]
    every = [target for own in values for target in own]
    if any(target.dtype == object for target in every):
        raise InputError("The Dataset's targets are not labels or numbers. For your own module, set task=other.")
    ragged = any(len({target.shape for target in own}) > 1 for own in values)
    texts = any(target.dtype.kind == "U" for target in every)
    if task == "multilabel" and (ragged or texts) and all(target.ndim <= 1 for target in every):
        return _from_lists(values, names)
    if ragged:
        raise InputError(
            "The Dataset's targets differ in length. If they list each image's labels, set task=multilabel; "
            "for your own module, set task=other."
        )
    return from_values([np.array(own) for own in values], task, names)


def targets(datasets: list[Any], ids: list[Any], form: ItemForm, task: str, settings: DataSettings) -> Targets:
    places = [(dataset, row) for dataset in datasets for row in range(len(dataset))]

    def read(index: int) -> tuple[str, Size, Any]:
        dataset, row = places[index]
        image, target = form.parts(dataset[row])
        if not isinstance(image, Image.Image):
            image = channels_first(as_numpy(image)[None], settings.channels)[0]
        return str(ids[index]), own_size(image), target

    def masks(indices: list[int]) -> Iterator[Mask]:
        for image, size, target in map(read, indices):
            name = f"of image {image}"
            is_picture = isinstance(target, Image.Image)
            mask = from_picture(name, target) if is_picture else from_array(name, as_numpy(target).copy(), size)
            yield fitting(mask, size)

    if task == "segmentation":
        return Masks(masks, len(places), settings.ignore_index)
    if task == "other":
        from augsearch.data.targets.other import Other  # late, since torchvision is slow to load

        return Other(read, len(places))
    return _labels_or_numbers(datasets, form, task)
