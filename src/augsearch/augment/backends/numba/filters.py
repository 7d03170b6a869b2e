"""Primitives that mix neighbouring pixels. They work in place on one (height, width) plane."""

import math

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba.tones import level
from augsearch.jit import part


@part
def copy(source: np.ndarray, target: np.ndarray) -> None:
    # Numba's slice assignment checks for overlap and broadcasts, at many times the cost.
    for i in range(len(source)):
        target[i] = source[i]


@part
def blend_smooth(plane: np.ndarray, factor: f32, spare: np.ndarray) -> None:
    """Towards a 3x3 mean with weight 5 at the centre. The border stays."""
    height, width = plane.shape
    if height < 3 or width < 3:
        return
    values = plane.reshape(-1)
    copy(values, spare)
    # One long run over all inner rows suits vector code; the ends of the rows are put back after.
    above, middle, below, inner = spare, spare[width:], spare[2 * width :], values[width + 1 :]
    for i in range((height - 2) * width - 2):
        centre = middle[i + 1]
        ring = above[i] + above[i + 1] + above[i + 2] + below[i] + below[i + 1] + below[i + 2]
        total = np.int16(ring + middle[i] + middle[i + 2] + 5 * centre)
        smooth = np.rint(f32(total) * f32(1 / 13))
        inner[i] = level(f32(centre) + (smooth - f32(centre)) * (f32(1) - factor))
    for y in range(1, height - 1):
        plane[y, 0], plane[y, width - 1] = spare[y * width], spare[y * width + width - 1]


@part
def _mirrored(index: int, size: int) -> int:
    return size - 1 - abs(size - 1 - abs(index))


@part
def blur(plane: np.ndarray, sigma: float) -> None:
    """A Gaussian cut at three sigma, with the border reflected."""
    height, width = plane.shape
    radius = min(math.ceil(3 * sigma), height - 1, width - 1)
    if radius < 1:
        return
    weights, total = np.empty(2 * radius + 1, f32), 0.0
    for tap in range(len(weights)):
        weights[tap] = math.exp(-0.5 * ((tap - radius) / sigma) ** 2)
        total += weights[tap]
    # Both passes run over the padded plane as one long row; what lands in the margins is never read.
    pitch = width + 2 * radius
    padded = np.empty((height + 2 * radius + 1) * pitch, f32)
    for y in range(height + 2 * radius + 1):
        source, line = plane[_mirrored(min(y - radius, height - 1 + radius), height)], padded[y * pitch :]
        copy(source, line[radius:])
        for x in range(radius):
            line[radius - 1 - x], line[radius + width + x] = source[x + 1], source[width - 2 - x]
    sums = np.empty(max(1024, pitch), f32)  # small enough to stay in the first-level cache
    for stride in (pitch, 1):
        for start in range(0, height * pitch, len(sums)):
            run = sums[: height * pitch - start]
            for i in range(len(run)):
                run[i] = 0
            for tap in range(len(weights)):
                weight, shifted = f32(weights[tap] / total), padded[start + tap * stride :]
                for i in range(len(run)):
                    run[i] += weight * shifted[i]
            copy(run, padded[start:])
    for y in range(height):
        line, target = padded[y * pitch :], plane[y]
        for x in range(width):
            target[x] = level(line[x] + f32(0.5))


@part
def _kept_neighbours(side: int, kept: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel along a side, the kept pixels before and after it, and the weight of the second."""
    before, after, weights = np.empty(side, np.uint32), np.empty(side, np.uint32), np.empty(side, f32)
    for i in range(side):
        place = max((i + 0.5) * kept / side - 0.5, 0.0)
        first = int(place)
        second = min(first + 1, kept - 1)
        before[i], after[i] = (2 * first + 1) * side // (2 * kept), (2 * second + 1) * side // (2 * kept)
        weights[i] = place - first
    return before, after, weights


@part
def low_resolution(plane: np.ndarray, rows: int, columns: int) -> None:
    """Shrink to this many rows and columns by the nearest pixel, and enlarge again bilinearly."""
    height, width = plane.shape
    left, right, across = _kept_neighbours(width, columns)
    above, below, down = _kept_neighbours(height, rows)
    widened = np.empty((height, width), f32)
    for kept in range(rows):
        y = (2 * kept + 1) * height // (2 * rows)
        source, line = plane[y], widened[y]
        for x in range(width):
            a, b = f32(source[left[x]]), f32(source[right[x]])
            line[x] = a + (b - a) * across[x]
    for y in range(height):
        upper, lower, weight, target = widened[above[y]], widened[below[y]], down[y], plane[y]
        for x in range(width):
            target[x] = level(upper[x] + (lower[x] - upper[x]) * weight + f32(0.5))
