"""An array of any depth at another size."""

import numpy as np
from PIL import Image

from augsearch.data import no_data
from augsearch.data.frames import Size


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
