"""Input, ReLU, pooling and batch normalisation. Plain loops, which numba vectorises by itself."""

import numpy as np
from numpy import float32 as f32

from augsearch.child.fast.lanes.vectors import LANES
from augsearch.jit import kernel, part


@part
def _run(x: np.ndarray, tile: int, channel: int) -> np.ndarray:
    """One channel of one tile as a flat run, without the zero position."""
    return x[tile, channel].reshape(-1)[:-LANES]


@kernel
def spread(images: np.ndarray, gain: np.ndarray, offset: np.ndarray, x: np.ndarray) -> None:
    """uint8 (batch, channels, positions) into lanes, normalised."""
    staged = np.empty((images.shape[2], LANES), np.uint8)
    for tile in range(len(x)):
        for channel in range(x.shape[1]):
            for lane in range(LANES):
                source = images[tile * LANES + lane, channel]
                for position in range(len(source)):
                    staged[position, lane] = source[position]
            source, target, a, b = staged.reshape(-1), _run(x, tile, channel), gain[channel], offset[channel]
            for i in range(len(target)):
                target[i] = f32(source[i]) * a + b


@kernel
def relu(x: np.ndarray) -> None:
    values = x.reshape(-1)
    for i in range(len(values)):
        values[i] = f32(0) if values[i] < 0 else values[i]


@kernel
def relu_backward(y: np.ndarray, dy: np.ndarray) -> None:
    values, gradient = y.reshape(-1), dy.reshape(-1)
    for i in range(len(values)):
        gradient[i] = gradient[i] if values[i] > 0 else f32(0)


@kernel
def channel_sums(dy: np.ndarray, sums: np.ndarray) -> None:
    for channel in range(len(sums)):
        total = f32(0)
        for tile in range(len(dy)):
            run = _run(dy, tile, channel)
            for i in range(len(run)):
                total += run[i]
        sums[channel] = total


@kernel
def pool(x: np.ndarray, links: np.ndarray, y: np.ndarray, dy: np.ndarray | None, dx: np.ndarray) -> None:
    """2x2 max pooling; or, given dy, its gradient, which goes to the first of equal values as in torch."""
    for tile in range(len(x)):
        for channel in range(x.shape[1]):
            xs, ys, dxs = x[tile, channel], y[tile, channel], dx[tile, channel]
            for at in range(len(links)):
                p, q, r, s = links[at, 0], links[at, 1], links[at, 2], links[at, 3]
                if dy is None:
                    for lane in range(LANES):
                        ys[at, lane] = max(xs[p, lane], xs[q, lane], xs[r, lane], xs[s, lane])
                    continue
                for lane in range(LANES):
                    best, gradient = ys[at, lane], dy[tile, channel, at, lane]
                    a, b, c = xs[p, lane] == best, xs[q, lane] == best, xs[r, lane] == best
                    dxs[p, lane] = gradient if a else f32(0)
                    dxs[q, lane] = gradient if b & ~a else f32(0)
                    dxs[r, lane] = gradient if c & ~(a | b) else f32(0)
                    dxs[s, lane] = f32(0) if a | b | c else gradient


@kernel
def moments(x: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
    count = f32(len(x) * (x.shape[2] - 1) * LANES)
    channel_sums(x, mean)
    for channel in range(len(mean)):
        centre, squares = mean[channel] / count, f32(0)
        for tile in range(len(x)):
            run = _run(x, tile, channel)
            for i in range(len(run)):
                squares += (run[i] - centre) * (run[i] - centre)
        mean[channel], variance[channel] = centre, squares / count


@kernel
def rescale(x: np.ndarray, mean: np.ndarray, gain: np.ndarray, bias: np.ndarray, y: np.ndarray) -> None:
    for channel in range(len(mean)):
        centre, a, b = mean[channel], gain[channel], bias[channel]
        for tile in range(len(x)):
            source, target = _run(x, tile, channel), _run(y, tile, channel)
            for i in range(len(source)):
                target[i] = (source[i] - centre) * a + b


@kernel
def batch_norm_backward(
    x: np.ndarray, dy: np.ndarray, mean: np.ndarray, inverse: np.ndarray, gain: np.ndarray, sums: np.ndarray
) -> None:
    """Turns dy into dx. `inverse` is 1 / deviation, and `sums` gets the gradients of weight and bias."""
    count = f32(len(x) * (x.shape[2] - 1) * LANES)
    for channel in range(len(mean)):
        centre, plain, weighted = mean[channel], f32(0), f32(0)
        for tile in range(len(x)):
            values, gradient = _run(x, tile, channel), _run(dy, tile, channel)
            for i in range(len(values)):
                plain += gradient[i]
                weighted += gradient[i] * (values[i] - centre)
        sums[0, channel], sums[1, channel] = weighted * inverse[channel], plain
        level, slope, a = plain / count, sums[0, channel] * inverse[channel] / count, gain[channel]
        for tile in range(len(x)):
            values, gradient = _run(x, tile, channel), _run(dy, tile, channel)
            for i in range(len(values)):
                gradient[i] = (gradient[i] - level - (values[i] - centre) * slope) * a
