"""Convolutions and linear layers. `links[position, tap]` is the input position that a tap reads.

Blocks of channels that run past the end repeat the last one, which is cheaper than a second loop.
"""

import numpy as np

from augsearch.child.fast.lanes.vectors import LANES, fma, load, splat, store, total
from augsearch.jit import kernel


@kernel
def convolve(x: np.ndarray, weights: np.ndarray, bias: np.ndarray, links: np.ndarray, y: np.ndarray) -> None:
    """y from x and weights (outputs, inputs, taps). With both transposed, this is also the backward pass."""
    tiles, inputs, x_rows, _ = x.shape
    outputs, y_rows = y.shape[1], y.shape[2]
    for tile in range(tiles):
        for first in range(0, outputs, 8):
            last = outputs - 1
            o0, o1, o2, o3 = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
            o4, o5, o6 = min(first + 4, last), min(first + 5, last), min(first + 6, last)
            o7 = min(first + 7, last)
            packed = np.empty((links.shape[1], inputs, 8), np.float32)
            for slot in range(8):
                for channel in range(inputs):
                    for tap in range(links.shape[1]):
                        packed[tap, channel, slot] = weights[min(first + slot, last), channel, tap]
            for position in range(len(links)):
                a0, a1, a2, a3 = splat(bias[o0]), splat(bias[o1]), splat(bias[o2]), splat(bias[o3])
                a4, a5, a6, a7 = splat(bias[o4]), splat(bias[o5]), splat(bias[o6]), splat(bias[o7])
                for tap in range(links.shape[1]):
                    source = links[position, tap]
                    if source == x_rows - 1:
                        continue
                    for c in range(inputs):
                        v = load(x, (tile * inputs + c) * x_rows + source)
                        a0, a1 = fma(splat(packed[tap, c, 0]), v, a0), fma(splat(packed[tap, c, 1]), v, a1)
                        a2, a3 = fma(splat(packed[tap, c, 2]), v, a2), fma(splat(packed[tap, c, 3]), v, a3)
                        a4, a5 = fma(splat(packed[tap, c, 4]), v, a4), fma(splat(packed[tap, c, 5]), v, a5)
                        a6, a7 = fma(splat(packed[tap, c, 6]), v, a6), fma(splat(packed[tap, c, 7]), v, a7)
                at = tile * outputs * y_rows + position
                store(y, at + o0 * y_rows, a0), store(y, at + o1 * y_rows, a1)
                store(y, at + o2 * y_rows, a2), store(y, at + o3 * y_rows, a3)
                store(y, at + o4 * y_rows, a4), store(y, at + o5 * y_rows, a5)
                store(y, at + o6 * y_rows, a6), store(y, at + o7 * y_rows, a7)


