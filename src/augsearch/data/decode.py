"""One image file to an array."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from augsearch.data.formats.base import Stored
from augsearch.data.formats.dicom import Dicom
from augsearch.data.formats.pictures import picture
from augsearch.data.frames import Frame, Size, framed, size_of
from augsearch.data.resize import resized
from augsearch.errors import InputError

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".gif", ".avif", ".ppm", ".pgm"}
    | {".tif", ".tiff", ".dcm", ".dicom"}
)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Options(NamedTuple):
    max_pixels: int
    channels: str | None = None  # which axis of a TIFF stack holds them
    keep_alpha: bool = False  # as a channel like the others


def is_image(name: str) -> bool:
    _, dot, suffix = name.rpartition(".")
    return (dot + suffix).lower() in SUFFIXES


@contextmanager
def own_limit() -> Iterator[None]:
    """data.max_pixels takes the place of Pillow's limit, and the decoders' warnings about odd files are noise."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("tifffile", "pydicom", "imagecodecs"))}
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit
        for logger, level in loggers.items():
            logger.setLevel(level)


def _stored(file: IO[bytes], channels: str | None) -> Stored:
    start = file.read(132)
    file.seek(0)
    if start[128:] == b"DICM":  # first, since the bytes before it may be a TIFF header
        return Dicom(file)
    if start.startswith(_TIFF_STARTS):
        from augsearch.data.formats.tiff import tiff

        return tiff(file, channels)
    return picture(file)


@contextmanager
def opened(path: Path, options: Options) -> Iterator[Stored]:
    """Reads the header alone."""
    with path.open("rb") as file:
        stored = _stored(file, options.channels)
        channels, height, width = stored.shape
        if height * width * max(channels, 4) > options.max_pixels * 4:  # every four channels count as an image
            planes = f" in each of {channels} planes" if channels > 4 else ""
            raise InputError(
                f"{path} has {width}x{height} pixels{planes}, above the limit of {options.max_pixels:,}. "
                "Shrink it, or raise data.max_pixels."
            )
        yield stored


def why_unreadable(error: Exception) -> str:
    if isinstance(error, Image.UnidentifiedImageError):
        return "not an image in a supported format"
    return getattr(error, "strerror", None) or " ".join(str(error).split())


def as_array(image: Image.Image | np.ndarray) -> np.ndarray:
    """(C, H, W), with every channel as it is."""
    return image if isinstance(image, np.ndarray) else np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def own_size(image: Image.Image | np.ndarray) -> Size:
    return (image.shape[1], image.shape[2]) if isinstance(image, np.ndarray) else (image.height, image.width)


def planes(image: Image.Image, size: Size) -> np.ndarray:
    """(C, *size), with one channel for grey: uint8, or float32 in the units of a deeper image."""
    if image.mode.startswith(("I", "F")):
        return resized(as_array(image), size)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] == 0:  # a cut-out, whose hidden colours are arbitrary
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return as_array(image.resize(size[::-1], Image.Resampling.BILINEAR, reducing_gap=3))


def _as_picture(image: np.ndarray, premultiplied: bool) -> Image.Image:
    """So that 8-bit grey and colour come out the same from every format."""
    mode = ("L", "LA", "RGB", "RGBA")[len(image) - 1]
    stored_mode = mode.replace("A", "a") if premultiplied else mode
    result = Image.frombytes(stored_mode, image.shape[:0:-1], image.transpose(1, 2, 0).tobytes())
    return result if stored_mode == mode else result.convert(mode)


def _without_alpha(image: np.ndarray) -> np.ndarray:
    """A deep cut-out gets its own brightest value as background, since white is not known before the scale is."""
    colours, visible = image[:-1], image[-1] > 0
    if visible.all() or not visible.any():
        return colours
    return np.where(visible, colours, colours[:, visible].max())


def _at_size(image: Image.Image | np.ndarray, stored: Stored, options: Options, size: Size) -> np.ndarray:
    if stored.alpha and options.keep_alpha:
        return resized(as_array(image), size)
    if isinstance(image, Image.Image):
        return planes(image, size)
    if image.dtype == np.uint8 and (stored.alpha or len(image) in (1, 3)):
        return planes(_as_picture(image, stored.premultiplied), size)
    return resized(_without_alpha(image) if stored.alpha else image, size)


def decode(path: Path, frames: Sequence[Frame], options: Options) -> tuple[list[np.ndarray], bool]:
    """The image upright in each frame, and whether the file holds floats.

    The result in one frame never depends on the others, so the file is read again for a size that it shrinks to
    in another way.
    """
    with opened(path, options) as stored:
        sides = [max(size_of(frame)) for frame in frames]
        reductions = [stored.reduction(side) for side in sides]
        image = stored.pixels(sides[0])
        resize = partial(_at_size, image, stored, options)
        images = [
            framed(resize, own_size(image), frame) if own == reductions[0] else decode(path, [frame], options)[0][0]
            for frame, own in zip(frames, reductions, strict=True)
        ]
    return images, stored.floats
