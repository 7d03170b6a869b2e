"""The warp primitive, in place on one (channels, height, width) image."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import float32 as f32

from augsearch.augment.backends.numba.filters import copy
from augsearch.augment.plan import AMOUNT, BILINEAR, DRAW, FILL, REFLECT, WAVES, X0, XX, XY, Y0, YX, YY
from augsearch.jit import exact_part, part

# Sources are copied into a frame of fill, one pixel wide before and two after, so no read needs a check.
FRAME = 3
_BAND = 1024  # pixels worked on at once, so that their coordinates stay in the first-level cache


@intrinsic
def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return types.float32(a, b, c), lambda _context, builder, _signature, arguments: builder.fma(*arguments)


@exact_part
def affine(out: np.ndarray, xs: np.ndarray, ys: np.ndarray, top: f32, matrix: np.ndarray, side: int) -> None:
    """One source coordinate of every pixel. Some shears put whole rows midway between two pixels, so this
    rounds in the same steps as torchvision's grid, and those ties fall the same way."""
    half = f32(side) / f32(2)
    along, down, offset = matrix[0] / half, matrix[1] / half, matrix[2] / half
    for i in range(len(out)):
        out[i] = _fma(_fma(ys[i] + top, down, xs[i] * along) + offset + f32(1), half, f32(-0.5))


