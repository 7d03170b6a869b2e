"""Warps that only flip, turn by quarters and shift by whole pixels. They copy runs of bytes."""

import numpy as np

from augsearch.augment.backends.numba.instructions import TILE, copy_vector, transpose_tile
from augsearch.augment.backends.numba.job import Job, area, plane
from augsearch.augment.lean import part
from augsearch.augment.plan import FILL, REFLECT, X0, XX, XY, Y0, YX, YY
from augsearch.augment.pointers import Pointer, allocate, at, copy, free


@part
def _copy_run(source: Pointer, target: Pointer, count: int, backwards: bool) -> None:
    step = 64 if count >= 64 else 16 if count >= 16 else 1
    last, x = count - step, 0  # the last vector may overlap the one before
    while x < count:
        x = min(x, last)
        old, new = at(source, last - x if backwards else x), at(target, x)
        if step == 64:
            copy_vector(old, new, 64, backwards)
        elif step == 16:
            copy_vector(old, new, 16, backwards)
        else:
            new[0] = old[0]
        x += step


@part
def _move_plane(job: Job, source: Pointer, target: Pointer, flips: tuple[bool, bool], x0: int, y0: int) -> None:
    """Pixel (x, y) gets what is `x0` to the right of its mirror image and `y0` below. Both are less than a side."""
    height, width, fill = job.height, job.width, job.row[FILL]
    backwards, upwards = flips
    if fill != REFLECT and (x0 != 0 or y0 != 0):
        for i in range(area(job)):
            target[i] = np.uint8(fill)
    margin = abs(x0)
    kept = width - margin
    margin_first = (x0 < 0) != backwards
    for y in range(height):
        wanted = (height - 1 - y if upwards else y) + y0
        mirrored = min(max(wanted, -1 - wanted), 2 * height - 1 - wanted)
        if fill != REFLECT and mirrored != wanted:
            continue
        old, new = at(source, mirrored * width), at(target, y * width)
        _copy_run(at(old, max(x0, 0)), at(new, margin if margin_first else 0), kept, backwards)
        if fill == REFLECT:
            _copy_run(at(old, 0 if x0 < 0 else kept), at(new, 0 if margin_first else kept), margin, not backwards)


def flip_and_shift(job: Job) -> None:
    row, spare = job.row, allocate(area(job), np.uint8)
    for channel in range(job.channels):
        source = at(job.source, channel * area(job))
        if job.in_place:
            copy(source, spare, area(job))
            source = spare
        _move_plane(job, source, plane(job, channel), (row[XX] < 0, row[YY] < 0), int(row[X0]), int(row[Y0]))
    free(spare)


@part
def _turn_plane(source: Pointer, target: Pointer, side: int, row: Pointer) -> None:
    """A transposition. Reading or writing the rows from the bottom up makes it a turn."""
    source_pitch, target_pitch = int(row[YX]) * side, int(row[XY]) * side
    source = at(source, max(-source_pitch, 0) * (side - 1))
    target = at(target, max(-target_pitch, 0) * (side - 1))
    for y in range(0, side, TILE):
        for x in range(0, side, TILE):
            top, left = min(y, side - TILE), min(x, side - TILE)  # the last tiles may overlap those before
            old, new = at(source, left * source_pitch + top), at(target, top * target_pitch + left)
            transpose_tile(old, source_pitch, new, target_pitch)


def turn_and_shift(job: Job) -> None:
    """For square images of at least one TILE."""
    row, spare = job.row, allocate(area(job), np.uint8)
    x0, y0 = int(row[YX] * row[Y0]), int(row[XY] * row[X0])  # in the turned image
    at_once = x0 == 0 and y0 == 0 and not job.in_place
    for channel in range(job.channels):
        target = plane(job, channel)
        _turn_plane(at(job.source, channel * area(job)), target if at_once else spare, job.width, row)
        if not at_once:
            _move_plane(job, spare, target, (False, False), x0, y0)
    free(spare)
