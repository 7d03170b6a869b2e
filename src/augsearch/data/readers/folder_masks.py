"""Segmentation masks among the images of a folder."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from augsearch.data.decode import Options, as_array, opened, own_limit
from augsearch.data.file_sample import unless_unreadable
from augsearch.data.readers.names import says_masks, says_only_images, words
from augsearch.data.readers.walk import Route
from augsearch.data.source import spread

ENDING = re.compile(r"[ _.-](masks?|gt|seg|segmentation|labels?|labelids|anno?)([ _-]?\d+)?$")  # as in `7_mask.png`
_NEGATIONS = {"no", "non", "not", "without"}


def _stem(name: str) -> str:
    return name.rpartition(".")[0].casefold()


def _key(name: str) -> str:
    """What an image's name and its mask's have in common."""
    stem = _stem(name)
    return " ".join(re.findall(r"\d+", stem)) or ENDING.sub("", stem)


def beside_images(names: list[str]) -> set[str]:
    """The files of one folder that are named after another, as `7_mask.png` is after `7.png`."""
    stems = {name: _stem(name) for name in names}
    images = set(stems.values())
    return {name for name, stem in stems.items() if (end := ENDING.search(stem)) and stem[: end.start()] in images}


class _Look(NamedTuple):
    """Of a sample of a folder's images."""

    values: int  # the most different values in one
    evenness: float  # the least share of pixels that equal their neighbour

    @property
    def like_masks(self) -> bool:
        """JPEG adds values along a mask's edges, but leaves its regions even."""
        return self.values > 1 and (self.values <= 32 or self.evenness > 0.7)


class Finder:
    """Finds folders of masks, from the names of the images in each folder."""

    def __init__(self, root: Path, files: Mapping[Route, list[str]], options: Options) -> None:
        self._root, self._options = root, options
        self._below: dict[Route, list[Route]] = defaultdict(list)  # the folders with images, at or below each folder
        self._files = files
        for folder in files:
            for depth in range(1, len(folder) + 1):
                self._below[folder[:depth]].append(folder)

    def _routes(self, folder: Route) -> list[Route]:
        return [(*inner, name) for inner in self._below[folder] for name in self._files[inner]]

    def _look(self, folder: Route) -> _Look:
        routes, planes = sorted(self._routes(folder)), []
        for path in (self._root.joinpath(*routes[index]) for index in spread(len(routes), 3)):
            with own_limit(), unless_unreadable(), opened(path, self._options) as stored:
                planes.append(as_array(stored.pixels(256))[0])
        values = max((len(np.unique(plane)) for plane in planes), default=0)
        return _Look(values, min((np.mean(plane[:, 1:] == plane[:, :-1]) for plane in planes), default=0))

    def _named_alike(self, images: Route, masks: Route) -> bool:
        image_keys, mask_keys = ({_key(route[-1]) for route in self._routes(folder)} for folder in (images, masks))
        return len(image_keys & mask_keys) >= 0.8 * min(len(image_keys), len(mask_keys))

    def _is_pair(self, images: Route, masks: Route, alone: bool) -> bool:
        """`alone` is whether the two have no other folder beside them."""
        named = says_masks(masks[-1]) and not says_masks(images[-1]) and not _NEGATIONS & set(words(masks[-1]))
        if named and says_only_images(images[-1]):
            return True
        # Classes may be called `mask` and `face` and number their files alike, so the pixels decide.
        if not (named or alone) or not self._named_alike(images, masks):
            return False
        mask = self._look(masks)
        if not mask.like_masks:
            return False
        image = self._look(images)
        # With no name to go by, it takes a stark contrast: digits on a plain ground are even too.
        return not image.like_masks if named else mask.values <= 32 and image.values > 64 and image.evenness < 0.5

    def folders(self) -> dict[Route, Route]:
        """Each folder of masks, with the folder of their images."""
        siblings: dict[Route, list[Route]] = defaultdict(list)
        for folder in sorted(self._below):
            siblings[folder[:-1]].append(folder)
        found: dict[Route, Route] = {}
        for parent, group in siblings.items():
            alone = len(group) == 2 and len(parent) <= 1
            named = [folder for folder in group if says_masks(folder[-1])]
            pairs = permutations(group) if alone else ((images, masks) for masks in named for images in group)
            for images, masks in pairs:
                if masks not in found and self._is_pair(images, masks, alone):
                    found[masks] = images
        return found
