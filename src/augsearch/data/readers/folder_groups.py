"""The subfolders of class folders as groups: frames of one video, or scans of one patient, are not independent."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from augsearch.data.readers.folder_layout import Place
from augsearch.data.readers.names import says_only_images
from augsearch.data.readers.walk import Route
from augsearch.data.source import TRAIN, some
from augsearch.errors import InputError

_ENOUGH = 3  # in a class: one for each split


def _inner(folder: Route, place: Place) -> Route:
    return tuple(name.casefold() for name in folder[place.depth :] if not says_only_images(name))


def _depth(inner: list[Route]) -> int | None:
    """The shallowest level at which a class has enough subfolders."""
    levels = range(1, max(map(len, inner)) + 1)
    return next((level for level in levels if len({route[:level] for route in inner}) >= _ENOUGH), None)


def _keys(places: Mapping[Route, Place]) -> tuple[dict[Route, tuple[int, Route]], list[str]]:
    """The group of each folder that is in one, and the classes with too few subfolders."""
    inner = {folder: route for folder, place in places.items() if (route := _inner(folder, place))}
    trained = defaultdict(list)
    for folder, route in inner.items():
        if places[folder].part == TRAIN:
            trained[places[folder].label].append(route)
    depths = {label: _depth(routes) for label, routes in trained.items()}
    # A name counts across classes, since one patient or video may have images of several.
    keys = {
        folder: (places[folder].part, route[:depth])
        for folder, route in inner.items()
        if (depth := depths.get(places[folder].label))
    }
    return keys, sorted(label for label, depth in depths.items() if not depth)


def groups(
    root: Path, places: Mapping[Route, Place], folders: list[Route], setting: str
) -> tuple[np.ndarray | None, list[str]]:
    """The group of each image, given its folder, and notes. An image in no subfolder is a group by itself."""
    keys, too_few = _keys(places)
    if setting == "pooled" and not keys and not too_few:
        raise InputError(f"data.subfolders=pooled, but the class folders in {root} have no subfolders. Remove it.")
    if setting == "pooled":
        return None, []
    notes = []
    if too_few:
        notes.append(
            f"The subfolders of {some(too_few)} are not kept together: a class needs {_ENOUGH} to be split by them"
        )
    if not keys:
        return None, notes
    numbers = {key: number for number, key in enumerate(sorted(set(keys.values())))}
    notes.append(
        f"Grouped the images by {len(numbers):,} subfolders, such as {'/'.join(min(keys))}, since those in one are "
        "likely related: each stays on one side of a split. data.subfolders=pooled turns this off"
    )
    if shared := sorted("/".join(route) for part, route in numbers if part != TRAIN and (TRAIN, route) in numbers):
        notes.append(f"Training and held-out folders both have subfolders named {some(shared)}. Check that they differ")
    own = [numbers[keys[folder]] if folder in keys else len(numbers) + index for index, folder in enumerate(folders)]
    return np.unique(own, return_inverse=True)[1], notes
