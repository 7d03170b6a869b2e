"""What every format gives."""

from abc import ABC, abstractmethod

import numpy as np
from PIL import Image

ORIENTATION = 0x0112  # the tag, in TIFF and in EXIF


class Stored(ABC):
    """An image in an open file."""

    shape: tuple[int, int, int]  # (C, H, W) before it is turned upright
    alpha = False  # whether the last channel is marked as transparency
    premultiplied = False  # whether the other channels are multiplied by it
    opaque: float | None = None  # the alpha that hides nothing, in formats whose writers mark any fourth band as alpha
    floats = False
    stack = False  # whether it has pages that data.channels can make channels of
    more_frames = False  # whether frames after the first are left out

    def orientation(self) -> int:
        return 1

    def upright_shape(self) -> tuple[int, int, int]:
        channels, height, width = self.shape
        return (channels, width, height) if self.orientation() in (5, 6, 7, 8) else self.shape

    def reduction(self, side: int) -> int:
        """The factor by which `pixels(side)` comes shrunk."""
        return 1

    @abstractmethod
    def pixels(self, side: int) -> Image.Image | np.ndarray:
        """Upright, and as an array (C, H, W). It may come shrunk, to no less than `side` each way."""


def upright(image: np.ndarray, orientation: int) -> np.ndarray:
    """(C, H, W) turned and mirrored as its orientation tag says."""
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(1, 2)
    if orientation in (2, 3, 6, 7):
        image = image[:, :, ::-1]
    if orientation in (3, 4, 7, 8):
        image = image[:, ::-1]
    return image
