"""Primitives that change each pixel alone. They work in place on (channels, pixels).

The loops are plain and in float32, so that they compile to vector code. Blends round down, as
torchvision's do.
"""

import numpy as np
from numpy import float32 as f32

from augsearch.jit import part


@part
def level(value: f32) -> np.uint8:
    return np.uint8(min(max(np.int32(value), np.int32(0)), np.int32(255)))


@part
def _luma(red: np.uint8, green: np.uint8, blue: np.uint8) -> np.int32:
    return np.int32(f32(0.2989) * f32(red) + f32(0.587) * f32(green) + f32(0.114) * f32(blue))


@part
def linear(values: np.ndarray, gain: f32, offset: f32) -> None:
    for i in range(len(values)):
        values[i] = level(f32(values[i]) * gain + offset)


@part
def mean_grey(image: np.ndarray) -> f32:
    total = 0
    if len(image) == 3:
        for i in range(image.shape[1]):
            total += _luma(image[0, i], image[1, i], image[2, i])
        return f32(total / image.shape[1])
    values = image.reshape(-1)
    for i in range(len(values)):
        total += values[i]
    return f32(total / len(values))


@part
def blend_grey(image: np.ndarray, factor: f32) -> None:
    red, green, blue = image[0], image[1], image[2]
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        grey = f32(_luma(r, g, b)) * (f32(1) - factor)
        red[i] = level(f32(r) * factor + grey)
        green[i] = level(f32(g) * factor + grey)
        blue[i] = level(f32(b) * factor + grey)


@part
def solarize(values: np.ndarray, threshold: np.uint8) -> None:
    for i in range(len(values)):
        values[i] = values[i] ^ np.uint8(255 if values[i] >= threshold else 0)


@part
def solarize_add(values: np.ndarray, levels: np.uint8) -> None:
    for i in range(len(values)):
        values[i] += np.uint8(levels if values[i] < 128 else 0)


@part
def posterize(values: np.ndarray, bits: int) -> None:
    mask = np.uint8(256 - (1 << (8 - bits)))
    for i in range(len(values)):
        values[i] = values[i] & mask


@part
def autocontrast(plane: np.ndarray) -> None:
    low, high = np.uint8(255), np.uint8(0)
    for i in range(len(plane)):
        low, high = min(low, plane[i]), max(high, plane[i])
    if 0 < high - low < 255:
        gain = f32(255) / f32(high - low)
        linear(plane, gain, f32(1e-3) - f32(low) * gain)  # the margin keeps white at 255


@part
def _look_up(values: np.ndarray, table: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = table[values[i]]


@part
def equalize(plane: np.ndarray, counts: np.ndarray, table: np.ndarray) -> None:
    for value in range(256):
        counts[value] = 0
    for i in range(len(plane)):
        counts[plane[i]] += 1
    brightest = 255
    while counts[brightest] == 0:
        brightest -= 1
    step = (len(plane) - counts[brightest]) // 255
    if step == 0:
        return
    below = step // 2
    for value in range(256):
        below, counts[value] = below + counts[value], below
    for value in range(256):
        table[value] = np.uint8(min(np.int32((counts[value] + 0.5) * (1 / step)), np.int32(255)))
    _look_up(plane, table)


@part
def gamma(values: np.ndarray, power: f32, table: np.ndarray) -> None:
    for value in range(256):
        table[value] = level((f32(value) / f32(255)) ** power * f32(255.999))
    _look_up(values, table)


@part
def _hue_channel(high: f32, chroma: f32, sector: f32) -> np.uint8:
    sector -= f32(6) * np.floor(sector * f32(1 / 6))
    return level(high - chroma * min(max(min(sector, f32(4) - sector), f32(0)), f32(1)) + f32(0.5))


@part
def hue(image: np.ndarray, turn: f32) -> None:
    red, green, blue = image[0], image[1], image[2]
    for i in range(len(red)):
        r, g, b = f32(red[i]), f32(green[i]), f32(blue[i])
        high = max(r, g, b)
        chroma = high - min(r, g, b)
        sixths = g - b if high == r else (b - r + f32(2) * chroma if high == g else r - g + f32(4) * chroma)
        sector = sixths / max(chroma, f32(1)) + f32(6) * turn
        red[i] = _hue_channel(high, chroma, sector + f32(5))
        green[i] = _hue_channel(high, chroma, sector + f32(3))
        blue[i] = _hue_channel(high, chroma, sector + f32(1))


@part
def noise(values: np.ndarray, sigma: f32, normals: np.ndarray, start: int) -> None:
    while len(values):
        run = normals[start : start + len(values)]
        for i in range(len(run)):
            values[i] = level(f32(values[i]) + sigma * run[i] + f32(0.5))
        values, start = values[len(run) :], 0
