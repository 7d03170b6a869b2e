"""PIL images of every mode. The torchvision export carries a copy of these very functions.

`augment` applies all the drawn steps to an array (H, W) or (H, W, C), and `warp` their geometry alone.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image


def augment_pil(image: Image.Image, augment: Callable, warp: Callable) -> Image.Image:
    mode = image.mode
    if mode in ("L", "RGB", "F") or mode.startswith("I"):
        return with_pixels(image, augment(np.asarray(image)))
    if mode in ("LA", "RGBA", "PA"):
        result = augment_pil(without_alpha(image), augment, warp).convert(mode)
        result.putalpha(Image.fromarray(warp(np.asarray(image.getchannel("A")))))
        return result
    # Steps work on grey or RGB, and the way back loses such things as black ink and palette indices.
    # So a pixel keeps its own values wherever they still show the right colour.
    shown = {"1": "L", "La": "LA", "RGBa": "RGBA", "P": "RGBA" if image.has_transparency_data else "RGB"}
    wanted = augment_pil(image.convert(shown.get(mode, "RGB")), augment, warp)
    moved = with_pixels(image, warp(np.asarray(image.convert("L") if mode == "1" else image)))
    right = np.atleast_3d(np.asarray(moved.convert(wanted.mode)) == np.asarray(wanted)).all(2)
    if right.all():
        return moved
    converted = with_palette_of(image, wanted) if mode == "P" else wanted.convert(mode, dither=Image.Dither.NONE)
    if converted is None:
        return wanted.quantize()
    converted.paste(moved, mask=Image.fromarray(right))
    return converted


def with_pixels(image: Image.Image, pixels: np.ndarray) -> Image.Image:
    """A copy of the image, with its mode, palette and info, that holds these values."""
    if image.mode == "1":
        pixels = np.packbits(pixels if pixels.dtype == bool else pixels > 127, axis=1)
    result = image.copy()
    result.frombytes(pixels.tobytes())
    return result


def without_alpha(image: Image.Image) -> Image.Image:
    if image.mode != "PA":
        return image.convert(image.mode[:-1])
    indices = Image.frombytes("P", image.size, np.asarray(image)[..., 0].tobytes())
    indices.putpalette(image.getpalette() or [])
    return indices


def with_palette_of(original: Image.Image, wanted: Image.Image) -> Image.Image | None:
    """`wanted` in the original's palette with the new colours added, or None if they are too many."""
    size = max(len(original.getpalette() or []) // 3, int(np.asarray(original).max()) + 1)
    swatch = original.resize((size, 1))
    swatch.frombytes(bytes(range(size)))
    palette = np.asarray(swatch.convert("RGBA")).view(np.uint32).ravel()
    colours = np.asarray(wanted.convert("RGBA")).view(np.uint32)[..., 0]
    palette = np.append(palette, np.setdiff1d(colours, palette))
    if len(palette) > 256:
        return None
    order = np.argsort(palette, kind="stable")
    indices = order[np.searchsorted(palette[order], colours)]
    result = Image.frombytes("P", wanted.size, indices.astype(np.uint8).tobytes())
    result.putpalette(palette.view(np.uint8).reshape(-1, 4)[:, : len(wanted.mode)].tobytes(), wanted.mode)
    return result
