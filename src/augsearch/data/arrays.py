"""Pixels that are already in arrays."""

import hashlib
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
from PIL import Image

from augsearch.data import no_data
from augsearch.data.frames import Frame, Size, framed
from augsearch.data.source import Source, encode, flat_labels, part_ids
from augsearch.errors import InputError

_MOST_GUESSED_CHANNELS = 16


def digest(image: np.ndarray) -> bytes:
    return hashlib.sha1(np.ascontiguousarray(image).data, usedforsecurity=False).digest()


def _bilinear(image: np.ndarray, size: Size) -> np.ndarray:
    planes = (Image.fromarray(plane).resize(size[::-1], Image.Resampling.BILINEAR) for plane in image)
    return np.stack([np.asarray(plane) for plane in planes])


def _float32(image: np.ndarray) -> np.ndarray:
    if image.dtype.kind == "f" and image.itemsize > 4 and np.isfinite(image).all():
        image = image.clip(no_data.MARK, -no_data.MARK)  # the lowest float64 is a usual no-data value
    return image.astype(np.float32, order="C")


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """(C, H, W) at another size, as uint8 or else float32. No-data values are not blended with their neighbours."""
    if image.dtype == np.uint8:
        return image if image.shape[1:] == size else _bilinear(image, size)
    image = _float32(image)
    if image.shape[1:] == size:
        return image
    fills = no_data.values_in([image], most=4096)
    if not fills:
        return _bilinear(image, size)
    valid = ~np.isin(image, fills)
    weights = _bilinear(valid.astype(np.float32), size)
    means = _bilinear(np.where(valid, image, 0), size) / np.maximum(weights, 0.5)
    return np.where(weights >= 0.5, means, np.float32(fills[0]))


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


def from_arrays(pairs: dict[int, tuple[np.ndarray, np.ndarray]], channels: str | None = None) -> Source:
    """From (images, labels) for each of the user's splits."""
    arrays, labels = [], []
    for images, targets in pairs.values():
        arrays.append(channels_first(np.asarray(images), channels))
        labels.append(flat_labels(targets))
        if len(arrays[-1]) != len(labels[-1]):
            raise InputError(f"There are {len(arrays[-1])} images but {len(labels[-1])} labels.")
        if arrays[-1].dtype.kind == "f" and not np.isfinite([arrays[-1].min(), arrays[-1].max()]).all():
            raise InputError("The images contain NaN or infinity. Fill or remove those values.")
    if len({array.dtype.kind == "f" for array in arrays}) > 1:
        raise InputError("Some splits hold floats and others whole numbers. Give all of them one type.")
    ids, parts = part_ids({part: len(array) for part, array in zip(pairs, arrays, strict=True)})
    return Source(ids, *encode(np.concatenate(labels)), ArrayPixels(arrays), parts)
