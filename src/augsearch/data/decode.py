"""One image file to an array."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from augsearch.data.arrays import resized
from augsearch.data.source import Size
from augsearch.errors import InputError

SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm")
)
# Pillow goes by content, and would otherwise hand a disguised PostScript file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM")


def opened(path: Path, max_pixels: int) -> Image.Image:
    """Reads the header alone."""
    image = Image.open(path, formats=_FORMATS)
    if image.width * image.height > max_pixels:
        image.close()
        raise InputError(
            f"{path} has {image.width}x{image.height} pixels, above the limit of {max_pixels:,}. "
            "Shrink it, or raise data.max_pixels."
        )
    return image


def planes(image: Image.Image, size: Size) -> np.ndarray:
    """(C, *size), with one channel for grey: uint8, or float32 in the units of a deeper image."""
    if image.mode.startswith(("I", "F")):
        return resized(np.asarray(image)[None], size)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] == 0:  # a cut-out, whose hidden colours are arbitrary
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    pixels = np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR, reducing_gap=3))
    return pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _sixteen_bit_colour(path: Path, high: Image.Image, max_pixels: int) -> np.ndarray:
    """Pillow keeps only each sample's high byte, which leaves 12-bit data 16 levels.
    Decoding again with the byte order reversed gives the low one."""
    with opened(path, max_pixels) as low:
        for index, tile in enumerate(low.tile):  # type: ignore[attr-defined]
            mode = _raw_mode(tile.args)
            little = mode.endswith("L") or (mode.endswith("N") and sys.byteorder == "little")
            mode = mode[:-1] + ("B" if little else "L")
            arguments = (mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode
            low.tile[index] = tile._replace(args=arguments)  # type: ignore[attr-defined]
        upper, lower = (np.asarray(ImageOps.exif_transpose(half))[..., :3] for half in (high, low))
    return (upper * np.float32(256) + lower).transpose(2, 0, 1)


def decode(path: Path, size: Size, max_pixels: int) -> tuple[np.ndarray, bool]:
    """The image upright and resized, and whether the file holds floats."""
    with opened(path, max_pixels) as image:
        tiles = image.tile  # type: ignore[attr-defined]
        if tiles and _raw_mode(tiles[0].args)[:-1] in ("RGB;16", "RGBA;16"):
            return resized(_sixteen_bit_colour(path, image, max_pixels), size), False
        image.draft(None, (max(size),) * 2)  # a JPEG can be decoded at down to an eighth of its size
        ImageOps.exif_transpose(image, in_place=True)
        return planes(image, size), image.mode == "F"