@kernel
def weight_gradient(x: np.ndarray, dy: np.ndarray, links: np.ndarray, gradient: np.ndarray) -> None:
    """The gradient (outputs, inputs * taps), in blocks of 4 by 3."""
    tiles, inputs, x_rows, _ = x.shape
    outputs, y_rows, taps = dy.shape[1], dy.shape[2], np.uint64(links.shape[1])
    last, end = outputs - 1, gradient.shape[1] - 1
    for o0 in range(0, outputs, 4):
        o1, o2, o3 = min(o0 + 1, last), min(o0 + 2, last), min(o0 + 3, last)
        for i in range(0, end + 1, 3):
            j, k = min(i + 1, end), min(i + 2, end)
            tap_i, tap_j, tap_k = np.uint64(i) % taps, np.uint64(j) % taps, np.uint64(k) % taps
            i0 = i1 = i2 = i3 = j0 = j1 = j2 = j3 = k0 = k1 = k2 = k3 = splat(0)
            for tile in range(tiles):
                row_i = (tile * inputs + np.int64(np.uint64(i) // taps)) * x_rows
                row_j = (tile * inputs + np.int64(np.uint64(j) // taps)) * x_rows
                row_k = (tile * inputs + np.int64(np.uint64(k) // taps)) * x_rows
                for position in range(len(links)):
                    u, v = load(x, row_i + links[position, tap_i]), load(x, row_j + links[position, tap_j])
                    w, at = load(x, row_k + links[position, tap_k]), tile * outputs * y_rows + position
                    d = load(dy, at + o0 * y_rows)
                    i0, j0, k0 = fma(u, d, i0), fma(v, d, j0), fma(w, d, k0)
                    d = load(dy, at + o1 * y_rows)
                    i1, j1, k1 = fma(u, d, i1), fma(v, d, j1), fma(w, d, k1)
                    d = load(dy, at + o2 * y_rows)
                    i2, j2, k2 = fma(u, d, i2), fma(v, d, j2), fma(w, d, k2)
                    d = load(dy, at + o3 * y_rows)
                    i3, j3, k3 = fma(u, d, i3), fma(v, d, j3), fma(w, d, k3)
            gradient[o0, i], gradient[o0, j], gradient[o0, k] = total(i0), total(j0), total(k0)
            gradient[o1, i], gradient[o1, j], gradient[o1, k] = total(i1), total(j1), total(k1)
            gradient[o2, i], gradient[o2, j], gradient[o2, k] = total(i2), total(j2), total(k2)
            gradient[o3, i], gradient[o3, j], gradient[o3, k] = total(i3), total(j3), total(k3)


@kernel
def wide_weight_gradient(
    x: np.ndarray, dy: np.ndarray, links: np.ndarray, gradient: np.ndarray, turned: np.ndarray, sums: np.ndarray
) -> None:
    """The same for outputs that fill vectors, and inputs in eights. With outputs in the lanes it reads far less.

    `turned` (positions, images, LANES) holds a few positions of dy at a time, and `sums` is (taps * inputs, LANES).
    """
    inputs, x_rows, taps = x.shape[1], x.shape[2], links.shape[1]
    for first in range(0, dy.shape[1], LANES):
        sums[:] = 0
        for tile in range(len(x)):
            for start in range(0, len(links), len(turned)):
                count = min(len(turned), len(links) - start)
                for at in range(count):
                    for output in range(LANES):
                        row, target = dy[tile, first + output, start + at], turned[at]
                        for image in range(LANES):
                            target[image, output] = row[image]
                for c in range(0, inputs, 8):
                    x0, x1, x2, x3 = x[tile, c], x[tile, c + 1], x[tile, c + 2], x[tile, c + 3]
                    x4, x5, x6, x7 = x[tile, c + 4], x[tile, c + 5], x[tile, c + 6], x[tile, c + 7]
                    for tap in range(taps):
                        r = tap * inputs + c
                        a0, a1, a2, a3 = load(sums, r), load(sums, r + 1), load(sums, r + 2), load(sums, r + 3)
                        a4, a5, a6, a7 = load(sums, r + 4), load(sums, r + 5), load(sums, r + 6), load(sums, r + 7)
                        for at in range(count):
                            source = links[start + at, tap]
                            if source == x_rows - 1:
                                continue
                            for image in range(LANES):
                                v = load(turned, at * LANES + image)
                                a0, a1 = fma(splat(x0[source, image]), v, a0), fma(splat(x1[source, image]), v, a1)
                                a2, a3 = fma(splat(x2[source, image]), v, a2), fma(splat(x3[source, image]), v, a3)
                                a4, a5 = fma(splat(x4[source, image]), v, a4), fma(splat(x5[source, image]), v, a5)
                                a6, a7 = fma(splat(x6[source, image]), v, a6), fma(splat(x7[source, image]), v, a7)
                        store(sums, r, a0), store(sums, r + 1, a1), store(sums, r + 2, a2), store(sums, r + 3, a3)
                        store(sums, r + 4, a4), store(sums, r + 5, a5), store(sums, r + 6, a6), store(sums, r + 7, a7)
        for output in range(LANES):
            row = gradient[first + output]
            for c in range(inputs):
                for tap in range(taps):
                    row[c * taps + tap] = sums[tap * inputs + c, output]
