"""The warp primitive, in place on one (channels, height, width) image."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import float32 as f32

from augsearch.augment.cpu.filters import copy
from augsearch.augment.plan import AMOUNT, BILINEAR, DRAW, FILL, REFLECT, WAVES, X0, XX, XY, Y0, YX, YY
from augsearch.jit import exact_part, part

# Sources are copied into a frame of fill, one pixel wide before and two after, so no read needs a check.
FRAME = 3


@intrinsic
def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return types.float32(a, b, c), lambda _context, builder, _signature, arguments: builder.fma(*arguments)


@exact_part
def _affine(out: np.ndarray, xs: np.ndarray, ys: np.ndarray, matrix: np.ndarray, side: int) -> None:
    """One source coordinate of every pixel. Some shears put whole rows midway between two pixels, so this
    rounds in the same steps as torchvision's grid, and those ties fall the same way."""
    half = f32(side) / f32(2)
    along, down, offset = matrix[0] / half, matrix[1] / half, matrix[2] / half
    for i in range(len(out)):
        out[i] = _fma(_fma(ys[i], down, xs[i] * along) + offset + f32(1), half, f32(-0.5))


@part
def _bend(out: np.ndarray, weights: np.ndarray, amount: f32, across: np.ndarray, down: np.ndarray) -> None:
    width = across.shape[1]
    for y in range(down.shape[1]):
        line = out[y * width :]
        a = b = c = d = f32(0)
        for wave in range(WAVES):
            gain, at = down[wave, y] * amount, wave * WAVES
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
    """What all the warps of a batch share: the grid, the elastic waves and room to work in."""
    grid = np.empty((4, height * width), f32)
    for y in range(height):
        xs, ys = grid[0, y * width :], grid[1, y * width :]
        for x in range(width):
            xs[x], ys[x] = f32(np.int32(x)) - f32(width - 1) / f32(2), y - (height - 1) / 2
    framed = (height + FRAME) * (width + FRAME)
    words = np.empty((3, framed), np.uint32)
    return grid, _cosines(width), _cosines(height), words, np.empty(framed, np.uint8)


@part
def _confine(coordinates: np.ndarray, side: int, reflect: bool) -> None:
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
def moves_rows(row: np.ndarray) -> bool:
    """Whether the warp only flips and shifts by whole pixels, with nothing to reflect."""
    upright = abs(row[XX]) == 1 and abs(row[YY]) == 1 and row[XY] == 0 and row[YX] == 0 and row[AMOUNT] == 0
    whole = row[X0] == np.rint(row[X0]) and row[Y0] == np.rint(row[Y0])
    return upright and whole and (row[FILL] != REFLECT or (row[X0] == 0 and row[Y0] == 0))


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
    fill = np.uint8(max(row[FILL], 0))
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
def resample(image: np.ndarray, row: np.ndarray, normals: np.ndarray, work: Any) -> None:
    channels, height, width = image.shape
    grid, across, down, words, framed = work
    xs, ys, places, quads, found = grid[2], grid[3], words[0], words[1], words[2]
    _affine(xs, grid[0], grid[1], row[XX:], width)
    _affine(ys, grid[0], grid[1], row[YX:], height)
    if row[AMOUNT] > 0:
        # Halved, since the mean square of a product of two cosines is 1/4, and there are 16.
        _bend(xs, normals[int(row[DRAW]) :], row[AMOUNT] / f32(2), across, down)
        _bend(ys, normals[int(row[DRAW]) + WAVES * WAVES :], row[AMOUNT] / f32(2), across, down)
    _confine(xs, width, row[FILL] == REFLECT)
    _confine(ys, height, row[FILL] == REFLECT)

    pitch, bilinear = np.int32(width + FRAME), row[BILINEAR] > 0
    for i in range(len(xs)):
        x, y = (np.floor(xs[i]), np.floor(ys[i])) if bilinear else (np.rint(xs[i]), np.rint(ys[i]))
        places[i] = np.int32(y + f32(1)) * pitch + np.int32(x + f32(1))
        xs[i] -= x
        ys[i] -= y

    fill = np.uint8(max(row[FILL], 0))
    for i in range(len(framed)):
        framed[i] = fill
    for channel in range(channels):
        values = image[channel].reshape(-1)
        for y in range(height):
            at, to = np.uint64(y * width), np.uint64((y + 1) * pitch + 1)
            for x in range(width):
                framed[to + np.uint64(x)] = values[at + np.uint64(x)]
        if not bilinear:
            for i in range(len(values)):
                values[i] = framed[places[i]]
            continue
        # Scattered reads are the cost, so each pixel's four neighbours are packed into one word first.
        lower = framed[pitch:]
        for i in range(len(lower) - 1):
            quads[i] = framed[i] | framed[i + 1] << 8 | lower[i] << 16 | lower[i + 1] << 24
        for i in range(len(values)):
            found[i] = quads[places[i]]
        for i in range(len(values)):
            a, b = f32(np.uint8(found[i])), f32(np.uint8(found[i] >> 8))
            c, d = f32(np.uint8(found[i] >> 16)), f32(np.uint8(found[i] >> 24))
            top, bottom = a + (b - a) * xs[i], c + (d - c) * xs[i]
            values[i] = np.uint8(np.int32(top + (bottom - top) * ys[i] + f32(0.5)))
