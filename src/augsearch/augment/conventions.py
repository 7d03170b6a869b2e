"""What an image's axes and values are taken to mean. Exported modules carry copies, so this loads without torch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

COLOUR_CHANNELS = 4  # up to RGBA
BANDS = 16  # more than this is as likely to be a side as a number of channels


def swapped(channels: int, middle: int, far_end: int) -> bool:
    """Whether the axis at the other end looks more like the channels than the one that should hold them."""
    return far_end <= COLOUR_CHANNELS or far_end <= BANDS < min(channels, middle)


def fits_0_to_1(images: "Tensor") -> bool:
    """Bicubic resizing overshoots by up to 0.45, but only along edges."""
    excess = (images - images.clamp(0, 1)).abs()
    return not excess.any() or bool(excess.max() <= 0.5 and excess.mean() <= 0.08)


def pil_white(pixels: "Tensor") -> int | None:
    """White in modes I and F, which hold 0 to 255 after Pillow's `convert`, and else 16 bits or 0 to 1."""
    low, high = pixels.min().item(), pixels.max().item()
    if not pixels.is_floating_point():
        whites = [white for white in (255, 65535) if low >= 0 and high <= white]
        return min(whites, default=None)
    if fits_0_to_1(pixels):
        return 1
    return 255 if high > 8 and fits_0_to_1(pixels / 255) else None  # Normalize leaves smaller values
