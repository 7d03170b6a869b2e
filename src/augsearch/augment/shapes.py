"""Which axes of an image are its height and width."""

import numpy as np
from PIL import Image
from torch import Tensor

from augsearch.augment.conventions import BANDS, COLOUR_CHANNELS, swapped
from augsearch.errors import InputError

AnyImage = Image.Image | np.ndarray | Tensor


def measure(image: AnyImage) -> tuple[int, int, int]:
    """How many images this is, and their height and width."""
    if isinstance(image, Image.Image):
        width, height = image.size
        if not width or not height:
            raise InputError(f"The image is empty: {width}x{height} pixels.")
        return 1, height, width
    shape = tuple(image.shape)
    if not 2 <= len(shape) <= 4 or 0 in shape[-3:]:
        raise _wrong_layout(image)
    if len(shape) == 2:
        return 1, shape[0], shape[1]
    if isinstance(image, Tensor):
        channels, height, width = shape[-3:]
        misplaced = channels > COLOUR_CHANNELS and swapped(channels, height, width)
    else:
        height, width, channels = shape[-3:]
        misplaced = channels > COLOUR_CHANNELS and swapped(channels, width, height)
        if len(shape) == 3 and not _is_one_image(height, width, channels):
            raise InputError(
                f"An array of shape {shape} could be one image (H, W, C), one (C, H, W) or a grey batch (N, H, W). "
                "Pass (N, H, W, C): array[None] for one image, or array[..., None] for a grey batch."
            )
    if misplaced:
        raise _wrong_layout(image)
    return shape[0] if len(shape) == 4 else 1, height, width


def _is_one_image(height: int, width: int, channels: int) -> bool:
    """Whether the last of three axes can be trusted to hold channels, rather than the width of a grey batch."""
    if channels <= COLOUR_CHANNELS:
        return True
    if height == width:
        return channels != width
    return channels <= BANDS and channels < min(height, width)


def _wrong_layout(image: np.ndarray | Tensor) -> InputError:
    kind, layout = ("A tensor", "(C, H, W)") if isinstance(image, Tensor) else ("An array", "(H, W, C)")
    return InputError(f"{kind} must be an image {layout} or a batch of those, not {tuple(image.shape)}.")
