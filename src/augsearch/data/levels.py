"""Decoded images to one uint8 array: a common number of channels, and one scale for deep images."""

from collections.abc import Mapping, Sequence

import numpy as np

from augsearch.data import no_data
from augsearch.data.source import spread
from augsearch.errors import InputError
from augsearch.policy.scale import Scale


def fit_scale(train: Sequence[np.ndarray], floats: bool) -> Scale | None:
    deep = [image for image in train if image.dtype != np.uint8]
    if not deep:
        return None
    if fills := no_data.values_in(deep, most=10**6):
        measured = [image[~np.isin(image, fills)] for image in deep]
        deep = [values for values in measured if values.size] or deep
    low, high = min(float(image.min()) for image in deep), max(float(image.max()) for image in deep)
    if not low < high:
        raise InputError(f"Every pixel of the training images is {low:g}. Check how they were saved.")
    # Floats that are 8-bit images in another type become those images again.
    for white in (1, 255):
        if floats and low >= 0 and white / 2 < high <= white:
            return Scale(0, white, floats)
    # A few hot or dead pixels must not flatten everything else.
    inner = np.quantile(no_data.sample_of(deep, most=10**7), [1e-4, 1 - 1e-4])
    reach = inner[1] - inner[0]
    if reach > 0:
        low, high = max(low, float(inner[0] - reach / 2)), min(high, float(inner[1] + reach / 2))
    return Scale(low, high, floats)


def common_channels(images: Sequence[np.ndarray]) -> int:
    counts = {len(image) for image in images}
    if len(counts - {1}) > 1:
        raise InputError(
            f"The images have different numbers of channels: {sorted(counts)}. Give all the same, or set data.alpha."
        )
    return max(counts)


def _scaled(values: np.ndarray, scale: Scale) -> np.ndarray:
    inside = values.clip(scale.low, scale.high)  # first, since a no-data value would overflow
    return np.rint((inside - scale.low) * (255 / (scale.high - scale.low))).clip(0, 255)


def stacked(images: Sequence[np.ndarray], channels: int, scale: Scale | None) -> np.ndarray:
    result = np.empty((len(images), channels, *images[0].shape[1:]), np.uint8)
    for target, image in zip(result, images, strict=True):
        if image.dtype == np.uint8:
            target[:] = image
        elif scale is None:
            raise InputError("Some held-out images are 16-bit or float, but no training image is. Use one depth.")
        else:
            target[:] = _scaled(image, scale)
    return result


def _distinct(images: Sequence[np.ndarray], scale: Scale | None) -> tuple[np.ndarray, np.ndarray]:
    """The different values in a sample of a split, in order, and the level that each becomes."""
    sample = [images[index] for index in spread(len(images))]
    deep = [image for image in sample if image.dtype != np.uint8]
    values = np.unique(no_data.sample_of(deep or sample, most=200_000))
    return values, _scaled(values, scale) if deep and scale else values


def require_levels(splits: Mapping[str, Sequence[np.ndarray]], scale: Scale | None) -> None:
    """Stops if a split, named by its key, has hardly any of the 256 levels left."""
    found = {name: _distinct(images, scale) for name, images in splits.items()}
    # Each value counts once, so that a plain background does not look like a loss.
    spans = {name: np.ptp(np.quantile(levels, [0.05, 0.95])) for name, (_, levels) in found.items()}
    widest = max(spans, key=lambda name: spans[name])
    ranges = {name: f"{values[0]:.4g} to {values[-1]:.4g}" for name, (values, _) in found.items()}
    for name, (values, levels) in found.items():
        if spans[name] <= 16 and spans[name] < spans[widest] / 10:
            raise InputError(
                f"The {name} images have lost nearly all their levels: their values run from {ranges[name]}, "
                f"but those of the {widest} images from {ranges[widest]}. Save every split in the same units."
            )
        if len(values) > 64 and len(np.unique(levels)) <= 8:
            raise InputError(
                f"The {name} images have lost nearly all their levels: their values run from {ranges[name]}, "
                "but lie in a few narrow bands. Replace the outlying values, or save all images in the same units."
            )
