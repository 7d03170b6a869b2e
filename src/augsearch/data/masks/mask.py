"""One mask with the values that it was stored with, and a short account of them."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from augsearch.data.decode import as_array
from augsearch.data.frames import Size
from augsearch.errors import InputError


class Mask(NamedTuple):
    name: str
    values: np.ndarray  # (H, W)
    coloured: bool = False  # whether the values are colours, as 0xRRGGBB
    palette: np.ndarray | None = None  # the colour of each value, where they are a palette's indices
    lossy: bool = False


class Contents(NamedTuple):
    name: str
    values: np.ndarray  # each once, in order
    pixels: np.ndarray  # how many have each
    solid: np.ndarray  # whether each fills 3x3 pixels somewhere, which the shades of a blurred edge do not
    coloured: bool
    palette: np.ndarray | None  # the colour of each
    lossy: bool


def packed(red_green_blue: np.ndarray) -> np.ndarray:
    red, green, blue = red_green_blue.astype(np.int32)
    return red << 16 | green << 8 | blue


def _without_alpha(planes: np.ndarray) -> np.ndarray:
    """What is clear counts as black. If the strokes are black too, the alpha is the mask."""
    colours, alpha = planes[:-1], planes[-1:]
    visible = np.where(alpha > 0, colours, 0)
    return visible if visible.any() or alpha.all() else alpha


def _plain(name: str, values: np.ndarray) -> Mask:
    if values.dtype.kind != "f":
        return Mask(name, values.astype(np.uint8) if values.dtype == bool else values)
    if not np.isfinite(values).all():
        raise InputError(f"The mask {name} contains NaN or infinity. Give those pixels the value of data.ignore_index.")
    if (values == values.round()).all():
        return Mask(name, values)
    if values.min() < 0 or values.max() > 1:
        raise InputError(f"The mask {name} holds fractions, as if it was interpolated. Resize masks by nearest pixel.")
    return Mask(name, np.rint(values * 255.0) / 255)  # 8-bit levels, as ToTensor leaves them


def from_planes(name: str, planes: np.ndarray, alpha: bool = False) -> Mask:
    """From (C, H, W): one plane, equal planes, one for each class, or colours."""
    if alpha:
        planes = _without_alpha(planes)
    if (planes == planes[0]).all():
        return _plain(name, planes[0])
    if planes.max() == 1 and np.isin(planes, (0, 1)).all() and (planes.sum(0) == 1).all():
        return Mask(name, planes.argmax(0))
    if len(planes) == 3 and planes.dtype.kind in "iu" and planes.min() >= 0 and 1 < planes.max() <= 255:
        return Mask(name, packed(planes), coloured=True)
    raise InputError(
        f"The mask {name} has {len(planes)} planes that are neither colours nor one-hot. "
        "Give each pixel the number of its one class."
    )


def from_picture(name: str, image: Image.Image) -> Mask:
    if image.mode == "P":
        entries = np.array(image.getpalette() or [], np.uint8).reshape(-1, 3)
        palette = np.pad(entries, ((0, 256 - len(entries)), (0, 0))).T
        if not (palette == palette[0]).all():
            return Mask(name, np.asarray(image), palette=packed(palette))
        return Mask(name, palette[0][np.asarray(image)] if palette.any() else np.asarray(image))
    if image.mode == "1":
        image = image.convert("L")
    return from_planes(name, as_array(image), image.mode in ("LA", "RGBA"))


def from_array(name: str, array: np.ndarray, size: Size) -> Mask:
    """Its planes may be first, last or absent: `size`, which is its image's, tells."""
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3):
        raise InputError(
            f"task=segmentation needs a mask (H, W) for each image, but the target {name} is {array.dtype} "
            f"{array.shape}."
        )
    if array.ndim == 2:
        return from_planes(name, array[None])
    last = array.shape[1:] != size and (array.shape[:2] == size or array.shape[2] < array.shape[0])
    return from_planes(name, array.transpose(2, 0, 1) if last else array)


def fitting(mask: Mask, size: Size) -> Mask:
    """The mask, if it has its image's size."""
    height, width = mask.values.shape
    if (height, width) != size:
        raise InputError(
            f"The mask {mask.name} has {width}x{height} pixels, but its image has {size[1]}x{size[0]}. "
            "Give both the same size."
        )
    return mask


def _tally(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique with counts, but it sorts only one value of each run, of which a mask has few."""
    flat = values.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1])[: len(flat)])
    found, kinds = np.unique(flat[starts], return_inverse=True)
    return found, np.bincount(kinds, np.diff(starts, append=len(flat)))


def contents(mask: Mask) -> Contents:
    values, pixels = _tally(mask.values)
    centres = mask.values[1:-1, 1:-1]
    height, width = centres.shape
    even = np.ones(centres.shape, bool)
    for down, across in np.ndindex(3, 3):
        even &= mask.values[down : down + height, across : across + width] == centres
    solid = np.isin(values, _tally(centres[even])[0])
    palette = None if mask.palette is None else mask.palette[values]
    return Contents(mask.name, values, pixels, solid, mask.coloured, palette, mask.lossy)
