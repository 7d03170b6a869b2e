"""Into the planes of bytes that the kernels work on, and back. NumPy's strided copy is not vectorised."""

import numpy as np

from augsearch.augment.lean import kernel, part
from augsearch.augment.pointers import Pointer, at, start


@part
def _colours(planes: np.ndarray, image: int) -> tuple[Pointer, Pointer, Pointer, int]:
    """An image's red, green and blue, and how many pixels it has."""
    _, _, height, width = planes.shape
    area = height * width
    red = at(start(planes), 3 * image * area)
    return red, at(red, area), at(red, 2 * area), area


@kernel
def split_rgb(pixels: np.ndarray, planes: np.ndarray) -> None:
    """From (N, H, W, 3) to (N, 3, H, W)."""
    for image in range(len(planes)):
        red, green, blue, area = _colours(planes, image)
        source = at(start(pixels), 3 * image * area)
        for i in range(area):
            red[i], green[i], blue[i] = source[3 * i], source[3 * i + 1], source[3 * i + 2]


@kernel
def join_rgb(planes: np.ndarray, pixels: np.ndarray) -> None:
    for image in range(len(planes)):
        red, green, blue, area = _colours(planes, image)
        target = at(start(pixels), 3 * image * area)
        for i in range(area):
            target[3 * i], target[3 * i + 1], target[3 * i + 2] = red[i], green[i], blue[i]


@part
def split_run(words: Pointer, count: int, red: Pointer, green: Pointer, blue: Pointer) -> None:
    for i in range(count):
        word = words[i]
        red[i], green[i], blue[i] = word, word >> 8, word >> 16


@kernel
def split_words(words: np.ndarray, planes: np.ndarray) -> None:
    """One image from Pillow's own layout: a uint32 for each pixel."""
    red, green, blue, area = _colours(planes, 0)
    split_run(start(words), area, red, green, blue)


@kernel
def join_words(planes: np.ndarray, words: np.ndarray) -> None:
    red, green, blue, area = _colours(planes, 0)
    target = start(words)
    for i in range(area):
        target[i] = red[i] | green[i] << 8 | blue[i] << 16 | 0xFF000000


@kernel
def low_bytes(values: np.ndarray, result: np.ndarray) -> tuple[int, int]:
    """Takes the lowest byte of each integer, and returns the least and the greatest integer from the same pass."""
    source, target = start(values), start(result)
    lowest = highest = source[0]
    for i in range(values.size):
        value = source[i]
        lowest, highest, target[i] = min(lowest, value), max(highest, value), value
    return lowest, highest


@kernel
def from_low_bytes(small: np.ndarray, lowest: int, result: np.ndarray) -> None:
    """The integers from `lowest` to `lowest + 255` that end in these bytes."""
    source, target = start(small), start(result)
    for i in range(small.size):
        target[i] = lowest + np.uint8(source[i] - lowest)
