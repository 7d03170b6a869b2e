"""The ways to bring an image to a size: squeezing all of it in, or cropping its centre."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Size = tuple[int, int]


class Cropped(NamedTuple):
    size: Size


Frame = Size | Cropped  # a plain size squeezes


def size_of(frame: Frame) -> Size:
    return frame.size if isinstance(frame, Cropped) else frame


def scaled(size: Size, factor: float) -> Size:
    """With no side so short that a net could not take it."""
    return max(4, round(size[0] * factor)), max(4, round(size[1] * factor))


def framed(resize: Callable[[Size], np.ndarray], own: Size, frame: Frame) -> np.ndarray:
    """`resize` gives an image, whose own size is `own`, as (C, *size). Crops are rounded as torchvision's are."""
    if not isinstance(frame, Cropped):
        return resize(frame)
    height, width = frame.size
    covering = max(height, width * own[0] // own[1]), max(width, height * own[1] // own[0])
    top, left = round((covering[0] - height) / 2), round((covering[1] - width) / 2)
    return resize(covering)[:, top : top + height, left : left + width]


def nearest(values: np.ndarray, size: Size) -> np.ndarray:
    """(..., H, W) at another size, with no values in between. Pixels' centres align as in a resized image."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(size, values.shape[-2:], strict=True)
    )
    return values[..., rows[:, None], columns]
