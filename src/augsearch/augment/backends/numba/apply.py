"""Carries out a plan on a batch, one image at a time so that each stays in the cache."""

import numpy as np
from numpy import float32 as f32

from augsearch.augment.backends.numba import filters, tones, upright, warps
from augsearch.augment.plan import (
    AMOUNT,
    BOTTOM,
    DRAW,
    FILL,
    KEPT_COLUMNS,
    KEPT_ROWS,
    KIND,
    LEFT,
    NORMALS,
    RIGHT,
    TOP,
    WINDOW,
)
from augsearch.jit import kernel, part
from augsearch.policy.primitives import Kind


def apply(images: np.ndarray, plan: np.ndarray, source: np.ndarray | None = None) -> None:
    """Change a C-contiguous uint8 batch (N, C, H, W) in place, or fill it from `source` and change that."""
    _apply(images, images[:0] if source is None else source, plan, NORMALS)


@part
def _erase(plane: np.ndarray, row: np.ndarray, normals: np.ndarray, start: int) -> None:
    """`start` is the place in `normals` of the noise for the plane's first pixel."""
    left, right, fill = int(row[LEFT]), int(row[RIGHT]), np.uint8(row[FILL])
    for y in range(int(row[TOP]), int(row[BOTTOM])):
        line = plane[y, left:right]
        for x in range(len(line)):
            line[x] = fill
        if row[KIND] == Kind.NOISE_BOX.value:
            tones.noise(line, row[AMOUNT] * f32(255), normals, (start + y * plane.shape[1] + left) % len(normals))


@part
def _tone(image: np.ndarray, row: np.ndarray, normals: np.ndarray, spare: np.ndarray, counts: np.ndarray) -> None:
    channels, height, width = image.shape
    planes, values = image.reshape(channels, -1), image.reshape(-1)
    kind, amount, draw = int(row[KIND]), row[AMOUNT], int(row[DRAW])
    if kind == Kind.BLEND_BLACK.value:
        tones.linear(values, amount, f32(0))
    elif kind == Kind.BLEND_MEAN.value:
        tones.linear(values, amount, tones.mean_grey(planes) * (f32(1) - amount))
    elif kind == Kind.BLEND_GREY.value and channels == 3:
        tones.blend_grey(planes, amount)
    elif kind == Kind.HUE.value and channels == 3:
        tones.hue(planes, amount)
    elif kind == Kind.SOLARIZE.value:
        tones.solarize(values, np.uint8(amount))
    elif kind == Kind.SOLARIZE_ADD.value:
        tones.solarize_add(values, np.uint8(amount))
    elif kind == Kind.POSTERIZE.value:
        tones.posterize(values, int(amount))
    elif kind == Kind.GAMMA.value:
        tones.gamma(values, amount, spare)
    elif kind == Kind.NOISE.value:
        tones.noise(values, amount * f32(255), normals, draw)
    for channel in range(channels):
        if kind == Kind.AUTOCONTRAST.value:
            tones.autocontrast(planes[channel])
        elif kind == Kind.EQUALIZE.value:
            tones.equalize(planes[channel], counts, spare)
        elif kind == Kind.BLEND_SMOOTH.value:
            filters.blend_smooth(image[channel], amount, spare)
        elif kind == Kind.BLUR.value:
            filters.blur(image[channel], amount * min(height, width))
        elif kind == Kind.LOW_RESOLUTION.value:
            filters.low_resolution(image[channel], int(row[KEPT_ROWS]), int(row[KEPT_COLUMNS]))
        elif kind == Kind.CHANNEL_GAIN.value:
            change = amount * normals[(draw + channel) % len(normals)]
            tones.linear(planes[channel], f32(1) + change, f32(0.5))
        elif kind == Kind.CHANNEL_OFFSET.value:
            change = amount * normals[(draw + channel) % len(normals)]
            tones.linear(planes[channel], f32(1), f32(255) * change + f32(0.5))
        elif kind == Kind.ERASE.value or kind == Kind.GREY_BOX.value or kind == Kind.NOISE_BOX.value:
            _erase(image[channel], row, normals, draw + channel * height * width)


@kernel
def _apply(images: np.ndarray, source: np.ndarray, plan: np.ndarray, normals: np.ndarray) -> None:
    count, channels, height, width = images.shape
    spare, counts = np.empty(max(height * width, 256), np.uint8), np.empty(256, np.int32)
    work, prepared = warps.workspace(0, 0), False  # filled by the first warp that needs it
    for index in range(count):
        image = images[index]
        if len(source):
            filters.copy(source[index].reshape(-1), image.reshape(-1))
        for slot in range(plan.shape[1]):
            row = plan[index, slot]
            if row[KIND] == Kind.NOTHING.value:
                break
            if row[KIND] != Kind.WARP.value:
                _tone(image, row, normals, spare, counts)
            elif warps.moves_rows(row):
                for channel in range(channels):
                    warps.move_rows(image[channel], row, spare)
            else:
                if not prepared:
                    work, prepared = warps.workspace(height, width), True
                # Other upright warps would suit it too, but its rounding would change the results of stored runs.
                if row[WINDOW] and warps.is_upright(row):
                    upright.resample(image, row, work)
                else:
                    warps.resample(image, row, normals, work)
