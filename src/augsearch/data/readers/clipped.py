"""Datasets that turn deep images into 8 bits by cutting their values off, as Pillow's convert("RGB") does."""

from pathlib import Path
from typing import Any

import numpy as np

from augsearch.data.decode import Options, as_array, opened, own_limit
from augsearch.data.file_sample import unless_unreadable
from augsearch.data.source import spread
from augsearch.errors import InputError


def _pillow_files(dataset: Any) -> list[Path]:
    """Some of its files, if it is an ImageFolder with the usual loader."""
    while not hasattr(dataset, "samples") and hasattr(dataset, "indices") and hasattr(dataset, "dataset"):
        dataset = dataset.dataset
    if getattr(getattr(dataset, "loader", None), "__module__", "") != "torchvision.datasets.folder":
        return []
    samples = getattr(dataset, "samples", [])
    return [Path(samples[index][0]) for index in spread(len(samples), 4)]


def _is_spoiled(values: np.ndarray, floats: bool) -> bool:
    """Pillow clips deep grey at 255, drops fractions, and keeps the upper 8 bits of deep colour."""
    if values.dtype == np.uint8:
        return False
    if len(values) >= 3:
        return bool(values[:3].max() < 32 * 256)
    return bool(values.max() > 255 or values.min() < 0 or (floats and values.max() < 32))


def _nearly_all_white(images: list[np.ndarray]) -> bool:
    """A drawing may be as white, but then its other pixels are mostly ink."""
    if any(image.dtype.kind not in "uif" for image in images):
        return False
    values = np.concatenate([image.ravel() for image in images])
    white = values.max()
    rest = values[values < white]
    return white in (1, 255) and len(rest) < len(values) / 100 and np.sum(rest < white / 8) <= len(rest) / 4


def require_unclipped(dataset: Any, images: list[np.ndarray], max_pixels: int) -> None:
    """`images` are a few of those that the Dataset gives."""
    spoiled = []
    for path in _pillow_files(dataset):
        with own_limit(), unless_unreadable(), opened(path, Options(max_pixels)) as stored:
            spoiled.append(_is_spoiled(as_array(stored.pixels(1)), stored.floats))
    if sum(spoiled) > len(spoiled) / 2:
        cause = "its files are 16-bit or float, and ImageFolder's loader clips them to 8 bits"
    elif _nearly_all_white(images):
        cause = 'over 99% of their pixels are white, as when convert("RGB") or convert("L") clips 16-bit files'
    else:
        return
    raise InputError(
        f"The Dataset's images have lost nearly all their levels: {cause}. "
        "Use data=folder, which reads every depth, or give the images unconverted."
    )
