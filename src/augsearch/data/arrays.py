"""Images and targets that are already in arrays."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from augsearch.config.schema.data import Ignored
from augsearch.data.frames import Frame, framed
from augsearch.data.masks.mask import Mask, fitting, from_array
from augsearch.data.resize import resized
from augsearch.data.signatures import digest
from augsearch.data.source import Source, part_ids
from augsearch.data.targets.base import Targets
from augsearch.data.targets.choose import NEEDS_A_DATASET, from_values, is_plane
from augsearch.data.targets.masks import Masks
from augsearch.errors import InputError

_MOST_GUESSED_CHANNELS = 16


def channels_first(images: np.ndarray, channels: str | None) -> np.ndarray:
    """A view (N, C, H, W) of images whose channels are first, last or absent."""
    if images.dtype.kind not in "biuf":
        raise InputError(f"The images must be an array of numbers, not of {images.dtype}.")
    if images.ndim not in (3, 4) or not images.size:
        raise InputError(
            f"The images have shape {images.shape}, but must be (N, H, W), (N, H, W, C) or (N, C, H, W). "
            "Reshape flat rows, and take 2D slices of volumes."
        )
    if images.ndim == 3:
        return images[:, None]

    def could_be(count: int, *sides: int) -> bool:
        return count < min(sides) if count <= 4 else count <= min(_MOST_GUESSED_CHANNELS, min(sides) // 2)

    _, a, b, c = images.shape
    first, last = could_be(a, b, c), could_be(c, a, b)
    if channels is None and first == last:
        raise InputError(
            f"The axes of images shaped {images.shape} are ambiguous. Volumes are not supported; if one axis "
            "holds channels, say which with data.channels=first or data.channels=last."
        )
    return images if (channels == "first" if channels else first) else images.transpose(0, 3, 1, 2)


class ArrayPixels:
    def __init__(self, arrays: list[np.ndarray]) -> None:
        self._arrays = arrays
        self._starts = np.cumsum([0, *map(len, arrays)])
        self.floats = any(array.dtype.kind == "f" for array in arrays)
        # Wider integers that hold 8-bit levels are common, and need no scale. uint16 always gets one.
        self._eight_bit = all(
            array.dtype == np.uint8 or (array.dtype.kind == "i" and array.min() >= 0 and 1 < array.max() <= 255)
            for array in arrays
        )

    def shapes(self) -> list[tuple[int, int, int]]:
        return [array.shape[1:] for array in self._arrays]

    def identities(self) -> Sequence[Hashable]:
        return [digest(image) for array in self._arrays for image in array]

    def read(self, indices: np.ndarray, frames: Sequence[Frame]) -> list[list[np.ndarray] | str]:
        owners = np.searchsorted(self._starts, indices, side="right") - 1
        images = (self._arrays[owner][row] for owner, row in zip(owners, indices - self._starts[owners], strict=True))
        levels = (np.asarray(image, np.uint8) if self._eight_bit else image for image in images)
        return [[framed(partial(resized, image), image.shape[1:], frame) for frame in frames] for image in levels]


def _masks(images: list[np.ndarray], masks: list[np.ndarray], ids: list[Any], ignored: Ignored) -> Masks:
    pairs = [(mask, own.shape[2:]) for own, array in zip(images, masks, strict=True) for mask in array]

    def read(rows: list[int]) -> Iterator[Mask]:
        for row in rows:
            mask, size = pairs[row]
            yield fitting(from_array(f"of image {ids[row]}", np.asarray(mask), size), size)

    return Masks(read, len(pairs), ignored)


def from_arrays(
    pairs: dict[int, tuple[np.ndarray, np.ndarray]],
    channels: str | None = None,
    task: str = "auto",
    ignored: Ignored = None,
    names: list[str] | None = None,
) -> Source:
    """From (images, targets) for each of the user's splits. `names` are those of the classes or columns, if any."""
    if task == "other":
        raise InputError(NEEDS_A_DATASET)
    images = [channels_first(np.asarray(own), channels) for own, _ in pairs.values()]
    labels = [np.atleast_1d(own) for _, own in pairs.values()]
    for array, own in zip(images, labels, strict=True):
        if len(array) != len(own):
            raise InputError(f"There are {len(array)} images but {len(own)} labels.")
        if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
            raise InputError("The images contain NaN or infinity. Fill or remove those values.")
    if len({array.dtype.kind == "f" for array in images}) > 1:
        raise InputError("Some splits hold floats and others whole numbers. Give all of them one type.")
    ids, parts = part_ids({part: len(array) for part, array in zip(pairs, images, strict=True)})
    targets: Targets
    if task == "segmentation" or (task == "auto" and is_plane(labels[0].shape[1:])):
        targets = _masks(images, labels, ids, ignored)
    else:
        targets = from_values(labels, task, [names] * len(labels))
    return Source(ids, targets, ArrayPixels(images), parts)
