"""Primitives that change each pixel alone.

The loops are plain and in float32, so that they compile to vector code. Blends round down, as
torchvision's do.
"""

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba.instructions import look_up_vectors
from augsearch.augment.backends.numba.job import Job, area, plane, size
from augsearch.augment.lean import part
from augsearch.augment.plan import AMOUNT, BOTTOM, DRAW, FILL, KIND, LEFT, NORMALS, RIGHT, TOP
from augsearch.augment.pointers import Pointer, at, local
from augsearch.policy.primitives import Kind

_NORMALS = len(NORMALS)


@part
def level(value: f32) -> np.uint8:
    return np.uint8(min(max(np.int32(value), np.int32(0)), np.int32(255)))


@part
def _luma(red: np.uint8, green: np.uint8, blue: np.uint8) -> np.int32:
    return np.int32(f32(0.2989) * f32(red) + f32(0.587) * f32(green) + f32(0.114) * f32(blue))


@part
def _linear(values: Pointer, count: int, gain: f32, offset: f32) -> None:
    for i in range(count):
        values[i] = level(f32(values[i]) * gain + offset)


@part
def _mean_grey(job: Job) -> f32:
    total = 0
    if job.channels == 3:
        red, green, blue = plane(job, 0), plane(job, 1), plane(job, 2)
        for i in range(area(job)):
            total += _luma(red[i], green[i], blue[i])
        return f32(total / area(job))
    for i in range(size(job)):
        total += job.pixels[i]
    return f32(total / size(job))


def blend_flat(job: Job) -> None:
    """Towards black or the mean grey."""
    factor = job.row[AMOUNT]
    grey = _mean_grey(job) if job.row[KIND] == Kind.BLEND_MEAN.value else f32(0)
    _linear(job.pixels, size(job), factor, grey * (f32(1) - factor))


def blend_grey(job: Job) -> None:
    if job.channels != 3:
        return
    red, green, blue, factor = plane(job, 0), plane(job, 1), plane(job, 2), job.row[AMOUNT]
    for i in range(area(job)):
        r, g, b = red[i], green[i], blue[i]
        grey = f32(_luma(r, g, b)) * (f32(1) - factor)
        red[i] = level(f32(r) * factor + grey)
        green[i] = level(f32(g) * factor + grey)
        blue[i] = level(f32(b) * factor + grey)


def change_channels(job: Job) -> None:
    """Each gets its own gain, or its own offset."""
    for channel in range(job.channels):
        change = job.row[AMOUNT] * job.normals[(int(job.row[DRAW]) + channel) % _NORMALS]
        if job.row[KIND] == Kind.CHANNEL_GAIN.value:
            gain, offset = f32(1) + change, f32(0.5)
        else:
            gain, offset = f32(1), f32(255) * change + f32(0.5)
        _linear(plane(job, channel), area(job), gain, offset)


def solarize(job: Job) -> None:
    values, threshold = job.pixels, np.uint8(job.row[AMOUNT])
    for i in range(size(job)):
        values[i] ^= np.uint8(255 if values[i] >= threshold else 0)


def solarize_add(job: Job) -> None:
    values, levels = job.pixels, np.uint8(job.row[AMOUNT])
    for i in range(size(job)):
        values[i] += np.uint8(levels if values[i] < 128 else 0)


def posterize(job: Job) -> None:
    values, mask = job.pixels, np.uint8(256 - (1 << (8 - int(job.row[AMOUNT]))))
    for i in range(size(job)):
        values[i] &= mask


def autocontrast(job: Job) -> None:
    for channel in range(job.channels):
        values, low, high = plane(job, channel), np.uint8(255), np.uint8(0)
        for i in range(area(job)):
            low, high = min(low, values[i]), max(high, values[i])
        if 0 < high - low < 255:
            gain = f32(255) / f32(high - low)
            _linear(values, area(job), gain, f32(1e-3) - f32(low) * gain)  # the margin keeps white at 255


