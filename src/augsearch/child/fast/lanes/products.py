"""Convolutions and linear layers. `links[position, tap]` is the input position that a tap reads.

Blocks of channels that run past the end repeat the last one, which is cheaper than a second loop.
"""

import numpy as np

from augsearch.child.fast.lanes.vectors import fma, load, splat, store, total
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
