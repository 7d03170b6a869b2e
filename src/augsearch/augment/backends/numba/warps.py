"""Any warp: each pixel is read from a place of its own."""

import math

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba import sampling
from augsearch.augment.backends.numba.instructions import gather
from augsearch.augment.backends.numba.job import Job, plane
from augsearch.augment.backends.numba.sampling import FRAME, centred, confine, coordinate, mixed, scaled
from augsearch.augment.lean import part
from augsearch.augment.plan import AMOUNT, DRAW, FILL, REFLECT, WAVES, XX, YX
from augsearch.augment.pointers import Pointer, allocate, at, cast, free

_BAND = 512  # pixels worked on at once, so that their coordinates stay in the first-level cache


@part
def _padded(width: int) -> int:
    """A row's coordinates are worked out in whole vectors of 16. The next row's overwrite the excess."""
    return (width + 15) & -16


@part
def _cosines(side: int, table: Pointer) -> None:
    """The elastic waves along a side: WAVES rows, each `_padded`."""
    step = math.pi / side
    cos, sin = math.cos(step / 2), math.sin(step / 2)
    step_cos, step_sin = cos * cos - sin * sin, 2 * sin * cos
    for i in range(_padded(side)):
        before, now = 1.0, cos
        for wave in range(WAVES):
            table[wave * _padded(side) + i] = now
            before, now = now, 2 * cos * now - before
        cos, sin = cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin


@part
def _bend(job: Job, line: Pointer, y: int, weights: Pointer, across: Pointer, down: Pointer) -> None:
    """Adds the elastic field to one coordinate of a row."""
    # Halved, since the mean square of a product of two cosines is 1/4, and there are 16.
    amount, pitch = job.row[AMOUNT] / f32(2), _padded(job.width)
    a = b = c = d = f32(0)
    for wave in range(WAVES):
        gain, own = down[wave * _padded(job.height) + y] * amount, at(weights, wave * WAVES)
        a, b, c, d = a + gain * own[0], b + gain * own[1], c + gain * own[2], d + gain * own[3]
    for x in range(pitch):
        line[x] += a * across[x] + b * across[pitch + x] + c * across[2 * pitch + x] + d * across[3 * pitch + x]


@part
def _locate(job: Job, axis: int, top: int, rows: int, coordinates: Pointer, across: Pointer, down: Pointer) -> None:
    """The x (axis 0) or the y from which each pixel of a band of rows is read."""
    height, width, row = job.height, job.width, job.row
    side = width if axis == 0 else height
    matrix = scaled(at(row, XX if axis == 0 else YX), side)
    weights = at(job.normals, int(row[DRAW]) + axis * WAVES * WAVES)
    for y in range(top, top + rows):
        line = at(coordinates, (y - top) * width)
        for x in range(_padded(width)):
            line[x] = coordinate(centred(x, width), centred(y, height), matrix)
        if row[AMOUNT] > 0:
            _bend(job, line, y, weights, across, down)
    confine(coordinates, rows * width, side, row[FILL] == REFLECT)


@part
def _places(xs: Pointer, ys: Pointer, count: int, pitch: int, places: Pointer, bilinear: bool) -> None:
    """Each pixel's place in the frame. The coordinates become the weights of the next column and row."""
    for i in range(count):
        x, y = xs[i], ys[i]
        left, top = (np.floor(x), np.floor(y)) if bilinear else (np.rint(x), np.rint(y))
        places[i] = np.int32(top + f32(1)) * pitch + np.int32(left + f32(1))
        if bilinear:
            xs[i], ys[i] = x - left, y - top


@part
def _blend(values: Pointer, count: int, channel: int, upper: Pointer, lower: Pointer, xs: Pointer, ys: Pointer) -> None:
    for i in range(count):
        top, bottom = mixed(upper, i, channel, xs[i]), mixed(lower, i, channel, xs[i])
        values[i] = np.int32(top + (bottom - top) * ys[i] + f32(0.5))


@part
def _resample(job: Job, bilinear: bool) -> None:
    height, width = job.height, job.width
    band = min(height, max(1, _BAND // width))
    room = band * width + 16  # with the last row's excess
    xs, ys, places = allocate(room, f32), allocate(room, f32), allocate(room, np.uint32)
    framed, upper, lower = sampling.new_frame(job), allocate(2 * room, np.uint32), allocate(2 * room, np.uint32)
    across, down = allocate(WAVES * _padded(width), f32), allocate(WAVES * _padded(height), f32)
    if job.row[AMOUNT] > 0:
        _cosines(width, across)
        _cosines(height, down)
    for first in range(0, job.channels, 4):
        sampling.frame(job, first, framed)
        for top in range(0, height, band):
            rows = min(band, height - top)
            count = rows * width
            for axis in range(2):
                _locate(job, axis, top, rows, xs if axis == 0 else ys, across, down)
            _places(xs, ys, count, width + FRAME, places, bilinear)
            if bilinear:
                gather(framed, places, count, cast(upper, np.uint64))
                gather(at(framed, width + FRAME), places, count, cast(lower, np.uint64))
                for channel in range(first, min(first + 4, job.channels)):
                    _blend(at(plane(job, channel), top * width), count, channel, upper, lower, xs, ys)
            else:
                gather(framed, places, count, upper)
                sampling.unpack(job, first, upper, top * width, count)
    free(xs, ys, places, framed, upper, lower, across, down)


def nearest(job: Job) -> None:
    _resample(job, False)


def bilinear(job: Job) -> None:
    _resample(job, True)
