"""Primitives that mix neighbouring pixels."""

import math

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba.instructions import fma
from augsearch.augment.backends.numba.job import Job, plane
from augsearch.augment.backends.numba.tones import level
from augsearch.augment.lean import part
from augsearch.augment.plan import AMOUNT, KEPT_COLUMNS, KEPT_ROWS
from augsearch.augment.pointers import Pointer, allocate, at, copy, free, local

_RUN = 1024  # sums worked on at once, so that they stay in the first-level cache


def blend_smooth(job: Job) -> None:
    """Towards a 3x3 mean with weight 5 at the centre. The border stays."""
    height, width, factor = job.height, job.width, job.row[AMOUNT]
    if height < 3 or width < 3:
        return
    # One long run over all inner rows suits vector code; the ends of the rows are put back after.
    count = (height - 2) * width
    columns, ends = allocate(count, np.int16), allocate(2 * height, np.uint8)
    for channel in range(job.channels):
        above = plane(job, channel)
        middle, below = at(above, width), at(above, 2 * width)
        for y in range(height - 2):
            ends[2 * y], ends[2 * y + 1] = middle[y * width], below[y * width - 1]
        for i in range(count):
            columns[i] = above[i] + middle[i] + below[i]
        for i in range(1, count - 1):
            centre = middle[i]
            total = np.int16(columns[i - 1] + columns[i] + columns[i + 1] + 4 * centre)
            smooth = np.rint(f32(total) * f32(1 / 13))
            middle[i] = level(f32(centre) + (smooth - f32(centre)) * (f32(1) - factor))
        for y in range(height - 2):
            middle[y * width], below[y * width - 1] = ends[2 * y], ends[2 * y + 1]
    free(columns, ends)


@part
def _pad(values: Pointer, height: int, width: int, radius: int, padded: Pointer) -> None:
    """As floats, in a mirrored margin, with one more row to read beyond the end."""
    for y in range(height + 2 * radius + 1):
        mirrored = height - 1 - abs(height - 1 - abs(min(y - radius, height - 1 + radius)))
        source, line = at(values, mirrored * width), at(padded, y * (width + 2 * radius) + radius)
        for x in range(width):
            line[x] = source[x]
        for x in range(radius):
            line[-1 - x], line[width + x] = source[x + 1], source[width - 2 - x]


@part
def _convolve(values: Pointer, count: int, stride: int, weights: Pointer, taps: int) -> None:
    """Each value becomes the weighted sum of those from it on, `stride` apart. `taps` is odd."""
    sums = local(_RUN, f32)
    for first in range(0, count, _RUN):
        run = min(_RUN, count - first)
        own = at(values, first)
        for i in range(run):
            sums[i] = weights[0] * own[i]
        for tap in range(1, taps, 2):  # two at a time, which halves the trips to `sums`
            near, far = at(own, tap * stride), at(own, (tap + 1) * stride)
            for i in range(run):
                sums[i] = fma(weights[tap + 1], far[i], fma(weights[tap], near[i], sums[i]))
        copy(sums, own, run)


@part
def _gaussian(weights: Pointer, radius: int, sigma: float) -> None:
    total = 0.0
    for tap in range(2 * radius + 1):
        distance = (tap - radius) / sigma
        weights[tap] = math.exp(-0.5 * distance * distance)
        total += weights[tap]
    for tap in range(2 * radius + 1):
        weights[tap] /= total


def blur(job: Job) -> None:
    """A Gaussian cut at three sigma, with the border reflected."""
    height, width = job.height, job.width
    sigma = job.row[AMOUNT] * min(height, width)
    radius = min(math.ceil(3 * sigma), min(height, width) - 1)
    if radius < 1:
        return
    taps, pitch = 2 * radius + 1, width + 2 * radius
    weights, padded = allocate(taps, f32), allocate((height + taps) * pitch, f32)
    _gaussian(weights, radius, sigma)
    for channel in range(job.channels):
        _pad(plane(job, channel), height, width, radius, padded)
        # Both passes run over the padded plane as one long row; what lands in the margins is never read.
        for stride in (pitch, 1):
            _convolve(padded, height * pitch, stride, weights, taps)
        for y in range(height):
            line, target = at(padded, y * pitch), at(plane(job, channel), y * width)
            for x in range(width):
                target[x] = level(line[x] + f32(0.5))
    free(weights, padded)


@part
def _kept_pixel(index: int, kept: int, side: int) -> int:
    return int((index + 0.5) * side / kept + 0.25 / kept)  # the margin: a whole quotient must not round down


@part
def _between(pixel: int, kept: int, side: int) -> tuple[int, int, f32]:
    """The indices of the kept pixels before and after this one, and the weight of the second."""
    place = max((pixel + 0.5) * kept / side - 0.5, 0.0)
    return int(place), min(int(place) + 1, kept - 1), f32(place - int(place))


def low_resolution(job: Job) -> None:
    """Shrink to the kept rows and columns by the nearest pixel, and enlarge again bilinearly."""
    height, width = job.height, job.width
    rows, columns = int(job.row[KEPT_ROWS]), int(job.row[KEPT_COLUMNS])
    lefts, rights = allocate(width, np.uint32), allocate(width, np.uint32)
    across, widened = allocate(width, f32), allocate(rows * width, f32)
    for x in range(width):
        before, after, across[x] = _between(x, columns, width)
        lefts[x], rights[x] = _kept_pixel(before, columns, width), _kept_pixel(after, columns, width)
    for channel in range(job.channels):
        values = plane(job, channel)
        for y in range(rows):
            source, line = at(values, _kept_pixel(y, rows, height) * width), at(widened, y * width)
            for x in range(width):
                a, b = f32(source[lefts[x]]), f32(source[rights[x]])
                line[x] = a + (b - a) * across[x]
        for y in range(height):
            above, below, down = _between(y, rows, height)
            upper, lower, target = at(widened, above * width), at(widened, below * width), at(values, y * width)
            for x in range(width):
                target[x] = level(upper[x] + (lower[x] - upper[x]) * down + f32(0.5))
    free(lefts, rights, across, widened)
