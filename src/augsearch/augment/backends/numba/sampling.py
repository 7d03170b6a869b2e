"""What the resampling warps share: where a pixel is read from, and the framed copy that it is read in."""

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba.instructions import byte_of, fma
from augsearch.augment.backends.numba.job import Job, area, plane
from augsearch.augment.backends.numba.layout import split_run
from augsearch.augment.lean import exact_part, part
from augsearch.augment.plan import FILL
from augsearch.augment.pointers import Pointer, allocate, at

# Sources are copied into a frame of fill, one pixel wide before and two after, so no read needs a check.
FRAME = 3


@part
def centred(pixel: int, side: int) -> f32:
    return f32(np.int32(pixel)) - f32(side - 1) * f32(0.5)


@exact_part
def scaled(matrix: Pointer, side: int) -> tuple[f32, f32, f32, f32]:
    """One row of a warp's matrix over half a side, and that half."""
    half = f32(side) / f32(2)
    return matrix[0] / half, matrix[1] / half, matrix[2] / half, half


@exact_part
def coordinate(x: f32, y: f32, matrix: tuple[f32, f32, f32, f32]) -> f32:
    """One source coordinate of a `centred` pixel. Some shears put whole rows midway between two pixels, so this
    rounds in the same steps as torchvision's grid, and those ties fall the same way."""
    along, down, offset, half = matrix
    return fma(fma(y, down, x * along) + offset + f32(1), half, f32(-0.5))


@part
def confine(coordinates: Pointer, count: int, side: int, reflect: bool) -> None:
    """Brings them within the frame."""
    size = f32(side)
    if reflect:
        for i in range(count):
            edge = coordinates[i] + f32(0.5)
            edge = abs(edge - f32(2) * size * np.rint(edge * (f32(0.5) / size)))
            coordinates[i] = min(max(edge - f32(0.5), f32(0)), size - f32(1))
    else:
        for i in range(count):
            coordinates[i] = min(max(coordinates[i], f32(-1)), size)


@part
def new_frame(job: Job) -> Pointer:
    return allocate((job.height + FRAME) * (job.width + FRAME), np.uint32)


@part
def frame(job: Job, first: int, framed: Pointer) -> None:
    """Up to four channels in one word, from channel `first` on, since scattered reads are what a warp costs."""
    height, width, pitch = job.height, job.width, job.width + FRAME
    word = np.uint32(int(max(job.row[FILL], f32(0))) * 0x01010101)
    last = job.channels - 1
    a, b = at(job.source, first * area(job)), at(job.source, min(first + 1, last) * area(job))
    c, d = at(job.source, min(first + 2, last) * area(job)), at(job.source, min(first + 3, last) * area(job))
    for x in range(pitch):
        framed[x] = framed[(height + 1) * pitch + x] = framed[(height + 2) * pitch + x] = word
    for y in range(height):
        line = at(framed, (y + 1) * pitch + 1)
        for x in range(width):
            i = y * width + x
            line[x] = a[i] | b[i] << 8 | c[i] << 16 | d[i] << 24
        line[-1] = line[width] = line[width + 1] = word


@part
def unpack(job: Job, first: int, words: Pointer, start: int, count: int) -> None:
    """The words of channel `first` and up to three more become the pixels from `start` on."""
    if job.channels == 3:  # one loop for all is quicker
        split_run(words, count, at(plane(job, 0), start), at(plane(job, 1), start), at(plane(job, 2), start))
        return
    for channel in range(first, min(first + 4, job.channels)):
        values = at(plane(job, channel), start)
        for i in range(count):
            values[i] = byte_of(words[i], channel)


@part
def mixed(words: Pointer, pair: int, channel: int, weight: f32) -> f32:
    """A channel's level between a pair of words."""
    left, right = f32(byte_of(words[2 * pair], channel)), f32(byte_of(words[2 * pair + 1], channel))
    return left + (right - left) * weight
