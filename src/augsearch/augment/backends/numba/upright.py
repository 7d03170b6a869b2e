"""Warps that scale and move each axis alone, as resized crops do.

All the rows read the same columns, so a source row is read once, however many output rows it feeds. That is over
twice as fast as `warps.resample`, from which about one value in a million differs by a level.
"""

from typing import Any

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba.warps import FRAME, affine, confine, frame
from augsearch.augment.plan import BILINEAR, FILL, REFLECT, XX, YX
from augsearch.jit import part


@part
def _sources(row: np.ndarray, matrix: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel along one axis, its place in the frame and the weight of the next place."""
    centred, weights, places = np.empty(side, f32), np.empty(side, f32), np.empty(side, np.uint32)
    for i in range(side):
        centred[i] = i - (side - 1) / 2
    affine(weights, centred, centred, f32(0), row[matrix:], side)  # the other axis is multiplied by 0
    confine(weights, side, row[FILL] == REFLECT)
    for i in range(side):
        whole = np.floor(weights[i]) if row[BILINEAR] else np.rint(weights[i])
        places[i] = np.int32(whole + f32(1))
        weights[i] -= whole
    return places, weights


@part
def _gather(words: np.ndarray, source: np.ndarray, columns: np.ndarray) -> None:
    for x in range(len(columns)):
        words[x] = source[columns[x]]


@part
def _nearest(planes: np.ndarray, rows: np.ndarray, columns: np.ndarray, work: Any) -> None:
    channels, height, width = planes.shape
    words, framed = work[3][0], work[4]
    for y in range(height):
        if y == 0 or rows[y] != rows[y - 1]:
            _gather(words, framed[rows[y] * (width + FRAME) :], columns)
        for channel in range(channels):
            bits = 8 * (channel & 3)
            for x in range(width):
                planes[channel, y, x] = words[x] >> bits


@part
def _widen(lines: np.ndarray, source: np.ndarray, columns: np.ndarray, weights: np.ndarray, work: Any) -> None:
    """One row of the frame at the output's columns, with a line of floats for each channel."""
    left, right = work[3][0], work[3][1]
    for x in range(len(columns)):
        column = np.uint64(columns[x])
        left[x], right[x] = source[column], source[column + np.uint64(1)]
    for channel in range(len(lines)):
        bits = 8 * (channel & 3)
        for x in range(len(columns)):
            p, q = f32(np.uint8(left[x] >> bits)), f32(np.uint8(right[x] >> bits))
            lines[channel, x] = p + (q - p) * weights[x]


@part
def _bilinear(
    planes: np.ndarray, rows: np.ndarray, down: np.ndarray, columns: np.ndarray, across: np.ndarray, work: Any
) -> None:
    channels, height, width = planes.shape
    # The last even and the last odd row that were read. Each output row blends one of each.
    lines, held = np.empty((2, channels, width), f32), np.empty(2, np.int64)
    held[0] = held[1] = -1
    for y in range(height):
        above, weight = np.int64(rows[y]), down[y]
        for source in range(above, above + 2):
            if held[source & 1] != source:
                _widen(lines[source & 1], work[4][source * (width + FRAME) :], columns, across, work)
                held[source & 1] = source
        for channel in range(channels):
            for x in range(width):
                top, bottom = lines[above & 1, channel, x], lines[1 - (above & 1), channel, x]
                planes[channel, y, x] = np.uint8(np.int32(top + (bottom - top) * weight + f32(0.5)))


@part
def resample(image: np.ndarray, row: np.ndarray, work: Any) -> None:
    channels, height, width = image.shape
    columns, across = _sources(row, XX, width)
    rows, down = _sources(row, YX, height)
    for first in range(0, channels, 4):
        planes = image[first : first + 4]
        frame(planes, int(max(row[FILL], 0)), work[4])
        if row[BILINEAR]:
            _bilinear(planes, rows, down, columns, across, work)
        else:
            _nearest(planes, rows, columns, work)
