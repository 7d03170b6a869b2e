"""Decoded images to one uint8 array: a common number of channels, and one scale for deep images."""

from collections.abc import Sequence

import numpy as np

from augsearch.errors import InputError
from augsearch.policy.scale import Scale


def fit_scale(train: Sequence[np.ndarray], floats: bool) -> Scale | None:
    deep = [image for image in train if image.dtype != np.uint8]
    if not deep:
        return None
    low, high = min(float(image.min()) for image in deep), max(float(image.max()) for image in deep)
    if not low < high:
        raise InputError(f"Every pixel of the training images is {low:g}. Check how they were saved.")
    # Floats that are 8-bit images in another type become those images again.
    for white in (1, 255):
        if floats and low >= 0 and white / 2 < high <= white:
            return Scale(0, white, floats)
    # A few hot or dead pixels must not flatten everything else.
    stride = 1 + len(deep) * deep[0].size // 10**7
    inner = np.quantile(np.concatenate([image.ravel()[::stride] for image in deep]), [1e-4, 1 - 1e-4])
    reach = inner[1] - inner[0]
    if reach > 0:
        low, high = max(low, float(inner[0] - reach / 2)), min(high, float(inner[1] + reach / 2))
    return Scale(low, high, floats)


def common_channels(images: Sequence[np.ndarray]) -> int:
    counts = {len(image) for image in images}
    if len(counts - {1}) > 1:
        raise InputError(f"The images have different numbers of channels: {sorted(counts)}.")
    return max(counts)


def stacked(images: Sequence[np.ndarray], channels: int, scale: Scale | None) -> np.ndarray:
    result = np.empty((len(images), channels, *images[0].shape[1:]), np.uint8)
    for target, image in zip(result, images, strict=True):
        if image.dtype == np.uint8:
            target[:] = image
        elif scale is None:
            raise InputError("Some held-out images are 16-bit or float, but no training image is. Use one depth.")
        else:
            target[:] = np.rint((image - scale.low) * (255 / (scale.high - scale.low))).clip(0, 255)
    return result
