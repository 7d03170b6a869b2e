"""Random boxes (top, left, height, width), drawn as torchvision draws them.

The plan compiles these functions and exported modules carry copies, so they are plain Python. `draws` holds
BOX_DRAWS uniform numbers from 0 to below 1.
"""

import math
from collections.abc import Sequence

BOX_DRAWS = 22  # an area and a ratio for each of ten attempts, and a place


def fitting_box(
    shares: tuple[float, float], ratios: tuple[float, float], height: int, width: int, gap: int, draws: Sequence[float]
) -> tuple[int, int, int, int]:
    """The first attempt whose sides are at least `gap` shorter than the image's, or else an empty box."""
    smallest, largest = shares
    narrowest, widest = ratios
    for attempt in range(10):
        area = height * width * (smallest + (largest - smallest) * draws[2 * attempt])
        ratio = narrowest * (widest / narrowest) ** draws[2 * attempt + 1]
        tall, wide = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        if 0 < tall <= height - gap and 0 < wide <= width - gap:
            return int(draws[20] * (height - tall + 1)), int(draws[21] * (width - wide + 1)), tall, wide
    return 0, 0, 0, 0


def erased_box(share: float, height: int, width: int, draws: Sequence[float]) -> tuple[int, int, int, int]:
    """As RandomErasing, with at most this share of the area."""
    return fitting_box((min(0.02, share), share), (1 / 3.3, 1 / 0.3), height, width, 1, draws)


def cropped_box(loss: float, height: int, width: int, draws: Sequence[float]) -> tuple[float, float, float, float]:
    """As RandomResizedCrop, leaving out at most this share of the area."""
    top, left, tall, wide = fitting_box((1.0 - loss, 1.0), (3 / 4, 4 / 3), height, width, 0, draws)
    if not tall:  # the middle, as large as the ratios allow
        tall, wide = min(height, round(width * 4 / 3)), min(width, round(height * 4 / 3))
        top, left = (height - tall) // 2, (width - wide) // 2
    return float(top), float(left), float(tall), float(wide)


def rescaled_box(change: float, height: int, width: int, draws: Sequence[float]) -> tuple[float, float, float, float]:
    """What shows after a random resize and a crop to the old size. A smaller image is padded below and to the right."""
    smallest, largest = 1 / (1 + change), 1 + change
    scale = smallest + (largest - smallest) * draws[0]
    new_height, new_width = max(round(height * scale), 1), max(round(width * scale), 1)
    top = int(draws[1] * (max(new_height - height, 0) + 1))
    left = int(draws[2] * (max(new_width - width, 0) + 1))
    down, across = height / new_height, width / new_width
    return top * down, left * across, height * down, width * across