@part
def _look_up(values: Pointer, count: int, table: Pointer) -> None:
    for i in range(look_up_vectors(values, count, table), count):
        values[i] = table[values[i]]


@part
def _histogram(values: Pointer, count: int, counts: Pointer) -> None:
    """Neighbours are often equal, and would wait for each other in one table. So `counts` has room for four."""
    second, third, fourth = at(counts, 256), at(counts, 512), at(counts, 768)
    for value in range(1024):
        counts[value] = 0
    for i in range(count >> 2):
        counts[values[4 * i]] += 1
        second[values[4 * i + 1]] += 1
        third[values[4 * i + 2]] += 1
        fourth[values[4 * i + 3]] += 1
    for i in range(count & -4, count):
        counts[values[i]] += 1
    for value in range(256):
        counts[value] += second[value] + third[value] + fourth[value]


def equalize(job: Job) -> None:
    counts, table = local(1024, np.int32), local(256, np.uint8)
    for channel in range(job.channels):
        _histogram(plane(job, channel), area(job), counts)
        brightest = 255
        while counts[brightest] == 0:
            brightest -= 1
        step = (area(job) - counts[brightest]) // 255
        if step == 0:
            continue
        below = step >> 1
        for value in range(256):
            below, counts[value] = below + counts[value], below
        for value in range(256):
            table[value] = min(np.int32((counts[value] + 0.5) * (1 / step)), np.int32(255))
        _look_up(plane(job, channel), area(job), table)


def gamma(job: Job) -> None:
    table, power = local(256, np.uint8), job.row[AMOUNT]
    for value in range(256):
        table[value] = level((f32(value) / f32(255)) ** power * f32(255.999))
    _look_up(job.pixels, size(job), table)


@part
def _hue_channel(high: f32, chroma: f32, sector: f32) -> np.uint8:
    sector -= f32(6) * np.floor(sector * f32(1 / 6))
    return level(high - chroma * min(max(min(sector, f32(4) - sector), f32(0)), f32(1)) + f32(0.5))


def hue(job: Job) -> None:
    if job.channels != 3:
        return
    red, green, blue, turn = plane(job, 0), plane(job, 1), plane(job, 2), job.row[AMOUNT]
    for i in range(area(job)):
        r, g, b = f32(red[i]), f32(green[i]), f32(blue[i])
        high = max(max(r, g), b)
        chroma = high - min(min(r, g), b)
        sixths = g - b if high == r else (b - r + f32(2) * chroma if high == g else r - g + f32(4) * chroma)
        sector = sixths / max(chroma, f32(1)) + f32(6) * turn
        red[i] = _hue_channel(high, chroma, sector + f32(5))
        green[i] = _hue_channel(high, chroma, sector + f32(3))
        blue[i] = _hue_channel(high, chroma, sector + f32(1))


@part
def _add_noise(job: Job, first: int, stop: int) -> None:
    """To the image's values from `first` up to `stop`."""
    sigma = job.row[AMOUNT] * f32(255)
    while first < stop:
        place = (int(job.row[DRAW]) + first) % _NORMALS
        values, normals, count = at(job.pixels, first), at(job.normals, place), min(stop - first, _NORMALS - place)
        for i in range(count):
            values[i] = level(f32(values[i]) + sigma * normals[i] + f32(0.5))
        first += count


def noise(job: Job) -> None:
    _add_noise(job, 0, size(job))


def erase(job: Job) -> None:
    row = job.row
    left, right, fill = int(row[LEFT]), int(row[RIGHT]), np.uint8(row[FILL])
    for channel in range(job.channels):
        for y in range(int(row[TOP]), int(row[BOTTOM])):
            line = (channel * job.height + y) * job.width
            for i in range(line + left, line + right):
                job.pixels[i] = fill
            if row[KIND] == Kind.NOISE_BOX.value:
                _add_noise(job, line + left, line + right)
