"""Warps that scale and move each axis alone, as resized crops do.

All the rows read the same columns, so a source row is read once, however many output rows it feeds. `nearest` gives
what `warps.nearest` does. From `warps.bilinear`, about one value in a million differs by a level.
"""

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba import sampling
from augsearch.augment.backends.numba.instructions import gather
from augsearch.augment.backends.numba.job import Job, plane
from augsearch.augment.backends.numba.sampling import FRAME, centred, confine, coordinate, mixed, scaled
from augsearch.augment.lean import part
from augsearch.augment.plan import BILINEAR, FILL, REFLECT, XX, YX
from augsearch.augment.pointers import Pointer, allocate, at, cast, free


@part
def _sources(job: Job, places: Pointer, weights: Pointer) -> None:
    """For each column and then each row, its place in the frame and the weight of the next place."""
    for axis in range(2):
        own, side = (weights, job.width) if axis == 0 else (at(weights, job.width), job.height)
        matrix = scaled(at(job.row, XX if axis == 0 else YX), side)
        for i in range(side):
            own[i] = coordinate(centred(i, side), centred(i, side), matrix)  # the other axis is multiplied by 0
        confine(own, side, side, job.row[FILL] == REFLECT)
    bilinear = job.row[BILINEAR] > 0
    for i in range(job.width + job.height):
        whole = np.floor(weights[i]) if bilinear else np.rint(weights[i])
        places[i] = np.int32(whole + f32(1))
        weights[i] -= whole


def nearest(job: Job) -> None:
    height, width = job.height, job.width
    columns, weights = allocate(width + height, np.uint32), allocate(width + height, f32)
    rows, words, framed = at(columns, width), allocate(width, np.uint32), sampling.new_frame(job)
    _sources(job, columns, weights)
    for first in range(0, job.channels, 4):
        sampling.frame(job, first, framed)
        for y in range(height):
            if y == 0 or rows[y] != rows[y - 1]:
                gather(at(framed, rows[y] * (width + FRAME)), columns, width, words)
            sampling.unpack(job, first, words, y * width, width)
    free(columns, weights, words, framed)


@part
def _widen(pairs: Pointer, across: Pointer, width: int, channels: int, lines: Pointer) -> None:
    """One row of the frame at the output's columns, with a line of floats for each channel."""
    for channel in range(channels):
        line = at(lines, channel * width)
        for x in range(width):
            line[x] = mixed(pairs, x, channel, across[x])


@part
def _blend(upper: Pointer, lower: Pointer, weight: f32, width: int, values: Pointer) -> None:
    for x in range(width):
        values[x] = np.int32(upper[x] + (lower[x] - upper[x]) * weight + f32(0.5))


def bilinear(job: Job) -> None:
    height, width = job.height, job.width
    columns, across = allocate(width + height, np.uint32), allocate(width + height, f32)
    rows, down = at(columns, width), at(across, width)
    framed, pairs, lines = sampling.new_frame(job), allocate(width, np.uint64), allocate(8 * width, f32)
    _sources(job, columns, across)
    for first in range(0, job.channels, 4):
        sampling.frame(job, first, framed)
        channels = min(4, job.channels - first)
        # `lines` holds two neighbouring rows of the frame, one even and one odd. Each output row blends them.
        held = -2  # the upper one
        for y in range(height):
            above = int(rows[y])
            for source in range(above, above + 2):
                if not held <= source <= held + 1:
                    gather(at(framed, source * (width + FRAME)), columns, width, pairs)
                    _widen(cast(pairs, np.uint32), across, width, channels, at(lines, (source & 1) * 4 * width))
            held = above
            upper, lower = at(lines, (above & 1) * 4 * width), at(lines, (~above & 1) * 4 * width)
            for channel in range(channels):
                values = at(plane(job, first + channel), y * width)
                _blend(at(upper, channel * width), at(lower, channel * width), down[y], width, values)
    free(columns, across, framed, pairs, lines)