@part
def _bend(out: np.ndarray, weights: np.ndarray, amount: f32, across: np.ndarray, down: np.ndarray, top: int) -> None:
    width = across.shape[1]
    for y in range(len(out) // width):
        line = out[y * width :]
        a = b = c = d = f32(0)
        for wave in range(WAVES):
            gain, at = down[wave, top + y] * amount, wave * WAVES
            a, b = a + gain * weights[at], b + gain * weights[at + 1]
            c, d = c + gain * weights[at + 2], d + gain * weights[at + 3]
        for x in range(width):
            line[x] += a * across[0, x] + b * across[1, x] + c * across[2, x] + d * across[3, x]


@part
def _cosines(side: int) -> np.ndarray:
    table = np.empty((WAVES, side), f32)
    for i in range(side):
        first = math.cos(math.pi * (i + 0.5) / side)
        before, now = 1.0, first
        for wave in range(WAVES):
            table[wave, i] = now
            before, now = now, 2 * first * now - before
    return table


@part
def workspace(height: int, width: int) -> tuple[np.ndarray, ...]:
    """What all the warps of a batch share: the grid of one band of rows, the elastic waves and room to work."""
    band = min(height, max(1, _BAND // max(width, 1)))
    grid = np.empty((4, band * width), f32)
    for y in range(band):
        xs, ys = grid[0, y * width :], grid[1, y * width :]
        for x in range(width):
            xs[x], ys[x] = f32(np.int32(x)) - f32(width - 1) / f32(2), y - (height - 1) / 2
    words, framed = np.empty((5, band * width), np.uint32), np.empty((height + FRAME) * (width + FRAME), np.uint32)
    return grid, _cosines(width), _cosines(height), words, framed


@part
def confine(coordinates: np.ndarray, side: int, reflect: bool) -> None:
    size = f32(side)
    if reflect:
        for i in range(len(coordinates)):
            edge = coordinates[i] + f32(0.5)
            edge = abs(edge - f32(2) * size * np.rint(edge * (f32(0.5) / size)))
            coordinates[i] = min(max(edge - f32(0.5), f32(0)), size - f32(1))
    else:
        for i in range(len(coordinates)):
            coordinates[i] = min(max(coordinates[i], f32(-1)), size)


@part
def is_upright(row: np.ndarray) -> bool:
    """Whether the warp neither turns, slants nor bends."""
    return row[XY] == 0 and row[YX] == 0 and row[AMOUNT] == 0


@part
def moves_rows(row: np.ndarray) -> bool:
    """Whether the warp only flips and shifts by whole pixels, with nothing to reflect."""
    unscaled = abs(row[XX]) == 1 and abs(row[YY]) == 1
    whole = row[X0] == np.rint(row[X0]) and row[Y0] == np.rint(row[Y0])
    return is_upright(row) and unscaled and whole and (row[FILL] != REFLECT or (row[X0] == 0 and row[Y0] == 0))


@part
def move_rows(plane: np.ndarray, row: np.ndarray, spare: np.ndarray) -> None:
    height, width = plane.shape
    values = plane.reshape(-1)
    x0, y0, upwards = int(row[X0]), int(row[Y0]), row[YY] < 0
    if row[XX] < 0:  # reading the plane backwards flips it both ways
        last = np.uint64(len(values) - 1)
        for i in range(len(values)):
            spare[i] = values[last - np.uint64(i)]
        x0, y0, upwards = -x0, -y0, not upwards
    else:
        copy(values, spare)
    if x0 or y0:
        fill = np.uint8(row[FILL])
        for i in range(len(values)):
            values[i] = fill
    start, stop = max(0, -x0), min(width, width - x0)
    for y in range(height):
        source = (height - 1 - y if upwards else y) + y0
        if 0 <= source < height:
            at, to = np.uint64(source * width + start + x0), np.uint64(y * width + start)
            for x in range(stop - start):
                values[to + np.uint64(x)] = spare[at + np.uint64(x)]


@part
def frame(planes: np.ndarray, fill: int, framed: np.ndarray) -> None:
    """Up to four channels in one word, since scattered reads are what a warp costs."""
    channels, height, width = planes.shape
    pitch, word = width + FRAME, np.uint32(fill * 0x01010101)
    last = channels - 1
    a, b = planes[0].reshape(-1), planes[min(1, last)].reshape(-1)
    c, d = planes[min(2, last)].reshape(-1), planes[min(3, last)].reshape(-1)
    for x in range(pitch):
        framed[x] = framed[(height + 1) * pitch + x] = framed[(height + 2) * pitch + x] = word
    for y in range(height):
        at, to = np.uint64(y * width), np.uint64((y + 1) * pitch + 1)
        for x in range(width):
            i = at + np.uint64(x)
            framed[to + np.uint64(x)] = a[i] | b[i] << 8 | c[i] << 16 | d[i] << 24
        start = (y + 1) * pitch
        framed[start] = framed[start + width + 1] = framed[start + width + 2] = word


@part
def _read(planes: np.ndarray, start: int, xs: np.ndarray, ys: np.ndarray, bilinear: bool, work: Any) -> None:
    """Fill a band of the planes, from pixel `start` on, with what the frame holds at (xs, ys)."""
    words, framed, pitch = work[3], work[4], np.int32(planes.shape[2] + FRAME)
    places, a, b, c, d = words[0], words[1], words[2], words[3], words[4]
    for i in range(len(xs)):
        x, y = (np.floor(xs[i]), np.floor(ys[i])) if bilinear else (np.rint(xs[i]), np.rint(ys[i]))
        places[i] = np.int32(y + f32(1)) * pitch + np.int32(x + f32(1))
        xs[i] -= x
        ys[i] -= y
    if bilinear:
        right, below, across = framed[1:], framed[pitch:], framed[pitch + 1 :]
        for i in range(len(xs)):
            place = places[i]
            a[i], b[i], c[i], d[i] = framed[place], right[place], below[place], across[place]
    else:
        for i in range(len(xs)):
            a[i] = framed[places[i]]
    for channel in range(len(planes)):
        values, bits = planes[channel].reshape(-1)[start:], 8 * (channel & 3)
        if not bilinear:
            for i in range(len(xs)):
                values[i] = a[i] >> bits
            continue
        for i in range(len(xs)):
            p, q = f32(np.uint8(a[i] >> bits)), f32(np.uint8(b[i] >> bits))
            r, s = f32(np.uint8(c[i] >> bits)), f32(np.uint8(d[i] >> bits))
            top, bottom = p + (q - p) * xs[i], r + (s - r) * xs[i]
            values[i] = np.uint8(np.int32(top + (bottom - top) * ys[i] + f32(0.5)))


@part
def resample(image: np.ndarray, row: np.ndarray, normals: np.ndarray, work: Any) -> None:
    channels, height, width = image.shape
    grid, across, down = work[0], work[1], work[2]
    band = grid.shape[1] // width
    for first in range(0, channels, 4):
        planes = image[first : first + 4]
        frame(planes, int(max(row[FILL], 0)), work[4])
        for top in range(0, height, band):
            count = min(band, height - top) * width
            xs, ys = grid[2, :count], grid[3, :count]
            affine(xs, grid[0], grid[1], f32(top), row[XX:], width)
            affine(ys, grid[0], grid[1], f32(top), row[YX:], height)
            if row[AMOUNT] > 0:
                # Halved, since the mean square of a product of two cosines is 1/4, and there are 16.
                amount, weights = row[AMOUNT] / f32(2), normals[int(row[DRAW]) :]
                _bend(xs, weights, amount, across, down, top)
                _bend(ys, weights[WAVES * WAVES :], amount, across, down, top)
            confine(xs, width, row[FILL] == REFLECT)
            confine(ys, height, row[FILL] == REFLECT)
            _read(planes, top * width, xs, ys, row[BILINEAR] > 0, work)
