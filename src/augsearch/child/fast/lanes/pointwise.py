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
def moments(x: np.ndarray, found: np.ndarray, mean: np.ndarray, variance: np.ndarray, momentum: float) -> None:
    """`found` gets the batch's means and variances, which move the running ones."""
    count = f32(len(x) * (x.shape[2] - 1) * LANES)
    channel_sums(x, found[0])
    for channel in range(len(mean)):
        centre, squares = found[0, channel] / count, f32(0)
        for tile in range(len(x)):
            run = _run(x, tile, channel)
            for i in range(len(run)):
                squares += (run[i] - centre) * (run[i] - centre)
        found[0, channel], found[1, channel] = centre, squares / count
        mean[channel] += (centre - mean[channel]) * momentum
        variance[channel] += (squares / (count - 1) - variance[channel]) * momentum


@kernel
def norm_relu(
    x: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    eps: float,
    weight: np.ndarray,
    bias: np.ndarray,
    y: np.ndarray,
) -> None:
    for channel in range(len(mean)):
        centre, a, b = mean[channel], f32(weight[channel] / np.sqrt(variance[channel] + eps)), bias[channel]
        for tile in range(len(x)):
            source, target = _run(x, tile, channel), _run(y, tile, channel)
            for i in range(len(source)):
                value = (source[i] - centre) * a + b
                target[i] = f32(0) if value < 0 else value


@kernel
def norm_relu_backward(
    x: np.ndarray,
    dy: np.ndarray,
    found: np.ndarray,
    eps: float,
    weight: np.ndarray,
    bias: np.ndarray,
    of_weight: np.ndarray,
    of_bias: np.ndarray,
) -> None:
    """Turns dy into dx. It works out the ReLU's input again, which is quicker than reading its output."""
    count = f32(len(x) * (x.shape[2] - 1) * LANES)
    for channel in range(len(weight)):
        deviation = np.sqrt(found[1, channel] + eps)
        centre, a, b = found[0, channel], f32(weight[channel] / deviation), bias[channel]
        plain, weighted = f32(0), f32(0)
        for tile in range(len(x)):
            values, gradient = _run(x, tile, channel), _run(dy, tile, channel)
            for i in range(len(values)):
                passed = gradient[i] if (values[i] - centre) * a + b > 0 else f32(0)
                gradient[i] = passed
                plain += passed
                weighted += passed * (values[i] - centre)
        of_weight[channel], of_bias[channel] = weighted / deviation, plain
        level, slope = plain / count, f32(of_weight[channel] / deviation / count)
        for tile in range(len(x)):
            values, gradient = _run(x, tile, channel), _run(dy, tile, channel)
            for i in range(len(values)):
                gradient[i] = (gradient[i] - level - (values[i] - centre) * slope) * a
